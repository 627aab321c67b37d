//! Copies runs' series from Prometheus into their archives, again and again while they run.
//!
//! Judging and pages read only the archive, so a slow Prometheus holds up nothing but this.

use std::convert::Infallible;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, Metric, Scope, Source, Track};
use jobgauge_prometheus::{Error, Prometheus};
use jobgauge_site::{hosts_of, last_known, may_be_scraped, scraped_series};
use jobgauge_store::{Fetch, JobSeries, Run, Selection, Subject, WantedFetch};

use crate::judge::{UNJUDGED, is_followed_now, start_of};
use crate::nodes::cluster_of;
use crate::timelines::tracks;
use crate::{Monitor, Result, parallel};

const BATCH: usize = 32;
const THREADS: usize = 4;
/// Until then, the last scrapes of a run that has ended may still be on their way.
const SETTLING: SignedDuration = SignedDuration::from_secs(60);
const HISTORY: SignedDuration = SignedDuration::from_hours(1);
/// A run is fetched after a tenth of the time since it began or ended, within these bounds.
const PACE: [SignedDuration; 2] = [SignedDuration::from_secs(10), SignedDuration::from_mins(30)];
/// A node that sent samples within this of a run's start has a collector of its own.
const NEAR_START_MS: i64 = 300_000;

impl Monitor {
    /// Fetches some of the series that are due. Says whether to go on at once.
    pub fn fetch_series(&self, now: Timestamp) -> Result<bool> {
        let due = self.store.catalogue.due_fetches(now, BATCH)?;
        if due.is_empty() {
            return Ok(false);
        }
        // Made anew each time, so that a renewed token needs no restart.
        let (prometheus, count) = (Prometheus::new(&self.config.prometheus), due.len());
        // One that fails must not keep the others from their turn.
        let work = |fetch: Fetch| Ok::<_, Infallible>(self.fetch(fetch, &prometheus, now));
        let Ok(outcomes) = parallel::map(THREADS.min(count), due, work, || {});
        let problems = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(count == BATCH && problems.iter().any(|has_problem| !has_problem))
    }

    /// Why the run's series could not be fetched when that was last tried.
    pub fn fetch_problem(&self, run: &Run) -> Result<Option<String>> {
        Ok(self.fetch_of(run)?.and_then(|fetch| fetch.problem))
    }

    /// Queues those of the runs that Prometheus may know of.
    pub(crate) fn want_series(&self, runs: &[Run], now: Timestamp) -> Result<()> {
        let wanted = |run: &Run| {
            Some(WantedFetch {
                run: run.saved?.id,
                is_history: now.duration_since(self.fetchable_until(run, now)?) > HISTORY,
                is_urgent: run.policy == UNJUDGED && !is_followed_now(run),
            })
        };
        match &runs.iter().filter_map(wanted).collect::<Vec<_>>()[..] {
            [] => Ok(()),
            wanted => self.store.catalogue.queue_fetches(wanted, now),
        }
    }

    /// The end of its series, if Prometheus may have any.
    pub(crate) fn fetchable_until(&self, run: &Run, now: Timestamp) -> Option<Timestamp> {
        let end = if is_followed_now(run) { now } else { last_known(&run.record)? };
        (may_be_scraped(&run.record, &self.config) && self.is_retained(end, now)).then_some(end)
    }

    /// Somebody is looking at this running job, so it is fetched as often as it can be afforded.
    pub(crate) fn hurry_series(&self, run: &Run, now: Timestamp) -> Result<()> {
        let is_stale = |fetch: &Fetch| {
            let is_old = |tried| now.duration_since(tried) >= least_pause(&run.record, now);
            fetch.due > Some(now) && fetch.problem.is_none() && fetch.tried.is_some_and(is_old)
        };
        let Some(Fetch { run, .. }) = self.fetch_of(run)?.filter(is_stale) else { return Ok(()) };
        let wanted = WantedFetch { run, is_history: false, is_urgent: true };
        self.store.catalogue.queue_fetches(&[wanted], now)
    }

    pub(crate) fn source_of(&self, run: &Run, series: &JobSeries) -> Result<Source> {
        let may_be_fetched = run.has_archive && series.snapshots.is_empty();
        let is_fetched = may_be_fetched && self.fetch_of(run)?.is_some_and(|it| it.has_series);
        Ok(if is_fetched { Source::Prometheus } else { Source::Agent })
    }

    fn fetch_of(&self, run: &Run) -> Result<Option<Fetch>> {
        run.saved.map_or(Ok(None), |saved| self.store.catalogue.fetch_of(saved.id))
    }

    fn is_retained(&self, end: Timestamp, now: Timestamp) -> bool {
        now.duration_since(end).as_secs_f64() < self.config.prometheus.retention.0
    }

    /// Says whether Prometheus failed.
    fn fetch(
        &self,
        mut fetch: Fetch,
        prometheus: &Result<Prometheus, Error>,
        now: Timestamp,
    ) -> Result<bool> {
        let catalogue = &self.store.catalogue;
        let run = match catalogue.run(fetch.run)? {
            Some(run) if fetch.has_series || !self.has_own_samples(&run)? => run,
            _ => return catalogue.save_fetch(&Fetch { due: None, ..fetch }).map(|()| false),
        };
        let (job, is_running) = (&run.record, is_followed_now(&run));
        let end = last_known(job).filter(|_| !is_running).unwrap_or(now).min(now);
        let earlier_problem = fetch.problem.take();
        let archived = prometheus.as_ref().map_err(Error::to_string).and_then(|prometheus| {
            let node = run.evidence.node.as_deref();
            let node = node.unwrap_or(&self.config.policy.settings(job).node);
            let found = scraped_series(prometheus, job, Some(node), end);
            let found = found.map_err(|error| error.to_string())?;
            for remark in found.remarks {
                tracing::debug!(job = job.key(), remark, "from Prometheus");
            }
            let tracks = tracks(&found.timelines, start_of(job));
            self.archive(&mut fetch, &run, tracks, now).map_err(|error| error.to_string())
        });
        let is_done = match archived {
            Ok(is_saved) => is_saved && !is_running && now.duration_since(end) >= SETTLING,
            Err(problem) => {
                if earlier_problem.is_none() {
                    tracing::warn!(job = job.key(), problem, "will try again to fetch its series");
                }
                fetch.problem = Some(problem);
                !self.is_retained(end, now)
            }
        };
        let since = if is_running { job.start.unwrap_or(now) } else { end };
        let pace = (now.duration_since(since) / 10).clamp(PACE[0], PACE[1]);
        let next = match fetch.problem {
            Some(_) => now + pace,
            None if is_running => now + pace.max(least_pause(job, now)),
            None => (end + SETTLING).max(now),
        };
        (fetch.due, fetch.tried) = (Some(next).filter(|_| !is_done), Some(now));
        catalogue.save_fetch(&fetch).map(|()| fetch.problem.is_some())
    }

    /// An agent or a collector measures it, or did.
    fn has_own_samples(&self, run: &Run) -> Result<bool> {
        let (job, start) = (&run.record, start_of(&run.record));
        let selection = Selection {
            names: [Metric::CpuBusy, Metric::MemUsed].iter().map(|it| it.id().into()).collect(),
            scopes: vec![Scope::Node],
            from: Some(start - NEAR_START_MS),
            to: Some(start + NEAR_START_MS),
        };
        let host = hosts_of(job).next().unwrap_or_default();
        let subject = Subject { cluster: cluster_of(job), host: &host, job: None };
        Ok(run.has_archive || !self.store.samples.read(subject, &selection)?.is_empty())
    }

    /// Makes the run due for judging. False if it changed meanwhile, and must be fetched again.
    fn archive(
        &self,
        fetch: &mut Fetch,
        run: &Run,
        mut tracks: Vec<Track>,
        now: Timestamp,
    ) -> Result<bool> {
        if tracks.is_empty() {
            return Ok(true);
        }
        let catalogue = &self.store.catalogue;
        let earlier = self.archived(run, &Selection::default())?.tracks;
        keep_expired_start(&mut tracks, &earlier);
        let series = JobSeries { tracks, snapshots: Vec::new() };
        self.watched(self.store.archives.put(&run.record, &series))?;
        if !std::mem::replace(&mut fetch.has_series, true) {
            catalogue.save_fetch(fetch)?;
        }
        let latest = catalogue.run(fetch.run)?.filter(|it| it.record.key() == run.record.key());
        let Some(latest) = latest else { return Ok(false) };
        Ok(catalogue.save(&[Run { has_archive: true, due: Some(now), ..latest }], &[])?.is_empty())
    }
}

/// Fetching a run costs Prometheus in proportion to its nodes and its age.
fn least_pause(job: &Job, now: Timestamp) -> SignedDuration {
    let hours = now.duration_since(job.start.unwrap_or(now)).as_hours().max(0);
    let node_hours = hours.saturating_mul(job.allocated.nodes.unwrap_or(1).into());
    PACE[0] + SignedDuration::from_secs((node_hours / 10).min(86_400))
}

/// A long run can outlast Prometheus's retention, so its start is taken from an earlier fetch.
fn keep_expired_start(tracks: &mut [Track], earlier: &[Track]) {
    let earlier: HashMap<_, _> = earlier.iter().map(|it| ((&it.host, &it.channel), it)).collect();
    for Track { host, channel, start, step, values, .. } in tracks {
        let Some(old) = earlier.get(&(&*host, &*channel)) else { continue };
        let gaps = values.iter_mut().take_while(|value| value.is_none());
        for (value, at) in gaps.zip((*start..).step_by(*step as usize)) {
            let slot = usize::try_from((at - old.start).div_euclid(old.step)).ok();
            *value = slot.and_then(|slot| *old.values.get(slot)?);
        }
    }
}

#[test]
fn what_prometheus_has_forgotten_is_kept() {
    let track = |step, values: &[Option<f64>]| Track {
        host: "n1".into(),
        channel: jobgauge_model::Channel::of(&Metric::CpuBusy, Scope::Node, None),
        describes: jobgauge_model::Describes::Job,
        start: 0,
        step,
        values: values.into(),
    };
    let mut tracks = [track(20, &[None, None, Some(9.0), None])];
    keep_expired_start(&mut tracks, &[track(10, &[1.0; 8].map(Some))]);
    assert_eq!(tracks[0].values, [Some(1.0), Some(1.0), Some(9.0), None]);
}
