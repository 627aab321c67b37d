use jobgauge_model::{
    Bytes, Finding, Fix, MemKind, MemLimit, Metric, Resources, Severity, Source, Unit, percent,
};

use super::{Checked, Rule, Topic, advise, change};
use crate::case::{Case, Figure, words};
use crate::place;
use crate::sizing;

pub const RULE: Rule = Rule {
    id: "memory-pressure",
    title: "Close to its memory limit, or paging",
    manual: "\
The job came close to its memory limit (rules.memory_pressure_above), so a slightly larger input \
would get it killed. From accounting this is only a note, because the figure may include file \
cache, which the system gives back when needed. Where it is known to, the rule stays quiet.

It is a warning if jobgauge or Jobstats measured the memory, or if the job was swapping or \
thrashing: waiting again and again for memory to come back from disk, which makes a program many \
times slower.

Request a little more memory.",
    topic: Topic::Use,
    explains: &["memory-overrequest"],
    check,
};

/// A disk serves about this many scattered pages a second, so the job does little else.
const THRASHING_FAULTS_A_SECOND: f64 = 100.0;
const SLOWER: &str = "waiting for memory on disk makes it many times slower";

fn check(case: &Case) -> Checked {
    let (job, peak) = (case.job, case.mem_peak()?);
    let fault_rate = job.used.major_faults.zip(job.elapsed).map(|(n, t)| n as f64 / t.0.max(1.0));
    let is_faulting = fault_rate >= Some(THRASHING_FAULTS_A_SECOND);
    // Pages that went to swap and stayed there cost nothing.
    let is_swapping = is_faulting && job.used.swap_peak > Some(peak * 0.1);
    if !is_swapping {
        case.mem_request()?;
    }
    let counts_against_limit = match job.used.mem_kind {
        MemKind::Resident => true,
        MemKind::WithCache => false,
        MemKind::Virtual => job.request.mem_limit == MemLimit::Virtual,
    };
    let share = job.mem_share().filter(|_| counts_against_limit);
    let share = share.filter(|share| *share >= case.thresholds.memory_pressure_above);
    let is_waiting =
        job.busy_cores().zip(case.cores().ok()).is_some_and(|(b, n)| b < f64::from(n) / 2.0);
    let is_measured =
        matches!(case.usage_source(), Source::Recording | Source::Agent | Source::Jobstats);
    let (severity, summary, other_cost) = match share {
        _ if is_swapping => (Severity::Warning, "it was swapping".into(), SLOWER),
        Some(_) if is_faulting && is_waiting => {
            (Severity::Warning, "it was likely thrashing at its memory limit".into(), SLOWER)
        }
        Some(share) => (
            if is_measured { Severity::Warning } else { Severity::Note },
            words!(case, "used {} of the memory it requested", percent(share)),
            "a slightly larger input may be killed",
        ),
        None => return Ok(None),
    };
    let why = match share {
        Some(1.2..) => "Nothing stopped it this time, but it took memory from other jobs.",
        _ if is_measured || job.used.mem_kind != MemKind::Resident => "",
        _ => "Some of that may be file cache, which is harmless.",
    };
    let swap = job.used.swap_peak.and_then(Bytes::nonzero);
    Ok(Some(Finding {
        why: why.into(),
        facts: case.facts(&[
            Figure::MemPeak,
            Figure::MemRequest,
            Figure::Other("In swap", swap.map(|size| size.0 as f64), Unit::Bytes),
            Figure::Other("Major page faults", fault_rate.filter(|_| is_faulting), Unit::PerSecond),
        ]),
        other_cost,
        fix: more_memory(case, swap.unwrap_or_default()),
        place: place::at_peak(case, Metric::MemUsed),
        ..RULE.finding(severity, summary)
    }))
}

fn more_memory(case: &Case, swapped: Bytes) -> Fix {
    let held = case.siblings.mem_peak.max(case.job.allocated.mem.unwrap_or_default()) + swapped;
    let wanted = sizing::round_memory(held * case.thresholds.memory_headroom, case.nodes());
    if case.node(|node| node.memory).is_some_and(|memory| wanted > memory.times(case.nodes())) {
        return advise(
            "These nodes have little more. For larger inputs, use larger or more nodes.",
        );
    }
    let request = Resources { mem: Some(wanted), ..Resources::default() };
    change(request, true, words!(case, "Request {wanted}."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{run, size};

    #[test]
    fn from_accounting_it_is_a_note() {
        let finding = run().peak("62G").finding(RULE.id);
        assert_eq!((finding.severity, finding.fix.request.mem), (Severity::Note, size("84G")));
    }

    #[test]
    fn measured_it_is_a_warning() {
        let run = run().peak("62G").with(|job| job.used.source = Some(Source::Jobstats));
        assert_eq!(run.finding(RULE.id).severity, Severity::Warning);
    }

    #[test]
    fn swapping_and_thrashing_are_warnings() {
        let faulting = run().with(|job| job.used.major_faults = Some(5_000_000));
        let swapping = faulting.clone().with(|job| job.used.swap_peak = size("20G"));
        assert_eq!(swapping.finding(RULE.id).summary, "it was swapping");
        assert_eq!(
            faulting.clone().peak("64G").busy(2.0).finding(RULE.id).severity,
            Severity::Warning
        );
        faulting.assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_when_the_memory_is_page_cache() {
        run().peak("64G").with(|job| job.used.mem_kind = MemKind::WithCache).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_for_address_space_that_nothing_limits() {
        run().peak("200G").with(|job| job.used.mem_kind = MemKind::Virtual).assert_quiet(RULE.id);
    }
}
