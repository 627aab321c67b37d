//! A file that a job appends to, read as it grows.

use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::{Pid, Root};

const MOST_BYTES_A_READ: u64 = 4 << 20;

pub struct Appended {
    path: PathBuf,
    owner: u32,
    /// The file's inode, and how far it has been read.
    read_to: Option<(u64, u64)>,
}

/// More was added at once than is read. It has been passed over.
#[derive(Debug, PartialEq, Eq)]
pub struct Flood;

impl Appended {
    /// Only a regular file of `owner`'s is ever opened. What it holds already is passed over.
    pub fn new(path: PathBuf, owner: u32) -> Self {
        let mut file = Self { path, owner, read_to: None };
        file.read_to = file.open().map(|(_, inode, length)| (inode, length));
        file
    }

    /// The file that this process means by `path`, in its own mounts and working folder.
    pub fn of_process(root: &Root, pid: Pid, path: &Path, owner: u32) -> Self {
        let below = match path.strip_prefix("/") {
            Ok(absolute) => Path::new("root").join(absolute),
            Err(_) => Path::new("cwd").join(path),
        };
        Self::new(root.path(format!("proc/{pid}")).join(below), owner)
    }

    /// The whole lines that were added since the last call. A new or shorter file starts anew.
    pub fn new_lines(&mut self) -> Result<String, Flood> {
        let Some((mut file, inode, length)) = self.open() else { return Ok(String::new()) };
        let same = self.read_to.filter(|&(known, offset)| known == inode && offset <= length);
        let offset = same.map_or(0, |(_, offset)| offset);
        if length - offset > MOST_BYTES_A_READ {
            self.read_to = Some((inode, length));
            return Err(Flood);
        }
        let mut bytes = Vec::new();
        // After an error, the rest is read next time.
        let _ = (file.seek(SeekFrom::Start(offset)))
            .and_then(|_| file.take(length - offset).read_to_end(&mut bytes));
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        self.read_to = Some((inode, offset + bytes.len() as u64));
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// A user names the path and we may be root, so it is examined before it is opened for reading.
    fn open(&self) -> Option<(File, u64, u64)> {
        let handle =
            OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(&self.path).ok()?;
        let facts = handle.metadata().ok().filter(|it| it.is_file() && it.uid() == self.owner)?;
        let file = File::open(format!("/proc/self/fd/{}", handle.as_raw_fd())).ok()?;
        Some((file, facts.ino(), facts.len()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::own_user;

    #[test]
    fn each_whole_line_is_read_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("metrics");
        fs::write(&path, "old\n").unwrap();
        let mut file = Appended::new(path.clone(), own_user());
        let mut after = |text: &str| {
            fs::write(&path, text).unwrap();
            file.new_lines()
        };
        assert_eq!(after("old\none\ntw").unwrap(), "one\n");
        assert_eq!(after("old\none\ntwo\n").unwrap(), "two\n");
        assert_eq!(after("anew\n").unwrap(), "anew\n");
        assert_eq!(after(&"x\n".repeat(3 << 20)), Err(Flood));
        assert_eq!(file.new_lines().unwrap(), "");
    }

    #[test]
    fn another_users_file_and_a_device_are_not_read() {
        let (folder, user) = (tempfile::tempdir().unwrap(), own_user());
        let path = folder.path().join("metrics");
        let mut foreign = Appended::new(path.clone(), user + 1);
        fs::write(&path, "secret 1\n").unwrap();
        assert_eq!(foreign.new_lines().unwrap(), "");
        assert!(Appended::new("/dev/zero".into(), 0).open().is_none());
    }
}
