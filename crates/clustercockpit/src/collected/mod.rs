//! What cc-metric-collector wrote, as our metrics. The samples stay as they were written, so a
//! mapping that is corrected later also holds for them.

mod units;

use std::collections::HashMap;

use jobgauge_model::{
    Describes, Evidence, MemKind, Metric, Scope, Series, Source, Text, Timeline, Unit, Usage, text,
};

use crate::allocation::Allocation;
use crate::catalogue::{CGROUP_MEMORY, Names, USER_CPU};
use crate::cluster::Cluster;
use crate::timelines::{Aggregation, add_kernel_time, aggregate, scale, with_nodes};
use crate::usage;

/// Two measurements within this ratio tell of the same thing.
const AGREEMENT: f64 = 0.9;
/// A node's percentage above this is a sum over its hardware threads.
const MOST_OF_A_MEAN: f64 = 110.0;

pub struct Converter<'a> {
    pub names: &'a Names,
    pub cluster: Option<&'a Cluster>,
    /// The hardware threads of a whole node.
    pub node_threads: Option<u32>,
}

/// Shows that some timelines were a collector's.
pub struct Collected {
    mem_kind: MemKind,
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
        let are_sums = are_cpu_shares_sums(timelines);
        let (mut converted, mut used) = (Vec::new(), Vec::new());
        let all = Metric::KNOWN;
        for metric in all.iter().filter(|it| timelines.iter().all(|line| line.metric != **it)) {
            let as_metric = |name| Some((name, self.as_metric(timelines, name, metric, are_sums)?));
            if let Some((name, lines)) = self.names.of(metric).find_map(as_metric) {
                used.push(name);
                converted.extend(lines);
            }
        }
        if used.contains(&USER_CPU) {
            add_kernel_time(&mut converted);
        }
        timelines.retain(|line| !used.iter().any(|name| is_written_as(line, name)));
        timelines.extend(converted);
        timelines.sort_by(|a, b| (&a.metric, a.scope).cmp(&(&b.metric, b.scope)));
        let has_cache = used.contains(&CGROUP_MEMORY);
        let mem_kind = if has_cache { MemKind::WithCache } else { MemKind::Resident };
        (!used.is_empty()).then_some(Collected { mem_kind })
    }

    fn as_metric(
        &self,
        timelines: &[Timeline],
        name: &str,
        metric: &Metric,
        are_sums: bool,
    ) -> Option<Vec<Timeline>> {
        let mut levels: Vec<_> = timelines.iter().filter(|it| is_written_as(it, name)).collect();
        levels.sort_by_key(|line| line.scope);
        levels.dedup_by_key(|line| line.scope);
        // What the node adds to the job's own cores or GPUs is other people's.
        if levels.iter().any(|line| line.describes == Describes::Job) {
            levels.retain(|line| line.describes == Describes::Job);
        }
        let counts_cores = metric.unit() == Unit::Cores;
        let is_by_core = |line: &&Timeline| matches!(line.scope, Scope::Core | Scope::Hwthread);
        if counts_cores {
            let has_cores = levels.iter().any(is_by_core);
            levels.retain(
                |line| if has_cores { is_by_core(line) } else { line.scope == Scope::Node },
            );
        }
        let aggregation = if counts_cores { Aggregation::Sum } else { Aggregation::of(metric) };
        let convert = |written: &Timeline| {
            let factor = self.factor(written, metric.unit())?;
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
        let lines: Vec<_> = levels.into_iter().map(convert).collect::<Option<_>>()?;
        // The collector writes zeros where it finds no cgroup.
        let is_blind = name == CGROUP_MEMORY && lines.first().and_then(peak) <= Some(0.0);
        (!lines.is_empty() && !is_blind).then(|| with_nodes(lines, aggregation))
    }
}

impl Collected {
    /// Completes what the job used. The scheduler's figures stand, unless the nodes have seen
    /// clearly more CPU time: accounting loses the processes that were started through ssh.
    pub fn measure(&self, evidence: &mut Evidence, has_whole_nodes: bool) {
        let Some(elapsed) = evidence.job.elapsed.and_then(|ran| ran.nonzero()) else { return };
        let own = |scope| {
            let busy = evidence.timeline(&Metric::CpuBusy, scope);
            busy.filter(|line| line.describes == Describes::Job)
        };
        let mut threads = HashMap::<&str, u32>::new();
        for series in own(Scope::Hwthread).iter().flat_map(|line| &line.series) {
            *threads.entry(&series.host).or_default() += 1;
        }
        let threads_on = |host: &str| threads.get(host).copied().unwrap_or(0);
        let allocation = Allocation::of_job(&evidence.job, has_whole_nodes, threads_on);
        let seen = usage::derive(&evidence.timelines, self.mem_kind, &allocation, elapsed);
        let is_counted = own(Scope::Node).is_some();
        complete(&mut evidence.job.used, seen, is_counted);
    }
}

/// Unless `is_counted`, the CPU time that was `seen` is only inferred from the load.
fn complete(used: &mut Usage, mut seen: Usage, is_counted: bool) {
    if matches!(used.source, Some(Source::Agent | Source::Prometheus)) {
        return;
    }
    let is_more = |seen| used.cpu.is_none_or(|cpu| is_counted && seen * AGREEMENT > cpu);
    let takes_cpu = seen.cpu.is_some_and(is_more);
    if takes_cpu {
        (used.cpu, used.system_cpu) = (seen.cpu, seen.system_cpu);
        used.user_cpu = seen.cpu.zip(seen.system_cpu).map(|(all, own)| all.saturating_sub(own));
    }
    let takes_memory = used.mem_peak.is_none() && seen.mem_peak.is_some();
    if takes_memory {
        (used.mem_peak, used.mem_kind) = (seen.mem_peak, seen.mem_kind);
    } else {
        seen.nodes.iter_mut().for_each(|node| node.mem_peak = None);
    }
    if takes_cpu || takes_memory {
        used.source = Some(Source::ClusterCockpit);
    }
    if used.nodes.is_empty() || takes_cpu && used.nodes.iter().all(|node| node.mem_peak.is_none()) {
        used.nodes = seen.nodes;
    }
    (used.read, used.written) = (used.read.or(seen.read), used.written.or(seen.written));
    used.gpu_busy = used.gpu_busy.or(seen.gpu_busy);
    used.gpu_mem_peak = used.gpu_mem_peak.or(seen.gpu_mem_peak);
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
    let is_share = |line: &&Timeline| {
        ["cpu_used", USER_CPU, "cpu_idle"].iter().any(|it| is_written_as(line, it))
    };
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
    series.sort_by_cached_key(|one| {
        (one.host.clone(), one.id.as_ref().map(Text::len), one.id.clone())
    });
    series.dedup_by(|a, b| a.host == b.host && a.id == b.id);
    series
}
