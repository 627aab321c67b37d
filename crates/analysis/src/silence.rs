//! Nodes whose agent, collector or exporter said nothing for part of a run. Unknown is not idle.

use jobgauge_model::{Coverage, Evidence, Metric, Seconds, Series, Source, Timeline, short_host};

use crate::case::{Case, Missing};
use crate::curve::own_timeline;

/// Busy cores that a node's own daemons can account for.
const DAEMONS: f64 = 0.5;
/// Two measurements within this ratio tell of the same thing.
const AGREEMENT: f64 = 0.9;

impl Missing {
    pub const SILENT_NODES: Self = Self("not all of the job's nodes were watched");
}

/// Without every node's CPU time, accounting's total stands. Where even the series that there are
/// show work that it missed, the total is unknown.
pub fn settle(evidence: &mut Evidence) {
    let used = &evidence.job.used;
    let is_own_count = matches!(evidence.job.source, Source::Recording | Source::ClusterCockpit);
    let Some(line) = own_timeline(evidence, &Metric::CpuBusy) else { return };
    if is_own_count || used.nodes.iter().all(|node| node.cpu.is_some()) {
        return;
    }
    let above_daemons = |busy: f64| (busy - DAEMONS).max(0.0);
    let seen =
        line.step * line.series.iter().flat_map(Series::known).map(above_daemons).sum::<f64>();
    let misses_time = used.cpu.is_some_and(|recorded| recorded < seen * AGREEMENT);
    let misses_nodes = used.nodes_launched.is_some_and(|launched| working(line) > launched.max(1));
    if misses_time || misses_nodes {
        let used = &mut evidence.job.used;
        (used.cpu, used.user_cpu, used.system_cpu) = (None, None, None);
    }
}

impl Case<'_> {
    /// Whether its series stop, or have gaps, for too much of the run to call the node idle.
    pub fn fell_silent(&self, host: &str) -> bool {
        let Some(line) = self.watched_cpus() else { return false };
        let Some(coverage) = Coverage::new(self.job, line) else { return false };
        let series = line.series.iter().find(|it| short_host(&it.host) == short_host(host));
        coverage.is_too_little(series.map_or(Seconds::ZERO, |it| coverage.seen(it)))
    }

    /// Whether it was watched, but some node too little to know its CPU time.
    pub fn lacks_a_node(&self) -> bool {
        self.watched_cpus().is_some() && self.job.used.nodes.iter().any(|node| node.cpu.is_none())
    }

    /// For however long they were watched.
    pub fn nodes_seen_working(&self) -> u32 {
        self.watched_cpus().map_or(0, working)
    }

    /// A recording counts its CPU time to the end, whatever its series show.
    fn watched_cpus(&self) -> Option<&Timeline> {
        let line = self.series(&[Metric::CpuBusy, Metric::CpuLoad]);
        line.filter(|_| self.job.source != Source::Recording)
    }
}

fn working(line: &Timeline) -> u32 {
    line.series.iter().filter(|node| node.mean() > Some(DAEMONS)).count() as u32
}

#[cfg(test)]
mod tests {
    use jobgauge_model::NodeUsage;

    use super::*;
    use crate::testing::{Run, phases, run};

    /// The first of two nodes is busy, and the second is seen for so many of 100 steps.
    fn second_node(steps: usize, busy: f32, launched: Option<u32>) -> Run {
        let series = [vec![8.0; 100], phases(&[(steps, busy), (100 - steps, f32::NAN)])];
        let node = |(host, busy): (&str, Option<f32>)| NodeUsage {
            host: host.into(),
            cpu: busy.map(|busy| Seconds::HOUR * 4.0 * f64::from(busy)),
            ..NodeUsage::default()
        };
        let nodes = [("n1", Some(8.0)), ("n2", (steps >= 50).then_some(busy))].map(node);
        let run = run().nodes(2).shaped(Metric::CpuBusy, &series).busy(7.9);
        let mut run =
            run.with(|job| (job.used.nodes, job.used.nodes_launched) = (nodes.into(), launched));
        settle(&mut run.evidence);
        run
    }

    #[test]
    fn work_that_accounting_missed_leaves_the_cpu_time_unknown() {
        for (steps, launched) in [(5, Some(1)), (40, None), (40, Some(2))] {
            let verdict = second_node(steps, 8.0, launched).verdict();
            assert_eq!((verdict.efficiency.cpu, verdict.waste.core_hours), (None, None));
            assert_eq!(verdict.findings, []);
            let unchecked = verdict.not_checked.iter().find(|it| it.rule == "idle-nodes");
            assert_eq!(unchecked.unwrap().reason, Missing::SILENT_NODES.0);
        }
        second_node(5, 8.0, None).assert_quiet("idle-nodes");
    }

    #[test]
    fn a_node_is_called_idle_only_if_it_was_watched() {
        let summary = |steps| second_node(steps, 0.0, Some(1)).finding("idle-nodes").summary;
        assert_eq!(&*summary(90), "n2 did nothing");
        assert!(summary(60).starts_with("likely") && summary(20).starts_with("likely"));
        assert!(!second_node(60, 0.0, Some(2)).rules().contains(&"idle-nodes"));
    }
}
