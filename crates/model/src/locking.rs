//! The one way to take a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic costs its own request or sample, and not every later one. So what a mutex guards must
/// be of use after a panic, as a cache or a connection whose transaction is rolled back is.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
