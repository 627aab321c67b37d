//! A PostgreSQL server: its connections and transactions.

mod cells;
mod dialect;
mod link;
mod login;
mod session;

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

pub use self::cells::cell;
use self::link::Link;
use self::login::Login;
pub use self::session::Session;
use super::Access;
use crate::catalogue::sql::Sql;
use crate::engines::Breaker;
use crate::{Address, Error, Result, lock};

/// Of one process. PostgreSQL takes 100 in all unless it is told otherwise.
const MOST_CONNECTIONS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(30);
/// Makes writers take turns as SQLite does, so that the code above needs no second way to be right.
const TAKE_TURN: &str = "SELECT pg_advisory_xact_lock(CAST(oid AS BIGINT))
    FROM pg_namespace WHERE nspname = current_schema()";

pub struct Postgres {
    pub name: String,
    login: Arc<Login>,
    pool: Mutex<Pool>,
    freed: Condvar,
    /// Writers that wait for their turn must not hold the connections.
    turn: Mutex<()>,
    breaker: Breaker,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Session>,
    lent: usize,
}

/// The right to one connection. It comes back also after a panic.
struct Loan<'a>(&'a Postgres, Option<Session>);

impl Postgres {
    pub fn connect(address: &Address) -> Result<Self> {
        let login = Arc::new(Login::new(address)?);
        let (pool, freed, turn, breaker) = Default::default();
        Ok(Self { name: login.name.clone(), login, pool, freed, turn, breaker })
    }

    /// `None` until it has been prepared.
    pub fn version(sql: &Sql) -> Result<Option<u32>> {
        const IS_PREPARED: &str = "SELECT 1 FROM pg_tables
            WHERE schemaname = current_schema() AND tablename = 'catalogue_version'";
        match sql.exists(IS_PREPARED, &[])? {
            true => sql.value("SELECT number FROM catalogue_version", &[]),
            false => Ok(None),
        }
    }

    pub(super) fn transact<T>(
        &self,
        access: Access,
        work: impl FnOnce(&Sql) -> Result<T>,
    ) -> Result<T> {
        let _turn = (access == Access::Write).then(|| lock(&self.turn));
        let mut loan = self.borrow()?;
        let session = self.begin(loan.1.take(), access)?;
        let outcome = work(&Sql::Postgres(&session));
        let ended = session.end(outcome.is_ok());
        loan.1 = ended.is_ok().then_some(session);
        outcome.and_then(|outcome| ended.map(|()| outcome))
    }

    fn borrow(&self) -> Result<Loan<'_>> {
        let is_full = |pool: &mut Pool| pool.lent == MOST_CONNECTIONS;
        let waited = self.freed.wait_timeout_while(lock(&self.pool), PATIENCE, is_full);
        let (mut pool, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(Error::engine(&self.name, "all connections to it are busy"));
        }
        pool.lent += 1;
        Ok(Loan(self, pool.idle.pop()))
    }

    /// An idle connection may have been closed by a restart of the server.
    fn begin(&self, idle: Option<Session>, access: Access) -> Result<Session> {
        let begin = match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".into(),
            Access::Write => format!("BEGIN ISOLATION LEVEL READ COMMITTED; {TAKE_TURN}"),
            Access::WriteBesideOthers => "BEGIN ISOLATION LEVEL READ COMMITTED".into(),
        };
        let hang = match idle {
            Some(session) if session.send(&begin).is_ok() => return Ok(session),
            idle => idle.and_then(Session::into_hang),
        };
        let open = || hang.map_or_else(|| Link::open(&self.login), Err);
        let link = self.breaker.guard(&self.name, open);
        // Or each of them would cost another caller its own wait.
        let session = Session::new(link.inspect_err(|_| lock(&self.pool).idle.clear())?);
        session.send(&begin).map(|()| session)
    }

    /// Makes the schema and the table for the version.
    pub fn prepare(&self, sql: &Sql) -> Result<()> {
        if Self::version(sql)?.is_some() {
            return Ok(());
        }
        // `IF NOT EXISTS` is no match for two processes in the same instant.
        sql.script("SELECT pg_advisory_xact_lock(0)")?;
        if let Some(schema) = &self.login.schema
            && !sql.exists("SELECT 1 FROM pg_namespace WHERE nspname = ?1", &[schema])?
        {
            sql.script(&format!("CREATE SCHEMA \"{schema}\""))?;
        }
        sql.script("CREATE TABLE IF NOT EXISTS catalogue_version AS SELECT 0 AS number")
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut pool = lock(&self.0.pool);
        pool.lent -= 1;
        pool.idle.extend(self.1.take());
        self.0.freed.notify_one();
    }
}

/// The driver's own words are only "db error" or "error connecting to server".
fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(said), _) => said.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}
