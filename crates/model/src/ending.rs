//! The state of a run, and how it ended.

use serde::{Deserialize, Serialize};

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
