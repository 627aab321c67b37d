//! One run of one job, as a scheduler or a recording tells it.

use compact_str::ToCompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Ending, HostList, Request, Resources, Seconds, State, Text, Usage, text};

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
