//! The clocks at one look at the node.

use std::time::Duration;

use jobgauge_probe::Stat;

/// A process that started this long before the last look may still have been overlooked by it.
const OVERLAP: Duration = Duration::from_secs(2);

pub struct Moment {
    /// Monotonic.
    pub at: Duration,
    pub since_last_look: Option<Duration>,
    /// A rate over less would be mostly the noise of clock ticks.
    pub shortest_span: Duration,
    pub uptime: Option<Duration>,
}

impl Moment {
    /// `started` is in ticks since boot. A container's uptime can be too short to tell.
    pub fn age_of(&self, started: u64) -> Option<Duration> {
        let (uptime, started) = (self.uptime?, Stat::since_boot(started));
        (started <= uptime.saturating_add(OVERLAP)).then(|| uptime.saturating_sub(started))
    }

    /// Whether it started since the last look.
    pub fn is_new(&self, started: u64) -> Option<bool> {
        Some(self.age_of(started)? <= self.since_last_look? + OVERLAP)
    }
}
