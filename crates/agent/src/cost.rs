//! What measuring costs, so that dear work can be spaced out.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

/// Waiting this many times the cost of some work keeps it to 0.25 % of one core.
pub const THRIFTY: u32 = 400;

/// Costs are measured in it, because a busy machine does not inflate it.
pub fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(Duration::ZERO, Duration::from)
}

/// The CPU time that `work` takes.
pub fn cost_of(work: impl FnOnce()) -> Duration {
    let before = own_cpu_time();
    work();
    own_cpu_time().saturating_sub(before)
}
