//! What an agent knows besides series. A later snapshot replaces an earlier one.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Detail, Millis, NodeSpec, Seconds, Text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeSnapshot {
    pub host: Text,
    pub at: Millis,
    pub interval: Seconds,
    pub agent_version: Text,
    /// Seconds by which the node's clock is ahead of the server's.
    pub clock_offset: Option<f64>,
    pub spec: NodeSpec,
    pub hwthreads: Vec<Hwthread>,
    pub busy_cores: Option<f64>,
    pub mem_used: Option<Bytes>,
    pub problems: Vec<SourceProblem>,
    /// Only from a login node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<Box<LoginNode>>,
}

/// The processes that have used more CPU time than the site allows on a login node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoginNode {
    /// For each process.
    pub cpu_limit: Seconds,
    /// The most CPU time first.
    pub over_limit: Vec<LoginProcess>,
    /// How many more there are.
    pub left_out: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoginProcess {
    /// The number, where the node knows no name.
    pub user: Text,
    pub age: Option<Seconds>,
    pub process: ProcessSnapshot,
}

/// A CPU as the kernel numbers it, and where it sits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hwthread {
    pub id: u32,
    /// Numbered across the node, not within the socket.
    pub core: u32,
    pub socket: u32,
}

/// A source that is missing, forbidden or hung.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceProblem {
    pub source: Text,
    pub problem: String,
}

/// One job on one node. Totals count from the job's start there, as far as the node still knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobSnapshot {
    pub host: Text,
    /// See [`crate::Job::id_on_node`].
    pub job: Text,
    /// When the agent first saw it. Tells the runs of a requeued job apart.
    pub since: Millis,
    pub at: Millis,
    pub tracking: Tracking,
    /// The hardware threads that it may run on, where that is not all of them.
    pub hwthreads: Option<Vec<u32>>,
    pub user_cpu: Option<Seconds>,
    pub system_cpu: Option<Seconds>,
    /// Without page cache.
    pub mem_peak: Option<Bytes>,
    pub mem_limit: Option<Bytes>,
    pub swap_peak: Option<Bytes>,
    pub read: Option<Bytes>,
    pub written: Option<Bytes>,
    pub major_faults: Option<u64>,
    pub oom_kills: Option<u64>,
    /// Those that used most CPU time or memory, the busiest first.
    pub processes: Vec<ProcessSnapshot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<Detail>>,
}

/// How a job's processes were told from the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tracking {
    Cgroup,
    #[default]
    Ancestry,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessSnapshot {
    pub pid: u32,
    /// Never its arguments, which can hold secrets.
    pub program: Text,
    /// The kernel's letter, such as `R`, `S` or `D`; `None` once it has ended.
    pub state: Option<char>,
    pub threads: u32,
    pub cpu: Seconds,
    /// Over the last interval in which it was seen.
    pub busy_cores: Option<f64>,
    pub mem: Option<Bytes>,
    pub mem_peak: Option<Bytes>,
}
