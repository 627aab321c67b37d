//! Delivers the spool to the server, on a thread of its own so that sampling never waits for it.

mod parts;
#[cfg(test)]
mod tests;

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use jobgauge_client::{Client, ClientError};
use jobgauge_model::{Delivery, lock};
use jobgauge_recording::wire;
use tracing::{debug, error, info, warn};

use self::parts::Parts;
use super::Stop;
use super::spool::Spool;

const ROUTE: &str = "/api/v1/samples";
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Short, because a server that is down has no load to be spared, and one that is back has gaps.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(30);
/// Whatever is not sent by then stays in the spool.
const TIME_TO_FINISH: Duration = Duration::from_secs(3);

pub struct Sender {
    shared: Arc<Shared>,
    bell: SyncSender<()>,
    /// It is cut off when the thread ends.
    ended: Receiver<()>,
}

struct Shared {
    spool: Mutex<Spool>,
    clock_offset: Mutex<Option<f64>>,
}

struct Courier {
    client: Client,
    shared: Arc<Shared>,
    stop: Stop,
    /// The last that was logged, so that an outage is told once.
    complaint: Option<String>,
    pause: Duration,
}

impl Sender {
    pub fn start(client: Client, spool: Spool, stop: &Stop) -> io::Result<Self> {
        let shared = Arc::new(Shared { spool: spool.into(), clock_offset: None.into() });
        let ((bell, rung), (alive, ended)) = (mpsc::sync_channel(1), mpsc::channel());
        let stop = stop.clone();
        let courier =
            Courier { client, shared: shared.clone(), stop, complaint: None, pause: FIRST_PAUSE };
        thread::Builder::new().name("sender".into()).spawn(move || {
            courier.work(&rung);
            drop(alive);
        })?;
        Ok(Self { shared, bell, ended })
    }

    /// It is in the spool when this returns.
    pub fn send(&self, delivery: &Delivery) {
        let line = wire::encode(delivery);
        lock(&self.shared.spool).push(&line);
        // If it has rung already, that will do.
        let _ = self.bell.try_send(());
    }

    /// Seconds by which our clock is ahead of the server's.
    pub fn clock_offset(&self) -> Option<f64> {
        *lock(&self.shared.clock_offset)
    }

    pub fn finish(self) {
        drop(self.bell);
        let _ = self.ended.recv_timeout(TIME_TO_FINISH);
        let spool = lock(&self.shared.spool);
        match spool.size().nonzero() {
            None => info!("stopped, with everything sent"),
            Some(size) if spool.has_folder() => info!("stopped, with {size} left in the spool"),
            Some(size) => warn!("stopped, and {size} of unsent samples are lost"),
        }
    }
}

impl Courier {
    fn work(mut self, rung: &Receiver<()>) {
        loop {
            let oldest = lock(&self.shared.spool).oldest();
            match oldest {
                Some((number, lines)) if self.deliver(Parts::of(&lines)) => {
                    lock(&self.shared.spool).remove(number);
                }
                None if rung.recv().is_ok() => {}
                _ => return,
            }
        }
    }

    /// False if we are to stop before the server has dealt with all of it.
    fn deliver(&mut self, mut parts: Parts) -> bool {
        while let Some(body) = parts.next_body() {
            let sent_at = Timestamp::now();
            match self.client.post(ROUTE, body) {
                Ok(reply) => {
                    debug!(bytes = body.len(), "sent");
                    let offset =
                        reply.date.and_then(|date| offset(&date, sent_at, Timestamp::now()));
                    *lock(&self.shared.clock_offset) = offset;
                    if self.complaint.take().is_some() {
                        info!("the server takes samples again");
                    }
                    self.pause = FIRST_PAUSE;
                    parts.done();
                }
                Err(cause @ ClientError::Refused { status: 400 | 413 | 422, .. }) => {
                    if !parts.split() {
                        error!("part of a sample is dropped: {}", cause.to_string().escape_debug());
                    }
                }
                Err(cause) if self.wait_after(&cause) => {}
                Err(_) => return false,
            }
        }
        true
    }

    /// A stop cuts the pause short, and leaves one more try.
    fn wait_after(&mut self, cause: &ClientError) -> bool {
        let (advice, longest) = match cause {
            ClientError::Refused { status: 401, .. } => (
                "; make a token with `jobgauge token create NAME --role node`, and restart the agent with it",
                PAUSE_WHEN_REFUSED,
            ),
            ClientError::Refused { status: 403, .. } => (
                "; the token needs the role node, and must not be bound to another host; a wrong sub-path in --server does this too",
                PAUSE_WHEN_REFUSED,
            ),
            ClientError::Refused { status: 300..=399 | 404 | 405, .. } => (
                "; check that --server is the address of jobgauge, with its sub-path",
                PAUSE_WHEN_REFUSED,
            ),
            _ => ("", LONGEST_PAUSE),
        };
        let complaint = format!("{cause}{advice}").replace(char::is_control, " ");
        if self.complaint.as_ref() != Some(&complaint) {
            warn!("{complaint}; samples are kept meanwhile");
            self.complaint = Some(complaint);
        }
        if self.stop.wait(Duration::ZERO) {
            return false;
        }
        // Chance keeps a cluster's agents from coming back all at once.
        let pause = self.pause.min(longest);
        self.stop.wait(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
        self.pause = pause * 2;
        true
    }
}

/// The least that it must be, since `Date` is in whole seconds and of some moment in between.
fn offset(date: &str, sent_at: Timestamp, answered_at: Timestamp) -> Option<f64> {
    let server = DateTimeParser::new().parse_timestamp(date).ok()?.as_second();
    let (least, most) = (sent_at.as_second() - server, answered_at.as_second() - server);
    Some(0.max(least).min(most) as f64)
}
