//! A run's or a node's series, from the samples or the archive.

mod of_job;
mod read;
mod topology;

use foldhash::HashMap;
use jiff::Timestamp;
use jobgauge_model::{Describes, Millis, Points, Scope, Track};
use jobgauge_store::{JobSeries, Run, Selection, Subject, with_damage};

use crate::{Monitor, Result};

/// Stands on a run once damage has cost it some of its series.
pub const DAMAGED_TAG: &str = "damaged-series";

impl Monitor {
    /// The job's own series, and its nodes' where it has none of that name.
    pub fn job_series(
        &self,
        run: &Run,
        selection: &Selection,
        now: Timestamp,
    ) -> Result<JobSeries> {
        let archived = self.archived(run, selection)?;
        // Until a run is settled, the nodes may hold samples that its archive lacks.
        match run.has_archive && run.due.is_none() && !run.record.state.is_active() {
            true => Ok(archived),
            false => Ok(fuller(self.sampled(run, selection, now)?, archived)),
        }
    }

    /// With an empty host, the cluster's: `cpu_total`, `cpu_allocated`, `cpu_busy`, `jobs_pending`.
    pub fn node_series(
        &self,
        cluster: &str,
        host: &str,
        selection: &Selection,
    ) -> Result<Vec<Track>> {
        let points = self
            .store
            .samples
            .read(Subject { cluster, host, job: None }, &with_parts(selection))?;
        let track = |points| Track::new(host.into(), Describes::SharedNode, points);
        let mut tracks: Vec<_> = points.into_iter().map(track).collect();
        if let Some(last) =
            tracks.iter().filter(|track| topology::is_part(track)).map(Track::end).max()
        {
            let node = self.store.samples.node_snapshot(cluster, host, last)?;
            topology::add_cores_and_sockets(&mut tracks, &node.unwrap_or_default().hwthreads);
        }
        tracks.retain(|track| selection.includes(&track.channel));
        Ok(tracks)
    }

    /// A damaged archive costs the series, and not the run's page or verdict.
    pub(crate) fn archived(&self, run: &Run, selection: &Selection) -> Result<JobSeries> {
        if !run.has_archive {
            return Ok(JobSeries::default());
        }
        let read = self.minding_damage(run, || self.store.archives.get(&run.record, selection));
        Ok(read?.unwrap_or_else(|| {
            tracing::warn!(job = run.record.key(), "a job's archive is gone or unreadable");
            JobSeries::default()
        }))
    }

    fn minding_damage<T>(&self, run: &Run, read: impl FnOnce() -> T) -> T {
        let (outcome, damage) = with_damage(read);
        damage.inspect(|cause| self.note_damage(run, cause));
        outcome
    }

    fn note_damage(&self, run: &Run, cause: &str) {
        let is_news = run.tags.iter().all(|tag| tag != DAMAGED_TAG);
        if let Some(saved) = run.saved.filter(|_| is_news) {
            tracing::error!(job = run.record.key(), cause, "a job's series are damaged");
            // The rest of them are worth showing even when nothing can be written.
            _ = self.watched(self.store.catalogue.tag(saved.id, DAMAGED_TAG, true));
        }
    }
}

/// Cores and sockets are worked out from hardware threads.
fn with_parts(selection: &Selection) -> Selection {
    let mut selection = selection.clone();
    if selection.scopes.iter().any(|scope| matches!(scope, Scope::Core | Scope::Socket)) {
        selection.scopes.push(Scope::Hwthread);
    }
    selection
}

/// Adds to `newer` whatever only `older` has: the nodes' samples expire day by day.
pub(crate) fn fuller(mut newer: JobSeries, older: JobSeries) -> JobSeries {
    let identity = |track: &Track| (track.host.clone(), track.channel.clone());
    let positions: HashMap<_, usize> = newer.tracks.iter().map(identity).zip(0..).collect();
    for old in older.tracks {
        match positions.get(&identity(&old)) {
            Some(position) => fill_in(&mut newer.tracks[*position], old),
            None => newer.tracks.push(old),
        }
    }
    if newer.snapshots.is_empty() {
        newer.snapshots = older.snapshots;
    }
    newer
}

fn fill_in(new: &mut Track, old: Track) {
    let mut points: Vec<_> = new.points().collect();
    let reach = new.usual_step().unwrap_or(old.step).min(old.step) / 2;
    let is_missing = |(at, _): &(Millis, f64)| {
        let next = points.get(points.partition_point(|(other, _)| *other < at - reach));
        next.is_none_or(|(other, _)| *other > at + reach)
    };
    // A long run is thinned anew each time, and then only its grid differs.
    let is_whole = points.len() == new.values.len() && points.len() > 2;
    let is_double = |(at, _): &(Millis, f64)| is_whole && (new.start..=new.end()).contains(at);
    let missing: Vec<_> =
        old.points().filter(|point| is_missing(point) && !is_double(point)).collect();
    if !missing.is_empty() {
        points.extend(missing);
        points.sort_unstable_by_key(|(at, _)| *at);
        *new = Track::new(old.host, old.describes, Points { channel: old.channel, points });
    }
}
