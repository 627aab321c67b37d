//! Where a job ran under the roofline: one point for each node and minute, or less in a short run.

use std::collections::BTreeMap;

use jobgauge_model::{
    Evidence, Metric, NodeSpec, Roofline, RooflinePoint, Scope, Seconds, Sensor, Series,
};

use crate::case::Missing;
use crate::ceilings::{self, FLOPS, share_of_cores, window};
use crate::curve::own_timeline;
use crate::unmeasured::unmeasured;

/// `site` fills in what the run does not know of its nodes.
pub fn roofline(evidence: &Evidence, site: &NodeSpec) -> Result<Roofline, Missing> {
    let flops = ceilings::flops(evidence);
    let flops = flops.ok_or_else(|| lacking(evidence, &FLOPS, Sensor::FlopCounters))?;
    let traffic = own_timeline(evidence, &Metric::MemBandwidth)
        .ok_or_else(|| lacking(evidence, &[Metric::MemBandwidth], Sensor::MemoryCounters))?;

    let window = window(flops).max(window(traffic));
    let traffic_on: BTreeMap<_, _> = traffic.series.iter().map(|one| (&one.host, one)).collect();
    let mut points = Vec::new();
    for series in &flops.series {
        let Some(moved) = traffic_on.get(&series.host) else { continue };
        let moved = means_by_window(moved, traffic.step, window);
        for (index, flops) in means_by_window(series, flops.step, window) {
            // A logarithmic plot has no place for a minute without arithmetic or traffic.
            if let Some(bytes) = moved.get(&index).filter(|bytes| **bytes > 0.0 && flops > 0.0) {
                let (host, at) = (series.host.clone(), window * index as f64);
                points.push(RooflinePoint { host, at, intensity: flops / bytes, flops });
            }
        }
    }
    if points.is_empty() {
        return Err(Missing("it did no floating-point work that was counted"));
    }
    let node = evidence.node.as_ref().map_or(site.clone(), |own| own.or(site));
    // A few cores can take much of the node's bandwidth, but only their own part of its arithmetic.
    let share = share_of_cores(evidence, site).unwrap_or(1.0);
    Ok(Roofline {
        metric: flops.metric.clone(),
        mem_bandwidth: node.mem_bandwidth,
        flops_scalar: node.flops_scalar.map(|peak| peak * share),
        flops_simd: node.flops_simd.map(|peak| peak * share),
        points,
    })
}

/// Why the job has none of these metrics for itself.
pub fn lacking(evidence: &Evidence, metrics: &[Metric], sensor: Sensor) -> Missing {
    match metrics.iter().any(|metric| evidence.timeline(metric, Scope::Node).is_some()) {
        true => Missing("the counters include other jobs; it takes nodes of its own"),
        false => unmeasured(evidence, sensor),
    }
}

fn means_by_window(series: &Series, step: Seconds, window: Seconds) -> BTreeMap<u64, f64> {
    let mut sums = BTreeMap::<u64, (f64, f64)>::new();
    for (index, value) in series.values.iter().enumerate() {
        if let Some(value) = value {
            let (sum, count) = sums.entry((step * index as f64 / window) as u64).or_default();
            (*sum, *count) = (*sum + f64::from(*value), *count + 1.0);
        }
    }
    sums.into_iter().map(|(index, (sum, count))| (index, sum / count)).collect()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Describes, Obstacle, Timeline, Unmeasured};

    use super::*;
    use crate::footprint::tests::timeline;
    use crate::testing::{Run, run};

    fn points(timelines: Vec<Timeline>) -> Result<Vec<(f64, f64, f64)>, Missing> {
        let found = roofline(&Evidence { timelines, ..Evidence::default() }, &NodeSpec::default())?;
        Ok(found.points.iter().map(|point| (point.at.0, point.intensity, point.flops)).collect())
    }

    #[test]
    fn finer_steps_are_averaged_to_minutes() {
        let flops = timeline(Metric::FlopsAny, &[&[2.0, 6.0, 8.0, -1.0]]);
        let flops = Timeline { step: Seconds(30.0), ..flops };
        let traffic = timeline(Metric::MemBandwidth, &[&[2.0, 16.0]]);
        assert_eq!(points(vec![flops, traffic]), Ok(vec![(0.0, 2.0, 4.0), (60.0, 0.5, 8.0)]));
    }

    #[test]
    fn nodes_are_matched_by_name_and_gaps_and_zeros_give_no_point() {
        let flops = timeline(Metric::FlopsDouble, &[&[4.0, 0.0, 4.0], &[9.0, 9.0]]);
        let mut traffic = timeline(Metric::MemBandwidth, &[&[1.0, 1.0, 0.0], &[-1.0, 3.0]]);
        traffic.series.reverse();
        assert_eq!(points(vec![flops, traffic]), Ok(vec![(0.0, 4.0, 4.0), (60.0, 3.0, 9.0)]));
    }

    fn reporting_its_own_work() -> Run {
        let run = run().ran("12s").shaped(Metric::FlopsAll, &[vec![1e9; 48]]);
        run.shaped(Metric::MemBandwidth, &[vec![4e9; 48]])
    }

    #[test]
    fn a_short_run_has_a_dozen_points_under_the_ceilings_of_its_own_cores() {
        let run = reporting_its_own_work().site(|site| {
            (site.node.cores, site.node.flops_simd) = (Some(64), Some(2000e9));
            site.node.mem_bandwidth = Some(200e9);
        });
        let found = run.verdict().roofline.unwrap();
        assert_eq!((found.points.len(), found.points[11].intensity), (12, 0.25));
        assert_eq!((found.flops_simd, found.mem_bandwidth), (Some(500e9), Some(200e9)));
    }

    #[test]
    fn it_says_why_there_is_none() {
        let reason = |run: &Run| roofline(&run.evidence, &NodeSpec::default()).unwrap_err().0;
        let mut run = reporting_its_own_work();
        run.evidence.timelines[1].describes = Describes::SharedNode;
        assert!(reason(&run).contains("other jobs"));
        run.evidence.timelines.pop();
        assert!(reason(&run).contains("not recorded"));
        let note = Unmeasured { sensor: Sensor::MemoryCounters, obstacle: Obstacle::Forbidden };
        run.evidence.detail.get_or_insert_default().unmeasured.push(note);
        assert!(reason(&run).contains("perf_event_paranoid at 0"));
    }
}
