//! Follows the schedulers, for `serve` and `push`. Where the updates go is the [`Sink`]'s business.

mod follower;
mod probe;
mod roll_call;
mod scripts;
mod status;
#[cfg(test)]
mod tests;
pub mod wire;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jobgauge_model::{DEFAULT_CLUSTER, Scheduler, Update};
use jobgauge_schedulers::{Host, batch_system};

pub use self::follower::{Follower, LOOK_BACK};
pub use self::probe::{Answers, Probed, probe};
use self::roll_call::RollCall;
pub use self::roll_call::SentRoster;
pub use self::status::{AgentStatus, ClusterList, ClusterStatus, NodeWithAgent};
use crate::{Config, FollowConfig};

/// Between the steps of catching up, so that the scheduler's database can serve others.
const BREATH: Duration = Duration::from_millis(250);

pub trait Sink {
    /// See [`Update::cursor`].
    fn cursor(&self, cluster: &str) -> Result<Option<Timestamp>, String>;

    /// `Ok` means that it is on disk.
    fn record(&self, update: &Update) -> Result<(), String>;

    /// Replaces what the cluster said of people before.
    fn enrol(&self, roster: SentRoster) -> Result<(), String>;
}

/// One for each `[[follow]]` table or, with none, for each scheduler that may be installed. It
/// runs no command, so it cannot hang.
pub fn followers(config: &Config, host: &Host) -> Vec<Follower> {
    let unconfigured = [FollowConfig::default()];
    let tables = if config.follow.is_empty() { &unconfigured[..] } else { &config.follow };
    let mut followers = Vec::new();
    for table in tables.iter().filter(|table| table.enabled) {
        let mut host = host.clone();
        host.env.extend(table.env.clone());
        if let Some(scheduler) = table.scheduler.or(config.scheduler) {
            followers.push(Follower::new(scheduler, table, host));
            continue;
        }
        let (guesses, has_any_answered) = (candidates(&host), Arc::default());
        followers.extend(guesses.iter().map(|scheduler| {
            let follower = Follower::new(*scheduler, table, host.clone());
            follower.guessed(guesses.len() == 1, Arc::clone(&has_any_answered))
        }));
    }
    for follower in &mut followers {
        follower.roster_interval = config.login.roster_interval();
    }
    followers
}

/// Whether a `qstat` is PBS's is only known once it has been run.
fn candidates(host: &Host) -> Vec<Scheduler> {
    let has = |scheduler| batch_system(scheduler).is_installed(host);
    let is_candidate = |scheduler: &Scheduler| match scheduler {
        Scheduler::Pbs => host.find("qstat").is_some() && !has(Scheduler::GridEngine),
        _ => has(*scheduler),
    };
    Scheduler::ALL.into_iter().filter(is_candidate).collect()
}

/// Polls until `sleep`, which waits for the time given, says to stop. What the sink does not take
/// is offered again, and the scheduler is left alone until then.
pub fn follow(follower: &mut Follower, sink: &impl Sink, mut sleep: impl FnMut(Duration) -> bool) {
    if !follower.is_installed() {
        return;
    }
    let mut unsent = VecDeque::from_iter(follower.greeting(Timestamp::now()));
    let (mut complaint, mut roll_call) = (None, RollCall::default());
    loop {
        let began = Instant::now();
        let sent = flush(&mut unsent, sink).and_then(|()| {
            unsent.extend(follower.poll(|cluster| sink.cursor(cluster), Timestamp::now()));
            flush(&mut unsent, sink)
        });
        roll_call.hold_if_due(follower, sink);
        let (cluster, failure) = (follower.label(), sent.err());
        match &failure {
            _ if failure == complaint => {}
            Some(cause) => {
                tracing::error!(cluster, cause, "cannot record the jobs; will try again")
            }
            None => tracing::info!(cluster, "recording the jobs again"),
        }
        complaint = failure;
        // A slow scheduler gets as much rest as work, up to a whole interval.
        let (interval, took) = (follower.table.interval, began.elapsed());
        let pause = interval.saturating_sub(took).max(took.min(interval));
        if sleep(if complaint.is_none() && follower.is_behind() {
            BREATH.min(pause)
        } else {
            pause
        }) {
            return;
        }
    }
}

fn flush(unsent: &mut VecDeque<Update>, sink: &impl Sink) -> Result<(), String> {
    while let Some(update) = unsent.front() {
        sink.record(update)?;
        unsent.pop_front();
    }
    Ok(())
}
