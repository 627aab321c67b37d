//! The time that a parallel job spent on one core, and whether one late worker explains it.

use std::ops::Range;

use jobgauge_model::{Metric, Place, Seconds};

use crate::case::{Case, Missing};
use crate::curve::{Curve, Stretch, highest_at};
use crate::workers::Workers;

pub struct SerialPart {
    /// Of its stretches together.
    pub length: Seconds,
    pub share: f64,
    pub parallel: Seconds,
    /// Of the longest stretch.
    pub place: Box<Place>,
    /// It ends the run, or each of several rounds, which looks the same as one worker finishing last.
    ends_rounds: bool,
    /// Of its work, a thread that ends loses about half a step, after the last sample.
    unseen: Seconds,
}

/// One busy core, as clock ticks and short waits show it.
const ONE_CORE: Range<f64> = 0.5..1.15;
/// Between this and one core, a step may be either.
const SEVERAL_CORES: f64 = 1.3;
/// A job that is parallel for less of its time has idle cores, and no phases.
const LEAST_PARALLEL: f64 = 0.08;
/// So many short stretches are no start-up and output.
const ROUNDS: usize = 3;
/// They may be checkpoints, though, so they must pass the threshold by this factor.
const MARGIN_FOR_ROUNDS: f64 = 1.6;

impl SerialPart {
    /// `None` unless it is long, and the job is parallel at other times.
    pub fn of(case: &Case, workers: &Workers) -> Result<Option<Self>, Missing> {
        let (wanted, highest) = (wanted_cores(case)?, Curve::highest(case.cpu_series()?));
        let cores = f64::from(case.cores()?);
        let gpus = case.gpu_use_if_any()?;
        let all = wanted.stretches(|step, cores| {
            let on_gpus = gpus.and_then(|gpus| highest_at(gpus, wanted.middle_of(step)));
            if cores >= SEVERAL_CORES || on_gpus > Some(0.05) {
                return Some(false);
            }
            (cores < ONE_CORE.end && highest.values[step]? >= ONE_CORE.start).then_some(true)
        });
        let (long, least_share) = (long_stretch(case, &wanted), case.thresholds.serial_above);
        let long_ones: Vec<_> = all.iter().filter(|one| one.length >= long).cloned().collect();
        let in_rounds = || {
            let part = Self::among(&all, &wanted, cores, least_share * MARGIN_FOR_ROUNDS)?;
            (all.len() >= ROUNDS && !part.may_be_overtime(workers)).then_some(part)
        };
        Ok(Self::among(&long_ones, &wanted, cores, least_share).or_else(in_rounds))
    }

    fn among(stretches: &[Stretch], wanted: &Curve, cores: f64, least_share: f64) -> Option<Self> {
        let longest = stretches.iter().max_by(|a, b| a.length.0.total_cmp(&b.length.0))?;
        let (measured, steps) = (wanted.measured(), wanted.values.len());
        let parallel_in = |steps| wanted.time(steps, |_, busy| busy >= (cores / 2.0).max(1.5));
        let length: Seconds = stretches.iter().map(|stretch| stretch.length).sum();
        let (share, parallel) = (length / measured, parallel_in(0..steps));
        if share < least_share || parallel / measured < LEAST_PARALLEL {
            return None;
        }
        let opens_run = parallel_in(0..stretches.first()?.steps.start) == Seconds::ZERO;
        let ends_run = parallel_in(stretches.last()?.steps.end..steps) == Seconds::ZERO;
        let ends_rounds = match stretches.len() {
            1 => ends_run,
            2 => !opens_run,
            _ => ends_run || !opens_run,
        };
        let (place, unseen) = (wanted.place(longest), wanted.middle_of(0));
        Some(Self { length, share, parallel, place, ends_rounds, unseen })
    }

    /// Whether the busiest worker did this part after working beside the others.
    pub fn may_be_overtime(&self, workers: &Workers) -> bool {
        let worked_through = self.length * 0.85 + self.parallel * 0.6;
        let worked = workers.longest_path() + self.unseen * workers.waves.len() as f64;
        self.ends_rounds && (workers.is_empty() || worked >= worked_through)
    }

    /// Whether that worker is also just one among equals. A program's serial part falls to its main
    /// thread, or to the first of many ranks.
    pub fn is_overtime(&self, workers: &Workers) -> bool {
        let [busiest, next, rest @ ..] = &workers.all[..] else { return false };
        let leads_threads = busiest.tid == busiest.pid && busiest.pid == next.pid;
        let leads_ranks = busiest.rank == Some(0) && !rest.is_empty();
        self.may_be_overtime(workers) && workers.overlap() && !leads_threads && !leads_ranks
    }
}

/// What comes before a run's first parallel stretch and after its last.
#[derive(Default)]
pub struct Edges {
    pub start_up: Edge,
    pub output: Edge,
    /// Enough of the run is parallel to show that its workers do not just take turns.
    pub is_parallel: bool,
}

/// Nothing, if it is too long to be excused.
#[derive(Default)]
pub struct Edge {
    pub length: Seconds,
    pub cpu: Seconds,
}

impl Edges {
    pub fn of(case: &Case) -> Result<Self, Missing> {
        let (wanted, busy) = (wanted_cores(case)?, Curve::total(case.cpu_series()?));
        let (steps, is_parallel) = (wanted.values.len(), |_, cores: f64| cores >= ONE_CORE.end);
        let stretches = wanted.stretches(|step, cores| Some(is_parallel(step, cores)));
        let edge = |steps: Range<usize>| {
            let length = wanted.time(steps.clone(), |_, _| true);
            let edge = Edge { length, cpu: length * wanted.mean(steps)?.clamp(0.0, 1.0) };
            (length < long_stretch(case, &wanted)).then_some(edge)
        };
        Ok(Self {
            start_up: stretches.first().and_then(|it| edge(0..it.steps.start)).unwrap_or_default(),
            output: stretches.last().and_then(|it| edge(it.steps.end..steps)).unwrap_or_default(),
            is_parallel: busy.time(0..steps, is_parallel) / busy.measured() >= LEAST_PARALLEL,
        })
    }
}

/// Threads that other work keeps from their cores count too, and the daemons of other nodes do not.
fn wanted_cores<'a>(case: &Case<'a>) -> Result<Curve<'a>, Missing> {
    let mut curve = Curve::total(case.cpu_series()?);
    let waiting = case.series(&[Metric::CpuWaiting]);
    let background = case.idle_level() * f64::from(case.nodes() - 1);
    for step in 0..curve.values.len() {
        let waiting = waiting.and_then(|line| highest_at(line, curve.middle_of(step)));
        curve.values[step] =
            curve.values[step].map(|busy| busy + waiting.unwrap_or(0.0) - background);
    }
    Ok(curve)
}

/// Any program may take less than this to start up, or to write its output.
fn long_stretch(case: &Case, curve: &Curve) -> Seconds {
    case.floor(case.thresholds.start_up, Seconds(2.2).max(curve.measured() * 0.1))
}
