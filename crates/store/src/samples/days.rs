//! The day files, and the few connections to them that stay open.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use jobgauge_model::Millis;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::{Error, Result, lock, make_private_folder};

pub const VERSION: u32 = 1;
const MOST_IDLE_CONNECTIONS: usize = 16;
/// How long to wait for another process that is writing.
const PATIENCE: Duration = Duration::from_secs(30);

/// Each table takes a page at least, which in a file of this size comes to 2 %. Small pages
/// would slow down the writing of rows, so a day gets them only once it is over.
const SMALL_FILE: u64 = 4 << 20;
const SMALL_PAGE: u32 = 512;

/// A UTC day, counted from the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(i64);

impl Day {
    pub const LENGTH: Millis = 86_400_000;

    pub fn of(at: Millis) -> Self {
        Self(at.div_euclid(Self::LENGTH))
    }

    pub fn start(self) -> Millis {
        self.0.saturating_mul(Self::LENGTH)
    }

    /// The start of the next.
    pub fn end(self) -> Millis {
        Self(self.0 + 1).start()
    }

    /// The day, and what SQLite has added to the name of its file.
    fn of_file(name: &str) -> Option<(Self, &str)> {
        let (date, suffix) = name.split_once(".sqlite")?;
        let start = Offset::UTC.to_timestamp(date.parse::<Date>().ok()?.into()).ok()?;
        Some((Self::of(start.as_millisecond()), suffix))
    }
}

pub struct Days {
    pub folder: PathBuf,
    /// The latest used comes first.
    idle: Mutex<VecDeque<OpenDay>>,
    /// SQLite's own lock makes writers poll, which would starve a compaction.
    writing: Mutex<()>,
    /// Those that may have rows to compact.
    unsettled: Mutex<BTreeSet<Day>>,
}

struct OpenDay {
    day: Day,
    /// Tells a file that has expired from a new one of its name.
    inode: u64,
    connection: Connection,
}

impl Days {
    pub fn open(folder: &Path) -> Result<Self> {
        // SQLite makes its files readable to all, and the data folder may be so too.
        make_private_folder(folder)?;
        let (idle, writing, unsettled) = Default::default();
        let days = Self { folder: folder.into(), idle, writing, unsettled };
        days.unsettled().extend(days.within(Millis::MIN..=Millis::MAX)?);
        Ok(days)
    }

    pub fn path(&self, day: Day) -> PathBuf {
        let start = Timestamp::from_millisecond(day.start()).unwrap_or_default();
        self.folder.join(format!("{}.sqlite", start.strftime("%F")))
    }

    /// Those that have a file, in order.
    pub fn within(&self, times: RangeInclusive<Millis>) -> Result<Vec<Day>> {
        let wanted = Day::of(*times.start())..=Day::of(*times.end());
        let files = self.files()?.into_iter().filter(|(day, _)| wanted.contains(day));
        let is_database = |path: &Path| path.extension().is_some_and(|end| end == "sqlite");
        Ok(files.filter(|(_, path)| is_database(path)).map(|(day, _)| day).collect())
    }

    pub fn unsettled(&self) -> MutexGuard<'_, BTreeSet<Day>> {
        lock(&self.unsettled)
    }

    /// Reads one state of the day. `None` if it has no file, or a damaged one, which is logged.
    pub fn read<T>(
        &self,
        day: Day,
        read: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        let read = self.with(day, false, |connection| read(&*connection.transaction()?));
        match read {
            Err(Error::Database(cause)) if is_damage(&cause) => {
                crate::damage::report(format_args!("{}: {cause}", self.path(day).display()));
                Ok(None)
            }
            read => read,
        }
    }

    /// Commits what `write` does, in a file that it makes if need be.
    pub fn write(&self, day: Day, write: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        self.commit(day, true, write)?;
        self.unsettled().insert(day);
        Ok(())
    }

    /// As above, unless the day has expired.
    pub fn tidy(&self, day: Day, write: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        self.commit(day, false, write)
    }

    /// For a day that is over, and all in blocks.
    pub fn put_away(&self, day: Day) {
        let (_writing, path) = (lock(&self.writing), self.path(day));
        self.close(day);
        if path.metadata().is_ok_and(|about| about.len() < SMALL_FILE)
            && let Err(cause) = use_small_pages(&path)
        {
            // Mostly, somebody is reading it. It is as good as it is.
            tracing::debug!(path = %path.display(), %cause, "a day keeps its size");
        }
    }

    /// With its last connection, SQLite folds a file's log into it.
    fn close(&self, day: Day) {
        let mut idle = lock(&self.idle);
        let (closing, kept): (VecDeque<_>, _) = idle.drain(..).partition(|open| open.day == day);
        *idle = kept;
        drop(idle);
        drop(closing);
    }

    pub fn unlink_before(&self, first_kept: Day, is_due: impl Fn(Day) -> bool) -> Result<()> {
        let _writing = lock(&self.writing);
        let files = self.files()?.into_iter();
        for (day, path) in files.filter(|(day, _)| *day < first_kept && is_due(*day)) {
            match fs::remove_file(&path) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    return Err(Error::File { path, cause });
                }
                _ => self.close(day),
            }
        }
        Ok(())
    }

    /// In order, each database before its log.
    fn files(&self) -> Result<BTreeSet<(Day, PathBuf)>> {
        let listed = self.folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let listed = listed.map_err(Error::at(&self.folder))?;
        let ours = |file: &fs::DirEntry| match Day::of_file(file.file_name().to_str()?)? {
            (day, "" | "-wal" | "-shm" | "-journal") => Some((day, file.path())),
            _ => None,
        };
        Ok(listed.iter().filter_map(ours).collect())
    }

    fn commit(
        &self,
        day: Day,
        may_create: bool,
        write: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<()> {
        let _writing = lock(&self.writing);
        self.with(day, may_create, |connection| {
            let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            write(&change)?;
            Ok(change.commit()?)
        })?;
        Ok(())
    }

    /// A connection that has failed is closed, so that the next try starts afresh.
    fn with<T>(
        &self,
        day: Day,
        may_create: bool,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(mut open) = self.connect(day, may_create)? else { return Ok(None) };
        let outcome = work(&mut open.connection)?;
        let mut idle = lock(&self.idle);
        idle.push_front(open);
        let oldest = if idle.len() > MOST_IDLE_CONNECTIONS { idle.pop_back() } else { None };
        // Closing can take a checkpoint, which nobody else should wait for.
        drop(idle);
        drop(oldest);
        Ok(Some(outcome))
    }

    fn connect(&self, day: Day, may_create: bool) -> Result<Option<OpenDay>> {
        let path = self.path(day);
        let inode = || match path.metadata() {
            Ok(about) => Ok(Some(about.ino())),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::File { path: path.clone(), cause }),
        };
        let found = inode()?;
        let mut idle = lock(&self.idle);
        let position = idle.iter().position(|open| open.day == day && Some(open.inode) == found);
        if position.is_some() || (found.is_none() && !may_create) {
            return Ok(position.and_then(|position| idle.remove(position)));
        }
        drop(idle);

        let Some(connection) = open_file(&path, may_create)? else { return Ok(None) };
        let inode = found.map_or_else(inode, |found| Ok(Some(found)))?.unwrap_or_default();
        Ok(Some(OpenDay { day, inode, connection }))
    }
}

/// `None` if the file has no tables yet, and may not get them.
fn open_file(path: &Path, may_create: bool) -> Result<Option<Connection>> {
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, may_create);
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(32);
    // Transactions are short, and spilling would write the very pages that a vacuum cuts off.
    // A longer log spares syncs, and the copying of the pages that each commit changes.
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_spill = OFF;
         PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864",
    )?;
    let version = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    match version(&connection)? {
        0 if !may_create => return Ok(None),
        0 => {
            connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
            connection.pragma_update(None, "journal_mode", "WAL")?;
            let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if version(&change)? == 0 {
                change.execute_batch(include_str!("schema.sql"))?;
                change.pragma_update(None, "user_version", VERSION)?;
            }
            change.commit()?;
        }
        VERSION => {}
        found => return Err(Error::TooNew { path: path.into(), found, known: VERSION }),
    }
    Ok(Some(connection))
}

/// Fails at once if anybody else has the file open. Each step is a transaction of SQLite's.
fn use_small_pages(path: &Path) -> rusqlite::Result<()> {
    let file = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    file.busy_timeout(Duration::ZERO)?;
    file.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY")?;
    let number = |name| file.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    if number("user_version")? != VERSION {
        return Ok(());
    }
    let mut rewritten = Ok(());
    if number("page_size")? != SMALL_PAGE {
        // A file with a write-ahead log cannot change its pages.
        file.pragma_update(None, "journal_mode", "DELETE")?;
        rewritten = file.execute_batch(&format!("PRAGMA page_size = {SMALL_PAGE}; VACUUM"));
    }
    file.pragma_update(None, "journal_mode", "WAL").and(rewritten)
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
