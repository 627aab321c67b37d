//! The sources beyond `/proc`, for `run` and the agent alike: one file each, and a line in [`KINDS`].

#[cfg(test)]
mod bench;
mod counters;
mod energy;
mod file_systems;
mod gpus;
mod interconnect;
pub mod own;
mod rack;
mod rates;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jobgauge_model::{Channel, Metric, Obstacle, Sensor, Text, Unmeasured};
use jobgauge_probe::{Pid, Root};

pub use self::rack::{Answer, Rack};
pub use self::rates::Rates;

/// Where two give the same series, the earlier counts.
pub const KINDS: &[Kind] = &[
    counters::CORES,
    counters::MEMORY,
    own::KIND,
    gpus::KIND,
    energy::KIND,
    interconnect::KIND,
    file_systems::KIND,
];

pub struct Kind {
    /// What goes unmeasured without it.
    pub sensors: &'static [Sensor],
    /// It runs on the instrument's own thread, so it may block. The agent tries again now and then.
    pub find: Find,
    /// Under `run`, it is found on the main thread before the command starts, and must be quick.
    pub is_inherited: bool,
}

pub type Find = fn(&Root, Watcher) -> Result<Box<dyn Instrument>, Obstacle>;

/// Each has a thread of its own, so it may block.
pub trait Instrument: Send {
    /// Rates and means cover the time since the call before, so the first call gives only levels.
    /// A counter that fell gives nothing.
    fn read(&mut self, scene: &Scene) -> Readings;

    /// How often it wants a [`Self::glance`] between two readings.
    fn pace(&self) -> Option<Duration> {
        None
    }

    /// For what must be seen more often than it is reported, such as a GPU's use.
    fn glance(&mut self) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watcher {
    /// One job, which descends from this process and has its environment. Seldom root.
    Run,
    Agent,
}

/// The node at one reading.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Monotonic.
    pub at: Duration,
    /// Since the reading before; all work on the node.
    pub busy_cores: Option<f64>,
    pub jobs: Vec<Tenant>,
}

/// A job on the node.
#[derive(Clone, Debug, Default)]
pub struct Tenant {
    /// Empty under `run`.
    pub id: Text,
    /// The oldest first.
    pub pids: Vec<Pid>,
    /// Its cgroup v2 folder, below the root.
    pub cgroup: Option<PathBuf>,
    /// Those that it may use; `None` for all.
    pub hwthreads: Option<Vec<u32>>,
    /// How many it has on this node. Only `run` knows that.
    pub gpus: Option<u32>,
    /// Since the reading before.
    pub busy_cores: Option<f64>,
}

/// In the catalogue's names and units. What is unknown is left out.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    /// Of the whole node. They count as a job's only where it has the node to itself.
    pub node: Vec<(Channel, f64)>,
    /// Of each job alone, by its id.
    pub jobs: BTreeMap<Text, Vec<(Channel, f64)>>,
    /// The agent's own figures of the node that miss too much, even to fill a gap in these.
    pub supersedes: Vec<Metric>,
    /// Given again with each reading while it holds.
    pub unmeasured: Vec<Unmeasured>,
}

impl Readings {
    fn lacking(sensor: Sensor, obstacle: Obstacle) -> Self {
        Self { unmeasured: vec![Unmeasured { sensor, obstacle }], ..Self::default() }
    }
}
