//! Asks a scheduler about people, far less often than about jobs.

use std::time::{Duration, Instant};

use jobgauge_model::Text;
use jobgauge_schedulers::{Roster, batch_system};
use serde::{Deserialize, Serialize};

use super::{Follower, Sink};

const RETRY_AFTER: Duration = Duration::from_secs(60);

/// A roster as `push` sends it.
#[derive(Serialize, Deserialize)]
pub struct SentRoster {
    pub version: u32,
    pub cluster: Text,
    pub roster: Roster,
}

impl SentRoster {
    pub const VERSION: u32 = 1;
}

#[derive(Default)]
pub(super) struct RollCall {
    due: Option<Instant>,
    complaint: Option<String>,
}

impl RollCall {
    /// After a failure, what the scheduler said before goes on holding.
    pub fn hold_if_due(&mut self, follower: &Follower, sink: &impl Sink) {
        let (Some(interval), Some(cluster)) = (follower.roster_interval, follower.answering())
        else {
            return;
        };
        if self.due.is_some_and(|due| Instant::now() < due) {
            return;
        }
        let asked = batch_system(follower.scheduler).roster(&follower.host);
        let failure = asked.map_err(|error| error.to_string()).and_then(|roster| {
            sink.enrol(SentRoster { version: SentRoster::VERSION, cluster: cluster.into(), roster })
        });
        let failure = failure.err();
        if let Some(cause) = failure.as_ref().filter(|_| failure != self.complaint) {
            tracing::warn!(cluster, cause, "cannot learn the scheduler's users and projects");
        }
        let pause = if failure.is_some() { interval.min(RETRY_AFTER) } else { interval };
        (self.due, self.complaint) = (Some(Instant::now() + pause), failure);
    }
}
