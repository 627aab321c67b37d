//! The folder that `proc` and `sys` are read under: `/`, or a tree that a test made.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jobgauge_model::Bytes;

#[derive(Clone, Debug)]
pub struct Root(PathBuf);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pid(pub i32);

impl Root {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// This process as `proc` numbers it, which can be another pid namespace than our own.
    pub fn own_pid(&self) -> Option<Pid> {
        fs::read_link(self.path("proc/self")).ok()?.to_str()?.parse().ok()
    }

    pub(crate) fn path(&self, below: impl AsRef<Path>) -> PathBuf {
        self.0.join(below)
    }

    /// Lossy, because a process may give itself any bytes as its name.
    pub(crate) fn read(&self, below: impl AsRef<Path>) -> Option<String> {
        let mut bytes = Vec::with_capacity(4096);
        // Through `take`, it spares the calls that ask for a size, which these files do not have.
        File::open(self.path(below)).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
        let lossy =
            |error: std::string::FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into();
        Some(String::from_utf8(bytes).unwrap_or_else(lossy))
    }

    pub(crate) fn processes(&self) -> impl Iterator<Item = Pid> {
        self.names_in("proc").filter_map(|name| name.parse().ok())
    }

    pub(crate) fn threads_of(&self, process: Pid) -> impl Iterator<Item = Pid> {
        self.names_in(format!("proc/{process}/task")).filter_map(|name| name.parse().ok())
    }

    pub(crate) fn names_in(&self, below: impl AsRef<Path>) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(self.path(below)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }
}

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Pid {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// What follows `label` on each line that starts with it.
pub(crate) fn values<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(label)?.trim()))
}

pub(crate) fn number(text: &str, label: &str) -> Option<u64> {
    values(text, label).next()?.parse().ok()
}

/// A size such as `12 kB`, which means KiB.
pub(crate) fn size(value: &str) -> Option<Bytes> {
    Some(Bytes::KIB.times(value.strip_suffix(" kB")?.parse::<u64>().ok()?))
}

#[cfg(test)]
pub(crate) fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, Root) {
    let folder = tempfile::tempdir().unwrap();
    let root = Root::new(folder.path());
    for (name, text) in files {
        fs::create_dir_all(root.path(name).parent().unwrap()).unwrap();
        fs::write(root.path(name), text).unwrap();
    }
    (folder, root)
}
