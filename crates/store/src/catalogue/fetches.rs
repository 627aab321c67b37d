//! The queue of runs whose series are to be fetched from Prometheus.

use jiff::Timestamp;

use super::sql::{Cells, Sql};
use super::{Catalogue, RunId};
use crate::Result;

const COLUMNS: &str = "run, due, tried, has_series, problem";

#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub run: RunId,
    /// `None` once there is nothing more to fetch.
    pub due: Option<Timestamp>,
    pub tried: Option<Timestamp>,
    /// The run's archive came from Prometheus.
    pub has_series: bool,
    /// Why the last try failed.
    pub problem: Option<String>,
}

pub struct WantedFetch {
    pub run: RunId,
    /// It waits until no other is due.
    pub is_history: bool,
    /// It is due now even if it is in the queue for later.
    pub is_urgent: bool,
}

impl Catalogue {
    /// A run that has left the queue does not enter it again.
    pub fn queue_fetches(&self, wanted: &[WantedFetch], now: Timestamp) -> Result<()> {
        const UPSERT: &str = "INSERT INTO fetches (run, is_history, due, has_series)
            VALUES (?1, ?2, ?3, 0) ON CONFLICT (run) DO NOTHING";
        const HURRY: &str = "UPDATE fetches SET due = ?2 WHERE run = ?1 AND due > ?2";
        self.database.write(|sql| {
            for WantedFetch { run, is_history, is_urgent } in wanted {
                if sql.execute(UPSERT, &[&run.0, is_history, &now])? == 0 && *is_urgent {
                    sql.execute(HURRY, &[&run.0, &now])?;
                }
            }
            Ok(())
        })
    }

    /// The longest overdue first.
    pub fn due_fetches(&self, now: Timestamp, most: usize) -> Result<Vec<Fetch>> {
        let query = format!(
            "SELECT {COLUMNS} FROM fetches WHERE is_history IN (0, 1) AND due <= ?1
             ORDER BY is_history, due LIMIT ?2"
        );
        self.database.read(|sql| sql.rows(&query, &[&now, &most], fetch))
    }

    pub fn fetch_of(&self, run: RunId) -> Result<Option<Fetch>> {
        let query = format!("SELECT {COLUMNS} FROM fetches WHERE run = ?1");
        self.database.read(|sql| sql.row(&query, &[&run.0], fetch))
    }

    pub fn save_fetch(&self, Fetch { run, due, tried, has_series, problem }: &Fetch) -> Result<()> {
        const UPDATE: &str =
            "UPDATE fetches SET due = ?2, tried = ?3, has_series = ?4, problem = ?5 WHERE run = ?1";
        let save = |sql: &Sql| sql.execute(UPDATE, &[&run.0, due, tried, has_series, problem]);
        self.database.write(save).map(drop)
    }

    /// How many are due, and how many wait for another try.
    pub fn fetch_counts(&self, now: Timestamp) -> Result<(u64, u64)> {
        const QUERY: &str = "SELECT count(CASE WHEN due <= ?1 THEN 1 END), count(problem)
            FROM fetches WHERE due IS NOT NULL";
        let counts = |cells: &Cells| Ok((cells.get(0)?, cells.get(1)?));
        Ok(self.database.read(|sql| sql.row(QUERY, &[&now], counts))?.unwrap_or_default())
    }
}

pub(super) fn forget(sql: &Sql, run: RunId) -> Result<()> {
    sql.execute("DELETE FROM fetches WHERE run = ?1", &[&run.0]).map(drop)
}

fn fetch(cells: &Cells) -> Result<Fetch> {
    Ok(Fetch {
        run: RunId(cells.get(0)?),
        due: cells.get(1)?,
        tried: cells.get(2)?,
        has_series: cells.get(3)?,
        problem: cells.get(4)?,
    })
}
