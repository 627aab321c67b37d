//! Puts a run's evidence together from its record, its nodes and its series.

use std::sync::Arc;

use jiff::Timestamp;
use jobgauge_analysis::add_plots;
use jobgauge_model::{
    Detail, Evidence, Job, JobSnapshot, Metric, Millis, Scope, Seconds, Source, State, Usage,
};
use jobgauge_site::{measure, prepare};
use jobgauge_store::{JobSeries, Origin, Run, Selection};

use super::policy::UNJUDGED;
use super::schedule::is_followed_now;
use crate::nodes::first_node;
use crate::series::fuller;
use crate::{Monitor, Result, timelines};

impl Monitor {
    /// Loads a run's timelines, with its radar, roofline and energy. Returns its nodes' last snapshots.
    pub fn add_series(&self, run: &mut Run, now: Timestamp) -> Result<Vec<JobSnapshot>> {
        let series = self.job_series(run, &Selection::default(), now)?;
        if is_followed_now(run) {
            // What is shown beside live charts must be as recent as they are.
            self.gather(run, &series, now)?;
            // A page is worth showing even when nothing can be written.
            _ = self.watched(self.hurry_series(run, now));
            run.verdict.efficiency =
                self.verdicts(std::slice::from_ref(&run.evidence), 1).remove(0).efficiency;
        } else {
            attach(&mut run.evidence, &series);
            self.add_collected(run, false)?;
        }
        add_plots(&run.evidence, &self.config.policy, &mut run.verdict);
        self.add_energy(run);
        Ok(series.snapshots)
    }

    /// For showing it. The stored verdict has none, since the site's factors may change.
    pub fn add_energy(&self, run: &mut Run) {
        run.verdict.energy = self.config.accounting.energy(&run.evidence.job).map(Box::new);
    }

    /// Loads where a run's threads ran, and as little else as can be.
    pub fn add_detail(&self, run: &mut Run, now: Timestamp) -> Result<()> {
        let (names, scopes) = (vec![Metric::CpuBusy.id().into()], vec![Scope::Node]);
        let selection = Selection { names, scopes, ..Selection::default() };
        run.evidence.detail = detail(&self.job_series(run, &selection, now)?);
        Ok(())
    }

    /// Brings a run's evidence up to date, and its archive if it has ended. False if its series
    /// have expired, so that its verdict rests on more than is known now.
    pub(super) fn refresh(&self, run: &mut Run, now: Timestamp) -> Result<bool> {
        // An older run's node may have been replaced by now.
        if run.origin == Origin::Followed && run.evidence.node.is_none() || is_followed_now(run) {
            let spec = self.described(first_node(&self.store, &run.record, now)?, &run.record)?;
            run.evidence.node = spec.map(Arc::new).or(run.evidence.node.take());
        }
        let everything = Selection::default();
        let mut series = self.archived(run, &everything)?;
        if run.due.is_some() {
            let sampled = self.sampled(run, &everything, now)?;
            let has_samples = sampled != JobSeries::default();
            series = fuller(sampled, series);
            if has_samples && !run.record.state.is_active() {
                self.store.archives.put(&run.record, &series)?;
                run.has_archive = true;
            }
        }
        let has_expired =
            series.tracks.is_empty() && !run.sparks.is_empty() && run.policy != UNJUDGED;
        if !has_expired {
            self.gather(run, &series, now)?;
        }
        Ok(!has_expired)
    }

    /// Makes the evidence anew from the record and the series.
    fn gather(&self, run: &mut Run, series: &JobSeries, now: Timestamp) -> Result<()> {
        let source = self.source_of(run, series)?;
        let mut job = run.record.clone();
        if is_followed_now(run) && job.state == State::Running {
            let since_start =
                job.start.map(|start| now.duration_since(start).as_secs_f64().floor());
            let ran = since_start
                .map(|since| Seconds((since - job.suspended.unwrap_or_default().0).max(0.0)));
            // What the scheduler counted belongs to the run time that it had then.
            if !series.snapshots.is_empty() || job.used.cpu.is_none() {
                job.elapsed = ran.or(job.elapsed);
            }
        }
        run.evidence.job = job;
        attach(&mut run.evidence, series);
        let is_measured = comes_measured(&run.record);
        if !is_measured {
            measure(&mut run.evidence, &series.snapshots, source);
        }
        self.add_collected(run, !is_measured)?;
        prepare(&mut run.evidence, &self.config);
        Ok(())
    }
}

/// With figures that were worked out from its series, here or by the server that exported it.
fn comes_measured(record: &Job) -> bool {
    matches!(record.source, Source::ClusterCockpit | Source::Recording)
        || is_from_series(&record.used)
}

pub(super) fn is_from_series(used: &Usage) -> bool {
    matches!(used.source, Some(Source::Agent | Source::Prometheus | Source::ClusterCockpit))
}

fn attach(evidence: &mut Evidence, series: &JobSeries) {
    evidence.timelines = timelines(&series.tracks, start_of(&evidence.job));
    evidence.detail = detail(series);
}

fn detail(series: &JobSeries) -> Option<Box<Detail>> {
    let details = series.snapshots.iter().filter_map(|snapshot| snapshot.detail.clone());
    details.reduce(|mut all, node| {
        all.add(*node);
        all
    })
}

pub fn start_of(job: &Job) -> Millis {
    job.start.map_or(0, |start| start.as_millisecond())
}
