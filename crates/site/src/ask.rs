//! Asks the scheduler that this host has.

use std::time::Duration;

use jiff::SignedDuration;
use jobgauge_model::{Job, Reading, Scheduler, State};
use jobgauge_schedulers::{BatchSystem, Host, Query, batch_system};

use crate::GatherError;

/// How far back "recent" reaches, and how far around a job its siblings are looked for.
pub const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Siblings only refine the advice, so nobody should wait long for them.
const SIBLINGS_TIMEOUT: Duration = Duration::from_secs(5);

/// A host can have the commands of two schedulers, so each is tried until one has jobs.
pub fn ask(query: &Query, only: Option<Scheduler>, host: &Host) -> Result<Reading, GatherError> {
    let systems = Scheduler::ALL.into_iter().filter(|s| only.is_none_or(|only| only == *s));
    let (mut empty, mut errors) = (None, Vec::new());
    for system in systems.map(batch_system).filter(|system| system.is_installed(host)) {
        match system.ask(query, host) {
            Ok(reading) if reading.runs.is_empty() => empty = empty.or(Some(reading)),
            Ok(mut reading) => {
                if !query.ids.is_empty() {
                    add_siblings(system, host, &mut reading);
                }
                return Ok(reading);
            }
            Err(error) => errors.push(error),
        }
    }
    match empty {
        Some(reading) => Ok(reading),
        None if errors.is_empty() => Err(GatherError::NoScheduler),
        None => Err(GatherError::Ask(errors)),
    }
}

/// An array brings its own siblings. Those of other jobs are among their owners' runs of the time.
fn add_siblings(system: &dyn BatchSystem, host: &Host, reading: &mut Reading) {
    let has_ended = |job: &&Job| !job.state.is_active() && job.state != State::Cancelled;
    let jobs = reading.runs.iter().map(|run| &run.job).filter(has_ended);
    let jobs: Vec<_> = jobs.filter(|job| job.array.is_none() && job.name.is_some()).collect();
    let mut users: Vec<String> =
        jobs.iter().filter_map(|job| Some(job.user.as_deref()?.into())).collect();
    users.sort_unstable();
    users.dedup();
    let starts = || jobs.iter().filter_map(|job| job.start);
    let since = starts().min().and_then(|first| first.checked_sub(RECENT).ok());
    let until = starts().max().and_then(|last| last.checked_add(RECENT).ok());
    if users.is_empty() || since.is_none() {
        return;
    }
    let query = Query { ids: Vec::new(), users, since, until: until.filter(|at| *at < host.now) };
    let hurried = Host { timeout: host.timeout.min(SIBLINGS_TIMEOUT), ..host.clone() };
    // Without an answer the job is judged alone, and its verdict says that it had no siblings.
    if let Ok(more) = system.ask(&query, &hurried) {
        let known: foldhash::HashSet<_> =
            reading.runs.iter().map(|run| run.job.id.clone()).collect();
        reading.runs.extend(more.runs.into_iter().filter(|run| !known.contains(&run.job.id)));
    }
}
