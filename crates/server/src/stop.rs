//! The signal by which all threads learn that the server is to end.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use jobgauge_model::lock;

/// Set once, when the server is to end.
#[derive(Clone, Default)]
pub struct Stop(Arc<(Mutex<bool>, Condvar)>);

impl Stop {
    pub fn set(&self) {
        let (is_set, changed) = &*self.0;
        *lock(is_set) = true;
        changed.notify_all();
    }

    pub fn is_set(&self) -> bool {
        self.sleep(Duration::ZERO)
    }

    /// Wakes early when it is set, and says whether it is.
    pub fn sleep(&self, pause: Duration) -> bool {
        let (is_set, changed) = &*self.0;
        let is_set = lock(is_set);
        let woken = changed.wait_timeout_while(is_set, pause, |is_set| !*is_set);
        *woken.unwrap_or_else(PoisonError::into_inner).0
    }
}
