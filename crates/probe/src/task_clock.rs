//! A software perf event that counts the CPU time of all descendants, even of those that nobody
//! waits for.

use std::time::Duration;

use perf_event::events::Software;
use perf_event::{Builder, Counter};

pub struct TaskClock(Counter);

impl TaskClock {
    /// Counts the programs that this thread starts from now on. Many systems forbid it
    /// (`perf_event_paranoid` above 2, or a container's filter).
    pub fn for_children() -> Option<Self> {
        // Kernel time is in this clock although the builder excludes the kernel, as users must.
        Builder::new(Software::TASK_CLOCK).inherit(true).enable_on_exec(true).build().ok().map(Self)
    }

    /// It interrupts every core that runs one of them, so it is for when nothing else will do.
    pub fn read(&mut self) -> Option<Duration> {
        self.0.read().ok().map(Duration::from_nanos)
    }
}
