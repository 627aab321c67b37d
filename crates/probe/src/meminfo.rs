//! `/proc/meminfo`: the memory of the whole node.

use jobgauge_model::Bytes;

use crate::Root;
use crate::fields::size;

const FILE: &str = "proc/meminfo";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeMemory {
    /// Without the cache that can be dropped.
    pub used: Bytes,
    pub swap_used: Option<Bytes>,
    /// As [`node_shared_memory`] gives it.
    pub shared: Option<Bytes>,
}

impl NodeMemory {
    pub fn read(root: &Root) -> Option<Self> {
        let text = root.read(FILE)?;
        let field = |label| size(&text, label);
        // Before Linux 3.14 the kernel made no estimate.
        let free_or_cache = || {
            let cache = field("Cached:")?.saturating_sub(field("Shmem:").unwrap_or_default());
            Some(field("MemFree:")? + field("Buffers:")? + cache)
        };
        let swap = field("SwapTotal:").zip(field("SwapFree:"));
        Some(Self {
            used: field("MemTotal:")?
                .saturating_sub(field("MemAvailable:").or_else(free_or_cache)?),
            swap_used: swap.map(|(total, free)| total.saturating_sub(free)),
            shared: field("Shmem:"),
        })
    }
}

pub(crate) fn total_memory(root: &Root) -> Option<Bytes> {
    size(&root.read(FILE)?, "MemTotal:")
}

/// Everyone's shared mappings, System V segments and files on a tmpfs.
pub fn node_shared_memory(root: &Root) -> Option<Bytes> {
    size(&root.read(FILE)?, "Shmem:")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn cache_is_not_used_memory_but_shared_memory_is() {
        let old =
            "MemTotal: 1000 kB\nMemFree: 100 kB\nBuffers: 50 kB\nCached: 600 kB\nShmem: 200 kB\n";
        let used = |text: &str| NodeMemory::read(&tree(&[("proc/meminfo", text)]).1).unwrap().used;
        assert_eq!(used(old), Bytes(450 << 10));
        assert_eq!(used(&format!("{old}MemAvailable: 500 kB\n")), Bytes(500 << 10));
    }
}
