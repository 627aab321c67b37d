//! Tells a running agent to finish.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{io, thread};

use jobgauge_model::lock;
use nix::sys::signal::{SigSet, Signal};

/// A flag that can be waited for, so that an idle agent never wakes. Clones share it.
#[derive(Clone, Default)]
pub struct Stop(Arc<(Mutex<bool>, Condvar)>);

impl Stop {
    /// One that SIGTERM or SIGINT sets. Call it before starting any thread, which could otherwise
    /// take them.
    pub fn on_signals() -> io::Result<Self> {
        let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT]);
        signals.thread_block()?;
        let stop = Self::default();
        let ours = stop.clone();
        thread::Builder::new().name("signals".into()).spawn(move || {
            if signals.wait().is_ok() {
                ours.set();
            }
        })?;
        Ok(stop)
    }

    pub fn set(&self) {
        let (flag, changed) = &*self.0;
        *lock(flag) = true;
        changed.notify_all();
    }

    /// Whether it is set, now or within this time.
    pub fn wait(&self, at_most: Duration) -> bool {
        let (flag, changed) = &*self.0;
        let flag = lock(flag);
        let waited = changed.wait_timeout_while(flag, at_most, |is_set| !*is_set);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
