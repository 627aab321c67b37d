use jobgauge_model::{Scheduler, Severity};

use super::{Case, Problem, Rule};
use crate::{Script, marker};

pub const RULE: Rule = Rule {
    id: "other-scheduler",
    title: "Its directives are for another scheduler",
    manual: "\
Slurm reads #SBATCH, PBS and Torque read #PBS, and Grid Engine reads #$. To each, the others' lines \
are comments, so the job runs with the site's defaults. Slurm does translate the commonest #PBS \
options, but does not set PBS's variables.

A script that carries a full set of directives for several schedulers is fine. \
`jobgauge submit --template serial` prints a start for this site.",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    let others = |own| {
        let others = Scheduler::ALL.into_iter().filter(move |other| *other != own);
        others.filter_map(move |other| for_other(case, own, other))
    };
    case.script.scheduler.into_iter().flat_map(others).chain(for_unknown(case)).collect()
}

fn for_unknown(case: &Case) -> Option<Problem> {
    const MARKERS: [(&str, &str); 3] =
        [("#BSUB -", "LSF"), ("#COBALT -", "Cobalt"), ("#PJM -", "PJM")];
    let script = Some(case.script).filter(|script| script.written_for().is_none())?;
    script.shell.comments.iter().find_map(|comment| {
        let text = &script.text()[comment.clone()];
        let (_, name) = MARKERS.iter().find(|(marker, _)| text.starts_with(marker))?;
        let problem = Problem::warning(comment, format!("this directive is for {name}"))
            .why("to Slurm, PBS and Grid Engine it is a comment, and jobgauge reads only theirs");
        Some(problem.advise("ask for the same with #SBATCH, #PBS or #$ lines"))
    })
}

fn for_other(case: &Case, own: Scheduler, other: Scheduler) -> Option<Problem> {
    let script = case.script;
    let mut foreign = script.directives.iter().filter(|directive| {
        directive.scheduler == other
            && directive.is_read()
            && directive.has_option()
            && script.shell.is_comment(directive.line.start)
    });
    let first = foreign.next()?;
    let has_own =
        script.read_directives().any(|directive| directive.line.end <= script.bytes().len());
    if has_own && foreign.next().is_some() && !loses_something(case, other) {
        return None;
    }
    let is_translated = own == Scheduler::Slurm && other == Scheduler::Pbs;
    let severity = if has_own || is_translated { Severity::Warning } else { Severity::Error };
    let summary =
        format!("{} is for {}, but this job is for {}", marker(other), other.name(), own.name());
    let problem = Problem::new(severity, &first.line, summary).why(match is_translated {
        true => "sbatch translates only some of these options, and sets none of PBS's variables",
        false => "such lines are comments here, so the job runs without these options",
    });
    Some(problem.advise(format!("ask for the same with {} lines", marker(own))))
}

/// Whether only the other scheduler is told of the time, the memory or the cores.
fn loses_something(case: &Case, other: Scheduler) -> bool {
    let Ok(as_other) = Script::parse(case.script.bytes().into(), Some(other)) else { return false };
    let (own, theirs) = (case.request.resources(), as_other.request().resources());
    (own.time_limit.is_none() && theirs.time_limit.is_some())
        || (own.mem.is_none() && theirs.mem.is_some())
        || (own.cpus.or(own.nodes).is_none() && theirs.cpus > Some(1))
}

#[test]
fn a_stray_line_is_reported_and_a_portable_script_is_not() {
    crate::check::testing::expect(
        "",
        &[
            ("#SBATCH -n1\n#SBATCH -J a\n#$ -l h_rt=60", "warning other-scheduler 4"),
            ("#BSUB -n 4", "warning other-scheduler 2"),
            ("#SBATCH -J a\n#SBATCH -t 1\n#PBS -N a\n#PBS -l walltime=60", ""),
            ("#SBATCH -n1\n#$HOME/tool -v\ncat <<E\n#$ -cwd\nE", ""),
        ],
    );
}
