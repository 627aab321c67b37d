//! Lets one thread see which file another is stuck on, and keep later readers away from it.
//!
//! A read of `/proc` can block for good, on a process's memory lock or a dead mount, and cannot be
//! interrupted.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use jobgauge_model::lock;

/// When this many files hang that differ only in their numbers, all such files are left alone.
const MOST_OF_A_KIND: usize = 4;

#[derive(Debug, Default)]
pub struct Gate(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    reader: Option<ThreadId>,
    reads: u64,
    current: Option<PathBuf>,
    closed: Vec<PathBuf>,
}

impl Gate {
    /// From now on, every other thread reads nothing.
    pub fn admit_this_thread(&self) {
        let mut state = self.state();
        (state.reader, state.current) = (Some(thread::current().id()), None);
    }

    /// The serial number of the read that is under way.
    pub fn read_in_progress(&self) -> Option<u64> {
        let state = self.state();
        state.current.is_some().then_some(state.reads)
    }

    /// Shuts the reader out and closes its file, which it names, unless that read has ended.
    pub fn abandon(&self, read: u64) -> Option<PathBuf> {
        let mut state = self.state();
        let is_same = state.reads == read;
        let file = state.current.take_if(|_| is_same)?;
        state.reader = None;
        state.closed.push(file.clone());
        Some(file)
    }

    pub fn reopen(&self, file: &Path) {
        self.state().closed.retain(|closed| closed != file);
    }

    pub(crate) fn has_closed_files(&self) -> bool {
        !self.state().closed.is_empty()
    }

    pub(crate) fn pass<T>(&self, file: &Path, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let us = Some(thread::current().id());
        let mut state = self.state();
        if state.reader != us || state.is_closed(file) {
            return None;
        }
        (state.reads, state.current) = (state.reads + 1, Some(file.into()));
        drop(state);

        let result = read();
        let mut state = self.state();
        if state.reader == us {
            state.current = None;
        }
        result
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl State {
    fn is_closed(&self, file: &Path) -> bool {
        let alike = self.closed.iter().filter(|closed| kind(closed).eq(kind(file)));
        alike.count() >= MOST_OF_A_KIND || self.closed.iter().any(|closed| closed == file)
    }
}

fn kind(file: &Path) -> impl Iterator<Item = &u8> {
    file.as_os_str().as_encoded_bytes().iter().filter(|byte| !byte.is_ascii_digit())
}
