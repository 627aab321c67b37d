//! At which instants a run is asked for, and for how many of its nodes at once.

use jobgauge_model::{Millis, Text};

use crate::promql::in_regex;

/// Prometheus gives at most 11,000 points a series.
const STEPS: [Millis; 2] = [250, 2000];
/// For one metric of all the job's nodes.
const MOST_POINTS: Millis = 500_000;
/// Past this many scrapes of all its nodes, a mean is taken from part of each step.
const MOST_SCRAPES: Millis = 1_000_000;
/// A node has up to a thousand series of CPU time, and Prometheus holds 50 million samples.
const MOST_POINTS_AT_ONCE: Millis = 25_000;
const MOST_SCRAPES_AT_ONCE: Millis = 100_000;
/// VictoriaMetrics takes queries of 16 KiB, and one may name the hosts several times.
const MOST_NAME_BYTES_AT_ONCE: usize = 2000;

/// No window reaches outside the run, where the nodes did other jobs' work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// When the first step is evaluated. The last one is at the run's end.
    pub first: Millis,
    pub step: Millis,
    pub steps: usize,
    /// A step, and enough of the one before to hold a scrape.
    pub whole_step: Millis,
    /// The same, or less for a huge job.
    pub window: Millis,
    interval: Millis,
}

impl Grid {
    /// `None` if the run is too short to hold two scrapes.
    pub fn new(start: Millis, end: Millis, interval: Millis, hosts: usize) -> Option<Self> {
        let (overlap, hosts) = (interval + interval / 4, hosts.max(1) as Millis);
        let span = end - start - overlap;
        let most_steps = (MOST_POINTS / hosts).clamp(STEPS[0], STEPS[1]);
        let step = interval * ((span - 1).max(0) / (most_steps * interval) + 1);
        let steps = Some(span / step).filter(|steps| *steps > 0)?;
        let scrapes = (MOST_SCRAPES / (hosts * steps)).max(1);
        Some(Self {
            first: end - (steps - 1) * step,
            step,
            steps: steps as usize,
            whole_step: step + overlap,
            window: step.min(scrapes * interval) + overlap,
            interval,
        })
    }

    pub fn instant(&self, step: usize) -> Millis {
        self.first + step as Millis * self.step
    }

    pub fn step_at(&self, instant: Millis) -> Option<usize> {
        let since = instant.checked_sub(self.first - self.step / 2)?;
        usize::try_from(since.div_euclid(self.step)).ok().filter(|step| *step < self.steps)
    }

    pub fn hosts_at_once(&self, hosts: &[Text]) -> usize {
        let steps = self.steps as Millis;
        let scrapes = steps * self.window / self.interval;
        let by_work = (MOST_POINTS_AT_ONCE / steps).min(MOST_SCRAPES_AT_ONCE / scrapes);
        names_at_once(hosts).min(by_work as usize).max(1)
    }
}

pub fn names_at_once(hosts: &[Text]) -> usize {
    let longest = hosts.iter().map(|host| in_regex(host).len()).max().unwrap_or(0);
    (MOST_NAME_BYTES_AT_ONCE / (longest + 1)).max(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_small_job_keeps_each_scrape_and_a_tiny_one_has_none() {
        let grid = Grid::new(0, 3_600_000, 30_000, 4).unwrap();
        assert_eq!((grid.step, grid.steps, grid.window), (30_000, 118, 67_500));
        assert_eq!(Grid::new(0, 67_000, 30_000, 4), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn windows_stay_inside_the_run_and_the_limits(
            end in prop_oneof![700_000..9_000_000_i64, 700_000..40_000_000_000_i64],
            interval in 100..300_000_i64,
            hosts in 1..20_000_usize,
        ) {
            let grid = Grid::new(0, end, interval, hosts).unwrap();
            prop_assert!((0..grid.step).contains(&(grid.first - grid.whole_step)));
            prop_assert_eq!(grid.step_at(end), Some(grid.steps - 1));
            prop_assert!(grid.steps <= 2000 && grid.step % interval == 0);
            prop_assert!((2 * interval..=grid.whole_step).contains(&grid.window));
            prop_assert!(grid.hosts_at_once(&["n1".into()]) * grid.steps <= 25_000);
        }
    }
}
