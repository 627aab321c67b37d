//! Shared memory that processes hold, whether or not its pages are in their page tables: from
//! `/proc/PID/maps`, `/proc/PID/fd` and `/proc/sysvipc/shm`.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jobgauge_model::Bytes;

use crate::{Pid, Root};

/// The unit of `st_blocks`.
const BLOCK: Bytes = Bytes(512);
/// What `maps` and `fd` call shared memory that is in no mounted file system.
const UNMOUNTED: [&str; 3] = ["/dev/zero (deleted)", "[anon_shmem:", "/memfd:"];

/// One count of what some processes hold. Each segment is in it once.
pub struct Segments<'a> {
    root: &'a Root,
    /// Each mount point and whether it is a tmpfs, in the order of mounting.
    mounts: Vec<(PathBuf, bool)>,
    system_v: HashMap<u64, (Pid, Segment)>,
    measured: HashMap<SegmentId, Segment>,
    /// From the first offset that is mapped to the last.
    mapped: HashMap<SegmentId, Range<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SegmentId {
    File { device: u64, inode: u64 },
    SystemV(u64),
}

#[derive(Clone, Debug)]
pub struct Segment {
    /// Without the pages that were never touched.
    pub allocated: Bytes,
    /// Before Linux 5.18, when a file was last written.
    pub created: SystemTime,
    path: Option<PathBuf>,
}

impl<'a> Segments<'a> {
    pub fn new(root: &'a Root) -> Self {
        let table = |name| root.read(name).unwrap_or_default();
        Self {
            root,
            mounts: table("proc/self/mounts").lines().filter_map(mount).collect(),
            system_v: table("proc/sysvipc/shm").lines().filter_map(system_v).collect(),
            measured: HashMap::new(),
            mapped: HashMap::new(),
        }
    }

    /// Adds what a process maps, has open or has created. `thread` is a live one of it.
    pub fn add_held_by(&mut self, process: Pid, thread: Pid) {
        let created = self.system_v.iter().filter(|(_, (creator, _))| *creator == process);
        let created = created.map(|(&id, (_, segment))| (SegmentId::SystemV(id), segment.clone()));
        self.measured.extend(created);

        for descriptor in self.root.names_in(format!("proc/{thread}/fd")) {
            let link = format!("proc/{thread}/fd/{descriptor}");
            // Other files are left alone: asking a network file system for a size can hang.
            let path = self.root.link(&link).filter(|path| self.is_in_memory(path));
            self.measured.extend(path.and_then(|path| file(&self.root.path(link), &path)));
        }

        let maps = self.root.read(format!("proc/{thread}/maps")).unwrap_or_default();
        for (id, offsets, path) in maps.lines().filter_map(shared_mapping) {
            if matches!(id, SegmentId::SystemV(_)) || self.is_in_memory(path) {
                self.measure(id, Some(path));
                let span = self.mapped.entry(id).or_insert(offsets.clone());
                *span = span.start.min(offsets.start)..span.end.max(offsets.end);
            }
        }
    }

    /// Adds one of an earlier count if it still exists, as a file does after it is closed.
    pub fn add_again(&mut self, id: SegmentId, earlier: &Segment) {
        self.measure(id, earlier.path.as_deref());
    }

    /// The most that can be in segments that have neither a name nor a descriptor to ask.
    pub fn unmeasured_span(&self) -> Bytes {
        let unmeasured = self.mapped.iter().filter(|(id, _)| !self.measured.contains_key(id));
        unmeasured.map(|(_, span)| Bytes(span.end - span.start)).sum()
    }

    pub fn into_measured(self) -> HashMap<SegmentId, Segment> {
        self.measured
    }

    fn measure(&mut self, id: SegmentId, path: Option<&Path>) {
        if self.measured.contains_key(&id) {
            return;
        }
        self.measured.extend(match id {
            SegmentId::SystemV(number) => {
                self.system_v.get(&number).map(|(_, segment)| (id, segment.clone()))
            }
            SegmentId::File { .. } => {
                path.and_then(|path| file(path, path)).filter(|(found, _)| *found == id)
            }
        });
    }

    fn is_in_memory(&self, path: &Path) -> bool {
        let above = self.mounts.iter().filter(|(point, _)| path.starts_with(point));
        let nearest = above.max_by_key(|(point, _)| point.as_os_str().len());
        nearest.is_some_and(|&(_, is_tmpfs)| is_tmpfs)
            || UNMOUNTED.iter().any(|name| path.to_string_lossy().starts_with(name))
    }
}

fn mount(line: &str) -> Option<(PathBuf, bool)> {
    let mut fields = line.split(' ').skip(1);
    Some((fields.next()?.replace("\\040", " ").into(), fields.next()? == "tmpfs"))
}

/// Its id and its creator.
fn system_v(line: &str) -> Option<(u64, (Pid, Segment))> {
    let fields: Vec<_> = line.split_ascii_whitespace().collect();
    let [_, id, _, _, creator, _, _, _, _, _, _, _, _, changed, resident, ..] = fields[..] else {
        return None;
    };
    // Rounded up, because the kernel drops the fraction.
    let changed = Duration::from_secs(changed.parse::<u64>().ok()?.checked_add(1)?);
    let segment = Segment {
        allocated: Bytes(resident.parse().ok()?),
        created: SystemTime::UNIX_EPOCH.checked_add(changed)?,
        path: None,
    };
    Some((id.parse().ok()?, (creator.parse().ok()?, segment)))
}

fn file(through: &Path, path: &Path) -> Option<(SegmentId, Segment)> {
    let file = fs::metadata(through).ok().filter(fs::Metadata::is_file)?;
    let segment = Segment {
        allocated: BLOCK.times(file.blocks()),
        created: file.created().or_else(|_| file.modified()).ok()?,
        path: Some(path.into()),
    };
    Some((SegmentId::File { device: file.dev(), inode: file.ino() }, segment))
}

/// Of a line such as `7f00-7f80 rw-s 00000000 00:01 1027   /dev/zero (deleted)`.
fn shared_mapping(line: &str) -> Option<(SegmentId, Range<u64>, &Path)> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let mut fields = line.splitn(6, ' ');
    let (from, to) = fields.next()?.split_once('-')?;
    fields.next().filter(|access| access.ends_with('s'))?;
    let offset = hex(fields.next()?)?;
    let (major, minor) = fields.next()?.split_once(':')?;
    let device = libc::makedev(hex(major)?.try_into().ok()?, hex(minor)?.try_into().ok()?);
    let (inode, path) = (fields.next()?.parse().ok()?, fields.next()?.trim_start());
    let id = match path.starts_with("/SYSV") {
        true => SegmentId::SystemV(inode),
        false => SegmentId::File { device, inode },
    };
    let end = offset.checked_add(hex(to)?.checked_sub(hex(from)?)?)?;
    Some((id, offset..end, Path::new(path)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    const MAPS: &str = "\
        10000-14000 rw-s 00000000 00:01 7      /dev/zero (deleted)\n\
        14000-18000 r--s 00004000 00:01 7      /dev/zero (deleted)\n\
        20000-21000 rw-s 00000000 00:1a 8      /scratch in memory/ranks (deleted)\n\
        30000-90000 rw-s 00000000 00:01 7      /SYSV00000000 (deleted)\n\
        a0000-b0000 rw-s 00000000 00:2b 9      /lustre/data\n\
        b0000-c0000 rw-p 00000000 00:1a 10     /scratch in memory/library.so\n";

    #[test]
    fn a_file_is_followed_from_its_descriptor_until_it_is_removed() {
        let (_folder, root) = tree(&[
            ("proc/self/mounts", "none / tmpfs rw 0 0\n"),
            ("proc/5/fd/0", ""),
            ("data", "1"),
        ]);
        std::os::unix::fs::symlink(root.path("data"), root.path("proc/5/fd/3")).unwrap();
        let mut open = Segments::new(&root);
        open.add_held_by(Pid(5), Pid(5));
        let (id, segment) = open.into_measured().into_iter().next().unwrap();
        let found_again = || {
            let mut closed = Segments::new(&root);
            closed.add_again(id, &segment);
            closed.into_measured().len()
        };
        assert_eq!(found_again(), 1);
        fs::remove_file(root.path("data")).unwrap();
        assert_eq!(found_again(), 0);
    }

    #[test]
    fn each_segment_counts_once_and_other_mappings_do_not() {
        let (_folder, root) = tree(&[
            ("proc/5/maps", MAPS),
            ("proc/6/maps", MAPS),
            (
                "proc/self/mounts",
                "none / ext4 rw 0 0\nnone /scratch\\040in\\040memory tmpfs rw 0 0\n",
            ),
            (
                "proc/sysvipc/shm",
                "key shmid perms size cpid lpid nattch uid gid cuid cgid atime dtime ctime rss swap\n\
                 0 7 600 393216 99 5 2 0 0 0 0 0 0 1 4096 0\n\
                 0 8 600 393216 6 6 0 0 0 0 0 0 0 1 8192 0\n\
                 0 9 600 393216 99 99 1 0 0 0 0 0 0 1 65536 0\n",
            ),
        ]);
        let mut segments = Segments::new(&root);
        for pid in [Pid(5), Pid(6)] {
            segments.add_held_by(pid, pid);
        }
        assert_eq!(segments.unmeasured_span(), Bytes(0x9000));
        let allocated: Bytes = segments.into_measured().values().map(|one| one.allocated).sum();
        assert_eq!(allocated, Bytes(4096 + 8192));
    }
}
