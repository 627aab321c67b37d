//! One job's JSON as a [`Job`].

use jiff::Timestamp;
use jobgauge_model::{Bytes, Job, MemBasis, Seconds, State, Text, text};
use serde_json::Value;

use super::schema::{
    CpuTime, ExitCode, JobEntry, Number, Required, StepEntry, Tres, TresList, Words,
};
use crate::slurm::field::{self, BadField, Exit, MemRequest};
use crate::slurm::id::Id;
use crate::slurm::record::{self, Record};
use crate::slurm::steps::{self, Step};
use crate::slurm::tres::{Allocation, Consumption};

impl JobEntry {
    /// The job without its steps, and the steps.
    pub fn read(&self) -> Result<(Job, Vec<Step>), BadField> {
        let id = self.id();
        let id = Id::parse(&id).ok_or_else(|| BadField::new("array.task", &id))?;
        let mut job = record::identified(id, Some(self.job_id));
        job.cluster = field::words(text(&self.cluster));
        job.name = field::words(text(&self.name));
        job.user = field::words(text(&self.user));
        job.group = field::words(text(&self.group));
        job.project = field::words(text(&self.account));
        job.partition = field::words(text(&self.partition));
        job.comment = field::words(text(&self.comment.job));
        job.state = state(&self.state.current)?;
        let time = &self.time;
        job.submit = timestamp(time.submission);
        (job.start, job.end) = (timestamp(time.start), timestamp(time.end));
        (job.elapsed, job.suspended) = (seconds(time.elapsed), seconds(time.suspended));
        job.hosts = field::hosts("nodes", text(&self.nodes))?;
        job.allocated.nodes = self.allocation_nodes.positive();
        job.allocated.time_limit = seconds(time.limit).map(|minutes| minutes * 60.0);
        job.request.cpus = self.required.cpus.positive();
        if let Some(cpu) = time.total.sum().and_then(Seconds::nonzero) {
            job.used.cpu = Some(cpu);
            (job.used.user_cpu, job.used.system_cpu) = (time.user.sum(), time.system.sum());
        }
        // Up to 23.02 every plain exit code is written as 0.
        let is_lost = |exit: &Exit| job.state == State::Failed && *exit == Exit::default();
        let asked = allocation(&self.tres.requested)?;
        let record = Record {
            exit: self.exit_code.as_ref().and_then(ExitCode::read).filter(|exit| !is_lost(exit)),
            given: allocation(&self.tres.allocated)?,
            mem_request: self.required.mem_request(asked.as_ref()),
            asked,
            gres: None,
            has_no_nodes: text(&self.nodes) == field::NO_HOSTS,
            submit_line: text(&self.submit_line),
            work_dir: text(&self.working_directory),
            stdout: text(&self.stdout),
            stderr: text(&self.stderr),
        };
        record.complete(&mut job);
        if let Some(signal) = self.derived_exit_code.as_ref().and_then(|exit| exit.read()?.signal) {
            steps::note_step_signal(&mut job, signal);
        }
        let steps = self.steps.iter().flatten().map(StepEntry::read);
        Ok((job, steps.collect::<Result<_, _>>()?))
    }

    /// As `sacct` prints it.
    fn id(&self) -> Text {
        let (array, het) = (&self.array, &self.het);
        match (array.job_id.positive(), het.job_id.positive().zip(het.job_offset.small())) {
            (Some(parent), _) => match (array.task_id.small(), text(&array.task)) {
                (Some(index), _) => text!("{parent}_{index}"),
                (None, tasks) => text!("{parent}_[{}]", task_list(tasks)),
            },
            (None, Some((leader, offset))) => text!("{leader}+{offset}"),
            (None, None) => text!("{}", self.job_id),
        }
    }
}

/// Waiting tasks come as a list or, straight from the database, as a bit mask such as `0x0E`.
fn task_list(tasks: &str) -> String {
    let Some(mask) = tasks.strip_prefix("0x") else { return tasks.into() };
    let digits = mask.chars().rev().map(|digit| digit.to_digit(16).unwrap_or(0));
    let bits = digits.flat_map(|digit| (0..4).map(move |bit| digit >> bit & 1 == 1));
    let tasks: Vec<u32> = (0..).zip(bits).filter_map(|(task, set)| set.then_some(task)).collect();
    crate::task_list::ranges(&tasks).collect::<Vec<_>>().join(",")
}

impl StepEntry {
    fn read(&self) -> Result<Step, BadField> {
        let id = self.step.id.get("step_id").unwrap_or(&self.step.id);
        let name = match id {
            Value::String(id) => id.rsplit('.').next().unwrap_or(id).into(),
            number => text!("{number}"),
        };
        let (time, used) = (&self.time, &self.tres.requested);
        let mut step = Step {
            name,
            state: state(&self.state)?,
            signal: self.exit_code.read().and_then(|exit| exit.signal),
            start: timestamp(time.start),
            end: timestamp(time.end),
            elapsed: seconds(time.elapsed),
            hosts: field::hosts("nodes.range", text(&self.nodes.range))?,
            nodes: self.nodes.count.positive(),
            cpus: allocation(&self.tres.allocated)?.and_then(|given| given.cpus),
            tasks: self.tasks.count.positive(),
            cpu: time.total.sum(),
            user_cpu: time.user.sum(),
            system_cpu: time.system.sum(),
            total: consumption(&used.total),
            written: consumption(&self.tres.consumed.total).disk,
            mean_task: consumption(&used.average),
            largest_task: consumption(&used.max),
            energy_joules: self.statistics.energy.consumed.0.map(|joules| joules as f64),
        };
        step.fill_in_totals(consumption(&self.tres.consumed.average).disk);
        Ok(step)
    }
}

impl ExitCode {
    fn read(&self) -> Option<Exit> {
        match self.signal.id.positive() {
            Some(signal) => Some(Exit::new(0, signal.try_into().ok()?)),
            None => Some(Exit::new(self.return_code.small()?.try_into().ok()?, 0)),
        }
    }
}

impl CpuTime {
    fn sum(&self) -> Option<Seconds> {
        Some(Seconds(self.seconds.0? as f64 + self.microseconds.0.unwrap_or(0) as f64 / 1e6))
    }
}

impl Required {
    fn mem_request(&self, asked: Option<&Allocation>) -> Option<MemRequest> {
        let size = |mib: Number| mib.positive().map(|mib| Bytes::MIB.times(mib));
        let (each, basis) = match (size(self.memory_per_cpu), size(self.memory_per_node)) {
            (Some(each), _) => (each, MemBasis::Cpu),
            (_, Some(each)) => (each, MemBasis::Node),
            _ => {
                let (each, asked) = (size(self.memory)?, asked?);
                let adds_up = |count: Option<u32>| count.map(|n| each.times(n)) == asked.mem;
                let is_per_cpu = adds_up(asked.cpus) && !adds_up(asked.nodes);
                (each, if is_per_cpu { MemBasis::Cpu } else { MemBasis::Node })
            }
        };
        Some(MemRequest { each, basis: Some(basis) })
    }
}

impl Tres {
    /// As the text formats name it: `cpu`, `gres/gpu`.
    fn full_name(&self) -> Text {
        match text(&self.name) {
            "" => self.kind.as_str().into(),
            name => text!("{}/{name}", self.kind),
        }
    }
}

/// The flag of a requeued run outranks its base state, as in `sacct`'s text.
fn state(words: &Words) -> Result<State, BadField> {
    let words = words.as_slice();
    if words.iter().any(|word| field::state(word) == Some(State::Requeued)) {
        return Ok(State::Requeued);
    }
    let base = words.first().map_or("", String::as_str);
    Ok(field::read("state", base, field::state)?.unwrap_or_default())
}

fn allocation(list: &TresList) -> Result<Option<Allocation>, BadField> {
    let entry = |tres: &Tres| Some(format!("{}={}", tres.full_name(), tres.count.0?));
    let entries: Vec<_> = list.iter().flatten().filter_map(entry).collect();
    field::read("tres", &entries.join(","), Allocation::parse)
}

fn consumption(list: &TresList) -> Consumption {
    let count = |name| list.iter().flatten().find(|tres| tres.full_name() == name)?.count.0;
    Consumption {
        cpu: count("cpu").map(|milliseconds| Seconds(milliseconds as f64 / 1e3)),
        mem: count("mem").map(Bytes),
        disk: count("fs/disk").map(Bytes),
        major_faults: count("pages"),
        gpu_percent: count("gres/gpuutil"),
        gpu_mem: count("gres/gpumem").map(Bytes),
    }
}

fn timestamp(seconds: Number) -> Option<Timestamp> {
    Timestamp::from_second(seconds.positive()?.into()).ok()
}

fn seconds(number: Number) -> Option<Seconds> {
    number.small().map(|seconds| Seconds(seconds.into()))
}

fn text(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or_default()
}
