//! What cc-metric-collector wrote, as our metrics. The samples stay as they were written, so a
//! mapping that is corrected later also holds for them.

mod measure;
mod units;

use std::mem;

use jobgauge_model::{Describes, Metric, Scope, Series, Text, Timeline, Unit, text};

pub use self::measure::Collected;
use crate::cluster::Cluster;
use crate::names::{ALL_CPU, CGROUP_MEMORY, Names, USER_CPU};
use crate::pick::{Picked, pick};
use crate::series::{Aggregation, aggregate, are_alike, fill_in, scale, sort, with_nodes};

/// A node's percentage above this is a sum over its hardware threads.
const MOST_OF_A_MEAN: f64 = 110.0;

pub struct Converter<'a> {
    pub names: &'a Names,
    pub cluster: Option<&'a Cluster>,
    /// The hardware threads of a whole node.
    pub node_threads: Option<u32>,
}

/// Names the series that stands for the mean of a node's cores or hardware threads.
pub fn mean_part(count: usize, scope: Scope) -> Text {
    text!("mean of {count} {}s", scope.id())
}

fn count_in(part: &str) -> Option<f64> {
    part.strip_prefix("mean of ")?.split(' ').next()?.parse().ok()
}

impl Converter<'_> {
    /// A metric that is there already, as from our agent, stands.
    pub fn convert(&self, timelines: &mut Vec<Timeline>) -> Option<Collected> {
        let there: Vec<_> = timelines.iter().map(|line| line.metric.clone()).collect();
        let picked = self.take(timelines, |_, metric| !there.contains(metric));
        let collected = Collected { mem_kind: picked.mem_kind() };
        join_unitless(timelines);
        timelines.extend(picked.timelines);
        timelines.sort_by(|a, b| (&a.metric, a.scope).cmp(&(&b.metric, b.scope)));
        (!picked.names.is_empty()).then_some(collected)
    }

    /// Where an imported archive has given the metrics of these names too, the collector's only
    /// add what that lacks.
    pub fn merge(&self, timelines: &mut Vec<Timeline>, archived: &[Text]) {
        let picked = self.take(timelines, |name, _| archived.iter().any(|it| it == name));
        for line in picked.timelines {
            let mut same = timelines.iter().filter(|it| it.metric == line.metric);
            if same.all(|it| it.describes == line.describes) {
                add_piece(timelines, line);
            }
        }
        timelines.sort_by(|a, b| (&a.metric, a.scope).cmp(&(&b.metric, b.scope)));
    }

    /// Converts the wanted metrics, and removes what they were made from.
    fn take(
        &self,
        timelines: &mut Vec<Timeline>,
        is_wanted: impl Fn(&str, &Metric) -> bool,
    ) -> Picked {
        let are_sums = are_cpu_shares_sums(timelines);
        let picked = pick(self.names, |name, metric| {
            let pieces = timelines.iter().filter(|line| is_written_as(line, name));
            is_wanted(name, metric).then(|| self.as_metric(pieces.collect(), metric, are_sums))?
        });
        timelines.retain(|line| !picked.names.iter().any(|name| is_written_as(line, name)));
        picked
    }

    /// A metric is in pieces by scope, and by unit if its sinks differ or have changed.
    fn as_metric(
        &self,
        mut pieces: Vec<&Timeline>,
        metric: &Metric,
        are_sums: bool,
    ) -> Option<Vec<Timeline>> {
        pieces.sort_by_key(|line| line.scope);
        // What the node adds to the job's own cores or GPUs is other people's.
        if pieces.iter().any(|line| line.describes == Describes::Job) {
            pieces.retain(|line| line.describes == Describes::Job);
        }
        let counts_cores = metric.unit() == Unit::Cores;
        let is_by_core = |line: &&Timeline| matches!(line.scope, Scope::Core | Scope::Hwthread);
        if counts_cores {
            let has_cores = pieces.iter().any(is_by_core);
            pieces.retain(
                |line| if has_cores { is_by_core(line) } else { line.scope == Scope::Node },
            );
        }
        let aggregation = if counts_cores { Aggregation::Sum } else { Aggregation::of(metric) };
        let factor = |line: &Timeline| self.factor(line, metric.unit());
        let convert = |written: &Timeline| {
            let is_unitless = written.metric.unit_id().is_empty();
            let of_the_rest = || pieces.iter().filter(|_| is_unitless).find_map(|it| factor(it));
            let factor = factor(written).or_else(of_the_rest)?;
            let mut line = Timeline { metric: metric.clone(), ..written.clone() };
            for series in &mut line.series {
                let count = match series.id.as_deref().and_then(count_in) {
                    Some(count) if aggregation == Aggregation::Sum => count,
                    _ if counts_cores && line.scope == Scope::Node && !are_sums => {
                        self.node_threads?.into()
                    }
                    _ => 1.0,
                };
                scale(series, factor * count);
            }
            line.series = without_parts(line.series, line.scope, aggregation);
            Some(line)
        };
        let is_cgroups = is_written_as(pieces.first()?, CGROUP_MEMORY);
        let mut lines = Vec::new();
        for piece in &pieces {
            add_piece(&mut lines, convert(piece)?);
        }
        // The collector writes zeros where it finds no cgroup.
        let is_blind = is_cgroups && lines.first().and_then(peak) <= Some(0.0);
        (!lines.is_empty() && !is_blind).then(|| with_nodes(lines, aggregation))
    }
}

fn add_piece(lines: &mut Vec<Timeline>, piece: Timeline) {
    match lines.iter_mut().find(|line| line.metric == piece.metric && are_alike(line, &piece)) {
        Some(line) => fill_in(line, &piece),
        None => lines.push(piece),
    }
}

/// What was sent without a unit has that of the rest of its name, if that has just one.
fn join_unitless(timelines: &mut Vec<Timeline>) {
    let (unitless, stated): (Vec<_>, _) =
        mem::take(timelines).into_iter().partition(|line| line.metric.unit_id().is_empty());
    *timelines = stated;
    for mut line in unitless {
        let namesakes = timelines.iter().filter(|it| is_written_as(it, line.metric.id()));
        let mut metrics: Vec<_> = namesakes.map(|it| it.metric.clone()).collect();
        metrics.dedup();
        if let [only] = &metrics[..] {
            line.metric = only.clone();
        }
        add_piece(timelines, line);
    }
}

fn is_written_as(line: &Timeline, written: &str) -> bool {
    matches!(&line.metric, Metric::Other { name, .. } if name == written)
}

fn peak(line: &Timeline) -> Option<f64> {
    line.series.iter().filter_map(Series::peak).reduce(f64::max)
}

/// The collector adds up a node's percentages, where other senders take their mean. Busy or idle,
/// one of these then passes 100. In doubt it is a mean, which accuses nobody.
fn are_cpu_shares_sums(timelines: &[Timeline]) -> bool {
    let is_share =
        |line: &&Timeline| [ALL_CPU, USER_CPU, "cpu_idle"].iter().any(|it| is_written_as(line, it));
    let of_nodes = timelines.iter().filter(is_share).filter(|line| line.scope == Scope::Node);
    of_nodes.filter_map(peak).any(|peak| peak > MOST_OF_A_MEAN)
}

/// A node's interfaces and file systems make up its figure, unless it has one of its own. A part
/// of a core or GPU, such as a MIG slice, gives way to the whole.
fn without_parts(mut series: Vec<Series>, scope: Scope, aggregation: Aggregation) -> Vec<Series> {
    if scope == Scope::Node {
        let of_host = |parts: &[Series]| match parts.iter().find(|part| part.id.is_none()) {
            Some(whole) => whole.clone(),
            None => aggregate(parts, aggregation),
        };
        return series.chunk_by(|a, b| a.host == b.host).map(of_host).collect();
    }
    for one in &mut series {
        one.id = one.id.as_deref().and_then(|id| id.split(' ').next()).map(Text::from);
    }
    sort(&mut series);
    series.dedup_by(|a, b| a.host == b.host && a.id == b.id);
    series
}
