//! The memory cgroup of this process, version 1 or 2.

use std::path::{Path, PathBuf};

use jobgauge_model::Bytes;

use super::Mount;
use crate::Root;
use crate::fields::number;

#[derive(Clone, Debug)]
pub struct MemoryCgroup {
    root: Root,
    version: &'static Version,
    /// Our own folder, then those above it as far as the mount point.
    folders: Vec<PathBuf>,
}

#[derive(Debug)]
struct Version {
    /// Version 2 names none.
    controller: &'static str,
    events: &'static str,
    limit: &'static str,
}

/// Where both are mounted, a controller that version 1 has is missing from version 2.
const VERSIONS: [Version; 2] = [
    Version { controller: "memory", events: "memory.oom_control", limit: "memory.limit_in_bytes" },
    Version { controller: "", events: "memory.events", limit: "memory.max" },
];

impl MemoryCgroup {
    pub fn own(root: &Root) -> Option<Self> {
        let (groups, mounts) = (root.read("proc/self/cgroup")?, Mount::all(root)?);
        VERSIONS.iter().find_map(|version| {
            let group = groups.lines().find_map(|line| version.group_in(line))?;
            let folders = mounts.iter().find_map(|mount| version.folders_of(group, mount))?;
            Some(Self { root: root.clone(), version, folders })
        })
    }

    /// How many of its processes the kernel has killed for memory (Linux 4.13 and later).
    pub fn oom_kills(&self) -> Option<u64> {
        // Under version 2 the controller may stop short of our own folder.
        number(&self.read_upwards(self.version.events).next()?, "oom_kill ")
    }

    /// The least on the way up. Version 1 shows no limit as a huge one.
    pub fn limit(&self) -> Option<Bytes> {
        let limits = self.read_upwards(self.version.limit);
        limits.filter_map(|limit| limit.trim().parse().ok()).min().map(Bytes)
    }

    fn read_upwards(&self, file: &str) -> impl Iterator<Item = String> {
        self.folders.iter().filter_map(move |folder| self.root.read(folder.join(file)))
    }
}

impl Version {
    /// From a line such as `4:memory:/slurm/uid_1000/job_7`.
    fn group_in<'a>(&self, line: &'a str) -> Option<&'a Path> {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        self.is_among(controllers).then(|| Path::new(group))
    }

    /// If this mount holds the group.
    fn folders_of(&self, group: &Path, mount: &Mount) -> Option<Vec<PathBuf>> {
        let below = group.strip_prefix(&mount.top).ok()?;
        self.is_among(mount.controllers.as_deref().unwrap_or_default())
            .then(|| below.ancestors().map(|part| mount.folder.join(part)).collect())
    }

    fn is_among(&self, controllers: &str) -> bool {
        controllers.split(',').any(|name| name == self.controller)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    fn kills_and_limit(files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let (_folder, root) = tree(files);
        let cgroup = MemoryCgroup::own(&root).unwrap();
        (cgroup.oom_kills(), cgroup.limit().map(|limit| limit.0))
    }

    #[test]
    fn version_1_beside_an_empty_version_2() {
        let mounts = "30 25 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n\
            31 25 0:27 / /cg/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n\
            32 25 0:28 / /cg/memory rw shared:10 - cgroup cgroup rw,memory\n";
        let files = [
            ("proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/job_7/step_0\n0::/\n"),
            ("proc/self/mountinfo", mounts),
            ("cg/memory/job_7/step_0/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"),
            ("cg/memory/job_7/step_0/memory.limit_in_bytes", "9223372036854771712\n"),
            ("cg/memory/job_7/memory.limit_in_bytes", "4096\n"),
        ];
        assert_eq!(kills_and_limit(&files), (Some(2), Some(4096)));
    }

    #[test]
    fn version_2_with_the_controller_further_up() {
        let files = [
            ("proc/self/cgroup", "0::/job_7/step_0/task_0\n"),
            ("proc/self/mountinfo", "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw,nsdelegate\n"),
            ("cg/job_7/step_0/memory.events", "max 90\noom 3\noom_kill 1\noom_group_kill 0\n"),
            ("cg/job_7/step_0/memory.max", "max\n"),
            ("cg/job_7/memory.events", "oom_kill 5\n"),
            ("cg/job_7/memory.max", "8192\n"),
        ];
        assert_eq!(kills_and_limit(&files), (Some(1), Some(8192)));
    }

    #[test]
    fn a_container_on_a_kernel_that_counts_no_kills() {
        let files = [
            ("proc/self/cgroup", "4:memory:/docker/ab\n"),
            (
                "proc/self/mountinfo",
                "32 25 0:28 /docker/ab /cg/memory ro - cgroup cgroup rw,memory\n",
            ),
            ("cg/memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\n"),
            ("cg/memory/memory.limit_in_bytes", "4096\n"),
        ];
        assert_eq!(kills_and_limit(&files), (None, Some(4096)));
    }
}
