use jobgauge_model::{Finding, Seconds, Severity, Unit, Waste, decimal};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, Missing, words};

pub const RULE: Rule = Rule {
    id: "slower-than-usual",
    title: "Much slower than its siblings",
    manual: "\
The run took much longer (rules.slower_than_usual_above) than is usual for its siblings: the other \
tasks of its array, runs of its workflow step, or runs of the same name and request. It is only a \
note, because its input may simply be larger.

If the input was alike, suspect the node or the file system, and tell the administrators when and \
where it ran.

The rule needs five completed runs, and stays quiet if their run times vary so much that there is \
no usual one.",
    topic: Topic::Use,
    explains: &[],
    check,
};

const FEWEST_RUNS: usize = 5;

fn check(case: &Case) -> Checked {
    if case.job.state.is_failure() {
        return Ok(None);
    }
    let (runs, elapsed) = (&case.siblings.completed, case.elapsed()?);
    let usual = runs.median().filter(|_| runs.count() >= FEWEST_RUNS).ok_or(Missing::SIBLINGS)?;
    let (usual, least_excess) = (Seconds(usual), case.floor(Seconds::MINUTE * 5.0, Seconds(2.0)));
    let (ratio, excess) = (elapsed / usual.max(Seconds(1.0)), elapsed.saturating_sub(usual));
    if !runs.is_steady() || ratio < case.thresholds.slower_than_usual_above || excess < least_excess
    {
        return Ok(None);
    }
    let core_hours = case.cpus().ok().map(|cpus| f64::from(cpus) * excess.hours());
    let summary =
        words!(case, "took {} times as long as its siblings' usual {usual}", decimal(ratio));
    Ok(Some(Finding {
        why: "Its input may be larger, or its node or the file system was slow.".into(),
        facts: case.facts(&[
            Figure::RunTime,
            Figure::Other("Usual run time", Some(usual.0), Unit::Seconds),
            Figure::Other("Runs compared", Some(runs.count() as f64), Unit::Count),
        ]),
        waste: Waste { core_hours, ..Waste::default() },
        fix: advise("If its input was like the others', tell the administrators where it ran."),
        ..RULE.finding(Severity::Note, summary)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    #[test]
    fn fires_as_a_note_that_is_not_counted_as_waste() {
        let run = run().busy(16.0).siblings(9, |sibling| sibling.ran("1h"));
        let finding = run.finding(RULE.id);
        assert_eq!((finding.severity, finding.waste.core_hours), (Severity::Note, Some(48.0)));
        assert_eq!(run.verdict().waste.core_hours, Some(0.0));
    }

    #[test]
    fn quiet_with_too_few_runs() {
        run().siblings(2, |sibling| sibling.ran("1h")).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_with_too_varied_runs() {
        let times = ["10m", "20m", "40m", "1h", "90m", "2h", "3h"];
        times
            .iter()
            .fold(run(), |run, time| run.siblings(1, |s| s.ran(time)))
            .assert_quiet(RULE.id);
    }
}
