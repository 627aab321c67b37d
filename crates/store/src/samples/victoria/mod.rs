//! The nodes' samples in VictoriaMetrics.
//!
//! It answers a write while the samples are only in its memory, where reads do not see them at once
//! and a crash loses them. So each write is also kept in the catalogue, as parcels, which reads add to
//! what VictoriaMetrics has. They go once `settle` has seen that the write has lasted.

mod api;
mod settle;
mod take_over;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicI64;

use foldhash::HashMap;
use jobgauge_model::{Channel, Frame, JobSnapshot, Millis, NodeSnapshot, Points, Text};
use serde::{Deserialize, Serialize};

use self::api::Api;
use super::batch::Batch;
use super::gathered::Gathered;
use super::{Day, Subject, limits, snapshots};
use crate::catalogue::{Entries, Parcel};
use crate::pack::json;
use crate::{Address, Catalogue, Error, Result, Selection, damage};

const HOUR: Millis = 3_600_000;

pub struct Victoria {
    api: Api,
    catalogue: Catalogue,
    next_settling: AtomicI64,
}

/// Of the host that a parcel or a request names.
#[derive(Serialize, Deserialize)]
struct Series {
    job: Option<Text>,
    channel: Channel,
    points: Vec<(Millis, f64)>,
}

impl Victoria {
    pub fn new(write: &Address, read: Option<&Address>, catalogue: Catalogue) -> Result<Self> {
        Ok(Self { api: Api::new(write, read)?, catalogue, next_settling: Millis::MIN.into() })
    }

    pub fn name(&self) -> &str {
        self.api.name()
    }

    pub fn place(&self) -> String {
        self.api.place()
    }

    pub fn check(&self) -> Result<()> {
        self.api.check()
    }

    pub fn write(&self, batch: &Batch, now: Millis) -> Result<()> {
        let mut entries = Entries::default();
        let mut hosts = BTreeMap::<_, Vec<&Frame>>::new();
        for day in batch.days.values() {
            entries.nodes.extend(&day.nodes);
            entries.jobs.extend(&day.jobs);
            let frames = day.frames.iter().map(|row| (&row.cluster, &row.frame.host, row.frame.at));
            let nodes = day.nodes.iter().map(|row| (&row.cluster, &row.host, row.at));
            let jobs = day.jobs.iter().map(|row| (&row.cluster, &row.host, row.at));
            let mut latest = BTreeMap::new();
            for (cluster, host, at) in frames.chain(nodes).chain(jobs) {
                let last = latest.entry((cluster, host)).or_insert(at);
                *last = at.max(*last);
            }
            entries
                .latest
                .extend(latest.into_iter().map(|((cluster, host), at)| (cluster, host, at)));
            for row in &day.frames {
                hosts.entry((&row.cluster, &row.frame.host)).or_default().push(&row.frame);
            }
        }
        let (mut lines, mut parcels) = (Vec::new(), Vec::new());
        for ((cluster, host), frames) in hosts {
            let series = series_in(&frames);
            self.api.add_lines(&mut lines, cluster, host, &series);
            let series =
                json::compress(&series).map_err(|cause| Error::Refused(cause.to_string()))?;
            parcels.push(Parcel { cluster: cluster.clone(), host: host.clone(), series });
        }
        if !parcels.is_empty() {
            entries.parcels = Some((self.send(lines, now, 1)?, parcels));
        }
        self.catalogue.add_beside_samples(entries)
    }

    pub fn read_together(
        &self,
        subjects: &[Subject],
        selection: &Selection,
    ) -> Result<Vec<Vec<Points>>> {
        let mut hosts: Vec<_> = subjects.iter().map(|it| (it.cluster, it.host)).collect();
        hosts.dedup();
        // First, since a parcel that goes meanwhile is in VictoriaMetrics by then.
        let parcels = self.catalogue.parcels_of(&hosts)?;
        let times = self.kept_of(selection)?;
        let mut gathered = self.exported(subjects, selection, &times)?;
        for parcel in &parcels {
            for Series { job, channel, points } in unpacked(parcel) {
                let own =
                    Subject { cluster: &parcel.cluster, host: &parcel.host, job: job.as_deref() };
                let position = subjects.iter().position(|subject| *subject == own);
                if let Some(position) = position.filter(|_| selection.includes(&channel)) {
                    let points = points.into_iter().filter(|(at, _)| times.contains(at));
                    gathered[position].add(channel, points);
                }
            }
        }
        Ok(gathered.into_iter().map(Gathered::into_points).collect())
    }

    /// The selected times that have not expired; maybe none.
    fn kept_of(&self, selection: &Selection) -> Result<RangeInclusive<Millis>> {
        let (first, last) = self.span()?.unwrap_or((Millis::MAX, Millis::MIN));
        let (from, to) = selection.times().into_inner();
        Ok(from.max(first)..=to.min(last))
    }

    /// What VictoriaMetrics itself has.
    fn exported(
        &self,
        subjects: &[Subject],
        selection: &Selection,
        times: &RangeInclusive<Millis>,
    ) -> Result<Vec<Gathered>> {
        let mut gathered: Vec<_> = subjects.iter().map(|_| Gathered::default()).collect();
        self.api.export(subjects, selection, times, |position, channel, points| {
            let points = points.into_iter().filter(|(at, _)| times.contains(at));
            gathered[position].add(channel, points);
            limits::check_read(subjects[position], gathered[position].samples)
        })?;
        Ok(gathered)
    }

    pub fn latest(&self, subject: Subject, selection: &Selection) -> Result<Option<Millis>> {
        for last in self.catalogue.sampled_until(subject.cluster, subject.host)? {
            // Nearly always it is in the day's last hour.
            let start = Day::of(last).start();
            for from in [start.max(last - HOUR), start] {
                let within = Selection { from: Some(from), to: Some(last), ..selection.clone() };
                let read = self.read_together(&[subject], &within)?;
                let ends = read.iter().flatten().filter_map(|series| series.points.last());
                if let Some(latest) = ends.map(|(at, _)| *at).max() {
                    return Ok(Some(latest));
                }
            }
        }
        Ok(None)
    }

    pub fn span(&self) -> Result<Option<(Millis, Millis)>> {
        Ok(self.catalogue.sampled_days()?.map(|(first, last)| (first, Day::of(last).end() - 1)))
    }

    /// The samples themselves go by its own `-retentionPeriod`, but are no longer read.
    pub fn expire(&self, before: Millis, spares_touched: bool) -> Result<()> {
        self.catalogue.expire_beside_samples(before, spares_touched)
    }

    /// Of one host, or of all without their `hwthreads`.
    pub fn node_snapshots(
        &self,
        cluster: &str,
        host: Option<&str>,
        at: Millis,
    ) -> Result<Vec<NodeSnapshot>> {
        let mut latest = BTreeMap::new();
        for day in snapshots::this_day_and_the_one_before(at) {
            for row in self.catalogue.node_rows(day, cluster, host)? {
                if !latest.contains_key(&row.host) {
                    let node = unless_damaged(row.read());
                    latest.extend(node.map(|node| (row.host, node)));
                }
            }
        }
        Ok(latest.into_values().collect())
    }

    pub fn job_snapshots(
        &self,
        cluster: &str,
        job: &str,
        from: Millis,
        to: Millis,
    ) -> Result<Vec<JobSnapshot>> {
        let mut latest = BTreeMap::new();
        for (host, packed) in self.catalogue.job_rows(cluster, job, from, to)? {
            if !latest.contains_key(&host) {
                latest.extend(unless_damaged(json::decompress(&packed)).map(|job| (host, job)));
            }
        }
        Ok(latest.into_values().collect())
    }
}

/// With the later of two values of one instant.
fn series_in(frames: &[&Frame]) -> Vec<Series> {
    let mut all = HashMap::<_, BTreeMap<Millis, f64>>::default();
    for Frame { job, at, channels, values, .. } in frames {
        for (channel, value) in channels.iter().zip(values) {
            all.entry((job, channel)).or_default().insert(*at, *value);
        }
    }
    let series = all.into_iter().map(|((job, channel), points)| Series {
        job: job.clone(),
        channel: channel.clone(),
        points: points.into_iter().collect(),
    });
    series.collect()
}

fn unpacked(parcel: &Parcel) -> Vec<Series> {
    unless_damaged(json::decompress(&parcel.series)).unwrap_or_default()
}

fn unless_damaged<T>(read: std::io::Result<T>) -> Option<T> {
    damage::unless_damaged("a row of the catalogue", read)
}
