//! What a family of runs needed, worked out once so that judging stays linear.

use jobgauge_model::{Bytes, Evidence, Job, Seconds, State};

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
    /// The number of GPUs times their use.
    pub busy_gpus: f64,
    pub hit_time_limit: bool,
    pub hit_mem_limit: bool,
    /// Those that have completed may be only the quick and small ones.
    pub is_under_way: bool,
    /// Run times of those that completed, in seconds.
    pub completed: Sample,
    /// The most short runs that started within one day.
    pub short_in_a_day: u32,
}

impl Siblings {
    pub fn of<'a>(runs: impl Iterator<Item = &'a Evidence> + Clone, policy: &Policy) -> Self {
        let mut siblings = Self::default();
        let (mut completed, mut short_starts) = (Vec::new(), Vec::new());
        for run in runs.clone().filter(|run| run.job.has_run()) {
            let (job, settings) = (&run.job, policy.settings(&run.job));
            let gpus = f64::from(job.allocated.gpus.unwrap_or(0));
            siblings.runs += 1;
            siblings.longest = siblings.longest.max(job.elapsed.unwrap_or_default());
            siblings.mem_peak = siblings.mem_peak.max(job.used.mem_peak.unwrap_or_default());
            siblings.busy_gpus = siblings.busy_gpus.max(job.used.gpu_busy.unwrap_or(0.0) * gpus);
            let limit = kill::limit_hit(run, settings);
            siblings.hit_time_limit |= limit == Some(Limit::Time);
            siblings.hit_mem_limit |= limit == Some(Limit::Memory);
            if let Some(elapsed) = job.elapsed.filter(|_| job.state == State::Completed) {
                completed.push(elapsed.0);
                if elapsed < settings.rules.short_job {
                    short_starts.push(job.start.map_or(0, |start| start.as_second()));
                }
            }
        }
        let jobs = runs.map(|run| &run.job);
        // The average of a run that died at once says nothing about the program.
        let is_telling = |job: &&Job| {
            job.state == State::Completed || job.elapsed >= Some(siblings.longest * 0.1)
        };
        let completed = Sample::new(completed);
        Self {
            busy_cores: jobs
                .clone()
                .filter(is_telling)
                .filter_map(Job::busy_cores)
                .fold(0.0, f64::max),
            is_under_way: is_under_way(jobs, &completed),
            completed,
            short_in_a_day: most_in_a_day(short_starts),
            ..siblings
        }
    }
}

fn is_under_way<'a>(jobs: impl Iterator<Item = &'a Job>, completed: &Sample) -> bool {
    let longest = completed.quantile(1.0).map(Seconds);
    let mut tasks_to_come = 0;
    for job in jobs.filter(|job| job.state.is_active()) {
        let stands_for_many = job.array.is_some_and(|task| task.index.is_none());
        if job.elapsed > longest || stands_for_many {
            return true;
        }
        tasks_to_come += usize::from(job.array.is_some());
    }
    tasks_to_come * 10 > completed.count()
}

fn most_in_a_day(mut starts: Vec<i64>) -> u32 {
    starts.sort_unstable();
    let within_a_day = |(first, start): (usize, &i64)| {
        starts[first..].partition_point(|later| later - start < Seconds::DAY.0 as i64) as u32
    };
    starts.iter().enumerate().map(within_a_day).max().unwrap_or(0)
}
