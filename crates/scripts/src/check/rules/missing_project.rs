use jobgauge_model::Scheduler;

use super::too_large::Needs;
use super::{Case, Problem, Rule};
use crate::check::names::listed;

pub const RULE: Rule = Rule {
    id: "missing-project",
    title: "It names no project, and needs one",
    manual: "\
Some sites charge every job to a project, and some keep certain nodes for certain projects. A job \
that names none is refused, or waits for ever.

Name yours with --account on Slurm, -A on PBS, or -P on Grid Engine. The site says where one is \
needed with requires_project in [submit] and in its node classes.",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    let option = match case.script.scheduler {
        Some(Scheduler::Slurm) => "--account=PROJECT",
        Some(Scheduler::Pbs) => "-A PROJECT",
        Some(Scheduler::GridEngine) => "-P PROJECT",
        None => return Vec::new(),
    };
    let project = case.request.project.as_ref();
    let needs = Needs::of(case);
    let fitting: Vec<_> = case.site.node_classes.iter().filter(|class| needs.fit(class)).collect();
    let is_shut_out = !fitting.is_empty()
        && !fitting.iter().any(|class| class.admits(project.map(|project| &*project.value)));
    let problem = match project {
        Some(project) if is_shut_out => {
            let owners = listed(fitting.iter().flat_map(|class| &class.projects));
            let summary =
                format!("the project {} may not use the nodes that this job needs", project.value);
            let problem =
                Problem::error(&project.span, summary).why(format!("they are kept for {owners}"));
            return vec![problem.advise("ask for less, so that other nodes will do")];
        }
        None if is_shut_out => {
            let span = needs.memory.map_or_else(|| case.head(), |memory| memory.span);
            Problem::error(&span, "the nodes that this job needs are for some projects only")
                .why("it names no project, so it would never start")
        }
        None if case.site.requires_project => {
            Problem::error(&case.head(), "the job names no project")
                .why("this site takes no job without one")
        }
        _ => return Vec::new(),
    };
    vec![problem.advise("name your project").change(case.add_directive(option))]
}

#[test]
fn the_site_or_the_nodes_may_need_one() {
    use crate::check::testing::expect;
    expect(
        "requires_project = true",
        &[("#SBATCH -n1", "error missing-project 2"), ("#PBS -A a", "")],
    );
    expect(
        "node = [{ memory = '96G' }, { memory = '512G', projects = ['big'] }]",
        &[
            ("#$ -cwd\n#$ -l mem_total=504G", "error missing-project 3"),
            ("#$ -P small -l mem_total=504G", "error missing-project 2"),
            ("#$ -P big -l mem_total=504G", ""),
            ("#$ -l mem_total=94G", ""),
        ],
    );
}
