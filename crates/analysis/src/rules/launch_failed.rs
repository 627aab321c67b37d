use jobgauge_model::{Cause, Finding, Severity, Source, State};

use super::{Checked, Rule, Topic, advise, with_remark};
use crate::case::{Case, Figure};
use crate::output::{self, Symptom};

pub const RULE: Rule = Rule {
    id: "launch-failed",
    title: "A command, or the job itself, could not be started",
    manual: "\
Exit code 127 means that a command or one of its libraries was not found. Mostly a module or \
environment was not loaded in the script, the name is misspelt, or the script has Windows line \
ends. Exit code 126 means that the file is there but cannot be run: it lacks execute permission, \
or was built for another kind of machine.

The scheduler can also fail to start the script at all. It does not create the working or output \
folder, so both must exist on the compute nodes before the job starts. A failed prolog is the \
site's own script, and a matter for the administrators.",
    topic: Topic::AnyRun,
    explains: &["crashed"],
    check,
};

fn check(case: &Case) -> Checked {
    let (ending, has_failed) = (&case.job.ending, case.state()? == State::Failed);
    let (summary, why, advice) = match ending.exit_code {
        _ if ending.cause == Some(Cause::NotLaunched) && case.job.source == Source::Recording => (
            "the command could not be started",
            "Its name is misspelt, it is not on the PATH, or it lacks execute permission.",
            "Load the module that provides it, give its full path, or use chmod +x.",
        ),
        _ if ending.cause == Some(Cause::NotLaunched) => (
            "the job could not be started",
            "Mostly a folder or file that it needs is missing, or the site's prolog failed.",
            "Check that the command and the working and output folders exist on the compute \
             nodes, and that you may use them. If so, ask the administrators.",
        ),
        Some(127) if has_failed => (
            "a command was not found (exit code 127)",
            "Its name is misspelt, or the module or environment that provides it is not loaded.",
            "Load the module in the script itself, or give the command's full path.",
        ),
        Some(126) if has_failed => (
            "a command could not be run (exit code 126)",
            "The file lacks execute permission, or is not a program for this kind of machine.",
            "Make it executable with chmod +x, or rebuild it on the cluster.",
        ),
        _ => return Ok(None),
    };
    let symptoms = [
        Symptom::MissingModule,
        Symptom::MissingLibrary,
        Symptom::NotFound,
        Symptom::PermissionDenied,
        Symptom::MissingFile,
    ];
    Ok(Some(Finding {
        why: with_remark(case, why),
        quote: case
            .output()
            .and_then(|printed| symptoms.iter().find_map(|s| output::find(printed, *s))),
        facts: case.facts(&[Figure::ExitCode, Figure::RunTime, Figure::Cpus]),
        waste: case.whole_run(),
        other_cost: if case.job.scheduler.is_some() { "its wait in the queue" } else { "" },
        fix: advise(advice),
        ..RULE.finding(Severity::Error, summary.into())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    #[test]
    fn names_the_missing_command() {
        let run = run().exit(127).ran("0s").printed("job: line 6: gmx_mpi: command not found\n");
        assert_eq!(run.rules(), [RULE.id]);
        assert!(run.finding(RULE.id).quote.unwrap().contains("gmx_mpi"));
    }

    #[test]
    fn fires_on_126_and_on_a_job_that_never_started() {
        assert_eq!(run().exit(126).rules(), [RULE.id]);
        let held =
            run().state(State::Pending).with(|job| job.ending.cause = Some(Cause::NotLaunched));
        assert_eq!(held.rules()[0], RULE.id);
    }
}
