//! `/proc/PID/io`: bytes through read and write calls, those of reaped children included.
//!
//! The counts of block devices in the same file are blind to Lustre, GPFS and tmpfs.

use jobgauge_model::Bytes;

use crate::root::number;
use crate::{Pid, Root};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Io {
    pub read: Bytes,
    pub written: Bytes,
}

impl Io {
    /// Only root may read that of a zombie or a set-uid program.
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        Self::parse(&root.read(format!("proc/{pid}/io"))?)
    }

    /// Reaps a child through `reap`, and gives the I/O that this added to our own. It is the only
    /// way for a user to get a child's last counts.
    pub fn gained_by<T>(root: &Root, reap: impl FnOnce() -> T) -> (T, Option<Self>) {
        let before = root.read("proc/self/io");
        let reaped = reap();
        let gain = before.and_then(|text| {
            let (before, after) = (Self::parse(&text)?, Self::parse(&root.read("proc/self/io")?)?);
            Some(Self {
                // Reading the first figures was I/O too.
                read: after.read.saturating_sub(before.read + Bytes(text.len() as u64)),
                written: after.written.saturating_sub(before.written),
            })
        });
        (reaped, gain)
    }

    fn parse(text: &str) -> Option<Self> {
        Some(Self { read: Bytes(number(text, "rchar:")?), written: Bytes(number(text, "wchar:")?) })
    }
}
