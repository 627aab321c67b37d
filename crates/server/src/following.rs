//! A thread for each scheduler that the server follows itself.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use jiff::Timestamp;
use jobgauge_model::Update;
use jobgauge_monitor::Monitor;
use jobgauge_site::follow::{Follower, SentRoster, Sink, follow};

use crate::Stop;
use crate::duty::Duty;

/// Lets the first agent and the first page find the cluster there, if its scheduler is quick.
const HEAD_START: Duration = Duration::from_secs(1);
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(30);

/// Nobody waits for these threads to end, since a scheduler may hang. An update that is cut off has
/// not moved its cursor, so the next start fetches it again.
pub fn start(followers: Vec<Follower>, monitor: &Arc<Monitor>, stop: &Stop) -> io::Result<()> {
    // Nothing is sent. Each thread drops its sender after its first poll.
    let (busy, polled) = mpsc::channel::<()>();
    for mut follower in followers.into_iter().filter(Follower::is_installed) {
        let duty = Duty::claim(monitor, &format!("following {}", follower.subject()))?;
        let (sink, stop, mut busy) = (Local(Arc::clone(monitor)), stop.clone(), Some(busy.clone()));
        thread::Builder::new().name("follow".into()).spawn(move || {
            let mut sleep = |pause| {
                busy.take();
                stop.sleep(pause) || !duty.await_turn(&stop)
            };
            while duty.await_turn(&stop)
                && catch_unwind(AssertUnwindSafe(|| follow(&mut follower, &sink, &mut sleep)))
                    .is_err()
                && !sleep(PAUSE_AFTER_PANIC)
            {}
        })?;
    }
    drop(busy);
    let _ = polled.recv_timeout(HEAD_START);
    Ok(())
}

struct Local(Arc<Monitor>);

impl Sink for Local {
    fn cursor(&self, cluster: &str) -> Result<Option<Timestamp>, String> {
        let clusters = self.0.store.catalogue.clusters().map_err(|error| error.to_string())?;
        Ok(clusters.iter().find(|known| known.name == cluster).and_then(|known| known.cursor))
    }

    fn enrol(&self, roster: SentRoster) -> Result<(), String> {
        crate::people::enrol(&self.0, roster).map_err(|error| error.to_string())
    }

    fn record(&self, update: &Update) -> Result<(), String> {
        self.0.record(update.clone()).map_err(|error| error.to_string())
    }
}
