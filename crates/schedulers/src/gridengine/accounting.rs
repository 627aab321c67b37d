//! The cell's accounting file: one record a line, with colons between the fields or as JSON.

use jiff::tz::TimeZone;
use jobgauge_model::Reading;
use serde_json::{Map, Value};

use super::fields::{BadRecord, Fields, is_digits};
use super::parallel::Runs;
use crate::cut::{Cut, Whole};
use crate::{Format, Input, Reader, starts_any_part};

pub const FORMAT: Format = Format {
    name: "Grid Engine accounting",
    recognises: |head| head.lines().map(str::trim).any(is_record),
    starts_part: |line| is_record(line.trim()),
    reader: |zone| Box::new(Accounting::new(zone)),
};

/// Counted from 0, as in accounting(5). Those from 46 on are Univa's.
const COLUMNS: [(usize, &str); 28] = [
    (0, "qname"),
    (1, "hostname"),
    (2, "group"),
    (3, "owner"),
    (NAME, "jobname"),
    (NAME + 1, "jobnumber"),
    (8, "qsub_time"),
    (9, "start_time"),
    (10, "end_time"),
    (11, "failed"),
    (12, "exit_status"),
    (13, "ru_wallclock"),
    (14, "ru_utime"),
    (15, "ru_stime"),
    (22, "ru_majflt"),
    (31, "project"),
    (GRANTED_PE, "granted_pe"),
    (GRANTED_PE + 1, "slots"),
    (GRANTED_PE + 2, "taskid"),
    (36, "cpu"),
    (CATEGORY, "category"),
    (CATEGORY + 1, "iow"),
    (CATEGORY + 2, "pe_taskid"),
    (CATEGORY + 3, "maxvmem"),
    (46, "deleted_by"),
    (47, "maxrss"),
    (48, "maxpss"),
    (50, "cwd"),
];
const NAME: usize = 4;
const GRANTED_PE: usize = 33;
const CATEGORY: usize = 39;
/// Release 6.0 ends at `maxvmem`.
const FEWEST_COLUMNS: usize = 43;

/// Where a JSON key is not the name that `qacct` prints.
const JSON_NAMES: [(&str, &str); 4] = [
    ("job_number", "jobnumber"),
    ("task_number", "taskid"),
    ("job_name", "jobname"),
    ("submission_time", "qsub_time"),
];

#[derive(Debug, thiserror::Error)]
pub enum BadLine {
    #[error("the line has {0} fields, and an accounting record has {FEWEST_COLUMNS} or more")]
    TooFewFields(usize),
    #[error("not a JSON accounting record: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Record(#[from] BadRecord),
}

pub struct Accounting(Runs);

impl Accounting {
    pub fn new(zone: &TimeZone) -> Self {
        Self(Runs::new(zone))
    }

    /// Parses only the lines that are `wanted`.
    pub fn read_only(
        &mut self,
        wanted: impl Fn(&str) -> bool,
        input: &mut Input,
        reading: &mut Reading,
    ) {
        let source = input.name();
        // Text above and below the records is no fault, but between them it is.
        let mut since_last_record: Option<Vec<u64>> = None;
        let mut is_in_other_part = false;
        while let Some(line) = input.next_line() {
            let text = line.text.trim();
            if !wanted(text) {
                continue;
            }
            let record = starts_like_a_record(text).then(|| fields(text));
            if is_in_other_part || !matches!(&record, Some(Ok(fields)) if fields.has("jobnumber")) {
                is_in_other_part = !is_record(text) && (is_in_other_part || starts_any_part(text));
            }
            if is_in_other_part {
                since_last_record = None;
                continue;
            }
            if is_noise(text) {
                continue;
            }
            let Some(record) = record else {
                since_last_record.iter_mut().for_each(|lines| lines.push(line.number));
                continue;
            };
            for number in since_last_record.replace(Vec::new()).unwrap_or_default() {
                reading.skip(&source, number, "not an accounting record");
            }
            match record {
                Ok(fields) => match (!line.has_end).then(|| cut_peak(text, &fields)).flatten() {
                    Some(cut) => reading.skip(&source, line.number, cut),
                    None => self.0.add(&fields, &source, line.number, reading),
                },
                Err(error) => reading.skip(&source, line.number, error),
            }
        }
    }
}

impl Reader for Accounting {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        self.read_only(|_| true, input, reading);
    }

    fn finish(&mut self, reading: &mut Reading) {
        self.0.finish(reading);
    }
}

pub fn fields(line: &str) -> Result<Fields<'_>, BadLine> {
    if line.starts_with('{') { json_fields(line) } else { colon_fields(line) }
}

/// The peak in which a line with no line end stops, unless it is whole. The releases that end
/// their records in `maxvmem` give it decimals, and none ends in `maxrss`.
fn cut_peak(line: &str, fields: &Fields) -> Option<Cut> {
    let (_, last) = line.rsplit_once(':')?;
    let name = ["maxpss", "maxrss", "maxvmem"].into_iter().find(|name| fields.has(name))?;
    let is_cut = fields.text(name) == Some(last)
        && match name {
            "maxvmem" => is_digits(last) && last != "0",
            "maxrss" => true,
            _ => Whole::Peak.rules_out(last),
        };
    is_cut.then(|| Cut::new(name, last))
}

/// The `reporting` file has these records too, behind a time and a type, but mixes in partial ones.
fn is_record(line: &str) -> bool {
    if line.starts_with('{') {
        return ["\"job_number\"", "\"qname\"", "\"ru_wallclock\""]
            .iter()
            .all(|k| line.contains(k))
            && !line.contains("\"type\":\"acct\"");
    }
    let pieces: Vec<_> = line.split(':').collect();
    starts_like_a_record(line)
        && pieces.len() >= FEWEST_COLUMNS
        && !is_digits(pieces[0])
        && colons_in_name(&pieces).is_some()
}

/// A queue, a host and a group, none of which can hold a space.
fn starts_like_a_record(line: &str) -> bool {
    let words = line.split(':').take(4).take_while(|word| !word.contains(' '));
    line.starts_with('{') || words.count() == 4
}

/// Comments, a header that somebody added, and shell prompts.
fn is_noise(line: &str) -> bool {
    let before_command = line.split_inclusive(' ').take(3);
    line.len() < 2
        || line.starts_with('#')
        || line.starts_with("qname:hostname:")
        || !starts_like_a_record(line)
            && before_command.map(str::trim_end).any(|word| word.ends_with(['$', '#', '%', '>']))
}

/// Nothing is escaped, so a colon in the name or the category moves every later field.
fn colon_fields(line: &str) -> Result<Fields<'_>, BadLine> {
    let mut pieces: Vec<_> = line.split(':').collect();
    let extra = colons_in_name(&pieces).unwrap_or(0);
    rejoin(line, &mut pieces, NAME, extra);
    let extra = colons_in_category(&pieces).unwrap_or(0);
    rejoin(line, &mut pieces, CATEGORY, extra);
    if pieces.len() < FEWEST_COLUMNS {
        return Err(BadLine::TooFewFields(pieces.len()));
    }
    let fields: Fields =
        COLUMNS.iter().filter_map(|&(column, name)| Some((name, *pieces.get(column)?))).collect();
    // Not used, but a lost or stray colon shows here.
    fields.seconds("iow")?;
    Ok(fields)
}

fn colons_in_name(pieces: &[&str]) -> Option<usize> {
    pieces.windows(GRANTED_PE + 3).position(|fields| {
        let is_count = |column: usize| is_digits(fields[column]);
        is_count(NAME + 1)
            && !is_number(fields[GRANTED_PE])
            && is_count(GRANTED_PE + 1)
            && is_count(GRANTED_PE + 2)
    })
}

fn colons_in_category(pieces: &[&str]) -> Option<usize> {
    pieces.get(CATEGORY + 1..)?.windows(3).position(|after| {
        let (iow, task, maxvmem) = (after[0], after[1], after[2]);
        let is_task = task.split_once('.').is_some_and(|(count, host)| {
            is_digits(count) && !is_number(host) && !host.contains([' ', ','])
        });
        is_number(iow) && (task == "NONE" || is_task) && is_number(maxvmem)
    })
}

/// Makes one field of `pieces[column]` and the `extra` pieces after it.
fn rejoin<'a>(line: &'a str, pieces: &mut Vec<&'a str>, column: usize, extra: usize) {
    if extra > 0 {
        let length = |pieces: &[&str]| pieces.iter().map(|piece| piece.len() + 1).sum::<usize>();
        let joined = &line[length(&pieces[..column])..length(&pieces[..=column + extra]) - 1];
        pieces.splice(column..=column + extra, [joined]);
    }
}

fn is_number(text: &str) -> bool {
    text.splitn(2, '.').all(is_digits)
}

fn json_fields(line: &str) -> Result<Fields<'static>, BadLine> {
    let mut record: Map<String, Value> = serde_json::from_str(line)?;
    let mut usage = record.remove("usage").unwrap_or_default();
    // 9.0 calls the second group `usage`, and later releases `eusage`. Sites can add groups.
    for group in ["rusage", "eusage", "usage"] {
        if let Some(Value::Object(values)) = usage.get_mut(group) {
            record.append(values);
        }
    }
    let named = record.into_iter().filter_map(|(key, value)| {
        let name = JSON_NAMES.iter().find(|(json, _)| *json == key).map(|(_, name)| *name);
        let value = match value {
            Value::Null => return None,
            Value::String(text) => text,
            // Rust's own floats are shown without an exponent.
            Value::Number(number) if number.is_f64() => number.as_f64()?.to_string(),
            other => other.to_string(),
        };
        Some((name.map_or(key, String::from), value))
    });
    // 9.0 leaves out what is unset.
    let unset = ["pe_taskid", "category"].map(|name| (name.into(), String::new()));
    Ok(named.chain(unset).collect())
}
