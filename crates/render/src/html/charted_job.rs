//! A job as the subject of charts: its time axis, its limits and where its findings show.

use jobgauge_model::{
    Describes, Evidence, Finding, Footprint, Metric, Place, Report, Scope, Seconds, Text, Timeline,
};

use super::charts::Subject;
use super::verdict::Tone;
use crate::chart::{Limit, Mark};

pub struct ChartedJob<'a> {
    pub report: &'a Report<'a>,
    /// The timelines of the zoom, at their full resolution.
    pub closer: &'a [Timeline],
    pub prefix: &'a str,
}

impl ChartedJob<'_> {
    fn places(&self, metric: &Metric) -> impl Iterator<Item = (&Finding, &Place)> {
        let findings = self.report.verdict.findings.iter();
        let placed = findings.filter_map(|finding| Some((finding, finding.place.as_deref()?)));
        placed.filter(move |(_, place)| place.metric == *metric)
    }
}

impl Subject for ChartedJob<'_> {
    fn timelines(&self) -> &[Timeline] {
        &self.report.evidence.timelines
    }

    fn closer<'a>(&'a self, timeline: &'a Timeline) -> &'a Timeline {
        let is_same =
            |one: &&Timeline| one.metric == timeline.metric && one.scope == timeline.scope;
        self.closer.iter().find(is_same).filter(|one| one.step < timeline.step).unwrap_or(timeline)
    }

    /// What the job was given on each node or, failing that, what the node has.
    fn limit(&self, timeline: &Timeline) -> Option<Limit> {
        if timeline.scope != Scope::Node {
            return None;
        }
        let job = &self.report.evidence.job;
        let given = &job.allocated;
        let on_a_node = |all: f64| all / f64::from(given.nodes.unwrap_or(1).max(1));
        let allocated = match timeline.metric {
            _ if timeline.describes == Describes::SharedNode => None,
            Metric::CpuBusy | Metric::CpuLoad => {
                let most = job.used.nodes.iter().filter_map(|node| node.cpus).max();
                most.map(f64::from).or(given.cpus.map(|cpus| on_a_node(cpus.into())))
            }
            Metric::MemUsed => given.mem.map(|mem| on_a_node(mem.0 as f64)),
            _ => None,
        };
        let footprint = self.report.verdict.footprint.as_ref();
        let of_node = footprint.and_then(|all| node_limit(&timeline.metric, all));
        let allocated = Limit::new("allocated", allocated);
        allocated
            .map(|limit| Limit { is_always_shown: true, ..limit })
            .or(Limit::new("node limit", of_node))
    }

    fn marks(&self, metric: &Metric) -> Vec<Mark> {
        let mark = |(finding, place): (&Finding, &Place)| Mark {
            from: place.span.map_or(0.0, |(from, _)| from.0),
            to: place.span.map_or(f64::MAX, |(_, to)| to.0),
            label: finding.summary.clone(),
            detail: finding.summary.clone(),
            tone: finding.severity.id(),
            link: format!("#{}finding-{}", self.prefix, finding.rule),
            is_shaded: place.span.is_some(),
        };
        self.places(metric).map(mark).collect()
    }

    fn concern(&self, metric: &Metric) -> Option<Vec<Text>> {
        self.places(metric).map(|(_, place)| place.hosts.clone()).reduce(|a, b| [a, b].concat())
    }

    fn whose(&self, timeline: &Timeline) -> (Tone, &'static str) {
        let nodes = self.report.evidence.job.allocated.nodes.unwrap_or(1) as usize;
        match timeline.describes {
            Describes::Job => ("", "this job"),
            // Without the other nodes' sizes, nothing shows whether it had these to itself.
            Describes::SharedNode if timeline.series.len() < nodes => ("warning", "whole node"),
            Describes::SharedNode => ("warning", "whole node, with other jobs"),
        }
    }
}

/// One time axis for all charts: the run, or the timelines if they go on after it.
pub fn span(evidence: &Evidence) -> Seconds {
    let elapsed = evidence.job.elapsed.and_then(Seconds::nonzero);
    let end = |line: &Timeline| {
        let end = line.step * line.steps() as f64;
        elapsed.filter(|elapsed| *elapsed + line.step >= end).unwrap_or(end)
    };
    evidence.timelines.iter().map(end).fold(Seconds::ZERO, Seconds::max)
}

/// The footprint has the limits, since it also knows those that the site configured.
fn node_limit(metric: &Metric, footprint: &Footprint) -> Option<f64> {
    let shares_axis = |axis: &Metric| match metric {
        Metric::CpuBusy => *axis == Metric::CpuLoad,
        Metric::NetReceive | Metric::NetSend => *axis == Metric::NetBandwidth,
        Metric::IoRead | Metric::IoWrite => *axis == Metric::IoBandwidth,
        _ => false,
    };
    footprint.axes.iter().find(|axis| axis.metric == *metric || shares_axis(&axis.metric))?.limit
}
