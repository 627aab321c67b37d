//! What a job used, from those of its timelines that describe it alone.

use std::collections::HashMap;

use jobgauge_model::{
    Bytes, Describes, GpuUsage, MemKind, Metric, NodeUsage, Scope, Seconds, Series, Timeline,
    Usage, mean,
};

use crate::allocation::{Allocation, Part};

/// A series that covers less of the run says too little about its mean.
const LEAST_OF_RUN: f64 = 0.5;
/// With this share of the nodes measured, the silent ones are taken to be like the others.
const LEAST_OF_NODES: f64 = 0.9;

pub fn derive(
    timelines: &[Timeline],
    mem_kind: MemKind,
    allocation: &Allocation,
    elapsed: Seconds,
) -> Usage {
    let own = |metric, scope| Own::find(timelines, &metric, scope, elapsed);
    let per_node = |metric| own(metric, Scope::Node);
    let over_run = |metric| {
        let rate = per_node(metric);
        total(allocation, |part| rate.mean(part)).map(|mean| mean * elapsed.0)
    };

    let (busy, load) = (per_node(Metric::CpuBusy), per_node(Metric::CpuLoad));
    // Load also counts threads that wait, so no step of it counts for more than the job's CPUs.
    let cores = |part: &Part| match (busy.is_empty(), part.cpus) {
        (false, None) => busy.mean(part),
        (false, Some(cpus)) => busy.mean_up_to(part, cpus.into()),
        (true, cpus) => load.mean_up_to(part, cpus?.into()),
    };
    let memory = per_node(Metric::MemUsed);
    let gpus = Gpus {
        busy: own(Metric::GpuBusy, Scope::Accelerator),
        memory: own(Metric::GpuMemUsed, Scope::Accelerator),
    };
    let nodes = allocation.parts().map(|part| NodeUsage {
        host: part.host.clone(),
        cpus: part.cpus,
        cpu: cores(part).map(|cores| elapsed * cores),
        mem_peak: memory.peak(part).map(bytes),
        mem_limit: None,
        gpus: gpus.on(part),
    });
    let nodes: Vec<_> = nodes.collect();
    let says_something =
        |node: &NodeUsage| node.cpu.is_some() || node.mem_peak.is_some() || !node.gpus.is_empty();

    let has_gpus = allocation.gpus.is_some_and(|gpus| gpus > 0);
    let (gpu_busy, gpu_memory) = (per_node(Metric::GpuBusy), per_node(Metric::GpuMemUsed));
    let gpu_shares = nodes.iter().flat_map(|node| &node.gpus).filter_map(|gpu| gpu.busy);
    let gpu_busy = mean(gpu_shares)
        .or_else(|| mean(allocation.parts().filter_map(|part| gpu_busy.mean_up_to(part, 1.0))));
    let most_cores = allocation.cpus.map_or(f64::INFINITY, f64::from);
    let energies = [Metric::Power, Metric::GpuPower].into_iter().filter_map(over_run);
    Usage {
        cpu: total(allocation, cores).map(|cores| elapsed * cores.min(most_cores)),
        system_cpu: over_run(Metric::CpuSystem).map(Seconds),
        mem_peak: total(allocation, |part| memory.peak(part)).map(bytes),
        mem_kind,
        read: over_run(Metric::IoRead).map(bytes),
        written: over_run(Metric::IoWrite).map(bytes),
        energy_joules: energies.reduce(|sum, energy| sum + energy),
        gpu_busy: gpu_busy.filter(|_| has_gpus),
        gpu_mem_peak: total(allocation, |part| gpu_memory.peak(part))
            .map(bytes)
            .filter(|_| has_gpus),
        nodes: if nodes.iter().any(says_something) { nodes } else { Vec::new() },
        ..Usage::default()
    }
}

/// One of the job's own timelines by host, without the series that cover too little of the run.
struct Own<'a>(HashMap<&'a str, Vec<&'a Series>>);

impl<'a> Own<'a> {
    fn find(timelines: &'a [Timeline], metric: &Metric, scope: Scope, elapsed: Seconds) -> Self {
        let wanted = |line: &&Timeline| {
            line.metric == *metric && line.scope == scope && line.describes == Describes::Job
        };
        let mut by_host = HashMap::<_, Vec<_>>::new();
        if let Some(timeline) = timelines.iter().find(wanted) {
            for series in &timeline.series {
                if timeline.step * series.known().count() as f64 >= elapsed * LEAST_OF_RUN {
                    by_host.entry(series.host.as_str()).or_default().push(series);
                }
            }
        }
        Self(by_host)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn on(&self, part: &Part) -> &[&'a Series] {
        self.0.get(part.host.as_str()).map_or(&[], Vec::as_slice)
    }

    fn mean(&self, part: &Part) -> Option<f64> {
        self.on(part).first()?.mean()
    }

    fn mean_up_to(&self, part: &Part, most: f64) -> Option<f64> {
        mean(self.on(part).first()?.known().map(|value| value.min(most)))
    }

    fn peak(&self, part: &Part) -> Option<f64> {
        self.on(part).first()?.peak()
    }
}

struct Gpus<'a> {
    busy: Own<'a>,
    memory: Own<'a>,
}

impl Gpus<'_> {
    fn on(&self, part: &Part) -> Vec<GpuUsage> {
        let usage = |busy: &&Series| {
            let memory = self.memory.on(part).iter().find(|memory| memory.id == busy.id);
            GpuUsage {
                id: busy.id.clone().unwrap_or_default(),
                busy: busy.mean().map(|share| share.min(1.0)),
                mem_peak: memory.and_then(|memory| memory.peak()).map(bytes),
            }
        };
        self.busy.on(part).iter().map(usage).collect()
    }
}

/// The sum over all nodes, or `None` if too many are silent.
fn total(allocation: &Allocation, figure: impl Fn(&Part) -> Option<f64>) -> Option<f64> {
    let known: Vec<_> = allocation.parts().filter_map(figure).collect();
    let nodes = f64::from(allocation.node_count?).max(known.len() as f64);
    let is_enough = known.len() as f64 >= nodes * LEAST_OF_NODES;
    mean(known.into_iter()).filter(|_| is_enough).map(|mean| mean * nodes)
}

fn bytes(count: f64) -> Bytes {
    Bytes(count.round() as u64)
}
