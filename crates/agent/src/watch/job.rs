//! The figures of one job on this node: its cgroup's where it has them, or else its processes'.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use jobgauge_model::{Bytes, JobSnapshot, Metric, Millis, Tracking};
use jobgauge_probe::{Cgroup, CgroupUsage, Root, Stalls, Status};
use jobgauge_recording::Counters;

use super::census::Presence;
use super::moment::Moment;
use super::node::Node;
use super::top::Top;
use super::values::{Span, Values};
use crate::inside::{Inside, Whereabouts};
use crate::instruments::Tenant;
use crate::processes::{Key, Ledger, Member, Memory, seconds};

/// On all but its first node a job has no process between two steps, and nothing says when it ends.
const LONGEST_PAUSE: Duration = Duration::from_secs(6 * 3600);
/// For so long after a process was reaped unseen, more are expected.
const LOSING_FOR: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Job {
    main: Option<Key>,
    has_cgroup: bool,
    unified_cgroup: Option<PathBuf>,
    members: Vec<Member>,
    usage: CgroupUsage,
    ledger: Ledger,
    counted: Counters,
    memory: Option<Memory>,
    top: Top,
    inside: Inside,
    /// When it was first seen, and how old it was then.
    found: (Duration, Duration),
    hwthreads: BTreeSet<u32>,
    /// What the next rates start from.
    baseline: Option<(Duration, Totals)>,
    occupied_at: Option<Duration>,
    /// It has had a process since it was last measured.
    was_occupied: bool,
    lost_at: Option<Duration>,
    /// Holds on to what a cgroup no longer tells while it is being removed.
    snapshot: JobSnapshot,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    cpu_us: Option<u64>,
    system_us: Option<u64>,
    major_faults: Option<u64>,
    /// By its processes and threads.
    counted: Counters,
    stalls: Stalls,
}

impl Job {
    pub fn new(presence: &Presence, since: Millis, now: &Moment) -> Self {
        let oldest = presence.members.first().map(|member| member.stat.started);
        let started = oldest.into_iter().chain(presence.daemon_started).min();
        // One that began under our eyes has rates at once. Its cgroup may be older than its processes.
        let is_dated = presence.cgroups.is_empty() || presence.daemon_started.is_some();
        let age = started
            .filter(|&started| now.is_new(started) == Some(true))
            .and_then(|started| if is_dated { now.age_of(started) } else { now.since_last_look });
        Self {
            main: presence.main,
            has_cgroup: false,
            unified_cgroup: None,
            members: Vec::new(),
            usage: CgroupUsage::default(),
            ledger: Ledger::reaped_by_others(),
            counted: Counters::default(),
            memory: None,
            top: Top::default(),
            inside: Inside::default(),
            found: (now.at, age.or_else(|| now.age_of(started?)).unwrap_or_default()),
            hwthreads: BTreeSet::new(),
            baseline: age.map(|age| (now.at.saturating_sub(age), Totals::ZERO)),
            occupied_at: None,
            was_occupied: false,
            lost_at: None,
            snapshot: JobSnapshot { since, ..JobSnapshot::default() },
        }
    }

    /// False once it has ended, even if the next run of a requeued job is there in its place.
    pub fn goes_on_as(&self, presence: Option<&Presence>, now: Duration) -> bool {
        match presence {
            Some(presence) => {
                self.main.zip(presence.main).is_none_or(|(ours, theirs)| ours == theirs)
            }
            None => {
                let is_pause = self.occupied_at.is_some_and(|at| now < at + LONGEST_PAUSE);
                self.main.is_none() && !self.has_cgroup && is_pause
            }
        }
    }

    pub fn count(&mut self, root: &Root, presence: Presence, now: &Moment) {
        self.usage = CgroupUsage::default();
        presence.cgroups.iter().for_each(|cgroup| cgroup.add_usage(root, &mut self.usage));
        if self.usage.cpu_us.is_some() {
            self.snapshot.tracking = Tracking::Cgroup;
        }
        let written_off = self.ledger.written_off_us();
        self.counted = self.ledger.update(&presence.members).max(self.counted);
        if self.ledger.written_off_us() > written_off {
            self.lost_at = Some(now.at);
        }

        // An old process that joins only now brings its whole past, which would be a spike.
        let known: HashSet<_> = self.members.iter().map(Member::key).collect();
        let mut joined = presence.members.iter().filter(|member| !known.contains(&member.key()));
        if joined.any(|member| now.is_new(member.stat.started) == Some(false)) {
            self.baseline = None;
        }
        if !presence.members.is_empty() || presence.has_cgroup_processes {
            (self.occupied_at, self.was_occupied) = (Some(now.at), true);
        }
        self.main = self.main.or(presence.main);
        self.has_cgroup |= !presence.cgroups.is_empty();
        self.unified_cgroup =
            presence.cgroups.iter().find_map(Cgroup::unified_folder).map(Into::into);
        self.hwthreads.extend(presence.hwthreads);
        self.members = presence.members;
    }

    /// It lacks the id and the busy cores.
    pub fn tenant(&self) -> Tenant {
        Tenant {
            pids: self.members.iter().map(|member| member.pid).collect(),
            cgroup: self.unified_cgroup.clone(),
            hwthreads: self.snapshot.hwthreads.clone(),
            ..Tenant::default()
        }
    }

    /// Whether CPU time goes uncounted unless it is seen in time.
    pub fn is_losing_time(&self, now: Duration) -> bool {
        self.snapshot.tracking == Tracking::Ancestry
            && self.lost_at.is_some_and(|at| now < at + LOSING_FOR)
    }

    /// After `count`. `budget_clock` paces the reading of shared pages. The snapshot lacks the host,
    /// the id and the time.
    pub fn measure(
        &mut self,
        root: &Root,
        now: &Moment,
        budget_clock: Duration,
        node: &Node,
        host: &str,
    ) -> Option<(Values, JobSnapshot)> {
        let age = self.found.1 + now.at.saturating_sub(self.found.0);
        let counted = self.counted + self.inside.look(root, &self.members, age);
        let totals = self.totals(counted);
        let (baseline_at, before) = self.baseline.unwrap_or_default();
        let span = Span(now.at.saturating_sub(baseline_at));
        let is_too_young = self.baseline.is_some() && span.0 < now.shortest_span;
        if !is_too_young {
            self.baseline = Some((now.at, totals));
        }
        if !std::mem::take(&mut self.was_occupied) {
            return None;
        }

        let (mem, swap, sizes) = self.measure_memory(root, node, budget_clock);
        self.top.update(&self.members, &sizes, self.inside.runnable(), now);
        self.hwthreads.extend(self.inside.runnable().iter().filter_map(|thread| thread.hwthread));
        self.update_snapshot(totals, mem, swap, node.hwthread_count());
        self.locate_memory(root, node, mem, budget_clock);
        if let Some((times, own_us)) = node.cpu_times().zip(totals.cpu_us) {
            self.inside.count_neighbours(times.clone(), own_us, age);
        }

        let mut values = Values::default();
        if !is_too_young {
            // The processes of a cgroup can be hidden from us.
            let threads = self.members.iter().map(|member| f64::from(member.stat.threads));
            let threads = threads.reduce(|sum, more| sum + more);
            values.add(Metric::CpuBusy, span.cores(before.cpu_us, totals.cpu_us));
            values.add(Metric::CpuSystem, span.cores(before.system_us, totals.system_us));
            values.add(Metric::CpuLoad, threads.map(|_| self.inside.runnable().len() as f64));
            values.add(Metric::Threads, threads);
            values.add_size(Metric::MemUsed, mem);
            values.add_size(Metric::SwapUsed, swap);
            values.add(Metric::MajorFaults, span.rate(before.major_faults, totals.major_faults));
            for (metric, counter) in Counters::RATES {
                values.add(metric, span.rate(counter(before.counted), counter(counted)));
            }
            for (metric, time_us) in Counters::WAITS {
                values.add(metric, span.cores(time_us(before.counted), time_us(counted)));
            }
            values.add_pressures(before.stalls, totals.stalls, span);
        }
        let detail = self.inside.detail(host, node.topology(), self.usage.hwthreads.as_deref());
        let (processes, detail) = (self.top.list(), Some(Box::new(detail)));
        Some((values, JobSnapshot { processes, detail, ..self.snapshot.clone() }))
    }

    fn locate_memory(&mut self, root: &Root, node: &Node, mem: Option<Bytes>, clock: Duration) {
        let (members, resident) = (&self.members[..], mem.unwrap_or_default());
        let memory = match self.usage.mem_by_domain.clone() {
            Some(memory) => Whereabouts::Cgroup(memory),
            None => Whereabouts::Processes { members, resident, clock },
        };
        self.inside.locate_memory(root, node.topology(), memory);
    }

    fn totals(&self, counted: Counters) -> Totals {
        let usage = &self.usage;
        let (cpu_us, system_us, major_faults) = match self.snapshot.tracking {
            Tracking::Cgroup => (usage.cpu_us, usage.system_us, usage.major_faults),
            Tracking::Ancestry => (Some(counted.cpu_us()), Some(counted.system_us), None),
        };
        let major_faults = major_faults.or(Some(counted.major_faults));
        Totals { cpu_us, system_us, major_faults, counted, stalls: usage.stalls }
    }

    /// Its memory, its swap, and each member's memory.
    fn measure_memory(
        &mut self,
        root: &Root,
        node: &Node,
        budget_clock: Duration,
    ) -> (Option<Bytes>, Option<Bytes>, Vec<Bytes>) {
        if self.usage.mem.is_some() || self.members.is_empty() {
            let size = |member: &Member| Status::read(root, member.live_thread).unwrap_or_default();
            let sizes = self.members.iter().map(|member| size(member).resident.needed());
            return (self.usage.mem, self.usage.swap, sizes.collect());
        }
        let memory = self.memory.get_or_insert_with(|| Memory::new(root));
        let written = Bytes(self.counted.written.unwrap_or(0));
        let level = memory.measure(&self.members, written, node.shared_memory(), budget_clock);
        (Some(level.now), Some(level.swap), level.of_each)
    }

    fn update_snapshot(
        &mut self,
        totals: Totals,
        mem: Option<Bytes>,
        swap: Option<Bytes>,
        node_hwthreads: usize,
    ) {
        let (snapshot, usage) = (&mut self.snapshot, &self.usage);
        let seconds = |us| seconds(Duration::from_micros(us));
        if let Some((cpu_us, system_us)) = totals.cpu_us.zip(totals.system_us) {
            snapshot.user_cpu = Some(seconds(cpu_us.saturating_sub(system_us)));
            snapshot.system_cpu = Some(seconds(system_us.min(cpu_us)));
        }
        snapshot.mem_peak = snapshot.mem_peak.max(mem).max(self.memory.as_ref().map(Memory::peak));
        snapshot.mem_limit = usage.mem_limit.or(snapshot.mem_limit);
        snapshot.swap_peak = snapshot.swap_peak.max(swap);
        snapshot.read = totals.counted.read.map(Bytes);
        snapshot.written = totals.counted.written.map(Bytes);
        snapshot.major_faults = snapshot.major_faults.max(totals.major_faults);
        snapshot.oom_kills = snapshot.oom_kills.max(usage.oom_kills);
        let allowed =
            usage.hwthreads.clone().unwrap_or_else(|| self.hwthreads.iter().copied().collect());
        let is_part =
            !allowed.is_empty() && (node_hwthreads == 0 || allowed.len() < node_hwthreads);
        snapshot.hwthreads = is_part.then_some(allowed);
    }
}

impl Totals {
    const ZERO: Self = Self {
        cpu_us: Some(0),
        system_us: Some(0),
        major_faults: Some(0),
        counted: Counters::ZERO,
        stalls: Stalls { cpu_us: Some(0), memory_us: Some(0), io_us: Some(0) },
    };
}
