//! `/proc/PID/smaps_rollup`: memory with each shared page divided among those who map it (PSS).
//!
//! The kernel walks the page tables for it, and meanwhile the process cannot map memory.

use jobgauge_model::Bytes;

use crate::fields::sizes;
use crate::{Pid, Root};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shares {
    /// The part of its anonymous memory that falls to others.
    pub anonymous_of_others: Bytes,
    pub swap_of_others: Bytes,
    /// The part of its shared memory that falls to itself. Before Linux 5.3 its share of mapped
    /// files is in this too.
    pub own_shared_memory: Bytes,
}

impl Shares {
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        // Before Linux 4.14 there is only the list of mappings.
        let file = |name| root.read(format!("proc/{pid}/{name}"));
        Self::parse(&file("smaps_rollup").or_else(|| file("smaps"))?)
    }

    fn parse(text: &str) -> Option<Self> {
        let sum = |label| sizes(text, label).reduce(|sum, part| sum + part);
        let (own, anonymous) = (sum("Pss:")?, sum("Anonymous:")?);
        let own_anonymous = sum("Pss_Anon:").unwrap_or(own.min(anonymous));
        let swap = sum("Swap:").zip(sum("SwapPss:"));
        Some(Self {
            anonymous_of_others: anonymous.saturating_sub(own_anonymous),
            swap_of_others: swap.map_or(Bytes(0), |(all, own)| all.saturating_sub(own)),
            own_shared_memory: sum("Pss_Shmem:").unwrap_or(own.saturating_sub(own_anonymous)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    fn kib(file: &str, text: &str) -> Option<[u64; 3]> {
        let (_folder, root) = tree(&[(&format!("proc/7/{file}"), text)]);
        let shares = Shares::read(&root, Pid(7))?;
        let sizes = [shares.anonymous_of_others, shares.swap_of_others, shares.own_shared_memory];
        Some(sizes.map(|size| size.0 >> 10))
    }

    #[test]
    fn a_rollup_tells_the_kinds_apart() {
        let text = "Rss: 3924 kB\nPss: 1029 kB\nPss_Anon: 571 kB\nPss_File: 437 kB\n\
            Pss_Shmem: 21 kB\nAnonymous: 964 kB\nSwap: 40 kB\nSwapPss: 10 kB\n";
        assert_eq!(kib("smaps_rollup", text), Some([393, 30, 21]));
    }

    #[test]
    fn an_old_kernels_mappings_are_summed() {
        let mapping = "00400000-00452000 rw-p 00000000 00:00 0\nPss: 250 kB\nAnonymous: 1000 kB\n";
        assert_eq!(kib("smaps", &mapping.repeat(2)), Some([1500, 0, 0]));
    }

    #[test]
    fn a_zombie_has_no_shares() {
        assert_eq!(kib("smaps", ""), None);
    }
}
