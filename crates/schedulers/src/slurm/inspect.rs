//! The queue and the nodes, from `squeue` and `scontrol`.

use foldhash::HashMap;
use jobgauge_model::{Job, Offer, Queued, Source, Standing, State};

use super::ask::{self, with_plain_output};
use super::{Slurm, field, follow, nodes, waiting};
use crate::control::{Inspect, Invocation, JobRef, Listing};
use crate::{AskError, Host};

const SQUEUE_OPTIONS: [&str; 3] = ["--noheader", "--all", "--format=%A %i %T %S %r"];

impl Inspect for Slurm {
    /// `squeue` says which jobs to ask the controller about, and when they may start.
    fn queue(&self, users: &[String], host: &Host) -> Result<Listing, AskError> {
        let rows = squeue(whose(users), host)?;
        let numbers: Vec<_> = rows.iter().filter_map(|row| row.job.raw_id).collect();
        let mut rows: HashMap<_, _> = rows.into_iter().map(|row| (row.job.raw_id, row)).collect();
        let jobs = ask::live(&numbers, host)?.into_iter().filter_map(|job| {
            let row = rows.remove(&job.raw_id.or(job.id.parse().ok()))?;
            let is_waiting = job.state == State::Pending;
            let expected_start = row.expected_start.filter(|_| is_waiting);
            let standing =
                if is_waiting { row.standing.max(Standing::Waiting) } else { Standing::Running };
            Some(Queued { job, standing, expected_start })
        });
        Ok(Listing { jobs: jobs.collect(), skipped: Vec::new() })
    }

    fn remainder(&self, job: &JobRef, host: &Host) -> Result<Vec<Queued>, AskError> {
        match squeue(Some(format!("--jobs={}", job.number)), host) {
            Err(error) if error.to_string().contains("Invalid job id") => Ok(Vec::new()),
            rows => rows,
        }
    }

    fn is_final(&self, job: &Job) -> bool {
        // The steps, which have the usage, are recorded after their job.
        !follow::is_stub(job) && (job.used.cpu.is_some() || !job.has_run())
    }

    fn queue_command(&self, users: &[String]) -> Invocation {
        let mut native = Invocation::with_args("squeue", &SQUEUE_OPTIONS);
        native.args.extend(whose(users));
        native
    }

    fn nodes_command(&self) -> Invocation {
        Invocation::with_args("scontrol", &["show", "node"])
    }

    fn nodes(&self, host: &Host) -> Result<Vec<Offer>, AskError> {
        Ok(nodes::offers(&follow::show("node", host)?.into_text()?))
    }
}

fn whose(users: &[String]) -> Option<String> {
    (!users.is_empty()).then(|| format!("--user={}", users.join(",")))
}

/// Jobs of which only the ids, the state and the reason are known.
fn squeue(selection: Option<String>, host: &Host) -> Result<Vec<Queued>, AskError> {
    let mut host = with_plain_output(host);
    host.env.retain(|name, _| !name.starts_with("SQUEUE_"));
    let fixed = SQUEUE_OPTIONS.map(String::from);
    let args: Vec<_> = fixed.into_iter().chain(selection).collect();
    let printed = host.run("squeue", &args)?.into_text()?;
    let row = |line: &str| {
        let mut words = line.trim().splitn(5, ' ');
        let (raw_id, id, state) = (words.next()?.parse().ok()?, words.next()?, words.next()?);
        let (start, reason) = (words.next()?, words.next().unwrap_or_default());
        let (id, raw_id, source) = (id.into(), Some(raw_id), Source::Queue);
        let mut job = Job { id, raw_id, source, ..Job::default() };
        // One that is being cleaned up still holds its nodes.
        let waits = state == "PENDING" || state.starts_with("REQUEUE") || state.contains("HOLD");
        job.state = if waits { State::Pending } else { State::Running };
        job.ending.remark = waiting::remark(reason).filter(|_| waits);
        let expected_start = field::time(start, &host.zone);
        Some(Queued { expected_start, ..Queued::new(job, waiting::standing(reason)) })
    };
    Ok(printed.lines().filter_map(row).collect())
}
