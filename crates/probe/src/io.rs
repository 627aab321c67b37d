//! `/proc/PID/io`: read and write calls and their bytes, those of reaped children included.
//!
//! The counts of block devices in the same file are blind to Lustre, GPFS and tmpfs.

use jobgauge_model::Bytes;

use crate::fields::number;
use crate::{Pid, Root};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Io {
    pub read: Bytes,
    pub written: Bytes,
    /// To pipes, terminals and devices as well as to files.
    pub read_calls: u64,
    pub write_calls: u64,
    /// Pages of files that it was the first to change.
    pub dirtied: Bytes,
}

impl Io {
    /// Only root may read that of a zombie or a set-uid program.
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        Self::parse(&root.read_record(format!("proc/{pid}/io"))?)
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
                // One call gave the text, and one found its end.
                read_calls: after.read_calls.saturating_sub(before.read_calls.saturating_add(2)),
                write_calls: after.write_calls.saturating_sub(before.write_calls),
                dirtied: after.dirtied.saturating_sub(before.dirtied),
            })
        });
        (reaped, gain)
    }

    fn parse(text: &str) -> Option<Self> {
        let count = |label| number(text, label).unwrap_or(0);
        Some(Self {
            read: Bytes(number(text, "rchar:")?),
            written: Bytes(number(text, "wchar:")?),
            read_calls: count("syscr:"),
            write_calls: count("syscw:"),
            dirtied: Bytes(count("write_bytes:")),
        })
    }
}
