//! `--wait`: the job's end, its verdict and its status.

use std::fs::File;
use std::process::ExitCode;

use jobgauge_model::{Job, Scheduler, State};
use jobgauge_schedulers::{Outcome, await_end, batch_system};
use jobgauge_site::{Config, Dialects, Filter, Gathered, Order, Reports, gather};

use super::{Args, measure};
use crate::console::complain;
use crate::host::this_host;
use crate::options::Look;
use crate::progress::Bar;
use crate::show::show_aside;

/// For a job that failed without an exit code.
const FAILED: u8 = 1;

pub fn until_verdict(
    id: &str,
    scheduler: Scheduler,
    report: Option<File>,
    args: &Args,
    config: &Config,
) -> Result<ExitCode, String> {
    let outcome = await_end(batch_system(scheduler), id, &this_host(config));
    let ended = match outcome.map_err(|error| format!("lost sight of job {id}: {error}"))? {
        Outcome::Ended(reading) if reading.runs.is_empty() => {
            return Err(format!(
                "job {id} has left the queue, and the scheduler has no record of it"
            ));
        }
        Outcome::Ended(reading) => reading.runs,
        Outcome::Stuck(why) => {
            complain(&format!("job {id} stays in the queue, and will not start: {why}"));
            return Ok(FAILED.into());
        }
    };
    let status = ended.iter().map(|run| status(&run.job)).max().unwrap_or(0);

    // The recording tells more, but only of one node, and not why the scheduler ended a job.
    let is_whole = matches!(&ended[..], [run] if run.job.allocated.nodes <= Some(1));
    let recording = Some(measure::recording(id)).filter(|path| {
        args.measure && is_whole && status == 0 && path.metadata().is_ok_and(|it| it.len() > 0)
    });
    let order = match recording {
        Some(path) => Order { from: vec![path], ..Order::default() },
        None => Order {
            filter: Filter { ids: vec![id.into()], ..Filter::default() },
            ..Order::default()
        },
    };
    let gathered = gather(&order, config, &this_host(config), &Bar::new("Reading"));
    let Gathered { runs, chosen, .. } = gathered.map_err(|error| error.to_string())?;
    let reports = Reports::new(&runs, chosen, &config.policy)
        .in_dialects(Dialects::new(config, None))
        .with_energy(&config.accounting);
    show_aside(report, &reports, Look { format: args.format, ascii: args.ascii, map: false })?;
    Ok(status.into())
}

fn status(job: &Job) -> u8 {
    let code = job.ending.exit_code.and_then(|code| u8::try_from(code).ok()).filter(|it| *it > 0);
    match job.state {
        // A later run has the last word.
        State::Completed | State::Requeued => 0,
        _ => code.or(job.ending.signal.map(|signal| signal.saturating_add(128))).unwrap_or(FAILED),
    }
}
