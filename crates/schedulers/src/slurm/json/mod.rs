//! `sacct --json`, and slurmrestd's replies of the same shape.
//!
//! Jobs are parsed one at a time, so an odd one costs only itself.

mod entry;
mod schema;
#[cfg(test)]
mod tests;

use jobgauge_model::Reading;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;

use self::schema::JobEntry;
use super::{jobstats, steps};
use crate::line_counter::LineCounter;
use crate::{Input, Reader};

/// `squeue --json` has `jobs` too, but no `allocation_nodes`.
pub fn recognises(head: &str) -> bool {
    let has_no_jobs = after_jobs_key(head).is_some_and(|list| list.trim_start().starts_with(']'));
    head.contains("\"allocation_nodes\"") || (has_no_jobs && head.contains("\"meta\""))
}

pub fn starts_reply(line: &str) -> bool {
    line.trim_end() == "{" || after_jobs_key(line).is_some()
}

pub struct JsonReader;

impl Reader for JsonReader {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        let (source, text) = (input.name(), input.read_to_end());
        let mut lines = LineCounter::new(&text);
        // `jq .jobs[]` leaves jobs with nothing around them.
        let mut next = after_jobs_key(&text).or_else(|| text.find('{').map(|at| &text[at..]));
        while let Some(rest) = next {
            let rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',']);
            if rest.is_empty() || rest.starts_with(']') {
                next = after_jobs_key(rest);
                continue;
            }
            let (outcome, after) = match first_value::<JobEntry>(rest) {
                Some((entry, after)) => (add_job(&entry, reading), Some(after)),
                None => {
                    let after = first_value::<IgnoredAny>(rest).map(|(_, after)| after);
                    (Err(fault(rest)), after.or_else(|| next_whole_job(rest)))
                }
            };
            if let Err(reason) = outcome {
                reading.skip(&source, lines.line_at(text.len() - rest.len()), reason);
            }
            next = after;
        }
    }
}

fn add_job(entry: &JobEntry, reading: &mut Reading) -> Result<(), String> {
    let (mut job, mut steps) =
        entry.read().map_err(|error| format!("job {}: {error}", entry.job_id))?;
    let summary = jobstats::apply(entry.comment.administrator.as_deref().unwrap_or(""), &mut job);
    let outcome = summary.map_err(|error| format!("{error}; job {} is read without it", job.id));
    steps::fold(&mut job, &mut steps);
    reading.push(job);
    outcome
}

/// What follows the bracket of the next `"jobs": [`.
fn after_jobs_key(text: &str) -> Option<&str> {
    text.match_indices("\"jobs\"").find_map(|(at, key)| {
        text[at + key.len()..].trim_start().strip_prefix(':')?.trim_start().strip_prefix('[')
    })
}

/// The value that `text` starts with, and the text after it.
fn first_value<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut values = Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

/// Where to go on after broken syntax, when brackets no longer tell where the job ends.
fn next_whole_job(text: &str) -> Option<&str> {
    let starts = text.match_indices('{').map(|(at, _)| text.split_at(at));
    let mut in_lists = starts.filter(|(before, _)| before.trim_end().ends_with([',', '}']));
    in_lists.find(|(_, rest)| first_value::<JobEntry>(rest).is_some()).map(|(_, rest)| rest)
}

/// Parses a bad job again, this time keeping track of the field.
fn fault(text: &str) -> String {
    let parsed = serde_path_to_error::deserialize::<_, JobEntry>(&mut Deserializer::from_str(text));
    let Err(error) = parsed else { return "cannot read the job".into() };
    if error.inner().is_eof() {
        return "the file ends in the middle of a job".into();
    }
    // Its line and column count from the start of the job.
    let message = error.inner().to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    match error.path().to_string().as_str() {
        "." | "?" => format!("cannot read the job: {message:.200}"),
        path => format!("cannot read {path}: {message:.200}"),
    }
}
