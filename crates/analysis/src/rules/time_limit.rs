use jobgauge_model::{Finding, Fix, Resources, Seconds, Severity};

use super::{Checked, Rule, Topic, advise, change, with_remark};
use crate::case::{Case, Figure, words};
use crate::kill::{Certainty, Kill, Limit};
use crate::sizing;

pub const RULE: Rule = Rule {
    id: "time-limit",
    title: "Killed at its time limit",
    manual: "\
The scheduler stopped the job because its time was up. Work that it had not saved is lost.

Grid Engine and PBS often record only exit code 137 or 143. The rule then compares the run time \
with the limit, and says \"likely\". With no limit on record, a kill just past a round run time is \
given as a guess; --time states the limit. A job that somebody cancelled is never reported.

The record cannot tell how much longer the job needed, so the advice is twice the limit, up to the \
site's maximum. Past that, save checkpoints and continue in a second job, or split the work. If \
the job is meant to run until it is stopped and resumes from a checkpoint, nothing was lost.",
    topic: Topic::AnyRun,
    explains: &["launch-failed", "crashed", "failed"],
    check,
};

fn check(case: &Case) -> Checked {
    case.state()?;
    let Some(Kill { limit: limit @ (Limit::Time | Limit::CpuTime), certainty }) = case.kill else {
        return Ok(None);
    };
    let (job, hedge) = (case.job, certainty.hedge());
    let summary = match (limit, job.allocated.time_limit, job.elapsed) {
        (Limit::CpuTime, ..) => words!(case, "{hedge}killed at its limit on CPU time"),
        (_, Some(limit), _) => words!(case, "{hedge}killed at its time limit of {limit}"),
        (_, None, Some(elapsed)) => words!(case, "{hedge}killed at a time limit, after {elapsed}"),
        (_, None, None) => words!(case, "{hedge}killed at its time limit"),
    };
    let why = match certainty {
        _ if limit == Limit::CpuTime => "That limit counts the time of all its cores together.",
        Certainty::Stated => "It had not finished, and what it had not saved is lost.",
        Certainty::Likely => "The record shows only a kill, but it came just as the time was up.",
        Certainty::Guess => {
            "The kill came just past a round run time. The limit is not on record; give --time."
        }
    };
    let whole_minutes = |elapsed: Seconds| Seconds::MINUTE * (elapsed / Seconds::MINUTE).floor();
    let fix = match job
        .allocated
        .time_limit
        .or(job.elapsed.map(whole_minutes))
        .and_then(Seconds::nonzero)
    {
        _ if limit == Limit::CpuTime => {
            advise("Raise the CPU-time limit (cput, h_cpu, ulimit -t).")
        }
        Some(limit) => more_time(case, limit, certainty),
        None => advise("Request more time."),
    };
    // Running out of time is the usual way for a session to end.
    let severity = if job.request.interactive { Severity::Note } else { Severity::Error };
    Ok(Some(Finding {
        why: with_remark(case, why),
        facts: case.facts(&[Figure::RunTime, Figure::TimeLimit]),
        waste: if job.request.interactive { Default::default() } else { case.whole_run() },
        fix,
        ..RULE.finding(severity, summary)
    }))
}

fn more_time(case: &Case, limit: Seconds, certainty: Certainty) -> Fix {
    let wanted = sizing::round_time((limit * sizing::RAISE).max(case.siblings.longest * 1.25));
    let allowed = case.limits.max_time.map_or(wanted, |most| wanted.min(most));
    if allowed <= limit {
        return advise("No longer limit is allowed here. Save checkpoints, or split the work.");
    }
    change(
        Resources { time_limit: Some(allowed), ..Resources::default() },
        certainty != Certainty::Guess,
        words!(case, "Request {allowed}, or save checkpoints so that a second job can carry on."),
    )
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Safety, Scheduler, State};

    use super::*;
    use crate::testing::{run, span};

    #[test]
    fn doubles_the_limit() {
        let finding = run().timed_out("12h").finding(RULE.id);
        assert_eq!(finding.fix.request.time_limit, span("24h"));
        assert_eq!(finding.waste.core_hours, Some(192.0));
    }

    #[test]
    fn fires_on_a_bare_kill_at_the_limit() {
        for code in [137, 143] {
            let run = run().on(Scheduler::Pbs).exit(code).ran("12h 20s").limit("12h");
            assert_eq!(run.rules(), [RULE.id]);
            assert!(run.finding(RULE.id).summary.starts_with("likely"));
        }
    }

    #[test]
    fn guesses_from_a_round_run_time() {
        let run = run().on(Scheduler::GridEngine).exit(137).ran("12h 1s");
        let finding = run.with(|job| job.allocated.time_limit = None).finding(RULE.id);
        assert!(finding.summary.contains("guess"));
        assert_eq!(finding.fix.safety, Safety::Review);
    }

    #[test]
    fn stays_within_the_sites_maximum() {
        let most = |limit| run().timed_out(limit).site(|site| site.limits.max_time = span("48h"));
        assert_eq!(most("36h").finding(RULE.id).fix.request.time_limit, span("48h"));
        assert!(most("48h").finding(RULE.id).fix.request.is_empty());
    }

    #[test]
    fn quiet_when_somebody_cancelled_it() {
        run().exit(143).state(State::Cancelled).ran("12h").limit("12h").assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_when_it_failed_by_itself_near_the_limit() {
        assert_eq!(run().exit(1).ran("12h").limit("12h").rules(), ["failed"]);
    }
}
