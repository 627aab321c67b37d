use jobgauge_model::{
    Bytes, Finding, MemKind, Metric, Place, Seconds, Series, Severity, State, Unit, Waste,
};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, Missing, words};
use crate::curve::{mean_in, windows};
use crate::kill::Limit;
use crate::program::Subject;
use crate::statistics::Sample;

pub const RULE: Rule = Rule {
    id: "memory-leak",
    title: "Its memory kept growing",
    manual: "\
The job's memory grew steadily from its start-up to its end, by enough to matter \
(rules.leak_growth_above, rules.min_leak). Such a program keeps what it no longer needs, or collects \
all its results in memory. A longer run is killed, whatever it requests.

For a running job, the finding says when the memory will reach the limit. For one that ran out of \
memory, it is the likely cause.

The rule follows the lowest memory in each sixth of the run, on each node. So it stays quiet for \
growth that levels off, for memory that is freed again and again, and for a few large allocations. \
It also stays quiet if the job read about as much as it grew, which is loading.",
    topic: Topic::Use,
    explains: &["memory-pressure", "memory-overrequest"],
    check,
};

pub(super) const WILL_BE_KILLED: &str = "it will be killed unless it ends first";
const WINDOWS: usize = 6;
/// The share of a run in which any program may fill its memory.
const START_UP: f64 = 0.15;

fn check(case: &Case) -> Checked {
    let memory = case.require_series(&[Metric::MemUsed])?;
    if case.job.used.mem_kind == MemKind::WithCache {
        return Err(Missing("its memory includes file cache, which grows by itself"));
    }
    let is_killed = case.kill.is_some_and(|kill| kill.limit == Limit::Memory);
    // A kill shows that the growth mattered, even if it began late.
    let starts: &[f64] = if is_killed { &[START_UP, 0.5] } else { &[START_UP] };
    let leak = |node| {
        let mut growths = starts.iter().filter_map(|start| Growth::of(node, memory.step, *start));
        growths.find(|growth| growth.matters(case) && !growth.is_loading(case))
    };
    let leaks: Vec<_> = memory.series.iter().filter_map(leak).collect();
    let Some(worst) = leaks.iter().max_by(|a, b| a.rate().total_cmp(&b.rate())) else {
        return Ok(None);
    };

    let host = &worst.node.host;
    let on = if case.nodes() > 1 { words!(case, " on {host}") } else { String::new() };
    let (first, last) = (Bytes(worst.first as u64), Bytes(worst.last as u64));
    let limit = limit_on(case, host);
    let left = limit.map(|limit| Seconds(limit.saturating_sub(last).0 as f64 / worst.rate()));
    let is_running = case.job.state.is_active();
    let outlook = match limit.zip(left) {
        _ if is_killed => ", until it ran out".into(),
        Some((limit, left)) if is_running => {
            words!(case, ", and will reach the limit of {limit} in about {left}")
        }
        _ => String::new(),
    };
    let time_left = case.job.allocated.time_limit.zip(case.job.elapsed);
    let ends_first = time_left.zip(left).is_some_and(|((limit, ran), left)| ran + left > limit);
    let held = |leak: &Growth| Bytes(leak.size() as u64).gib() * leak.length().hours() / 2.0;
    Ok(Some(Finding {
        why: "It likely keeps data that it no longer needs, or collects its results in memory."
            .into(),
        facts: case.facts(&[
            Figure::Other("Growth", Some(worst.rate()), Unit::BytesPerSecond),
            Figure::MemPeak,
            Figure::MemRequest,
            Figure::Other(
                "Time until the limit",
                left.filter(|_| !is_killed).map(|left| left.0),
                Unit::Seconds,
            ),
        ]),
        waste: Waste { gib_hours: Some(leaks.iter().map(held).sum()), ..Waste::default() },
        other_cost: match case.job.state {
            _ if is_killed => "more memory would only put off the kill",
            State::Running if left.is_some() && !ends_first => WILL_BE_KILLED,
            _ => "a longer run would run out of memory",
        },
        fix: advise(words!(case, "Find what grows. {}", case.tip(Subject::Memory))),
        place: Some(Box::new(Place {
            metric: Metric::MemUsed,
            hosts: vec![host.clone()],
            span: Some((worst.from, worst.to)),
        })),
        ..RULE.finding(
            Severity::Warning,
            words!(case, "its memory{on} grew steadily from {first} to {last}{outlook}"),
        )
    }))
}

fn limit_on(case: &Case, host: &str) -> Option<Bytes> {
    let own = case.job.used.nodes.iter().find(|node| node.host == host);
    let share = || case.mem_request().ok().map(|request| request.share(case.nodes()));
    own.and_then(|node| node.mem_limit).or_else(share).or_else(|| case.node(|node| node.memory))
}

/// Steady growth on one node, in bytes.
struct Growth<'a> {
    node: &'a Series,
    from: Seconds,
    to: Seconds,
    first: f64,
    last: f64,
}

impl<'a> Growth<'a> {
    /// Over what follows the share `start` of the run.
    fn of(node: &'a Series, step: Seconds, start: f64) -> Option<Self> {
        let known = |(index, value): (usize, &Option<f32>)| Some((index, f64::from((*value)?)));
        let points: Vec<_> = node.values.iter().enumerate().filter_map(known).collect();
        // A program frees its memory as it ends.
        let ending = points.len().checked_sub(2 + points.len() / 12)?;
        let end = (ending..points.len()).max_by(|a, b| points[*a].1.total_cmp(&points[*b].1))?;
        let (before, last) = (&points[(end as f64 * start) as usize..end], points[end]);
        if before.len() < WINDOWS {
            return None;
        }

        // Each window's lowest value counts from the window's start.
        let lowest = |window: &[(usize, f64)]| {
            (window[0].0, window.iter().map(|point| point.1).fold(f64::INFINITY, f64::min))
        };
        let floors = windows(before.len(), WINDOWS).map(|window| lowest(&before[window]));
        let floors: Vec<_> = floors.chain([last]).collect();
        let slope = |from: (usize, f64), to: (usize, f64)| (to.1 - from.1) / (to.0 - from.0) as f64;
        let slopes: Vec<_> = floors.windows(2).map(|pair| slope(pair[0], pair[1])).collect();
        let usual = Sample::new(slopes.clone()).quantile(0.6)?.min(slope(floors[0], last));
        let pauses = slopes.iter().filter(|slope| **slope < usual * 0.3).count();
        let is_steady = pauses <= 1 && slopes.iter().all(|slope| *slope > usual * -0.5);
        let goes_on =
            slopes[WINDOWS - 1] >= usual * 0.4 && slope(floors[WINDOWS - 2], last) >= usual * 0.6;
        // Sampling can make the troughs of a fast sawtooth creep upwards, but not its peaks.
        let early_peak = before[..before.len() / 2].iter().map(|point| point.1).fold(0.0, f64::max);
        let outgrows_peaks = last.1 - early_peak >= (last.1 - floors[0].1) * 0.25;
        // From a trough to a peak, mere noise would pass for growth.
        let troughs_rise = floors[WINDOWS - 1].1 - floors[0].1 >= (last.1 - floors[0].1) * 0.5;
        (usual > 0.0 && is_steady && goes_on && outgrows_peaks && troughs_rise).then(|| Self {
            node,
            from: step * (floors[0].0 + 1) as f64,
            to: step * (last.0 + 1) as f64,
            first: floors[0].1,
            last: last.1,
        })
    }

    fn size(&self) -> f64 {
        self.last - self.first
    }

    fn length(&self) -> Seconds {
        self.to.saturating_sub(self.from)
    }

    fn rate(&self) -> f64 {
        self.size() / self.length().0
    }

    fn matters(&self, case: &Case) -> bool {
        let thresholds = case.thresholds;
        self.length() >= case.floor(thresholds.start_up, Seconds(2.5))
            && self.size() >= case.floor(thresholds.min_leak, Bytes(16 << 20)).0 as f64
            && self.size() >= self.first * thresholds.leak_growth_above
    }

    fn is_loading(&self, case: &Case) -> bool {
        let read = case.series(&[Metric::IoRead]).and_then(|reading| {
            let node = reading.series.iter().find(|node| node.host == self.node.host)?;
            mean_in(node, (self.from / reading.step) as usize..(self.to / reading.step) as usize)
        });
        read.is_some_and(|rate| (0.5..1.5).contains(&(rate / self.rate())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, run};

    /// Gibibytes by the share of the run that has passed.
    fn memory(gib: impl Fn(f32) -> f32) -> Vec<f32> {
        (1..=120).map(|step| gib(step as f32 / 120.0) * Bytes::GIB.0 as f32).collect()
    }

    fn holding(gib: impl Fn(f32) -> f32) -> Run {
        run().shaped(Metric::MemUsed, &[memory(gib)])
    }

    #[test]
    fn steady_growth_is_the_only_finding_with_or_without_a_limit() {
        let leaking = holding(|t| 2.0 + 60.0 * t).peak("62G");
        assert_eq!(leaking.rules(), [RULE.id]);
        assert_eq!(leaking.with(|job| job.allocated.mem = None).rules(), [RULE.id]);
    }

    #[test]
    fn tells_a_running_job_when_it_will_hit_the_limit() {
        let finding = holding(|t| 16.0 + 32.0 * t).state(State::Running).finding(RULE.id);
        assert!(finding.summary.ends_with("in about 2h"), "{}", finding.summary);
    }

    #[test]
    fn adds_the_cause_to_a_kill() {
        let killed = holding(|t| 8.0 + 110.0 * (t - 0.5).max(0.0));
        assert_eq!(killed.state(State::OutOfMemory).rules(), ["out-of-memory", RULE.id]);
    }

    #[test]
    fn sees_through_gaps_a_rising_sawtooth_and_the_release_at_the_end() {
        holding(|t| if (0.4..0.6).contains(&t) { f32::NAN } else { 40.0 * t }).finding(RULE.id);
        holding(|t| 30.0 * t + 5.0 * (t * 15.0).fract()).finding(RULE.id);
        holding(|t| if t > 0.98 { 0.1 } else { 40.0 * t }).finding(RULE.id);
    }

    #[test]
    fn names_the_node() {
        let nodes = [memory(|_| 20.0), memory(|t| 30.0 * t)];
        let finding = run().nodes(2).shaped(Metric::MemUsed, &nodes).finding(RULE.id);
        assert_eq!(finding.place.unwrap().hosts, ["n2"]);
    }

    #[test]
    fn quiet_for_growth_that_levels_off() {
        holding(|t| 40.0 * t.min(0.8)).assert_quiet(RULE.id);
        holding(|t| 40.0 * (1.0 - (-2.5 * t).exp())).assert_quiet(RULE.id);
        holding(|t| 38.0 + 2.0 * t).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_for_a_sawtooth_of_any_period() {
        for teeth in 15..400 {
            holding(|t| 2.0 + 30.0 * (t * teeth as f32 / 10.0).fract()).assert_quiet(RULE.id);
        }
    }

    #[test]
    fn quiet_for_noise() {
        for seed in 0..2000 {
            let noise = |t: f32| ((t * 7919.0 + seed as f32).sin() * 43_758.547).fract();
            holding(|t| 30.0 + 3.0 * noise(t) * noise(t + 0.3)).assert_quiet(RULE.id);
        }
    }

    #[test]
    fn quiet_for_a_few_large_allocations() {
        for steps in 2..=5 {
            holding(|t| 8.0 * (t * steps as f32).ceil()).assert_quiet(RULE.id);
        }
    }

    #[test]
    fn quiet_while_it_loads_its_input_and_for_file_cache() {
        let rate = Bytes::GIB.0 as f32 * 40.0 / (4.0 * 3600.0);
        holding(|t| 40.0 * t).shaped(Metric::IoRead, &[vec![rate; 120]]).assert_quiet(RULE.id);
        let cached = holding(|t| 40.0 * t).with(|job| job.used.mem_kind = MemKind::WithCache);
        cached.assert_quiet(RULE.id);
    }
}
