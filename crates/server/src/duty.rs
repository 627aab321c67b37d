//! Work that only one of the servers on a catalogue may do at a time.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jobgauge_model::lock;
use jobgauge_monitor::Monitor;

use crate::Stop;

/// How long a dead server keeps its duties.
const TERM: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);
const PAUSE_WHILE_WAITING: Duration = Duration::from_millis(100);

/// Containers can share a host name and a process id, hence the random part.
static HOLDER: LazyLock<String> = LazyLock::new(|| {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let random = jobgauge_store::new_secret().unwrap_or_default();
    format!("{host}, process {} ({random:.6})", std::process::id())
});

/// A claim to a lease, which a thread of its own makes and renews, however long the work takes.
/// Dropping it hands the duty on at once. On a catalogue that is not shared, it always holds.
pub struct Duty(Option<Claim>);

struct Claim {
    ours_until: Arc<Mutex<Instant>>,
    /// Nothing is sent: the keeper ends when this is dropped.
    wanted: Sender<()>,
    keeper: JoinHandle<()>,
}

impl Duty {
    pub fn claim(monitor: &Monitor, name: &str) -> io::Result<Self> {
        let (catalogue, name) = (monitor.store.catalogue.clone(), name.to_owned());
        if !catalogue.is_shared() {
            return Ok(Self(None));
        }
        let ours_until = Arc::new(Mutex::new(Instant::now()));
        let ((wanted, unwanted), until) = (mpsc::channel(), Arc::clone(&ours_until));
        let keeper = thread::Builder::new().name("lease".into()).spawn(move || {
            let mut was_ours = false;
            loop {
                // From before the request, so that it ends here before it does in the database.
                let asked = Instant::now();
                if let Ok(is_ours) = catalogue.lease(&name, &HOLDER, TERM) {
                    let end = if is_ours { asked + TERM - RENEWAL } else { asked };
                    *lock(&until) = end;
                    match (std::mem::replace(&mut was_ours, is_ours), is_ours) {
                        (false, true) => tracing::info!(duty = name, "taken over"),
                        (true, false) => tracing::warn!(duty = name, "lost to another server"),
                        _ => {}
                    }
                }
                if unwanted.recv_timeout(RENEWAL) != Err(RecvTimeoutError::Timeout) {
                    let _ = catalogue.give_up_lease(&name, &HOLDER);
                    return;
                }
            }
        })?;
        Ok(Self(Some(Claim { ours_until, wanted, keeper })))
    }

    pub fn is_ours(&self) -> bool {
        self.0.as_ref().is_none_or(|claim| Instant::now() < *lock(&claim.ours_until))
    }

    /// Returns once it is ours, or with false if the server is to end first.
    pub fn await_turn(&self, stop: &Stop) -> bool {
        while !self.is_ours() && !stop.sleep(PAUSE_WHILE_WAITING) {}
        !stop.is_set()
    }

    /// Whether it becomes ours by the time that a dead holder must have lost it.
    pub fn is_free(&self, stop: &Stop) -> bool {
        let given_up = Instant::now() + TERM + 2 * RENEWAL;
        while !self.is_ours() && Instant::now() < given_up && !stop.sleep(PAUSE_WHILE_WAITING) {}
        self.is_ours()
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        if let Some(Claim { wanted, keeper, .. }) = self.0.take() {
            drop(wanted);
            // A database that hangs must not keep the server from ending.
            let given_up = Instant::now() + RENEWAL;
            while !keeper.is_finished() && Instant::now() < given_up {
                thread::sleep(Duration::from_millis(5));
            }
        }
    }
}
