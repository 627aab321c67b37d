//! The hardware of this node, and its shared memory.

use std::collections::HashMap;

use jobgauge_model::{Bytes, NodeSpec, Text};

use crate::Root;
use crate::root::{size, values};

pub fn node_spec(root: &Root) -> NodeSpec {
    let cores = threads_of_cores(root);
    NodeSpec {
        processor: root.read("proc/cpuinfo").and_then(|text| processor(&text)),
        cores: (!cores.is_empty()).then_some(cores.len() as u32),
        threads_per_core: cores.into_values().max(),
        memory: meminfo(root, "MemTotal:"),
        ..NodeSpec::default()
    }
}

/// Everyone's shared mappings, System V segments and files on a tmpfs.
pub fn node_shared_memory(root: &Root) -> Option<Bytes> {
    meminfo(root, "Shmem:")
}

fn meminfo(root: &Root, label: &str) -> Option<Bytes> {
    values(&root.read("proc/meminfo")?, label).find_map(size)
}

/// Without its domain, as schedulers name nodes.
pub fn host_name(root: &Root) -> Option<Text> {
    root.read("proc/sys/kernel/hostname")?.trim().split('.').next().map(Text::from)
}

/// How many hardware threads each core has online, by the list of them.
fn threads_of_cores(root: &Root) -> HashMap<String, u32> {
    const CPUS: &str = "sys/devices/system/cpu";
    let mut cores = HashMap::new();
    for cpu in root.names_in(CPUS) {
        if let Some(siblings) = root.read(format!("{CPUS}/{cpu}/topology/thread_siblings_list")) {
            *cores.entry(siblings).or_default() += 1;
        }
    }
    cores
}

/// Arm's `cpuinfo` has no name.
fn processor(cpuinfo: &str) -> Option<Text> {
    Some(values(cpuinfo, "model name").next()?.strip_prefix(':')?.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::tree;

    #[test]
    fn cores_and_their_threads_are_told_apart() {
        let (_folder, root) = tree(&[
            ("sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0,2\n"),
            ("sys/devices/system/cpu/cpu1/topology/thread_siblings_list", "1,3\n"),
            ("sys/devices/system/cpu/cpu2/topology/thread_siblings_list", "0,2\n"),
            ("sys/devices/system/cpu/cpu3/topology/thread_siblings_list", "1,3\n"),
            ("sys/devices/system/cpu/cpu4/online", "0\n"),
            ("proc/cpuinfo", "processor\t: 0\nmodel\t\t: 1\nmodel name\t: AMD EPYC 7763\n"),
            ("proc/meminfo", "MemTotal:       1048576 kB\nMemFree: 1 kB\n"),
            ("proc/sys/kernel/hostname", "node01.example.org\n"),
        ]);
        let node = node_spec(&root);
        assert_eq!((node.cores, node.threads_per_core), (Some(2), Some(2)));
        assert_eq!(
            (node.processor.as_deref(), node.memory),
            (Some("AMD EPYC 7763"), Some(Bytes::GIB))
        );
        assert_eq!(host_name(&root).as_deref(), Some("node01"));
    }

    #[test]
    fn what_is_hidden_is_unknown() {
        assert_eq!(node_spec(&tree(&[]).1), NodeSpec::default());
    }
}
