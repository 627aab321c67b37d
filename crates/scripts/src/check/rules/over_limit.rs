use jobgauge_model::{Scheduler, Seconds, count};

use super::too_large::FATE;
use super::{Case, Problem, Rule};
use crate::check::names::listed;
use crate::{JobClass, JobKind, Stated};

pub const RULE: Rule = Rule {
    id: "over-limit",
    title: "It asks for more than such a job may have",
    manual: "\
Sites limit the time and the size of a job, often by its partition and by its kind: serial, \
threaded, MPI, GPU or interactive. A job over a limit is refused, or waits for ever.

A long calculation has to save its state and go on in a further job. The limits come from [limits] \
and from the classes in [submit], or else from the scheduler.",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    let (request, site) = (&case.request, case.site);
    let mut problems = Vec::from_iter(too_long(case));
    let env = request.parallel_env.as_ref().map(|env| site.parallel_env(&env.value));
    let of_env = env.and_then(|env| Some((env.max_slots?, format!("a job in {}", env.name))));
    let mut limit = |asked: &Option<Stated<u32>>, noun, other, of: fn(&JobClass) -> Option<u32>| {
        let limits =
            site.classes_of(request).filter_map(|class| Some((of(class)?, such(case, class))));
        if let Some((asked, (most, such))) = asked.as_ref().zip(limits.chain(other).min())
            && asked.value > most
        {
            let summary =
                format!("it asks for {}, but {such} may have {most}", count(asked.value, noun));
            let problem = Problem::error(&asked.span, summary).why(FATE);
            problems.push(problem.advise(format!("ask for {most} at most")));
        }
    };
    let cpu = if case.is(Scheduler::GridEngine) { "slot" } else { "CPU" };
    limit(&request.cpus, cpu, of_env, |class| class.max_cpus);
    limit(&request.nodes, "node", None, |class| class.max_nodes);
    limit(&request.gpus, "GPU", None, |class| class.max_gpus);
    problems
}

fn too_long(case: &Case) -> Option<Problem> {
    let (asked, most) = (case.request.time.as_ref()?, case.site.longest_time(&case.request)?);
    // With --time-min, Slurm shortens the job to fit.
    if asked.value <= most || case.script.setting("time-min").is_some() {
        return None;
    }
    let class = case.site.classes_of(&case.request).find(|class| class.max_time == Some(most));
    let such = class.map_or("a job here".into(), |class| such(case, class));
    let summary =
        format!("it asks for {}, but {such} may run for {}", hours(asked.value), hours(most));
    let advice =
        "ask for that at most; a longer run has to save its state and go on in another job";
    Some(Problem::error(&asked.span, summary).why(FATE).advise(advice).write(most.for_directive()))
}

fn such(case: &Case, class: &JobClass) -> String {
    let kinds = case.site.kinds(&case.request);
    let names = class.jobs.iter().filter(|kind| kinds.contains(kind)).map(|kind| match kind {
        JobKind::Serial => "a serial",
        JobKind::Threads => "a threaded",
        JobKind::Mpi => "an MPI",
        JobKind::Gpu => "a GPU",
        JobKind::Interactive => "an interactive",
    });
    if class.jobs.is_empty() { "a job here".into() } else { format!("{} job", listed(names)) }
}

/// As sites state their limits: 120h, not 5d.
pub fn hours(time: Seconds) -> String {
    match time.hms() {
        (0, ..) => time.to_string(),
        (hours, 0, 0) => format!("{hours}h"),
        _ => time.for_directive(),
    }
}

#[test]
fn a_job_keeps_the_limits_of_each_of_its_classes() {
    crate::check::testing::expect(
        "class = [{ max_cpus = 64 }, { jobs = ['mpi'], max_time = '5h' }, { jobs = ['gpu'], max_time = '2h' }]",
        &[
            ("#$ -pe mpi 8 -l h_rt=5:00:01\nmpirun a", "error over-limit 2"),
            ("#$ -pe mpi 8 -l h_rt=3:00:00,gpu=1\nmpirun a", "error over-limit 2"),
            ("#SBATCH -n 65\nsrun a", "error over-limit 2"),
            ("#$ -pe mpi 64-128 -l h_rt=5:00:00\nmpirun a", ""),
            ("#$ -pe omp 8 -l h_rt=9:00:00", ""),
        ],
    );
}
