//! Joins what the nodes measured of a run with what its scheduler recorded.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jobgauge_model::{
    Bytes, Cause, Describes, Evidence, Job, JobSnapshot, MemKind, MemLimit, Metric, NodeUsage,
    Process, Scope, Seconds, Series, Source, Text, Timeline, Tracking,
};

use crate::hosts_of;

/// A mean over less of the run says too little about the rest.
const ENOUGH_FOR_A_MEAN: f64 = 0.5;
/// A series that misses more of the run may well have missed its peak.
const ENOUGH_FOR_A_PEAK: f64 = 0.9;
/// Two measurements within this ratio tell of the same thing.
const AGREEMENT: f64 = 0.9;
/// Busy cores that a node's own daemons can account for.
const DAEMONS: f64 = 0.5;
const MOST_PROGRAMS: usize = 10;

/// Needs the run's timelines, which came from `source`.
pub fn measure(evidence: &mut Evidence, snapshots: &[JobSnapshot], source: Source) {
    let Evidence { job, timelines, processes, .. } = evidence;
    let Some(elapsed) = job.elapsed.and_then(Seconds::nonzero) else { return };
    let own = Own::new(timelines, elapsed);
    let by_host: HashMap<_, _> =
        snapshots.iter().map(|snapshot| (&snapshot.host, snapshot)).collect();
    let nodes: Vec<_> =
        hosts_of(job).map(|host| node_usage(&own, by_host.get(&host).copied(), host)).collect();
    let is_measured = |node: &NodeUsage| node.cpu.is_some() || node.mem_peak.is_some();
    if !nodes.iter().any(is_measured) {
        return;
    }
    job.used.nodes = nodes;
    let took_cpu = take_cpu(job, &own, snapshots, source);
    // Findings on single nodes rest on the series, even where accounting's totals stand.
    let is_scraped =
        source == Source::Prometheus && job.used.nodes.iter().all(|it| it.cpu.is_some());
    if take_memory(job, &own) || took_cpu || is_scraped {
        job.used.source = Some(source);
    }
    take_counters(job, snapshots);
    if !snapshots.is_empty() {
        *processes = programs(snapshots);
    }
}

/// The series that describe the job alone.
struct Own<'a> {
    series: HashMap<(&'a Metric, Scope, &'a str), Vec<Covering<'a>>>,
    elapsed: Seconds,
}

/// A series, and the share of the run that it covers.
type Covering<'a> = (&'a Series, f64);

impl<'a> Own<'a> {
    fn new(timelines: &'a [Timeline], elapsed: Seconds) -> Self {
        let mut series = HashMap::<_, Vec<_>>::default();
        for timeline in timelines.iter().filter(|timeline| timeline.describes == Describes::Job) {
            for one in &timeline.series {
                // The samples fall inside the run, which leaves it up to a step at each end.
                let covered = timeline.step * (one.known().count() + 1) as f64 / elapsed;
                series
                    .entry((&timeline.metric, timeline.scope, one.host.as_str()))
                    .or_default()
                    .push((one, covered));
            }
        }
        Self { series, elapsed }
    }

    /// Those that cover at least this share of the run.
    fn on(
        &self,
        metric: &'a Metric,
        scope: Scope,
        host: &'a str,
        least: f64,
    ) -> impl Iterator<Item = &'a Series> {
        let found = self.series.get(&(metric, scope, host)).into_iter().flatten();
        found.filter(move |(_, covered)| *covered >= least).map(|(series, _)| *series)
    }

    fn cpu_time(&self, metric: &'a Metric, host: &'a str) -> Option<Seconds> {
        Some(
            self.elapsed
                * self.on(metric, Scope::Node, host, ENOUGH_FOR_A_MEAN).next()?.mean()?.max(0.0),
        )
    }
}

fn node_usage(own: &Own, snapshot: Option<&JobSnapshot>, host: Text) -> NodeUsage {
    let peak = |series: &Series| series.peak().map(|peak| Bytes(peak as u64));
    let confined = snapshot.filter(|snapshot| snapshot.tracking == Tracking::Cgroup);
    let sampled_peak = own.on(&Metric::MemUsed, Scope::Node, &host, 0.0).next().and_then(peak);
    let counted = snapshot.and_then(counted_cpu).unwrap_or_default();
    NodeUsage {
        cpus: confined
            .and_then(|job| job.hwthreads.as_ref())
            .map(|hwthreads| hwthreads.len() as u32),
        cpu: own.cpu_time(&Metric::CpuBusy, &host).map(|cpu| cpu.max(counted)),
        mem_peak: sampled_peak.max(snapshot.and_then(|job| job.mem_peak)),
        mem_limit: snapshot.and_then(|job| job.mem_limit),
        // The analysis adds them, as it does for a recording.
        gpus: Vec::new(),
        host: host.clone(),
    }
}

fn counted_cpu(snapshot: &JobSnapshot) -> Option<Seconds> {
    Some(snapshot.user_cpu? + snapshot.system_cpu.unwrap_or_default())
}

/// Accounting counts to the very end, so it stands unless the nodes have seen clearly more: it
/// loses processes that are killed or that leave their parent.
fn take_cpu(job: &mut Job, own: &Own, snapshots: &[JobSnapshot], source: Source) -> bool {
    let used = &mut job.used;
    if !snapshots.is_empty() {
        used.nodes_launched = used.nodes_launched.max(Some(snapshots.len() as u32));
    }
    let Some(measured) = used.nodes.iter().map(|node| node.cpu).sum::<Option<Seconds>>() else {
        return false;
    };
    let at_least = match source {
        // Its series may be those of whole nodes.
        Source::Prometheus => {
            let cpus = f64::from(job.allocated.cpus.unwrap_or(1));
            let daemons = (DAEMONS * used.nodes.len() as f64).min(cpus / 4.0);
            measured.saturating_sub(own.elapsed * daemons)
        }
        _ => snapshots.iter().filter_map(counted_cpu).sum(),
    };
    if !job.state.is_active() && used.cpu.is_some_and(|recorded| recorded >= at_least * AGREEMENT) {
        return false;
    }
    let system: Vec<_> =
        used.nodes.iter().filter_map(|node| own.cpu_time(&Metric::CpuSystem, &node.host)).collect();
    used.system_cpu =
        (!system.is_empty()).then(|| system.into_iter().sum::<Seconds>().min(measured));
    used.user_cpu = used.system_cpu.map(|system| Seconds(measured.0 - system.0));
    used.cpu = Some(measured);
    true
}

/// The nodes' figure has no page cache in it, but sampling can miss a peak that accounting has seen.
fn take_memory(job: &mut Job, own: &Own) -> bool {
    let used = &mut job.used;
    let peaks = used.nodes.iter().map(|node| node.mem_peak);
    // Some of the nodes can be enough to show that accounting's figure is too low.
    let of_some = peaks.clone().flatten().reduce(|sum, peak| sum + peak);
    let of_some = of_some.filter(|seen| used.mem_peak.is_some_and(|it| it < *seen * AGREEMENT));
    let of_all = peaks.reduce(|sum, peak| Some(sum? + peak?)).flatten();
    let measured = of_all.or(of_some).and_then(Bytes::nonzero);
    let is_watched = |node: &NodeUsage| {
        own.on(&Metric::MemUsed, Scope::Node, &node.host, ENOUGH_FOR_A_PEAK).next().is_some()
    };
    let is_complete = used.nodes.iter().all(is_watched);
    let is_better = |measured: &Bytes| match (used.mem_peak, used.mem_kind) {
        (None, _) => true,
        // Address space is what such a job is killed for, and must request.
        (_, MemKind::Virtual) if job.request.mem_limit == MemLimit::Virtual => false,
        (Some(recorded), _) if *measured >= recorded * AGREEMENT => true,
        (_, MemKind::Resident) => false,
        (_, MemKind::WithCache | MemKind::Virtual) => is_complete && !job.state.is_failure(),
    };
    let Some(measured) = measured.filter(is_better) else {
        if used.mem_peak.is_some() {
            used.nodes.iter_mut().for_each(|node| node.mem_peak = None);
        }
        return false;
    };
    let recorded = used.mem_peak.filter(|_| used.mem_kind == MemKind::Resident);
    // Accounting vouches for a node that fell silent only if it saw what the series did.
    let has_silent_node = used.nodes.iter().any(|node| {
        own.on(&Metric::MemUsed, Scope::Node, &node.host, ENOUGH_FOR_A_MEAN).next().is_none()
    });
    let is_vouched = recorded.is_some_and(|it| !has_silent_node || it >= measured * AGREEMENT);
    used.mem_peak_is_floor = !is_complete && (!is_vouched || used.mem_peak_is_floor);
    (used.mem_peak, used.mem_kind) = (recorded.max(Some(measured)), MemKind::Resident);
    if let [only] = &mut used.nodes[..] {
        only.mem_peak = used.mem_peak;
    }
    true
}

fn take_counters(job: &mut Job, snapshots: &[JobSnapshot]) {
    let used = &mut job.used;
    let sum = |figure: fn(&JobSnapshot) -> Option<Bytes>| {
        snapshots.iter().filter_map(figure).reduce(|sum, size| sum + size)
    };
    used.read = used.read.max(sum(|job| job.read));
    used.written = used.written.max(sum(|job| job.written));
    used.swap_peak = used.swap_peak.max(sum(|job| job.swap_peak));
    used.major_faults = used
        .major_faults
        .max(snapshots.iter().filter_map(|job| job.major_faults).reduce(u64::saturating_add));
    if snapshots.iter().any(|job| job.oom_kills > Some(0)) {
        job.ending.cause =
            job.ending.cause.filter(|cause| *cause != Cause::SomeLimit).or(Some(Cause::OomKill));
    }
}

fn programs(snapshots: &[JobSnapshot]) -> Vec<Process> {
    let mut programs = BTreeMap::<&Text, Process>::new();
    for process in snapshots.iter().flat_map(|snapshot| &snapshot.processes) {
        let program = programs.entry(&process.program).or_default();
        program.program = process.program.clone();
        program.cpu = program.cpu + process.cpu;
        program.mem_peak =
            program.mem_peak.into_iter().chain(process.mem_peak).reduce(|sum, peak| sum + peak);
        program.threads = Some(program.threads.unwrap_or(0).saturating_add(process.threads));
    }
    let mut programs: Vec<_> = programs.into_values().collect();
    programs.sort_by(|a, b| b.cpu.0.total_cmp(&a.cpu.0));
    programs.truncate(MOST_PROGRAMS);
    programs
}
