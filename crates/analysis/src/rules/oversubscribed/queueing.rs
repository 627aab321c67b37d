//! More threads that were ready to run than there were cores.

use jobgauge_model::{Finding, Placement, Seconds, Severity, Thread, Unit, count, decimal, mean};

use super::{RULE, cause};
use crate::case::{Case, Figure, words};
use crate::crowding::Crowding;
use crate::rules::{Checked, advise};
use crate::run_queue::load;

/// Of the run.
const LEAST_SHARE: f64 = 0.33;
/// The stages of a pipeline and `make -j` with one job to spare are some more threads than cores.
const SPARE_THREADS: f64 = 1.4;
/// The share of its life from which a thread works without pause.
const TIRELESS: f64 = 0.9;

pub fn check(case: &Case) -> Checked {
    case.require_judgeable()?;
    let (runnable, nodes) = (case.runnable_threads()?, case.placements());
    let cpus = match nodes {
        [] => case.cpus()?,
        _ => nodes.iter().map(|node| case.cpus_on(node)).fold(0, u32::saturating_add),
    };
    let (given, thresholds) = (f64::from(cpus), case.thresholds);
    let crew: Vec<_> = nodes.iter().flat_map(crew).collect();
    let least = match crew.len() as f64 > given * thresholds.oversubscribed_above {
        true => given * thresholds.oversubscribed_above,
        false => (given * thresholds.runnable_above).max(given + SPARE_THREADS) * slowdown(case),
    };
    let steps = 0..runnable.values.len();
    let length = runnable.time(steps, |_, threads| threads > least);
    let is_long = length
        >= (runnable.measured() * LEAST_SHARE).max(case.floor(Seconds::MINUTE, Seconds(1.0)));
    if cpus == 0 || !is_long || !case.is_past_start_up()? || Crowding::of(case)?.is_some() {
        return Ok(None);
    }

    let threads =
        mean(runnable.values.iter().flatten().copied().filter(|threads| *threads > least));
    let busiest = case.evidence.processes.first().map(|process| &process.program);
    let culprit = crew.first().map(|thread| &thread.program).or(busiest);
    let of_whom = culprit.map_or(String::new(), |name| words!(case, ", mostly of {name},"));
    let summary = words!(
        case,
        "{} threads{of_whom} took turns on {}",
        decimal(threads.unwrap_or(least).round()),
        count(cpus, "core")
    );
    let cause = cause::of(case);
    let per_node = count(cpus.div_ceil(nodes.len().max(1) as u32), cause.noun);
    let on_each = if nodes.len() > 1 { " a node" } else { "" };
    Ok(Some(Finding {
        why: cause.why.into(),
        facts: case.facts(&[
            Figure::Other("Threads ready to run", threads, Unit::Count),
            Figure::Other("For", Some(length.0), Unit::Seconds),
            Figure::BusyCores,
            Figure::Cpus,
        ]),
        other_cost: "its threads wait for each other, which can make it many times slower",
        fix: advise(words!(
            case,
            "Limit it to {per_node}{on_each}, or request more cores. {}",
            cause.tip
        )),
        place: Some(runnable.place_where(|_, threads| threads > least)),
        ..RULE.finding(Severity::Warning, summary)
    }))
}

/// The threads of the busiest program that worked side by side without pause. Each wants a core.
fn crew(node: &Placement) -> Vec<&Thread> {
    let Some(first) = node.threads.first() else { return Vec::new() };
    let middle = (first.first_seen + first.last_seen) * 0.5;
    let is_peer = |thread: &&Thread| {
        thread.program == first.program
            && thread.cpu >= first.cpu * 0.5
            && load(thread) >= TIRELESS
            && (thread.first_seen..=thread.last_seen).contains(&middle)
    };
    node.threads.iter().filter(is_peer).collect()
}

/// Other work on the same cores makes threads that would pause queue up too.
fn slowdown(case: &Case) -> f64 {
    let nodes = case.placements();
    let hwthreads: usize = nodes.iter().map(|node| node.hwthreads.len()).sum();
    let others: f64 = nodes.iter().filter_map(|node| node.used_by_others).sum();
    let (left, busy) = (hwthreads as f64 - others, case.busy_cores().unwrap_or(0.0));
    // Where cores were free, the others were not in its way.
    if left > busy + 1.0 || busy <= 0.0 { 1.0 } else { (1.0 + others / busy / 2.0).min(1.5) }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Metric;

    use super::*;
    use crate::testing::{Run, phases, run};

    fn queueing(waiting: f32) -> Run {
        run().cpus(2).steady(Metric::CpuBusy, 2.0).steady(Metric::CpuWaiting, waiting)
    }

    #[test]
    fn threads_that_take_turns_are_the_only_finding_and_the_culprit_is_named() {
        let run = queueing(6.0).running("python3");
        assert_eq!(run.rules(), [RULE.id]);
        let finding = run.finding(RULE.id);
        assert_eq!(finding.summary, "8 threads, mostly of python3, took turns on 2 cores");
        assert!(finding.why.contains("BLAS") && finding.fix.advice.contains("OMP_NUM_THREADS=2"));
    }

    #[test]
    fn one_more_is_too_many_only_among_equal_workers() {
        assert_eq!(run().cpus(2).contending(&[(1, "0"), (1, "0"), (1, "1")]).rules(), [RULE.id]);
        queueing(1.0).running("cc1").assert_quiet(RULE.id);
    }

    #[test]
    fn without_an_allocation_the_cores_that_it_could_use_count() {
        let run = run().cpus(2).contending(&[(1, "0"), (1, "0"), (1, "1"), (1, "1")]);
        assert_eq!(run.with(|job| job.allocated.cpus = None).rules(), [RULE.id]);
    }

    #[test]
    fn quiet_for_neighbours_and_for_a_short_burst() {
        run().cpus(2).contending(&[(1, "0"), (2, "1")]).beside_neighbours().assert_quiet(RULE.id);
        let burst = run().shaped(Metric::CpuWaiting, &[phases(&[(2, 200.0), (22, 0.0)])]);
        burst.steady(Metric::CpuBusy, 15.0).assert_quiet(RULE.id);
    }
}
