//! The catalogue as its callers see it.

mod desk;
mod ledger;
mod list;
mod plans;
mod random;
mod rollups;
mod runs;
mod scripts;
mod stored_form;
mod waste;

use jiff::Timestamp;
use jobgauge_model::{ArrayTask, HostList, Job, Scheduler, Seconds, State, Text};
use tempfile::TempDir;

use super::{Catalogue, Criteria, Listing, Run, RunId};
use crate::Sight;

const ALL: &Sight = &Sight::Everything;
/// Midnight, in UTC.
const EPOCH: i64 = 1_767_225_600;

fn catalogue() -> (Catalogue, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Catalogue::open(&folder.path().join("catalogue.sqlite")).unwrap(), folder)
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(EPOCH + second).unwrap()
}

/// Ann's, for an hour on 4 cores of n1. An id such as `7_2` makes it a task.
fn job(id: &str, start: i64) -> Job {
    let task = |(parent, index): (&str, &str)| ArrayTask {
        parent: parent.parse().unwrap(),
        index: index.parse().ok(),
    };
    let mut job = Job {
        id: id.into(),
        array: id.split_once('_').map(task),
        cluster: Some("alpha".into()),
        scheduler: Some(Scheduler::Slurm),
        user: Some("ann".into()),
        state: State::Completed,
        submit: Some(at(start - 10)),
        start: Some(at(start)),
        end: Some(at(start + 3600)),
        elapsed: Some(Seconds(3600.0)),
        hosts: HostList::parse("n1").ok(),
        ..Job::default()
    };
    job.allocated.cpus = Some(4);
    job
}

fn run(job: Job) -> Run {
    Run { evidence: job.clone().into(), record: job, ..Run::default() }
}

fn own(user: &str, projects: &[&str]) -> Sight {
    Sight::Own { user: user.into(), projects: texts(projects) }
}

fn texts(texts: &[&str]) -> Vec<Text> {
    texts.iter().copied().map(Text::from).collect()
}

fn ids(runs: &[Run]) -> Vec<&str> {
    runs.iter().map(|run| run.record.id.as_str()).collect()
}

fn id_of(run: &Run) -> RunId {
    run.saved.unwrap().id
}

fn add(catalogue: &Catalogue, runs: impl IntoIterator<Item = Run>) {
    assert!(catalogue.save(&Vec::from_iter(runs), &[]).unwrap().is_empty());
}

fn latest(catalogue: &Catalogue, id: &str) -> Run {
    catalogue.runs_of(ALL, "alpha", id).unwrap().remove(0)
}

fn matching(catalogue: &Catalogue, criteria: Criteria) -> Vec<Run> {
    let listing = Listing { criteria, limit: usize::MAX, ..Listing::default() };
    catalogue.list(ALL, &listing).unwrap().rows.into_iter().map(|row| row.run).collect()
}
