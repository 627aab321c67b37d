//! The SQLite file: its connections and transactions.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::catalogue::sql::Sql;
use crate::{Error, Result, lock};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(30);
/// More are opened when all are busy, so that a slow query holds up no other.
const MOST_IDLE_READERS: usize = 8;
const READER_CACHE_KIB: u32 = 8 * 1024;
/// A batch of runs touches every index in many places.
const WRITER_CACHE_KIB: u32 = 128 * 1024;
const WIDE_CACHE_KIB: u32 = 512 * 1024;

pub struct Sqlite {
    pub path: PathBuf,
    // Closed before the writer, which can then fold the log into the file.
    idle_readers: Mutex<Vec<Connection>>,
    writer: Mutex<Connection>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        // SQLite would make it readable to all, and its log after it.
        if let Err(cause) = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
            && cause.kind() != ErrorKind::AlreadyExists
        {
            return Err(Error::File { path: path.into(), cause });
        }
        let writer = Mutex::new(connect_writer(path).map_err(|cause| named(path, cause))?);
        Ok(Self { path: path.into(), idle_readers: Mutex::default(), writer })
    }

    pub fn read<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle_readers).pop();
        let mut reader = idle.map_or_else(|| connect_reader(&self.path), Ok)?;
        let outcome = transact(&mut reader, TransactionBehavior::Deferred, work);
        let mut idle = lock(&self.idle_readers);
        if idle.len() < MOST_IDLE_READERS {
            idle.push(reader);
        }
        outcome
    }

    pub fn write<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        transact(&mut lock(&self.writer), TransactionBehavior::Immediate, work)
    }

    pub fn widen_cache(&self) -> Result<()> {
        Ok(lock(&self.writer).pragma_update(None, "cache_size", -i64::from(WIDE_CACHE_KIB))?)
    }
}

fn transact<T>(
    connection: &mut Connection,
    behavior: TransactionBehavior,
    work: impl FnOnce(&Sql) -> Result<T>,
) -> Result<T> {
    let transaction = connection.transaction_with_behavior(behavior)?;
    let outcome = work(&Sql::Sqlite(&transaction))?;
    transaction.commit()?;
    Ok(outcome)
}

fn connect_writer(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path, WRITER_CACHE_KIB)?;
    // Changing the journal's mode is the one thing that does not wait for a lock by itself.
    let began = Instant::now();
    while let Err(error) = connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > PATIENCE
        {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "journal_size_limit", 64 << 20)?;
    Ok(connection)
}

fn connect_reader(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path, READER_CACHE_KIB)?;
    connection.pragma_update(None, "query_only", true)?;
    Ok(connection)
}

fn connect(path: &Path, cache_kib: u32) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.pragma_update(None, "cache_size", -i64::from(cache_kib))?;
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(connection)
}

/// SQLite's errors do not say which file they mean.
fn named(path: &Path, cause: rusqlite::Error) -> Error {
    Error::File { path: path.into(), cause: std::io::Error::other(cause) }
}
