//! When a run is judged next.

use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, State};
use jobgauge_store::{Origin, Run};

use crate::lock;

/// A sample that is older than this when it arrives makes its jobs due again.
pub const LATE: SignedDuration = SignedDuration::from_secs(30);
/// An ended run is judged once more after this, for the samples that were not late.
const SETTLING: SignedDuration = SignedDuration::from_secs(60);
/// A run whose series cannot be read or archived is tried again after this.
pub const RETRY: SignedDuration = SignedDuration::from_secs(60);
/// A running job is judged after a tenth of its age, within these bounds.
const PACE: [SignedDuration; 2] = [SignedDuration::from_secs(5), SignedDuration::from_mins(10)];
const YEAR: SignedDuration = SignedDuration::from_hours(366 * 24);

/// The CPU time that a verdict takes, as `bench/large_site.py` shows it: for the run itself, for each
/// sibling, and for each minute of a node with 500 series.
const COST_OF_RUN: SignedDuration = SignedDuration::from_millis(2);
const COST_OF_SIBLING: SignedDuration = SignedDuration::from_micros(100);
const COST_OF_NODE_MINUTE: SignedDuration = SignedDuration::from_micros(100);
/// Running jobs get one part in so many of a core.
const PARTS: i32 = 5;

/// Slows the pace where a site's running jobs would take more than their part: each verdict reads
/// its run from the start. It holds the time up to which turns are given out.
#[derive(Default)]
pub struct Turns(Mutex<Timestamp>);

impl Turns {
    /// However many are waiting, a job's turn comes by the time it is twice as old.
    pub fn next(&self, job: &Job, siblings: usize, now: Timestamp) -> Timestamp {
        let age = now.duration_since(job.start.unwrap_or(now)).clamp(SignedDuration::ZERO, YEAR);
        let node_minutes = age.as_mins() * i64::from(job.allocated.nodes.unwrap_or(1));
        let times = |count: i64| i32::try_from(count).unwrap_or(i32::MAX);
        let cost = COST_OF_RUN
            + COST_OF_SIBLING * times(siblings as i64)
            + COST_OF_NODE_MINUTE * times(node_minutes);
        let mut taken = lock(&self.0);
        let (turn, latest) = (now.max(*taken) + cost * PARTS, now + age.max(PACE[1]));
        if turn <= latest {
            *taken = turn;
        }
        turn.min(latest)
    }

    /// For a clock that has been set back, by which all turns would seem taken.
    pub fn start_afresh(&self) {
        *lock(&self.0) = Timestamp::default();
    }
}

pub fn next_due(run: &Run, now: Timestamp) -> Option<Timestamp> {
    let job = &run.record;
    if is_followed_now(run) {
        let age = now.duration_since(job.start.unwrap_or(now));
        return Some(now + (age / 10).clamp(PACE[0], PACE[1]));
    }
    let settled =
        job.end.filter(|_| job.has_run() && !job.state.is_active())?.checked_add(SETTLING).ok()?;
    (settled > now).then_some(settled)
}

/// A running job in an imported file is a still picture.
pub fn is_followed_now(run: &Run) -> bool {
    run.origin == Origin::Followed && matches!(run.record.state, State::Running | State::Suspended)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_site_waits_for_turns_and_no_job_waits_longer_than_it_has_run() {
        let (turns, now) = (Turns::default(), Timestamp::from_second(1_750_000_000).unwrap());
        let wait = |nodes, minutes| {
            let start = Some(now - SignedDuration::from_mins(minutes));
            let mut job = Job { start, ..Job::default() };
            job.allocated.nodes = Some(nodes);
            turns.next(&job, 0, now).duration_since(now)
        };
        assert!((0..20).all(|_| wait(4, 60) < PACE[0]));
        let last = (0..1000).map(|_| wait(10, 24 * 60)).max().unwrap();
        assert_eq!(last.as_hours(), 2);
        assert_eq!([wait(1, 0), wait(1, 30)], [PACE[1], SignedDuration::from_mins(30)]);
        assert!(wait(u32::MAX, 10_000_000) <= YEAR);
        turns.start_afresh();
        assert!(wait(4, 60) < PACE[0]);
    }
}
