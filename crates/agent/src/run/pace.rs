//! When to sample: often enough for a run of a second, and cheaply enough for one of a month.

use std::time::Duration;

use crate::cost::THRIFTY;

const SHORTEST: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(1);
/// In between, the interval is the run time so far divided by this.
const SAMPLES_A_RUN: u32 = 25;
/// While the tree stays as it is, the interval grows this much faster, up to a timeline's step.
const CALM_SAMPLES_A_RUN: u32 = 4;
const CALM_LONGEST: Duration = Duration::from_millis(200);
const HURRIED: u32 = 50;
/// A large tree is dear to sample, but a short run of one needs some samples too.
const LAVISH: u32 = 10;

pub struct Pace {
    fixed: Option<Duration>,
    next: Duration,
}

/// What the latest sample found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// The same processes and threads, with the same memory, and none waiting for storage.
    Calm,
    Changing,
    /// What happens between samples is lost, which is worth more overhead.
    LosingTime,
}

impl Pace {
    pub fn new(fixed: Option<Duration>) -> Self {
        Self { fixed, next: fixed.unwrap_or(SHORTEST) }
    }

    /// The run time at which a sample is due.
    pub fn next(&self) -> Duration {
        self.next
    }

    pub fn sampled(&mut self, now: Duration, cost: Duration, activity: Activity) {
        self.next = match self.fixed {
            // Late samples do not shift later ones, nor do they crowd together to catch up.
            Some(interval) => {
                self.next.max(now.saturating_sub(interval / 2)).saturating_add(interval)
            }
            None => {
                let wanted = now / SAMPLES_A_RUN;
                let calm = (now / CALM_SAMPLES_A_RUN).clamp(SHORTEST, CALM_LONGEST);
                let (shortest, longest, thrift) = match activity {
                    Activity::Calm => (calm, LONGEST, THRIFTY),
                    Activity::Changing => (SHORTEST, LONGEST, THRIFTY),
                    Activity::LosingTime => (SHORTEST, SHORTEST, HURRIED),
                };
                now + wanted
                    .clamp(shortest, longest)
                    .max(wanted.clamp(cost * LAVISH, cost * thrift))
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::*;
    use super::*;

    fn interval_ms(fixed_ms: Option<u64>, now_ms: u64, cost_us: u64, activity: Activity) -> u128 {
        let (mut pace, now) =
            (Pace::new(fixed_ms.map(Duration::from_millis)), Duration::from_millis(now_ms));
        pace.sampled(now, Duration::from_micros(cost_us), activity);
        (pace.next() - now).as_millis()
    }

    #[test]
    fn sampling_slows_down_as_the_run_goes_on() {
        let intervals =
            [20, 5000, 3_600_000].map(|now_ms| interval_ms(None, now_ms, 100, Changing));
        assert_eq!(intervals, [20, 200, 1000]);
    }

    #[test]
    fn a_calm_tree_is_sampled_no_finer_than_its_timeline() {
        let intervals = [20, 400, 2000, 10_000].map(|now_ms| interval_ms(None, now_ms, 100, Calm));
        assert_eq!(intervals, [20, 100, 200, 400]);
    }

    #[test]
    fn a_large_tree_is_sampled_less_often_even_in_a_hurry() {
        assert_eq!(interval_ms(None, 3_600_000, 100, LosingTime), 20);
        assert_eq!(interval_ms(None, 3_600_000, 50_000, LosingTime), 2500);
        assert_eq!(interval_ms(None, 3_600_000, 50_000, Changing), 20_000);
    }

    #[test]
    fn a_fixed_interval_does_not_drift() {
        assert_eq!(interval_ms(Some(100), 103, 50_000, Changing), 97);
        assert_eq!(interval_ms(Some(100), 9000, 100, Changing), 50);
    }
}
