//! The jobs in the queue that a user means by a name or an id.

use std::collections::BTreeMap;

use jobgauge_model::{Job, Scheduler, Text};
use jobgauge_schedulers::{BatchSystem, Host, JobRef, batch_system};
use jobgauge_site::Filter;

use crate::host::this_user;

/// The user's jobs and whole arrays of these names, each with its number and name.
pub fn named(
    patterns: &[&str],
    system: &dyn BatchSystem,
    host: &Host,
) -> Result<Vec<(JobRef, String)>, String> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let families = own_jobs_named(patterns, system, host)?.into_iter().filter_map(|job| {
        let family = JobRef::family_of(&job)?;
        let label = format!("{} \"{}\"", family.number, job.name?);
        Some((family.number, (family, label)))
    });
    Ok(families.collect::<BTreeMap<_, _>>().into_values().collect())
}

/// PBS knows an array only as `4711[]`. If it does not answer, the id stays as it was typed.
pub fn as_known(job: JobRef, scheduler: Scheduler, host: &Host) -> JobRef {
    if scheduler != Scheduler::Pbs {
        return job;
    }
    let left = batch_system(scheduler).remainder(&job, host).unwrap_or_default();
    job.as_seen_among(left.iter().map(|queued| &queued.job))
}

/// The user's own jobs in the queue that have any of these names, each of which must be found.
fn own_jobs_named(
    patterns: &[&str],
    system: &dyn BatchSystem,
    host: &Host,
) -> Result<Vec<Job>, String> {
    let users = vec![this_user(host)?];
    let listing = system.queue(&users, host).map_err(|error| error.to_string())?;
    let named = |patterns: &[&str]| {
        let names = patterns.iter().map(|pattern| pattern.to_string()).collect();
        Filter { names, users: users.clone(), ..Filter::default() }
    };
    let (any, jobs) =
        (named(patterns), listing.jobs.into_iter().map(|queued| with_arrays_name(queued.job)));
    let jobs: Vec<_> = jobs.filter(|job| any.matches(job)).collect();
    let is_found = |pattern: &str| {
        let filter = named(&[pattern]);
        jobs.iter().any(|job| filter.matches(job))
    };
    match patterns.iter().find(|pattern| !is_found(pattern)) {
        Some(pattern) => Err(format!("none of your jobs in the queue is named {pattern}")),
        None => Ok(jobs),
    }
}

/// Torque names each task `sweep-3`, but a name stands for the whole array.
fn with_arrays_name(mut job: Job) -> Job {
    let index =
        job.array.and_then(|task| task.index).filter(|_| job.scheduler == Some(Scheduler::Pbs));
    let of_array = || job.name.as_ref()?.strip_suffix(&format!("-{}", index?)).map(Text::from);
    job.name = of_array().or(job.name);
    job
}
