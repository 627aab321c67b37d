//! The queue and the nodes, from `qstat` and `qhost`.

use jobgauge_model::{Job, Offer, Queued, State};

use super::ask::{self, Selection};
use super::fields::Fields;
use super::qstat::Details;
use super::{GridEngine, command, nodes};
use crate::control::{Inspect, Invocation, JobRef, Listing};
use crate::{AskError, Host, Query};
use jobgauge_model::Standing::{self, Blocked, Stuck, Waiting};

/// Words in the scheduler's information on a job. The first that fits counts.
const MEANINGS: [(&str, Standing, &str); 6] = [
    ("max_aj_instances", Blocked, "as many tasks of its array are running as it allows"),
    ("user limitations", Blocked, "its owner already runs as many jobs as the site allows"),
    ("exceeds limit", Blocked, "its owner or project already runs as much as the site allows"),
    ("cannot run in PE", Waiting, "its parallel environment has too few free slots"),
    ("offers only", Waiting, "no node has enough free of what it asks for"),
    ("overload or full", Waiting, "it waits for nodes to become free"),
];

const QHOST_OPTIONS: [&str; 3] = ["-q", "-F", "-xml"];

impl Inspect for GridEngine {
    fn queue(&self, users: &[String], host: &Host) -> Result<Listing, AskError> {
        list(&Query { users: users.into(), ..Query::default() }, host)
    }

    fn remainder(&self, job: &JobRef, host: &Host) -> Result<Vec<Queued>, AskError> {
        Ok(list(&Query { ids: vec![job.number.to_string()], ..Query::default() }, host)?.jobs)
    }

    fn queue_command(&self, users: &[String]) -> Invocation {
        let users = if users.is_empty() { "*".into() } else { users.join(",") };
        Invocation::with_args("qstat", &["-xml", "-u", &users])
    }

    fn nodes_command(&self) -> Invocation {
        Invocation::with_args("qhost", &QHOST_OPTIONS)
    }

    fn nodes(&self, host: &Host) -> Result<Vec<Offer>, AskError> {
        let xml = command::run("qhost", &QHOST_OPTIONS, host)?;
        nodes::offers(&xml, host)
            .map_err(|error| AskError::unreadable("the answer of qhost", error))
    }
}

fn list(query: &Query, host: &Host) -> Result<Listing, AskError> {
    let Some(selection) = Selection::of(query) else { return Ok(Listing::default()) };
    let mut jobs = Vec::new();
    let skipped = ask::each_queued(&selection, host, |job, row, details| {
        jobs.push(queued(job, row, details, host));
    })?;
    Ok(Listing { jobs, skipped })
}

fn queued(mut job: Job, row: &Fields, details: &Details, host: &Host) -> Queued {
    let letters = row.text("job_state").unwrap_or_default();
    let earliest = details.common.time("execution_time", &host.zone).ok().flatten();
    let info = job.ending.remark.as_deref().unwrap_or_default();
    let meaning = MEANINGS.iter().find(|(words, ..)| info.contains(words));
    let (standing, why) = match meaning {
        _ if letters.contains('E') => {
            let remedy = format!("mend that and run `qmod -cj {}`, or cancel it", job.id);
            (Stuck, Some(format!("it failed to start, and is {info}; {remedy}")))
        }
        _ if job.state != State::Pending => (Waiting, None),
        _ if letters.contains('h') => (Blocked, None),
        _ if earliest > Some(host.now) => {
            (Blocked, Some("its earliest start is yet to come".into()))
        }
        Some(&(_, standing, meaning)) => (standing, Some(format!("{meaning} ({info})"))),
        None => (Waiting, None),
    };
    job.ending.remark = why.map(Into::into).or(job.ending.remark);
    Queued { expected_start: earliest.filter(|at| *at > host.now), ..Queued::new(job, standing) }
}
