//! Waiting for a job's end, and then for its record.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jobgauge_model::{Evidence, Queued, Reading, Standing, Text};

use super::JobRef;
use crate::{AskError, BatchSystem, Host, Query};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A scheduler that restarts should not end a wait of days.
const MOST_FAILURES_IN_A_ROW: u32 = 10;
/// Grid Engine writes its accounting every 15 seconds, unless the site has changed that.
const RECORD_DELAY: Duration = Duration::from_secs(25);

#[derive(Debug)]
pub enum Outcome {
    /// Its runs, or those of its tasks. There are none if the scheduler keeps no record.
    Ended(Reading),
    /// Why it, or the rest of it, will never start. It is still in the queue.
    Stuck(String),
}

/// The longer it has waited, the less often it asks.
pub fn await_end(system: &dyn BatchSystem, id: &str, host: &Host) -> Result<Outcome, AskError> {
    let job = JobRef::parse(id).ok_or_else(|| AskError::unreadable(id, "it is no job id"))?;
    let (began, mut failures, mut seen_running) = (Instant::now(), 0, BTreeSet::new());
    let mut was_stuck = false;
    loop {
        match system.remainder(&job, &at_present(host)) {
            Ok(left) if left.is_empty() => break,
            Ok(left) if left.iter().all(|part| part.standing == Standing::Stuck) => {
                let why = left[0].job.ending.remark.as_deref().unwrap_or("no reason is given");
                // Grid Engine may show the state a moment before its reason.
                if std::mem::replace(&mut was_stuck, true) {
                    return Ok(Outcome::Stuck(why.into()));
                }
            }
            Ok(left) => {
                let is_running = |part: &Queued| part.standing == Standing::Running;
                seen_running.extend(left.into_iter().filter(is_running).map(|part| part.job.id));
                failures = 0;
            }
            Err(error) if failures == MOST_FAILURES_IN_A_ROW => return Err(error),
            Err(_) => failures += 1,
        }
        sleep((began.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
    let (ended, query) = (Instant::now(), Query { ids: vec![id.into()], ..Query::default() });
    loop {
        let mut reading = match system.ask(&query, &at_present(host)) {
            // A new cell has no accounting file until its first record is written.
            Err(_) if ended.elapsed() < RECORD_DELAY => Reading::default(),
            answer => answer?,
        };
        reading.runs.retain(|run| job.is_family_of(&run.job));
        let is_final = reading.runs.iter().all(|run| system.is_final(&run.job));
        if (is_final && is_complete(&reading.runs, &seen_running)) || ended.elapsed() > RECORD_DELAY
        {
            return Ok(Outcome::Ended(reading));
        }
        sleep(SHORTEST_PAUSE.max(ended.elapsed() / 4));
    }
}

fn is_complete(runs: &[Evidence], seen_running: &BTreeSet<Text>) -> bool {
    let recorded: BTreeSet<_> = runs.iter().map(|run| run.job.id.clone()).collect();
    let has_ended = |run: &Evidence| !run.job.state.is_active();
    !runs.is_empty() && runs.iter().all(has_ended) && recorded.is_superset(seen_running)
}

fn at_present(host: &Host) -> Host {
    Host { now: Timestamp::now(), ..host.clone() }
}
