//! Statements on one connection.

use std::cell::{Cell, RefCell};
use std::io::Write;

use foldhash::HashMap;
use postgres::types::ToSql;
use postgres::{Client, Row, Statement};

use super::{cause, cells, dialect};
use crate::catalogue::sql::{Cells, Params, Visit, Wanted};
use crate::{Error, Result};

const MOST_STATEMENTS: usize = 256;
/// A page needs few rows, and a count many.
const ROWS_A_FETCH: [usize; 3] = [128, 1024, 8192];

pub struct Session {
    name: String,
    client: RefCell<Client>,
    prepared: RefCell<HashMap<String, Statement>>,
    open_cursors: Cell<usize>,
    /// After any error, the server turns a commit into a rollback and calls it a success.
    has_failed: Cell<bool>,
}

impl Session {
    pub(super) fn new(client: Client, name: &str) -> Self {
        let (prepared, open_cursors, has_failed) = Default::default();
        Self { name: name.into(), client: client.into(), prepared, open_cursors, has_failed }
    }

    pub fn script(&self, statements: &str) -> Result<()> {
        self.send(&dialect::script(statements))
    }

    pub fn execute(&self, statement: &str, params: Params) -> Result<usize> {
        let execute = |client: &mut Client, statement: &Statement, values: Values| {
            client.execute(statement, values)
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
        let mut client = self.client.borrow_mut();
        let mut writer = self.checked(client.copy_in(&format!("COPY {table} FROM STDIN")))?;
        writer.write_all(lines).map_err(|cause| Error::engine(&self.name, cause))?;
        self.checked(writer.finish()).map(drop)
    }

    /// As it is, with no translation.
    pub(super) fn send(&self, statements: &str) -> Result<()> {
        self.checked(self.client.borrow_mut().batch_execute(statements))
    }

    pub(super) fn end(&self, keeps: bool) -> Result<()> {
        self.open_cursors.set(0);
        let has_failed = self.has_failed.take();
        self.send(if keeps && !has_failed { "COMMIT" } else { "ROLLBACK" })?;
        match keeps && has_failed {
            true => Err(Error::engine(&self.name, "a statement failed, and nothing was kept")),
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
            let rows = self.checked(self.client.borrow_mut().query_typed(&fetch, &[]))?;
            if !visit_all(&rows, visit)? || rows.len() < count {
                break;
            }
        }
        self.open_cursors.set(depth);
        self.send(&format!("CLOSE walk{depth}"))
    }

    fn rows(&self, query: &str, params: Params) -> Result<Vec<Row>> {
        self.run(query, params, |client, query, values| client.query(query, values))
    }

    fn run<T>(
        &self,
        text: &str,
        params: Params,
        run: impl FnOnce(&mut Client, &Statement, Values) -> Result<T, postgres::Error>,
    ) -> Result<T> {
        let (text, used) = dialect::statement(text, params);
        let (values, types): (Vec<_>, Vec<_>) = used.into_iter().map(cells::typed).unzip();
        let (mut client, mut prepared) = (self.client.borrow_mut(), self.prepared.borrow_mut());
        let statement = match prepared.get(&text).filter(|known| known.params() == types) {
            Some(known) => known.clone(),
            None => {
                if prepared.len() >= MOST_STATEMENTS {
                    prepared.clear();
                }
                let new = client.prepare_typed(&text, &types);
                let new = self.checked(new.inspect_err(|_| tracing::debug!(text, "is refused")))?;
                prepared.insert(text, new.clone());
                new
            }
        };
        let values: Vec<_> = values.iter().map(|value| value.as_ref()).collect();
        self.checked(run(&mut client, &statement, &values))
    }

    fn checked<T>(&self, outcome: Result<T, postgres::Error>) -> Result<T> {
        outcome.map_err(|error| {
            self.has_failed.set(true);
            Error::engine(&self.name, cause(&error))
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
