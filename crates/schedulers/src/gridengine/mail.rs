//! The mails that `qsub -m ea` sends, as people paste them: one or many, with or without headers.

use foldhash::HashMap;
use jiff::tz::TimeZone;
use jobgauge_model::{Job, Reading, Source, State, Text};

use super::fields::{BadRecord, Fields, is_digits};
use super::record;
use crate::cut::{self, Cut, Whole};
use crate::{Format, Input, Reader, starts_any_part};

pub const FORMAT: Format = Format {
    name: "Grid Engine mail",
    recognises,
    starts_part: |line| Heading::parse(line).is_some_and(|heading| !heading.in_subject),
    reader: |zone| Box::new(Mails { zone: zone.clone(), ended: Vec::new(), deleted: Vec::new() }),
};

/// A mail's label, and `qacct`'s name for the same value.
const LABELS: [(&str, &str); 13] = [
    ("User", "owner"),
    ("Queue", "qname"),
    ("Host", "hostname"),
    ("Start Time", "start_time"),
    ("End Time", "end_time"),
    ("User Time", "ru_utime"),
    ("System Time", "ru_stime"),
    ("Wallclock Time", "ru_wallclock"),
    ("CPU", "cpu"),
    ("Max vmem", "maxvmem"),
    ("Max rss", "maxrss"),
    ("Max pss", "maxpss"),
    ("Exit Status", "exit_status"),
];

const AT_RISK_OF_A_CUT: [(&str, Whole); 5] = [
    ("Wallclock Time", Whole::Clock),
    ("CPU", Whole::Clock),
    ("Max vmem", Whole::Peak),
    ("Max rss", Whole::Peak),
    ("Max pss", Whole::Peak),
];

fn recognises(head: &str) -> bool {
    let head = &plain_spaces(head);
    let mut kinds = head.lines().filter_map(Heading::parse).map(|heading| heading.kind);
    let has_end = || head.lines().filter_map(labelled).any(|(name, _)| name == "end_time");
    kinds.any(|kind| kind == Kind::Deleted || kind == Kind::Ended && has_end())
}

struct Mails {
    zone: TimeZone,
    ended: Vec<Job>,
    /// `qdel` sends a mail of its own, and only that tells it from any other kill.
    deleted: Vec<Job>,
}

struct Mail {
    line: u64,
    heading: Heading,
    body: Fields<'static>,
    /// The line after `failed ... because:` gives the reason.
    awaits_reason: Option<String>,
    /// Another format's part of the file has begun.
    is_over: bool,
    cut: Option<Cut>,
}

/// `Job 7 (name) Complete`, which is both the subject and the first line.
struct Heading {
    number: String,
    task: Option<String>,
    name: Option<String>,
    kind: Kind,
    action: String,
    in_subject: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Ended,
    Deleted,
    /// Started, suspended or continued.
    Progress,
}

impl Reader for Mails {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        let (source, mut mails) = (input.name(), Vec::<Mail>::new());
        while let Some(line) = input.next_line() {
            let text = plain_spaces(line.text);
            match (Heading::parse(&text), mails.last_mut()) {
                (Some(heading), Some(mail)) if mail.is_subject_of(&heading) => {
                    // The mail to the administrator names the task in its subject only.
                    let task = heading.task.clone().or(mail.heading.task.take());
                    (mail.line, mail.heading) = (line.number, Heading { task, ..heading });
                }
                (Some(heading), _) => mails.push(Mail::new(line.number, heading)),
                (None, Some(mail)) if mail.is_over || starts_any_part(&text) => mail.is_over = true,
                (None, Some(mail)) => {
                    mail.add(text.trim());
                    mail.cut = cut::check(line, &AT_RISK_OF_A_CUT).err();
                }
                (None, None) => {}
            }
        }
        for mut mail in mails {
            mail.add_reason("");
            match (mail.to_job(&self.zone), mail.heading.kind) {
                (Ok(Some(job)), Kind::Deleted) => self.deleted.push(job),
                (Ok(job), _) => self.ended.extend(job),
                (Err(error), _) => reading.skip(&source, mail.line, error),
            }
        }
    }

    fn finish(&mut self, reading: &mut Reading) {
        let mut jobs = std::mem::take(&mut self.ended);
        let killed = jobs.iter().enumerate().filter(|(_, job)| job.state == State::Failed);
        let killed: HashMap<Text, usize> = killed.map(|(at, job)| (job.id.clone(), at)).collect();
        for deleted in self.deleted.drain(..) {
            match killed.get(&deleted.id) {
                Some(&at) => {
                    (jobs[at].state, jobs[at].ending.cause) = (State::Cancelled, None);
                    jobs[at].ending.remark = deleted.ending.remark;
                }
                None => jobs.push(deleted),
            }
        }
        jobs.into_iter().for_each(|job| reading.push(job));
    }
}

impl Mail {
    fn new(line: u64, heading: Heading) -> Self {
        Self {
            line,
            heading,
            body: Fields::default(),
            awaits_reason: None,
            is_over: false,
            cut: None,
        }
    }

    fn is_subject_of(&self, heading: &Heading) -> bool {
        let own = &self.heading;
        own.in_subject
            && !heading.in_subject
            && own.number == heading.number
            && self.body.is_empty()
            && !self.is_over
    }

    fn add(&mut self, line: &str) {
        if self.awaits_reason.is_some() && !line.is_empty() {
            self.add_reason(line);
        } else if let Some((name, value)) = labelled(line) {
            self.body.add(name, value.to_owned());
        } else if let Some(words) = line.strip_prefix("failed ") {
            if let Some(words) = words.strip_suffix(" because:") {
                self.awaits_reason = Some(words.into());
            } else if self.body.has("end_time") && !self.body.has("exit_status") {
                // The mail to the administrator has the reason on the same line.
                self.body.add("failed_because", words.to_owned());
            }
        }
    }

    fn add_reason(&mut self, reason: &str) {
        if let Some(words) = self.awaits_reason.take() {
            let joint = if reason.is_empty() { "" } else { ": " };
            self.body.add("failed_because", format!("{words}{joint}{reason}"));
        }
    }

    fn to_job(&self, zone: &TimeZone) -> Result<Option<Job>, BadRecord> {
        let Heading { number, task, name, kind, action, in_subject } = &self.heading;
        // A subject alone is that of a reply or a list of mails.
        if *kind == Kind::Progress || *kind == Kind::Ended && *in_subject && self.body.is_empty() {
            return Ok(None);
        }
        if let Some(cut) = &self.cut {
            return Err(cut.clone().into());
        }
        let identity =
            [("jobnumber", Some(number)), ("taskid", task.as_ref()), ("jobname", name.as_ref())];
        let identity =
            identity.into_iter().filter_map(|(name, value)| Some((name, value?.as_str())));
        let fields = identity.collect::<Fields>().or(&self.body);
        let mut job = record::to_job(&fields, Source::Mail, zone)?;
        if *kind == Kind::Deleted {
            (job.state, job.ending.remark) = (State::Cancelled, Some(action.as_str().into()));
        } else if job.state == State::Unknown {
            return Err(BadRecord::Missing("exit status"));
        }
        Ok(Some(job))
    }
}

impl Heading {
    fn parse(line: &str) -> Option<Self> {
        let start = ["Job-array task ", "Job "].iter().find_map(|start| line.split_once(start));
        let (before, (id, rest)) = start.and_then(|(b, rest)| Some((b, rest.split_once(' ')?)))?;
        let (number, task) = id.split_once('.').map_or((id, None), |(n, task)| (n, Some(task)));
        let named = rest.strip_prefix('(').and_then(|rest| rest.rsplit_once(')'));
        let action = named.map_or(rest, |(_, action)| action).trim();
        let kind = match action.split(' ').next()? {
            "Complete" | "Aborted" | "Rescheduled" | "Migrates" | "Set" if named.is_some() => {
                Kind::Ended
            }
            "failed" | "caused" => Kind::Ended,
            "Killed" | "was" if named.is_some() && action.contains("illed") => Kind::Deleted,
            "Started" | "Suspended" | "Continued" => Kind::Progress,
            _ => return None,
        };
        (is_digits(number) && task.is_none_or(is_digits)).then(|| Self {
            number: number.into(),
            task: task.map(String::from),
            name: named.map(|(name, _)| name.into()),
            kind,
            action: action.into(),
            in_subject: !before.trim().is_empty(),
        })
    }
}

/// Mail programs keep columns aligned with no-break spaces, which a paste carries along.
fn plain_spaces(text: &str) -> String {
    text.replace('\u{a0}', " ")
}

fn labelled(line: &str) -> Option<(&'static str, &str)> {
    let (label, value) = line.split_once('=')?;
    let (_, name) = LABELS.iter().find(|(known, _)| known.eq_ignore_ascii_case(label.trim()))?;
    Some((name, value))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Bytes, Cause, Seconds};

    use super::*;
    use crate::testing::{fixture, jobs, read};

    fn captured(name: &str) -> String {
        fixture(&format!("captured/gridengine-8.1.9/mail/{name}.txt"))
    }

    #[test]
    fn a_kill_with_no_stated_reason_stays_open() {
        let [job] = &jobs(&fixture("gridengine-mails/killed-a.txt"))[..] else { panic!() };
        assert_eq!((job.id.as_str(), job.source), ("5100102", Source::Mail));
        assert_eq!(
            (job.state, job.ending.signal, job.ending.cause),
            (State::Failed, Some(9), None)
        );
        assert_eq!((job.elapsed, job.used.cpu), (Some(Seconds(43_201.0)), Some(Seconds(43_113.0))));
        assert_eq!(job.used.mem_peak, Some(Bytes::GIB * 4.324));
        assert_eq!(job.partition.as_deref(), Some("long"));
        assert!(job.allocated.is_empty());
    }

    #[test]
    fn a_folder_of_mails_gives_one_run_a_job() {
        let names = [
            "14-killed",
            "1-complete",
            "14-aborted",
            "23-failed",
            "5-complete",
            "8-aborted",
            "9-aborted",
        ];
        let jobs = jobs(&names.map(captured).concat());
        let ends: Vec<_> = jobs.iter().map(|j| (j.id.as_str(), j.state, j.ending.cause)).collect();
        let expected = [
            ("1", State::Completed, None),
            ("14", State::Cancelled, None),
            ("23", State::Failed, Some(Cause::NotLaunched)),
            ("5", State::Completed, None),
            ("8", State::Failed, Some(Cause::SomeLimit)),
            ("9", State::Failed, Some(Cause::SomeLimit)),
        ];
        assert_eq!(ends, expected);
        assert_eq!(jobs[1].ending.remark.as_deref(), Some("was killed by alice@head"));
        assert!(jobs[2].ending.remark.as_ref().unwrap().contains("can't open output file"));
        let times = |job: &Job| [job.elapsed, job.used.cpu].map(|time| time.unwrap().0);
        assert_eq!([times(&jobs[3]), times(&jobs[5])], [[21.0, 20.0], [11.0, 10.0]]);
    }

    #[test]
    fn an_array_task_in_a_thread() {
        let mail = captured("1-complete").replace("Job 1 (md_run)", "Job-array task 1.3 (a(b))");
        let thread = format!("Subject: Re: Job 9 (x) Aborted\n\nfailed again, why?\n{mail}");
        let started = "Job 2 (next) Started\n User = bob\n Start Time = 12/25/2026 11:46:26\n";
        let [job] = &jobs(&(thread + started))[..] else { panic!() };
        assert_eq!((job.id.as_str(), job.name.as_deref()), ("1.3", Some("a(b)")));
    }

    #[test]
    fn no_break_spaces_are_spaces() {
        let mail = captured("8-aborted");
        assert_eq!(jobs(&mail.replace(' ', "\u{a0}")), jobs(&mail));
    }

    #[test]
    fn a_cut_mail_is_listed() {
        let whole = fixture("gridengine-mails/finished.txt");
        let reading = read(&format!("{whole}{}", whole.split(" CPU").next().unwrap()));
        assert_eq!((reading.runs.len(), reading.skipped[0].line), (1, Some(13)));
    }
}
