//! A job's steps, which hold nearly all that Slurm measures, and how they add up.

use std::collections::BTreeSet;
use std::ops::Add;

use jiff::Timestamp;
use jobgauge_model::{Bytes, Cause, HostList, Job, Seconds, Source, State, Text, Usage};

use super::tres::Consumption;
use super::{field, memory};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// What follows the dot in its id: `batch`, `0`.
    pub name: Text,
    pub state: State,
    pub signal: Option<u8>,
    pub start: Option<Timestamp>,
    /// Only that of a launched step is needed.
    pub end: Option<Timestamp>,
    pub elapsed: Option<Seconds>,
    /// Not needed in a job of one node.
    pub hosts: Option<HostList>,
    pub nodes: Option<u32>,
    pub cpus: Option<u32>,
    pub tasks: Option<u32>,
    /// The kernel's count for processes that were waited for.
    pub cpu: Option<Seconds>,
    pub user_cpu: Option<Seconds>,
    pub system_cpu: Option<Seconds>,
    /// Sampled, and summed over the tasks.
    pub total: Consumption,
    pub written: Option<Bytes>,
    pub mean_task: Consumption,
    pub largest_task: Consumption,
    pub energy_joules: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The job's script or `salloc`'s shell: one task on the first node, for the whole job.
    Script,
    /// Holds what comes in by ssh, on every node.
    Extern,
    /// Started by `srun`.
    Launched,
}

impl Kind {
    /// The first letter is enough, and may be all that a narrow column left.
    pub fn of(step_name: &str) -> Self {
        match step_name.as_bytes() {
            [b'b' | b'i', ..] => Self::Script,
            [b'e', ..] => Self::Extern,
            _ => Self::Launched,
        }
    }
}

impl Step {
    pub fn kind(&self) -> Kind {
        Kind::of(&self.name)
    }

    /// Its CPU time. When a step is killed, the kernel's count misses the children that were still
    /// running, and some sites record none at all; the samples then know better.
    pub fn cpu_time(&self) -> Option<Seconds> {
        /// `sstat` prints an unset counter as half a billion years.
        const ABSURD: Seconds = Seconds(1e13);
        let most = self.elapsed.zip(self.cpus).map(|(ran, cpus)| ran * f64::from(cpus) * 2.0);
        let sampled = self.total.cpu.filter(|cpu| *cpu <= most.unwrap_or(ABSURD));
        match (self.cpu.and_then(Seconds::nonzero), sampled) {
            (Some(counted), Some(sampled)) if sampled > counted * 2.0 + Seconds::MINUTE => {
                Some(sampled)
            }
            (counted, sampled) => counted.or(sampled),
        }
    }

    /// Works out the task count where the record leaves it out, and the totals that need it.
    pub fn fill_in_totals(&mut self, written_per_task: Option<Bytes>) {
        let (mean, largest) = (self.mean_task.mem, self.largest_task.mem);
        self.nodes = self.nodes.or(self.hosts.as_ref().map(HostList::count));
        let has_one_task = self.kind() == Kind::Script
            || self.cpus == Some(1)
            || (mean.is_some() && mean == largest && self.nodes.is_none_or(|nodes| nodes == 1));
        let tasks_of_extern = self.nodes.or(Some(1)).filter(|_| self.kind() == Kind::Extern);
        self.tasks = self.tasks.or(tasks_of_extern).or(has_one_task.then_some(1));
        let Some(tasks) = self.tasks else { return };
        self.total = self.total.or(self.mean_task.times(tasks));
        self.written = self.written.or(written_per_task.map(|each| each.times(tasks)));
        if tasks == 1 {
            self.total = self.total.or(self.largest_task);
        }
    }

    fn is_measured(&self) -> bool {
        self.total.cpu.is_some() || self.total.mem.is_some() || self.largest_task.mem.is_some()
    }
}

/// Adds up `steps` into their job. Figures only ever rise, so steps that turn up later can be
/// folded in as well, and ones that turn up twice do no harm.
pub fn fold(job: &mut Job, steps: &mut Vec<Step>) {
    drop_repeats(steps);
    fold_ending(job, steps);
    let launched = steps.iter().filter(|step| step.kind() == Kind::Launched);
    job.request.tasks = job.request.tasks.or(launched.filter_map(|step| step.tasks).max());
    job.request.interactive |= steps.iter().any(|step| step.name.starts_with('i'));

    // Accounting knows nothing of a step until it ends, so the finished ones are not the job.
    let is_under_way = |step: &Step| step.state.is_active() && !step.is_measured();
    if job.state.is_active() && (steps.is_empty() || steps.iter().any(is_under_way)) {
        if job.used.source != Some(Source::Jobstats) {
            job.used = Usage::default();
        }
        return;
    }
    let had_all_before = job.used.nodes_launched.is_some();
    let are_all_here = had_all_before || !misses_steps(job, steps);
    if are_all_here {
        job.used.nodes_launched = job.used.nodes_launched.max(nodes_launched(job, steps));
        fold_counters(&mut job.used, steps);
    }
    if job.used.source != Some(Source::Jobstats) {
        fold_cpu(&mut job.used, steps);
        memory::fold(job, steps);
        job.used.mem_peak_is_floor |= !are_all_here;
        fold_gpus(job, steps);
    }
}

/// A job's own CPU time is the sum over all of its steps, also those that a `grep` left out.
fn misses_steps(job: &Job, steps: &[Step]) -> bool {
    let own_and_summed = job.used.cpu.zip(sum(steps, |step| step.cpu));
    own_and_summed.is_some_and(|(own, summed)| own > summed * 1.1 + Seconds::MINUTE)
}

/// Keeps one record of each step: that with usage, and the start and nodes that any of them has.
/// This is how `sstat` adds to the steps that `sacct` listed.
fn drop_repeats(steps: &mut Vec<Step>) {
    if steps.is_sorted_by(|a, b| order(a) < order(b)) {
        return;
    }
    steps.sort_by(|a, b| order(a).cmp(&order(b)));
    steps.dedup_by(|other, kept| {
        let is_repeat = other.name == kept.name && !field::is_cut(&other.name);
        if is_repeat {
            if other.is_measured() {
                std::mem::swap(other, kept);
            }
            kept.start = kept.start.or(other.start);
            kept.hosts = kept.hosts.take().or(other.hosts.take());
            kept.nodes = kept.nodes.or(other.nodes);
        }
        is_repeat
    });
}

/// As `sacct` lists them.
fn order(step: &Step) -> (u8, usize, &str) {
    (step.kind() as u8, step.name.len(), &step.name)
}

fn fold_ending(job: &mut Job, steps: &[Step]) {
    if steps.iter().any(|step| step.state == State::OutOfMemory) {
        job.ending.cause = Some(Cause::OomKill);
    }
    for signal in steps.iter().filter_map(|step| step.signal) {
        note_step_signal(job, signal);
    }
}

/// Slurm ends whatever is left of a job with SIGTERM and SIGKILL, so those count only if the
/// script failed by passing them on.
pub fn note_step_signal(job: &mut Job, signal: u8) {
    let ending = &mut job.ending;
    if !matches!(signal, 9 | 15) {
        ending.step_signal = Some(signal);
    } else if job.state == State::Failed
        && ending.signal.is_none()
        && ending.exit_code.is_none_or(|code| code % 128 == i32::from(signal))
    {
        ending.step_signal.get_or_insert(signal);
    }
}

/// Of a job whose steps list more, it stays unknown how many nodes they reached.
const MOST_HOSTS_IN_STEPS: u64 = 1_000_000;

fn nodes_launched(job: &Job, steps: &[Step]) -> Option<u32> {
    let own_steps = || steps.iter().filter(|step| step.kind() != Kind::Extern);
    let width = |step: &Step| step.nodes.or((step.kind() == Kind::Script).then_some(1));
    let widest = own_steps().filter_map(width).max()?;
    if job.allocated.nodes == Some(widest) {
        return Some(widest);
    }
    let came_by_ssh = |step: &Step| {
        step.kind() == Kind::Extern && step.cpu_time().is_some_and(|cpu| cpu > Seconds::MINUTE)
    };
    if steps.iter().any(came_by_ssh) {
        return None;
    }
    if own_steps().count() == 1 {
        return Some(widest);
    }
    // Narrow steps may have run side by side, each on other nodes.
    let listed = own_steps().filter_map(|step| Some(step.hosts.as_ref()?.count()));
    if listed.map(u64::from).sum::<u64>() > MOST_HOSTS_IN_STEPS {
        return None;
    }
    let mut hosts = BTreeSet::new();
    for step in own_steps() {
        hosts.extend(step.hosts.as_ref()?.names());
    }
    hosts.len().try_into().ok()
}

fn fold_cpu(used: &mut Usage, steps: &[Step]) {
    let total = |figure: fn(&Step) -> Option<Seconds>| sum(steps, figure)?.nonzero();
    // Rounding makes the steps' sum differ a little from the job's own figure.
    let raise = |own: &mut Option<Seconds>, summed: Option<Seconds>| {
        if own.is_none_or(|own| summed > Some(own + Seconds(1.0))) {
            *own = summed;
        }
    };
    // A step that ended before its first sample has no figure, and hides little.
    let hides_cpu = |step: &Step| {
        step.kind() == Kind::Launched
            && step.cpu.or(step.total.cpu).is_none()
            && (step.mean_task.cpu.is_some()
                || step.elapsed.is_none_or(|ran| ran > Seconds::MINUTE))
    };
    // Zero is a measurement only if the samples saw the job at all.
    let was_sampled =
        |step: &Step| step.largest_task.mem.or(step.total.mem).is_some_and(|mem| mem.0 > 0);
    if !steps.iter().any(hides_cpu) {
        let cpu = sum(steps, Step::cpu_time);
        raise(&mut used.cpu, cpu.filter(|cpu| cpu.0 > 0.0 || steps.iter().any(was_sampled)));
    }
    raise(&mut used.user_cpu, total(|step| step.user_cpu));
    raise(&mut used.system_cpu, total(|step| step.system_cpu));
}

fn fold_counters(used: &mut Usage, steps: &[Step]) {
    // A mean without a task count leaves a step out, and the rest would pass for the whole.
    if steps.iter().all(|step| step.total.disk.is_some() || step.mean_task.disk.is_none()) {
        used.read = used.read.max(sum(steps, |step| step.total.disk));
        used.written = used.written.max(sum(steps, |step| step.written));
    }
    let faults = steps.iter().filter_map(|step| step.total.major_faults);
    used.major_faults = used.major_faults.max(faults.reduce(u64::saturating_add));
    // Each step reads its nodes' meters, so steps that ran together count the same energy.
    let energy = steps.iter().filter_map(|step| step.energy_joules).reduce(f64::max);
    used.energy_joules = used.energy_joules.or(energy.filter(|joules| *joules > 0.0));
}

fn fold_gpus(job: &mut Job, steps: &[Step]) {
    let Some(gpus) = job.allocated.gpus.filter(|gpus| *gpus > 0 && !job.request.gpu_slices) else {
        return;
    };
    let percent = memory::peak_together(job, steps, |step| step.total.gpu_percent);
    let busy = percent.map(|percent| (percent as f64 / 100.0 / f64::from(gpus)).min(1.0));
    let mem = memory::peak_together(job, steps, |step| Some(step.total.gpu_mem?.0));
    job.used.gpu_busy = busy.into_iter().chain(job.used.gpu_busy).reduce(f64::max);
    job.used.gpu_mem_peak = job.used.gpu_mem_peak.max(mem.map(Bytes));
}

fn sum<T: Add<Output = T>>(steps: &[Step], figure: impl Fn(&Step) -> Option<T>) -> Option<T> {
    steps.iter().filter_map(figure).reduce(T::add)
}
