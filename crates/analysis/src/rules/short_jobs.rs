use jobgauge_model::{Finding, Seconds, Severity, State, Unit, decimal};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, Missing, words};

pub const RULE: Rule = Rule {
    id: "short-jobs",
    title: "Very many tiny jobs",
    manual: "\
Many runs of one array, workflow step or recurring job (rules.short_jobs_a_day) each finished \
within a short time (rules.short_job). Starting and cleaning up a job takes the scheduler several \
seconds, so such jobs spend much of their life being scheduled, and slow the queue for everybody.

Let each job work through a batch of inputs, with a loop or `xargs`, so that it runs for half an \
hour or more. Snakemake can group jobs; in Nextflow, collate the inputs or run the process with \
the local executor.",
    topic: Topic::AnyRun,
    explains: &["time-overrequest", "slower-than-usual"],
    check,
};

const WORTHWHILE_RUN: Seconds = Seconds(1800.0);

fn check(case: &Case) -> Checked {
    let (siblings, short) = (case.siblings, case.thresholds.short_job);
    if case.state()? != State::Completed || case.elapsed()? >= short {
        return Ok(None);
    }
    if siblings.runs < 2 {
        return Err(Missing::SIBLINGS);
    }
    let typical = siblings.completed.median().map(Seconds).filter(|median| *median < short);
    let is_many = siblings.short_in_a_day >= case.thresholds.short_jobs_a_day;
    let Some(typical) = typical.filter(|_| is_many) else { return Ok(None) };
    let many = f64::from(siblings.short_in_a_day);
    let batch = (WORTHWHILE_RUN / typical.max(Seconds(1.0))).ceil().min(many);
    let summary =
        words!(case, "one of {} runs in a day that each took under {short}", decimal(many));
    Ok(Some(Finding {
        why: "Starting a job takes the scheduler about as long as these runs work.".into(),
        facts: case.facts(&[
            Figure::Other("Short runs in one day", Some(many), Unit::Count),
            Figure::Other("Their usual run time", Some(typical.0), Unit::Seconds),
        ]),
        other_cost: "a slower queue for everybody",
        fix: advise(words!(case, "Let each job work through about {} of these.", decimal(batch))),
        ..RULE.finding(Severity::Warning, summary)
    }))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::testing::run;

    #[test]
    fn fires_below_the_minimum_run_time_too() {
        let finding = run().ran("20s").siblings(499, |sibling| sibling).finding(RULE.id);
        assert_eq!(finding.fix.advice, "Let each job work through about 90 of these.");
    }

    #[test]
    fn quiet_for_a_few_tests() {
        run().ran("20s").siblings(20, |sibling| sibling).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_when_most_siblings_are_long() {
        let run = run().ran("20s").siblings(150, |s| s).siblings(1000, |s| s.ran("4h"));
        run.assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_for_one_short_job_a_day() {
        let daily = (0..365).fold(run().ran("20s"), |run, day| {
            run.siblings(1, |s| s.with(|job| job.start = Timestamp::from_second(day * 86_400).ok()))
        });
        daily.assert_quiet(RULE.id);
    }
}
