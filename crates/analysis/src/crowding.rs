//! Threads that their binding keeps on too few cores, while others of the job's idle.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::{Metric, Placement, Seconds, Thread, Timeline, mean};

use crate::case::{Case, Missing};
use crate::run_queue::load;
use crate::workers::LEAST_WORK;

/// The moments of a run at which its threads are weighed against their cores.
const MOMENTS: u32 = 48;
/// Of a core, on one node.
const LEAST_GAIN: f64 = 0.2;
/// Of the CPU time. A thread can end before its binding is read.
const NEARLY_ALL: f64 = 0.8;

pub struct Crowding<'a> {
    /// The mean number of further cores that unbound threads would have kept busy.
    pub gain: f64,
    /// The same, as a share of all that would then have been busy.
    pub loss: f64,
    /// The nodes concerned, the worst first.
    pub crowds: Vec<Crowd<'a>>,
}

/// The most crowded cores of one node.
pub struct Crowd<'a> {
    pub placement: &'a Placement,
    /// Those that were there at one time.
    pub threads: Vec<&'a Thread>,
    /// What they were bound to.
    pub hwthreads: Vec<u32>,
    gain: f64,
}

/// Where SMT is known, the physical cores of some hardware threads. Otherwise those themselves.
type Cores = BTreeSet<u32>;
type Group<'a> = (Cores, Vec<&'a Thread>);

impl<'a> Crowding<'a> {
    /// `None` unless it cost a clear share of the time.
    pub fn of(case: &Case<'a>) -> Result<Option<Self>, Missing> {
        let waiting = case.waiting_series()?;
        let (busy, elapsed) = (case.busy_cores()?, case.elapsed()?);
        let crowd = |placement| Crowd::on(case, placement, waiting, elapsed);
        let mut crowds: Vec<_> = case.placements().iter().filter_map(crowd).collect();
        crowds.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let gain: f64 = crowds.iter().map(|crowd| crowd.gain).sum();
        // In a parallel job, all nodes wait for the slowest.
        let of_worst = crowds.first().map(|worst| {
            let cpu = cpu_of(worst.placement.threads.iter());
            worst.gain / (worst.gain + (cpu / elapsed).max(busy / f64::from(case.nodes())))
        });
        let is_clear = of_worst >= Some(case.thresholds.pinning_loss_above);
        Ok(is_clear.then(|| Self { gain, loss: gain / (gain + busy), crowds }))
    }
}

impl<'a> Crowd<'a> {
    fn on(
        case: &Case,
        placement: &'a Placement,
        waiting: &Timeline,
        elapsed: Seconds,
    ) -> Option<Self> {
        let threads_per_core = case.threads_per_core().unwrap_or(1).max(1);
        let node = case.evidence.node.as_deref();
        let existing = node.and_then(|node| node.cores?.checked_mul(node.threads_per_core?));
        let cpus = case.cpus_on(placement).min(existing.unwrap_or(u32::MAX));
        let cores = f64::from(cpus.div_ceil(threads_per_core));
        let groups = groups(placement, threads_per_core > 1, cores);

        let moments = (0..MOMENTS).map(|n| elapsed * ((f64::from(n) + 0.5) / f64::from(MOMENTS)));
        let worst = groups.first()?;
        let gain_at = |at: Seconds| {
            let wanted = wanted_at(placement.threads.iter(), at);
            let excess = |(own, threads): &Group| {
                (wanted_at(threads.iter().copied(), at) - own.len() as f64).max(0.0)
            };
            (wanted.min(cores) - (wanted - groups.iter().map(excess).sum::<f64>())).max(0.0)
        };
        let by_threads = mean(moments.clone().map(gain_at))?;
        // Short-lived threads are hardly listed, but the series have them.
        let holds_all = cpu_of(worst.1.iter().copied()) >= cpu_of(workers(placement)) * NEARLY_ALL;
        let by_series = gain_by_series(case, placement, waiting, worst.0.len() as f64, cores);
        let gain = by_threads.max(by_series.filter(|_| holds_all).unwrap_or(0.0));

        let present = |at| worst.1.iter().copied().filter(move |thread| lives_at(thread, at));
        let fullest = moments.max_by_key(|at| present(*at).count())?;
        let bound = worst.1.iter().flat_map(|thread| binding(placement, thread));
        let hwthreads = bound.collect::<BTreeSet<_>>().into_iter().collect();
        (gain >= LEAST_GAIN).then(|| Self {
            placement,
            threads: present(fullest).collect(),
            hwthreads,
            gain,
        })
    }
}

fn workers(placement: &Placement) -> impl Iterator<Item = &Thread> {
    let least = placement.threads.first().map_or(Seconds::ZERO, |first| first.cpu * LEAST_WORK);
    placement.threads.iter().filter(move |thread| thread.cpu >= least)
}

fn binding(placement: &Placement, thread: &Thread) -> Vec<u32> {
    let all = || placement.hwthreads.iter().map(|hwthread| hwthread.id).collect();
    thread.bound_to.clone().unwrap_or_else(all)
}

/// Sets of fewer than `cores` cores, each with the more threads that cannot leave it. They do not
/// overlap, and the most crowded comes first.
fn groups(placement: &Placement, is_by_core: bool, cores: f64) -> Vec<Group<'_>> {
    let known = placement.hwthreads.iter().filter(|_| is_by_core);
    let core_of: BTreeMap<_, _> = known.map(|hwthread| (hwthread.id, hwthread.core)).collect();
    let mut by_binding = BTreeMap::<Cores, Vec<&Thread>>::new();
    let too_few = |ids: &[u32]| {
        let own: Cores = ids.iter().map(|id| *core_of.get(id).unwrap_or(id)).collect();
        (!own.is_empty() && (own.len() as f64) < cores).then_some(own)
    };
    let of_unbound = too_few(&binding(placement, &Thread::default()));
    for thread in workers(placement) {
        if let Some(own) = thread.bound_to.as_deref().map_or_else(|| of_unbound.clone(), too_few) {
            by_binding.entry(own).or_default().push(thread);
        }
    }
    let with_those_inside = |own: &Cores| {
        let inside = by_binding.iter().filter(|(other, _)| other.is_subset(own));
        (own.clone(), inside.flat_map(|(_, threads)| threads).copied().collect::<Vec<_>>())
    };
    let mut candidates: Vec<_> = by_binding.keys().map(with_those_inside).collect();
    candidates.retain(|(own, threads)| threads.len() > own.len());
    candidates.sort_by_key(|(own, threads)| std::cmp::Reverse(threads.len() - own.len()));
    let mut taken = Cores::new();
    candidates.retain(|(own, _)| {
        let is_free = own.is_disjoint(&taken);
        taken.extend(own.iter().filter(|_| is_free));
        is_free
    });
    candidates
}

fn cpu_of<'a>(threads: impl Iterator<Item = &'a Thread>) -> Seconds {
    threads.map(|thread| thread.cpu).sum()
}

fn lives_at(thread: &Thread, at: Seconds) -> bool {
    thread.first_seen <= at && at <= thread.last_seen
}

fn wanted_at<'a>(threads: impl Iterator<Item = &'a Thread>, at: Seconds) -> f64 {
    threads.filter(|thread| lives_at(thread, at)).map(load).sum()
}

/// If all its threads had only `own` of the node's `cores`.
fn gain_by_series(
    case: &Case,
    placement: &Placement,
    waiting: &Timeline,
    own: f64,
    cores: f64,
) -> Option<f64> {
    let [busy, waiting] = [case.series(&[Metric::CpuBusy])?, waiting]
        .map(|line| line.series.iter().find(|series| series.host == placement.host));
    let gain = |(busy, waiting): (&Option<f32>, &Option<f32>)| {
        let (busy, waiting) = (f64::from((*busy)?), f64::from((*waiting)?));
        Some(((busy + waiting).min(cores) - own.max(busy)).max(0.0))
    };
    mean(busy?.values.iter().zip(&waiting?.values).filter_map(gain))
}
