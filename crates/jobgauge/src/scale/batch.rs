//! Runs a command at several sizes as batch jobs.

use jobgauge_model::{Bytes, Resources, Scheduler, Seconds, Text, count};
use jobgauge_schedulers::{
    BatchSystem, Host, Invocation, JobRef, Outcome, Submission, Work, await_end, batch_system,
};
use jobgauge_site::{Config, prepare};
use jobgauge_study::scaling::SizeUnit;

use super::{Args, Found, jobs};
use crate::console::{complain, print};
use crate::host::this_host;
use crate::options::time_limit;
use crate::scheduler::choose;
use crate::submit::wording;

const MOST_JOBS: usize = 200;

#[derive(clap::Args)]
#[command(next_help_heading = "Running it as batch jobs")]
#[group(skip)]
pub struct Flags {
    /// Submit each run as a job, and wait for all; --project then names the project to charge
    #[arg(long, requires_all = ["command", "cpus"], conflicts_with_all = ["warmup", "show_output"])]
    pub submit: bool,

    /// Larger sizes get as many nodes as they need [default: every job gets one node]
    #[arg(long, value_name = "N", requires = "submit", value_parser = clap::value_parser!(u32).range(1..))]
    cpus_per_node: Option<u32>,

    /// Each job's memory, such as 16G
    #[arg(long, value_name = "SIZE", requires = "submit")]
    mem: Option<Bytes>,

    /// Each job's time limit, which must do for the smallest size
    #[arg(long, value_name = "DURATION", requires = "submit", value_parser = time_limit)]
    time: Option<Seconds>,

    /// The queue or partition
    #[arg(long, visible_alias = "partition", value_name = "NAME", requires = "submit")]
    queue: Option<String>,

    /// A word for the scheduler's own command, such as --native=--exclusive; repeatable
    #[arg(long, value_name = "WORD", requires = "submit", allow_hyphen_values = true)]
    native: Vec<String>,

    /// Print the scheduler's commands, and submit nothing
    #[arg(long, requires = "submit")]
    pub dry_run: bool,
}

/// The job for one size.
struct Planned {
    size: u32,
    submission: Submission,
    native: Invocation,
}

/// Each size's command once.
pub fn rehearse(args: &Args, config: &Config) -> Result<(), String> {
    let host = this_host(config);
    let planned = plan(args, choose(config, &host, None)?, config, &host)?;
    print(true, |out, _| planned.iter().try_for_each(|one| writeln!(out, "{}", one.native)))
}

pub fn measure(args: &Args, config: &Config) -> Result<Found, String> {
    let host = this_host(config);
    let scheduler = choose(config, &host, None)?;
    let (system, planned) = (batch_system(scheduler), plan(args, scheduler, config, &host)?);
    let submitted = submit_all(&planned, args.running.runs, system, &host)?;
    let ids = submitted.iter().map(|(id, _)| &**id).collect::<Vec<_>>().join(",");
    let later = format!("`jobgauge scale {ids}{}`", if args.weak { " --weak" } else { "" });
    let jobs = count(submitted.len() as u64, "job");
    complain(&format!(
        "waiting for {jobs}. They go on if you stop this, and {later} gives the result."
    ));

    let mut runs = Vec::new();
    for (id, size) in &submitted {
        match await_end(system, id, &host)
            .map_err(|error| format!("{error}\nTry {later} later."))?
        {
            Outcome::Stuck(why) => {
                complain(&format!("job {id} cannot start, and is still in the queue: {why}"))
            }
            Outcome::Ended(reading) if reading.runs.is_empty() => {
                complain(&format!("the scheduler has no record of job {id}"))
            }
            Outcome::Ended(reading) => {
                runs.extend(reading.runs.into_iter().map(|run| (run, *size)))
            }
        }
    }
    runs.iter_mut().for_each(|(run, _)| prepare(run, config));
    Ok(jobs::of(runs.iter().map(|(run, size)| (&run.job, Some(*size))), SizeUnit::Core, &[]))
}

/// Before anything is submitted, so that a size which the site cannot give costs nothing.
fn plan(
    args: &Args,
    scheduler: Scheduler,
    config: &Config,
    host: &Host,
) -> Result<Vec<Planned>, String> {
    let planned = |size| {
        let mut submission = submission(args, size);
        wording::adopt(&mut submission, None, scheduler, config)?;
        let native = batch_system(scheduler).submission(&submission, host);
        Ok(Planned { size, native: native.map_err(|error| error.to_string())?, submission })
    };
    let named =
        |size| planned(size).map_err(|why: String| format!("on {}: {why}", count(size, "core")));
    args.running.sizes(Vec::new())?.into_iter().map(named).collect()
}

/// The ids, each with its size. The largest goes first, since it is the likeliest to be refused.
fn submit_all(
    planned: &[Planned],
    runs: u32,
    system: &dyn BatchSystem,
    host: &Host,
) -> Result<Vec<(Text, u32)>, String> {
    let total = planned.len() * runs as usize;
    if total > MOST_JOBS {
        return Err(format!("that would be {total} jobs, and {MOST_JOBS} is the limit"));
    }
    let mut submitted = Vec::new();
    for &Planned { size, ref submission, .. } in planned.iter().rev().cycle().take(total) {
        match system.submit(submission, host) {
            Ok(job) => submitted.push((job.id, size)),
            Err(error) => {
                let undone = withdraw(&submitted, system, host);
                return Err(format!("on {}: {error}{undone}", count(size, "core")));
            }
        }
    }
    Ok(submitted)
}

/// Half a study would only cost core-hours. Says what became of its jobs.
fn withdraw(submitted: &[(Text, u32)], system: &dyn BatchSystem, host: &Host) -> String {
    let jobs: Vec<_> = submitted.iter().filter_map(|(id, _)| JobRef::parse(id)).collect();
    if jobs.is_empty() {
        return String::new();
    }
    let ids = submitted.iter().map(|(id, _)| &**id).collect::<Vec<_>>().join(", ");
    match system.cancellation(&jobs, host).run(host) {
        Ok(_) => format!("\nCancelled the jobs that were submitted before it: {ids}"),
        Err(error) => {
            format!("\nCould not cancel the jobs that were submitted before it ({ids}): {error}")
        }
    }
}

fn submission(args: &Args, size: u32) -> Submission {
    let (running, flags) = (&args.running, &args.batch);
    let mut submission = Submission::new(Work::Command(running.words(size)));
    let options = &mut submission.options;
    options.resources = Resources {
        nodes: flags.cpus_per_node.map(|each| size.div_ceil(each)),
        cpus: Some(size),
        gpus: None,
        mem: flags.mem,
        time_limit: flags.time,
    };
    options.tasks = running.ranks.then_some(size);
    options.env =
        running.env(size).into_iter().map(|(name, value)| (name.into(), Some(value))).collect();
    options.project = args.filters.project.first().cloned();
    options.queue.clone_from(&flags.queue);
    options.native.clone_from(&flags.native);
    submission
}
