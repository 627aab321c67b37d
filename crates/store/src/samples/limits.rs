//! What a write or a read may hold. `docs/limits.md` lists these.

use jiff::Timestamp;
use jobgauge_model::{Channel, Frame, Millis};

use super::Subject;
use super::days::Day;
use crate::{Error, Result};

/// For one node, or one job on it, in a day. A node of 512 threads has a few thousand.
pub const MOST_SERIES: usize = 100_000;
pub const MOST_LAYOUTS_A_DAY: i64 = 1_000_000;
pub const MOST_DAYS_A_WRITE: usize = 100;
pub const MOST_SNAPSHOT_BYTES: usize = 1 << 20;
/// Of one subject in one read: ten weeks of 500 series a minute, and 800 MB.
pub const MOST_SAMPLES: usize = 50_000_000;
const MOST_NAME_BYTES: usize = 255;
/// The start of 1990. Anything earlier is from a clock that was never set.
const EARLIEST: Millis = 631_152_000_000;
const MOST_DAYS_AHEAD: i64 = 366;

pub fn refusal(subject: Subject, cause: impl std::fmt::Display) -> Error {
    Error::Refused(match subject {
        Subject { host: "", cluster, .. } => format!("cluster {cluster:?}: {cause}"),
        Subject { host, job: None, .. } => format!("host {host:?}: {cause}"),
        Subject { host, job: Some(job), .. } => format!("job {job:?} on host {host:?}: {cause}"),
    })
}

pub fn too_many_series(subject: Subject) -> Error {
    refusal(subject, format_args!("more than {MOST_SERIES} series in one day"))
}

pub fn check_subject(subject: Subject, at: Millis, now: Millis) -> Result<()> {
    check_name("cluster", subject.cluster)?;
    check_name("host", subject.host)?;
    check_name("job", subject.job.unwrap_or_default())?;
    let time = || Timestamp::from_millisecond(at).map_or(format!("{at} ms"), |at| at.to_string());
    if subject.job == Some("") {
        Err(refusal(subject, "the job's id is empty"))
    } else if at < EARLIEST {
        Err(refusal(subject, format_args!("the time {} is before 1990", time())))
    } else if at > now + MOST_DAYS_AHEAD * Day::LENGTH {
        Err(refusal(subject, format_args!("the time {} is over a year ahead", time())))
    } else {
        Ok(())
    }
}

pub fn check_values(subject: Subject, Frame { channels, values, .. }: &Frame) -> Result<()> {
    if values.len() != channels.len() {
        let cause = format_args!("{} values for {} channels", values.len(), channels.len());
        return Err(refusal(subject, cause));
    }
    match channels.iter().zip(values).find(|(_, value)| !value.is_finite()) {
        Some((Channel { name, .. }, value)) => {
            Err(refusal(subject, format_args!("{name:.40} is {value}, which is not finite")))
        }
        None => Ok(()),
    }
}

pub fn check_channels(subject: Subject, channels: &[Channel]) -> Result<()> {
    if channels.len() > MOST_SERIES {
        return Err(too_many_series(subject));
    }
    for Channel { name, unit, id, part, .. } in channels {
        if name.is_empty() {
            return Err(refusal(subject, "a metric has no name"));
        }
        check_name("metric", name)?;
        check_name("unit", unit)?;
        check_name("id", id.as_deref().unwrap_or_default())?;
        check_name("part", part.as_deref().unwrap_or_default())?;
    }
    Ok(())
}

pub fn check_read(subject: Subject, samples: usize) -> Result<()> {
    if samples <= MOST_SAMPLES {
        return Ok(());
    }
    let advice = "choose a metric or less time";
    Err(refusal(subject, format_args!("more than {MOST_SAMPLES} samples are asked for; {advice}")))
}

fn check_name(kind: &str, name: &str) -> Result<()> {
    if name.len() <= MOST_NAME_BYTES {
        return Ok(());
    }
    let start = &name[..name.floor_char_boundary(40)];
    Err(Error::Refused(format!(
        "the {kind} that begins {start:?} is longer than {MOST_NAME_BYTES} bytes"
    )))
}
