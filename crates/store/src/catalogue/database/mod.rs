//! The database under the catalogue: its transactions and version, on either engine.

mod copy;
pub(super) mod postgres;
mod sqlite;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use self::postgres::Postgres;
use self::sqlite::Sqlite;
use super::sql::Sql;
use crate::{Address, Error, Result};

#[derive(Clone)]
pub(super) enum Database {
    Sqlite(Arc<Sqlite>),
    Postgres(Arc<Postgres>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
    WriteBesideOthers,
}

impl Database {
    /// Creates the file if need be, and applies the migrations that it lacks.
    pub fn open(path: &Path, migrations: &[&str]) -> Result<Self> {
        #[cfg(test)]
        if let Some(address) = crate::testing::postgres_for(path) {
            return Self::connect(&address, migrations);
        }
        Self::open_file(path, migrations)
    }

    pub fn open_file(path: &Path, migrations: &[&str]) -> Result<Self> {
        Self::Sqlite(Sqlite::open(path)?.into()).migrated(migrations)
    }

    pub fn connect(address: &Address, migrations: &[&str]) -> Result<Self> {
        Self::Postgres(Postgres::connect(address)?.into()).migrated(migrations)
    }

    pub fn as_found(path: &Path, address: Option<&Address>) -> Result<Self> {
        Ok(match address {
            Some(address) => Self::Postgres(Postgres::connect(address)?.into()),
            None => Self::Sqlite(Sqlite::open(path)?.into()),
        })
    }

    /// The migrations that it has not had.
    pub fn lacking<'a>(&self, sql: &Sql, migrations: &'a [&str]) -> Result<&'a [&'a str]> {
        let found = match sql {
            Sql::Sqlite(_) => sql.value("PRAGMA user_version", &[])?,
            Sql::Postgres(_) => Postgres::version(sql)?,
        };
        let (found, known) = (found.unwrap_or(0_u32), migrations.len() as u32);
        let too_new = || Error::TooNew { path: self.name().into(), found, known };
        migrations.get(found as usize..).ok_or_else(too_new)
    }

    /// `work` sees one state of the database, and waits for no writer.
    pub fn read<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    /// All that `work` wrote is on disk if this returns `Ok`, and none of it otherwise. Nobody else
    /// writes meanwhile, in any process.
    pub fn write<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        self.transact(Access::Write, work)
    }

    /// As `write`, for statements that are each right whatever others do. They need not wait.
    pub fn write_beside_others<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        self.transact(Access::WriteBesideOthers, work)
    }

    /// Holds no password.
    pub fn name(&self) -> String {
        match self {
            Self::Sqlite(file) => file.path.display().to_string(),
            Self::Postgres(server) => server.name.clone(),
        }
    }

    fn transact<T>(&self, access: Access, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        match self {
            Self::Sqlite(file) if access == Access::Read => file.read(work),
            Self::Sqlite(file) => file.write(work),
            Self::Postgres(server) => server.transact(access, work),
        }
    }

    fn migrated(self, migrations: &[&str]) -> Result<Self> {
        if self.read(|sql| self.lacking(sql, migrations))?.is_empty() {
            return Ok(self);
        }
        if let Self::Postgres(server) = &self {
            self.write_beside_others(|sql| server.prepare(sql))?;
        }
        // Asks again, since another process may have been quicker.
        let known = migrations.len();
        self.write(|sql| {
            self.lacking(sql, migrations)?.iter().try_for_each(|step| sql.script(step))?;
            sql.script(&match sql {
                Sql::Sqlite(_) => format!("PRAGMA user_version = {known}"),
                Sql::Postgres(_) => format!("UPDATE catalogue_version SET number = {known}"),
            })
        })?;
        Ok(self)
    }
}
