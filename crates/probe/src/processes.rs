//! Which processes and threads there are.

use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::str::FromStr;
use std::{fmt, fs};

use crate::Root;
use crate::fields::number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pid(pub i32);

impl Root {
    /// This process as `proc` numbers it, which can be another pid namespace than our own.
    pub fn own_pid(&self) -> Option<Pid> {
        self.link("proc/self")?.to_str()?.parse().ok()
    }

    /// Each process with the inode of its folder. While both stay the same, so does the process.
    pub fn process_folders(&self) -> Vec<(Pid, u64)> {
        self.list("proc", |entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.ino())))
    }

    /// The inode of one such folder. A thread has one too, though it is not listed.
    pub fn process_folder(&self, pid: Pid) -> Option<u64> {
        self.access(format!("proc/{pid}"), |path| Some(fs::symlink_metadata(path).ok()?.ino()))
    }

    /// False for the other threads of a process, and for an id that is free.
    pub fn is_main_thread(&self, pid: Pid) -> bool {
        let status = self.read(format!("proc/{pid}/status"));
        status.and_then(|text| number(&text, "Tgid:")) == Some(pid.0 as u64)
    }

    /// The id that was given out last. They rise, until they start again from the lowest.
    pub fn last_pid(&self) -> Option<Pid> {
        // The kernel answers for the reader's namespace, whichever this `proc` shows.
        self.own_pid().filter(|own| own.0.cast_unsigned() == std::process::id())?;
        self.read("proc/sys/kernel/ns_last_pid")?.trim().parse().ok()
    }

    pub fn processes(&self) -> impl Iterator<Item = Pid> {
        self.process_folders().into_iter().map(|(pid, _)| pid)
    }

    pub fn has_process(&self, pid: Pid) -> bool {
        self.process_folder(pid).is_some()
    }

    pub(crate) fn threads_of(&self, process: Pid) -> impl Iterator<Item = Pid> {
        self.names_in(format!("proc/{process}/task")).filter_map(|name| name.parse().ok())
    }
}

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Pid {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}
