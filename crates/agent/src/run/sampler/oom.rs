//! Notices that the kernel killed one of our processes for memory.
//!
//! The cgroup counts such kills but does not say whose they were, and outside a job it may hold a
//! whole login session or node. So a kill is put down to the command only with a second sign.

use jobgauge_model::Bytes;
use jobgauge_probe::{MemoryCgroup, Root};
use jobgauge_recording::Exit;

pub struct OomWatch {
    cgroup: MemoryCgroup,
    kills_before: u64,
    /// The cgroup's limit or the node's memory.
    room: Option<Bytes>,
}

impl OomWatch {
    pub fn start(root: &Root, node_memory: Option<Bytes>) -> Option<Self> {
        let cgroup = MemoryCgroup::own(root)?;
        let room = cgroup.limit().into_iter().chain(node_memory).min();
        Some(Self { kills_before: cgroup.oom_kills()?, room, cgroup })
    }

    /// The kernel picks the largest process, so with half the room we were the likely victim.
    pub fn struck_us(&self, peak: Bytes) -> bool {
        self.room.is_some_and(|room| peak >= room * 0.5) && self.has_struck()
    }

    /// A shell whose child was killed exits with the same status.
    pub fn explains(&self, exit: &Exit) -> bool {
        i32::from(exit.status()) == 128 + libc::SIGKILL && self.has_struck()
    }

    fn has_struck(&self) -> bool {
        self.cgroup.oom_kills().is_some_and(|kills| kills > self.kills_before)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_new_kill_with_a_second_sign_is_ours() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        for name in ["proc/self", "cg/job_7"] {
            fs::create_dir_all(folder.path().join(name)).unwrap();
        }
        write("proc/self/cgroup", "0::/job_7\n");
        write("proc/self/mountinfo", "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
        write("cg/job_7/memory.max", "1000\n");
        write("cg/job_7/memory.events", "oom_kill 3\n");
        let watch = OomWatch::start(&Root::new(folder.path()), Some(Bytes::GIB)).unwrap();
        assert!(!watch.struck_us(Bytes(990)) && !watch.explains(&Exit::Signal(9)));

        write("cg/job_7/memory.events", "oom_kill 4\n");
        assert!(watch.struck_us(Bytes(990)) && !watch.struck_us(Bytes(100)));
        assert!(watch.explains(&Exit::Signal(9)) && watch.explains(&Exit::Code(137)));
        assert!(!watch.explains(&Exit::Code(1)));
    }
}
