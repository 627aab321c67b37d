//! Finds the run that a request names, for the pages and the API alike.

use jiff::Timestamp;
use jobgauge_monitor::Monitor;
use jobgauge_store::Run;

use crate::{Failure, Visitor};

/// The latest run of an id, or the one with this start. Another's job is like none at all.
pub fn find_run(
    monitor: &Monitor,
    visitor: &Visitor,
    (cluster, id): (&str, &str),
    start: Option<&str>,
) -> Result<Run, Failure> {
    let ending = start.filter(|start| !start.is_empty()).map(end_of_key).transpose()?;
    let runs = monitor.store.catalogue.runs_of(&visitor.principal.sight(), cluster, id)?;
    let is_meant = |run: &Run| ending.as_ref().is_none_or(|end| run.record.key().ends_with(end));
    runs.into_iter().find(is_meant).ok_or_else(no_such_job)
}

/// How the key of the run with this start ends.
pub fn end_of_key(start: &str) -> Result<String, Failure> {
    // The + of an offset arrives as a space, unless the caller thought of encoding it.
    let written = || start.replace(' ', "+").parse().ok().map(Timestamp::as_second);
    match start.parse().ok().or_else(written) {
        Some(second) => Ok(format!("/{second}")),
        None if start == "unknown" => Ok("/unknown".into()),
        None => Err(Failure::bad_request(
            "parameter start: it is neither Unix seconds nor a time like 2026-03-01T08:00:00Z",
        )),
    }
}

/// Also for another's job, which must not be told from one that does not exist.
pub fn no_such_job() -> Failure {
    Failure::not_found("there is no such job")
}
