//! A software perf event that counts the CPU time of all descendants, even of those that nobody
//! waits for.

use std::time::Duration;

use perf_event::events::Software;
use perf_event::{Builder, Counter};

use crate::Root;
use crate::root::values;

pub struct TaskClock {
    root: Root,
    counter: Counter,
    node_at_start: NodeTicks,
}

/// Of all the node's processors since boot.
#[derive(Clone, Copy, Default)]
struct NodeTicks {
    working: u64,
    /// In which a virtual machine's host ran something else.
    stolen: u64,
}

impl TaskClock {
    /// Counts the programs that this thread starts from now on. Many systems forbid it
    /// (`perf_event_paranoid` above 2, or a container's filter).
    pub fn for_children(root: &Root) -> Option<Self> {
        // Kernel time is in this clock although the builder excludes the kernel, as users must.
        let mut builder = Builder::new(Software::TASK_CLOCK);
        let counter = builder.inherit(true).enable_on_exec(true).build().ok()?;
        Some(Self { root: root.clone(), counter, node_at_start: NodeTicks::read(root)? })
    }

    /// It interrupts every core that runs one of them, so it is for when nothing else will do.
    pub fn read(&mut self) -> Option<Duration> {
        let on_a_processor = Duration::from_nanos(self.counter.read().ok()?);
        // Unlike CPU time, the clock runs on while time is stolen.
        let unstolen = NodeTicks::read(&self.root)?.unstolen_share_since(self.node_at_start);
        Some(on_a_processor.mul_f64(unstolen))
    }
}

impl NodeTicks {
    fn read(root: &Root) -> Option<Self> {
        let text = root.read("proc/stat")?;
        let ticks = values(&text, "cpu ").next()?.split(' ').map_while(|ticks| ticks.parse().ok());
        let [user, nice, system, _, _, _, _, stolen, ..] = ticks.collect::<Vec<u64>>()[..] else {
            return None;
        };
        Some(Self { working: user.saturating_add(nice).saturating_add(system), stolen })
    }

    fn unstolen_share_since(self, start: Self) -> f64 {
        let working = self.working.saturating_sub(start.working) as f64;
        let stolen = self.stolen.saturating_sub(start.stolen) as f64;
        if stolen == 0.0 { 1.0 } else { working / (working + stolen) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::tree;

    #[test]
    fn stolen_time_is_a_share_of_the_time_spent_working() {
        let ticks = |line| NodeTicks::read(&tree(&[("proc/stat", line)]).1).unwrap();
        let start = ticks("cpu  100 0 50 9000 7 0 3 10 0 0\ncpu0 1 1 1 1 1 1 1 1 0 0\n");
        assert_eq!(ticks("cpu  150 5 70 9900 7 0 3 35 0 0\n").unstolen_share_since(start), 0.75);
        assert_eq!(start.unstolen_share_since(start), 1.0);
    }
}
