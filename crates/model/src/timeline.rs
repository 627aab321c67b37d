//! Metrics over the time of one run.

use serde::{Deserialize, Serialize};

use crate::{Metric, Seconds, Text};

/// One metric at one scope. Value `i` of each series covers the step that begins `i * step`
/// after the job's start.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    pub metric: Metric,
    pub scope: Scope,
    pub describes: Describes,
    pub step: Seconds,
    pub series: Vec<Series>,
}

impl Timeline {
    /// The length of its longest series.
    pub fn steps(&self) -> usize {
        self.series.iter().map(|series| series.values.len()).max().unwrap_or(0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub host: Text,
    /// The socket, core or GPU; `None` at node scope.
    pub id: Option<Text>,
    /// In the metric's unit, finite; `None` is a gap. Series may differ in length.
    pub values: Vec<Option<f32>>,
}

impl Series {
    pub fn known(&self) -> impl Iterator<Item = f64> {
        self.values.iter().flatten().copied().map(f64::from)
    }

    pub fn mean(&self) -> Option<f64> {
        let count = self.known().count();
        (count > 0).then(|| self.known().sum::<f64>() / count as f64)
    }

    pub fn peak(&self) -> Option<f64> {
        self.known().reduce(f64::max)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Node,
    Socket,
    MemoryDomain,
    Core,
    Hwthread,
    Accelerator,
}

impl Scope {
    pub const ALL: [Self; 6] = [
        Self::Node,
        Self::Socket,
        Self::MemoryDomain,
        Self::Core,
        Self::Hwthread,
        Self::Accelerator,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Socket => "socket",
            Self::MemoryDomain => "memoryDomain",
            Self::Core => "core",
            Self::Hwthread => "hwthread",
            Self::Accelerator => "accelerator",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scope| scope.id().eq_ignore_ascii_case(id))
    }
}

/// Whose figures they are. A job is never blamed for a node that it shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Describes {
    Job,
    SharedNode,
}
