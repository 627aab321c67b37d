//! What the catalogue holds for samples that are in VictoriaMetrics: snapshots, which hosts sent on
//! which days, and a copy of the latest writes.

mod parcels;
mod snapshots;

use jiff::Timestamp;
use jobgauge_model::{Millis, Text};

pub(crate) use self::parcels::{Parcel, Sending};
use super::Catalogue;
use crate::Result;
use crate::samples::{Day, JobRow, NodeRow};

/// The catalogue's part of one write.
#[derive(Default)]
pub(crate) struct Entries<'a> {
    /// Each cluster and host, with its last instant of each day.
    pub latest: Vec<(&'a Text, &'a Text, Millis)>,
    pub nodes: Vec<&'a NodeRow>,
    pub jobs: Vec<&'a JobRow>,
    pub parcels: Option<(Sending, Vec<Parcel>)>,
}

impl Catalogue {
    pub(crate) fn add_beside_samples(&self, mut entries: Entries) -> Result<()> {
        const NOTE: &str = "INSERT INTO sampled_hosts VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (cluster, host, day) DO UPDATE SET latest = ?4, written = ?5
            WHERE sampled_hosts.latest < ?4";
        let now = Timestamp::now();
        // Writers that lock rows in the same order cannot deadlock.
        entries.latest.sort();
        entries.nodes.sort_by(|a, b| (&a.cluster, &a.host, a.at).cmp(&(&b.cluster, &b.host, b.at)));
        entries.jobs.sort_by(|a, b| (&a.host, &a.job, a.at).cmp(&(&b.host, &b.job, b.at)));
        self.database.write_beside_others(|sql| {
            for (cluster, host, at) in &entries.latest {
                sql.execute(NOTE, &[&start_of_day(*at), cluster, host, at, &now])?;
            }
            entries.nodes.iter().try_for_each(|node| snapshots::put_node(sql, node))?;
            entries.jobs.iter().try_for_each(|job| snapshots::put_job(sql, job))?;
            entries.parcels.iter().try_for_each(|(sending, all)| parcels::add(sql, sending, all))
        })
    }

    /// The starts of the first and the last day that hold anything.
    pub(crate) fn sampled_days(&self) -> Result<Option<(Millis, Millis)>> {
        let query =
            "SELECT (SELECT min(day) FROM sampled_hosts), (SELECT max(day) FROM sampled_hosts)";
        let ends = self.database.read(|sql| {
            sql.row(query, &[], |cells| Ok(cells.get::<Option<_>>(0)?.zip(cells.get(1)?)))
        });
        Ok(ends?.flatten())
    }

    /// The last instant of each day on which the host sent anything, the latest first.
    pub(crate) fn sampled_until(&self, cluster: &str, host: &str) -> Result<Vec<Millis>> {
        let query =
            "SELECT latest FROM sampled_hosts WHERE cluster = ?1 AND host = ?2 ORDER BY day DESC";
        self.database.read(|sql| sql.values(query, &[&cluster, &host]))
    }

    pub(crate) fn expire_beside_samples(&self, before: Millis, spares_touched: bool) -> Result<()> {
        const DUE: &str = "day < ?1
            AND day NOT IN (SELECT day FROM sampled_hosts WHERE day < ?1 AND written >= ?2)";
        let touched = if spares_touched { before } else { Millis::MAX };
        self.database.write_beside_others(|sql| {
            for table in ["node_snapshots", "job_snapshots", "sampled_hosts"] {
                sql.execute(
                    &format!("DELETE FROM {table} WHERE {DUE}"),
                    &[&start_of_day(before), &touched],
                )?;
            }
            Ok(())
        })
    }
}

fn start_of_day(at: Millis) -> Millis {
    Day::of(at).start()
}
