//! How a run ended, from its exit status and from who deleted it.

use jobgauge_model::{Cause, Ending, Job, Seconds, State};

use super::Dialect;
use super::attributes::{Attributes, BadRecord};
use super::exit_status::{TORQUE_OVER_CPU_TIME, TORQUE_OVER_LIMIT, TORQUE_OVER_WALLTIME, meaning};

/// The accounts that schedulers run under.
const SCHEDULERS: [&str; 4] = ["root", "maui", "moab", "Scheduler"];

/// What a record says of the end.
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub dialect: Dialect,
    pub status: Option<i32>,
    cpu_time_limit: Option<Seconds>,
}

impl Exit {
    pub fn of(attributes: &Attributes) -> Result<Self, BadRecord> {
        Ok(Self {
            dialect: attributes.dialect(),
            status: attributes.parsed("Exit_status", "a number", |value| value.parse().ok())?,
            cpu_time_limit: attributes.duration("Resource_List.cput")?,
        })
    }

    /// Sets the state and ending of a finished job. `deleted_by` is `user@host`, or empty where
    /// the record does not say who.
    pub fn settle(self, job: &mut Job, deleted_by: Option<&str>) {
        (job.state, job.ending) = match self.status {
            Some(status @ ..0) => self.ended_by_pbs(status, job),
            // Torque gives a job that was deleted in the queue a status, usually 0.
            _ if !job.has_run() => (State::Cancelled, Ending::default()),
            Some(0) => (State::Completed, exited(0)),
            Some(status) => (State::Failed, exited(status)),
            None => (State::Unknown, Ending::default()),
        };
        if let Some(requestor) = deleted_by {
            self.note_deletion(job, requestor);
        }
    }

    fn ended_by_pbs(self, status: i32, job: &Job) -> (State, Ending) {
        let over_cpu_time =
            self.cpu_time_limit.zip(job.used.cpu).is_some_and(|(limit, used)| used > limit);
        let over_walltime =
            job.allocated.time_limit.zip(job.elapsed).is_some_and(|(limit, ran)| ran >= limit);
        let meant = match (self.dialect, status) {
            (Dialect::Torque, TORQUE_OVER_LIMIT) if over_walltime => TORQUE_OVER_WALLTIME,
            (Dialect::Torque, TORQUE_OVER_LIMIT) if over_cpu_time => TORQUE_OVER_CPU_TIME,
            _ => status,
        };
        let meaning = meaning(self.dialect, meant);
        let remark = format!("exit status {status}: {}", meaning.words);
        (
            meaning.state,
            Ending { cause: meaning.cause, remark: Some(remark.into()), ..Ending::default() },
        )
    }

    /// Maui and Moab enforce limits by deleting the job, just as a person would.
    fn note_deletion(self, job: &mut Job, requestor: &str) {
        let who = requestor.split('@').next().unwrap_or_default();
        let by_another = !who.is_empty() && job.user.as_deref() != Some(who);
        let over_memory = job.allocated.mem.is_some_and(|limit| job.used.mem_peak > Some(limit));
        let has_own_reason = self.status.is_some_and(|status| status < 0) && job.state.is_failure();
        if has_own_reason {
            return;
        }
        job.state = if by_another && reached_walltime(job) {
            State::Timeout
        } else if by_another && over_memory && SCHEDULERS.contains(&who) {
            job.ending.cause = Some(Cause::SomeLimit);
            State::Failed
        } else {
            State::Cancelled
        };
        if !who.is_empty() {
            add_remark(job, &format!("deleted by {requestor}"));
        }
    }
}

/// The scheduler's clock starts a little before the node's, which measures the walltime.
pub fn reached_walltime(job: &Job) -> bool {
    let Some((limit, ran)) = job.allocated.time_limit.zip(job.elapsed) else { return false };
    ran + (limit * 0.02).min(Seconds::MINUTE) >= limit
}

pub fn add_remark(job: &mut Job, words: &str) {
    job.ending.remark = Some(match job.ending.remark.take() {
        Some(earlier) => format!("{earlier}; {words}").into(),
        None => words.into(),
    });
}

/// PBS adds 256 to the signal that killed the script; a shell adds 128 to its command's.
fn exited(status: i32) -> Ending {
    let signal_above =
        |base: i32| u8::try_from(status - base).ok().filter(|n| (1..=64).contains(n));
    Ending {
        exit_code: Some(status),
        signal: signal_above(256),
        step_signal: signal_above(128).filter(|signal| *signal < 32),
        ..Ending::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pbs::testing::{end, line, the_job};

    const PRO: &str = "run_count=1";
    const AT_LIMIT: &str = "resources_used.walltime=01:00:20";

    fn ended(status: i32, more: &str) -> Job {
        the_job(&end(600, "1", &format!("Exit_status={status} {more}")))
    }

    fn deleted(requestor: &str, status: i32, more: &str) -> Job {
        let deletion = line(590, 'D', "1", &format!("requestor={requestor}@head"));
        the_job(&(deletion + &end(600, "1", &format!("Exit_status={status} {more}"))))
    }

    #[test]
    fn a_negative_status_means_what_its_dialect_says() {
        let over_cput = "Resource_List.cput=00:01:00 resources_used.cput=70";
        for (status, more, state, cause) in [
            (-11, "", State::Timeout, None),
            (-11, PRO, State::Requeued, None),
            (-10, "", State::OutOfMemory, None),
            (-10, AT_LIMIT, State::Timeout, None),
            (-10, over_cput, State::Failed, Some(Cause::CpuTimeLimit)),
            (-10, PRO, State::Failed, Some(Cause::NotLaunched)),
            (-14, "", State::Failed, Some(Cause::NotLaunched)),
            (-14, PRO, State::NodeFail, None),
            (-25, PRO, State::Failed, Some(Cause::TooManyCores)),
            (-27, PRO, State::OutOfMemory, None),
            (i32::MIN, PRO, State::Failed, None),
        ] {
            let Job { state: found, ending, .. } = ended(status, more);
            assert_eq!(
                (found, ending.cause, ending.exit_code),
                (state, cause, None),
                "{status} {more}"
            );
            assert!(ending.remark.unwrap().starts_with(&format!("exit status {status}: ")));
        }
    }

    #[test]
    fn signals_are_told_from_exit_codes() {
        let signals = [1, 139, 255, 265]
            .map(|status| ended(status, "").ending)
            .map(|e| (e.signal, e.step_signal));
        assert_eq!(signals, [(None, None), (None, Some(11)), (None, None), (Some(9), None)]);
    }

    #[test]
    fn a_kill_without_a_deletion_is_left_to_the_analysis() {
        assert_eq!(ended(271, AT_LIMIT).state, State::Failed);
    }

    #[test]
    fn a_deletion_cancels_unless_it_enforced_a_limit() {
        let over_memory = "Resource_List.mem=1gb resources_used.mem=2gb";
        for (requestor, status, more, state) in [
            ("ann", 271, "", State::Cancelled),
            ("ann", 0, "", State::Cancelled),
            ("ann", 271, AT_LIMIT, State::Cancelled),
            ("ann", -11, AT_LIMIT, State::Timeout),
            ("root", 271, "", State::Cancelled),
            ("root", 271, AT_LIMIT, State::Timeout),
            ("maui", 271, over_memory, State::Failed),
        ] {
            assert_eq!(
                deleted(requestor, status, more).state,
                state,
                "{requestor} {status} {more}"
            );
        }
        assert_eq!(deleted("root", 271, "").ending.remark.as_deref(), Some("deleted by root@head"));
    }
}
