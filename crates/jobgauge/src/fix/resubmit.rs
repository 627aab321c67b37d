//! Submits a corrected script as its job was submitted.

use std::io::Write;
use std::path::{Path, PathBuf};

use jobgauge_model::{Job, Scheduler, Text};
use jobgauge_schedulers::{Host, Options, Submission, Submitted, Work, batch_system};
use jobgauge_scripts::fix::Corrected;
use tempfile::NamedTempFile;

use super::reasons::say;
use super::source::{Source, submitted_file, work_dir};
use super::{Args, as_line, print};

/// Grid Engine and PBS Pro take one range of tasks at a time.
const MOST_SUBMISSIONS: usize = 200;

pub fn submit(
    args: &Args,
    job: &Job,
    source: &Source,
    corrected: &Corrected,
    host: &Host,
) -> Result<(), String> {
    let refusal = |why: String| Err(format!("cannot submit job {} again: {why}", args.id));
    let Some(scheduler) = source.script.scheduler else {
        return refusal("give --scheduler".into());
    };
    if !source.is_own && args.script.is_none() {
        return refusal("it is another user's, and its script would run with your rights".into());
    }
    if corrected.submissions.len() > MOST_SUBMISSIONS {
        return refusal(format!("its tasks would take over {MOST_SUBMISSIONS} submissions"));
    }
    let line = source.submit_line.as_ref().filter(|line| line.operands.len() > 1);
    if let Some(line) =
        line.filter(|line| scheduler != Scheduler::Slurm || submitted_file(job, line).is_none())
    {
        let words = as_line(&line.operands);
        return refusal(format!(
            "the scheduler keeps no quotes, so \"{words}\" on its command line is unclear"
        ));
    }
    // A script's own arguments can only follow a file.
    let mut file = None;
    let work = match line {
        None => Work::Text(corrected.script.clone()),
        Some(line) => {
            let cannot = |error| format!("cannot write a temporary file: {error}");
            let file = file.insert(NamedTempFile::with_prefix("jobgauge-").map_err(cannot)?);
            file.write_all(&corrected.script).map_err(cannot)?;
            say(&format!("The script's arguments are: {}", as_line(&line.operands[1..])));
            Work::File {
                path: file.path().display().to_string(),
                args: line.operands[1..].to_vec(),
            }
        }
    };
    let options = as_recorded(job, source, scheduler);
    let mut submission =
        Submission { options, work_dir: folder(args, job, source), ..Submission::new(work) };
    if submission.work_dir.is_none() {
        say("The job's folder is not on record, so it is submitted from this one.");
    }
    for options in &corrected.submissions {
        submission.options.native.clone_from(options);
        let system = batch_system(scheduler);
        let Submitted { id, remarks } =
            system.submit(&submission, host).map_err(|error| error.to_string())?;
        remarks.lines().for_each(say);
        let with =
            if options.is_empty() { String::new() } else { format!(", with {}", as_line(options)) };
        say(&format!("Submitted as job {id}{with}."));
        print(format!("{id}\n").as_bytes())?;
    }
    Ok(())
}

/// What the script leaves open. Without its name, the job would be named after standard input.
fn as_recorded(job: &Job, source: &Source, scheduler: Scheduler) -> Options {
    let stated = source.script.request();
    let is_unknown = source.submit_line.is_none() && source.is_own;
    let own =
        |text: &Option<Text>, is_open: bool| text.as_deref().filter(|_| is_open).map(String::from);
    let mut name = own(&job.name, stated.name.is_none());
    // Torque adds a task's number to the name.
    if let Some((name, index)) = name.as_mut().zip(job.array.and_then(|task| task.index)) {
        let bare = name.strip_suffix(&format!("-{index}")).filter(|_| scheduler == Scheduler::Pbs);
        name.truncate(bare.map_or(name.len(), str::len));
    }
    Options {
        name,
        project: own(
            &job.project,
            is_unknown && stated.project.is_none() && scheduler != Scheduler::Pbs,
        ),
        // The others record where a job was routed to, not where it was sent.
        queue: own(
            &job.partition,
            is_unknown && stated.partitions.is_empty() && scheduler == Scheduler::Slurm,
        ),
        ..Options::default()
    }
}

fn folder(args: &Args, job: &Job, source: &Source) -> Option<PathBuf> {
    // A record from a file may name another cluster's.
    let recorded = work_dir(job).filter(|folder| args.from.is_empty() || folder.is_dir());
    recorded.map(PathBuf::from).or_else(|| {
        // Grid Engine's accounting names none, but a job leaves its output there.
        let output = format!("{}.o{}", job.name.as_ref()?, job.id);
        let own = source.path.as_deref().and_then(Path::parent);
        let mut folders = [Path::new(".")].into_iter().chain(own);
        folders.find(|folder| folder.join(&output).is_file())?.canonicalize().ok()
    })
}
