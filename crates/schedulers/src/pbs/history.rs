//! One job's accounting records, in any order, put together into its runs.

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jobgauge_model::{Job, Reading, Seconds, State, Text};

use super::attributes::{Attributes, BadRecord};
use super::ending::{Exit, add_remark};
use super::job_id::JobId;
use super::record::unknown_job;

/// A run that would be this far past its walltime has ended, in a file that was not given.
const OVERDUE: Seconds = Seconds::DAY;

#[derive(Clone)]
pub enum Event {
    Queued(Box<Job>),
    Run(Stage, Box<Job>, Exit),
    /// Torque's R record, which has no fields.
    Rerun,
    /// By `user@host`.
    Deleted(Text),
    Aborted(Text),
    UnreadableEnd,
}

/// How far a record follows a run. A later stage repeats all that an earlier one says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Started,
    Requeued,
    Ended,
}

impl Event {
    pub fn run(stage: Stage, job: Job, attributes: &Attributes) -> Result<Self, BadRecord> {
        Ok(Self::Run(stage, Box::new(job), Exit::of(attributes)?))
    }

    fn remark(&self) -> Option<String> {
        match self {
            Self::Deleted(by) if !by.is_empty() => Some(format!("deleted by {by}")),
            Self::Aborted(why) if why.is_empty() => Some("aborted by the server".into()),
            Self::Aborted(why) => Some(format!("aborted by the server: {why}")),
            _ => None,
        }
    }
}

/// Records without a `start` are matched to runs by their stamps, which share the server's clock.
#[derive(Default)]
pub struct History {
    queued: Option<(DateTime, Box<Job>)>,
    runs: Vec<Run>,
    /// The events that carry no job.
    notes: Vec<(DateTime, Event)>,
}

struct Run {
    stage: Stage,
    job: Box<Job>,
    exit: Exit,
    opened: DateTime,
    /// Of the record that it comes from.
    stamp: DateTime,
}

impl History {
    pub fn add(&mut self, stamp: DateTime, event: Event) {
        match event {
            // A routing queue passes the job on, so the last queue is its own.
            Event::Queued(job) => {
                if self.runs.is_empty() && self.queued.as_ref().is_none_or(|(at, _)| *at <= stamp) {
                    self.queued = Some((stamp, job));
                }
            }
            Event::Run(stage, job, exit) => {
                let opened =
                    match job.start.map(|start| job.end.unwrap_or(start).duration_since(start)) {
                        Some(ran) => stamp.saturating_sub(ran.max(SignedDuration::ZERO)),
                        None => DateTime::MIN,
                    };
                self.queued = None;
                let mut run = Run { stage, job, exit, opened, stamp };
                if !self.runs.last_mut().is_some_and(|last| last.absorb(&mut run)) {
                    self.runs.push(run);
                }
            }
            note => self.notes.push((stamp, note)),
        }
    }

    /// Deleting an array is logged once, under its parent.
    pub fn share_deletions(&mut self, array: &Self) {
        self.notes.extend(array.notes.iter().cloned());
    }

    pub fn finish(mut self, id: &JobId, log_end: DateTime, zone: &TimeZone, reading: &mut Reading) {
        self.notes.sort_by_key(|(stamp, _)| *stamp);
        if self.runs.is_empty() {
            reading.runs.extend(self.never_started(id, zone).map(Into::into));
            return;
        }
        self.runs.sort_by_key(|run| run.job.start.or(run.job.end));
        self.runs.dedup_by(|later, earlier| earlier.absorb(later));
        let mut notes = &self.notes[..];
        let mut runs = self.runs.into_iter().peekable();
        while let Some(run) = runs.next() {
            let next_start = runs.peek().map(|next| next.opened.max(run.stamp));
            let own = notes.partition_point(|(at, _)| next_start.is_none_or(|next| *at <= next));
            let (own, later) = notes.split_at(own);
            let own = &own[own.partition_point(|(at, _)| *at < run.opened)..];
            notes = later;
            reading.push(run.into_job(own, next_start.is_some(), log_end));
        }
    }

    fn never_started(self, id: &JobId, zone: &TimeZone) -> Option<Job> {
        let local = |stamp| zone.to_timestamp(stamp).ok();
        let (stamp, job) = self.queued.map(|(stamp, job)| (stamp, *job)).unzip();
        let was_queued = job.is_some();
        let mut job = job.unwrap_or_else(|| unknown_job(id));
        job.submit = job.submit.or_else(|| local(stamp?));
        job.state = State::Pending;
        for (stamp, note) in &self.notes {
            match note {
                Event::UnreadableEnd if !was_queued => return None,
                Event::UnreadableEnd => job.state = State::Unknown,
                Event::Deleted(_) | Event::Aborted(_) if job.state == State::Pending => {
                    (job.state, job.end) = (State::Cancelled, local(*stamp));
                    job.ending.remark = note.remark().map(Into::into);
                }
                _ => {}
            }
        }
        Some(job)
    }
}

impl Run {
    /// Whether `other` is the same run. If so, `self` becomes the fuller of the two records.
    fn absorb(&mut self, other: &mut Self) -> bool {
        let identity = |run: &Self| run.job.start.or(run.job.submit);
        let fullness = |run: &Self| (run.stage, run.exit.status.is_some(), run.stamp);
        let is_same = identity(self) == identity(other);
        if is_same && fullness(other) > fullness(self) {
            std::mem::swap(self, other);
        }
        is_same
    }

    fn into_job(self, notes: &[(DateTime, Event)], ran_again: bool, log_end: DateTime) -> Job {
        if self.stage == Stage::Started {
            return self.without_end(notes, ran_again, log_end);
        }
        let mut job = *self.job;
        // Torque keeps finished jobs for a while, and logs their deletion too.
        let notes = notes.iter().take_while(|(at, _)| *at <= self.stamp).map(|(_, note)| note);
        let deleted_by = notes.clone().find_map(|note| match note {
            Event::Deleted(by) => Some(by.as_str()),
            _ => None,
        });
        self.exit.settle(&mut job, deleted_by);
        let abort = notes.filter(|note| matches!(note, Event::Aborted(_))).find_map(Event::remark);
        if let Some(remark) = abort {
            add_remark(&mut job, &remark);
        }
        if self.stage == Stage::Requeued && job.state != State::NodeFail {
            job.state = State::Requeued;
        }
        job
    }

    /// A start, and at most a note of what became of it.
    fn without_end(self, notes: &[(DateTime, Event)], ran_again: bool, log_end: DateTime) -> Job {
        let mut job = *self.job;
        let since_start = |stamp: DateTime| stamp.duration_since(self.opened);
        // A rerun in the very second of this start is the end of the run before it.
        let is_own = |(at, note): &&(_, Event)| *at > self.opened || !matches!(note, Event::Rerun);
        let Some((stamp, note)) = notes.iter().find(is_own) else {
            let age = Seconds(since_start(log_end).as_secs_f64());
            let is_overdue = job.allocated.time_limit.is_some_and(|limit| age > limit + OVERDUE);
            job.state = match (ran_again, is_overdue) {
                (true, _) => State::Requeued,
                (false, true) => State::Unknown,
                (false, false) => State::Running,
            };
            return job;
        };
        job.end = job.start.and_then(|start| start.checked_add(since_start(*stamp)).ok());
        job.elapsed = Some(Seconds(since_start(*stamp).as_secs_f64()));
        match note {
            Event::Deleted(by) => self.exit.settle(&mut job, Some(by)),
            Event::Aborted(_) => {
                (job.state, job.ending.remark) = (State::Failed, note.remark().map(Into::into));
            }
            Event::Rerun => job.state = State::Requeued,
            _ => job.state = State::Unknown,
        }
        job
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pbs::testing::{EPOCH, end, line, start, the_job};
    use crate::testing::{jobs, seeded};

    fn outcomes(log: &[String]) -> Vec<(String, State, Option<f64>)> {
        let jobs = jobs(&log.concat()).into_iter();
        jobs.map(|job| (job.id.into(), job.state, job.elapsed.map(|ran| ran.0))).collect()
    }

    /// Torque reruns it twice, and its owner deletes the third run.
    fn troubled_job() -> Vec<String> {
        let last = format!("user=ann start={} end={} Exit_status=271", EPOCH + 900, EPOCH + 990);
        vec![
            line(0, 'Q', "1", "queue=batch"),
            start(0, "1"),
            line(300, 'R', "1", ""),
            start(300, "1"),
            start(900, "1"),
            line(980, 'D', "1", "requestor=ann@login"),
            line(990, 'E', "1", &last),
        ]
    }

    #[test]
    fn each_rerun_is_an_entry() {
        let expected = [
            (State::Requeued, Some(300.0)),
            (State::Requeued, None),
            (State::Cancelled, Some(90.0)),
        ];
        assert_eq!(
            outcomes(&troubled_job()),
            expected.map(|(state, ran)| ("1".into(), state, ran))
        );
    }

    #[test]
    fn a_rerun_does_not_end_the_start_that_follows_it() {
        assert_eq!(the_job(&(line(0, 'R', "1", "") + &start(0, "1"))).state, State::Running);
    }

    #[test]
    fn pbs_pros_second_rerun_record_adds_nothing() {
        let rerun = |more| end(60, "1", more).replace(";E;", ";R;");
        let job = the_job(
            &[start(0, "1"), rerun("Exit_status=-3 run_count=1"), rerun("run_count=1")].concat(),
        );
        assert_eq!(job.state, State::Requeued);
        assert!(job.ending.remark.unwrap().contains("could not be started"));
    }

    #[test]
    fn a_job_deleted_in_the_queue_never_ran() {
        let (queued, deleted) =
            (line(0, 'Q', "1", "queue=batch"), line(9, 'D', "1", "requestor=ann@login"));
        let torques_end =
            line(9, 'E', "1", &format!("user=ann start=0 end={} Exit_status=0", EPOCH + 9));
        for log in [[&*queued, &deleted, ""], [&*queued, &deleted, &torques_end]] {
            let job = the_job(&log.concat());
            assert_eq!(
                (job.state, job.has_run(), job.ending.exit_code),
                (State::Cancelled, false, None)
            );
            assert_eq!(job.ending.remark.as_deref(), Some("deleted by ann@login"));
        }
    }

    #[test]
    fn deleting_an_array_cancels_only_its_unfinished_tasks() {
        let log = [
            end(30, "7[1]", "Exit_status=0"),
            line(50, 'D', "7[]", "requestor=ann@login"),
            end(60, "7[2]", "Exit_status=271"),
            end(60, "7[]", "Exit_status=2"),
            end(60, "8", "Exit_status=271"),
        ];
        let expected = [
            ("7[1]", State::Completed, 30.0),
            ("7[2]", State::Cancelled, 60.0),
            ("8", State::Failed, 60.0),
        ];
        assert_eq!(outcomes(&log), expected.map(|(id, state, ran)| (id.into(), state, Some(ran))));
    }

    #[test]
    fn a_start_without_an_end_runs_until_it_is_long_overdue() {
        let state_after =
            |seconds| the_job(&(start(0, "1") + &line(seconds, 'L', "license", ""))).state;
        assert_eq!([1800, 200_000].map(state_after), [State::Running, State::Unknown]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn order_and_repetition_do_not_matter(
            log in Just([troubled_job(), troubled_job()].concat()).prop_shuffle()
        ) {
            prop_assert_eq!(outcomes(&log), outcomes(&troubled_job()));
        }
    }
}
