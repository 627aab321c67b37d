//! `jobgauge queue` and `jobgauge nodes`

use clap::ValueEnum;
use jobgauge_model::{Evidence, Queued, Text};
use jobgauge_render::{csv, json, text};
use jobgauge_schedulers::batch_system;
use jobgauge_site::{Filter, Reports, prepare};

use crate::console::{complain, list_skipped, print, print_line};
use crate::host::{this_host, this_user};
use crate::options::Site;
use crate::scheduler::choose;

#[derive(clap::Args)]
pub struct Args {
    /// Only these jobs, arrays or array tasks, whoever's they are
    #[arg(value_name = "JOBID", value_delimiter = ',')]
    ids: Vec<String>,

    /// These users' jobs [default: yours]
    #[arg(short, long, value_delimiter = ',')]
    user: Vec<String>,

    /// Everybody's jobs
    #[arg(short, long, alias = "all", conflicts_with = "user")]
    all_users: bool,

    /// These projects' (accounts') jobs
    #[arg(long, value_delimiter = ',')]
    project: Vec<String>,

    /// Jobs of this name, in which * stands for any text; repeatable
    #[arg(long)]
    name: Vec<String>,

    #[command(flatten)]
    view: View,
}

/// All that `nodes` takes.
#[derive(clap::Args)]
pub struct View {
    /// Only those in these queues (partitions)
    #[arg(short, long, visible_alias = "partition", value_delimiter = ',')]
    queue: Vec<String>,

    /// How to show them
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Draw with ASCII only [default: unless the locale is UTF-8]
    #[arg(long)]
    ascii: bool,

    /// Print the scheduler's command that this starts from, and do not run it
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    site: Site,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

pub fn main(Args { ids, user, all_users, project, name, view }: Args) -> Result<(), String> {
    let config = view.site.config()?;
    let host = this_host(&config);
    let system = batch_system(choose(&config, &host, None)?);
    let is_own = user.is_empty() && ids.is_empty() && project.is_empty() && !all_users;
    let users = if is_own { vec![this_user(&host)?] } else { user };
    if view.dry_run {
        return print_line(system.queue_command(&users));
    }
    let listing = system.queue(&users, &host).map_err(|error| error.to_string())?;
    list_skipped(&listing.skipped);
    let filter = Filter { ids, projects: project, names: name, ..Filter::default() };
    let mut jobs = listing.jobs;
    jobs.retain(|Queued { job, .. }| {
        filter.matches(job) && view.shows(job.partition.iter().flat_map(|list| list.split(',')))
    });
    // Stable, so that an array's tasks stay in the scheduler's order.
    jobs.sort_by_key(|Queued { job, .. }| {
        job.array.map(|task| task.parent).or(job.id.parse().ok())
    });
    let mut runs: Vec<_> = jobs.iter().map(|queued| Evidence::from(queued.job.clone())).collect();
    runs.iter_mut().for_each(|run| prepare(run, &config));
    let reports = Reports::new(&runs, (0..runs.len()).collect(), &config.policy);
    let entries: Vec<_> =
        jobs.into_iter().zip(reports.outlines().map(|it| it.verdict.efficiency)).collect();
    if entries.is_empty() && is_own && view.format == Format::Text {
        complain("none of your jobs is in the queue; --all-users shows everybody's");
    }
    print(view.ascii, |out, terminal| match view.format {
        Format::Text => text::write_queue(out, &entries, host.now, &host.zone, terminal),
        Format::Json => json::write_queue(out, &entries),
        Format::Csv => csv::write_queue(out, &entries),
    })
}

pub fn nodes(view: &View) -> Result<(), String> {
    let config = view.site.config()?;
    let host = this_host(&config);
    let system = batch_system(choose(&config, &host, None)?);
    if view.dry_run {
        return print_line(system.nodes_command());
    }
    let mut nodes = system.nodes(&host).map_err(|error| error.to_string())?;
    // A node of PBS that names no queue serves them all.
    nodes.retain(|node| {
        let queues = &node.status.partitions;
        queues.is_empty() || view.shows(queues.iter().map(Text::as_str))
    });
    print(view.ascii, |out, terminal| match view.format {
        Format::Text if nodes.is_empty() => writeln!(out, "No nodes."),
        Format::Text => text::write_nodes(out, &nodes, terminal),
        Format::Json => json::write_nodes(out, &nodes),
        Format::Csv => csv::write_nodes(out, &nodes),
    })
}

impl View {
    fn shows<'a>(&self, mut queues: impl Iterator<Item = &'a str>) -> bool {
        self.queue.is_empty() || queues.any(|queue| self.queue.iter().any(|it| it == queue))
    }
}
