//! Asking a live Slurm: `sacct` for the records, `sstat` for running jobs' usage, and `scontrol`
//! for what accounting does not keep.

#[cfg(test)]
mod tests;

use std::collections::btree_map::{BTreeMap, Entry};

use jiff::Timestamp;
use jobgauge_model::{Evidence, Job, Reading, State, Text};

use super::id::Id;
use super::sacct::TableReader;
use super::scontrol::ShowJobReader;
use super::{output_path, page_cache};
use crate::{AskError, Host, Input, Query, Reader};

/// Users' text is kept apart by columns that it cannot be taken for.
const SACCT_FIELDS: &str = "JobID,JobIDRaw,Cluster,User,Group,Account,Partition,State,JobName,\
    ExitCode,Comment,Submit,AdminComment,Start,WorkDir,End,StdOut,ElapsedRaw,StdErr,Suspended,\
    SubmitLine,Timelimit,NodeList,NNodes,AllocCPUS,ReqCPUS,NTasks,ReqMem,ReqTRES,AllocTRES,\
    TotalCPU,UserCPU,SystemCPU,MaxRSS,AveRSS,TRESUsageInTot,TRESUsageOutTot,ConsumedEnergyRaw";
const SSTAT_FIELDS: &str = "JobID,NTasks,AveCPU,MaxRSS,AveRSS,TRESUsageInTot,TRESUsageOutTot";
/// `sstat` calls every node of a job, and `scontrol` the controller once for each id.
const MOST_JOBS_FOR_SSTAT: usize = 100;
const MOST_IDS_FOR_SCONTROL: usize = 20;
/// Keeps the list within what the kernel allows for one argument.
const IDS_A_CALL: usize = 5000;

pub fn ask(query: &Query, host: &Host) -> Result<Reading, AskError> {
    // Only the number: an array task's siblings and a job's other components come with it.
    let mut numbers: Vec<_> =
        query.ids.iter().filter_map(|id| Some(Id::parse(id)?.number)).collect();
    numbers.sort_unstable();
    numbers.dedup();
    if numbers.is_empty() && !query.ids.is_empty() {
        return Ok(Reading::default());
    }
    let host = &with_plain_output(host);
    let (mut table, mut reading) = (TableReader::new(&host.zone), Reading::default());
    let accounting = run_sacct(&selection(query, &numbers, host), &mut sacct_fields(), host);
    let failure = accounting.map(|output| read(&mut table, output, &mut reading)).err();
    let queue = match (&failure, &numbers[..]) {
        (None, []) => Some(Vec::new()),
        (Some(_), []) => show_jobs(None, host),
        _ => show_each(&numbers, host),
    };
    if let Some(error) = failure {
        let is_bad_request = error.to_string().contains("Invalid user");
        let Some(jobs) = queue.as_ref().filter(|_| !is_bad_request) else { return Err(error) };
        if numbers.is_empty() || jobs.is_empty() {
            reading.skip("sacct", None, format!("{error}; only jobs still in the queue are known"));
        }
    }
    merge(table.runs(), queue.unwrap_or_default());
    let running = running_numbers(table.runs(), host);
    if let Some(output) = run_sstat(&running, host) {
        // The job may just have ended, and its record stands without these figures.
        read(&mut table, output, &mut Reading::default());
    }
    table.finish(&mut reading);
    if numbers.is_empty() {
        complete_cut_runs(&mut reading.runs, query.since, query.until, |selection| {
            let (mut table, mut whole) = (TableReader::new(&host.zone), Reading::default());
            read(&mut table, run_sacct(selection, &mut sacct_fields(), host)?, &mut whole);
            table.finish(&mut whole);
            Ok(whole)
        })?;
    }
    reading.runs.iter_mut().for_each(|run| assume_default_output(&mut run.job));
    page_cache::mark_if_counted(&mut reading.runs, host);
    Ok(reading)
}

/// These jobs as the controller has them, with the usage so far of those that run.
pub fn live(numbers: &[u64], host: &Host) -> Result<Vec<Job>, AskError> {
    let host = &with_plain_output(host);
    let silent = || AskError::unreadable("the queue", "scontrol does not answer");
    let mut table = TableReader::new(&host.zone);
    merge(table.runs(), show_each(numbers, host).ok_or_else(silent)?);
    let mut reading = Reading::default();
    if let Some(output) = run_sstat(&running_numbers(table.runs(), host), host) {
        read(&mut table, output, &mut Reading::default());
    }
    table.finish(&mut reading);
    page_cache::mark_if_counted(&mut reading.runs, host);
    Ok(reading.runs.into_iter().map(|run| run.job).collect())
}

/// `sacct` leaves out the steps outside its window, and their usage with them. So the ended jobs
/// that straddle an edge are asked for again, by id.
pub fn complete_cut_runs(
    runs: &mut [Evidence],
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    mut ask_sacct: impl FnMut(&[String]) -> Result<Reading, AskError>,
) -> Result<(), AskError> {
    let is_cut = |run: &&mut Evidence| {
        let span = run
            .job
            .start
            .zip(run.job.end.or(Some(Timestamp::MAX)))
            .filter(|_| !run.job.state.is_active());
        span.is_some_and(|(start, end)| {
            since.iter().chain(&until).any(|edge| (start..=end).contains(edge))
        })
    };
    let mut cut: Vec<_> = runs.iter_mut().filter(is_cut).collect();
    for cut in cut.chunks_mut(IDS_A_CALL) {
        let ids: Vec<_> = cut.iter().map(|run| run.job.id.as_str()).collect();
        let whole = ask_sacct(&["--allusers".into(), format!("--jobs={}", ids.join(","))])?;
        let mut whole: BTreeMap<_, _> =
            whole.runs.into_iter().map(|run| (run.job.key(), run)).collect();
        for run in cut {
            if let Some(mut whole) = whole.remove(&run.job.key()) {
                whole.job.files = whole.job.files.or(run.job.files.take());
                **run = whole;
            }
        }
    }
    Ok(())
}

/// The jobs that the controller remembers, or `None` if it does not answer.
pub fn show_jobs(number: Option<u64>, host: &Host) -> Option<Vec<Job>> {
    let mut args = vec!["show".to_owned(), "job".to_owned()];
    args.extend(number.map(|number| number.to_string()));
    let mut reading = Reading::default();
    match host.run("scontrol", &args) {
        Ok(output) => read(&mut ShowJobReader::new(&host.zone), output, &mut reading),
        Err(error) if error.to_string().contains("Invalid job id") => {}
        Err(_) => return None,
    }
    Some(reading.runs.into_iter().map(|run| run.job).collect())
}

/// Undoes the user's own settings. Seconds since 1970 are unambiguous when the clocks go back.
pub fn with_plain_output(host: &Host) -> Host {
    let mut host = host.clone();
    host.env.remove("SACCT_FORMAT");
    host.env.insert("SLURM_TIME_FORMAT".into(), "%s".into());
    host
}

fn show_each(numbers: &[u64], host: &Host) -> Option<Vec<Job>> {
    if numbers.len() > MOST_IDS_FOR_SCONTROL {
        let numbers: foldhash::HashSet<_> = numbers.iter().collect();
        let is_wanted = |job: &Job| {
            let own = Id::parse(&job.id).map(|id| id.number).into_iter().chain(job.raw_id);
            own.into_iter().any(|number| numbers.contains(&number))
        };
        return Some(show_jobs(None, host)?.into_iter().filter(is_wanted).collect());
    }
    let answers = numbers.iter().map(|number| show_jobs(Some(*number), host));
    Some(answers.collect::<Option<Vec<_>>>()?.concat())
}

fn read(reader: &mut dyn Reader, mut output: Input, reading: &mut Reading) {
    reader.read(&mut output, reading);
    output.close(reading);
}

pub fn sacct_fields() -> Vec<&'static str> {
    SACCT_FIELDS.split(',').collect()
}

/// An older `sacct` names the field that it does not know, and is asked again without it.
pub fn run_sacct(
    selection: &[String],
    fields: &mut Vec<&str>,
    host: &Host,
) -> Result<Input, AskError> {
    let fixed = ["--duplicates", "--parsable2", "--noconvert", "--delimiter=\u{1f}"];
    let args = [&fixed.map(String::from), selection].concat();
    loop {
        let format = format!("--format={}", fields.join(","));
        let answer = host.run("sacct", &[&args[..], &[format]].concat());
        let Err(AskError::Refused { message, .. }) = &answer else { return answer };
        let is_refused = |field: &&str| message.contains(&format!("field requested: \"{field}\""));
        let Some(refused) = fields.iter().position(is_refused) else { return answer };
        fields.remove(refused);
    }
}

/// Each value is joined to its option, so that none can be taken for one.
fn selection(query: &Query, numbers: &[u64], host: &Host) -> Vec<String> {
    if !numbers.is_empty() {
        return vec!["--allusers".into(), format!("--jobs={}", comma_separated(numbers))];
    }
    let local = |at: Timestamp| host.zone.to_datetime(at).strftime("%Y-%m-%dT%H:%M:%S").to_string();
    let whose = match query.users.join(",") {
        users if users.is_empty() => "--allusers".into(),
        users => format!("--user={users}"),
    };
    // Left to itself, `sacct` starts at last midnight.
    let since = query.since.map_or_else(|| "2000-01-01T00:00:00".into(), local);
    let until = query.until.map(|until| format!("--endtime={}", local(until)));
    [whose, format!("--starttime={since}")].into_iter().chain(until).collect()
}

/// Only a job's owner and root get an answer from `sstat`.
fn running_numbers(runs: &[Evidence], host: &Host) -> Vec<u64> {
    let me = host.login_name().filter(|me| *me != "root");
    let is_visible = |job: &Job| me.zip(job.user.as_deref()).is_none_or(|(me, owner)| me == owner);
    let jobs = runs.iter().map(|run| &run.job);
    let running = jobs.filter(|job| job.state == State::Running && is_visible(job));
    running.filter_map(|job| job.raw_id.or(job.id.parse().ok())).take(MOST_JOBS_FOR_SSTAT).collect()
}

fn run_sstat(numbers: &[u64], host: &Host) -> Option<Input> {
    if numbers.is_empty() {
        return None;
    }
    let (jobs, format) =
        (format!("--jobs={}", comma_separated(numbers)), format!("--format={SSTAT_FIELDS}"));
    match host.run("sstat", &["--allsteps", "--parsable2", "--noconvert", &jobs, &format]) {
        Ok(output) => Some(output),
        Err(AskError::Refused { output, .. }) => Some(Input::from_bytes("sstat", output)),
        Err(_) => None,
    }
}

fn comma_separated(numbers: &[u64]) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(",")
}

/// Adds what the controller knows to each run's record, and the runs that have no record yet.
fn merge(runs: &mut Vec<Evidence>, queue: Vec<Job>) {
    // The two commands spell a list of waiting tasks differently.
    let name = |job: &Job| job.id.split('[').next().map(Text::from);
    let mut queue: BTreeMap<_, _> = queue.into_iter().map(|live| (name(&live), live)).collect();
    for recorded in runs.iter_mut().rev().map(|run| &mut run.job) {
        if !queue.is_empty()
            && let Entry::Occupied(live) = queue.entry(name(recorded))
            && (recorded.start == live.get().start || recorded.state.is_active())
        {
            add_live_details(recorded, live.remove());
        }
    }
    // The controller names no cluster, and tasks that accounting has yet to hear of would be
    // taken for another array's.
    let cluster = runs.first().and_then(|run| run.job.cluster.clone());
    let named = |live: Job| Job { cluster: cluster.clone(), ..live };
    runs.extend(queue.into_values().map(named).map(Evidence::from));
}

fn add_live_details(recorded: &mut Job, live: Job) {
    if recorded.state == State::Pending && live.state != State::Pending {
        *recorded = Job { cluster: recorded.cluster.take(), ..live };
        return;
    }
    let (request, stated) = (&mut recorded.request, live.request);
    request.tasks = stated.tasks.or(request.tasks);
    request.mem_basis = stated.mem_basis.or(request.mem_basis);
    request.exclusive = stated.exclusive.or(request.exclusive);
    request.gpu_resource = request.gpu_resource.take().or(stated.gpu_resource);
    request.interactive |= stated.interactive;
    request.attached |= stated.attached;
    recorded.allocated.gpus = recorded.allocated.gpus.max(live.allocated.gpus);
    recorded.comment = recorded.comment.take().or(live.comment);
    recorded.files = live.files.or(recorded.files.take());
    // Up to 25.05 `sacct` takes 128 off the exit code of a script whose program died of a signal.
    if let (Some(printed), Some(real)) = (recorded.ending.exit_code, live.ending.exit_code)
        && real > 128
        && real - 128 == printed
    {
        recorded.ending.step_signal =
            recorded.ending.step_signal.or(printed.try_into().ok().filter(|signal| *signal <= 64));
    }
}

/// Before 24.05 accounting keeps no output path. The default holds the job's number, so a wrong
/// guess finds no file rather than another job's.
fn assume_default_output(job: &mut Job) {
    let Some(files) = job.files.as_ref().filter(|files| files.stdout.is_none()) else { return };
    let path =
        output_path::expand(output_path::default_pattern(job), files.work_dir.as_deref(), job);
    if let Some(files) = job.files.as_mut().filter(|_| !job.request.interactive) {
        files.stdout = path;
    }
}
