//! How many cores a job's threads wanted: those that ran, and those that waited for one.

use jobgauge_model::{Metric, Placement, Sensor, Series, Thread, Timeline};

use crate::case::{Case, Missing};
use crate::curve::Curve;
use crate::workers::wanted;

impl<'a> Case<'a> {
    pub fn waiting_series(&self) -> Result<&'a Timeline, Missing> {
        self.series(&[Metric::CpuWaiting]).ok_or_else(|| self.unmeasured(Sensor::RunQueue))
    }

    /// The mean number of threads that were ready and had no core, on all its nodes together.
    pub fn waiting_threads(&self) -> f64 {
        let nodes = self.series(&[Metric::CpuWaiting]).into_iter().flat_map(|line| &line.series);
        nodes.filter_map(Series::mean).sum()
    }

    /// Threads that ran or waited to, on all its nodes together.
    pub fn runnable_threads(&self) -> Result<Curve<'a>, Missing> {
        let mut runnable = Curve::total(self.waiting_series()?);
        let busy = self.require_series(&[Metric::CpuBusy])?;
        let busy = Curve::total(busy);
        runnable.values = (0..runnable.values.len())
            .map(|step| Some(runnable.values[step]? + busy.at(runnable.middle_of(step))?))
            .collect();
        Ok(runnable)
    }

    pub fn placements(&self) -> &'a [Placement] {
        self.evidence.detail.as_ref().map_or(&[], |detail| &detail.placements)
    }

    /// The job's CPUs on this node. With no allocation, all that it was free to use.
    pub fn cpus_on(&self, placement: &Placement) -> u32 {
        let confined = self.job.used.nodes.iter().find(|node| node.host == placement.host);
        let equal_share = self.cpus().ok().map(|cpus| cpus.div_ceil(self.nodes()));
        let own = confined.filter(|_| self.nodes() > 1).and_then(|node| node.cpus);
        own.or(equal_share).unwrap_or(placement.hwthreads.len() as u32)
    }
}

/// The share of its life in which a thread ran or waited to.
pub fn load(thread: &Thread) -> f64 {
    let life = thread.last_seen.saturating_sub(thread.first_seen).nonzero();
    life.map_or(0.0, |life| (wanted(thread) / life).min(1.0))
}
