//! What a process has open: `/proc/PID/fd`, `fdinfo` and `maps`.
//!
//! The files themselves are never touched, since that can hang on a dead mount.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jobgauge_model::Text;

use crate::fields::{number, values};
use crate::{Pid, Root};

/// Of one process, the lowest numbers.
const MOST_DESCRIPTORS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub number: u32,
    /// A path, or a name such as `pipe:[7]`.
    pub target: PathBuf,
    pub position: u64,
    pub can_read: bool,
    pub can_write: bool,
}

impl Descriptor {
    /// By ascending number. Only root may see those of another user.
    pub fn all_of(root: &Root, pid: Pid) -> Vec<Self> {
        let names = root.names_in(format!("proc/{pid}/fd"));
        let mut numbers: Vec<u32> = names.filter_map(|name| name.parse().ok()).collect();
        numbers.sort_unstable();
        numbers.truncate(MOST_DESCRIPTORS);
        numbers.into_iter().filter_map(|number| Self::read(root, pid, number)).collect()
    }

    pub fn target_of(root: &Root, pid: Pid, number: u32) -> Option<PathBuf> {
        root.link(format!("proc/{pid}/fd/{number}"))
    }

    /// It catches one that is closed too soon for its target to be read.
    pub fn exists(root: &Root, pid: Pid, number: u32) -> bool {
        root.has(format!("proc/{pid}/fd/{number}"))
    }

    /// The inode of the pipe that it is an end of.
    pub fn pipe(root: &Root, pid: Pid, number: u32) -> Option<u64> {
        let target = Self::target_of(root, pid, number)?;
        target.to_str()?.strip_prefix("pipe:[")?.strip_suffix(']')?.parse().ok()
    }

    /// Whether it is a file or folder, and no pipe, socket, terminal, device or view of the kernel.
    pub fn is_stored(target: &Path) -> bool {
        let is_special = ["/dev", "/proc", "/sys"].iter().any(|top| target.starts_with(top));
        target.is_absolute() && !is_special || target.starts_with("/dev/shm")
    }

    fn read(root: &Root, pid: Pid, descriptor: u32) -> Option<Self> {
        let target = Self::target_of(root, pid, descriptor)?;
        let info = root.read(format!("proc/{pid}/fdinfo/{descriptor}"))?;
        let mode = i32::from_str_radix(values(&info, "flags:").next()?, 8).ok()? & 0b11;
        Some(Self {
            number: descriptor,
            target,
            position: number(&info, "pos:")?,
            can_read: mode != libc::O_WRONLY,
            can_write: mode != libc::O_RDONLY,
        })
    }
}

/// Without folder and version: `libmpi`.
pub fn libraries(root: &Root, pid: Pid) -> BTreeSet<Text> {
    let name = |line: &str| {
        let (_, file) = line.rsplit_once('/')?;
        let is_library = file.ends_with(".so") || file.contains(".so.");
        file.split('.').next().filter(|_| is_library).map(Text::from)
    };
    root.read(format!("proc/{pid}/maps")).unwrap_or_default().lines().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::testing::tree;

    #[test]
    fn an_open_file_of_this_process_is_found() {
        let (root, mut file) = (Root::new("/"), tempfile::NamedTempFile::new().unwrap());
        file.write_all(b"12345").unwrap();
        let path = file.path().canonicalize().unwrap();
        let all = Descriptor::all_of(&root, root.own_pid().unwrap());
        let found = all.iter().find(|descriptor| descriptor.target == path).unwrap();
        assert_eq!((found.position, found.can_read, found.can_write), (5, true, true));
    }

    #[test]
    fn pipes_terminals_and_devices_are_not_stored() {
        let is_stored = |target: &&str| Descriptor::is_stored(Path::new(target));
        assert!(["/home/a", "/dev/shm/a", "/development"].iter().all(is_stored));
        assert!(!["pipe:[7]", "/dev/pts/0", "/dev/null", "/proc/1/stat"].iter().any(is_stored));
    }

    #[test]
    fn libraries_lose_their_folders_and_versions() {
        let maps = "7f00-7f01 r-xp 0 fe:00 1 /usr/lib/libmpi.so.40.30.4\n\
            7f01-7f02 r--p 0 fe:00 1 /usr/lib/libmpi.so.40.30.4\n\
            7f02-7f03 r-xp 0 fe:00 2 /py/_multiarray_umath.cpython-311-x86_64-linux-gnu.so\n\
            7f03-7f04 r--p 0 fe:00 3 /home/alice/patients.sorted.bam\n7f04-7f05 rw-p 0 0:0 0 [heap]\n";
        let found = libraries(&tree(&[("proc/7/maps", maps)]).1, Pid(7));
        assert_eq!(Vec::from_iter(found), ["_multiarray_umath", "libmpi"]);
    }
}
