//! The first line: what was run, where, and with what allocation.
//!
//! It has structs of its own, so that a change to the model cannot change the format.

use jiff::Timestamp;
use jobgauge_model::constant::intern_word;
use jobgauge_model::{
    ArrayTask, BlindSpot, Bytes, Describes, HostList, Job, MemBasis, MemLimit, NodeSpec, Request,
    Resources, Scheduler, Seconds, Text,
};
use serde::{Deserialize, Serialize};

use crate::{Rank, VERSION};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The version. It comes first, because it is also what marks a file as a recording.
    jobgauge_recording: u32,
    start: Timestamp,
    program: Option<Text>,
    job: Identity,
    allocated: Allocation,
    request: Wording,
    node: Node,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rank: Option<Rank>,
}

impl Header {
    /// `job` gives the identity, the request and this node's part of the allocation, and
    /// `job_nodes` the number of nodes that the whole job has.
    pub fn new(job: &Job, job_nodes: u32, host: &str, node: &NodeSpec, start: Timestamp) -> Self {
        Self {
            jobgauge_recording: VERSION,
            start,
            program: job.name.clone(),
            job: Identity {
                id: job.id.clone(),
                raw_id: job.raw_id,
                array_parent: job.array.map(|task| task.parent),
                array_index: job.array.and_then(|task| task.index),
                scheduler: job.scheduler.map(|scheduler| scheduler.id().into()),
                cluster: job.cluster.clone(),
                user: job.user.clone(),
                project: job.project.clone(),
                partition: job.partition.clone(),
                nodes: job_nodes,
            },
            allocated: Allocation {
                cpus: job.allocated.cpus,
                gpus: job.allocated.gpus,
                mem: job.allocated.mem.map(|size| size.0),
                time_limit_ms: job.allocated.time_limit.map(|time| (time.0 * 1e3).round() as u64),
            },
            request: job.request.clone().into(),
            node: Node {
                host: host.into(),
                processor: node.processor.clone(),
                cores: node.cores,
                threads_per_core: node.threads_per_core,
                memory: node.memory.map(|size| size.0),
            },
            rank: None,
        }
    }

    pub fn of_rank(self, rank: Option<Rank>) -> Self {
        Self { rank, ..self }
    }

    /// The job as it stood when the command started.
    pub(crate) fn job(&self) -> Job {
        let (job, allocated) = (self.job.clone(), &self.allocated);
        Job {
            id: job.id,
            raw_id: job.raw_id,
            array: job.array_parent.map(|parent| ArrayTask { parent, index: job.array_index }),
            scheduler: job.scheduler.as_deref().and_then(Scheduler::from_id),
            cluster: job.cluster,
            name: self.program.clone(),
            user: job.user,
            project: job.project,
            partition: job.partition,
            start: Some(self.start),
            hosts: HostList::from_names([self.host()]),
            allocated: Resources {
                nodes: Some(1),
                cpus: allocated.cpus,
                gpus: allocated.gpus,
                mem: allocated.mem.map(Bytes),
                time_limit: allocated.time_limit_ms.map(|ms| Seconds(ms as f64 / 1e3)),
            },
            request: self.request.clone().into(),
            ..Job::default()
        }
    }

    pub(crate) fn other_nodes(&self) -> Option<BlindSpot> {
        (self.job.nodes > 1).then_some(BlindSpot::OtherNodes { job_nodes: self.job.nodes })
    }

    /// Whose the figures of the whole node are. Outside a job, nothing keeps other work off it.
    pub(crate) fn node_figures(&self) -> Describes {
        let cpus = self.node.cores.and_then(|n| n.checked_mul(self.node.threads_per_core?));
        let has_all = self.allocated.cpus.zip(cpus).is_some_and(|(own, all)| own >= all);
        match self.job.scheduler.is_some() && (has_all || self.request.exclusive == Some(true)) {
            true => Describes::Job,
            false => Describes::SharedNode,
        }
    }

    pub(crate) fn host(&self) -> &str {
        &self.node.host
    }

    pub(crate) fn node(&self) -> NodeSpec {
        NodeSpec {
            processor: self.node.processor.clone(),
            cores: self.node.cores,
            threads_per_core: self.node.threads_per_core,
            memory: self.node.memory.map(Bytes),
            ..NodeSpec::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Identity {
    id: Text,
    raw_id: Option<u64>,
    array_parent: Option<u64>,
    array_index: Option<u32>,
    scheduler: Option<Text>,
    cluster: Option<Text>,
    user: Option<Text>,
    project: Option<Text>,
    partition: Option<Text>,
    nodes: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Allocation {
    cpus: Option<u32>,
    gpus: Option<u32>,
    mem: Option<u64>,
    time_limit_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Node {
    host: Text,
    processor: Option<Text>,
    cores: Option<u32>,
    threads_per_core: Option<u32>,
    memory: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wording {
    cpus: Option<u32>,
    tasks: Option<u32>,
    chunks: Option<u32>,
    resources: Option<Text>,
    parallel_env: Option<Text>,
    mem_per: Option<MemPer>,
    mem_resource: Option<Text>,
    mem_limits: MemLimits,
    time_resource: Option<Text>,
    gpu_type: Option<Text>,
    gpu_resource: Option<Text>,
    gpu_slices: bool,
    exclusive: Option<bool>,
    interactive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum MemPer {
    Job,
    Node,
    Cpu,
    Gpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum MemLimits {
    Resident,
    Virtual,
    Nothing,
}

impl From<Request> for Wording {
    fn from(request: Request) -> Self {
        Self {
            cpus: request.cpus,
            tasks: request.tasks,
            chunks: request.chunks,
            resources: request.wording,
            parallel_env: request.parallel_env,
            mem_per: request.mem_basis.map(|basis| match basis {
                MemBasis::Job => MemPer::Job,
                MemBasis::Node => MemPer::Node,
                MemBasis::Cpu => MemPer::Cpu,
                MemBasis::Gpu => MemPer::Gpu,
            }),
            mem_resource: request.mem_resource.map(Text::from),
            mem_limits: match request.mem_limit {
                MemLimit::Resident => MemLimits::Resident,
                MemLimit::Virtual => MemLimits::Virtual,
                MemLimit::Advisory => MemLimits::Nothing,
            },
            time_resource: request.time_resource.map(Text::from),
            gpu_type: request.gpu_type,
            gpu_resource: request.gpu_resource,
            gpu_slices: request.gpu_slices,
            exclusive: request.exclusive,
            interactive: request.interactive,
        }
    }
}

impl From<Wording> for Request {
    fn from(wording: Wording) -> Self {
        Self {
            cpus: wording.cpus,
            tasks: wording.tasks,
            chunks: wording.chunks,
            wording: wording.resources,
            parallel_env: wording.parallel_env,
            mem_basis: wording.mem_per.map(|per| match per {
                MemPer::Job => MemBasis::Job,
                MemPer::Node => MemBasis::Node,
                MemPer::Cpu => MemBasis::Cpu,
                MemPer::Gpu => MemBasis::Gpu,
            }),
            mem_resource: wording.mem_resource.as_deref().and_then(intern_word),
            mem_limit: match wording.mem_limits {
                MemLimits::Resident => MemLimit::Resident,
                MemLimits::Virtual => MemLimit::Virtual,
                MemLimits::Nothing => MemLimit::Advisory,
            },
            time_resource: wording.time_resource.as_deref().and_then(intern_word),
            gpu_type: wording.gpu_type,
            gpu_resource: wording.gpu_resource,
            gpu_slices: wording.gpu_slices,
            exclusive: wording.exclusive,
            interactive: wording.interactive,
            attached: false,
        }
    }
}
