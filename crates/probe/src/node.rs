//! The hardware of this node.

use std::collections::HashMap;

use jobgauge_model::{Hwthread, NodeSpec, Text, short_host};

use crate::Root;
use crate::fields::values;
use crate::meminfo::total_memory;

const CPUS: &str = "sys/devices/system/cpu";

pub fn node_spec(root: &Root) -> NodeSpec {
    let mut cores = HashMap::<u32, u32>::new();
    for hwthread in hwthreads(root) {
        *cores.entry(hwthread.core).or_default() += 1;
    }
    NodeSpec {
        processor: root.read("proc/cpuinfo").and_then(|text| processor(&text)),
        cores: (!cores.is_empty()).then_some(cores.len() as u32),
        threads_per_core: cores.into_values().max(),
        memory: total_memory(root),
        ..NodeSpec::default()
    }
}

/// Without its domain, as schedulers name nodes.
pub fn host_name(root: &Root) -> Option<Text> {
    Some(short_host(root.read("proc/sys/kernel/hostname")?.trim()).into())
}

/// Those that are online, in the kernel's order.
pub fn hwthreads(root: &Root) -> Vec<Hwthread> {
    let ids = root.names_in(CPUS).filter_map(|name| name.strip_prefix("cpu")?.parse().ok());
    let mut ids: Vec<u32> = ids.collect();
    ids.sort_unstable();
    let mut cores = HashMap::new();
    let place = |id| {
        let file = |name| root.read(format!("{CPUS}/cpu{id}/topology/{name}"));
        // It is -1 where the firmware does not say.
        let socket = file("physical_package_id").and_then(|id| id.trim().parse().ok()).unwrap_or(0);
        // A socket of several dies can repeat a `core_id`.
        let name = file("thread_siblings_list").or_else(|| file("core_id"))?;
        let next = cores.len() as u32;
        Some(Hwthread { id, core: *cores.entry((socket, name)).or_insert(next), socket })
    };
    ids.into_iter().filter_map(place).collect()
}

/// Arm's `cpuinfo` has no name.
fn processor(cpuinfo: &str) -> Option<Text> {
    Some(values(cpuinfo, "model name").next()?.strip_prefix(':')?.trim().into())
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;

    use super::*;
    use crate::testing::tree;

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
        let cores: Vec<_> = hwthreads(&root).iter().map(|cpu| (cpu.id, cpu.core)).collect();
        assert_eq!(cores, [(0, 0), (1, 1), (2, 0), (3, 1)]);
        assert_eq!(host_name(&root).as_deref(), Some("node01"));
    }

    #[test]
    fn a_host_named_by_its_address_keeps_all_of_it() {
        let (_folder, root) = tree(&[("proc/sys/kernel/hostname", "10.0.3.17\n")]);
        assert_eq!(host_name(&root).as_deref(), Some("10.0.3.17"));
    }

    #[test]
    fn what_is_hidden_is_unknown() {
        assert_eq!(node_spec(&tree(&[]).1), NodeSpec::default());
    }
}
