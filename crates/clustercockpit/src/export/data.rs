//! A job's timelines as `data.json`.

use std::collections::BTreeMap;

use jobgauge_model::{
    Describes, Metric, Scope, Seconds, Series, Text, Timeline, Unit, short_host, text,
};
use serde::Serialize;

use super::Entry;
use super::spelling::{Site, Spelling};
use crate::cluster::threads_of;
use crate::names::USER_CPU;
use crate::series::{Aggregation, are_alike, join, with_nodes};
use crate::supplement::Legend;
use crate::unit::SplitUnit;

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
    pub fn of(entry: &Entry, site: Site) -> (Self, Vec<Legend>) {
        let by_metric = by_metric(&entry.evidence.timelines);
        let is_free = |spelling: &Spelling| {
            let has_it =
                |it: &&Metric| matches!(it, Metric::Other { name, .. } if *name == spelling.name);
            !by_metric.keys().any(has_it)
        };
        let (mut data, mut legends) = (Self::default(), Vec::new());
        for (metric, lines) in &by_metric {
            let mut spelling = site.spellings(metric).into_iter().find(is_free);
            // That name leaves out the kernel's time, so the whole needs another.
            if let Some(kernel) = by_metric.get(&Metric::CpuSystem)
                && let Some(user) = spelling.take_if(|it| it.name == USER_CPU)
            {
                data.add(user, without(lines, kernel), entry);
            }
            let spelling = spelling.unwrap_or_else(|| Spelling::usual(metric));
            legends.extend(data.add(spelling, lines.clone(), entry));
        }
        (data, legends)
    }

    /// Takes the timelines of one metric, the coarsest first.
    fn add(&mut self, mut spelling: Spelling, lines: Vec<Timeline>, entry: &Entry) -> Vec<Legend> {
        let Some(Timeline { metric, .. }) = lines.first() else { return Vec::new() };
        while self.0.contains_key(&spelling.name) {
            spelling.name = text!("{}_as_written", spelling.name);
        }
        let measured: Vec<_> = lines.iter().map(|line| line.scope).collect();
        let adds_up = metric.unit() == Unit::Cores;
        let aggregation = if adds_up { Aggregation::Sum } else { Aggregation::of(metric) };
        let (scopes, mut legends) = (self.0.entry(spelling.name.clone()).or_default(), Vec::new());
        for line in with_nodes(lines, aggregation) {
            let legend = legend(&spelling, &line, entry);
            scopes.insert(line.scope.id(), Scoped::of(&line, &legend, spelling.unit.clone()));
            legends.extend(measured.contains(&line.scope).then_some(legend));
        }
        legends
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
    fn of(line: &Timeline, legend: &Legend, unit: SplitUnit) -> Self {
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
            unit,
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

/// Without the silent series, and the coarsest first.
fn by_metric(timelines: &[Timeline]) -> BTreeMap<&Metric, Vec<Timeline>> {
    let mut by_metric = BTreeMap::<_, Vec<_>>::new();
    for line in timelines {
        let mut written = in_whole_seconds(line);
        written.series.retain(|series| series.known().next().is_some());
        if !written.series.is_empty() {
            by_metric.entry(&line.metric).or_default().push(written);
        }
    }
    by_metric.values_mut().for_each(|lines| lines.sort_by_key(|line| line.scope));
    by_metric
}

/// At the scopes where both are known.
fn without(whole: &[Timeline], part: &[Timeline]) -> Vec<Timeline> {
    let rest = |whole: &Timeline| {
        let (mut rest, part) = (whole.clone(), part.iter().find(|part| are_alike(part, whole))?);
        join(&mut rest, part, |whole, part| Some((whole? - part).max(0.0)));
        Some(rest)
    };
    whole.iter().filter_map(rest).collect()
}

fn legend(spelling: &Spelling, line: &Timeline, entry: &Entry) -> Legend {
    let is_share =
        line.metric.unit() == Unit::Cores && line.scope < Scope::Core && !spelling.is_summed;
    let hosts = line.series.chunk_by(|a, b| a.host == b.host).filter(|_| is_share);
    let threads = hosts.filter_map(|parts| {
        let host = &parts[0].host;
        Some((host.clone(), threads_on(host, line.describes, entry)? / parts.len() as f64))
    });
    Legend {
        name: spelling.name.clone(),
        metric: line.metric.clone(),
        scope: line.scope,
        describes: line.describes,
        factor: spelling.factor,
        threads: threads.collect(),
    }
}

fn threads_on(
    host: &str,
    describes: Describes,
    Entry { evidence, node, .. }: &Entry,
) -> Option<f64> {
    let job = &evidence.job;
    let whole = threads_of(node).map(f64::from);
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
