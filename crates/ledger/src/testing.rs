//! What the tests share.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, Seconds, State};

use crate::Accounting;

pub fn accounting(text: &str) -> Accounting {
    toml::from_str(text).unwrap()
}

pub fn berlin() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

pub fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// Ann's, for the project chem, on 4 cores.
pub fn job(start: &str, hours: f64) -> Job {
    let mut job = Job {
        user: Some("ann".into()),
        project: Some("chem".into()),
        state: State::Completed,
        start: Some(at(start)),
        end: Some(at(start) + SignedDuration::from_secs_f64(hours * 3600.0)),
        elapsed: Some(Seconds::HOUR * hours),
        ..Job::default()
    };
    job.allocated.cpus = Some(4);
    job
}
