//! `jobgauge cancel`

use jobgauge_render::text::harmless;
use jobgauge_schedulers::{JobRef, batch_system};

use crate::console::print_line;
use crate::host::this_host;
use crate::options::Site;
use crate::queued::{as_known, named};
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
