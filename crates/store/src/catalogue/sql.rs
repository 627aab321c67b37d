//! Statements and their rows. Only this, `values` and `database` know which driver is in use.

use std::ops::ControlFlow;

use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::database::postgres::{self, Session};
use super::values::{FromCell, Param};
use crate::{Error, Result};

/// An open transaction. Statements are written as SQLite takes them, with parameters `?1`, `?2` and
/// so on, and keep to what `postgres::dialect` can translate.
pub(super) enum Sql<'a> {
    Sqlite(&'a Connection),
    Postgres(&'a Session),
}

pub(super) type Params<'a> = &'a [&'a dyn Param];

#[cfg(test)]
thread_local! {
    /// Those that were run, so that a test can look at their plans.
    pub(super) static STATEMENTS: std::cell::RefCell<std::collections::BTreeSet<String>> =
        Default::default();
}

impl Sql<'_> {
    /// Several statements, with no parameters.
    pub fn script(&self, statements: &str) -> Result<()> {
        match self {
            Self::Sqlite(file) => Ok(file.execute_batch(statements)?),
            Self::Postgres(session) => session.script(statements),
        }
    }

    /// Returns how many rows changed.
    pub fn execute(&self, statement: &str, params: Params) -> Result<usize> {
        match self {
            Self::Sqlite(file) => Ok(bound(file, statement, params)?.raw_execute()?),
            Self::Postgres(session) => session.execute(statement, params),
        }
    }

    /// Returns the new row's `id`.
    pub fn insert(&self, statement: &str, params: Params) -> Result<i64> {
        let Self::Sqlite(file) = self else {
            return Ok(self.value(&format!("{statement} RETURNING id"), params)?.unwrap_or(0));
        };
        self.execute(statement, params)?;
        Ok(file.last_insert_rowid())
    }

    pub fn exists(&self, query: &str, params: Params) -> Result<bool> {
        Ok(self.row(query, params, |_| Ok(()))?.is_some())
    }

    /// Visits rows until one breaks.
    pub fn each(
        &self,
        query: &str,
        params: Params,
        mut visit: impl FnMut(&Cells) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.visit(query, params, Wanted::Some, &mut visit)
    }

    pub fn rows<T>(
        &self,
        query: &str,
        params: Params,
        mut read: impl FnMut(&Cells) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.visit(query, params, Wanted::All, &mut |cells| {
            all.push(read(cells)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    /// The first row.
    pub fn row<T>(
        &self,
        query: &str,
        params: Params,
        read: impl FnOnce(&Cells) -> Result<T>,
    ) -> Result<Option<T>> {
        let (mut read, mut first) = (Some(read), None);
        self.visit(query, params, Wanted::First, &mut |cells| {
            first = read.take().map(|read| read(cells)).transpose()?;
            Ok(ControlFlow::Break(()))
        })?;
        Ok(first)
    }

    /// The first column of each row.
    pub fn values<T: FromCell>(&self, query: &str, params: Params) -> Result<Vec<T>> {
        self.rows(query, params, |cells| cells.get(0))
    }

    /// The first column of the first row.
    pub fn value<T: FromCell>(&self, query: &str, params: Params) -> Result<Option<T>> {
        self.row(query, params, |cells| cells.get(0))
    }

    /// The rows of queries that are each in this order, without sorting them again.
    pub fn merged(&self, queries: &[String], order: &str) -> String {
        let parts: Vec<_> = match self {
            Self::Postgres(_) if queries.len() > 1 => {
                queries.iter().map(|query| format!("({query} {order})")).collect()
            }
            _ => queries.to_vec(),
        };
        format!("{} {order}", parts.join(" UNION ALL "))
    }

    /// By the one clock that all who share the database share.
    pub fn now(&self) -> Result<Timestamp> {
        const QUERY: &str = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
        match self {
            Self::Sqlite(_) => Ok(Timestamp::now()),
            Self::Postgres(_) => Ok(self.value(QUERY, &[])?.unwrap_or_default()),
        }
    }

    fn visit(&self, query: &str, params: Params, wanted: Wanted, visit: Visit) -> Result<()> {
        let mut statement = match self {
            Self::Sqlite(file) => bound(file, query, params)?,
            Self::Postgres(session) => return session.visit(query, params, wanted, visit),
        };
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()?
            && visit(&Cells::Sqlite(row))?.is_continue()
        {}
        Ok(())
    }
}

fn bound<'a>(
    file: &'a Connection,
    text: &str,
    params: Params,
) -> Result<rusqlite::CachedStatement<'a>> {
    #[cfg(test)]
    STATEMENTS.with_borrow_mut(|statements| statements.insert(text.into()));
    let mut statement = file.prepare_cached(text)?;
    // Several statements may share one list, each using a part of it.
    for (before, param) in params.iter().enumerate().take(statement.parameter_count()) {
        statement.raw_bind_parameter(before + 1, param.cell())?;
    }
    Ok(statement)
}

/// How many rows will be read. A server must know before it sends them.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    First,
    Some,
    All,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(&Cells) -> Result<ControlFlow<()>>;

/// One row of a result.
pub(super) enum Cells<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

impl Cells<'_> {
    /// Columns count from 0.
    pub fn get<T: FromCell>(&self, column: usize) -> Result<T> {
        self.raw(column).and_then(T::from_cell).ok_or_else(|| Error::Damaged {
            what: "the catalogue".into(),
            cause: format!("column {column} of a row is no {}", std::any::type_name::<T>()),
        })
    }

    pub fn raw(&self, column: usize) -> Option<ValueRef<'_>> {
        match self {
            Self::Sqlite(row) => row.get_ref(column).ok(),
            Self::Postgres(row) => postgres::cell(row, column),
        }
    }
}
