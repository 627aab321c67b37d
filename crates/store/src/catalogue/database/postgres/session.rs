//! Statements on one connection.

use std::cell::{Cell, OnceCell, RefCell};
use std::io::Cursor;
use std::pin::pin;

use foldhash::HashMap;
use futures_util::SinkExt;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Row, Statement};

use super::link::{Link, Trouble};
use super::{cells, dialect};
use crate::catalogue::sql::{Cells, Params, Visit, Wanted};
use crate::{Error, Result};

const MOST_STATEMENTS: usize = 256;
/// A page needs few rows, and a count many.
const ROWS_A_FETCH: [usize; 3] = [128, 1024, 8192];

pub struct Session {
    link: Link,
    prepared: RefCell<HashMap<String, Statement>>,
    open_cursors: Cell<usize>,
    /// After any error, the server turns a commit into a rollback and calls it a success.
    has_failed: Cell<bool>,
    /// Nobody waits for it a second time.
    hang: OnceCell<String>,
}

impl Session {
    pub(super) fn new(link: Link) -> Self {
        let (prepared, open_cursors, has_failed, hang) = Default::default();
        Self { link, prepared, open_cursors, has_failed, hang }
    }

    pub fn script(&self, statements: &str) -> Result<()> {
        self.send(&dialect::script(statements))
    }

    pub fn execute(&self, statement: &str, params: Params) -> Result<usize> {
        let execute = |statement: &Statement, values: Values| {
            self.wait(self.link.client.execute(statement, values))
        };
        Ok(self.run(statement, params, execute)? as usize)
    }

    pub fn visit(&self, query: &str, params: Params, wanted: Wanted, visit: Visit) -> Result<()> {
        let is_select = query.trim_start().starts_with("SELECT");
        let rows = match wanted {
            Wanted::Some if is_select => return self.walk(query, params, visit),
            Wanted::First if is_select => {
                self.rows(&format!("SELECT * FROM ({query}) AS found LIMIT 1"), params)
            }
            _ => self.rows(query, params),
        };
        visit_all(&rows?, visit).map(drop)
    }

    /// `lines` are in the text format of `COPY`.
    pub fn copy_in(&self, table: &str, lines: &[u8]) -> Result<()> {
        self.wait(async {
            let statement = format!("COPY {table} FROM STDIN");
            let mut sink = pin!(self.link.client.copy_in(&statement).await?);
            sink.send(Cursor::new(lines.to_vec())).await?;
            sink.finish().await.map(drop)
        })
    }

    /// As it is, with no translation.
    pub(super) fn send(&self, statements: &str) -> Result<()> {
        self.wait(self.link.client.batch_execute(statements))
    }

    /// What was said of it, if the server has hung.
    pub(super) fn into_hang(self) -> Option<String> {
        self.hang.into_inner()
    }

    pub(super) fn end(&self, keeps: bool) -> Result<()> {
        self.open_cursors.set(0);
        let has_failed = self.has_failed.take();
        self.send(if keeps && !has_failed { "COMMIT" } else { "ROLLBACK" })?;
        match keeps && has_failed {
            true => Err(Error::engine(
                &self.link.login.name,
                "a statement failed, and nothing was kept",
            )),
            false => Ok(()),
        }
    }

    /// Through a cursor along an index, so that the rows after a break cost nothing.
    fn walk(&self, query: &str, params: Params, visit: Visit) -> Result<()> {
        let depth = self.open_cursors.replace(self.open_cursors.get() + 1);
        self.send("SET LOCAL enable_sort = off")?;
        self.execute(&format!("DECLARE walk{depth} NO SCROLL CURSOR FOR {query}"), params)?;
        self.send("SET LOCAL enable_sort = on")?;
        let [.., most] = ROWS_A_FETCH;
        for count in ROWS_A_FETCH.into_iter().chain(std::iter::repeat(most)) {
            // Not kept as prepared, since each cursor has other columns.
            let fetch = format!("FETCH {count} FROM walk{depth}");
            let rows = self.wait(self.link.client.query_typed(&fetch, &[]))?;
            if !visit_all(&rows, visit)? || rows.len() < count {
                break;
            }
        }
        self.open_cursors.set(depth);
        self.send(&format!("CLOSE walk{depth}"))
    }

    fn rows(&self, query: &str, params: Params) -> Result<Vec<Row>> {
        self.run(query, params, |query, values| self.wait(self.link.client.query(query, values)))
    }

    fn run<T>(
        &self,
        text: &str,
        params: Params,
        run: impl FnOnce(&Statement, Values) -> Result<T>,
    ) -> Result<T> {
        let (text, used) = dialect::statement(text, params);
        let (values, types): (Vec<_>, Vec<_>) = used.into_iter().map(cells::typed).unzip();
        let mut prepared = self.prepared.borrow_mut();
        let statement = match prepared.get(&text).filter(|known| known.params() == types) {
            Some(known) => known.clone(),
            None => {
                if prepared.len() >= MOST_STATEMENTS {
                    prepared.clear();
                }
                let new = self.wait(self.link.client.prepare_typed(&text, &types));
                let new = new.inspect_err(|_| tracing::debug!(text, "is refused"))?;
                prepared.insert(text, new.clone());
                new
            }
        };
        let values: Vec<_> = values.iter().map(|value| value.as_ref()).collect();
        run(&statement, &values)
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let outcome = match self.hang.get() {
            Some(words) => Err(Trouble::Hangs(words.clone())),
            None => self.link.wait(call),
        };
        outcome.map_err(|trouble| {
            self.has_failed.set(true);
            if let Trouble::Hangs(words) = &trouble {
                self.hang.get_or_init(|| words.clone());
            }
            Error::engine(&self.link.login.name, trouble.into_words())
        })
    }
}

type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// False if one broke.
fn visit_all(rows: &[Row], visit: Visit) -> Result<bool> {
    for row in rows {
        if visit(&Cells::Postgres(row))?.is_break() {
            return Ok(false);
        }
    }
    Ok(true)
}
