//! The copy of the writes that VictoriaMetrics may hold only in memory.

use std::collections::BTreeMap;

use jobgauge_model::{Millis, Text};

use crate::catalogue::sql::{Cells, Sql};
use crate::{Catalogue, Result};

/// One host's series of one write.
pub(crate) struct Parcel {
    pub cluster: Text,
    pub host: Text,
    pub series: Vec<u8>,
}

/// One write to VictoriaMetrics.
#[derive(Clone, Copy)]
pub(crate) struct Sending {
    pub receipt: i64,
    pub sent: Millis,
    /// How often its samples have been sent, this time included.
    pub count: u32,
}

impl Catalogue {
    /// Those of these clusters and hosts, in the order of writing.
    pub(crate) fn parcels_of(&self, hosts: &[(&str, &str)]) -> Result<Vec<Parcel>> {
        let query =
            "SELECT cluster, host, series, id FROM parcels WHERE cluster = ?1 AND host = ?2";
        self.database.read(|sql| {
            let mut all = BTreeMap::<i64, _>::new();
            for (cluster, host) in hosts {
                let numbered = |cells: &Cells| Ok((cells.get::<i64>(3)?, parcel_in(cells)?));
                all.extend(sql.rows(query, &[cluster, host], numbered)?);
            }
            Ok(all.into_values().collect())
        })
    }

    /// The oldest first.
    pub(crate) fn sendings_until(&self, until: Millis, most: usize) -> Result<Vec<Sending>> {
        const QUERY: &str = "SELECT receipt, sent, max(sendings) FROM parcels WHERE sent <= ?1
            GROUP BY sent, receipt ORDER BY sent, receipt LIMIT ?2";
        let sending = |cells: &Cells| {
            Ok(Sending { receipt: cells.get(0)?, sent: cells.get(1)?, count: cells.get(2)? })
        };
        self.database.read(|sql| sql.rows(QUERY, &[&until, &most], sending))
    }

    pub(crate) fn parcels_in(&self, sending: &Sending) -> Result<Vec<Parcel>> {
        let query = "SELECT cluster, host, series FROM parcels WHERE sent = ?1 AND receipt = ?2";
        self.database.read(|sql| sql.rows(query, &[&sending.sent, &sending.receipt], parcel_in))
    }

    pub(crate) fn note_sent_again(&self, old: &Sending, new: &Sending) -> Result<()> {
        const UPDATE: &str = "UPDATE parcels SET sent = ?3, receipt = ?4, sendings = ?5
            WHERE sent = ?1 AND receipt = ?2";
        self.database.write_beside_others(|sql| {
            sql.execute(UPDATE, &[&old.sent, &old.receipt, &new.sent, &new.receipt, &new.count])
                .map(drop)
        })
    }

    pub(crate) fn drop_parcels(&self, sendings: &[Sending]) -> Result<()> {
        let statement = "DELETE FROM parcels WHERE sent = ?1 AND receipt = ?2";
        self.database.write_beside_others(|sql| {
            sendings
                .iter()
                .try_for_each(|it| sql.execute(statement, &[&it.sent, &it.receipt]).map(drop))
        })
    }
}

pub(super) fn add(sql: &Sql, sending: &Sending, parcels: &[Parcel]) -> Result<()> {
    const ADD: &str = "INSERT INTO parcels (receipt, sent, sendings, cluster, host, series)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
    let Sending { receipt, sent, count } = sending;
    for Parcel { cluster, host, series } in parcels {
        sql.execute(ADD, &[receipt, sent, count, cluster, host, series])?;
    }
    Ok(())
}

fn parcel_in(cells: &Cells) -> Result<Parcel> {
    Ok(Parcel { cluster: cells.get(0)?, host: cells.get(1)?, series: cells.get(2)? })
}
