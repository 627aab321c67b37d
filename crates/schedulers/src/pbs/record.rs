//! One record's attributes as a job: the mapping that all formats share.

use jiff::tz::TimeZone;
use jobgauge_model::{Job, Scheduler, Seconds, Text};

use super::attributes::{Attributes, BadRecord};
use super::job_id::JobId;
use super::placement::{Placement, placement};
use super::request::request;
use super::usage::{usage, walltime};

/// What PBS Pro calls having no project.
const NO_PROJECT: &str = "_pbs_project_default";

/// All but its state and ending, which may rest on other records.
pub fn job(id: &JobId, attributes: &Attributes, zone: &TimeZone) -> Result<Job, BadRecord> {
    let Placement { hosts, given, uneven } = placement(attributes)?;
    let (allocated, request) = request(attributes, given)?;
    let start = attributes.time(&["start", "start_time", "stime"], zone)?;
    let end = attributes.time(&["end", "comp_time", "obittime"], zone)?;
    let span = start.zip(end).and_then(|(start, end)| Seconds::between(start, end));
    let owner = attributes.get("Job_Owner").and_then(|owner| owner.split('@').next());
    let project = attributes.get("project").filter(|project| *project != NO_PROJECT);
    let mut used = usage(attributes)?;
    if used.nodes.is_empty() {
        used.nodes = uneven;
    }
    Ok(Job {
        name: attributes.text(&["jobname", "Job_Name"]),
        user: attributes.text(&["user", "euser"]).or(owner.map(Text::from)),
        group: attributes.text(&["group", "egroup"]),
        project: project.map(Text::from).or_else(|| attributes.text(&["account", "Account_Name"])),
        partition: attributes.text(&["queue"]),
        submit: attributes.time(&["ctime", "qtime"], zone)?,
        start,
        end,
        elapsed: walltime(attributes)?.or(span),
        hosts,
        allocated,
        request,
        used,
        ..unknown_job(id)
    })
}

/// A job of which only the id is known.
pub fn unknown_job(id: &JobId) -> Job {
    Job {
        id: id.short.clone(),
        array: id.array_task(),
        scheduler: Some(Scheduler::Pbs),
        ..Job::default()
    }
}
