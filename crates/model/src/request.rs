//! What a job asked for and was given.

use serde::{Deserialize, Serialize};

use crate::constant::{self, Constant};
use crate::{Bytes, Seconds, Text};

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
