mod cause;
mod queueing;

use jobgauge_model::{Finding, MemBasis, Resources, Seconds, Severity, Waste, count, decimal};

use super::{Checked, Rule, Topic, advise, change};
use crate::case::{Case, Figure, words};
use crate::kill::{Certainty, Limit};
use crate::place;

pub const RULE: Rule = Rule {
    id: "oversubscribed",
    title: "Wanted more cores than it was given",
    manual: "\
The job used clearly more CPU time than its cores can supply, so it took cores from its \
neighbours. Some sites kill such jobs; if this one was killed and nothing else explains it, the \
finding is an error and says so.

A job that is held to its cores cannot take more. There, the rule fires when clearly more of its \
threads were ready to run than it has cores (rules.runnable_above), so that they took turns.

The usual cause is a program that starts a thread for every core of the node: MATLAB, the BLAS \
library under NumPy and R, OpenMP, Java, or `make -j`. Either request the cores that it uses, or \
tell it how many it has.

Threads that sleep do not set it off, nor do threads that wait because other jobs use their \
cores, nor short processes that run one after another. A job that has its nodes to itself takes \
cores from nobody.",
    topic: Topic::AnyRun,
    // Held to its own cores, it will need more time.
    explains: &["time-overrequest", "spin-wait"],
    check,
};

fn check(case: &Case) -> Checked {
    match case.kill.filter(|kill| kill.limit == Limit::Cores) {
        Some(kill) => Ok(Some(killed(case, kill.certainty))),
        None => match survived(case) {
            Ok(Some(finding)) => Ok(Some(finding)),
            // Its threads can be held against the cores that it could use, even with no allocation.
            by_time => queueing::check(case).or(by_time),
        },
    }
}

fn survived(case: &Case) -> Checked {
    case.require_judgeable()?;
    let (busy, cpus, elapsed) = (case.busy_cores()?, case.cpus()?, case.elapsed()?);
    // Accounting cuts run times to whole seconds, which inflates a short job's average.
    let at_least = busy * (elapsed / (elapsed + Seconds(1.0)));
    let is_over = at_least > f64::from(cpus) * case.thresholds.oversubscribed_above;
    if !is_over || case.job.request.exclusive == Some(true) {
        return Ok(None);
    }
    let summary = words!(case, "kept {} cores busy but was given {cpus}", decimal(busy));
    Ok(Some(Finding {
        other_cost: "it slows down other jobs on the node, and some sites kill it",
        ..finding(case, Severity::Warning, summary, Waste::default())
    }))
}

fn killed(case: &Case, certainty: Certainty) -> Finding {
    let mut summary =
        words!(case, "{}killed for using more cores than it requested", certainty.hedge());
    match (case.job.busy_cores().map(decimal), case.job.allocated.cpus) {
        (Some(busy), Some(cpus)) => summary += &words!(case, ": {busy} busy, {cpus} given"),
        (Some(busy), None) => summary += &words!(case, ": {busy} busy (give --cpus to be sure)"),
        (None, _) => {}
    }
    finding(case, Severity::Error, summary, case.whole_run())
}

fn finding(case: &Case, severity: Severity, summary: String, waste: Waste) -> Finding {
    let given = case.job.allocated.cpus.unwrap_or(1);
    let wanted = (case.siblings.busy_cores - 0.1).ceil() as u32;
    let cause = cause::of(case);
    let fix = if wanted > given {
        let advice = words!(
            case,
            "Request {}, or limit it to {}. {}",
            count(wanted, "core"),
            count(given, cause.noun),
            cause.tip
        );
        // Memory stated for each core would grow with them.
        let is_per_core = case.job.request.mem_basis == Some(MemBasis::Cpu);
        let mem = case.job.allocated.mem.filter(|_| is_per_core);
        change(Resources { cpus: Some(wanted), mem, ..Resources::default() }, false, advice)
    } else {
        advise(words!(
            case,
            "Limit its {}s to the cores that it requests. {}",
            cause.noun,
            cause.tip
        ))
    };
    Finding {
        why: cause.why.into(),
        facts: case.facts(&[Figure::BusyCores, Figure::Cpus]),
        waste,
        fix,
        place: place::while_busy_cores(case, |busy| busy > f64::from(given)),
        ..RULE.finding(severity, summary)
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Process, Scheduler};

    use super::*;
    use crate::testing::run;

    #[test]
    fn names_the_culprit() {
        let finding = run().named("run_matlab.sh").cpus(1).busy(7.8).finding(RULE.id);
        assert!(finding.why.contains("-singleCompThread"));
        assert_eq!((finding.severity, finding.fix.request.cpus), (Severity::Warning, Some(8)));
    }

    #[test]
    fn is_the_likely_reason_for_a_kill_on_grid_engine() {
        let run = run().on(Scheduler::GridEngine).exit(137).cpus(1).busy(3.5);
        assert_eq!(run.rules(), [RULE.id]);
        assert_eq!(run.finding(RULE.id).severity, Severity::Error);
        let lenient = run.site(|site| site.limits.kills_oversubscribed = Some(false));
        assert_eq!(lenient.rules(), ["failed", RULE.id]);
    }

    #[test]
    fn quiet_for_many_threads_that_sleep() {
        let mut run = run();
        run.evidence.processes.push(Process { threads: Some(500), ..Process::default() });
        run.assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_when_the_run_time_was_rounded_down() {
        let run = run().ran("2s").cpus(1).busy(1.45);
        run.site(|site| site.rules.min_runtime = Some(Seconds::ZERO)).assert_quiet(RULE.id);
    }

    #[test]
    fn more_cores_bring_no_more_memory_and_no_less_time() {
        let run = run()
            .cpus(1)
            .busy(7.8)
            .limit("2d")
            .with(|job| job.request.mem_basis = Some(MemBasis::Cpu));
        assert_eq!(run.rules(), [RULE.id]);
        assert_eq!(run.finding(RULE.id).fix.request.mem, run.evidence.job.allocated.mem);
    }
}
