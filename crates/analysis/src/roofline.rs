//! Where a job ran under the roofline: one point for each node and minute.

use std::collections::BTreeMap;

use jobgauge_model::{
    Evidence, Metric, NodeSpec, Roofline, RooflinePoint, Scope, Seconds, Series, Timeline,
};

use crate::footprint::own_timeline;

/// `Err` says in plain words why there is none.
pub fn roofline(evidence: &Evidence, node: &NodeSpec) -> Result<Roofline, &'static str> {
    let flops = measured(
        evidence,
        &[Metric::FlopsAny, Metric::FlopsDouble, Metric::FlopsSingle],
        "floating-point operations were not counted",
    )?;
    let traffic = measured(evidence, &[Metric::MemBandwidth], "memory bandwidth was not measured")?;

    let window = Seconds::MINUTE.max(flops.step).max(traffic.step);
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
        return Err("the counters show no floating-point work");
    }
    Ok(Roofline {
        metric: flops.metric.clone(),
        mem_bandwidth: node.mem_bandwidth,
        flops_scalar: node.flops_scalar,
        flops_simd: node.flops_simd,
        points,
    })
}

fn measured<'a>(
    evidence: &'a Evidence,
    metrics: &[Metric],
    if_absent: &'static str,
) -> Result<&'a Timeline, &'static str> {
    metrics.iter().find_map(|metric| own_timeline(evidence, metric)).ok_or_else(|| {
        let is_shared =
            metrics.iter().any(|metric| evidence.timeline(metric, Scope::Node).is_some());
        if is_shared { "the counters include other jobs on the same nodes" } else { if_absent }
    })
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
    use jobgauge_model::Describes;

    use super::*;
    use crate::footprint::tests::timeline;

    fn points(timelines: Vec<Timeline>) -> Result<Vec<(f64, f64, f64)>, &'static str> {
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

    #[test]
    fn it_says_why_there_is_none() {
        let flops = timeline(Metric::FlopsAny, &[&[1.0]]);
        let traffic = timeline(Metric::MemBandwidth, &[&[1.0]]);
        let shared = Timeline { describes: Describes::SharedNode, ..traffic };
        assert_eq!(points(vec![]), Err("floating-point operations were not counted"));
        assert_eq!(points(vec![flops.clone()]), Err("memory bandwidth was not measured"));
        assert_eq!(
            points(vec![flops, shared]),
            Err("the counters include other jobs on the same nodes")
        );
    }
}
