//! `/proc/PID/status`: memory as each process sees it, and signals that wait.

use jobgauge_model::Bytes;

use crate::fields::{size, values};
use crate::{Pid, Root};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// All zero for a zombie.
    pub resident: Resident,
    /// Bit `n - 1` is set while signal `n` waits for the process.
    pub pending_signals: u128,
}

/// Pages that several processes share are in each one's figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resident {
    pub anonymous: Bytes,
    pub shared_memory: Bytes,
    /// Mapped page cache, which the kernel can drop.
    pub files: Bytes,
    /// The most that those three together have been since the last `exec`.
    pub high_water: Bytes,
    pub swap: Bytes,
}

impl Status {
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        root.read_record(format!("proc/{pid}/status")).map(|text| Self::parse(&text))
    }

    fn parse(text: &str) -> Self {
        let bytes = |label| size(text, label);
        let pending = values(text, "ShdPnd:").next();
        Self {
            resident: Resident {
                // Before Linux 4.5 there is only the sum.
                anonymous: bytes("RssAnon:").or_else(|| bytes("VmRSS:")).unwrap_or_default(),
                shared_memory: bytes("RssShmem:").unwrap_or_default(),
                files: bytes("RssFile:").unwrap_or_default(),
                high_water: bytes("VmHWM:").unwrap_or_default(),
                swap: bytes("VmSwap:").unwrap_or_default(),
            },
            pending_signals: pending
                .and_then(|hex| u128::from_str_radix(hex, 16).ok())
                .unwrap_or(0),
        }
    }
}

impl Resident {
    /// What cannot be dropped to make room.
    pub fn needed(self) -> Bytes {
        self.anonymous + self.shared_memory
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_space_and_page_cache_are_not_needed_memory() {
        let status = Status::parse(
            "Name:\tmd\nVmSize:\t 9000000 kB\nVmHWM:\t    4000 kB\nVmRSS:\t    3924 kB\n\
             RssAnon:\t     900 kB\nRssFile:\t    2960 kB\nRssShmem:\t      64 kB\n\
             VmSwap:\t       8 kB\nShdPnd:\t0000000000004002\n",
        );
        assert_eq!(status.resident.needed(), Bytes(964 << 10));
        assert_eq!((status.resident.high_water.0, status.resident.swap.0), (4000 << 10, 8 << 10));
        assert_eq!(status.pending_signals, 1 << 1 | 1 << 14);
    }

    #[test]
    fn an_old_kernel_gives_only_the_sum() {
        assert_eq!(Status::parse("VmRSS:\t    3924 kB\n").resident.needed(), Bytes(3924 << 10));
    }
}
