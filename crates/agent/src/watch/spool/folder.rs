//! The spool's files: numbered, private, and one agent's alone.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jobgauge_probe::own_user;

pub struct Folder {
    path: PathBuf,
    /// The kernel lets go of it however we end.
    _lock: File,
}

impl Folder {
    /// Fails with `WouldBlock` if another agent has it.
    pub fn open(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let lock = private().create(true).open(path.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::ErrorKind::WouldBlock.into(),
            TryLockError::Error(error) => error,
        })?;
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number and size of each, oldest first. What others have put there is not ours to send.
    pub fn files(&self) -> io::Result<Vec<(u64, u64)>> {
        let us = own_user();
        let ours = |entry: fs::DirEntry| {
            let number = entry.file_name().to_str()?.strip_suffix(".jsonl")?.parse().ok()?;
            let file = entry.metadata().ok().filter(|_| entry.path() == self.file(number))?;
            (file.is_file() && file.uid() == us).then_some((number, file.len()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.path)?.flatten().filter_map(ours).collect();
        files.sort_unstable();
        Ok(files)
    }

    /// Leaves nothing behind if it fails.
    pub fn create(&self, number: u64, line: &[u8]) -> io::Result<()> {
        let mut file = private().create_new(true).open(self.file(number))?;
        file.write_all(line).inspect_err(|_| self.remove(number))
    }

    pub fn append(&self, number: u64, line: &[u8]) -> io::Result<()> {
        private().open(self.file(number))?.write_all(line)
    }

    /// Without a last line that was cut short.
    pub fn read(&self, number: u64) -> io::Result<Vec<u8>> {
        let mut lines = fs::read(self.file(number))?;
        lines.truncate(lines.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
        Ok(lines)
    }

    pub fn remove(&self, number: u64) {
        // One that stays is sent again after a restart, which is harmless.
        let _ = fs::remove_file(self.file(number));
    }

    fn file(&self, number: u64) -> PathBuf {
        self.path.join(format!("{number:012}.jsonl"))
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
}
