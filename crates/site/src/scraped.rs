//! A run's series from the site's Prometheus, and whose figures they are.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Describes, Job, Metric, NodeSpec, Series, Source, Timeline, count};
use jobgauge_prometheus::{Error, Found, Prometheus};

use crate::{Config, Gathered, MOST_RUNS_WITH_SERIES, has_whole_nodes, measure, prepare};

/// Whether Prometheus could tell more of it than its record does.
pub fn may_be_scraped(job: &Job, config: &Config) -> bool {
    config.prometheus.url_of(job.cluster.as_deref()).is_some()
        && !matches!(job.source, Source::Recording | Source::ClusterCockpit)
        && job.has_run()
        && job.start.is_some()
        && job.hosts.is_some()
}

/// Up to `end`, with the figures of the nodes that it had to itself as its own.
pub fn scraped_series(
    prometheus: &Prometheus,
    job: &Job,
    node: Option<&NodeSpec>,
    end: Timestamp,
) -> Result<Found, Error> {
    let mut found = prometheus.series_of(job, end)?;
    let has_all = found.hwthreads.is_some_and(|all| all > 0 && job.allocated.cpus >= Some(all));
    // While it was suspended, its nodes ran another job.
    let was_suspended = job.suspended.is_some_and(|time| time.0 > 0.0);
    if (has_all || has_whole_nodes(job, node)) && !was_suspended {
        let timelines = found.timelines.iter_mut();
        for timeline in timelines.filter(|timeline| !exceeds_request(timeline, job)) {
            timeline.describes = Describes::Job;
        }
    }
    Ok(found)
}

/// A node's memory includes the system's, which must not count against a small request.
fn exceeds_request(timeline: &Timeline, job: &Job) -> bool {
    let share = job.allocated.mem.map(|all| all.share(job.allocated.nodes.unwrap_or(1)));
    let peak = timeline.series.iter().filter_map(Series::peak).reduce(f64::max);
    timeline.metric == Metric::MemUsed && share.is_some_and(|share| peak > Some(share.0 as f64))
}

/// When it ended or, if it has not, how far its record reaches.
pub fn last_known(job: &Job) -> Option<Timestamp> {
    job.end.filter(|_| !job.state.is_active()).or_else(|| {
        let span = job.elapsed? + job.suspended.unwrap_or_default();
        job.start?.checked_add(SignedDuration::try_from_secs_f64(span.0).ok()?).ok()
    })
}

impl Gathered {
    /// Adds Prometheus's series to the latest of the chosen runs. Returns what the user should know.
    pub fn add_scraped_series(&mut self, config: &Config, now: Timestamp) -> Vec<String> {
        let lacks_series = |run: &usize| {
            self.runs[*run].timelines.is_empty() && may_be_scraped(&self.runs[*run].job, config)
        };
        let mut wanted: Vec<_> = self.chosen.iter().copied().filter(lacks_series).collect();
        if wanted.is_empty() || !self.verdicts.is_empty() {
            return Vec::new();
        }
        wanted.sort_by_key(|run| Reverse(self.runs[*run].job.start));
        let mut remarks = BTreeSet::new();
        if wanted.len() > MOST_RUNS_WITH_SERIES {
            wanted.truncate(MOST_RUNS_WITH_SERIES);
            remarks.insert(format!("only the latest {MOST_RUNS_WITH_SERIES} runs are read"));
        }
        let mut without = Vec::new();
        let outcome = Prometheus::new(&config.prometheus).and_then(|prometheus| {
            for position in wanted {
                let run = &mut self.runs[position];
                let node = run.node.as_deref().unwrap_or(&config.policy.settings(&run.job).node);
                let end = last_known(&run.job).unwrap_or(now).min(now);
                let found = scraped_series(&prometheus, &run.job, Some(node), end)?;
                remarks.extend(found.remarks);
                without.extend(found.timelines.is_empty().then(|| run.job.id.clone()));
                run.timelines = found.timelines;
                measure(run, &[], Source::Prometheus);
                prepare(run, config);
            }
            Ok(())
        });
        let none =
            |what| format!("Prometheus has no series of {what}; `jobgauge doctor` checks it");
        let mut notes: Vec<_> = remarks.iter().map(|it| format!("Prometheus: {it}")).collect();
        notes.extend(match &without[..] {
            [] => None,
            [id] => Some(none(format!("job {id}"))),
            ids => Some(none(count(ids.len() as u64, "run").to_string())),
        });
        notes.extend(outcome.err().map(|error| format!("{error}; judging without its series")));
        notes
    }
}
