//! One command, measured from its start to its end.

mod gauges;
mod pace;
mod sampler;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::time::Duration;

use jiff::Timestamp;
use jobgauge_model::{Evidence, Job};
use jobgauge_probe::{Root, host_name, node_spec};
use jobgauge_recording::{End, Exit, Header, Rank, Recorder, Sample, Summary};

use self::gauges::Gauges;
use self::pace::Pace;
use self::sampler::Sampler;
use crate::command::{Command, Signals};
use crate::footprint::share_one_heap;
use crate::instruments::own;
use crate::processes::microseconds;

pub struct Plan {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// The identity, the request, and this node's part of the allocation.
    pub job: Job,
    /// How many nodes the whole job has.
    pub job_nodes: u32,
    pub rank: Option<Rank>,
    /// Between samples; by default short at first, then longer.
    pub interval: Option<Duration>,
    /// Where the recording goes.
    pub output: Option<File>,
}

pub struct Outcome {
    pub evidence: Evidence,
    pub exit: Exit,
    /// Why the recording's file stops short. The evidence is whole all the same.
    pub write_error: Option<io::Error>,
    /// The first of the program's own metrics that was left out, and why.
    pub bad_metric: Option<String>,
}

/// Once the command has started, nothing can fail.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot write the recording: {0}")]
    Output(io::Error),
    #[error("cannot adopt the command's orphans: {0}")]
    Subreaper(io::Error),
}

/// Returns when the command ends, whatever it leaves running.
///
/// It takes over the whole process: it reaps every child, and must be on the main thread, with
/// whose end the command is killed.
pub fn run(plan: Plan, signals: Signals) -> Result<Outcome, RunError> {
    nix::sys::prctl::set_child_subreaper(true)
        .map_err(|error| RunError::Subreaper(error.into()))?;
    share_one_heap();
    let root = Root::new("/");
    let (node, host) = (node_spec(&root), host_name(&root).unwrap_or("localhost".into()));
    let mut sampler = Sampler::new(&root, plan.job_nodes > 1, node.memory);
    let header = Header::new(&plan.job, plan.job_nodes, &host, &node, Timestamp::now())
        .of_rank(plan.rank.clone());
    let mut recorder = Recorder::start(header, plan.output).map_err(RunError::Output)?;

    let mut gauges = Gauges::start(&root, plan.job.allocated.gpus, plan.rank.is_some());
    let mut line = std::process::Command::new(&plan.program);
    line.args(&plan.arguments).envs(gauges.new_file.iter().map(|file| (own::VARIABLE, file)));
    let end = match Command::launch(line, signals, &root) {
        Ok(command) => {
            watch(command, &mut sampler, &mut gauges, &mut recorder, Pace::new(plan.interval))
        }
        Err(exit) => {
            recorder.record_now(Sample::default(), Summary::default());
            End { exit, suspended_us: 0 }
        }
    };
    let bad_metric = gauges.finish(sampler.subject(), &mut recorder);
    let exit = end.exit.clone();
    let (evidence, write_error) = recorder.finish(end);
    Ok(Outcome { evidence, exit, write_error, bad_metric })
}

fn watch(
    mut command: Command,
    sampler: &mut Sampler,
    gauges: &mut Gauges,
    recorder: &mut Recorder<File>,
    mut pace: Pace,
) -> End {
    loop {
        let news = command.wait(pace.next().saturating_sub(command.run_time()));
        for child in &news.reaped {
            sampler.count_reaped(child);
        }
        let now = command.run_time();
        if let Some(exit) = news.exit {
            let (sample, summary) = sampler.last_sample(now, &command.strangers(), &exit);
            recorder.record_now(sample, summary);
            recorder.record_detail(|host| sampler.detail(host));
            return End { exit, suspended_us: microseconds(command.suspended()) };
        }
        if now >= pace.next() {
            let (sample, summary) = sampler.sample(now, &command.strangers());
            if gauges.is_due(now) {
                gauges.read(sampler.subject(), recorder);
            }
            recorder.record(sample, summary);
            if recorder.wants_detail() {
                recorder.record_detail(|host| sampler.detail(host));
            }
            pace.sampled(now, sampler.cost(), sampler.activity());
        }
        if news.told_to_end {
            // Schedulers follow up with SIGKILL.
            recorder.flush();
        }
    }
}
