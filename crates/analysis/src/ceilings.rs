//! What a node can do at most, as far as the run's own series bear its description out.

use jobgauge_model::{Evidence, Metric, NodeSpec, Seconds, Source, Timeline, mean};

use crate::case::{Case, Missing};
use crate::curve::{overall_mean, own_timeline};
use crate::statistics::Sample;

/// The best first. `FlopsAny` counts double precision twice, as does the peak that goes with it.
pub const FLOPS: [Metric; 4] =
    [Metric::FlopsAll, Metric::FlopsAny, Metric::FlopsDouble, Metric::FlopsSingle];

/// A benchmark's figure is no hard limit, but no real program beats it by this much.
const BEYOND_BELIEF: f64 = 1.25;
/// Of a run that is too short for whole minutes.
const WINDOWS: f64 = 12.0;

impl Case<'_> {
    /// One of the node's limits. Archives sometimes describe other hardware than a job ran on.
    pub fn ceiling(&self, figure: fn(&NodeSpec) -> Option<f64>) -> Result<f64, Missing> {
        let ceiling = self.node(figure).filter(|ceiling| *ceiling > 0.0);
        let ceiling =
            ceiling.ok_or(Missing("the node's limit for this is not known; see [node]"))?;
        // Single precision runs at twice the rate, and sites differ on which peak they state.
        let most_flops = self.node(|node| node.flops_simd).map(|peak| peak * 2.0);
        if exceeds(self.series(&[Metric::MemBandwidth]), self.node(|node| node.mem_bandwidth))
            || exceeds(flops(self.evidence), most_flops)
        {
            return Err(Missing("it ran faster than its nodes are said to be able to"));
        }
        Ok(ceiling)
    }
}

pub fn exceeds(timeline: Option<&Timeline>, limit: Option<f64>) -> bool {
    timeline.and_then(typical).zip(limit).is_some_and(|(rate, limit)| rate > limit * BEYOND_BELIEF)
}

/// The job's FLOP/s: a total, or else the precision in which it mostly computed.
pub fn flops(evidence: &Evidence) -> Option<&Timeline> {
    let [all, any, double, single] = FLOPS.each_ref().map(|metric| own_timeline(evidence, metric));
    let of_one_precision = || match double.zip(single) {
        Some((double, single)) => {
            Some(if overall_mean(single) > overall_mean(double) { single } else { double })
        }
        None => double.or(single),
    };
    all.or(any).or_else(of_one_precision)
}

/// The part of the node that a job on one node computed on, where that is known to be a part.
/// Each CPU is taken for a core, so that SMT errs towards too high a ceiling.
pub fn share_of_cores(evidence: &Evidence, site: &NodeSpec) -> Option<f64> {
    let job = &evidence.job;
    // The cores must be those that the rates were stated for.
    let own = evidence.node.as_deref().filter(|_| job.source != Source::Recording);
    let node = own.filter(|own| own.flops_simd.or(own.mem_bandwidth).is_some()).unwrap_or(site);
    let cores = f64::from(job.allocated.cpus?).max(job.busy_cores().unwrap_or(0.0));
    let share = cores / f64::from(node.cores?);
    (job.allocated.nodes.unwrap_or(1) == 1 && share > 0.0 && share < 1.0).then_some(share)
}

/// What is averaged into one value: a minute, or less in a short run. A program that reports its
/// own work does so in lumps, which single steps would show as spikes.
pub fn window(timeline: &Timeline) -> Seconds {
    (timeline.step * (timeline.steps() as f64 / WINDOWS)).min(Seconds::MINUTE).max(timeline.step)
}

/// The median over all nodes and windows, which start-up and checkpoints do not move.
pub fn typical(timeline: &Timeline) -> Option<f64> {
    let steps = ((window(timeline) / timeline.step).round() as usize).max(1);
    let windows = timeline.series.iter().flat_map(|series| series.values.chunks(steps));
    let means = windows.filter_map(|values| mean(values.iter().flatten().copied().map(f64::from)));
    Sample::new(means.collect()).median()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    #[test]
    fn lumps_of_work_are_evened_out() {
        let lumps = run().ran("12s").shaped(Metric::FlopsAll, &[[1.0, 1.0, 4.0].repeat(24)]);
        assert_eq!(flops(&lumps.evidence).and_then(typical), Some(2.0));
    }

    #[test]
    fn without_a_total_the_busier_precision_counts() {
        let double = run().shaped(Metric::FlopsDouble, &[vec![1.0; 4]]);
        let both = double.shaped(Metric::FlopsSingle, &[vec![9.0; 4]]);
        assert_eq!(flops(&both.evidence).map(|line| &line.metric), Some(&Metric::FlopsSingle));
    }
}
