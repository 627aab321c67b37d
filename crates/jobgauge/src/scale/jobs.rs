//! Jobs on record as the runs of a study.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jobgauge_model::{Job, Seconds, Skipped, Text, count, text};
use jobgauge_site::{Config, Gathered, Reports};
use jobgauge_study::scaling::{Run, SizeUnit};
use jobgauge_study::{Caution, ran_to_its_end};

use super::{Args, Found};
use crate::console::list_skipped;
use crate::host::this_host;
use crate::lookup::find;
use crate::options::is_job_id;

/// Below this, a second of rounding is over 5 % of the time.
const COARSE: Seconds = Seconds(20.0);
const MOST_NAMES_SHOWN: usize = 3;

type Field = fn(&Job) -> &Option<Text>;

pub fn past(args: &Args, from: Vec<PathBuf>, config: &Config) -> Result<Found, String> {
    if let Some(word) = args.ids.iter().find(|id| from.is_empty() && !is_job_id(id)) {
        return Err(format!(
            "{word} is no job id. Put --from before a file, and -- before a command."
        ));
    }
    let unit = match args.size_column.as_ref().map(|name| name.to_lowercase()).as_deref() {
        None | Some("cpus" | "ncpus" | "alloccpus" | "cores") => SizeUnit::Core,
        Some("nodes" | "nnodes") => SizeUnit::Node,
        Some("gpus") => SizeUnit::Gpu,
        Some(other) => return Err(format!("a job's size is its cpus, nodes or gpus, not {other}")),
    };
    let by = args.by.iter().map(|name| field(name)).collect::<Result<Vec<_>, _>>()?;
    let host = this_host(config);
    let order = args.filters.order(args.ids.clone(), from, config, &host)?;
    let Gathered { runs, chosen, verdicts, skipped, .. } =
        find(&order, &args.server, false, config, &host)?;
    let mut reports = Reports::new(&runs, chosen, &config.policy).with_verdicts(&verdicts);
    reports.keep_rules(args.filters.rules(config, &verdicts)?);
    let size = |job: &Job| match unit {
        SizeUnit::Core => job.allocated.cpus,
        SizeUnit::Node => job.allocated.nodes,
        SizeUnit::Gpu => job.allocated.gpus,
    };
    let mut found = of(reports.jobs().map(|job| (job, size(job))), unit, &by);
    let is_by_name = args.by.iter().any(|name| name.eq_ignore_ascii_case("name"));
    found.cautions.extend(mixed_names(reports.jobs()).filter(|_| !is_by_name));
    found.skipped.extend(skipped);
    Ok(found)
}

/// Each job comes with its size.
pub fn of<'a>(
    jobs: impl Iterator<Item = (&'a Job, Option<u32>)>,
    unit: SizeUnit,
    by: &[Field],
) -> Found {
    let mut found = Found { unit, ..Found::default() };
    for (job, size) in jobs {
        let group = by.iter().map(|field| field(job).as_deref().unwrap_or_default().into());
        match run(job, size, unit) {
            Ok(run) => found.runs.push((group.collect(), run)),
            Err(reason) => {
                found.skipped.push(Skipped { source: text!("job {}", job.id), line: None, reason })
            }
        }
    }
    list_skipped(&found.skipped);
    let times = || found.runs.iter().map(|(_, run)| run.elapsed);
    if times().all(|time| time.0.fract() == 0.0) && times().any(|time| time < COARSE) {
        let text = "The scheduler counts whole seconds, which is coarse for runs this short.";
        found.cautions.push(Caution::new("coarse-times", text));
    }
    Found { source: count(found.runs.len() as u64, "job").to_string(), ..found }
}

fn run(job: &Job, size: Option<u32>, unit: SizeUnit) -> Result<Run, String> {
    if !ran_to_its_end(job) {
        return Err(format!("it did not complete ({})", job.state.id()));
    }
    let no_size = || format!("its number of {}s is not on record", unit.noun());
    Ok(Run {
        size: size.filter(|size| *size > 0).ok_or_else(no_size)?,
        elapsed: job.elapsed.and_then(Seconds::nonzero).ok_or("it has no run time above 0")?,
        energy_joules: job.used.energy_joules,
    })
}

fn field(name: &str) -> Result<Field, String> {
    Ok(match &*name.to_lowercase() {
        "name" => |job| &job.name,
        "user" => |job| &job.user,
        "project" => |job| &job.project,
        "partition" | "queue" => |job| &job.partition,
        "cluster" => |job| &job.cluster,
        _ => {
            return Err(format!(
                "jobs are set apart by name, user, project, partition or cluster, not by {name}"
            ));
        }
    })
}

/// Digits aside, since they often say the size.
fn mixed_names<'a>(jobs: impl Iterator<Item = &'a Job>) -> Option<Caution> {
    let names = jobs.filter(|job| ran_to_its_end(job)).filter_map(|job| job.name.as_ref());
    let names: BTreeSet<_> =
        names.map(|name| name.replace(|c: char| c.is_ascii_digit(), "")).collect();
    let shown = names.iter().take(MOST_NAMES_SHOWN).cloned().collect::<Vec<_>>().join(", ");
    let text = format!(
        "These jobs have {} different names, such as {shown}. Unless they did the same work, choose \
         with --name or add --by name.",
        names.len()
    );
    (names.len() > 1).then(|| Caution::new("mixed-jobs", text))
}
