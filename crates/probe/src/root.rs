//! The folder that `proc` and `sys` are read under: `/`, or a tree that a test made.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Gate;

/// More than a process's `status` has, unless it is in hundreds of groups.
const RECORD_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Root {
    folder: Arc<Path>,
    gate: Option<Arc<Gate>>,
}

impl Root {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { folder: path.into().into(), gate: None }
    }

    /// Every read then passes the gate.
    pub fn behind(self, gate: Arc<Gate>) -> Self {
        Self { gate: Some(gate), ..self }
    }

    /// Whether some file seems to be missing only because it hangs.
    pub fn is_leaving_out_files(&self) -> bool {
        self.gate.as_ref().is_some_and(|gate| gate.has_closed_files())
    }

    pub(crate) fn path(&self, below: impl AsRef<Path>) -> PathBuf {
        self.folder.join(below)
    }

    pub(crate) fn access<T>(
        &self,
        below: impl AsRef<Path>,
        read: impl FnOnce(&Path) -> Option<T>,
    ) -> Option<T> {
        let path = self.path(below);
        match &self.gate {
            Some(gate) => gate.pass(&path, || read(&path)),
            None => read(&path),
        }
    }

    pub(crate) fn has(&self, below: impl AsRef<Path>) -> bool {
        self.access(below, |path| fs::symlink_metadata(path).ok()).is_some()
    }

    pub(crate) fn link(&self, below: impl AsRef<Path>) -> Option<PathBuf> {
        self.access(below, |path| fs::read_link(path).ok())
    }

    /// Lossy, because a process may give itself any bytes as its name.
    pub(crate) fn read(&self, below: impl AsRef<Path>) -> Option<String> {
        let mut bytes = Vec::with_capacity(4096);
        // Through `take`, it spares the calls that ask for a size, which these files do not have.
        self.access(below, |path| {
            File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()
        })?;
        let lossy =
            |error: std::string::FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into();
        Some(String::from_utf8(bytes).unwrap_or_else(lossy))
    }

    /// For a file that the kernel writes in one piece, so that a short read has met its end. A
    /// list such as `maps` comes in pieces.
    pub(crate) fn read_record(&self, below: impl AsRef<Path>) -> Option<String> {
        let mut bytes = [0; RECORD_BYTES];
        match self.access(&below, |path| File::open(path).ok()?.read(&mut bytes).ok())? {
            RECORD_BYTES => self.read(below),
            length => Some(String::from_utf8_lossy(&bytes[..length]).into()),
        }
    }

    pub(crate) fn names_in(&self, below: impl AsRef<Path>) -> impl Iterator<Item = String> {
        self.list(below, |entry| entry.file_name().into_string().ok()).into_iter()
    }

    pub(crate) fn list<T>(
        &self,
        below: impl AsRef<Path>,
        pick: impl FnMut(fs::DirEntry) -> Option<T>,
    ) -> Vec<T> {
        let entries =
            |path: &Path| Some(fs::read_dir(path).ok()?.flatten().filter_map(pick).collect());
        self.access(below, entries).unwrap_or_default()
    }
}

#[test]
fn a_record_of_any_length_is_read_whole() {
    for length in [0, 1, RECORD_BYTES - 1, RECORD_BYTES, 3 * RECORD_BYTES] {
        let text = "x".repeat(length);
        let (_folder, root) = crate::testing::tree(&[("status", &text)]);
        assert_eq!(root.read_record("status"), Some(text));
    }
}
