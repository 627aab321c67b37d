//! The figures of a job that can be plotted.

use jobgauge_model::{Metric, Unit};
use jobgauge_store::RunFigures;

#[derive(Clone)]
pub struct Figure {
    /// In addresses and files.
    pub id: String,
    pub title: String,
    pub unit: Unit,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Record(Read),
    Mean(Metric),
}

type Read = fn(&RunFigures) -> Option<f64>;

#[rustfmt::skip]
const OF_RECORD: [(&str, &str, Unit, Read); 11] = [
    ("elapsed_s", "Run time", Unit::Seconds, |run| run.elapsed),
    ("wait_s", "Waiting time", Unit::Seconds, |run| run.waited),
    ("cpus", "Cores", Unit::Count, |run| run.cpus.map(f64::from)),
    ("nodes", "Nodes", Unit::Count, |run| run.nodes.map(f64::from)),
    ("gpus", "GPUs", Unit::Count, |run| run.gpus.filter(|gpus| *gpus > 0).map(f64::from)),
    ("core_hours", "Core-hours", Unit::Count, |run| Some(f64::from(run.cpus?) * run.elapsed? / 3600.0)),
    ("efficiency_cpu", "CPU used", Unit::Fraction, |run| run.cpu_efficiency),
    ("efficiency_mem", "Memory used", Unit::Fraction, |run| run.mem_efficiency),
    ("efficiency_gpu", "GPU used", Unit::Fraction, |run| run.gpu_efficiency),
    ("efficiency_time", "Time limit used", Unit::Fraction, |run| run.time_efficiency),
    ("waste_core_hours", "Wasted core-hours", Unit::Count, |run| run.wasted_core_hours),
];

impl Figure {
    /// Those of a job's record, and then the means of its metrics.
    pub fn all() -> Vec<Self> {
        let of_record = OF_RECORD.map(|(id, title, unit, read)| Self {
            id: id.into(),
            title: title.into(),
            unit,
            source: Source::Record(read),
        });
        let means = Metric::KNOWN.map(|metric| Self {
            id: format!("mean.{}", metric.id()),
            title: format!("{}, mean of a node", metric.title()),
            unit: metric.unit(),
            source: Source::Mean(metric),
        });
        of_record.into_iter().chain(means).collect()
    }

    pub fn is_of_record(&self) -> bool {
        matches!(self.source, Source::Record(_))
    }

    pub fn of(&self, run: &RunFigures) -> Option<f64> {
        match &self.source {
            Source::Record(read) => read(run),
            Source::Mean(metric) => run.means.iter().find(|it| it.0 == *metric).map(|it| it.1),
        }
    }

    /// The same resource has the same colour on every page.
    pub fn tone(&self) -> &'static str {
        match self.id.as_str() {
            "efficiency_mem" => "hue-3",
            "gpus" | "efficiency_gpu" => "hue-4",
            "wait_s" => "hue-5",
            "waste_core_hours" => "hue-2",
            _ => "hue-1",
        }
    }
}
