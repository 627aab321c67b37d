//! One run of one job, as a scheduler or a recording tells it.

use compact_str::ToCompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::constant::{self, Constant};
use crate::{Bytes, HostList, Seconds, Text, Usage, text};

/// The cluster of whatever names none.
pub const DEFAULT_CLUSTER: &str = "default";

/// One run. Steps are folded in; array tasks and requeued runs are jobs of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// As the scheduler's tools print it, without a PBS server suffix: `4711_3`, `4711.3`, `4711[3]`.
    pub id: Text,
    /// Slurm's plain number for an array task or a heterogeneous component, where it is not `id`.
    pub raw_id: Option<u64>,
    pub array: Option<ArrayTask>,
    pub cluster: Option<Text>,
    pub scheduler: Option<Scheduler>,
    pub source: Source,
    pub name: Option<Text>,
    pub user: Option<Text>,
    pub group: Option<Text>,
    pub project: Option<Text>,
    pub partition: Option<Text>,
    /// Where workflow managers name their step.
    pub comment: Option<Text>,
    /// As recorded. Readers leave a kill with no stated reason as `Failed`; the analysis settles it.
    pub state: State,
    pub ending: Ending,
    pub submit: Option<Timestamp>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    /// Run time, without time spent suspended.
    pub elapsed: Option<Seconds>,
    pub suspended: Option<Seconds>,
    pub hosts: Option<HostList>,
    /// What it was given or, if it never started, what it asked for.
    pub allocated: Resources,
    pub request: Request,
    pub used: Usage,
    pub files: Option<Box<Files>>,
}

impl Job {
    /// Tells runs apart: job numbers repeat across clusters, requeues and wrap-arounds.
    pub fn key(&self) -> String {
        let at = self.start.or(self.submit).map(|at| at.as_second().to_compact_string());
        let cluster = self.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER);
        [cluster, &self.id, at.as_deref().unwrap_or("unknown")].join("/")
    }

    /// What its cgroup or its processes are labelled with on a node.
    pub fn id_on_node(&self) -> Text {
        match (self.scheduler, self.raw_id) {
            (Some(Scheduler::GridEngine), _) if !self.id.contains('.') => text!("{}.1", self.id),
            (_, Some(raw_id)) => raw_id.to_compact_string(),
            _ => self.id.clone(),
        }
    }

    /// False for a job that waits, or was cancelled while it waited.
    pub fn has_run(&self) -> bool {
        self.state != State::Pending
            && (self.start.is_some() || self.elapsed.is_some_and(|ran| ran.0 > 0.0))
    }

    pub fn core_hours(&self) -> Option<f64> {
        Some(f64::from(self.allocated.cpus?) * self.elapsed?.hours())
    }

    pub fn gpu_hours(&self) -> Option<f64> {
        Some(f64::from(self.allocated.gpus?) * self.elapsed?.hours())
    }

    pub fn gib_hours(&self) -> Option<f64> {
        Some(self.allocated.mem?.gib() * self.elapsed?.hours())
    }

    /// Cores busy, averaged over the run.
    pub fn busy_cores(&self) -> Option<f64> {
        Some(self.used.cpu? / self.elapsed?.nonzero()?)
    }

    /// The node closest to its memory limit, where that is known. A node with no limit of its own
    /// has an equal share of the job's.
    pub fn fullest_node(&self) -> Option<FullestNode> {
        let share = self.allocated.mem.zip(self.allocated.nodes).map(|(mem, n)| mem.share(n));
        let measured = self.used.nodes.iter().filter_map(|node| {
            let (peak, limit) = (node.mem_peak?, node.mem_limit.or(share)?.nonzero()?);
            Some(FullestNode { host: Some(node.host.clone()), peak, limit })
        });
        measured.max_by(|a, b| a.share().total_cmp(&b.share())).or_else(|| {
            let (peak, limit) = (self.used.mem_peak?, share?.nonzero()?);
            let is_all_on_one = self.used.nodes_launched == Some(1) && peak <= limit;
            is_all_on_one.then_some(FullestNode { host: None, peak, limit })
        })
    }

    /// Peak memory over its limit: on the fullest node where that is known.
    pub fn mem_share(&self) -> Option<f64> {
        let of_job = || Some(self.used.mem_peak? / self.allocated.mem?.nonzero()?);
        self.fullest_node().map(|node| node.share()).or_else(of_job)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FullestNode {
    pub host: Option<Text>,
    pub peak: Bytes,
    pub limit: Bytes,
}

impl FullestNode {
    fn share(&self) -> f64 {
        self.peak / self.limit
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArrayTask {
    pub parent: u64,
    /// `None` for a row that stands for several waiting tasks, such as `4711_[1-3]`.
    pub index: Option<u32>,
}

/// An allocation or, in a fix, the parts of one that should change. All are for the whole job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub nodes: Option<u32>,
    /// What the scheduler counts: CPUs or slots, which may be hardware threads.
    pub cpus: Option<u32>,
    pub gpus: Option<u32>,
    pub mem: Option<Bytes>,
    pub time_limit: Option<Seconds>,
}

impl Resources {
    /// Fills the gaps in `self` from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            nodes: self.nodes.or(other.nodes),
            cpus: self.cpus.or(other.cpus),
            gpus: self.gpus.or(other.gpus),
            mem: self.mem.or(other.mem),
            time_limit: self.time_limit.or(other.time_limit),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// How the request was worded, so that a fix can be worded alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// CPUs asked for. With SMT or whole nodes, more are allocated.
    pub cpus: Option<u32>,
    /// Slurm tasks, or PBS MPI processes.
    pub tasks: Option<u32>,
    /// PBS Pro's `select` chunks; `None` for Torque's `nodes=N:ppn=M`.
    pub chunks: Option<u32>,
    /// PBS's resources as the job wrote them, one `name=value` a line, so that a fix can keep
    /// the parts that it does not change: `nodes=2:ppn=8:skylake`.
    pub wording: Option<Text>,
    /// Grid Engine's parallel environment.
    pub parallel_env: Option<Text>,
    pub mem_basis: Option<MemBasis>,
    /// The resource that carried the memory request: `h_vmem`, `mem_free`, `pmem`.
    #[serde(deserialize_with = "constant::word_if_any")]
    pub mem_resource: Option<Constant>,
    pub mem_limit: MemLimit,
    /// The resource that carried the time limit, where there is a choice: `h_rt`, `s_rt`.
    #[serde(deserialize_with = "constant::word_if_any")]
    pub time_resource: Option<Constant>,
    /// The GPU model (`a100`), where one is named.
    pub gpu_type: Option<Text>,
    /// The resource that carried the GPU request, where sites choose its name.
    pub gpu_resource: Option<Text>,
    /// The GPUs are MIG slices or shards, whose use nobody measures.
    pub gpu_slices: bool,
    /// It had its nodes to itself.
    pub exclusive: Option<bool>,
    pub interactive: bool,
    /// It has no script, and the command that started it waits for it. Somebody may be typing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attached: bool,
}

/// What one unit of the memory request covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemBasis {
    Job,
    Node,
    Cpu,
    Gpu,
}

/// What the memory request is enforced on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemLimit {
    #[default]
    Resident,
    /// Address space, as with `h_vmem` and `vmem`.
    Virtual,
    /// Nothing: it only picks a node, as with `mem_free`.
    Advisory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    /// As the scheduler prints it. Never one of PBS's negative codes, which go in `remark`.
    pub exit_code: Option<i32>,
    pub signal: Option<u8>,
    /// The signal that ended a step or child, where the job itself only shows an exit code.
    pub step_signal: Option<u8>,
    pub cause: Option<Cause>,
    /// The analysis worked the state out from usage and limits; the record only shows a kill.
    pub is_inferred: bool,
    /// The scheduler's own words, such as `failed 26: opening input/output file`, or why it waits.
    pub remark: Option<Box<str>>,
}

/// What the scheduler or kernel says about an end, beyond the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Killed for passing a limit, without saying which.
    SomeLimit,
    CpuTimeLimit,
    /// Killed for using more cores than it was given.
    TooManyCores,
    /// A step or process was killed for memory, whatever became of the job.
    OomKill,
    /// The job's script was never started: a bad folder or shell, or a failed prolog.
    NotLaunched,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Files {
    pub work_dir: Option<String>,
    /// Absolute, with the scheduler's placeholders filled in.
    pub stdout: Option<String>,
    pub stderr: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Slurm,
    Pbs,
    GridEngine,
}

impl Scheduler {
    pub const ALL: [Self; 3] = [Self::Slurm, Self::Pbs, Self::GridEngine];

    pub fn id(self) -> &'static str {
        match self {
            Self::Slurm => "slurm",
            Self::Pbs => "pbs",
            Self::GridEngine => "gridengine",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Slurm => "Slurm",
            Self::Pbs => "PBS",
            Self::GridEngine => "Grid Engine",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scheduler| scheduler.id().eq_ignore_ascii_case(id))
    }
}

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Accounting,
    /// The scheduler's live view: `scontrol`, `sstat`, `qstat`.
    Queue,
    Mail,
    Jobstats,
    ClusterCockpit,
    /// `jobgauge run`. It measures one command, which may be only part of a job.
    Recording,
    Agent,
    Prometheus,
}

impl Source {
    pub fn id(self) -> &'static str {
        match self {
            Self::Accounting => "accounting",
            Self::Queue => "queue",
            Self::Mail => "mail",
            Self::Jobstats => "jobstats",
            Self::ClusterCockpit => "clustercockpit",
            Self::Recording => "run",
            Self::Agent => "agent",
            Self::Prometheus => "prometheus",
        }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Pending,
    Running,
    Suspended,
    Completed,
    Failed,
    Timeout,
    OutOfMemory,
    Cancelled,
    Preempted,
    Requeued,
    NodeFail,
    #[default]
    Unknown,
}

impl State {
    pub const ALL: [Self; 12] = [
        Self::Pending,
        Self::Running,
        Self::Suspended,
        Self::Completed,
        Self::Failed,
        Self::Timeout,
        Self::OutOfMemory,
        Self::Cancelled,
        Self::Preempted,
        Self::Requeued,
        Self::NodeFail,
        Self::Unknown,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Suspended => "suspended",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
            Self::OutOfMemory => "out-of-memory",
            Self::Cancelled => "cancelled",
            Self::Preempted => "preempted",
            Self::Requeued => "requeued",
            Self::NodeFail => "node-fail",
            Self::Unknown => "unknown",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.id() == id)
    }

    /// Waiting or under way.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Running | Self::Suspended)
    }

    /// It died, as opposed to being stopped by somebody.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout | Self::OutOfMemory | Self::NodeFail)
    }
}
