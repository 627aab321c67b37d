//! When to sample: often enough for a run of a second, and cheaply enough for one of a month.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

const SHORTEST: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(1);
/// In between, the interval is the run time so far divided by this.
const SAMPLES_A_RUN: u32 = 25;
/// Waiting this many times the cost of some work keeps it to 0.25 % of one core.
pub const THRIFTY: u32 = 400;
const HURRIED: u32 = 50;
/// A large tree is dear to sample, but a short run of one needs some samples too.
const LAVISH: u32 = 10;

pub struct Pace {
    fixed: Option<Duration>,
    next: Duration,
}

impl Pace {
    pub fn new(fixed: Option<Duration>) -> Self {
        Self { fixed, next: fixed.unwrap_or(SHORTEST) }
    }

    /// The run time at which a sample is due.
    pub fn next(&self) -> Duration {
        self.next
    }

    /// `hurry` says that what happens between samples is lost, which is worth more overhead.
    pub fn sampled(&mut self, now: Duration, cost: Duration, hurry: bool) {
        self.next = match self.fixed {
            // Late samples do not shift later ones, nor do they crowd together to catch up.
            Some(interval) => {
                self.next.max(now.saturating_sub(interval / 2)).saturating_add(interval)
            }
            None => {
                let (longest, thrift) =
                    if hurry { (SHORTEST, HURRIED) } else { (LONGEST, THRIFTY) };
                let wanted = now / SAMPLES_A_RUN;
                now + wanted
                    .clamp(SHORTEST, longest)
                    .max(wanted.clamp(cost * LAVISH, cost * thrift))
            }
        };
    }
}

/// Costs are measured in it, because a busy machine does not inflate it.
pub fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(Duration::ZERO, Duration::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interval_ms(fixed_ms: Option<u64>, now_ms: u64, cost_us: u64, hurry: bool) -> u128 {
        let (mut pace, now) =
            (Pace::new(fixed_ms.map(Duration::from_millis)), Duration::from_millis(now_ms));
        pace.sampled(now, Duration::from_micros(cost_us), hurry);
        (pace.next() - now).as_millis()
    }

    #[test]
    fn sampling_slows_down_as_the_run_goes_on() {
        let intervals = [20, 5000, 3_600_000].map(|now_ms| interval_ms(None, now_ms, 100, false));
        assert_eq!(intervals, [20, 200, 1000]);
    }

    #[test]
    fn a_large_tree_is_sampled_less_often_even_in_a_hurry() {
        assert_eq!(interval_ms(None, 3_600_000, 100, true), 20);
        assert_eq!(interval_ms(None, 3_600_000, 50_000, true), 2500);
        assert_eq!(interval_ms(None, 3_600_000, 50_000, false), 20_000);
    }

    #[test]
    fn a_fixed_interval_does_not_drift() {
        assert_eq!(interval_ms(Some(100), 103, 50_000, false), 97);
        assert_eq!(interval_ms(Some(100), 9000, 100, false), 50);
    }
}
