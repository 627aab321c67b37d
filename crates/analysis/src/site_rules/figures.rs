//! What an expression can know of a job.

use std::sync::LazyLock;

use jobgauge_model::{Bytes, Fact, Metric, Seconds, Series, Text, Unit, decimal, percent};
use minijinja::Value;

use crate::case::{Case, Missing};
use crate::curve::own_timeline;
use crate::judge::{efficiency, unused};

pub struct Figure {
    pub name: String,
    pub label: String,
    pub kind: Kind,
    unknown: String,
    read: Box<Reader>,
}

type Reader = dyn Fn(&Case) -> Option<Value> + Send + Sync;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number(Unit),
    Text,
    Flag,
    List,
}

type Read<T> = fn(&Case) -> Option<T>;

#[rustfmt::skip]
const TEXTS: &[(&str, &str, Read<Text>)] = &[
    ("cluster", "Cluster", |c| c.job.cluster.clone()),
    ("partition", "Partition or queue", |c| c.job.partition.clone()),
    ("user", "Owner", |c| c.job.user.clone()),
    ("project", "Project or account", |c| c.job.project.clone()),
    ("name", "The job's name", |c| c.job.name.clone()),
    ("state", "State, as in JSON: 'completed', 'timeout'", |c| Some(c.state().ok()?.id().into())),
    ("gpu_type", "The kind of GPU requested", |c| c.job.request.gpu_type.clone()),
];

#[rustfmt::skip]
const FLAGS: &[(&str, &str, Read<bool>)] = &[
    ("interactive", "Whether it is an interactive session", |c| Some(c.job.request.interactive)),
    ("exclusive", "Whether it asked for whole nodes", |c| c.job.request.exclusive),
    ("array_task", "Whether it is a task of an array", |c| Some(c.job.array.is_some())),
];

#[rustfmt::skip]
const NUMBERS: &[(&str, &str, Unit, Read<f64>)] = &[
    ("nodes", "Nodes", Unit::Count, |c| c.job.allocated.nodes.map(f64::from)),
    ("cpus", "Cores allocated", Unit::Count, |c| c.cpus().ok().map(f64::from)),
    ("gpus", "GPUs allocated", Unit::Count, |c| c.job.allocated.gpus.map(f64::from)),
    ("mem_bytes", "Memory requested", Unit::Bytes, |c| size(c.mem_request().ok())),
    ("time_limit_s", "Time limit", Unit::Seconds, |c| span(c.job.allocated.time_limit)),
    ("elapsed_s", "Run time", Unit::Seconds, |c| span(c.job.elapsed)),
    ("wait_s", "Time in the queue", Unit::Seconds, |c| span(Seconds::between(c.job.submit?, c.job.start?))),
    ("exit_code", "Exit code", Unit::Count, |c| c.job.ending.exit_code.map(f64::from)),
    ("cpu_s", "CPU time", Unit::Seconds, |c| span(c.busy_cores().ok().and(c.job.used.cpu))),
    ("system_cpu_s", "CPU time in the kernel", Unit::Seconds, |c| span(c.busy_cores().ok().and(c.job.used.system_cpu))),
    ("busy_cores", "Cores busy on average", Unit::Count, |c| c.busy_cores().ok()),
    ("mem_peak_bytes", "Peak memory", Unit::Bytes, |c| size(c.mem_peak().ok())),
    ("gpu_mem_peak_bytes", "Peak GPU memory", Unit::Bytes, |c| size(c.job.used.gpu_mem_peak)),
    ("read_bytes", "Read", Unit::Bytes, |c| size(c.job.used.read)),
    ("write_bytes", "Written", Unit::Bytes, |c| size(c.job.used.written)),
    ("energy_j", "Energy in joules", Unit::Count, |c| c.job.used.energy_joules),
    ("cpu_efficiency", "CPU used", Unit::Fraction, |c| c.busy_cores().ok().and(efficiency(c).cpu)),
    ("mem_efficiency", "Memory used", Unit::Fraction, |c| efficiency(c).mem),
    ("gpu_efficiency", "GPU used", Unit::Fraction, |c| efficiency(c).gpu),
    ("time_efficiency", "Time limit used", Unit::Fraction, |c| efficiency(c).time.filter(|_| !c.job.state.is_active())),
    ("core_hours", "Core-hours held", Unit::Count, |c| c.job.core_hours()),
    ("gpu_hours", "GPU-hours held", Unit::Count, |c| c.job.gpu_hours()),
    ("idle_core_hours", "Core-hours not used", Unit::Count, |c| unused(c).core_hours),
    ("idle_gpu_hours", "GPU-hours not used", Unit::Count, |c| unused(c).gpu_hours),
    ("unused_gib_hours", "GiB-hours not used", Unit::Count, |c| unused(c).gib_hours),
];

static FIGURES: LazyLock<Vec<Figure>> = LazyLock::new(|| {
    let texts = TEXTS.iter().map(|&(name, label, read)| {
        Figure::new(name, label, Kind::Text, move |case| Some(read(case)?.as_str().into()))
    });
    let flags = FLAGS.iter().map(|&(name, label, read)| {
        Figure::new(name, label, Kind::Flag, move |case| Some(read(case)?.into()))
    });
    let programs = Figure::new("programs", "The names of its programs", Kind::List, |case| {
        let seen = &case.evidence.processes;
        (!seen.is_empty()).then(|| seen.iter().map(|process| process.program.as_str()).collect())
    });
    let numbers =
        NUMBERS.iter().map(|&(name, label, unit, read)| Figure::number(name, label, unit, read));
    let series = Metric::KNOWN.into_iter().flat_map(of_series);
    texts.chain(flags).chain([programs]).chain(numbers).chain(series).collect()
});

/// Each figure's name, and what it is.
pub fn figures() -> impl Iterator<Item = (&'static str, &'static str)> {
    FIGURES.iter().map(|figure| (figure.name.as_str(), figure.label.as_str()))
}

impl Figure {
    pub fn named(name: &str) -> Option<&'static Self> {
        FIGURES.iter().find(|figure| figure.name == name)
    }

    pub fn read(&'static self, case: &Case) -> Result<Value, Missing> {
        (self.read)(case).ok_or(Missing(&self.unknown))
    }

    /// In its unit, as a person would write it.
    pub fn show(&self, value: &Value) -> String {
        match (self.kind, number(value)) {
            (Kind::Number(Unit::Fraction), Some(share)) => percent(share).to_string(),
            (Kind::Number(Unit::Seconds), Some(seconds)) => Seconds(seconds).to_string(),
            (Kind::Number(Unit::Bytes), Some(bytes)) => Bytes(bytes as u64).to_string(),
            (Kind::Number(Unit::BytesPerSecond), Some(rate)) => format!("{}/s", Bytes(rate as u64)),
            _ => plainly(value),
        }
    }

    pub fn fact(&'static self, case: &Case) -> Option<Fact> {
        let Kind::Number(unit) = self.kind else { return None };
        let (label, value) = (self.label.as_str().into(), number(&(self.read)(case)?)?);
        Some(Fact { label, value, unit, source: case.usage_source() })
    }

    fn new(
        name: &str,
        label: &str,
        kind: Kind,
        read: impl Fn(&Case) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let unknown = format!("its {name} is not known");
        Self { name: name.into(), label: label.into(), kind, unknown, read: Box::new(read) }
    }

    fn number(
        name: &str,
        label: &str,
        unit: Unit,
        read: impl Fn(&Case) -> Option<f64> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, label, Kind::Number(unit), move |case| {
            read(case).filter(|number| number.is_finite()).map(Value::from)
        })
    }
}

pub fn number(value: &Value) -> Option<f64> {
    let number = value.is_number().then(|| f64::try_from(value.clone()).ok());
    number.flatten().filter(|number| number.is_finite())
}

pub fn plainly(value: &Value) -> String {
    number(value).map_or_else(|| value.to_string(), |number| decimal(number).to_string())
}

/// Of an average node and of the highest one, where the series describe this job alone.
fn of_series(metric: Metric) -> [Figure; 2] {
    let figure = |prefix: &str, how: &str, sum_up: fn(&[Series]) -> Option<f64>| {
        let (name, own) = (format!("{prefix}_{}", metric.id()), metric.clone());
        Figure::number(&name, &format!("{}, {how}", metric.title()), metric.unit(), move |case| {
            sum_up(&own_timeline(case.evidence, &own)?.series)
        })
    };
    [
        figure("mean", "mean of a node", |nodes| {
            let means: Vec<_> = nodes.iter().filter_map(Series::mean).collect();
            (!means.is_empty()).then(|| means.iter().sum::<f64>() / means.len() as f64)
        }),
        figure("peak", "peak of a node", |nodes| {
            nodes.iter().filter_map(Series::peak).reduce(f64::max)
        }),
    ]
}

fn size(size: Option<Bytes>) -> Option<f64> {
    size.map(|size| size.0 as f64)
}

fn span(span: Option<Seconds>) -> Option<f64> {
    span.map(|span| span.0)
}
