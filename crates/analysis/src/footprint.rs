//! How much of a node's limits a job took: the figures of the radar plot.

use std::collections::BTreeMap;

use jobgauge_model::{Evidence, Footprint, FootprintAxis, Metric, NodeSpec, Timeline};

use crate::ceilings::flops;
use crate::curve::own_timeline;

/// Always the same six axes, so that jobs can be told apart by shape. `None` if none has figures.
pub fn footprint(evidence: &Evidence, node: &NodeSpec) -> Option<Footprint> {
    let own = |metric| own_timeline(evidence, &metric);
    let best = |timeline: Option<&Timeline>, usual, limit| {
        axis(timeline.map_or(usual, |line| line.metric.clone()), timeline, f32::max, limit)
    };
    let single = |metric: Metric, limit| axis(metric.clone(), own(metric), f32::max, limit);
    let two_way = |both: Metric, ways: [Metric; 2], join, limit| match own(both.clone()) {
        Some(timeline) => axis(both, [timeline], join, limit),
        None => axis(both, ways.into_iter().filter_map(own), join, limit),
    };

    let threads_per_core = f64::from(node.threads_per_core.unwrap_or(1));
    let threads = node.cores.map(|cores| f64::from(cores) * threads_per_core);
    let (network, files) =
        ([Metric::NetReceive, Metric::NetSend], [Metric::IoRead, Metric::IoWrite]);
    let axes = vec![
        best(own(Metric::CpuLoad).or(own(Metric::CpuBusy)), Metric::CpuLoad, threads),
        single(Metric::MemUsed, node.memory.map(|memory| memory.0 as f64)),
        single(Metric::MemBandwidth, node.mem_bandwidth),
        // A link carries its full rate each way at once, so the busier direction counts.
        two_way(Metric::NetBandwidth, network, f32::max as fn(_, _) -> _, node.interconnect),
        two_way(Metric::IoBandwidth, files, |read, written| read + written, node.file_system),
        best(flops(evidence), Metric::FlopsAny, node.flops_simd),
    ];
    axes.iter().any(|axis| axis.mean.is_some()).then_some(Footprint { axes })
}

/// The mean and peak over all nodes and steps, once `join` has made one value of the timelines'.
fn axis<'a>(
    metric: Metric,
    timelines: impl IntoIterator<Item = &'a Timeline>,
    join: fn(f32, f32) -> f32,
    limit: Option<f64>,
) -> FootprintAxis {
    let mut joined = BTreeMap::<&str, Vec<Option<f32>>>::new();
    for series in timelines.into_iter().flat_map(|timeline| &timeline.series) {
        let values = joined.entry(&series.host).or_default();
        values.resize(values.len().max(series.values.len()), None);
        for (value, other) in values.iter_mut().zip(&series.values) {
            *value = value.iter().chain(other).copied().reduce(join);
        }
    }
    let known = || joined.values().flatten().flatten().copied().map(f64::from);
    let peak = known().reduce(f64::max);
    let mean = peak.map(|_| known().sum::<f64>() / known().count() as f64);
    FootprintAxis { metric, mean, peak, limit: limit.filter(|limit| *limit > 0.0) }
}

#[cfg(test)]
pub(crate) mod tests {
    use jobgauge_model::{Describes, Scope, Seconds, Series, text};

    use super::*;

    /// One series a node, a minute a step. A negative value is a gap.
    pub fn timeline(metric: Metric, nodes: &[&[f32]]) -> Timeline {
        let series = nodes.iter().enumerate().map(|(index, values)| Series {
            host: text!("n{index}"),
            id: None,
            values: values.iter().map(|value| (*value >= 0.0).then_some(*value)).collect(),
        });
        let (scope, describes, step) = (Scope::Node, Describes::Job, Seconds::MINUTE);
        Timeline { metric, scope, describes, step, series: series.collect() }
    }

    fn axes(timelines: Vec<Timeline>) -> Option<Vec<FootprintAxis>> {
        let node = NodeSpec { cores: Some(4), threads_per_core: Some(2), ..NodeSpec::default() };
        footprint(&Evidence { timelines, ..Evidence::default() }, &node).map(|found| found.axes)
    }

    #[test]
    fn gaps_and_missing_metrics_are_not_zero() {
        let axes = axes(vec![timeline(Metric::CpuBusy, &[&[2.0, -1.0], &[4.0, 6.0]])]).unwrap();
        let (mean, peak, limit) = (Some(4.0), Some(6.0), Some(8.0));
        assert_eq!(axes[0], FootprintAxis { metric: Metric::CpuBusy, mean, peak, limit });
        assert_eq!(axes[1..].iter().map(|axis| axis.mean).collect::<Vec<_>>(), [None; 5]);
    }

    #[test]
    fn files_add_up_and_the_network_counts_its_busier_direction() {
        let one_way = [Metric::NetReceive, Metric::IoRead].map(|way| timeline(way, &[&[1.0, 5.0]]));
        let other = [Metric::NetSend, Metric::IoWrite].map(|way| timeline(way, &[&[3.0, 2.0]]));
        let axes = axes([one_way, other].concat()).unwrap();
        assert_eq!((axes[3].mean, axes[4].mean), (Some(4.0), Some(5.5)));
    }

    #[test]
    fn a_shared_node_is_not_the_jobs_footprint() {
        let memory = timeline(Metric::MemUsed, &[&[9.0]]);
        assert_eq!(axes(vec![Timeline { describes: Describes::SharedNode, ..memory }]), None);
    }
}
