//! The nodes' samples in the data folder: one SQLite file a day.
//!
//! A frame arrives as one row, which names a layout that like nodes share. Once two hours have
//! settled, their rows become blocks, each with the series of several subjects. A block never
//! changes. Rows are later than blocks, and both are numbered in the order of writing: that is how
//! the later of two values is known.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jobgauge_model::{Millis, Text};
use rusqlite::Row;

use super::batch::Batch;
use super::days::{Day, Days};
use super::{JobRow, NodeRow};
use crate::{Error, Result};

/// The stretch of time that a block covers. Longer ones compress better, but rows are several
/// times as large as blocks while they wait.
pub const PERIOD: Millis = 2 * 3_600_000;

pub struct DayFiles {
    pub(super) days: Days,
}

impl DayFiles {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { days: Days::open(folder)? })
    }

    pub(super) fn write(&self, batch: &Batch) -> Result<()> {
        batch.days.iter().try_for_each(|(day, rows)| {
            self.days.write(*day, |file| rows.insert(file)).map_err(|error| match error {
                // SQLite's errors do not say which file they mean.
                Error::Database(cause) => Error::at(&self.days.path(*day))(io::Error::other(cause)),
                error => error,
            })
        })
    }

    pub fn span(&self) -> Result<Option<(Millis, Millis)>> {
        let days = self.days.within(Millis::MIN..=Millis::MAX)?;
        Ok(days.first().zip(days.last()).map(|(first, last)| (first.start(), last.end() - 1)))
    }

    pub fn expire(&self, before: Millis, spares_touched: bool) -> Result<()> {
        let is_untouched = |day| {
            let changed = self.days.path(day).metadata().map(|about| about.mtime());
            changed.ok().is_none_or(|second| second < before / 1000)
        };
        self.days.unlink_before(Day::of(before), |day| !spares_touched || is_untouched(day))
    }

    /// Each one's cluster, job and host.
    pub(super) fn subjects(&self, day: Day) -> Result<Vec<[Text; 3]>> {
        let query = "SELECT cluster, job, host FROM subjects ORDER BY cluster, job, host";
        self.rows(day, query, |row| Ok([text(row, 0)?, text(row, 1)?, text(row, 2)?]))
    }

    /// Each cluster and host, with the last instant that it has anything of.
    pub(super) fn latest_of_hosts(&self, day: Day) -> Result<Vec<(Text, Text, Millis)>> {
        let query = "SELECT cluster, host, max(latest) FROM (
                SELECT cluster, host, latest FROM subjects JOIN subject_layouts ON subject = id
                UNION ALL SELECT cluster, host, at FROM node_snapshots
                UNION ALL SELECT cluster, host, at FROM job_snapshots
            ) GROUP BY cluster, host";
        self.rows(day, query, |row| Ok((text(row, 0)?, text(row, 1)?, row.get(2)?)))
    }

    pub(super) fn snapshot_rows(&self, day: Day) -> Result<(Vec<NodeRow>, Vec<JobRow>)> {
        let nodes = self.rows(day, "SELECT * FROM node_snapshots", |row| {
            let (cluster, host, at) = (text(row, 0)?, text(row, 1)?, row.get(2)?);
            Ok(NodeRow { cluster, host, at, snapshot: row.get(3)?, hwthreads: row.get(4)? })
        })?;
        let jobs = self.rows(day, "SELECT * FROM job_snapshots", |row| {
            let (cluster, job, host) = (text(row, 0)?, text(row, 1)?, text(row, 2)?);
            let (since, at, snapshot) = (row.get(3)?, row.get(4)?, row.get(5)?);
            Ok(JobRow { cluster, job, host, since, at, snapshot })
        })?;
        Ok((nodes, jobs))
    }

    fn rows<T>(
        &self,
        day: Day,
        query: &str,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.days.read(day, |day| {
            Ok(day.prepare(query)?.query_map((), read)?.collect::<Result<Vec<_>, _>>()?)
        });
        Ok(rows?.unwrap_or_default())
    }
}

fn text(row: &Row, column: usize) -> rusqlite::Result<Text> {
    row.get::<_, String>(column).map(Text::from)
}
