//! The clusters, and their nodes as the schedulers see them.

use foldhash::HashMap;
use jiff::Timestamp;
use jobgauge_model::{NodeStatus, Scheduler, Text};

use super::Catalogue;
use super::sql::Sql;
use crate::Result;

const NOTE_CLUSTER: &str = "INSERT INTO clusters (name) VALUES (?1) ON CONFLICT DO NOTHING";

/// One that is only known from samples or an import has just its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    pub name: Text,
    pub scheduler: Option<Scheduler>,
    pub is_simulated: bool,
    /// See [`jobgauge_model::Update::cursor`].
    pub cursor: Option<Timestamp>,
    /// When its scheduler last answered.
    pub heard: Option<Timestamp>,
    /// Why it has not since.
    pub problem: Option<String>,
}

impl Catalogue {
    /// By name.
    pub fn clusters(&self) -> Result<Vec<Cluster>> {
        const QUERY: &str = "SELECT name, scheduler, is_simulated, ended_before, heard, problem
            FROM clusters ORDER BY name";
        self.database.read(|sql| {
            sql.rows(QUERY, &[], |cells| {
                Ok(Cluster {
                    name: cells.get(0)?,
                    scheduler: cells.get::<Option<Text>>(1)?.and_then(|id| Scheduler::from_id(&id)),
                    is_simulated: cells.get(2)?,
                    cursor: cells.get(3)?,
                    heard: cells.get(4)?,
                    problem: cells.get(5)?,
                })
            })
        })
    }

    pub fn cluster(&self, name: &str) -> Result<Option<Cluster>> {
        Ok(self.clusters()?.into_iter().find(|cluster| cluster.name == name))
    }

    pub fn save_cluster(&self, cluster: &Cluster) -> Result<()> {
        const UPSERT: &str = "INSERT INTO clusters VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT (name) DO UPDATE
            SET scheduler = ?2, is_simulated = ?3, ended_before = ?4, heard = ?5, problem = ?6";
        let Cluster { name, scheduler, is_simulated, cursor, heard, problem } = cluster;
        let scheduler = scheduler.map(Scheduler::id);
        self.database.write(|sql| {
            sql.execute(UPSERT, &[name, &scheduler, is_simulated, cursor, heard, problem]).map(drop)
        })
    }

    /// Clears the problem of a cluster that no scheduler has claimed, and removes the cluster if
    /// that was all there was to it.
    pub fn withdraw_problem(&self, cluster: &str) -> Result<()> {
        const WHICH: &str =
            "name = ?1 AND scheduler IS NULL AND heard IS NULL AND problem IS NOT NULL";
        const IS_EMPTY: &str = "NOT EXISTS (SELECT 1 FROM nodes WHERE cluster = ?1)
            AND NOT EXISTS (SELECT 1 FROM runs WHERE is_short IN (0, 1) AND cluster = ?1)";
        self.database.write(|sql| {
            sql.execute(
                &format!("DELETE FROM clusters WHERE {WHICH} AND {IS_EMPTY}"),
                &[&cluster],
            )?;
            sql.execute(&format!("UPDATE clusters SET problem = NULL WHERE {WHICH}"), &[&cluster])
                .map(drop)
        })
    }

    /// Notes a cluster and hosts that samples or imported jobs came from. Known ones stay as they
    /// are, and new nodes are in an unknown state.
    pub fn note_hosts(&self, cluster: &str, hosts: &[&str]) -> Result<()> {
        // Nearly always there is nothing new, and then no need to wait for a writer.
        let are_all_known = self.database.read(|sql| {
            let is_known = sql.exists("SELECT 1 FROM clusters WHERE name = ?1", &[&cluster]);
            hosts.iter().try_fold(is_known?, |are_known, host| {
                let query = "SELECT 1 FROM nodes WHERE cluster = ?1 AND host = ?2";
                Ok(are_known && sql.exists(query, &[&cluster, host])?)
            })
        })?;
        if are_all_known {
            return Ok(());
        }
        self.database.write(|sql| {
            sql.execute(NOTE_CLUSTER, &[&cluster])?;
            for host in hosts {
                let insert = "INSERT INTO nodes VALUES (?1, ?2, NULL) ON CONFLICT DO NOTHING";
                sql.execute(insert, &[&cluster, host])?;
            }
            Ok(())
        })
    }

    /// Replaces the scheduler's view. Nodes that it no longer lists become unknown.
    pub fn save_nodes(&self, cluster: &str, nodes: &[NodeStatus]) -> Result<()> {
        const UPSERT: &str = "INSERT INTO nodes VALUES (?1, ?2, ?3)
            ON CONFLICT (cluster, host) DO UPDATE SET status = ?3";
        self.database.write(|sql| {
            sql.execute(NOTE_CLUSTER, &[&cluster])?;
            let mut unlisted: HashMap<_, _> = statuses(sql, cluster)?.into_iter().collect();
            for node in nodes {
                let status = serde_json::to_string(node).ok();
                if unlisted.remove(&node.host).as_ref() != Some(&status) {
                    sql.execute(UPSERT, &[&cluster, &node.host, &status])?;
                }
            }
            for (host, _) in unlisted.iter().filter(|(_, status)| status.is_some()) {
                sql.execute(UPSERT, &[&cluster, host, &None::<String>])?;
            }
            Ok(())
        })
    }

    /// By name.
    pub fn nodes(&self, cluster: &str) -> Result<Vec<NodeStatus>> {
        Ok(self.database.read(|sql| statuses(sql, cluster))?.into_iter().map(node_of).collect())
    }

    pub fn node(&self, cluster: &str, host: &str) -> Result<Option<NodeStatus>> {
        let query = "SELECT status FROM nodes WHERE cluster = ?1 AND host = ?2";
        let status =
            self.database.read(|sql| sql.row(query, &[&cluster, &host], |it| it.get(0)))?;
        Ok(status.map(|status| node_of((host.into(), status))))
    }

    /// The clusters that have a node of this name, those with a scheduler first.
    pub fn clusters_with(&self, host: &str) -> Result<Vec<Text>> {
        const QUERY: &str = "SELECT name FROM nodes JOIN clusters ON name = cluster WHERE host = ?1
            ORDER BY scheduler IS NULL, status IS NULL, name";
        self.database.read(|sql| sql.values(QUERY, &[&host]))
    }
}

fn node_of((host, status): (Text, Option<String>)) -> NodeStatus {
    let status = status.and_then(|json| serde_json::from_str(&json).ok());
    NodeStatus { host, ..status.unwrap_or_default() }
}

fn statuses(sql: &Sql, cluster: &str) -> Result<Vec<(Text, Option<String>)>> {
    let query = "SELECT host, status FROM nodes WHERE cluster = ?1 ORDER BY host";
    sql.rows(query, &[&cluster], |cells| Ok((cells.get(0)?, cells.get(1)?)))
}
