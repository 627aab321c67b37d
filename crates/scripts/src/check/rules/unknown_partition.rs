use jobgauge_model::Scheduler;

use super::{Case, Problem, Rule};
use crate::Span;
use crate::check::names::listed;
use crate::check::spelling::closest;

pub const RULE: Rule = Rule {
    id: "unknown-partition",
    title: "The site has no such partition, queue or parallel environment",
    manual: "\
The scheduler refuses a job for a partition, a queue or a parallel environment that it does not \
have. Their names differ from site to site, so this is usual in a script from elsewhere.

The names come from [submit] in the configuration, or else from the scheduler.",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    let kind = if case.is(Scheduler::Slurm) { "partition" } else { "queue" };
    let partitions: Vec<_> = case.site.partitions.iter().map(String::as_str).collect();
    let envs: Vec<_> = case.site.parallel_envs.iter().map(|env| &*env.name).collect();
    let named = case.request.partitions.iter();
    let mut problems: Vec<_> =
        named.filter_map(|word| unknown(kind, &word.text, &word.span, &partitions)).collect();
    let env = case.request.parallel_env.as_ref();
    problems
        .extend(env.and_then(|env| unknown("parallel environment", &env.value, &env.span, &envs)));
    problems
}

fn unknown(kind: &str, name: &str, span: &Span, known: &[&str]) -> Option<Problem> {
    let is_pattern = name.is_empty() || name.contains(['*', '?', '[', '|', '!']);
    if known.is_empty() || known.contains(&name) || is_pattern {
        return None;
    }
    let problem = Problem::error(span, format!("there is no {kind} {name}"))
        .why(format!("this site has {}", listed(known)));
    Some(match closest(name, known.iter().copied()) {
        Some((meant, _)) => problem.advise(format!("you may mean {meant}")).write(meant),
        None => problem.advise("take one of those"),
    })
}

#[test]
fn names_are_held_to_the_sites_lists() {
    crate::check::testing::expect(
        "partitions = ['a', 'b']\nparallel_env = [{ name = 'omp' }]",
        &[
            ("#SBATCH -p a,c", "error unknown-partition 2"),
            ("#$ -pe smp 1", "error unknown-partition 2"),
            ("#$ -q a@node1,*@@big -pe om* 1", ""),
            ("#PBS -q @server", ""),
        ],
    );
}
