//! What a script's directives amount to.

pub(crate) mod gridengine;
mod pbs;
mod slurm;

use jobgauge_model::{Bytes, MemBasis, Resources, Scheduler, Seconds};

pub(crate) use self::gridengine::size as grid_engine_size;
use crate::{Item, Script, Span, Word};

/// What it does not state is `None`: the site's defaults are not filled in.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub name: Option<Stated<String>>,
    pub cluster: Option<Stated<String>>,
    /// Any one of these partitions or queues will do.
    pub partitions: Vec<Word>,
    pub project: Option<Stated<String>>,
    /// The fewest that will do. For PBS Pro, its chunks.
    pub nodes: Option<Stated<u32>>,
    /// Slurm's tasks or PBS Pro's MPI processes, in all.
    pub tasks: Option<Stated<u32>>,
    pub cpus_per_task: Option<Stated<u32>>,
    /// CPUs or slots, in all; of a range, the fewest.
    pub cpus: Option<Stated<u32>>,
    /// As many as must be on one node.
    pub cpus_per_node: Option<Stated<u32>>,
    pub gpus: Option<Stated<u32>>,
    pub gpus_per_node: Option<Stated<u32>>,
    pub memory: Option<Memory>,
    pub time: Option<Stated<Seconds>>,
    pub parallel_env: Option<Stated<String>>,
    /// How many tasks the array has.
    pub array: Option<Stated<u32>>,
    /// Slurm's constraints and Torque's node properties.
    pub features: Vec<Word>,
    /// Where standard output and standard error go.
    pub outputs: Vec<Word>,
    pub work_dir: Option<Word>,
    /// It gets whole nodes, or more than the fewest CPUs where it can.
    pub may_get_more: bool,
    pub is_exclusive: bool,
    /// It is a heterogeneous job, and this is only its first part.
    pub has_components: bool,
    pub is_interactive: bool,
    pub bad_values: Vec<BadValue>,
}

/// A figure, and the value in the script that has most to do with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stated<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub size: Bytes,
    /// A PBS Pro chunk counts as a node.
    pub basis: MemBasis,
    /// The option or resource that states it: `mem-per-cpu`, `pmem`, `h_vmem`.
    pub resource: &'static str,
    pub span: Span,
}

/// A value that the scheduler would refuse.
#[derive(Clone, Debug)]
pub struct BadValue {
    pub word: Word,
    /// Such as "a size like 500M or 4G".
    pub expected: &'static str,
    /// What was likely meant, in the scheduler's notation.
    pub meant: Option<String>,
}

/// How one kind of value is written.
struct Notation<T> {
    parse: fn(&str) -> Option<T>,
    expected: &'static str,
    mend: fn(&str) -> Option<String>,
}

const COUNT: Notation<u32> = Notation { parse: whole, expected: "a whole number", mend: |_| None };

impl Request {
    pub(crate) fn of(script: &Script) -> Self {
        let mut request = Self::default();
        match script.scheduler {
            Some(Scheduler::Slurm) => slurm::fill(&mut request, script),
            Some(Scheduler::Pbs) => pbs::fill(&mut request, script),
            Some(Scheduler::GridEngine) => gridengine::fill(&mut request, script),
            None => {}
        }
        request
    }

    /// For the whole job, or one task of an array.
    pub fn resources(&self) -> Resources {
        let [nodes, cpus, gpus] = [&self.nodes, &self.cpus, &self.gpus].map(figure);
        let mem = self.memory.as_ref().map(|memory| {
            let units = match memory.basis {
                MemBasis::Job => None,
                MemBasis::Node => nodes,
                MemBasis::Cpu => cpus,
                MemBasis::Gpu => gpus,
            };
            memory.size.times(units.unwrap_or(1))
        });
        Resources { nodes, cpus, gpus, mem, time_limit: figure(&self.time) }
    }

    fn read<T>(&mut self, word: Option<&Word>, notation: &Notation<T>) -> Option<Stated<T>> {
        let word = word?;
        let value = (notation.parse)(&word.text);
        if value.is_none() {
            let meant = (notation.mend)(&word.text).filter(|new| (notation.parse)(new).is_some());
            let expected = notation.expected;
            self.bad_values.push(BadValue { word: word.clone(), expected, meant });
        }
        Some(Stated { value: value?, span: word.span.clone() })
    }
}

pub(crate) fn figure<T: Copy>(stated: &Option<Stated<T>>) -> Option<T> {
    stated.as_ref().map(|stated| stated.value)
}

impl Stated<u32> {
    fn times(&self, factor: Option<u32>) -> Self {
        Self { value: self.value.saturating_mul(factor.unwrap_or(1)), span: self.span.clone() }
    }

    fn share(&self, parts: u32) -> Self {
        Self { value: self.value.div_ceil(parts.max(1)), span: self.span.clone() }
    }
}

impl Memory {
    fn new(size: Stated<Bytes>, basis: MemBasis, resource: &'static str) -> Option<Self> {
        Some(Self { size: size.value.nonzero()?, basis, resource, span: size.span })
    }
}

fn option<'a>(script: &'a Script, key: &str) -> Option<&'a Word> {
    script.setting(key)?.value.as_ref()
}

fn resource<'a>(script: &'a Script, name: &str) -> Option<&'a Word> {
    script.resource(name).and_then(|Item { value, .. }| value.as_ref())
}

fn named(word: Option<&Word>) -> Option<Stated<String>> {
    let word = word.filter(|word| !word.text.is_empty())?;
    Some(Stated { value: word.text.clone(), span: word.span.clone() })
}

fn whole(text: &str) -> Option<u32> {
    text.parse().ok()
}

/// The tasks in `1-9:2,15`, which may end in a limit such as `%4`.
fn task_count(text: &str) -> Option<u32> {
    let list = text.split('%').next()?.trim_matches(['[', ']']);
    list.trim_end_matches(',').split(',').try_fold(0, |sum: u32, range| {
        let (range, step) = range.split_once(':').unwrap_or((range, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let steps = whole(last)?.checked_sub(whole(first)?)?.checked_div(whole(step)?)?;
        Some(sum.saturating_add(steps).saturating_add(1))
    })
}

/// `2h` or `1-12:00:00` as `HH:MM:SS`, which every scheduler reads. Nobody can tell what `1.30` or
/// `2-4` was to mean.
fn as_clock(text: &str) -> Option<String> {
    let text = text.to_lowercase().replace("hours", "h").replace("hrs", "h").replace("days", "d");
    let has_units = text.ends_with(['d', 'h', 'm', 'n', 's', 'c', 'w']) && !text.ends_with("ms");
    let is_plain = !text.contains('.') && (has_units || text.matches(':').count() >= 2);
    let time = text.parse::<Seconds>().ok().filter(|time| is_plain && *time > Seconds::ZERO)?;
    Some(time.for_directive())
}

/// `1.5GB` as `1536M`.
fn in_whole_units(text: &str) -> Option<String> {
    Some(text.parse::<Bytes>().ok()?.nonzero()?.for_directive())
}
