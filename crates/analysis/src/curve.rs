//! A run's series as the rules read them: over all its nodes, in stretches and in windows.

use std::ops::Range;

use jobgauge_model::{
    Describes, Evidence, Metric, Place, Scope, Seconds, Sensor, Series, Timeline, mean,
};

use crate::case::{Case, Missing};

/// One or two samples are no stretch, however long a step is.
const LEAST_STEPS: usize = 3;

/// One value a step for the whole job.
pub struct Curve<'a> {
    timeline: &'a Timeline,
    /// `None` where any node has a gap, since that node may have done the work.
    pub values: Vec<Option<f64>>,
}

/// Steps in a row.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub steps: Range<usize>,
    /// Without the steps that were passed over.
    pub length: Seconds,
}

impl<'a> Curve<'a> {
    pub fn total(timeline: &'a Timeline) -> Self {
        Self::joined(timeline, |sum, value| sum + value)
    }

    pub fn highest(timeline: &'a Timeline) -> Self {
        Self::joined(timeline, f64::max)
    }

    fn joined(timeline: &'a Timeline, join: fn(f64, f64) -> f64) -> Self {
        let at = |step: usize| {
            let mut nodes = timeline.series.iter();
            nodes.try_fold(0.0, |all, node| Some(join(all, (*node.values.get(step)?)?.into())))
        };
        Self { timeline, values: (0..timeline.steps()).map(at).collect() }
    }

    /// The time that these steps cover, of those that were measured and pass the test.
    pub fn time(&self, steps: Range<usize>, test: impl Fn(usize, f64) -> bool) -> Seconds {
        let passes = |step: &usize| self.values[*step].is_some_and(|value| test(*step, value));
        self.timeline.step * steps.filter(passes).count() as f64
    }

    pub fn measured(&self) -> Seconds {
        self.time(0..self.values.len(), |_, _| true)
    }

    pub fn mean(&self, steps: Range<usize>) -> Option<f64> {
        mean(self.values[steps].iter().flatten().copied())
    }

    /// At this time after the job's start.
    pub fn at(&self, time: Seconds) -> Option<f64> {
        *self.values.get((time / self.timeline.step) as usize)?
    }

    pub fn middle_of(&self, step: usize) -> Seconds {
        self.timeline.step * (step as f64 + 0.5)
    }

    /// Where the test holds. A gap, or a step for which it gives `None`, neither counts nor breaks.
    pub fn stretches(&self, test: impl Fn(usize, f64) -> Option<bool>) -> Vec<Stretch> {
        let tested = |(step, value): (usize, &Option<f64>)| Some((step, test(step, (*value)?)?));
        let steps: Vec<_> = self.values.iter().enumerate().filter_map(tested).collect();
        let stretch = |row: &[(usize, bool)]| Stretch {
            steps: row[0].0..row[row.len() - 1].0 + 1,
            length: self.timeline.step * row.len() as f64,
        };
        let rows = steps.chunk_by(|a, b| a.1 == b.1);
        rows.filter(|row| row[0].1 && row.len() >= LEAST_STEPS).map(stretch).collect()
    }

    /// The longest stretch in which the test holds, unless that is about all of the run, or none.
    pub fn place_where(&self, test: impl Fn(usize, f64) -> bool) -> Box<Place> {
        let stretches = self.stretches(|step, value| Some(test(step, value)));
        match stretches.iter().max_by_key(|stretch| stretch.steps.len()) {
            Some(longest) if longest.length < self.measured() * 0.9 => self.place(longest),
            _ => Box::new(Place {
                metric: self.timeline.metric.clone(),
                hosts: Vec::new(),
                span: None,
            }),
        }
    }

    pub fn place(&self, stretch: &Stretch) -> Box<Place> {
        let at = |step: usize| self.timeline.step * step as f64;
        let span = Some((at(stretch.steps.start), at(stretch.steps.end)));
        Box::new(Place { metric: self.timeline.metric.clone(), hosts: Vec::new(), span })
    }
}

impl<'a> Case<'a> {
    /// The job's own series, one a node, of the first of these metrics that it has.
    pub fn series(&self, metrics: &[Metric]) -> Option<&'a Timeline> {
        metrics.iter().find_map(|metric| own_timeline(self.evidence, metric))
    }

    /// The same, or why there are none.
    pub fn require_series(&self, metrics: &[Metric]) -> Result<&'a Timeline, Missing> {
        let timelines = &self.evidence.timelines;
        if timelines.is_empty() {
            return Err(Missing::SERIES);
        }
        self.require_watched()?;
        self.series(metrics).ok_or_else(|| {
            let lacks_nodes = |line: &Timeline| {
                line.scope == Scope::Node && line.series.len() < self.nodes() as usize
            };
            match timelines.iter().find(|line| metrics.contains(&line.metric)) {
                Some(line) if lacks_nodes(line) => Missing::SILENT_NODES,
                Some(_) => Missing("its series include other jobs on the same nodes"),
                None => Missing("its series lack the metric for this"),
            }
        })
    }

    /// Busy cores on every one of its nodes. Some archives have only the load.
    pub fn cpu_series(&self) -> Result<&'a Timeline, Missing> {
        let timeline = self.require_series(&[Metric::CpuBusy, Metric::CpuLoad])?;
        if self.job.used.blind_spot.is_some() || timeline.series.len() < self.nodes() as usize {
            return Err(Missing::SILENT_NODES);
        }
        Ok(timeline)
    }

    /// The job's own series for each of these parts of its nodes.
    pub fn series_by(&self, scope: Scope, metric: &Metric) -> Option<&'a Timeline> {
        self.evidence.timeline(metric, scope).filter(|line| line.describes == Describes::Job)
    }

    /// For each GPU, or else for each node.
    pub fn gpu_series(&self, metric: &Metric) -> Option<&'a Timeline> {
        self.series_by(Scope::Accelerator, metric).or_else(|| self.series_by(Scope::Node, metric))
    }

    /// How busy its GPUs were. A job that has some may have done all its work there.
    pub fn gpu_use_if_any(&self) -> Result<Option<&'a Timeline>, Missing> {
        match self.gpu_series(&Metric::GpuBusy) {
            None if self.has_gpus() => Err(self.unmeasured(Sensor::Gpus)),
            series => Ok(series),
        }
    }

    pub fn has_gpus(&self) -> bool {
        self.job.allocated.gpus > Some(0)
    }

    /// The busy cores of a node on which the job does nothing: daemons, and a few clock ticks.
    pub fn idle_level(&self) -> f64 {
        let per_node = self.job.allocated.cpus.unwrap_or(1) / self.nodes();
        (f64::from(per_node) * 0.005).clamp(0.12, 0.5)
    }
}

/// The highest value of any series at this time after the job's start.
pub fn highest_at(timeline: &Timeline, time: Seconds) -> Option<f64> {
    let step = (time / timeline.step) as usize;
    let values = timeline.series.iter().filter_map(|series| *series.values.get(step)?);
    values.map(f64::from).reduce(f64::max)
}

/// `0..steps` in so many nearly equal parts, or in single steps if there are fewer.
pub fn windows(steps: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = parts.min(steps);
    (0..parts).map(move |part| part * steps / parts..(part + 1) * steps / parts)
}

pub fn mean_in(series: &Series, steps: Range<usize>) -> Option<f64> {
    let values = series.values.iter().take(steps.end).skip(steps.start);
    mean(values.flatten().copied().map(f64::from))
}

/// Over all nodes and steps.
pub fn overall_mean(timeline: &Timeline) -> Option<f64> {
    mean(timeline.series.iter().flat_map(Series::known))
}

/// A metric for each node, unless it describes nodes that the job shared.
pub fn own_timeline<'a>(evidence: &'a Evidence, metric: &Metric) -> Option<&'a Timeline> {
    evidence.timeline(metric, Scope::Node).filter(|line| line.describes == Describes::Job)
}
