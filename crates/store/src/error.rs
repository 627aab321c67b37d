//! What can go wrong with a data folder or an engine.

use std::io;
use std::path::{Path, PathBuf};

/// With fewer free bytes, SQLite may fail to make the files that it keeps beside a database.
const LEAST_ROOM: u64 = 1 << 20;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("database: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("{engine}: {cause}")]
    Engine { engine: String, cause: String },
    #[error("{what} is damaged: {cause}")]
    Damaged { what: String, cause: String },
    #[error("{} has format {found}, which is a later jobgauge's; this one reads up to {known}", .path.display())]
    TooNew { path: PathBuf, found: u32, known: u32 },
    /// The caller's fault, such as a limit that it passed or a cursor that it made up.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }

    pub(crate) fn engine(engine: impl Into<String>, cause: impl ToString) -> Self {
        Self::Engine { engine: engine.into(), cause: cause.to_string() }
    }

    /// SQLite calls a full disk an "I/O error" when it meets one while it opens a file.
    pub(crate) fn given_room(self, folder: &Path, room: Option<u64>) -> Self {
        let is_full = room.is_some_and(|bytes| bytes < LEAST_ROOM);
        if !(is_full && matches!(self, Self::File { .. } | Self::Database(_))) {
            return self;
        }
        let words = format!("the disk is full; free some space and try again ({self})");
        Self::File { path: folder.into(), cause: io::Error::new(io::ErrorKind::StorageFull, words) }
    }
}

/// The bytes that new files in a folder can take.
pub(crate) fn room_in(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    let lacks_inodes = disk.f_files > 0 && disk.f_favail == 0;
    Some(if lacks_inodes { 0 } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
}

#[test]
fn a_full_disk_is_named_as_the_cause() {
    let words = |room| {
        let error = Error::File { path: "db".into(), cause: io::Error::other("disk I/O error") };
        error.given_room(Path::new("data"), room).to_string()
    };
    assert!(words(Some(4096)).starts_with("data: the disk is full"));
    assert_eq!([words(Some(1 << 30)), words(None)], ["db: disk I/O error"; 2]);
}
