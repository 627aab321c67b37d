//! Copies one file of each kind while it is in use, and checks the copy.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::with_suffix;
use crate::catalogue::verify_bodies;
use crate::samples::verify_day;
use crate::{Error, Result, pack, with_damage};

const PATIENCE: Duration = Duration::from_secs(30);

pub enum Copied {
    Sound,
    /// As its original is.
    Damaged(String),
    /// A database with no tables, which is being made or has been emptied.
    Blank,
    Gone,
}

/// One that SQLite cannot read fails the backup, so that the one before stays. A damaged record
/// must not, or no backup could be made until it had expired.
pub fn catalogue(source: &Path, target: &Path) -> Result<Copied> {
    let mut is_readable = false;
    let check = |copy: &Connection| verify_bodies(copy, source).map(|()| is_readable = true);
    match database(source, target, check)? {
        Copied::Damaged(cause) if !is_readable => {
            Err(Error::Damaged { what: source.display().to_string(), cause })
        }
        copied => Ok(copied),
    }
}

pub fn day(source: &Path, target: &Path) -> Result<Copied> {
    database(source, target, |day| verify_day(day, source))
}

pub fn archive(source: &Path, target: &Path) -> Result<Copied> {
    if !bytes(source, target)? {
        return Ok(Copied::Gone);
    }
    let copy = fs::read(target).map_err(Error::at(target))?;
    Ok(with_damage(|| pack::verify(&copy, source)).1.map_or(Copied::Sound, Copied::Damaged))
}

/// For its owner's eyes only.
pub fn create(path: &Path) -> Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
        .map_err(Error::at(path))
}

pub fn log_of(database: &Path) -> PathBuf {
    with_suffix(database, "-wal")
}

fn database(
    source: &Path,
    target: &Path,
    check: impl FnOnce(&Connection) -> rusqlite::Result<()>,
) -> Result<Copied> {
    create(target)?;
    let (checked, damage) = with_damage(|| {
        // One transaction, which holds up no writer.
        open(source)?.execute("VACUUM INTO ?", [target.to_string_lossy()])?;
        let copy = open(target)?;
        // The copy has lost its original's mode. The lock lets a network file system do without
        // shared memory.
        copy.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        copy.pragma_update(None, "journal_mode", "WAL")?;
        let verdict: String = copy.query_row("PRAGMA quick_check(1)", (), |row| row.get(0))?;
        match copy.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
            _ if verdict != "ok" => Ok(Copied::Damaged(verdict)),
            0 => Ok(Copied::Blank),
            _ => check(&copy).map(|()| Copied::Sound),
        }
    });
    let is_damage = |error: &rusqlite::Error| {
        use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase};
        matches!(
            error.sqlite_error_code(),
            Some(ConstraintViolation | DatabaseCorrupt | NotADatabase)
        )
    };
    let copied = match checked {
        Ok(copied) => damage.map_or(copied, Copied::Damaged),
        Err(_) if !source.exists() => Copied::Gone,
        Err(cause) if is_damage(&cause) => {
            // Most of it may still be of use.
            bytes(source, target)?;
            bytes(&log_of(source), &log_of(target))?;
            Copied::Damaged(cause.to_string())
        }
        Err(cause) => {
            let cause = format!("cannot copy it to {}: {cause}", target.display());
            return Err(Error::at(source)(io::Error::other(cause)));
        }
    };
    if matches!(copied, Copied::Gone) {
        fs::remove_file(target).map_err(Error::at(target))?;
    }
    Ok(copied)
}

/// A connection that may not write would leave SQLite's side files behind.
fn open(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(PATIENCE).map(|()| connection)
}

/// False if there is no such file.
fn bytes(source: &Path, target: &Path) -> Result<bool> {
    let mut file = match File::open(source) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(false),
        opened => opened.map_err(Error::at(source))?,
    };
    io::copy(&mut file, &mut create(target)?).map(|_| true).map_err(Error::at(target))
}
