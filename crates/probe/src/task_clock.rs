//! A software perf event that counts the CPU time of all descendants, even of those that nobody
//! waits for. Many systems forbid it: `perf_event_paranoid` above 2, or a container's filter.

use std::time::Duration;

use perf_event::events::Software;
use perf_event::{Builder, Counter};

use crate::{CpuTime, CpuTimes, Pid, Root};

/// Each takes a file descriptor, of which there are usually 1,024.
const MOST_COUNTERS: usize = 512;

pub struct TaskClock {
    root: Root,
    counters: Vec<Counter>,
    node_at_start: CpuTime,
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
        let node_at_start = CpuTimes::read(root).filter(|_| !counters.is_empty())?.node;
        Some(Self { root: root.clone(), counters, node_at_start })
    }

    /// It interrupts every core that runs one of them.
    pub fn read(&mut self) -> Option<Duration> {
        let counts = self.counters.iter_mut().map(|counter| counter.read().ok());
        let on_a_processor = Duration::from_nanos(counts.sum::<Option<u64>>()?);
        // Unlike CPU time, the clock runs on while time is stolen.
        let unstolen = unstolen_share(self.node_at_start, CpuTimes::read(&self.root)?.node);
        Some(on_a_processor.mul_f64(unstolen))
    }
}

/// Kernel time is in this clock although the builder excludes the kernel, as users must.
fn builder() -> Builder<'static> {
    let mut builder = Builder::new(Software::TASK_CLOCK);
    builder.inherit(true);
    builder
}

fn unstolen_share(start: CpuTime, now: CpuTime) -> f64 {
    let busy = now.busy_us.saturating_sub(start.busy_us) as f64;
    let stolen = now.stolen_us.saturating_sub(start.stolen_us) as f64;
    if stolen == 0.0 { 1.0 } else { busy / (busy + stolen) }
}

#[test]
fn stolen_time_is_a_share_of_the_time_spent_working() {
    let time = |busy_us, stolen_us| CpuTime { busy_us, system_us: 0, stolen_us };
    assert_eq!(unstolen_share(time(150, 10), time(225, 35)), 0.75);
    assert_eq!(unstolen_share(time(150, 10), time(150, 10)), 1.0);
}
