//! Empties the outbox.

use jiff::{SignedDuration, Timestamp};
use jobgauge_notify::{Channel, Kind, Message, Retry, SendError};
use jobgauge_store::{Attempt, Outgoing};

use super::{Desk, TRIAL};
use crate::Result;

/// It doubles with each attempt.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(5);
/// For a receiver that keeps putting one message off, as mail servers do among themselves. A channel
/// that is down is waited for without end.
const PATIENCE: SignedDuration = SignedDuration::from_hours(5 * 24);
/// A sender that has not settled its message after this many time-outs is taken for dead.
const HOLD: u32 = 4;
/// So that neither channel keeps the other waiting long.
const MOST_IN_A_ROUND: usize = 10;
const STALE: &str = "the jobs that it warns of ended before it could be sent";

impl Desk {
    /// Tries some of the messages that were due by then, and returns them as they are now.
    pub fn send_due(&self, by: Timestamp) -> Result<Vec<Outgoing>> {
        let mut tried = Vec::new();
        for channel in self.config().channels() {
            for _ in 0..MOST_IN_A_ROUND {
                let Some(row) = self.send_next(channel, by)? else { break };
                tried.push(row);
            }
        }
        Ok(tried)
    }

    fn send_next(&self, channel: Channel, by: Timestamp) -> Result<Option<Outgoing>> {
        let catalogue = self.catalogue();
        let held_until = Timestamp::now() + self.config().timeout() * HOLD;
        let Some((row, body)) = catalogue.claim(channel.id(), by, held_until)? else {
            return Ok(None);
        };
        let address = catalogue.address_of(&row.user)?;
        let is_stale =
            row.kind == Kind::Warning.id() && catalogue.has_outlived_its_runs(&row.letter)?;
        let sent = (if is_stale { Err(STALE.into()) } else { self.sendable(&row, &body) })
            .map_err(|cause| SendError { retry: Retry::Never, cause })
            .and_then(|message| self.notifier.send(channel, &Message { address, ..message }));
        let (user, channel, now) = (row.user.as_str(), channel.id(), Timestamp::now());
        let attempt = match &sent {
            Ok(_) => Attempt::Sent,
            Err(error) => failed(&row, error, now),
        };
        match &sent {
            Ok(to) => tracing::info!(user, channel, to, kind = row.kind.as_str(), "sent a message"),
            Err(error) => {
                tracing::warn!(user, channel, cause = error.cause, "cannot send a message")
            }
        }
        catalogue.settle(row.id, sent.ok().as_deref(), &attempt, now)?;
        Ok(catalogue.outgoing(row.id)?.map(|(row, _)| row))
    }

    /// A warning that went to staff must not count as delivered, nor a trial reach a user.
    fn sendable(&self, row: &Outgoing, body: &str) -> Result<Message, String> {
        match (row.kind == TRIAL, self.is_trial()) {
            (true, false) => {
                Err("it was written for a trial, and redirect_to is no longer set".into())
            }
            (false, true) => Err("it was written for its user, and redirect_to is set now".into()),
            _ => stored_message(body),
        }
    }
}

/// Reads the body of a row of the outbox.
pub fn stored_message(body: &str) -> Result<Message, String> {
    serde_json::from_str(body).map_err(|error| format!("the stored message is unreadable: {error}"))
}

fn failed(row: &Outgoing, error: &SendError, now: Timestamp) -> Attempt {
    let problem = error.cause.clone();
    let has_waited_out = now.duration_since(row.created) > PATIENCE;
    match error.retry {
        Retry::Never => Attempt::Refused { problem },
        Retry::Later if has_waited_out => Attempt::Refused { problem },
        retry => {
            let pause = FIRST_PAUSE * (1 << row.attempts.saturating_sub(1).min(10));
            let (next_try, is_channel_down) =
                (now + pause.min(LONGEST_PAUSE), retry == Retry::ChannelDown);
            Attempt::Failed { problem, next_try, is_channel_down }
        }
    }
}
