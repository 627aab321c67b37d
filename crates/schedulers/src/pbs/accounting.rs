//! The server's accounting log: `date time;type;id;name=value ...`, one file a day.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jobgauge_model::Reading;

use super::attributes::{AT_RISK_OF_A_CUT, Attributes, BadRecord};
use super::history::{Event, History, Stage};
use super::job_id::{JobId, Part};
use super::record;
use crate::{Format, Input, Line, Reader, cut, starts_any_part};

pub const FORMAT: Format = Format {
    name: "PBS accounting log",
    recognises: |head| head.lines().any(|line| Record::parse(line).is_ok()),
    starts_part: |line| Record::parse(line).is_ok(),
    reader: |zone| Box::new(Log::new(zone, Vec::new())),
};

pub struct Log {
    zone: TimeZone,
    /// The job numbers to keep; empty for all.
    wanted: Vec<u64>,
    histories: BTreeMap<JobId, History>,
    last_stamp: DateTime,
}

impl Log {
    pub fn new(zone: &TimeZone, wanted: Vec<u64>) -> Self {
        Self { zone: zone.clone(), wanted, histories: BTreeMap::new(), last_stamp: DateTime::MIN }
    }

    fn add(
        &mut self,
        Record { stamp, kind, id, message }: Record,
        line: Line,
    ) -> Result<(), BadRecord> {
        self.last_stamp = self.last_stamp.max(stamp);
        // The other types are about licences, reservations, or changes that the end repeats.
        if !matches!(kind, 'Q' | 'S' | 'R' | 'E' | 'D' | 'A') || (kind == 'Q' && is_address(id)) {
            return Ok(());
        }
        let id =
            JobId::parse(id).ok_or_else(|| BadRecord::value("job id", id, "like 4711.server"))?;
        if !self.wanted.is_empty() && !self.wanted.contains(&id.number) {
            return Ok(());
        }
        let attributes: Attributes = fields(message).collect();
        let job = || {
            cut::check(line, &AT_RISK_OF_A_CUT)?;
            record::job(&id, &attributes, &self.zone)
        };
        let run = |stage, needed| match attributes.get(needed) {
            Some(_) => Event::run(stage, job()?, &attributes),
            None => Err(BadRecord::Lacks(needed)),
        };
        let event = match kind {
            'D' => Ok(Event::Deleted(attributes.text(&["requestor"]).unwrap_or_default())),
            _ if !id.is_one_job() => return Ok(()),
            'A' => Ok(Event::Aborted(message.into())),
            'Q' => job().map(|job| Event::Queued(Box::new(job))),
            'S' => run(Stage::Started, "start"),
            'R' if attributes.get("start").is_none() => Ok(Event::Rerun),
            'R' => run(Stage::Requeued, "start"),
            _ => run(Stage::Ended, "Exit_status"),
        };
        match event {
            Ok(event) => self.histories.entry(id).or_default().add(stamp, event),
            Err(error) => {
                if kind == 'E' {
                    self.histories.entry(id).or_default().add(stamp, Event::UnreadableEnd);
                }
                return Err(error);
            }
        }
        Ok(())
    }
}

impl Reader for Log {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        let mut is_in_other_part = false;
        while let Some(line) = input.next_line() {
            let outcome = match Record::parse(line.text) {
                Ok(record) => {
                    is_in_other_part = false;
                    self.add(record, line)
                }
                Err(error) => {
                    is_in_other_part = is_in_other_part || starts_any_part(line.text);
                    if is_in_other_part || !resembles_a_record(line.text) {
                        continue;
                    }
                    Err(error)
                }
            };
            if let Err(error) = outcome {
                reading.skip(line.source, line.number, error);
            }
        }
    }

    fn finish(&mut self, reading: &mut Reading) {
        let mut array: Option<(JobId, History)> = None;
        for (id, mut history) in std::mem::take(&mut self.histories) {
            if id.part == Part::WholeArray {
                array = Some((id, history));
            } else if id.is_one_job() {
                let is_its =
                    |parent: &JobId| (&parent.server, parent.number) == (&id.server, id.number);
                if let Some((_, of_array)) = array.as_ref().filter(|(parent, _)| is_its(parent)) {
                    history.share_deletions(of_array);
                }
                history.finish(&id, self.last_stamp, &self.zone, reading);
            }
        }
    }
}

pub struct Record<'a> {
    /// On the server's clock, whose zone the log does not name.
    pub stamp: DateTime,
    pub kind: char,
    pub id: &'a str,
    message: &'a str,
}

impl<'a> Record<'a> {
    pub fn parse(line: &'a str) -> Result<Self, BadRecord> {
        let mut parts = line.splitn(4, ';').map(str::trim);
        let mut next = |name| parts.next().ok_or(BadRecord::Lacks(name));
        let (date, kind, id, message) =
            (next("date")?, next("type")?, next("job id")?, next("fields")?);
        // `grep` puts the file's name in front.
        let own_part = date.get(date.len().saturating_sub("MM/DD/YYYY HH:MM:SS".len())..);
        let stamp = own_part.and_then(|date| DateTime::strptime("%m/%d/%Y %H:%M:%S", date).ok());
        let stamp =
            stamp.ok_or_else(|| BadRecord::value("date", date, "like 12/31/2025 23:59:59"))?;
        let letter = kind.parse().ok().filter(char::is_ascii_alphabetic);
        let kind = letter.ok_or_else(|| BadRecord::value("record type", kind, "a letter"))?;
        Ok(Self { stamp, kind, id, message })
    }
}

/// Tells a damaged record from a prompt or a title.
fn resembles_a_record(line: &str) -> bool {
    let starts_with_date = matches!(line.as_bytes(), [b'0' | b'1', _, b'/', _, _, b'/', ..]);
    starts_with_date
        || [";user=", ";queue=", ";requestor=", " Resource_List.", " resources_used."]
            .iter()
            .any(|part| line.contains(part))
}

/// Torque now and then logs a queued job under what looks like a memory address.
fn is_address(id: &str) -> bool {
    id.len() == 16 && id.starts_with('0') && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// PBS Pro quotes a value with spaces. Torque does not, so there it runs up to the next name.
fn fields(message: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = message;
    std::iter::from_fn(move || {
        let (before, after) = rest.split_once('=')?;
        let (value, tail) = quoted(after).unwrap_or_else(|| {
            let mut spaces = memchr::memchr_iter(b' ', after.as_bytes());
            let end = spaces.find(|at| starts_with_name(&after[at + 1..]));
            after.split_at(end.unwrap_or(after.len()))
        });
        rest = tail;
        Some((before.rsplit(' ').next()?, value.trim_end()))
    })
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    text[1..].split_once(quote).filter(|(_, tail)| tail.is_empty() || tail.starts_with(' '))
}

fn starts_with_name(text: &str) -> bool {
    text.bytes().find(|byte| matches!(byte, b'=' | b' ')) == Some(b'=')
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Bytes, Seconds, State};

    use super::*;
    use crate::pbs::testing::{end, line, start, the_job};
    use crate::testing::{fixture, jobs, read};

    #[test]
    fn reads_torques_core_ranges_and_plain_seconds() {
        let job = the_job(&fixture("traps/torque-core-ranges.log"));
        assert_eq!(
            (&*job.id, job.state, job.ending.exit_code),
            ("604418", State::Completed, Some(0))
        );
        assert_eq!((job.allocated.nodes, job.allocated.cpus), (Some(2), Some(16)));
        assert_eq!(job.allocated.mem, Some(Bytes::GIB.times(32u32)));
        assert_eq!(
            (job.elapsed, job.used.cpu),
            (Some(Seconds(23_400.0)), Some(Seconds(363_168.0)))
        );
        assert_eq!(job.used.mem_peak, Some(Bytes(26_843_967_488)));
    }

    #[test]
    fn reads_pbs_pros_walltime_kill() {
        let job = the_job(&fixture("traps/pbs-negative-exit.log"));
        assert_eq!(
            (job.state, job.ending.exit_code, job.ending.signal),
            (State::Timeout, None, None)
        );
        assert_eq!((job.project, job.request.chunks), (None, Some(1)));
        assert_eq!(job.allocated.time_limit, Some(Seconds(14_400.0)));
    }

    #[test]
    fn values_may_hold_spaces_and_separators() {
        let message = r#"jobname=my job;2 account="a b=c" x='say "hi"' empty= y=a=b z=5" end=1"#;
        let values: Vec<_> = fields(message).map(|(_, value)| value).collect();
        assert_eq!(values, ["my job;2", "a b=c", r#"say "hi""#, "", "a=b", r#"5""#, "1"]);
    }

    #[test]
    fn prompts_greps_prefix_and_other_records_are_no_fault() {
        let log = [
            "$ grep ';E;' 2025*\n\n".into(),
            line(0, 'L', "license", "floating license hour:0 day:0"),
            line(0, 'Y', "R12", "requestor=Scheduler@head"),
            format!("20250101:{}", end(60, "1", "Exit_status=0")),
            "$ \n".into(),
        ];
        assert_eq!(jobs(&log.concat()).len(), 1);
    }

    #[test]
    fn a_bad_record_costs_only_itself() {
        let garbled = end(60, "1", "Exit_status=0 resources_used.mem=lots");
        let reading = read(&[start(0, "1"), garbled, end(60, "2", "Exit_status=0")].concat());
        let skipped: Vec<_> = reading.skipped.iter().map(|s| (s.line, &*s.reason)).collect();
        assert_eq!(skipped, [(Some(2), r#"resources_used.mem "lots" is not a size"#)]);
        let states: Vec<_> = reading.runs.iter().map(|run| run.job.state).collect();
        assert_eq!(states, [State::Unknown, State::Completed]);
    }

    #[test]
    fn the_servers_other_log_is_not_claimed() {
        assert!(!(FORMAT.recognises)("01/01/2025 00:00:00;0008;PBS_Server;Job;1.head;Job Queued"));
    }
}
