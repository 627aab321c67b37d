//! Each job name once, so that a pattern need not be tried on every run. SQLite also has an index
//! of their trigrams; PostgreSQL would need an extension for one, and reads the names instead.

use std::collections::BTreeSet;

use jobgauge_model::Text;

use super::query::Arguments;
use super::sql::Sql;
use crate::Result;

/// A name in which `*` stands for any text, as terms of a query.
pub(super) struct Pattern {
    /// Holds for the runs whose name fits, and leads the planner to no index.
    pub test: String,
    /// A table with the column `spelling`, and what holds for its rows that fit.
    pub names: (&'static str, String),
}

impl Pattern {
    pub fn new(sql: &Sql, pattern: &str, arguments: &mut Arguments) -> Self {
        let (table, column, operator, spelt) = match sql {
            Sql::Sqlite(_) => {
                ("name_trigrams", "+name", "GLOB", pattern.replace('[', "[[]").replace('?', "[?]"))
            }
            Sql::Postgres(_) => {
                let literal = pattern.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
                ("names", "name", "LIKE", literal.replace('*', "%"))
            }
        };
        let fits = format!("{operator} {}", arguments.add(spelt));
        Self { test: format!("{column} {fits}"), names: (table, format!("spelling {fits}")) }
    }
}

/// Drops only those that no run has any more.
pub(super) fn change(sql: &Sql, added: &BTreeSet<Text>, dropped: &BTreeSet<Text>) -> Result<()> {
    let has_trigrams = matches!(sql, Sql::Sqlite(_));
    // The trigram index is flushed after each statement, so it gets all new names in one.
    let last: Option<i64> = sql.value("SELECT coalesce(max(id), 0) FROM names", &[])?;
    for name in added {
        sql.execute("INSERT INTO names (spelling) VALUES (?1) ON CONFLICT DO NOTHING", &[name])?;
    }
    if has_trigrams {
        sql.execute(
            "INSERT INTO name_trigrams (rowid, spelling) SELECT id, spelling FROM names WHERE id > ?1",
            &[&last],
        )?;
    }
    for name in dropped {
        if sql.exists("SELECT 1 FROM runs WHERE is_short IN (0, 1) AND name = ?1", &[name])? {
            continue;
        }
        if has_trigrams {
            sql.execute(
                "INSERT INTO name_trigrams (name_trigrams, rowid, spelling)
                 SELECT 'delete', id, spelling FROM names WHERE spelling = ?1",
                &[name],
            )?;
        }
        sql.execute("DELETE FROM names WHERE spelling = ?1", &[name])?;
    }
    Ok(())
}
