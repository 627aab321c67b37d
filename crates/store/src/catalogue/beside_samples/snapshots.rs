//! The latest snapshot of each node, and of each job on each node, for each day.

use jobgauge_model::{Millis, Text};

use super::start_of_day;
use crate::catalogue::sql::{Cells, Sql};
use crate::samples::{Day, JobRow, NodeRow};
use crate::{Catalogue, Result};

impl Catalogue {
    /// Of one host or, without their `hwthreads`, of all.
    pub(crate) fn node_rows(
        &self,
        day: Day,
        cluster: &str,
        host: Option<&str>,
    ) -> Result<Vec<NodeRow>> {
        let (hwthreads, only) = host.map_or(("NULL", ""), |_| ("hwthreads", "AND host = ?3"));
        let query = format!(
            "SELECT host, at, snapshot, {hwthreads} FROM node_snapshots
             WHERE day = ?1 AND cluster = ?2 {only}"
        );
        let row = |cells: &Cells| {
            let (host, at, snapshot) = (cells.get(0)?, cells.get(1)?, cells.get(2)?);
            let hwthreads = cells.get::<Option<_>>(3)?.unwrap_or_default();
            Ok(NodeRow { cluster: cluster.into(), host, at, snapshot, hwthreads })
        };
        self.database.read(|sql| sql.rows(&query, &[&day.start(), &cluster, &host], row))
    }

    /// Each host and snapshot of a job between two instants, the latest first.
    pub(crate) fn job_rows(
        &self,
        cluster: &str,
        job: &str,
        from: Millis,
        to: Millis,
    ) -> Result<Vec<(Text, Vec<u8>)>> {
        const QUERY: &str = "SELECT host, snapshot FROM job_snapshots
            WHERE cluster = ?1 AND job = ?2 AND at >= ?3 AND since <= ?4 AND day <= ?4
            ORDER BY at DESC";
        let row = |cells: &Cells| Ok((cells.get(0)?, cells.get(1)?));
        self.database.read(|sql| sql.rows(QUERY, &[&cluster, &job, &from, &to], row))
    }
}

pub(super) fn put_node(sql: &Sql, row: &NodeRow) -> Result<()> {
    const PUT: &str = "INSERT INTO node_snapshots VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT (day, cluster, host) DO UPDATE SET at = ?4, snapshot = ?5, hwthreads = ?6
        WHERE node_snapshots.at <= ?4";
    let NodeRow { cluster, host, at, snapshot, hwthreads } = row;
    sql.execute(PUT, &[&start_of_day(*at), cluster, host, at, snapshot, hwthreads]).map(drop)
}

pub(super) fn put_job(sql: &Sql, row: &JobRow) -> Result<()> {
    const PUT: &str = "INSERT INTO job_snapshots VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
        ON CONFLICT (cluster, job, host, since, day) DO UPDATE SET at = ?6, snapshot = ?7
        WHERE job_snapshots.at <= ?6";
    let JobRow { cluster, job, host, since, at, snapshot } = row;
    sql.execute(PUT, &[&start_of_day(*at), cluster, job, host, since, at, snapshot]).map(drop)
}
