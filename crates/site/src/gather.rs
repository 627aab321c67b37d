//! From what the user asked for to the evidence for it.

use std::io;
use std::path::PathBuf;

use foldhash::HashMap;
use jobgauge_analysis::{Analysis, Policy};
use jobgauge_model::{
    Evidence, Job, JobOutput, Reading, Resources, Scheduler, Skipped, Source, Verdict,
};
use jobgauge_schedulers::{AskError, Host, Query};

use crate::files::{Archived, Files, Progress};
use crate::filter::{self, Filter};
use crate::{Config, ask, job_output, merge};

/// Opening files is slow on a cluster's file system, so only so many outputs are read.
const MOST_OUTPUTS: usize = 200;
/// Series are large, so only this many runs keep theirs for drawing.
pub const MOST_RUNS_WITH_SERIES: usize = 20;

/// What a report is to be made of.
#[derive(Debug, Default)]
pub struct Order {
    /// With none, the scheduler is asked.
    pub from: Vec<PathBuf>,
    pub filter: Filter,
    /// Without this or a filter on ids, users or projects, the scheduler is asked for our own.
    pub all_users: bool,
    /// For what the records lack.
    pub allocation: Resources,
    pub job_output: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Gathered {
    /// Also those that are not reported: they count as siblings.
    pub runs: Vec<Evidence>,
    /// The positions of the runs that pass the filter.
    pub chosen: Vec<usize>,
    /// One for each run if they were judged on series that are not here, and otherwise none.
    pub verdicts: Vec<Verdict>,
    pub skipped: Vec<Skipped>,
    /// The ids that were asked for and are not there.
    pub missing: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum GatherError {
    #[error("no scheduler found: none of sacct, qacct and qstat is on the PATH")]
    NoScheduler,
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Ask(Vec<AskError>),
    #[error("{0}")]
    Server(String),
    #[error("no job could be read")]
    NothingReadable(Vec<Skipped>),
    #[error("the input holds no jobs; sacct shows only today's unless given -S or -j")]
    NoJobs,
    #[error("cannot tell who you are; name the user with -u")]
    UnknownUser,
    #[error("{}: {error}", .path.display())]
    JobOutput { path: PathBuf, error: io::Error },
    #[error("--job-output is one job's, but several are chosen; add that job's id")]
    OutputOfWhich,
}

pub fn gather(
    order: &Order,
    config: &Config,
    host: &Host,
    progress: &dyn Progress,
) -> Result<Gathered, GatherError> {
    let mut filter = order.filter.clone();
    let mut with_series = 0;
    let Reading { mut runs, skipped } = if order.from.is_empty() {
        let mut reading = ask::ask(&query(order, host, &mut filter)?, config.scheduler, host)?;
        merge::drop_repeats(&mut reading.runs);
        reading
    } else {
        read(&order.from, config, progress, None, &mut |run| {
            let is_wanted = filter.matches_whatever_its_state(&run.job);
            with_series += usize::from(is_wanted && !run.timelines.is_empty());
            if !is_wanted || with_series > MOST_RUNS_WITH_SERIES {
                run.timelines = Vec::new();
            }
        })?
    };
    let wanted = |run: &&mut Evidence| filter.matches_whatever_its_state(&run.job);
    attach_outputs(runs.iter_mut().filter(wanted).collect(), order, host)?;
    for run in &mut runs {
        run.job.allocated = run.job.allocated.or(order.allocation);
        prepare(run, config);
    }
    let chosen: Vec<_> = (0..runs.len()).filter(|run| filter.matches(&runs[*run].job)).collect();
    let missing = filter::unmatched(&filter.ids, &runs);
    let verdicts = match with_series > MOST_RUNS_WITH_SERIES {
        true => judge_on_all_series(&runs, &chosen, &order.from, config, progress),
        false => Vec::new(),
    };
    Ok(Gathered { runs, chosen, verdicts, skipped, missing })
}

/// Reads the archives again, and judges each chosen run while its series are at hand. The first
/// reading could not, because a verdict depends on siblings that come later.
fn judge_on_all_series(
    runs: &[Evidence],
    chosen: &[usize],
    paths: &[PathBuf],
    config: &Config,
    progress: &dyn Progress,
) -> Vec<Verdict> {
    let analysis = Analysis::new(runs, &config.policy);
    let mut unjudged: HashMap<_, _> =
        chosen.iter().map(|run| (runs[*run].job.key(), *run)).collect();
    let mut verdicts = vec![None; runs.len()];
    let mut judge = |again: &mut Evidence| {
        if let Some(run) = unjudged.remove(&again.job.key()) {
            let timelines = std::mem::take(&mut again.timelines);
            verdicts[run] = Some(analysis.verdict_with_series(run, timelines));
        }
    };
    Files::new(config, progress, &mut judge).revisit_archives(paths);
    for &run in chosen {
        verdicts[run].get_or_insert_with(|| analysis.report(run).verdict);
    }
    verdicts.into_iter().map(Option::unwrap_or_default).collect()
}

/// The distinct runs in files and folders. `on_series` may take an archived run's series as soon as
/// they are read, since a whole archive's would not fit in memory. With `aside`, archives are only
/// listed there.
pub fn read(
    paths: &[PathBuf],
    config: &Config,
    progress: &dyn Progress,
    mut aside: Option<&mut Archived>,
    on_series: &mut dyn FnMut(&mut Evidence),
) -> Result<Reading, GatherError> {
    let (mut reading, is_recognised) =
        Files::new(config, progress, on_series).read(paths, aside.as_deref_mut());
    merge::drop_repeats(&mut reading.runs);
    match reading.runs[..] {
        _ if aside.is_some_and(|archived| !archived.is_empty()) => Ok(reading),
        [] if is_recognised && reading.skipped.is_empty() => Err(GatherError::NoJobs),
        [] => Err(GatherError::NothingReadable(reading.skipped)),
        _ => Ok(reading),
    }
}

/// Adds what the site knows to a run's record, and settles how it ended. Comes before judging.
pub fn prepare(run: &mut Evidence, config: &Config) {
    assume_site_defaults(&mut run.job, config.scheduler, &config.policy);
    jobgauge_analysis::settle(run, &config.policy);
}

/// Narrows the filter alike, because a scheduler may answer with more than it was asked.
fn query(order: &Order, host: &Host, filter: &mut Filter) -> Result<Query, GatherError> {
    let mut since = filter.since;
    if filter.ids.is_empty() {
        if filter.users.is_empty() && filter.projects.is_empty() && !order.all_users {
            filter.users.push(user_name(host).ok_or(GatherError::UnknownUser)?);
        }
        since = since.or(filter.until.unwrap_or(host.now).checked_sub(ask::RECENT).ok());
    }
    Ok(Query { ids: filter.ids.clone(), users: filter.users.clone(), since, until: filter.until })
}

pub(crate) fn attach_outputs(
    mut runs: Vec<&mut Evidence>,
    order: &Order,
    host: &Host,
) -> Result<(), GatherError> {
    if let Some(path) = &order.job_output {
        let tail = job_output::tail(path)
            .map_err(|error| GatherError::JobOutput { path: path.clone(), error })?;
        if runs.iter().any(|run| run.job.id != runs[0].job.id) {
            return Err(GatherError::OutputOfWhich);
        }
        // A requeued job's file holds its last run.
        if let Some(last) = runs.into_iter().max_by_key(|run| run.job.start) {
            last.output = Some(Box::new(JobOutput { tail }));
        }
        return Ok(());
    }
    runs.retain(|run| run.job.files.is_some());
    let Some(me) = runs.first().and_then(|_| user_name(host)) else { return Ok(()) };
    runs.retain(|run| run.job.user.as_deref() == Some(&me));
    runs.sort_by_key(|run| (!run.job.state.is_failure(), std::cmp::Reverse(run.job.start)));
    for run in runs.into_iter().take(MOST_OUTPUTS) {
        run.output = job_output::of_own_job(&run.job, &me).map(Box::new);
    }
    Ok(())
}

/// The user whose rights this process has. `id` knows a site's LDAP names, and unlike `$USER` it
/// is right after `su`.
pub fn user_name(host: &Host) -> Option<String> {
    let asked = host.run("id", &["-un"]).ok().map(|mut name| name.read_to_end().trim().to_owned());
    asked.or_else(|| Some(host.login_name()?.into()))
}

fn assume_site_defaults(job: &mut Job, scheduler: Option<Scheduler>, policy: &Policy) {
    if job.source == Source::Recording {
        return;
    }
    job.scheduler = job.scheduler.or(scheduler);
    // Slurm records the default too, so there no limit means none. A longer run had another.
    let default = policy.settings(job).limits.default_time;
    let fits =
        |limit: &_| job.scheduler != Some(Scheduler::Slurm) && job.elapsed <= Some(*limit * 1.02);
    job.allocated.time_limit = job.allocated.time_limit.or(default.filter(fits));
}
