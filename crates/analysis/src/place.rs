//! Where on a run's charts a finding shows. Each is `None` if the run has no such series.

use jobgauge_model::{Metric, Place, Seconds, Text, Timeline};

use crate::case::Case;
use crate::curve::own_timeline;

/// More would be a list of the job's nodes, and no pointer.
const MOST_HOSTS: usize = 16;

/// The whole run, on these nodes.
pub fn on<'a>(
    case: &Case,
    metric: Metric,
    hosts: impl Iterator<Item = &'a Text>,
) -> Option<Box<Place>> {
    case.evidence.timelines.iter().find(|timeline| timeline.metric == metric)?;
    Some(Box::new(Place { metric, hosts: hosts.take(MOST_HOSTS).cloned().collect(), span: None }))
}

/// The last step that was measured.
pub fn at_end(case: &Case, metric: Metric) -> Option<Box<Place>> {
    let timeline = own_timeline(case.evidence, &metric)?;
    let last = timeline
        .series
        .iter()
        .filter_map(|node| node.values.iter().rposition(Option::is_some))
        .max()?;
    Some(steps(timeline, Vec::new(), last, last))
}

/// The node and the last step with the highest value.
pub fn at_peak(case: &Case, metric: Metric) -> Option<Box<Place>> {
    let timeline = own_timeline(case.evidence, &metric)?;
    let values = timeline.series.iter().flat_map(|node| {
        node.values
            .iter()
            .enumerate()
            .filter_map(move |(step, value)| Some((node, step, (*value)?)))
    });
    let (node, step, _) = values.max_by(|a, b| a.2.total_cmp(&b.2))?;
    Some(steps(timeline, vec![node.host.clone()], step, step))
}

/// The longest stretch in which the busy cores of all nodes together pass the test.
pub fn while_busy_cores(case: &Case, test: impl Fn(f64) -> bool) -> Option<Box<Place>> {
    let timeline = own_timeline(case.evidence, &Metric::CpuBusy)?;

    let totals = (0..timeline.steps()).filter_map(|step| {
        let known = timeline.series.iter().filter_map(|node| *node.values.get(step)?);
        Some((step, test(known.reduce(|sum, value| sum + value)?.into())))
    });
    let totals: Vec<_> = totals.collect();
    let stretches = totals.chunk_by(|a, b| a.1 == b.1).filter(|stretch| stretch[0].1);
    let longest = stretches.max_by_key(|stretch| stretch.len())?;
    let mut place = steps(timeline, Vec::new(), longest[0].0, longest[longest.len() - 1].0);
    place.span.take_if(|_| longest.len() == totals.len());
    Some(place)
}

fn steps(timeline: &Timeline, hosts: Vec<Text>, first: usize, last: usize) -> Box<Place> {
    let at = |step: usize| Seconds(timeline.step.0 * step as f64);
    Box::new(Place {
        metric: timeline.metric.clone(),
        hosts,
        span: Some((at(first), at(last + 1))),
    })
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Describes, Scope, Series, State};

    use super::*;
    use crate::testing::{Run, run};

    fn charted(mut run: Run, metric: Metric, values: &[f32]) -> Run {
        let values =
            values.iter().map(|value| Some(*value).filter(|value| !value.is_nan())).collect();
        let series = vec![Series { host: "n1".into(), id: None, values }];
        let (scope, describes, step) = (Scope::Node, Describes::Job, Seconds::HOUR);
        run.evidence.timelines.push(Timeline { metric, scope, describes, step, series });
        run
    }

    fn hours(from: f64, to: f64) -> Option<(Seconds, Seconds)> {
        Some((Seconds::HOUR * from, Seconds::HOUR * to))
    }

    #[test]
    fn idle_cores_point_at_the_longest_idle_stretch_across_gaps() {
        let run = charted(run().busy(4.0), Metric::CpuBusy, &[2.0, 16.0, 2.0, f32::NAN, 2.0]);
        assert_eq!(run.finding("idle-cores").place.unwrap().span, hours(2.0, 5.0));
    }

    #[test]
    fn a_fault_that_lasts_the_whole_run_marks_no_time() {
        let place =
            charted(run().busy(1.0), Metric::CpuBusy, &[1.0; 4]).finding("idle-cores").place;
        assert_eq!(place.map(|place| (place.metric, place.span)), Some((Metric::CpuBusy, None)));
    }

    #[test]
    fn a_memory_kill_points_at_the_peak_and_another_death_at_the_end() {
        let killed = charted(run().state(State::OutOfMemory), Metric::MemUsed, &[1.0, 9.0, 2.0]);
        let place = killed.finding("out-of-memory").place.unwrap();
        assert_eq!((place.hosts, place.span), (vec!["n1".into()], hours(1.0, 2.0)));
        let failed = charted(run().exit(1), Metric::CpuBusy, &[15.0, 15.0, f32::NAN]);
        assert_eq!(failed.finding("failed").place.unwrap().span, hours(1.0, 2.0));
    }

    #[test]
    fn accounting_alone_has_no_place() {
        assert_eq!(run().busy(1.0).finding("idle-cores").place, None);
    }
}
