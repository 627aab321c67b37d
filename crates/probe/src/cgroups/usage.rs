//! What a cgroup has used.

use jobgauge_model::Bytes;

use super::{Cgroup, MOST_LEVELS};
use crate::fields::{cpu_list, number};
use crate::numa::{MemoryByDomain, memory_of_cgroup};
use crate::stat::TICK_MS;
use crate::{Root, Stalls};

/// Version 1 shows no limit as nearly 2^63.
const NO_LIMIT: u64 = 1 << 62;

/// Of a cgroup with all below it, ended processes included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CgroupUsage {
    pub cpu_us: Option<u64>,
    pub system_us: Option<u64>,
    /// Anonymous and shared memory, without page cache.
    pub mem: Option<Bytes>,
    pub mem_limit: Option<Bytes>,
    pub mem_by_domain: Option<MemoryByDomain>,
    pub swap: Option<Bytes>,
    pub major_faults: Option<u64>,
    pub oom_kills: Option<u64>,
    pub hwthreads: Option<Vec<u32>>,
    pub stalls: Stalls,
}

impl Cgroup {
    /// Fills the gaps in `usage`, since version 1 spreads a job over several hierarchies.
    pub fn add_usage(&self, root: &Root, usage: &mut CgroupUsage) {
        let Some(controllers) = &self.controllers else { return self.add_version_2(root, usage) };
        let whole = |file| self.read(root, file)?.trim().parse::<u64>().ok();
        if controllers.contains(&"cpuacct") {
            let ticks = self.read(root, "cpuacct.stat").and_then(|text| number(&text, "system "));
            usage.cpu_us = whole("cpuacct.usage").map(|nanoseconds| nanoseconds / 1000);
            usage.system_us = ticks.and_then(|ticks| ticks.checked_mul(TICK_MS * 1000));
        }
        if controllers.contains(&"memory") {
            let stat = self.read(root, "memory.stat").unwrap_or_default();
            let bytes = |label| number(&stat, label).map(Bytes);
            // Before Linux 4.12 shared memory is not told from cache.
            usage.mem =
                bytes("total_rss ").map(|own| own + bytes("total_shmem ").unwrap_or_default());
            usage.mem_limit =
                bytes("hierarchical_memory_limit ").filter(|limit| limit.0 < NO_LIMIT);
            usage.mem_by_domain = self.memory_by_domain(root);
            usage.swap = bytes("total_swap ");
            usage.major_faults = number(&stat, "total_pgmajfault ");
            usage.oom_kills = self.kills_below(root, MOST_LEVELS);
        }
        if controllers.contains(&"cpuset") {
            // Torque mounts it with `noprefix`.
            let list = self.read(root, "cpuset.cpus").or_else(|| self.read(root, "cpus"));
            usage.hwthreads = list.as_deref().and_then(cpu_list);
        }
    }

    fn add_version_2(&self, root: &Root, usage: &mut CgroupUsage) {
        let text = |file| self.read(root, file).unwrap_or_default();
        let size = |file| text(file).trim().parse().ok().map(Bytes);
        if usage.cpu_us.is_none() {
            let stat = text("cpu.stat");
            usage.cpu_us = number(&stat, "usage_usec ");
            usage.system_us = number(&stat, "system_usec ");
        }
        if usage.mem.is_none() {
            let stat = text("memory.stat");
            let bytes = |label| number(&stat, label).map(Bytes);
            usage.mem = bytes("anon ").map(|own| own + bytes("shmem ").unwrap_or_default());
            usage.mem_limit = size("memory.max");
            usage.mem_by_domain = self.memory_by_domain(root);
            usage.swap = size("memory.swap.current");
            usage.major_faults = number(&stat, "pgmajfault ");
            usage.oom_kills = number(&text("memory.events"), "oom_kill ");
        }
        usage.hwthreads =
            usage.hwthreads.take().or_else(|| cpu_list(&text("cpuset.cpus.effective")));
        usage.stalls = Stalls::read(|resource| self.read(root, &format!("{resource}.pressure")));
    }

    fn memory_by_domain(&self, root: &Root) -> Option<MemoryByDomain> {
        memory_of_cgroup(&self.read(root, "memory.numa_stat")?)
    }

    /// Version 1 counts a kill only in the cgroup of the victim.
    fn kills_below(&self, root: &Root, levels: usize) -> Option<u64> {
        let own = number(&self.read(root, "memory.oom_control")?, "oom_kill ")?;
        let below = |child: &Self| child.kills_below(root, levels.checked_sub(1)?);
        Some(self.children(root).iter().filter_map(below).fold(own, u64::saturating_add))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    fn usage_of_job(files: &[(&str, &str)]) -> CgroupUsage {
        let ((_folder, root), mut usage) = (tree(files), CgroupUsage::default());
        Cgroup::mounted(&root).iter().for_each(|top| top.child("job").add_usage(&root, &mut usage));
        usage
    }

    #[test]
    fn version_1_is_gathered_from_its_hierarchies() {
        let mounts = "30 25 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n\
            31 25 0:27 / /cg/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n\
            32 25 0:28 / /cg/memory rw - cgroup cgroup rw,memory\n\
            33 25 0:29 / /dev/cpuset rw - cgroup none rw,cpuset,noprefix\n";
        let stat = "rss 1\ncache 900\ntotal_rss_huge 7\ntotal_rss 100\ntotal_shmem 20\n\
            total_swap 5\ntotal_pgmajfault 3\nhierarchical_memory_limit 9223372036854771712\n";
        let usage = usage_of_job(&[
            ("proc/self/mountinfo", mounts),
            ("cg/cpu/job/cpuacct.usage", "2500000000\n"),
            ("cg/cpu/job/cpuacct.stat", "user 200\nsystem 50\n"),
            ("cg/memory/job/memory.stat", stat),
            ("cg/memory/job/memory.oom_control", "oom_kill_disable 0\noom_kill 0\n"),
            ("cg/memory/job/step_0/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"),
            ("dev/cpuset/job/cpus", "4-5\n"),
        ]);
        let expected = CgroupUsage {
            cpu_us: Some(2_500_000),
            system_us: Some(500_000),
            mem: Some(Bytes(120)),
            swap: Some(Bytes(5)),
            major_faults: Some(3),
            oom_kills: Some(2),
            hwthreads: Some(vec![4, 5]),
            ..CgroupUsage::default()
        };
        assert_eq!(usage, expected);
    }

    #[test]
    fn version_2_leaves_out_the_cache() {
        let usage = usage_of_job(&[
            ("sys/fs/cgroup/job/cpu.stat", "usage_usec 90\nuser_usec 80\nsystem_usec 10\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 100\nfile 900\nshmem 20\nanon_thp 64\n"),
            ("sys/fs/cgroup/job/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.events", "oom 3\noom_kill 1\n"),
            (
                "sys/fs/cgroup/job/cpu.pressure",
                "some avg10=0.00 total=7\nfull avg10=0.00 total=1\n",
            ),
        ]);
        assert_eq!(
            (usage.cpu_us, usage.system_us, usage.stalls.cpu_us),
            (Some(90), Some(10), Some(7))
        );
        assert_eq!(
            (usage.mem, usage.mem_limit, usage.oom_kills),
            (Some(Bytes(120)), None, Some(1))
        );
    }
}
