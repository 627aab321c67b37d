//! A job folder that is read again corrects what it gave before, since it may have been repaired,
//! or its `cluster.json` or the site's names may have. What came from elsewhere stays.

use std::collections::BTreeMap;
use std::mem;

use jiff::Timestamp;
use jobgauge_model::{Evidence, Job, Metric, Source, Text, Track, Usage};
use jobgauge_store::{JobSeries, Run, Selection};

use super::{Imported, joined};
use crate::judge::start_of;
use crate::nodes::cluster_of;
use crate::record::combine;
use crate::series::fuller;
use crate::timelines::tracks;
use crate::{Monitor, Result};

impl Monitor {
    /// Says whether the run's archive has changed. The names are those that became our metrics in
    /// the earlier reading, and in this one.
    pub(super) fn replace_series(
        &self,
        stored: &Run,
        read: &mut Evidence,
        converted_before: &[Text],
        converted: &[Text],
    ) -> Result<bool> {
        let start = start_of(&read.job);
        let tracks = tracks(&mem::take(&mut read.timelines), start);
        if tracks.is_empty() {
            return Ok(false);
        }
        let is_measured_here = stored.record.source == Source::Recording
            || matches!(stored.evidence.job.used.source, Some(Source::Agent | Source::Prometheus));
        let is_the_folders = |old: &Track| match old.channel.metric() {
            _ if old.start != start => false,
            Metric::Other { name, .. } if converted.contains(&name) => {
                !converted_before.contains(&name)
            }
            Metric::Other { name, .. } => tracks.iter().any(|new| new.channel.name == name),
            _ => !is_measured_here,
        };
        let before = self.archived(stored, &Selection::default())?;
        let others = before.tracks.iter().filter(|old| !is_the_folders(old)).cloned().collect();
        let others = JobSeries { tracks: others, snapshots: before.snapshots.clone() };
        let series = fuller(others, JobSeries { tracks, snapshots: Vec::new() });
        let has_changed = !have_same_values(&series, &before);
        if has_changed {
            self.store.archives.put(&stored.record, &series)?;
        }
        Ok(has_changed)
    }

    /// Each run comes with whether its series have changed.
    pub(super) fn save_reread(
        &self,
        mut runs: Vec<(Evidence, bool)>,
        imported: &mut Imported,
        now: Timestamp,
    ) -> Result<()> {
        imported.clusters.extend(runs.iter().map(|(read, _)| cluster_of(&read.job).into()));
        // A server may judge some meanwhile, and those are corrected anew.
        while !runs.is_empty() {
            let (count, mut batch, mut changed) = (runs.len(), Vec::new(), Vec::new());
            for (read, has_new_series) in runs {
                let stored = self.stored_as(&read.job)?;
                if let Some(run) = stored.and_then(|it| corrected(it, &read, has_new_series)) {
                    let record = run.record.clone();
                    batch.push(self.with_record(run, record, now));
                    changed.push((read, has_new_series));
                }
            }
            let left_out = self.store.catalogue.save(&batch, &[])?;
            imported.add(&batch, &left_out, (count - left_out.len()) as u64);
            runs = left_out.iter().map(|position| changed[*position].clone()).collect();
        }
        Ok(())
    }
}

/// `None` if it stays as it is.
fn corrected(mut run: Run, read: &Evidence, has_new_series: bool) -> Option<Run> {
    let (old, known_node) = (&run.record, run.evidence.node.clone());
    let (record, node) = if old.source == Source::ClusterCockpit {
        let record = combine(Job { used: Usage::default(), ..old.clone() }, read.job.clone());
        (Job { id: old.id.clone(), array: old.array, ..record }, read.node.clone().or(known_node))
    } else {
        (joined(&run, read.job.clone()), known_node.or(read.node.clone()))
    };
    let is_news = has_new_series || record != run.record || node != run.evidence.node;
    (run.record, run.evidence.node) = (record, node);
    run.has_archive |= has_new_series;
    is_news.then_some(run)
}

fn have_same_values(a: &JobSeries, b: &JobSeries) -> bool {
    let values = |track: &Track| {
        let points: Vec<_> = track.points().collect();
        ((track.host.clone(), track.channel.clone()), (track.describes, points))
    };
    let [a, b] = [a, b].map(|series| series.tracks.iter().map(values).collect::<BTreeMap<_, _>>());
    a == b
}
