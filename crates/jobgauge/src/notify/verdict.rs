//! The verdict on a job that has only just ended, for the scheduler's mail.

use std::io::Write;
use std::time::{Duration, Instant};

use jobgauge_model::{Job, Scheduler};
use jobgauge_notify::{Call, Kind, Notifier};
use jobgauge_site::{Config, Dialects, Filter, GatherError, Gathered, Order, Reports, gather};

use crate::host::this_host;
use crate::progress::Bar;

const PAUSE: Duration = Duration::from_secs(2);

/// Gives `offer` each verdict that is better than the one before: from the call's own record, and
/// then from the accounting, which lags behind the mail.
pub fn find(
    call: &Call,
    config: &Config,
    notifier: &Notifier,
    deadline: Instant,
    offer: &dyn Fn(String),
) -> Result<(), String> {
    let Some(id) = &call.ended else { return Ok(()) };
    let told = call.record.as_ref().and_then(|record| read(record, config));
    if let Some(told) = &told {
        offer(words(told, config, notifier));
    }
    // The server writes its record only after the epilogue.
    if config.scheduler == Some(Scheduler::Pbs) {
        return told.map(drop).ok_or_else(|| "the epilogue's arguments cannot be read".into());
    }
    let start = told.and_then(|told| told.runs.first()?.job.start);
    let filter = Filter { ids: vec![id.clone()], ..Filter::default() };
    let order = Order { filter, ..Order::default() };
    loop {
        let mut host = this_host(config);
        host.timeout = deadline.saturating_duration_since(Instant::now()).max(PAUSE);
        let mut found = match gather(&order, config, &host, &Bar::new("Reading")) {
            Err(GatherError::NoScheduler) if start.is_some() => return Ok(()),
            found => found.map_err(|error| error.to_string())?,
        };
        keep_latest_runs(&mut found);
        let jobs: Vec<_> = found.chosen.iter().map(|run| &found.runs[*run].job).collect();
        // Grid Engine's numbers wrap around, so its accounting may hold an older job of this id.
        let is_ours = |job: &&Job| {
            start.zip(job.start).is_none_or(|(a, b)| a.duration_since(b).as_hours().abs() < 24)
        };
        if !jobs.is_empty() && jobs.iter().all(|job| is_ours(job) && !job.state.is_active()) {
            offer(words(&found, config, notifier));
            // Slurm writes a job's row before its steps', which have the usage.
            if jobs.iter().all(|job| job.used.cpu.is_some() || !job.has_run()) {
                return Ok(());
            }
        }
        if Instant::now() + PAUSE >= deadline {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
}

fn read(record: &str, config: &Config) -> Option<Gathered> {
    let mut file = tempfile::NamedTempFile::new().ok()?;
    file.write_all(record.as_bytes()).ok()?;
    let order = Order { from: vec![file.path().into()], ..Order::default() };
    gather(&order, config, &this_host(config), &Bar::new("Reading")).ok()
}

/// A requeued job's mail is about its last run.
fn keep_latest_runs(Gathered { runs, chosen, .. }: &mut Gathered) {
    let job = |run: &usize| &runs[*run].job;
    chosen
        .sort_by_key(|run| (&job(run).id, std::cmp::Reverse(job(run).submit.max(job(run).start))));
    chosen.dedup_by_key(|run| job(run).id.clone());
}

fn words(found: &Gathered, config: &Config, notifier: &Notifier) -> String {
    let mut runs = found.runs.clone();
    super::name_cluster(&mut runs, config);
    let reports = Reports::new(&runs, found.chosen.clone(), &config.policy);
    let reports: Vec<_> = reports.in_dialects(Dialects::new(config, None)).iter().collect();
    let user = reports.first().and_then(|report| report.evidence.job.user.as_deref());
    let letter = notifier.about_all(Kind::EndOfJob, user.unwrap_or_default(), &reports);
    notifier.write(&letter, jiff::Timestamp::now()).text
}
