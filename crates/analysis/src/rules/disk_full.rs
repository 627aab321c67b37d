use jobgauge_model::{Finding, Severity, Source};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, Missing};
use crate::output::{self, Symptom};

pub const RULE: Rule = Rule {
    id: "disk-full",
    title: "Ran out of disk space or quota",
    manual: "\
The job's output says that a write failed, because the file system was full or a quota was used \
up. A quota can limit the number of files as well as their size. Files written at that moment may \
be cut short, also if the job went on to exit with 0; that case is a warning.

Free some space, or write to the scratch file system instead of the home folder. If the path in \
the message is under /tmp, point TMPDIR at a larger place.

The rule needs the job's output. jobgauge reads the end of it if the record names the file and the \
job is your own; otherwise give --job-output.",
    topic: Topic::AnyRun,
    explains: &["launch-failed", "crashed", "time-overrequest"],
    check,
};

fn check(case: &Case) -> Checked {
    let printed = case.output().ok_or(Missing(match case.job.source {
        Source::Recording => "the command's output is passed through unread",
        _ => "the job's output was not seen; give --job-output",
    }))?;
    let Some(line) = output::find(printed, Symptom::DiskFull) else { return Ok(None) };
    let (summary, advice) = if line.to_ascii_lowercase().contains("quota") {
        ("a disk quota was used up", "Delete or move files, or write to scratch space instead.")
    } else {
        ("a file system was full", "Write to a file system with more room; check TMPDIR too.")
    };
    let has_died = case.job.state.is_failure();
    Ok(Some(Finding {
        why: "A write failed, so files from this run may be cut short.".into(),
        quote: Some(line),
        facts: case.facts(&[Figure::ExitCode, Figure::RunTime]),
        waste: if has_died { case.whole_run() } else { Default::default() },
        other_cost: if has_died { "" } else { "results may be incomplete" },
        fix: advise(advice),
        ..RULE.finding(if has_died { Severity::Error } else { Severity::Warning }, summary.into())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    #[test]
    fn quotes_the_line() {
        let run = run().exit(1).printed("step 9\nOSError: [Errno 122] Disk quota exceeded\nbye");
        assert_eq!(run.rules(), [RULE.id]);
        assert_eq!(run.finding(RULE.id).quote.unwrap(), "OSError: [Errno 122] Disk quota exceeded");
    }

    #[test]
    fn warns_when_the_job_went_on() {
        let finding = run().printed("cp: No space left on device").finding(RULE.id);
        assert_eq!(finding.severity, Severity::Warning);
    }

    #[test]
    fn quiet_when_the_output_only_mentions_a_quota() {
        run().printed("disk quota: 12 of 50 GB used").assert_quiet(RULE.id);
    }
}
