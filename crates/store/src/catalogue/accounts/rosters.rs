//! What each cluster's scheduler says of people: who may submit jobs, and to which projects.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::Text;

use super::{Member, members};
use crate::catalogue::sql::Sql;
use crate::{Catalogue, Result};

/// A cluster that is silent for so long has been retired, and gives nobody rights any more.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_hours(30 * 24);

pub struct ClusterRoster {
    /// Only these may submit or, where it is open, all but these.
    pub names: BTreeSet<Text>,
    pub is_open: bool,
    pub members: Vec<Member>,
}

impl Catalogue {
    /// Replaces what this cluster said before.
    pub fn set_roster(&self, cluster: &str, roster: &ClusterRoster, now: Timestamp) -> Result<()> {
        self.database.write(|sql| {
            sql.execute(
                "INSERT INTO rosters VALUES (?1, ?2, ?3) ON CONFLICT (cluster)
                 DO UPDATE SET is_open = excluded.is_open, heard = excluded.heard",
                &[&cluster, &roster.is_open, &now],
            )?;
            let query = "SELECT name FROM roster_names WHERE cluster = ?1";
            let before = BTreeSet::from_iter(sql.values::<Text>(query, &[&cluster])?);
            for gone in before.difference(&roster.names) {
                let statement = "DELETE FROM roster_names WHERE cluster = ?1 AND name = ?2";
                sql.execute(statement, &[&cluster, gone])?;
            }
            for new in roster.names.difference(&before) {
                sql.execute("INSERT INTO roster_names VALUES (?1, ?2)", &[&cluster, new])?;
            }
            set_members(sql, cluster, &roster.members)
        })
    }

    /// Forgets retired clusters and, unless they are wanted, the projects of all.
    pub fn prune_rosters(&self, keep_projects: bool, now: Timestamp) -> Result<()> {
        for (cluster, heard) in self.rosters()? {
            let is_retired = now.duration_since(heard) > LONGEST_SILENCE;
            if keep_projects && !is_retired {
                continue;
            }
            self.database.write(|sql| {
                if is_retired {
                    sql.execute("DELETE FROM rosters WHERE cluster = ?1", &[&cluster])?;
                    sql.execute("DELETE FROM roster_names WHERE cluster = ?1", &[&cluster])?;
                }
                set_members(sql, &cluster, &[])
            })?;
        }
        Ok(())
    }

    /// The clusters that have sent one, and when they last did.
    pub fn rosters(&self) -> Result<Vec<(Text, Timestamp)>> {
        let query = "SELECT cluster, heard FROM rosters ORDER BY cluster";
        self.database.read(|sql| sql.rows(query, &[], |cells| Ok((cells.get(0)?, cells.get(1)?))))
    }

    /// To any cluster. `None` while none has said.
    pub fn may_submit(&self, name: &str) -> Result<Option<bool>> {
        let query = "SELECT r.is_open, n.name FROM rosters r
            LEFT JOIN roster_names n ON n.cluster = r.cluster AND n.name = ?1";
        let answers = self.database.read(|sql| {
            sql.rows(query, &[&name], |cells| {
                Ok(cells.get::<bool>(0)? != cells.get::<Option<Text>>(1)?.is_some())
            })
        })?;
        Ok(answers.into_iter().max())
    }
}

fn set_members(sql: &Sql, cluster: &str, all: &[Member]) -> Result<()> {
    members::replace(sql, &format!("cluster {cluster}"), None, all)
}
