//! The schedulers that this process can give orders to.

use std::sync::OnceLock;

use jiff::Timestamp;
use jobgauge_model::{DEFAULT_CLUSTER, Job, Scheduler, State, Text};
use jobgauge_schedulers::{Host, Invocation, JobRef, batch_system};
use jobgauge_site::follow::Follower;

/// A followed scheduler, with the environment of its `[[follow]]` table.
pub struct Reach {
    scheduler: Scheduler,
    host: Host,
    cluster: OnceLock<Text>,
}

impl Reach {
    pub fn of(follower: &Follower) -> Self {
        let cluster = follower.cluster.clone().map(OnceLock::from).unwrap_or_default();
        Self { scheduler: follower.scheduler, host: follower.host.clone(), cluster }
    }

    /// It may have to ask the scheduler for its cluster's name, and is false if there is no answer.
    pub(super) fn has(&self, job: &Job) -> bool {
        if job.scheduler != Some(self.scheduler) {
            return false;
        }
        if self.cluster.get().is_none()
            && let Ok(name) = batch_system(self.scheduler).watch().cluster_name(&self.host)
        {
            self.cluster.get_or_init(|| name.unwrap_or(DEFAULT_CLUSTER.into()));
        }
        self.cluster.get().is_some_and(|cluster| job.cluster.as_ref() == Some(cluster))
    }

    /// The command that cancels this run and no other, if the scheduler says just now that it still
    /// runs. Otherwise, why not.
    pub(super) fn cancellation(&self, job: &Job) -> Result<Invocation, String> {
        let system = batch_system(self.scheduler);
        let host = Host { now: Timestamp::now(), ..self.host.clone() };
        let target = alone(job, self.scheduler).ok_or("its id names more than this run")?;
        let users = Vec::from_iter(job.user.as_deref().map(String::from));
        let listing = system.queue(&users, &host).map_err(|error| error.to_string())?;
        let is_hit = |other: &&Job| match job.array {
            Some(_) => other.id == job.id,
            None => target.is_family_of(other),
        };
        let hit: Vec<_> = listing.jobs.iter().map(|queued| &queued.job).filter(is_hit).collect();
        let identity = |job: &Job| (job.id.clone(), job.user.clone(), job.start, job.state);
        match hit[..] {
            [only] if identity(only) == identity(job) && only.state == State::Running => {
                Ok(system.cancellation(&[target], &host))
            }
            _ => Err("the scheduler no longer lists this very run as running".into()),
        }
    }

    pub(super) fn run(&self, command: &Invocation) -> Result<(), String> {
        command.run(&self.host).map(drop).map_err(|error| error.to_string())
    }
}

/// `None` for a range of tasks, and for a part of a heterogeneous job, which ends with the others.
pub(super) fn alone(job: &Job, scheduler: Scheduler) -> Option<JobRef> {
    let target = JobRef::parse_for(&job.id, scheduler).filter(|_| !job.id.contains(['+', '-']))?;
    let is_number = job.id.bytes().all(|byte| byte.is_ascii_digit());
    let is_single = job.array.map_or(is_number, |task| task.index.is_some() && !is_number);
    is_single.then_some(target)
}

#[test]
fn only_an_id_of_one_run_is_a_target() {
    use jobgauge_model::ArrayTask;
    let task = |index| Some(ArrayTask { parent: 7, index });
    for (id, array, is_target) in [
        ("7", None, true),
        ("7_3", task(Some(3)), true),
        ("7", task(Some(3)), false),
        ("7_[1-3]", task(None), false),
        ("7+1", None, false),
        ("--user=ann", None, false),
    ] {
        let job = Job { id: id.into(), array, ..Job::default() };
        assert_eq!(alone(&job, Scheduler::Slurm).is_some(), is_target, "{id}");
    }
}
