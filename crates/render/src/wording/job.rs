//! What a job is, what it was given and how it stands.

use std::fmt::Write;

use jobgauge_model::{BlindSpot, Job, Queued, Resources, Source, Standing, State, count};

use super::joined;

/// `Job 4711 "md_run"`, or `Run "python3"` for a command outside any job.
pub fn title(job: &Job) -> String {
    let is_bare_command = job.source == Source::Recording && job.scheduler.is_none();
    let what = if is_bare_command { "Run".into() } else { format!("Job {}", job.id) };
    match &job.name {
        Some(name) => format!("{what} \"{name}\""),
        None => what,
    }
}

/// `2 nodes, 64 cores, 128 GiB`; empty if nothing is known.
pub fn allocation(job: &Job) -> String {
    let nodes = job.allocated.nodes.filter(|nodes| *nodes > 1);
    let gpus = job.allocated.gpus.filter(|gpus| *gpus > 0);
    let mut text = resources(&Resources { nodes, gpus, time_limit: None, ..job.allocated });
    if let Some(BlindSpot::OtherNodes { job_nodes }) = job.used.blind_spot {
        let _ = write!(
            text,
            "{}on one of its {job_nodes} nodes",
            if text.is_empty() { "" } else { " " }
        );
    }
    text
}

/// `1 node, 32 cores, 56 GiB, 6h`
pub fn resources(resources: &Resources) -> String {
    joined([
        resources.nodes.map(|nodes| count(nodes, "node").to_string()),
        resources.cpus.map(|cpus| count(cpus, "core").to_string()),
        resources
            .gpus
            .map(|gpus| if gpus == 0 { "no GPU".into() } else { count(gpus, "GPU").to_string() }),
        resources.mem.map(|mem| mem.to_string()),
        resources.time_limit.map(|limit| limit.to_string()),
    ])
}

/// The part of the queue that it is listed in.
pub fn standing(queued: &Queued) -> &'static str {
    match queued.standing {
        Standing::Running => "running",
        Standing::Waiting => "waiting",
        Standing::Blocked | Standing::Stuck => "blocked",
    }
}

pub fn why_it_waits(job: &Job) -> Option<&str> {
    match job.state {
        State::Running => None,
        State::Suspended => Some("it is suspended"),
        _ => job.ending.remark.as_deref(),
    }
}

/// `completed in 5h 12m`
pub fn outcome(job: &Job) -> String {
    let (what, link) = match job.state {
        State::Pending => return "waiting to start".into(),
        State::Running => ("running", "for"),
        State::Suspended => ("suspended", "after"),
        State::Completed => ("completed", "in"),
        State::Failed => ("failed", "after"),
        State::Timeout => ("timed out", "after"),
        State::OutOfMemory => ("out of memory", "after"),
        State::Cancelled => ("cancelled", "after"),
        State::Preempted => ("preempted", "after"),
        State::Requeued => ("requeued", "after"),
        State::NodeFail => ("lost its node", "after"),
        State::Unknown => ("state unknown", "after"),
    };
    match job.elapsed {
        _ if !job.has_run() && job.submit.is_some() && job.state == State::Cancelled => {
            "cancelled before it started".into()
        }
        Some(elapsed) => format!("{what} {link} {elapsed}"),
        None => what.into(),
    }
}
