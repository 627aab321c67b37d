//! What a family of runs needed, worked out once so that judging stays linear.

use std::collections::BTreeMap;

use jobgauge_model::{Bytes, Cause, Evidence, Job, Seconds, State};

use crate::kill::{self, Limit};
use crate::policy::Policy;
use crate::statistics::Sample;

/// A run and its siblings. Advice is sized for the most demanding of them.
#[derive(Clone, Debug, Default)]
pub struct Siblings {
    pub runs: u32,
    pub longest: Seconds,
    pub mem_peak: Bytes,
    pub busy_cores: f64,
    pub hit_time_limit: bool,
    pub hit_mem_limit: bool,
    /// Run times of those that completed, in seconds.
    pub completed: Sample,
    /// The most short runs that started within one day.
    pub short_in_a_day: u32,
}

impl Siblings {
    pub fn of<'a>(runs: impl Iterator<Item = &'a Evidence>, policy: &Policy) -> Self {
        let mut siblings = Self::default();
        let (mut completed, mut short_starts) = (Vec::new(), Vec::new());
        for run in runs.filter(|run| run.job.has_run()) {
            let (job, settings) = (&run.job, policy.settings(&run.job));
            let limit = kill::explain(run, settings).map(|kill| kill.limit);
            siblings.runs += 1;
            siblings.longest = siblings.longest.max(job.elapsed.unwrap_or_default());
            siblings.mem_peak = siblings.mem_peak.max(job.used.mem_peak.unwrap_or_default());
            siblings.busy_cores = siblings.busy_cores.max(job.busy_cores().unwrap_or(0.0));
            siblings.hit_time_limit |= limit == Some(Limit::Time);
            siblings.hit_mem_limit |=
                limit == Some(Limit::Memory) || job.ending.cause == Some(Cause::OomKill);
            if let Some(elapsed) = job.elapsed.filter(|_| job.state == State::Completed) {
                completed.push(elapsed.0);
                if elapsed < settings.rules.short_job {
                    short_starts.push(job.start.map_or(0, |start| start.as_second()));
                }
            }
        }
        let (completed, short_in_a_day) = (Sample::new(completed), most_in_a_day(short_starts));
        Self { completed, short_in_a_day, ..siblings }
    }
}

fn most_in_a_day(mut starts: Vec<i64>) -> u32 {
    starts.sort_unstable();
    let within_a_day = |(first, start): (usize, &i64)| {
        starts[first..].partition_point(|later| later - start < Seconds::DAY.0 as i64) as u32
    };
    starts.iter().enumerate().map(within_a_day).max().unwrap_or(0)
}

/// Run times of one job at several sizes, the smallest first.
#[derive(Clone, Debug)]
pub struct Sizes(pub Vec<Size>);

#[derive(Clone, Debug)]
pub struct Size {
    pub cpus: u32,
    pub nodes: Option<u32>,
    pub elapsed: Sample,
}

impl Sizes {
    /// `None` unless runs completed at two sizes or more.
    pub fn of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Option<Self> {
        let mut by_cpus = BTreeMap::new();
        for job in jobs.filter(|job| job.state == State::Completed) {
            if let Some((cpus @ 1.., elapsed)) = job.allocated.cpus.zip(job.elapsed) {
                by_cpus.entry(cpus).or_insert((job.allocated.nodes, Vec::new())).1.push(elapsed.0);
            }
        }
        let size = |(cpus, (nodes, times))| Size { cpus, nodes, elapsed: Sample::new(times) };
        (by_cpus.len() > 1).then(|| Self(by_cpus.into_iter().map(size).collect()))
    }
}
