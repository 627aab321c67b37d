//! A cluster's own series: how much of it was in service, allocated and really used.

use foldhash::HashMap;
use jobgauge_model::{
    Channel, Delivery, Frame, Metric, Millis, NodeSnapshot, NodeState, NodeStatus, Scope, State,
    Text, Update,
};
use jobgauge_store::tasks_in;

use crate::{Monitor, Result};

/// A snapshot counts for this many of its agent's intervals, and for a minute at least.
const FRESH_FOR_INTERVALS: f64 = 3.0;
/// Unless this share of the allocated cores was measured, their sum would look like waste.
const LEAST_MEASURED: f64 = 0.9;

/// A cluster's cores at one instant.
pub struct Load {
    pub in_service: Option<f64>,
    pub allocated: Option<f64>,
    /// No node counts for more than it has allocated, or load outside jobs would hide idle cores.
    pub busy: Option<f64>,
    /// In the nodes' order, with load outside jobs.
    pub busy_by_node: Vec<Option<f64>>,
}

impl Load {
    pub fn of(nodes: &[NodeStatus], snapshots: &[NodeSnapshot], at: Millis) -> Self {
        let by_agents: HashMap<_, _> = (snapshots.iter().filter(|one| is_fresh(one, at)))
            .filter_map(|snapshot| Some((&snapshot.host, snapshot.busy_cores?)))
            .collect();
        let busy = |node: &NodeStatus| {
            // The load also counts threads that wait for a core.
            let busy = by_agents.get(&node.host).copied().or(node.load)?;
            let most = node.cpus.map_or(f64::MAX, f64::from);
            (node.state != NodeState::Down).then_some(busy.min(most))
        };
        let in_jobs =
            |node: &NodeStatus| Some(busy(node)?.min(allocated(node).unwrap_or(f64::MAX)));
        let all = sum(nodes.iter().map(allocated));
        let measured = sum(nodes.iter().map(|node| busy(node).and(allocated(node))));
        let is_telling = measured.unwrap_or(0.0) >= all.unwrap_or(0.0) * LEAST_MEASURED;
        Self {
            in_service: sum(nodes.iter().map(in_service)),
            allocated: all,
            busy: sum(nodes.iter().map(in_jobs)).filter(|total| total.is_finite() && is_telling),
            busy_by_node: nodes.iter().map(busy).collect(),
        }
    }
}

/// Whether it still describes its node at this time.
pub fn is_fresh(snapshot: &NodeSnapshot, at: Millis) -> bool {
    // A snapshot carries the time of its node's clock.
    let at = at.saturating_add((snapshot.clock_offset.unwrap_or_default() * 1e3) as i64);
    at.abs_diff(snapshot.at) as f64 <= (snapshot.interval.0 * FRESH_FOR_INTERVALS).max(60.0) * 1e3
}

impl Monitor {
    /// `None` if the update tells nothing of it.
    pub(super) fn load_of(&self, update: &Update) -> Result<Option<Delivery>> {
        let at = update.at.as_millisecond();
        let waiting = update.jobs.iter().filter(|job| job.state == State::Pending);
        let waiting = waiting.map(tasks_in).sum::<u64>() as f64;
        let mut figures = vec![(Metric::JobsPending, update.has_whole_queue.then_some(waiting))];
        if let Some(nodes) = &update.nodes {
            let snapshots = self.store.samples.node_snapshots(&update.cluster, at)?;
            let load = Load::of(nodes, &snapshots, at);
            figures.extend([
                (Metric::CpuTotal, load.in_service),
                (Metric::CpuAllocated, load.allocated),
                (Metric::CpuBusy, load.busy),
            ]);
        }
        let known = figures
            .into_iter()
            .filter_map(|(metric, value)| Some((Channel::of(&metric, Scope::Node, None), value?)));
        let (channels, values): (Vec<_>, Vec<_>) = known.unzip();
        let frame =
            Frame { host: Text::default(), job: None, at, channels: channels.into(), values };
        Ok((!frame.values.is_empty()).then(|| Delivery {
            cluster: update.cluster.clone(),
            frames: vec![frame],
            ..Delivery::default()
        }))
    }
}

fn in_service(node: &NodeStatus) -> Option<f64> {
    if node.state == NodeState::Down { Some(0.0) } else { node.cpus.map(f64::from) }
}

fn allocated(node: &NodeStatus) -> Option<f64> {
    if node.state == NodeState::Down { Some(0.0) } else { node.cpus_allocated.map(f64::from) }
}

fn sum(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    values.flatten().reduce(|sum, value| sum + value)
}

#[test]
fn a_node_with_a_slow_clock_is_still_heard() {
    let slow = NodeSnapshot { at: 0, clock_offset: Some(-3600.0), ..NodeSnapshot::default() };
    assert_eq!([3_610_000, 3_700_000].map(|now| is_fresh(&slow, now)), [true, false]);
}
