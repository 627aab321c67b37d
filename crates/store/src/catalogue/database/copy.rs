//! Copies a SQLite file into PostgreSQL, table by table, and compares the two.

use std::fmt::Write;
use std::ops::ControlFlow::Continue;

use rusqlite::types::ValueRef;
use sha2::{Digest, Sha256};

use super::Database;
use crate::catalogue::sql::{Cells, Sql};
use crate::{Error, Result};

const BYTES_A_COPY: usize = 4 << 20;
/// In the order of their making. The trigram index is SQLite's alone, and a lease is of the moment.
const TABLES: &str = "SELECT name FROM sqlite_schema
    WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'name_trigrams*'
      AND name <> 'leases' ORDER BY rowid";

/// How many rows a table has, and a sum of their hashes, which their order does not change.
#[derive(Default, PartialEq)]
struct Contents(u64, u128);

impl Database {
    /// All or nothing, into a database that is empty or holds this copy already. `tell` hears of
    /// each table. Returns the number of rows.
    pub fn copy_to(&self, target: &Self, tell: &dyn Fn(&str)) -> Result<u64> {
        self.read(|from| {
            let tables: Vec<String> = from.values(TABLES, &[])?;
            let is_empty = target.write(|to| {
                for table in &tables {
                    if to.exists(&format!("SELECT 1 FROM {table}"), &[])? {
                        return Ok(false);
                    }
                }
                for table in &tables {
                    tell(table);
                    copy_table(from, to, table)?;
                }
                Ok(true)
            })?;
            let mut rows = 0;
            for table in &tables {
                let ours = contents(from, table)?;
                if ours != target.read(|to| contents(to, table))? {
                    let cause = match is_empty {
                        true => format!("the copy of the table {table} differs from the original"),
                        false => {
                            "it holds another catalogue; give it an empty database or schema".into()
                        }
                    };
                    return Err(Error::engine(target.name(), cause));
                }
                rows += ours.0;
            }
            Ok(rows)
        })
    }
}

fn copy_table(from: &Sql, to: &Sql, table: &str) -> Result<()> {
    let Sql::Postgres(session) = to else {
        return Err(Error::Refused("a catalogue is copied into PostgreSQL only".into()));
    };
    let mut lines = String::new();
    from.each(&format!("SELECT * FROM {table}"), &[], |cells| {
        add_line(&mut lines, cells);
        if lines.len() > BYTES_A_COPY {
            session.copy_in(table, std::mem::take(&mut lines).as_bytes())?;
        }
        Ok(Continue(()))
    })?;
    session.copy_in(table, lines.as_bytes())?;
    go_on_counting(from, to, table)?;
    to.script(&format!("ANALYZE {table}"))
}

/// From where SQLite had got to, which is beyond the highest id if later rows were deleted.
fn go_on_counting(from: &Sql, to: &Sql, table: &str) -> Result<()> {
    const COUNTED: &str = "SELECT name FROM pragma_table_info(?1) WHERE pk = 1 AND type = 'INTEGER'
        AND NOT EXISTS (SELECT 1 FROM pragma_table_info(?1) WHERE pk > 1)";
    let Some(column) = from.value::<String>(COUNTED, &[&table])? else { return Ok(()) };
    let highest = from.value(&format!("SELECT coalesce(max({column}), 0) FROM {table}"), &[])?;
    let given = from.value("SELECT seq FROM sqlite_sequence WHERE name = ?1", &[&table])?;
    let next = 1 + given.max(highest).unwrap_or(0_i64).max(0);
    to.script(&format!("ALTER TABLE {table} ALTER {column} RESTART WITH {next}"))
}

fn contents(sql: &Sql, table: &str) -> Result<Contents> {
    let (mut all, mut line) = (Contents::default(), String::new());
    sql.each(&format!("SELECT * FROM {table}"), &[], |cells| {
        line.clear();
        add_line(&mut line, cells);
        let hash = Sha256::digest(&line).iter().fold(0, |hash, byte| hash << 8 | u128::from(*byte));
        all = Contents(all.0 + 1, all.1.wrapping_add(hash));
        Ok(Continue(()))
    })?;
    Ok(all)
}

/// In the text format of `COPY`.
fn add_line(lines: &mut String, cells: &Cells) {
    for (column, cell) in (0..).map_while(|column| Some((column, cells.raw(column)?))) {
        lines.extend((column > 0).then_some('\t'));
        match cell {
            ValueRef::Null => lines.push_str("\\N"),
            ValueRef::Integer(number) => _ = write!(lines, "{number}"),
            ValueRef::Real(number) => _ = write!(lines, "{number:e}"),
            ValueRef::Text(text) => {
                for character in String::from_utf8_lossy(text).chars() {
                    match character {
                        '\\' | '\t' | '\n' | '\r' => lines.extend(character.escape_default()),
                        '\0' => lines.push('\u{fffd}'),
                        _ => lines.push(character),
                    }
                }
            }
            ValueRef::Blob(bytes) => {
                lines.push_str("\\\\x");
                let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                lines.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
            }
        }
    }
    lines.push('\n');
}
