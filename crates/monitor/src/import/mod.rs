//! Back-fills history from whatever `report` reads.

mod folders;
mod reread;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use jiff::Timestamp;
use jobgauge_clustercockpit::number_of;
use jobgauge_model::{Evidence, Job, JobSnapshot, Skipped, Text, Track, text};
use jobgauge_site::{Archived, Dialects, GatherError, Progress, Reports, prepare, read};
use jobgauge_store::{Cluster, JobSeries, Origin, Run, Selection, Sight};

use crate::judge::start_of;
use crate::nodes::{cluster_of, hosts_of};
use crate::record::{cluster_name, combine, fault_of, find};
use crate::series::fuller;
use crate::timelines::tracks;
use crate::{DEFAULT_CLUSTER, Error, Monitor, Result};

/// A commit writes each page of an index that has changed, which costs little more for many runs
/// than for few. So batches are as large as they can be without keeping a server waiting.
const BATCHES: RangeInclusive<usize> = 5000..=100_000;
const TIME_A_BATCH: Duration = Duration::from_secs(8);
/// Of a cluster, that one import adds to its nodes. A list of a million is short to write.
const MOST_HOSTS: usize = 200_000;

#[derive(Debug, Default)]
pub struct Imported {
    pub new: u64,
    pub updated: u64,
    pub unchanged: u64,
    /// Of the new and updated.
    pub short: u64,
    pub clusters: BTreeSet<Text>,
    /// Another cluster that seems to have the new jobs already.
    pub also_in: Option<Text>,
    /// The clusters whose `cluster.json` was kept.
    pub described: BTreeSet<Text>,
    /// Left out, since only their authors or the administrators could see them.
    pub private_tags: u64,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Input(#[from] GatherError),
    #[error(transparent)]
    Store(#[from] Error),
}

/// The hosts of each cluster.
type Hosts = BTreeMap<Text, HashSet<Text>>;

impl Monitor {
    /// Repeating it changes nothing. `cluster` is for the records that name none, and `saving` hears
    /// how many runs there are and how many are done.
    pub fn import(
        &self,
        paths: &[PathBuf],
        cluster: Option<&str>,
        [reading, saving]: [&dyn Progress; 2],
        now: Timestamp,
    ) -> Result<Imported, ImportError> {
        cluster.map_or(Ok(()), cluster_name)?;
        self.store.catalogue.expect_large_saves()?;
        let clusters = self.store.catalogue.clusters()?;
        let (mut with_series, mut failure) = (HashSet::default(), None);
        let mut take_in = |run: &mut Evidence| {
            name_cluster(&mut run.job, cluster, &clusters);
            if !run.timelines.is_empty() && failure.is_none() && fault(&run.job).is_none() {
                match self.archive_imported(run) {
                    Ok(is_new) => with_series.extend(is_new.then(|| run.job.key())),
                    Err(error) => failure = Some(error),
                }
            }
        };
        let mut archived = Archived::default();
        let mut found = read(paths, &self.config, reading, Some(&mut archived), &mut take_in)?;
        found.runs.iter_mut().for_each(take_in);
        failure.map_or(Ok(()), Err)?;

        let mut imported = Imported { skipped: found.skipped, ..Imported::default() };
        self.import_descriptions(&archived.cluster_files, &mut imported)?;
        self.save_imported(found.runs, &with_series, Some(saving), &mut imported, now)?;
        let name = |job: &mut Job| name_cluster(job, cluster, &clusters);
        self.import_folders(&archived.job_folders, &name, reading, &mut imported, now)?;
        if !archived.is_empty() && imported.clusters.is_empty() && imported.described.is_empty() {
            return Err(GatherError::NothingReadable(imported.skipped).into());
        }
        saving.expect(imported.new + imported.updated);
        self.judge_all_due(&|count| saving.advance(count), now)?;
        Ok(imported)
    }

    /// With no `saving`, the runs are a part of an input, and are judged again among the rest.
    fn save_imported(
        &self,
        mut runs: Vec<Evidence>,
        with_series: &HashSet<String>,
        saving: Option<&dyn Progress>,
        imported: &mut Imported,
        now: Timestamp,
    ) -> Result<()> {
        runs.retain(|Evidence { job, .. }| {
            fault(job).map(|reason| imported.skip(job, reason)).is_none()
        });
        let records: Vec<_> = runs.iter().map(|run| run.job.clone()).collect();
        runs.iter_mut().for_each(|run| prepare(run, &self.config));
        let reports = Reports::new(&runs, (0..records.len()).collect(), &self.config.policy)
            .in_dialects(Dialects::new(&self.config, None));
        let sampled = self.store.samples.span()?;
        saving.inspect(|saving| saving.expect(records.len() as u64));
        let (mut records, mut hosts) = (records.into_iter().enumerate().peekable(), Hosts::new());
        let (mut batch_size, mut is_first_new) = (*BATCHES.start(), imported.new == 0);
        while records.peek().is_some() {
            let (mut batch, mut count) = (Vec::new(), 0);
            for (position, record) in records.by_ref().take(batch_size) {
                let stored = self.stored_as(&record)?;
                if stored.as_ref().is_some_and(|stored| is_anothers(stored, &record)) {
                    imported.skip(
                        &record,
                        "another user's job has this id and start; give --cluster".into(),
                    );
                    continue;
                }
                count += 1;
                let noted = hosts.entry(cluster_of(&record).into()).or_default();
                noted.extend(hosts_of(&record).take(MOST_HOSTS - noted.len()));
                let has_series = !with_series.is_empty() && with_series.contains(&record.key());
                let Some(mut run) = self.changed_by(stored, record, has_series, now) else {
                    continue;
                };
                if run.saved.is_none() {
                    if mem::take(&mut is_first_new) {
                        imported.also_in = self.other_cluster_with(&run.record)?;
                    }
                    let report = reports.get(position);
                    run.evidence = Evidence { output: None, ..report.evidence.clone() };
                    self.conclude(&mut run, report.verdict, now);
                    let (start, end) =
                        (start_of(&run.record), run.record.end.unwrap_or(now).as_millisecond());
                    let may_have_samples =
                        sampled.is_some_and(|(first, last)| start <= last && end >= first);
                    let may_be_fetched = self.fetchable_until(&run, now).is_some();
                    let is_due =
                        has_series || may_have_samples || may_be_fetched || saving.is_none();
                    run.due = is_due.then_some(now).or(run.due);
                }
                batch.push(run);
            }
            let began = Instant::now();
            imported.add(&batch, &self.store.catalogue.save(&batch, &[])?, count);
            batch_size = next_batch_size(batch.len(), began.elapsed());
            saving.inspect(|saving| saving.advance(count));
        }
        for (cluster, hosts) in hosts {
            let hosts: Vec<_> = hosts.iter().map(Text::as_str).collect();
            self.store.catalogue.note_hosts(&cluster, &hosts)?;
            imported.clusters.insert(cluster);
        }
        Ok(())
    }

    /// Says whether the run's archive has gained anything.
    fn archive_imported(&self, run: &mut Evidence) -> Result<bool> {
        let tracks = tracks(&mem::take(&mut run.timelines), start_of(&run.job));
        let snapshot = |detail| JobSnapshot { detail: Some(detail), ..JobSnapshot::default() };
        let series =
            JobSeries { tracks, snapshots: run.detail.take().map(snapshot).into_iter().collect() };
        let (record, known) = match self.stored_as(&run.job)? {
            Some(stored) if is_anothers(&stored, &run.job) => return Ok(false),
            Some(stored) => {
                (joined(&stored, run.job.clone()), self.archived(&stored, &Selection::default())?)
            }
            None => (run.job.clone(), JobSeries::default()),
        };
        let known_values =
            |series: &JobSeries| series.tracks.iter().flat_map(Track::points).count();
        let before = known_values(&known);
        let series = fuller(known, series);
        let is_new = known_values(&series) > before;
        if is_new {
            self.store.archives.put(&record, &series)?;
        }
        Ok(is_new)
    }

    /// The run as it is to be saved, unless the catalogue knows all that the record says.
    fn changed_by(
        &self,
        stored: Option<Run>,
        record: Job,
        has_series: bool,
        now: Timestamp,
    ) -> Option<Run> {
        let Some(stored) = stored else {
            let run = Run { origin: Origin::Imported, has_archive: has_series, ..Run::default() };
            return Some(self.with_record(run, record, now));
        };
        // A file's picture of the queue is older than what the scheduler has said since.
        if record.state.is_active() && stored.origin == Origin::Followed {
            return None;
        }
        let (record, has_archive) = (joined(&stored, record), stored.has_archive || has_series);
        let is_news = record != stored.record || has_series;
        is_news.then(|| self.with_record(Run { has_archive, ..stored }, record, now))
    }

    fn other_cluster_with(&self, job: &Job) -> Result<Option<Text>> {
        for Cluster { name, .. } in self.store.catalogue.clusters()? {
            let runs = self.store.catalogue.runs_of(&Sight::Everything, &name, &job.id)?;
            let is_twin = |Run { record, .. }: &Run| {
                job.start.is_some() && (record.start, &record.user) == (job.start, &job.user)
            };
            if runs.iter().any(is_twin) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn stored_as(&self, job: &Job) -> Result<Option<Run>> {
        let mut runs =
            self.store.catalogue.runs_of(&Sight::Everything, cluster_of(job), &job.id)?;
        // ClusterCockpit knows a task of an array by its plain number alone.
        if let Some(number) = number_of(job).filter(|_| runs.is_empty() && job.array.is_some()) {
            runs = self.runs_numbered(&Sight::Everything, cluster_of(job), number)?;
        }
        let same_key = runs.iter().position(|run| run.record.key() == job.key());
        let position = same_key.or_else(|| find(runs.iter().map(|run| &run.record), job));
        let is_twin = |run: &Run| jobgauge_site::starts_alike(&run.record, job, &self.config.zone);
        let position = position.or_else(|| runs.iter().position(is_twin));
        Ok(position.map(|position| runs.swap_remove(position)))
    }
}

/// From how many runs the last one saved, and how long that took.
fn next_batch_size(saved: usize, took: Duration) -> usize {
    let growth = TIME_A_BATCH.div_duration_f64(took).min(2.0);
    ((saved as f64 * growth) as usize).clamp(*BATCHES.start(), *BATCHES.end())
}

/// Why the catalogue cannot hold it.
fn fault(job: &Job) -> Option<String> {
    let of_cluster = || cluster_name(cluster_of(job)).err().map(|error| error.to_string());
    fault_of(job).map(String::from).or_else(of_cluster)
}

/// Between equals the stored record stands, so that two files do not keep undoing each other.
fn joined(stored: &Run, record: Job) -> Job {
    let is_further = stored.record.state.is_active() && record.elapsed >= stored.record.elapsed;
    let job = match is_further {
        true => combine(stored.record.clone(), record),
        false => combine(record, stored.record.clone()),
    };
    let Job { id, start, array, .. } = &stored.record;
    Job { id: id.clone(), start: start.or(job.start), array: array.or(job.array), ..job }
}

fn is_anothers(stored: &Run, record: &Job) -> bool {
    stored.record.user.as_ref().zip(record.user.as_ref()).is_some_and(|(one, other)| one != other)
}

impl Imported {
    fn skip(&mut self, job: &Job, reason: String) {
        self.skipped.push(Skipped { source: text!("job {:.40}", job.id), line: None, reason });
    }

    fn add(&mut self, batch: &[Run], left_out: &[usize], records: u64) {
        let saved = || {
            (0..)
                .zip(batch)
                .filter(|(position, _)| !left_out.contains(position))
                .map(|(_, run)| run)
        };
        let (all, new) =
            (saved().count() as u64, saved().filter(|run| run.saved.is_none()).count() as u64);
        self.new += new;
        self.updated += all - new;
        self.unchanged += records - all;
        self.short += saved().filter(|run| run.is_short).count() as u64;
    }
}

/// History mostly belongs to the one cluster that is followed with its scheduler.
fn name_cluster(job: &mut Job, stated: Option<&str>, known: &[Cluster]) {
    let mut alike = known
        .iter()
        .filter(|cluster| cluster.scheduler.is_some() && cluster.scheduler == job.scheduler);
    let only = alike.next().filter(|_| alike.next().is_none()).map(|cluster| cluster.name.as_str());
    job.cluster.get_or_insert_with(|| stated.or(only).unwrap_or(DEFAULT_CLUSTER).into());
}
