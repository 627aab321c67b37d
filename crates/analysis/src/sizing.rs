//! How much to request: what was needed, plus headroom, rounded up to what a person would write.

use jobgauge_model::{Bytes, Job, MemBasis, Resources, Seconds};

use crate::case::Case;

/// A run that hit a limit shows only a lower bound on its need, so the step has to be a large one.
pub const RAISE: f64 = 2.0;

/// Less than this saves nothing, and an interpreter alone can take it.
const LEAST_MEMORY: Bytes = Bytes(256 << 20);
/// A shorter limit hardly starts sooner, and one slow spell of the file system can use it up.
const LEAST_TIME: Seconds = Seconds(1800.0);
const LEAST_TIME_OF_A_TEST: Seconds = Seconds(600.0);

/// Memory that every sibling would have fitted into.
pub fn memory_needed(case: &Case) -> Bytes {
    let nodes = case.nodes();
    let fullest = case.job.fullest_node().map(|node| node.peak.times(nodes));
    // Limits hold for each node, and the first rank often has far more than its share.
    let allowance = if fullest.is_none() && nodes > 1 { 2.0 } else { 1.0 };
    let peak = (case.siblings.mem_peak * allowance).max(fullest.unwrap_or_default());
    let hit = case.lineage.and_then(|runs| runs.mem_limit_hit_below(case.job.allocated.mem?));
    let raised = hit.unwrap_or_default() * RAISE;
    round_memory((peak * case.thresholds.memory_headroom).max(raised), nodes)
}

/// The memory to state when the job gets only `cpus`, if fewer cores would leave it too little.
pub fn memory_with_fewer(case: &Case, cpus: u32) -> Option<Bytes> {
    let job = case.job;
    // A request whose basis is not recorded may well be a default for each core.
    if !matches!(job.request.mem_basis, None | Some(MemBasis::Cpu)) {
        return None;
    }
    let (requested, cpus_now) = (job.allocated.mem?, job.allocated.cpus?);
    let is_need_known = job.used.mem_peak.is_some()
        && !job.used.mem_peak_is_floor
        && case.has_shown_its_need() == Ok(true)
        && !case.siblings.hit_mem_limit;
    let needed = if is_need_known { memory_needed(case).min(requested) } else { requested };
    (requested * (f64::from(cpus) / f64::from(cpus_now)) < needed).then_some(needed)
}

/// Memory stated for each core or node depends on their number. Two changes worked out apart, to
/// the cores and to the memory, would together give the wrong total. If `changes` are such, this
/// is what both have to say.
pub fn shape_with_memory(job: &Job, changes: Resources) -> Option<Resources> {
    let (mem, _) = changes.mem.zip(changes.cpus)?;
    let mem = match (job.request.mem_basis, changes.nodes.zip(job.allocated.nodes)) {
        (Some(MemBasis::Job), _) | (Some(MemBasis::Node), None) => return None,
        (_, Some((nodes, nodes_now))) => mem.share(nodes_now).times(nodes),
        (_, None) => mem,
    };
    Some(Resources { mem: Some(mem), time_limit: None, gpus: None, ..changes })
}

/// A time limit that every sibling would have met.
pub fn time_needed(case: &Case) -> Seconds {
    let hit =
        case.lineage.and_then(|runs| runs.time_limit_hit_below(case.job.allocated.time_limit?));
    let raised = hit.unwrap_or_default() * RAISE;
    // The next run outlasts the longest of n about once in n + 1 times, so few runs need more room.
    let runs = case.siblings.completed.count().max(1) as f64;
    let headroom = case.thresholds.time_headroom * (1.0 + 0.5 / runs);
    let least = case.floor(LEAST_TIME, LEAST_TIME_OF_A_TEST);
    round_time((case.siblings.longest * headroom).max(raised)).max(least)
}

/// A sibling that was cut short after outlasting all that completed shows only a lower bound.
pub fn is_time_needed_unknown(case: &Case) -> bool {
    let completed = Seconds(case.siblings.completed.quantile(1.0).unwrap_or(0.0));
    case.siblings.longest > (completed * 1.25).max(LEAST_TIME)
}

pub fn round_memory(total: Bytes, nodes: u32) -> Bytes {
    let per_node = total.share(nodes).max(LEAST_MEMORY);
    let step = if per_node > Bytes::GIB.times(2u32) { Bytes::GIB } else { LEAST_MEMORY };
    per_node.round_up_to(step).times(nodes)
}

pub fn round_time(time: Seconds) -> Seconds {
    let minutes = match time.hours() {
        ..1.0 => 5.0,
        ..4.0 => 15.0,
        _ => 60.0,
    };
    time.round_up_to(Seconds::MINUTE * minutes)
}

/// The request that suits both.
pub fn larger(a: Resources, b: Resources) -> Resources {
    Resources {
        nodes: a.nodes.max(b.nodes),
        cpus: a.cpus.max(b.cpus),
        gpus: a.gpus.max(b.gpus),
        mem: a.mem.max(b.mem),
        time_limit: a.time_limit.into_iter().chain(b.time_limit).reduce(|a, b| a.max(b)),
    }
}
