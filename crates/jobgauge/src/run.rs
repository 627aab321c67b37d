//! `jobgauge run`: finds the allocation, measures the command and delivers the verdict.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use jobgauge_agent::{Outcome, Plan, Seat, Signals};
use jobgauge_model::{Evidence, Job, Resources, Scheduler, Seconds, Text, text};
use jobgauge_recording::{Exit, Rank};
use jobgauge_schedulers::{EnclosingJob, Host, batch_system};
use jobgauge_site::{Config, Dialects, Reports};

use crate::console::complain;
use crate::host::this_host;
use crate::options::Shared;
use crate::ranks;
use crate::show::{create, open_unchanged, show_aside};

/// For bad usage too, since any lower status could be the command's.
const OWN_ERROR: u8 = 125;
/// The command waits for the answer, and most of it is in the environment anyway.
const SCHEDULER_TIMEOUT: Duration = Duration::from_secs(3);
/// The kernel shows CPU time no finer.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    /// Save a recording that `report --from` reads, even if the job is killed
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write the verdict here and not to stderr
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Time between samples [default: 20ms at first, growing to 1s]
    #[arg(long, value_name = "DURATION", value_parser = interval)]
    interval: Option<Duration>,

    /// Under srun or mpirun, judge this rank by itself and not all together
    #[arg(long)]
    alone: bool,

    /// The command and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    shared: Shared,
}

pub fn main(args: &Args) -> ExitCode {
    let status = measure_and_judge(args).unwrap_or_else(|message| {
        complain(&message);
        OWN_ERROR
    });
    status.into()
}

/// Ends the process as clap would, but with our own status if it was `run` that was misused.
pub fn exit_on_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|verb| verb == "run") {
        // With stderr closed there is nobody left to tell.
        let _ = error.print();
        std::process::exit(OWN_ERROR.into());
    }
    error.exit()
}

fn measure_and_judge(args: &Args) -> Result<u8, String> {
    let config = args.shared.site.config()?;
    if let Some(seat) = Seat::of_this_process().filter(|_| !args.alone) {
        return measure_rank(args, &config, seat);
    }
    let [report, output] = create_results(args)?;
    let Outcome { evidence, exit, write_error, .. } = measure(args, &config, output, None)?;

    // From here on the status is the command's, whatever else goes wrong.
    if let Some((error, path)) = write_error.zip(args.output.as_ref()) {
        complain(&format!("the recording {} stops short: {error}", path.display()));
    }
    judge(vec![evidence], report, args, &config).unwrap_or_else(complain_of_loss);
    Ok(exit.status())
}

fn measure_rank(args: &Args, config: &Config, seat: Seat) -> Result<u8, String> {
    let rank = seat.rank.clone();
    if rank.number == 0 {
        // Only to fail early. The last rank writes them.
        create_results(args)?;
    }
    let (meeting, file) = ranks::join(seat, args.output.as_deref().or(args.report.as_deref()))?;
    let Outcome { exit, write_error, .. } = measure(args, config, Some(file), Some(rank.clone()))?;
    if let Some(error) = write_error {
        complain(&format!("the recording of rank {} stops short: {error}", rank.number));
    }
    let judge_if_last = || match ranks::leave(meeting, exit.status() != 0, args.output.as_deref())?
    {
        Some(all) => judge(all.runs, args.report.as_deref().map(create).transpose()?, args, config),
        None => Ok(()),
    };
    judge_if_last().unwrap_or_else(complain_of_loss);
    Ok(exit.status())
}

/// Neither is emptied unless both can be written.
fn create_results(args: &Args) -> Result<[Option<File>; 2], String> {
    let paths = [args.report.as_deref(), args.output.as_deref()];
    let [report, output] = paths.map(|path| path.map(open_unchanged).transpose());
    let (report, output) = (report?, output?);
    let [report_id, output_id] = [&report, &output].map(|file| file.as_ref().and_then(identity));
    if report_id.is_some() && report_id == output_id {
        return Err("--output and --report name the same file".into());
    }
    // The first two are still open, so that the reader of a named pipe sees no end.
    let [report, output] = paths.map(|path| path.map(create).transpose());
    Ok([report?, output?])
}

fn judge(
    mut runs: Vec<Evidence>,
    report: Option<File>,
    args: &Args,
    config: &Config,
) -> Result<(), String> {
    runs.iter_mut().for_each(|run| jobgauge_analysis::settle(run, &config.policy));
    let reports = Reports::new(&runs, (0..runs.len()).collect(), &config.policy)
        .in_dialects(Dialects::new(config, None))
        .with_energy(&config.accounting);
    show_aside(report, &reports, args.shared.look())
}

fn complain_of_loss(cause: String) {
    complain(&format!("the verdict is lost: {cause}"));
}

fn measure(
    args: &Args,
    config: &Config,
    output: Option<File>,
    rank: Option<Rank>,
) -> Result<Outcome, String> {
    let (program, arguments) = args.command.split_first().ok_or("no command to run")?;
    let signals = Signals::hold().map_err(|error| format!("cannot take signals: {error}"))?;
    let host = host_of(rank.as_ref(), config);
    let mut schedulers = config.scheduler.into_iter().chain(Scheduler::ALL);
    let enclosing = schedulers.find_map(|scheduler| batch_system(scheduler).enclosing_job(&host));
    let EnclosingJob { job, here } = enclosing.unwrap_or_else(|| outside_any_job(&host));
    let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
    let name = crate::run_title::of(&words).into();
    let plan = Plan {
        program: program.clone(),
        arguments: arguments.into(),
        job_nodes: job.allocated.nodes.unwrap_or(1),
        job: Job { name: Some(name), ..part_of(job, args.shared.allocation().or(here)) },
        rank,
        interval: args.interval,
        output,
    };
    let outcome = jobgauge_agent::run(plan, signals).map_err(|error| error.to_string())?;
    if let Exit::NotLaunched { reason, .. } = &outcome.exit {
        complain(reason);
    }
    if let Some(problem) = &outcome.bad_metric {
        complain(&format!("left out of {problem}"));
    }
    Ok(outcome)
}

fn host_of(rank: Option<&Rank>, config: &Config) -> Host {
    let timeout = SCHEDULER_TIMEOUT.min(config.command_timeout);
    let mut host = Host { timeout, ..this_host(config) };
    if let Some(rank) = rank {
        // Ranks that are judged together record their node's allocation, and not their own share.
        host.env.remove("SLURM_STEP_TASKS_PER_NODE");
        // Without commands, thousands of ranks cannot all ask the scheduler at once.
        host.env.retain(|name, _| rank.number == 0 || name != "PATH");
    }
    host
}

fn outside_any_job(host: &Host) -> EnclosingJob {
    let user = host.login_name().map(Text::from);
    let job = Job { id: text!("run-{}", std::process::id()), user, ..Job::default() };
    EnclosingJob { job, here: Resources::default() }
}

/// The request shrinks with the allocation, because rules compare the two.
fn part_of(mut job: Job, part: Resources) -> Job {
    let scaled = |asked: u32| {
        let whole = job.allocated.cpus.filter(|&cpus| cpus > 0)?;
        (u64::from(asked) * u64::from(part.cpus?)).div_ceil(whole.into()).try_into().ok()
    };
    if part.cpus != job.allocated.cpus {
        job.request.cpus = job.request.cpus.and_then(scaled);
        job.request.tasks = job.request.tasks.and_then(scaled);
    }
    Job { allocated: part, ..job }
}

/// Only of a regular file: both may well go to `/dev/null`.
fn identity(file: &File) -> Option<(u64, u64)> {
    file.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

fn interval(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<Seconds>().map_err(|error| error.to_string())?;
    let interval = Duration::try_from_secs_f64(seconds.0).map_err(|error| error.to_string())?;
    (interval >= SHORTEST_INTERVAL).then_some(interval).ok_or("it must be at least 10ms".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_nodes_part_keeps_the_ratio_of_request_to_allocation() {
        let mut job = Job::default();
        (job.allocated.cpus, job.request.cpus, job.request.tasks) = (Some(128), Some(64), Some(4));
        let part = part_of(job, Resources { cpus: Some(32), ..Resources::default() });
        assert_eq!((part.request.cpus, part.request.tasks), (Some(16), Some(1)));
    }
}
