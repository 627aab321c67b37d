//! How unequal the work of a job's GPUs, nodes, threads or cores was.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ptr;

use jobgauge_model::{Metric, Scope, Seconds, Series, Text, Thread, Timeline, mean};

use crate::case::Case;
use crate::curve::{mean_in, windows};
use crate::serial::Edges;
use crate::workers::{LEAST_WORK, Workers, wanted};

/// Long enough each to even out noise, and short enough to follow a load that moves.
const WINDOWS: usize = 12;
/// Among this many, the least busy one may be a coordinator.
const MANY: usize = 4;
/// A thread that is this busy does not take turns with others, as those under one lock do.
const ALWAYS_BUSY: f64 = 0.9;

/// Each figure is a share of the time.
pub struct Spread<'a> {
    pub noun: &'static str,
    pub count: usize,
    pub most: f64,
    pub mean: f64,
    pub least: f64,
    /// That of the busiest.
    pub host: Option<&'a Text>,
}

impl<'a> Spread<'a> {
    /// The share of the time that equal parts would have saved.
    pub fn loss(&self) -> f64 {
        1.0 - self.mean / self.most
    }

    pub fn of_gpus(case: &Case<'a>) -> Option<Self> {
        let gpus = case.series_by(Scope::Accelerator, &Metric::GpuBusy)?;
        Self::over_time("GPU", gpus, |_| Some(1.0))
    }

    pub fn of_nodes(case: &Case, cpu: &'a Timeline) -> Option<Self> {
        let (cpus, nodes) = (case.cpus().ok()?, case.nodes());
        let per_cpu = f64::from(case.cores().ok()?) / f64::from(cpus);
        Self::over_time("node", cpu, |series| {
            let node = case.job.used.nodes.iter().find(|node| node.host == series.host);
            let equal_share = cpus.is_multiple_of(nodes).then_some(cpus / nodes);
            let own = node.and_then(|node| node.cpus).or(equal_share).filter(|cpus| *cpus > 0)?;
            Some(f64::from(own) * per_cpu)
        })
    }

    /// Over the part of the run between start-up and output, wave by wave.
    pub fn of_threads(case: &Case, workers: &Workers) -> Option<Self> {
        let [busiest, next, ..] = workers.all[..] else { return None };
        let noun = match busiest.rank != next.rank {
            true => "rank",
            false if busiest.pid != next.pid => "worker",
            false => "thread",
        };
        let Edges { start_up, output, is_parallel } = Edges::of(case).ok()?;
        let length = case.job.elapsed?.saturating_sub(start_up.length + output.length).nonzero()?;
        let end = workers.all.iter().map(|worker| worker.last_seen).reduce(Seconds::max)?;
        // The busiest that was there at the time is taken to have done them.
        let starter = workers.all.iter().find(|worker| worker.first_seen < start_up.length);
        let finisher = workers.all.iter().find(|worker| worker.last_seen + output.length > end);
        let load = |worker: &&Thread| {
            let excused = [(starter, start_up.cpu), (finisher, output.cpu)].into_iter();
            let own = excused.filter(|(by, _)| by.is_some_and(|by| ptr::eq(*by, *worker)));
            wanted(worker).saturating_sub(own.map(|(_, cpu)| cpu).sum()) / length
        };
        let cores = case.cores().ok()? as usize;
        let of_wave = |wave: &Vec<&Thread>| {
            Self::among_cores(case, noun, packed(wave.iter().map(load), cores))
        };
        let spread = workers.waves.iter().filter_map(of_wave).reduce(Self::followed_by)?;
        (is_parallel || spread.most >= ALWAYS_BUSY).then_some(spread)
    }

    fn followed_by(self, next: Self) -> Self {
        Self {
            count: self.count.max(next.count),
            most: (self.most + next.most).min(1.0),
            mean: (self.mean + next.mean).min(1.0),
            least: (self.least + next.least).min(1.0),
            ..self
        }
    }

    pub fn of_cores(case: &Case) -> Option<Self> {
        let by = |scope| case.series_by(scope, &Metric::CpuBusy);
        let cores = by(Scope::Core).or_else(|| by(Scope::Hwthread))?;
        let loads: Vec<_> = cores.series.iter().filter_map(Series::mean).collect();
        // More than the job used is a neighbour's work, which strayed onto its cores.
        if loads.iter().sum::<f64>() > case.busy_cores().ok()? * 1.15 {
            return None;
        }
        let spread = Self::among_cores(case, "core", loads)?;
        (moves(cores) < spread.count as f64 * 0.1).then_some(spread)
    }

    /// One for each physical core counts, which leaves out helpers and idle SMT siblings.
    fn among_cores(case: &Case, noun: &'static str, mut loads: Vec<f64>) -> Option<Self> {
        let cores = case.cores().ok()? as usize;
        loads.sort_by(|a, b| b.total_cmp(a));
        loads.truncate(cores);
        let busiest = *loads.first()?;
        loads.retain(|load| *load >= busiest * LEAST_WORK);
        // With fewer, the greater fault is that the other cores had nothing at all.
        (loads.len() > cores / 2).then(|| Self::among(noun, loads))?
    }

    fn among(noun: &'static str, mut loads: Vec<f64>) -> Option<Self> {
        let count = loads.len();
        loads.iter_mut().for_each(|load| *load = load.min(1.0));
        loads.sort_by(f64::total_cmp);
        let loads = &loads[usize::from(count >= MANY)..];
        let [least, .., most] = *loads else { return None };
        Some(Self { noun, count, most, mean: mean(loads.iter().copied())?, least, host: None })
    }

    /// All wait for whichever is the busiest at the time, so each window is compared by itself.
    fn over_time(
        noun: &'static str,
        timeline: &'a Timeline,
        capacity: impl Fn(&Series) -> Option<f64>,
    ) -> Option<Self> {
        let sized = |series| Some((series, capacity(series)?));
        let parts: Vec<_> = timeline.series.iter().filter_map(sized).collect();
        let in_window = |steps: std::ops::Range<usize>| {
            let load = |&(series, size): &(_, f64)| Some(mean_in(series, steps.clone())? / size);
            Self::among(noun, parts.iter().filter_map(load).collect())
        };
        let each: Vec<_> = windows(timeline.steps(), WINDOWS).filter_map(in_window).collect();
        let overall = |figure: fn(&Self) -> f64| mean(each.iter().map(figure));
        let load = |&(series, size): &(&Series, f64)| series.mean().unwrap_or(0.0) / size;
        let busiest = parts.iter().max_by(|a, b| load(a).total_cmp(&load(b)))?;
        Some(Self {
            noun,
            count: parts.len(),
            most: overall(|window| window.most)?,
            mean: overall(|window| window.mean)?,
            least: overall(|window| window.least)?,
            host: Some(&busiest.0.host),
        })
    }
}

/// The loads of so many cores, if each of these in turn goes to the one that has least.
fn packed(loads: impl Iterator<Item = f64>, cores: usize) -> Vec<f64> {
    const PARTS: f64 = 1e9;
    let mut packed = BinaryHeap::<Reverse<u64>>::new();
    for load in loads {
        let least = if packed.len() < cores { None } else { packed.pop() };
        packed.push(Reverse(least.unwrap_or_default().0.saturating_add((load * PARTS) as u64)));
    }
    packed.into_iter().map(|Reverse(parts)| parts as f64 / PARTS).collect()
}

/// How many threads changed cores: the load that left some cores just as others gained it.
fn moves(cores: &Timeline) -> f64 {
    let steps: Vec<_> = windows(cores.steps(), WINDOWS).collect();
    let moved = |pair: &[std::ops::Range<usize>]| {
        let change = |core| Some(mean_in(core, pair[1].clone())? - mean_in(core, pair[0].clone())?);
        let changes = cores.series.iter().filter_map(change).filter(|change| change.abs() > 0.2);
        let (gained, lost) = changes.fold((0.0, 0.0), |(gained, lost): (f64, f64), change| {
            (gained + change.max(0.0), lost - change.min(0.0))
        });
        gained.min(lost)
    };
    steps.windows(2).map(moved).sum()
}
