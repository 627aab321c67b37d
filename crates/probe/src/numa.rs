//! NUMA domains, and in which of them memory lies.

use std::collections::BTreeMap;

use jobgauge_model::{Bytes, MemoryDomain};

use crate::fields::cpu_list;
use crate::{Pid, Root};

const NODES: &str = "sys/devices/system/node";

/// Anonymous memory by the id of its domain. Page cache lies wherever it was first read.
pub type MemoryByDomain = BTreeMap<u32, Bytes>;

/// By ascending id. One of memory alone has no hardware threads.
pub fn memory_domains(root: &Root) -> Vec<MemoryDomain> {
    let domain = |name: String| {
        let id = name.strip_prefix("node")?.parse().ok()?;
        let hwthreads = cpu_list(&root.read(format!("{NODES}/{name}/cpulist"))?);
        Some(MemoryDomain { id, hwthreads: hwthreads.unwrap_or_default(), held: None })
    };
    let mut domains: Vec<_> = root.names_in(NODES).filter_map(domain).collect();
    domains.sort_unstable_by_key(|domain| domain.id);
    domains
}

/// Adds a process's memory, except what it had interleaved on purpose. It walks the page tables,
/// which takes about 12 ms a GiB.
pub fn add_memory_of(root: &Root, pid: Pid, memory: &mut MemoryByDomain) -> Option<()> {
    for line in root.read(format!("proc/{pid}/numa_maps"))?.lines() {
        let page = line.rsplit_once("kernelpagesize_kB=").and_then(|(_, kib)| kib.parse().ok());
        if line.contains(" anon=") && !line.contains(" interleave") {
            add_counts(line, Bytes::KIB.times(page.unwrap_or(4_u64)), memory);
        }
    }
    Some(())
}

/// From a cgroup's `memory.numa_stat`, which counts bytes in version 2 and pages in version 1.
pub(crate) fn memory_of_cgroup(text: &str) -> Option<MemoryByDomain> {
    let line = |label| text.lines().find(|line| line.starts_with(label));
    let in_pages = || Some((line("hierarchical_anon=")?, page_size()));
    let (line, unit) = line("anon ").map(|line| (line, Bytes(1))).or_else(in_pages)?;
    let mut memory = MemoryByDomain::new();
    add_counts(line, unit, &mut memory);
    Some(memory)
}

/// Words such as `N1=300`.
fn add_counts(line: &str, unit: Bytes, memory: &mut MemoryByDomain) {
    let count = |word: &str| {
        let (id, count) = word.strip_prefix('N')?.split_once('=')?;
        Some((id.parse::<u32>().ok()?, count.parse::<u64>().ok()?))
    };
    for (id, count) in line.split(' ').filter_map(count) {
        let held = memory.entry(id).or_default();
        *held = *held + unit.times(count);
    }
}

#[allow(unsafe_code)]
fn page_size() -> Bytes {
    // SAFETY: it takes and returns plain integers.
    Bytes(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.try_into().unwrap_or(4096))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{captured_tree, tree};

    #[test]
    fn a_domain_may_have_no_processors() {
        let (_folder, root) = tree(&[
            ("sys/devices/system/node/node10/cpulist", "\n"),
            ("sys/devices/system/node/node2/cpulist", "2-3\n"),
            ("sys/devices/system/node/online", "2,10\n"),
        ]);
        let found = memory_domains(&root).into_iter().map(|domain| (domain.id, domain.hwthreads));
        assert_eq!(found.collect::<Vec<_>>(), [(2, vec![2, 3]), (10, vec![])]);
    }

    #[test]
    fn captured_trees_are_understood() {
        let Some((_folder, root)) = captured_tree("numa") else { return };
        let found: Vec<_> = memory_domains(&root).into_iter().map(|it| it.hwthreads).collect();
        assert_eq!(found, [vec![0, 1], vec![2, 3], vec![]]);

        let (_folder, root) = captured_tree("cgroup-v2-slurm").unwrap();
        let job = "sys/fs/cgroup/system.slice/slurmstepd.scope/job_1009248/memory.numa_stat";
        let memory = memory_of_cgroup(&root.read(job).unwrap());
        assert_eq!(memory, Some([(0, Bytes(4_098_330_624)), (1, Bytes(262_144))].into()));
    }

    #[test]
    fn files_and_interleaved_memory_are_left_out() {
        let maps = "5600 default file=/bin/md mapped=9 N0=9 kernelpagesize_kB=4\n\
            5700 default heap anon=5 dirty=5 N0=2 N1=3 kernelpagesize_kB=4\n\
            7f00 bind:1 file=/anon_hugepage huge anon=1 N1=1 kernelpagesize_kB=2048\n\
            7f80 interleave:0-1 anon=800 N0=400 N1=400 kernelpagesize_kB=4\n";
        let ((_folder, root), mut memory) = (tree(&[("proc/7/numa_maps", maps)]), BTreeMap::new());
        add_memory_of(&root, Pid(7), &mut memory).unwrap();
        assert_eq!(memory, [(0, Bytes(8 << 10)), (1, Bytes(2060 << 10))].into());
    }

    #[test]
    fn both_versions_of_cgroups_are_read() {
        let second = memory_of_cgroup("anon N0=4096 N1=8192\nfile N0=1 N1=1\nanon_thp N0=7 N1=7\n");
        assert_eq!(second, Some([(0, Bytes(4096)), (1, Bytes(8192))].into()));
        let first = memory_of_cgroup("anon=0 N0=0\nhierarchical_anon=3 N0=3\n");
        assert_eq!(first, Some([(0, page_size().times(3_u64))].into()));
    }
}
