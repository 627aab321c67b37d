//! `qstat -f` in its three forms, each of which yields a job's id and attributes.

mod json;
mod text;
mod xml;

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use jobgauge_model::{Job, Reading, Source, State, Usage};

use super::attributes::{Attributes, BadRecord};
use super::ending::{Exit, add_remark, reached_walltime};
use super::job_id::JobId;
use super::{Dialect, files, record};
use crate::{Format, Input, Reader};

pub const TEXT: Format = Format {
    name: "PBS qstat -f",
    recognises: text::recognises,
    starts_part: |line| text::heading(line).is_some(),
    reader: |zone| Box::new(Qstat { zone: zone.clone(), split: text::split }),
};
pub const XML: Format = Format {
    name: "Torque qstat -x",
    recognises: xml::recognises,
    starts_part: xml::recognises,
    reader: |zone| Box::new(Qstat { zone: zone.clone(), split: xml::split }),
};
pub const JSON: Format = Format {
    name: "PBS qstat -f -F json",
    recognises: json::recognises,
    starts_part: |line| line.contains("\"pbs_version\""),
    reader: |zone| Box::new(Qstat { zone: zone.clone(), split: json::split }),
};

/// PBS Pro's `substate` of a job that was deleted, finished or failed.
const TERMINATED: &str = "91";
const FINISHED: &str = "92";
const FAILED: &str = "93";
/// 256 + SIGTERM.
const STATUS_AFTER_QDEL: i32 = 271;

/// One job's part of the output.
#[derive(Default)]
struct Entry {
    id: String,
    attributes: Vec<(String, String)>,
}

/// Takes an entry's first line, and the entry or why it cannot be read.
type Sink<'a> = &'a mut dyn FnMut(u64, Result<Entry, String>);

struct Qstat {
    zone: TimeZone,
    split: fn(&mut Input, Sink),
}

impl Reader for Qstat {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        self.read_watched(input, reading, &mut |_, _| {});
    }
}

/// Is shown each job with its attributes.
type Watcher<'a> = &'a mut dyn FnMut(&Job, &Attributes);

pub fn read_text(input: &mut Input, zone: &TimeZone, reading: &mut Reading, watcher: Watcher) {
    Qstat { zone: zone.clone(), split: text::split }.read_watched(input, reading, watcher);
}

impl Qstat {
    fn read_watched(&self, input: &mut Input, reading: &mut Reading, watcher: Watcher) {
        let source = input.name();
        (self.split)(input, &mut |line, entry| {
            let job = entry
                .and_then(|entry| job(&entry, &self.zone, watcher).map_err(|bad| bad.to_string()));
            match job {
                Ok(job) => reading.runs.extend(job.map(Into::into)),
                Err(reason) => reading.skip(&source, line, reason),
            }
        });
    }
}

/// Those of the first job in the text form, under Torque's name or PBS Pro's.
pub fn submit_arguments(input: &mut Input) -> Option<String> {
    let mut found = None;
    text::split(input, &mut |_, entry| {
        let mut attributes = entry.unwrap_or_default().attributes.into_iter();
        let own =
            attributes.find(|(name, _)| ["submit_args", "Submit_arguments"].contains(&&**name));
        found = found.take().or(own.map(|(_, value)| value));
    });
    found
}

/// `None` for an array's parent.
fn job(entry: &Entry, zone: &TimeZone, watcher: Watcher) -> Result<Option<Job>, BadRecord> {
    let garbled_id = || BadRecord::value("job id", &entry.id, "like 4711.server");
    let id = JobId::parse(&entry.id).ok_or_else(garbled_id)?;
    if !id.is_one_job() {
        return Ok(None);
    }
    let attributes: Attributes =
        entry.attributes.iter().map(|(name, value)| (&**name, value.trim())).collect();
    let mut job = record::job(&id, &attributes, zone)?;
    job.source = Source::Queue;
    job.files = files::files(&attributes, &job, &entry.id);
    let exit = Exit::of(&attributes)?;
    match attributes.get("job_state").ok_or(BadRecord::Lacks("job_state"))? {
        letter @ ("Q" | "H" | "W" | "T") => {
            // A requeued job still shows its last run.
            (job.start, job.elapsed, job.hosts, job.used) = (None, None, None, Usage::default());
            job.state = State::Pending;
            job.ending.remark = why_it_waits(letter, &attributes).map(Into::into);
        }
        "E" if exit.status.is_some() => finish(&mut job, exit, &attributes, zone)?,
        "R" | "E" | "B" => job.state = State::Running,
        "S" | "U" => job.state = State::Suspended,
        "C" | "F" | "X" => finish(&mut job, exit, &attributes, zone)?,
        "M" => add_remark(&mut job, "moved to another server"),
        other => return Err(BadRecord::value("job_state", other, "a PBS job state")),
    }
    if job.state.is_active() {
        job.end = None;
    }
    watcher(&job, &attributes);
    Ok(Some(job))
}

fn why_it_waits<'a>(letter: &str, attributes: &Attributes<'a>) -> Option<&'a str> {
    // A requeued job keeps the comment on its last run.
    let is_current = |comment: &&str| {
        !["Job run at ", "Job started on "].iter().any(|old| comment.starts_with(old))
    };
    match (letter, attributes.get("comment").filter(is_current)) {
        ("H", _) if attributes.get("depend").is_some() => Some("it waits for another job"),
        ("H", comment) => comment.filter(|comment| comment.contains("held")).or(Some("it is held")),
        ("W", _) => Some("its earliest start is yet to come"),
        (_, comment) => comment,
    }
}

fn finish(
    job: &mut Job,
    exit: Exit,
    attributes: &Attributes,
    zone: &TimeZone,
) -> Result<(), BadRecord> {
    if job.end.is_none() {
        let ran = job.elapsed.and_then(|ran| SignedDuration::try_from_secs_f64(ran.0).ok());
        let after_running = job.start.zip(ran).and_then(|(start, ran)| start.checked_add(ran).ok());
        job.end = after_running.or(attributes.time(&["mtime"], zone)?);
    }
    let comment = attributes.get("comment").map(outcome);
    let substate = attributes.get("substate").filter(|_| exit.dialect == Dialect::Pro);
    let deleted_by =
        comment.and_then(|comment| comment.split_once("terminated by ")).map(|(_, by)| by);
    // Torque's `qstat` does not show a deletion, but its own limits have other statuses.
    let was_deleted = substate == Some(TERMINATED)
        || (exit.dialect == Dialect::Torque
            && exit.status == Some(STATUS_AFTER_QDEL)
            && !reached_walltime(job));
    exit.settle(job, deleted_by.or(was_deleted.then_some("")));
    // Without job history, PBS Pro remembers only the substate of an array's finished tasks.
    match (exit.status, substate) {
        (None, Some(FINISHED)) if job.array.is_some() => job.state = State::Completed,
        (None, Some(FAILED)) if job.array.is_some() => job.state = State::Failed,
        _ => {}
    }
    let says_more = |comment: &&str| {
        !["", "finished", "failed", "terminated"].contains(comment)
            && !comment.starts_with("exceeded resource")
    };
    if let Some(comment) = comment.filter(says_more)
        && job.state != State::Completed
        && deleted_by.is_none()
    {
        add_remark(job, comment);
    }
    Ok(())
}

/// The end of `Job run at ... on (n1:ncpus=8)+... and failed`; any other comment whole.
fn outcome(comment: &str) -> &str {
    match comment.strip_prefix("Job run at ") {
        Some(rest) => rest.split_once(" and ").map_or("", |(_, outcome)| outcome),
        None => comment,
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Bytes, Files};

    use super::*;
    use crate::pbs::testing::{status, the_job};
    use crate::testing::jobs;

    fn ran(more: &[&str]) -> Job {
        let ran = [
            "stime = Wed Jan  1 00:00:00 2025",
            "resources_used.walltime = 00:10:00",
            "Resource_List.walltime = 01:00:00",
        ];
        the_job(&status("1", &[more, &ran].concat()))
    }

    #[test]
    fn a_finished_jobs_comment_says_who_or_what_ended_it() {
        for (comment, state, remark) in [
            ("and terminated by ann@login", State::Cancelled, Some("deleted by ann@login")),
            ("and failed", State::Failed, None),
            ("and was stopped by a hook", State::Failed, Some("was stopped by a hook")),
        ] {
            let comment =
                format!("comment = Job run at Wed Jan 01 at 00:00 on (n1:ncpus=1) {comment}");
            let job = ran(&["job_state = F", "run_count = 1", "Exit_status = 271", &comment]);
            assert_eq!((job.state, job.ending.remark.as_deref()), (state, remark));
            assert_eq!(job.end, "2025-01-01T00:10:00Z".parse().ok());
        }
    }

    #[test]
    fn torques_sigterm_before_the_walltime_is_a_deletion() {
        let killed = ["job_state = C", "exit_status = 271", "resources_used.walltime = 01:00:09"];
        assert_eq!(ran(&killed[..2]).state, State::Cancelled);
        assert_eq!(ran(&killed).state, State::Failed);
    }

    #[test]
    fn a_requeued_job_waits_again() {
        let job = ran(&["job_state = Q"]);
        assert_eq!((job.state, job.start, job.elapsed), (State::Pending, None, None));
    }

    #[test]
    fn an_array_is_its_tasks() {
        let done = ["job_state = X", "substate = 92", "Resource_List.place = free"];
        let text = status("7[]", &["job_state = B"]) + &status("7[1]", &done);
        let found: Vec<_> = jobs(&text).into_iter().map(|job| (job.id, job.state)).collect();
        assert_eq!(found, [("7[1]".into(), State::Completed)]);
    }

    #[test]
    fn a_task_request_states_cpus_and_memory() {
        let request = "L_Request = -L tasks=2:lprocs=14:memory=30GB -L tasks=1";
        let job = the_job(&status("1", &["job_state = Q", "interactive = True", request]));
        assert_eq!(
            (job.allocated.cpus, job.allocated.mem),
            (Some(29), Some(Bytes::GIB.times(60u32)))
        );
        assert!(job.request.interactive);
    }

    #[test]
    fn output_paths_are_filled_in() {
        let job = ran(&[
            "job_state = R",
            "Output_Path = login:/scratch/out.$PBS_JOBID",
            "Error_Path = login:/scratch/err",
            "Join_Path = oe",
            "Variable_List = PBS_O_HOME=/home/ann,PBS_O_WORKDIR=/scratch,A=1",
        ]);
        let out = Some("/scratch/out.1.head".to_owned());
        let expected =
            Files { work_dir: Some("/scratch".into()), stdout: out.clone(), stderr: out };
        assert_eq!(job.files, Some(Box::new(expected)));
    }
}
