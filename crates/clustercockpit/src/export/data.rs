//! A job's timelines as `data.json`, in the names and units that ClusterCockpit's sites use.

use std::collections::BTreeMap;

use jobgauge_model::{
    Describes, Metric, Scope, Seconds, Series, Text, Timeline, Unit, short_host, text,
};
use serde::Serialize;

use super::Entry;
use crate::catalogue::{CGROUP_MEMORY, names_of};
use crate::supplement::Legend;
use crate::timelines::{Aggregation, with_nodes};

/// By name and scope.
#[derive(Default, Serialize)]
pub struct Data(pub BTreeMap<Text, BTreeMap<&'static str, Scoped>>);

#[derive(Serialize)]
pub struct Scoped {
    #[serde(skip)]
    pub metric: Metric,
    #[serde(skip)]
    pub scope: Scope,
    pub unit: SplitUnit,
    pub timestep: u32,
    series: Vec<WrittenSeries>,
}

#[derive(Clone, Serialize)]
pub struct SplitUnit {
    base: Text,
    #[serde(skip_serializing_if = "str::is_empty")]
    prefix: &'static str,
}

#[derive(Serialize)]
struct WrittenSeries {
    hostname: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Text>,
    statistics: Statistics,
    data: Vec<Option<f64>>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Statistics {
    min: f64,
    avg: f64,
    pub max: f64,
}

#[derive(Serialize)]
pub struct OfJob<'a> {
    unit: &'a SplitUnit,
    #[serde(flatten)]
    statistics: Statistics,
}

impl Data {
    /// Also says how to read each timeline back.
    pub fn of(entry: &Entry) -> (Self, Vec<Legend>) {
        let mut by_metric = BTreeMap::<&Metric, Vec<Timeline>>::new();
        for line in &entry.evidence.timelines {
            let mut line_out = in_whole_seconds(line);
            line_out.series.retain(|series| series.known().next().is_some());
            if !line_out.series.is_empty() {
                by_metric.entry(&line.metric).or_default().push(line_out);
            }
        }
        let (mut data, mut legends) = (Self::default(), Vec::new());
        for (metric, mut lines) in by_metric {
            let mut name = name_of(metric);
            while data.0.contains_key(&name) {
                name = text!("{name}_as_written");
            }
            lines.sort_by_key(|line| line.scope);
            let measured: Vec<_> = lines.iter().map(|line| line.scope).collect();
            let adds_up = metric.unit() == Unit::Cores;
            let aggregation = if adds_up { Aggregation::Sum } else { Aggregation::of(metric) };
            let scopes = data.0.entry(name.clone()).or_default();
            for line in with_nodes(lines, aggregation) {
                let legend = legend(&name, &line, entry);
                scopes.insert(line.scope.id(), Scoped::of(&line, &legend));
                legends.extend(measured.contains(&line.scope).then_some(legend));
            }
        }
        (data, legends)
    }

    /// Of one node, as ClusterCockpit has them. Silent nodes do not count.
    pub fn statistics(&self) -> BTreeMap<&Text, OfJob<'_>> {
        let nodes = self.0.iter().filter_map(|(name, it)| Some((name, it.get(Scope::Node.id())?)));
        nodes
            .map(|(name, it)| (name, OfJob { unit: &it.unit, statistics: it.statistics() }))
            .collect()
    }
}

impl Scoped {
    fn of(line: &Timeline, legend: &Legend) -> Self {
        let written = |series: &Series| {
            let data = legend.write(series);
            let each = data.iter().flatten().map(|&value| Statistics {
                min: value,
                avg: value,
                max: value,
            });
            let statistics = Statistics::over(each);
            WrittenSeries { hostname: series.host.clone(), id: series.id.clone(), statistics, data }
        };
        Self {
            metric: line.metric.clone(),
            scope: line.scope,
            unit: unit_of(&line.metric).0,
            timestep: line.step.0 as u32,
            series: line.series.iter().map(written).collect(),
        }
    }

    pub fn statistics(&self) -> Statistics {
        Statistics::over(self.series.iter().map(|series| series.statistics))
    }
}

impl Statistics {
    fn over(parts: impl Iterator<Item = Self> + Clone) -> Self {
        let count = parts.clone().count().max(1) as f64;
        let join = |a: Self, b: Self| Self {
            min: a.min.min(b.min),
            avg: a.avg + b.avg,
            max: a.max.max(b.max),
        };
        let all = parts.reduce(join).unwrap_or_default();
        Self { avg: all.avg / count, ..all }
    }
}

pub fn name_of(metric: &Metric) -> Text {
    let usual = names_of(metric).iter().copied().find(|name| *name != CGROUP_MEMORY);
    usual.unwrap_or(metric.id()).into()
}

/// With the factor that takes our values there. Percentages have no unit.
pub fn unit_of(metric: &Metric) -> (SplitUnit, f64) {
    let (prefix, base, factor) = match (metric, metric.unit()) {
        (Metric::Other { unit, .. }, _) => {
            let split = |prefix: &'static str| Some((prefix, unit.strip_prefix(prefix)?));
            let mut splits = ["K", "M", "G", "T", "P", "E"].into_iter().filter_map(split);
            let is_base = |base: &str| ["B", "F", "B/s", "F/s", "Hz", "W", "J"].contains(&base);
            let (prefix, base) = splits.find(|(_, base)| is_base(base)).unwrap_or(("", unit));
            (prefix, base, 1.0)
        }
        (Metric::MemBandwidth, _) => ("G", "B/s", 1e-9),
        (Metric::Ipc, _) => ("", "IPC", 1.0),
        (_, Unit::Bytes) => ("G", "B", 1e-9),
        (_, Unit::BytesPerSecond) => ("", "B/s", 1.0),
        (_, Unit::Flops) => ("G", "F/s", 1e-9),
        (_, Unit::Hertz) => ("M", "Hz", 1e-6),
        (_, Unit::Watts) => ("", "W", 1.0),
        (_, Unit::Cores | Unit::Fraction) => ("", "", 100.0),
        (_, Unit::Count | Unit::PerSecond | Unit::Seconds) => ("", "", 1.0),
    };
    (SplitUnit { base: base.into(), prefix }, factor)
}

fn legend(name: &Text, line: &Timeline, entry: &Entry) -> Legend {
    let is_share = line.metric.unit() == Unit::Cores && line.scope < Scope::Core;
    let hosts = line.series.chunk_by(|a, b| a.host == b.host).filter(|_| is_share);
    let threads = hosts.filter_map(|parts| {
        let host = &parts[0].host;
        Some((host.clone(), threads_on(host, line.describes, entry)? / parts.len() as f64))
    });
    Legend {
        name: name.clone(),
        metric: line.metric.clone(),
        scope: line.scope,
        describes: line.describes,
        factor: unit_of(&line.metric).1,
        threads: threads.collect(),
    }
}

fn threads_on(
    host: &str,
    describes: Describes,
    Entry { evidence, node, .. }: &Entry,
) -> Option<f64> {
    let job = &evidence.job;
    let whole =
        node.cores.map(|cores| f64::from(cores) * f64::from(node.threads_per_core.unwrap_or(1)));
    let listed = job.used.nodes.iter().find(|node| short_host(&node.host) == short_host(host));
    let even =
        || Some(f64::from(job.allocated.cpus?) / f64::from(job.allocated.nodes.unwrap_or(1)));
    let own = listed.and_then(|node| node.cpus).map(f64::from).or_else(even);
    let threads = if describes == Describes::Job { own.or(whole) } else { whole.or(own) };
    threads.filter(|threads| threads.is_normal())
}

/// The archive has no finer step. Values that then share one give their mean.
fn in_whole_seconds(line: &Timeline) -> Timeline {
    let step = Seconds(line.step.0.ceil().max(1.0));
    if step == line.step {
        return line.clone();
    }
    let resampled = |series: &Series| {
        let slot = |nth: usize| (line.step * nth as f64 / step) as usize;
        let mut sums = vec![(0.0, 0.0); slot(series.values.len().saturating_sub(1)) + 1];
        for (nth, value) in series.values.iter().enumerate() {
            if let Some(value) = value {
                let (sum, count) = &mut sums[slot(nth)];
                (*sum, *count) = (*sum + f64::from(*value), *count + 1.0);
            }
        }
        let mean = |(sum, count): (f64, f64)| (count > 0.0).then(|| (sum / count) as f32);
        let values = sums.into_iter().map(mean).collect();
        Series { host: series.host.clone(), id: series.id.clone(), values }
    };
    let series = line.series.iter().map(resampled).collect();
    Timeline { metric: line.metric.clone(), step, series, ..*line }
}
