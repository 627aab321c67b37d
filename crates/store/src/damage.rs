//! Damage that a read has met and left out. The read goes on, so it cannot tell by its result.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;
use std::sync::Mutex;

use crate::lock;

/// Past this, each is logged whenever it is met.
const MOST_REMEMBERED: usize = 10_000;

static KNOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

thread_local!(static MET: Cell<Option<String>> = const { Cell::new(None) });

/// Adds the last damage that `read` met on this thread.
pub fn with_damage<T>(read: impl FnOnce() -> T) -> (T, Option<String>) {
    let (before, outcome, met) = (MET.take(), read(), MET.take());
    // A caller further out may be asking too.
    MET.set(met.clone().or(before));
    (outcome, met)
}

/// How many different damages this process has met.
pub fn damage_count() -> usize {
    lock(&KNOWN).len()
}

/// Reports the failure of a read of `what`.
pub(crate) fn unless_damaged<T>(what: impl Display, read: io::Result<T>) -> Option<T> {
    read.map_err(|cause| report(format_args!("{what}: {cause}"))).ok()
}

/// `what` names the file or the job. It is logged once, however often it is read.
pub(crate) fn report(what: impl Display) {
    let (what, mut known) = (what.to_string(), lock(&KNOWN));
    if !known.contains(&what) {
        tracing::error!(what, "damaged data is left out");
        if known.len() < MOST_REMEMBERED {
            known.insert(what.clone());
        }
    }
    MET.set(Some(what));
}
