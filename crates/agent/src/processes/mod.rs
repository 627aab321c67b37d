//! A job's processes on this node, for `run` and the agent alike: what they have used together.

mod ledger;
mod memory;
#[cfg(test)]
pub mod testing;

use std::time::Duration;

use jobgauge_model::Seconds;
use jobgauge_probe::{Io, Pid, Root, Stat};

pub use self::ledger::Ledger;
pub use self::memory::{Memory, ShareBudget};

#[derive(Clone, Debug)]
pub struct Member {
    pub pid: Pid,
    /// What to read in place of `pid`, whose thread may have ended before the others.
    pub live_thread: Pid,
    pub stat: Stat,
    pub io: Option<Io>,
}

/// One process for good, though its id may be used again.
pub type Key = (Pid, u64);

impl Member {
    /// `None` also if it is not the one that `started` then.
    pub fn read(root: &Root, pid: Pid, started: Option<u64>) -> Option<Self> {
        let is_same = |stat: &Stat| started.is_none_or(|started| started == stat.started);
        let stat = Stat::read(root, pid).filter(is_same)?;
        let live_thread = stat.live_thread(root, pid);
        Some(Self { pid, live_thread, stat, io: Io::read(root, live_thread) })
    }

    pub fn key(&self) -> Key {
        (self.pid, self.stat.started)
    }
}

pub fn microseconds(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

/// To the millisecond, since the kernel's figures are no finer.
pub fn seconds(time: Duration) -> Seconds {
    Seconds(time.as_millis() as f64 / 1000.0)
}
