//! The readers of `/proc` and `/sys`, one file at a time. The seeds are this machine's own.

use std::fs;
use std::path::Path;

use jobgauge_probe::{self as probe, Pid, Root};

use super::Target;
use super::files::{put, scratch, start_of};

pub const PROC: Target = Target { name: "proc", read, seeds };

const PID: Pid = Pid(1);

type Reader = fn(&Root) -> bool;

const FILES: [(&str, Reader); 15] = [
    ("proc/1/stat", |root| probe::Stat::read(root, PID).is_some()),
    ("proc/1/status", |root| {
        probe::Status::read(root, PID).is_some() && probe::Identity::read(root, PID).is_some()
    }),
    ("proc/1/io", |root| probe::Io::read(root, PID).is_some()),
    ("proc/1/smaps_rollup", |root| probe::Shares::read(root, PID).is_some()),
    ("proc/1/maps", |root| !probe::libraries(root, PID).is_empty()),
    ("proc/1/numa_maps", |root| probe::add_memory_of(root, PID, &mut Default::default()).is_some()),
    ("proc/stat", |root| probe::CpuTimes::read(root).is_some()),
    ("proc/meminfo", |root| probe::NodeMemory::read(root).is_some()),
    ("proc/cpuinfo", |root| probe::node_spec(root).processor.is_some()),
    ("proc/uptime", |root| probe::uptime(root).is_some()),
    ("proc/diskstats", |root| probe::Devices::default().disks(root).is_some()),
    ("proc/net/dev", |root| probe::Devices::default().interfaces(root).is_some()),
    ("proc/self/mountinfo", |root| !probe::Cgroup::mounted(root).is_empty()),
    ("proc/self/mountstats", |root| probe::nfs::read(root).is_ok()),
    ("sys/kernel/debug/lustre/llite/fs-ffff/stats", |root| probe::lustre::read(root).is_ok()),
];

/// The first byte picks the file.
fn read(bytes: &[u8]) -> bool {
    let [choice, text @ ..] = bytes else { return false };
    let (name, read) = FILES[usize::from(*choice) % FILES.len()];
    let file = put(&format!("root/{name}"), text);
    let is_understood = read(&Root::new(scratch("root")));
    fs::remove_file(file).expect(name);
    is_understood
}

/// Kernels differ in which of the files they have.
fn seeds(_: &Path) -> Vec<Vec<u8>> {
    let seed = |(choice, (name, _)): (u8, (&str, Reader))| {
        let text = match name.rsplit('/').next()? {
            "stats" => "read_bytes 2 samples [bytes] 1 4096 4097\nopen 3 samples [regs]\n".into(),
            "mountstats" => "device h:/e mounted on /home with fstype nfs4 statvers=1.1\n\
                \tbytes:\t1 2 3 4 5 6 7 8\n\tper-op statistics\n\tREAD: 1 1 0 9 9 1 2 3\n"
                .into(),
            _ => fs::read_to_string(format!("/{}", name.replace("/1/", "/self/"))).ok()?,
        };
        Some([vec![choice], start_of(&text)].concat())
    };
    (0..).zip(FILES).filter_map(seed).filter(|seed| read(seed)).collect()
}
