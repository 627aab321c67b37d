//! What one user's runs of one name show, whatever they requested.

use std::collections::BTreeMap;

use jobgauge_model::{Bytes, Evidence, Seconds, State};

use crate::kill::{self, Limit};
use crate::policy::Policy;
use crate::statistics::Sample;

#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The sizes at which runs completed, the smallest first.
    pub sizes: Vec<Size>,
    /// Whoever raises a limit after a kill leaves the dead run's family, but not its lesson.
    mem_limits_hit: Vec<Bytes>,
    time_limits_hit: Vec<Seconds>,
}

#[derive(Clone, Debug)]
pub struct Size {
    pub cpus: u32,
    pub nodes: Option<u32>,
    pub elapsed: Sample,
}

impl Lineage {
    pub fn of<'a>(runs: impl Iterator<Item = &'a Evidence>, policy: &Policy) -> Self {
        let (mut lineage, mut by_cpus) = (Self::default(), BTreeMap::new());
        for run in runs {
            let (job, allocated) = (&run.job, &run.job.allocated);
            match kill::limit_hit(run, policy.settings(job)) {
                Some(Limit::Memory) => lineage.mem_limits_hit.extend(allocated.mem),
                Some(Limit::Time) => lineage.time_limits_hit.extend(allocated.time_limit),
                _ => {}
            }
            if let (State::Completed, Some(cpus @ 1..), Some(ran)) =
                (job.state, allocated.cpus, job.elapsed)
            {
                by_cpus.entry(cpus).or_insert((allocated.nodes, Vec::new())).1.push(ran.0);
            }
        }
        lineage.mem_limits_hit.sort_unstable();
        lineage.time_limits_hit.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let size = |(cpus, (nodes, times))| Size { cpus, nodes, elapsed: Sample::new(times) };
        Self { sizes: by_cpus.into_iter().map(size).collect(), ..lineage }
    }

    /// The highest limit below `request` that killed a run. One that had more did other work.
    pub fn mem_limit_hit_below(&self, request: Bytes) -> Option<Bytes> {
        highest_below(&self.mem_limits_hit, request)
    }

    pub fn time_limit_hit_below(&self, request: Seconds) -> Option<Seconds> {
        highest_below(&self.time_limits_hit, request)
    }
}

fn highest_below<T: Copy + PartialOrd>(ascending: &[T], bound: T) -> Option<T> {
    ascending[..ascending.partition_point(|value| *value < bound)].last().copied()
}
