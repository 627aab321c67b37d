//! The latest snapshot of each node, and of each job on each node, for each day.

use std::collections::BTreeMap;
use std::io;

use jobgauge_model::{JobSnapshot, Millis, NodeSnapshot, Text};
use rusqlite::{Connection, OptionalExtension};

use super::days::Day;
use super::limits::{self, MOST_SNAPSHOT_BYTES};
use super::{DayFiles, Subject};
use crate::pack::json;
use crate::{Result, damage};

impl DayFiles {
    pub fn node_snapshots(&self, cluster: &str, at: Millis) -> Result<Vec<NodeSnapshot>> {
        let mut latest = BTreeMap::<Text, NodeSnapshot>::new();
        for day in this_day_and_the_one_before(at) {
            self.days.read(day, |day| {
                let mut find = day.prepare_cached(
                    "SELECT host, snapshot FROM node_snapshots WHERE cluster = ?",
                )?;
                let mut rows = find.query([cluster])?;
                while let Some(row) = rows.next()? {
                    let [host, snapshot] = [row.get_ref(0)?, row.get_ref(1)?]
                        .map(|text| text.as_str().unwrap_or_default());
                    if !latest.contains_key(host) {
                        let node = unless_damaged(day, read_node(snapshot));
                        latest.extend(node.map(|node| (node.host.clone(), node)));
                    }
                }
                Ok(())
            })?;
        }
        Ok(latest.into_values().collect())
    }

    pub fn node_snapshot(
        &self,
        cluster: &str,
        host: &str,
        at: Millis,
    ) -> Result<Option<NodeSnapshot>> {
        let find_in = |day: &Connection| {
            let mut find = day.prepare_cached(
                "SELECT snapshot, hwthreads FROM node_snapshots WHERE cluster = ? AND host = ?",
            )?;
            let row = find.query_row((cluster, host), |row| row.try_into()).optional()?;
            let whole = |(snapshot, hwthreads): (String, Vec<u8>)| {
                Ok(NodeSnapshot {
                    hwthreads: json::decompress(&hwthreads)?,
                    ..read_node(&snapshot)?
                })
            };
            Ok(row.and_then(|row| unless_damaged(day, whole(row))))
        };
        for day in this_day_and_the_one_before(at) {
            if let Some(node) = self.days.read(day, find_in)?.flatten() {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    pub fn job_snapshots(
        &self,
        cluster: &str,
        job: &str,
        from: Millis,
        to: Millis,
    ) -> Result<Vec<JobSnapshot>> {
        let mut latest = BTreeMap::<String, JobSnapshot>::new();
        for day in self.days.within(from..=to)?.into_iter().rev() {
            self.days.read(day, |day| {
                let mut find = day.prepare_cached(
                    "SELECT host, snapshot FROM job_snapshots
                     WHERE cluster = ? AND job = ? AND at >= ? AND since <= ? ORDER BY at DESC",
                )?;
                for row in find.query_map((cluster, job, from, to), |row| row.try_into())? {
                    let (host, snapshot): (String, Vec<u8>) = row?;
                    if !latest.contains_key(&host) {
                        let snapshot = unless_damaged(day, json::decompress(&snapshot));
                        latest.extend(snapshot.map(|snapshot| (host, snapshot)));
                    }
                }
                Ok(())
            })?;
        }
        Ok(latest.into_values().collect())
    }
}

pub fn this_day_and_the_one_before(at: Millis) -> [Day; 2] {
    [at, at.saturating_sub(Day::LENGTH)].map(Day::of)
}

fn read_node(snapshot: &str) -> io::Result<NodeSnapshot> {
    Ok(serde_json::from_str(snapshot)?)
}

fn unless_damaged<T>(day: &Connection, read: io::Result<T>) -> Option<T> {
    let path = day.path().unwrap_or_default();
    damage::unless_damaged(format_args!("{path}: a snapshot"), read)
}

#[derive(PartialEq)]
pub struct NodeRow {
    pub cluster: Text,
    pub host: Text,
    pub at: Millis,
    pub snapshot: String,
    pub hwthreads: Vec<u8>,
}

impl NodeRow {
    pub fn new(cluster: &Text, mut node: NodeSnapshot, now: Millis) -> Result<Self> {
        let hwthreads = std::mem::take(&mut node.hwthreads);
        let subject = Subject { cluster, host: &node.host, job: None };
        limits::check_subject(subject, node.at, now)?;
        let snapshot = within_limit(subject, serde_json::to_string(&node).map_err(Into::into))?;
        let hwthreads = within_limit(subject, json::compress(&hwthreads))?;
        Ok(Self { cluster: cluster.clone(), host: node.host, at: node.at, snapshot, hwthreads })
    }

    /// With its `hwthreads`, if the row has them.
    pub fn read(&self) -> io::Result<NodeSnapshot> {
        let packed = Some(&self.hwthreads).filter(|packed| !packed.is_empty());
        let hwthreads = packed.map(|packed| json::decompress(packed)).transpose()?;
        Ok(NodeSnapshot { hwthreads: hwthreads.unwrap_or_default(), ..read_node(&self.snapshot)? })
    }

    pub fn insert(&self, day: &Connection) -> Result<()> {
        let Self { cluster, host, at, snapshot, hwthreads } = self;
        let mut put = day.prepare_cached(
            "INSERT INTO node_snapshots VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET at = ?3, snapshot = ?4, hwthreads = ?5 WHERE at <= ?3",
        )?;
        put.execute((cluster.as_str(), host.as_str(), at, snapshot, hwthreads))?;
        Ok(())
    }
}

#[derive(PartialEq)]
pub struct JobRow {
    pub cluster: Text,
    pub job: Text,
    pub host: Text,
    pub since: Millis,
    pub at: Millis,
    pub snapshot: Vec<u8>,
}

impl JobRow {
    pub fn new(cluster: &Text, job: JobSnapshot, now: Millis) -> Result<Self> {
        let subject = Subject { cluster, host: &job.host, job: Some(&job.job) };
        limits::check_subject(subject, job.at, now)?;
        let snapshot = within_limit(subject, json::compress(&job))?;
        let JobSnapshot { job, host, since, at, .. } = job;
        Ok(Self { cluster: cluster.clone(), job, host, since, at, snapshot })
    }

    pub fn insert(&self, day: &Connection) -> Result<()> {
        let Self { cluster, job, host, since, at, snapshot } = self;
        let mut put = day.prepare_cached(
            "INSERT INTO job_snapshots VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET at = ?5, snapshot = ?6 WHERE at <= ?5",
        )?;
        put.execute((cluster.as_str(), job.as_str(), host.as_str(), since, at, snapshot))?;
        Ok(())
    }
}

fn within_limit<T: AsRef<[u8]>>(subject: Subject, encoded: io::Result<T>) -> Result<T> {
    let encoded = encoded.map_err(|cause| limits::refusal(subject, cause))?;
    if encoded.as_ref().len() > MOST_SNAPSHOT_BYTES {
        let cause = format_args!("its snapshot takes more than {MOST_SNAPSHOT_BYTES} bytes");
        return Err(limits::refusal(subject, cause));
    }
    Ok(encoded)
}
