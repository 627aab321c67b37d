//! `jobgauge cancel`

use std::collections::BTreeMap;

use jobgauge_model::Scheduler;
use jobgauge_render::text::harmless;
use jobgauge_schedulers::{BatchSystem, Host, JobRef, batch_system};

use crate::console::print_line;
use crate::host::this_host;
use crate::options::Site;
use crate::queue::own_jobs_named;
use crate::scheduler::choose;

#[derive(clap::Args)]
pub struct Args {
    /// A job or array (4711), a task (4711_3, 4711.3 or 4711[3]), a range of tasks (4711_3-9), or
    /// the name of jobs of yours, in which * stands for any text
    #[arg(value_name = "JOB", required_unless_present = "name")]
    jobs: Vec<String>,

    /// Your jobs of this name, also if it looks like an id; repeatable
    #[arg(long)]
    name: Vec<String>,

    /// Print the scheduler's command, and cancel nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    site: Site,
}

pub fn main(args: &Args) -> Result<(), String> {
    let config = args.site.config()?;
    let host = this_host(&config);
    let scheduler = choose(&config, &host, None)?;
    let system = batch_system(scheduler);
    let (mut chosen, mut names) =
        (Vec::new(), Vec::from_iter(args.name.iter().map(String::as_str)));
    for word in &args.jobs {
        match JobRef::parse_list(word, scheduler)? {
            jobs if jobs.is_empty() => names.push(word),
            jobs => chosen.extend(jobs),
        }
    }
    let by_id = |(job, label)| (as_known(job, scheduler, &host), label);
    let mut chosen: Vec<_> = chosen.into_iter().map(by_id).collect();
    chosen.extend(named(&names, system, &host)?);
    let (jobs, labels): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
    let native = system.cancellation(&jobs, &host);
    if args.dry_run {
        return print_line(native);
    }
    native.run(&host).map_err(|error| match jobs.len() {
        1 => error.to_string(),
        _ => format!("{error}\nIt was asked to cancel {}.", labels.join(", ")),
    })?;
    labels.iter().try_for_each(|label| print_line(format_args!("cancelled {}", harmless(label))))
}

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
