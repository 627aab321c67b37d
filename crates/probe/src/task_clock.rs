//! A software perf event that counts the CPU time of all descendants, even of those that nobody
//! waits for. Many systems forbid it: `perf_event_paranoid` above 2, or a container's filter.

use std::time::Duration;

use perf_event::events::Software;
use perf_event::{Builder, Counter};

use crate::root::values;
use crate::{Pid, Root};

/// Each takes a file descriptor, of which there are usually 1,024.
const MOST_COUNTERS: usize = 512;

pub struct TaskClock {
    root: Root,
    counters: Vec<Counter>,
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
    /// Counts the programs that this thread starts from now on.
    pub fn for_children(root: &Root) -> Option<Self> {
        Self::of(root, vec![builder().enable_on_exec(true).build().ok()?])
    }

    /// Counts these processes from now on, with all that they start.
    pub fn for_running(root: &Root, processes: impl Iterator<Item = Pid>) -> Option<Self> {
        let threads: Vec<_> = processes.flat_map(|process| root.threads_of(process)).collect();
        if threads.len() > MOST_COUNTERS {
            return None;
        }
        let counter = |thread: Pid| builder().observe_pid(thread.0).enabled(true).build().ok();
        Self::of(root, threads.into_iter().filter_map(counter).collect())
    }

    fn of(root: &Root, counters: Vec<Counter>) -> Option<Self> {
        let node_at_start = NodeTicks::read(root).filter(|_| !counters.is_empty())?;
        Some(Self { root: root.clone(), counters, node_at_start })
    }

    /// It interrupts every core that runs one of them.
    pub fn read(&mut self) -> Option<Duration> {
        let counts = self.counters.iter_mut().map(|counter| counter.read().ok());
        let on_a_processor = Duration::from_nanos(counts.sum::<Option<u64>>()?);
        // Unlike CPU time, the clock runs on while time is stolen.
        let unstolen = NodeTicks::read(&self.root)?.unstolen_share_since(self.node_at_start);
        Some(on_a_processor.mul_f64(unstolen))
    }
}

/// Kernel time is in this clock although the builder excludes the kernel, as users must.
fn builder() -> Builder<'static> {
    let mut builder = Builder::new(Software::TASK_CLOCK);
    builder.inherit(true);
    builder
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
