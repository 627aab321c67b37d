//! A job's figures, from what a collector saw of it.

use std::collections::HashMap;

use jobgauge_model::{Describes, Evidence, MemKind, Metric, Scope, Source, Usage};

use crate::allocation::Allocation;
use crate::usage;

/// Two measurements within this ratio tell of the same thing.
const AGREEMENT: f64 = 0.9;

/// Shows that some timelines were a collector's.
pub struct Collected {
    pub(super) mem_kind: MemKind,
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
