//! A cluster at this moment.

use askama::Template;
use jiff::Timestamp;
use jobgauge_model::{NodeSnapshot, NodeState, NodeStatus, State, count, decimal, percent};
use jobgauge_monitor::{Load, Monitor};
use jobgauge_store::{Cluster, Principal};

use crate::Failure;
use crate::pages::list::row::in_state;

/// It displays as a bar of all the cores, with a legend.
#[derive(Template)]
#[template(path = "cluster/usage.html")]
pub struct Usage {
    pub cluster: Cluster,
    pub nodes: Vec<NodeStatus>,
    pub snapshots: Vec<NodeSnapshot>,
    pub load: Load,
    /// Of the jobs in the visitor's sight.
    pub running: u64,
    pub waiting: u64,
}

impl Usage {
    pub fn read(
        monitor: &Monitor,
        principal: &Principal,
        cluster: &Cluster,
        now: Timestamp,
    ) -> Result<Self, Failure> {
        let (store, now) = (&monitor.store, now.as_millisecond());
        let nodes = store.catalogue.nodes(&cluster.name)?;
        let snapshots = store.samples.node_snapshots(&cluster.name, now)?;
        let counts = store.catalogue.counts(&principal.sight(), Some(&cluster.name))?;
        let running = in_state(&counts, State::Running);
        let waiting = store.catalogue.waiting(&principal.sight(), &cluster.name)?;
        let load = Load::of(&nodes, &snapshots, now);
        Ok(Self { cluster: cluster.clone(), nodes, snapshots, load, running, waiting })
    }

    pub fn has_login_nodes(&self) -> bool {
        self.snapshots.iter().any(|node| node.login.is_some())
    }

    /// `64 nodes · 8,192 cores · 32 GPUs`
    pub fn size(&self) -> String {
        let sum = |of: fn(&NodeStatus) -> Option<u32>| {
            self.nodes.iter().filter_map(of).map(u64::from).sum()
        };
        let sizes = [
            (self.nodes.len() as u64, "node"),
            (sum(|n| n.cpus), "core"),
            (sum(|n| n.gpus), "GPU"),
        ];
        let known = sizes.into_iter().filter(|size| size.0 > 0);
        known.map(|(number, noun)| count(number, noun).to_string()).collect::<Vec<_>>().join(" · ")
    }

    /// Each one's label, share and what that is a share of.
    fn shares(&self) -> Vec<(&'static str, String, &'static str)> {
        let gpus = |of: fn(&NodeStatus) -> Option<u32>| {
            let up = self.nodes.iter().filter(|node| node.state != NodeState::Down);
            up.filter_map(of).map(f64::from).reduce(|a, b| a + b)
        };
        let Load { in_service, allocated, busy, .. } = self.load;
        let shares = [
            ("Allocated", allocated, in_service, "of the cores are given to jobs"),
            ("Really used", busy, in_service, "of the cores are computing for jobs"),
            (
                "GPUs allocated",
                gpus(|n| n.gpus_allocated),
                gpus(|n| n.gpus),
                "of the GPUs are given to jobs",
            ),
        ];
        let share = |(label, part, whole, of): (_, Option<f64>, Option<f64>, _)| {
            Some((label, percent(part? / whole.filter(|whole| *whole > 0.0)?).to_string(), of))
        };
        shares.into_iter().filter_map(share).collect()
    }

    /// Each one's class, label and cores. Empty if the scheduler has not told of its nodes.
    fn parts(&self) -> Vec<(&'static str, &'static str, f64)> {
        let Load { in_service: Some(in_service), allocated: Some(allocated), busy, .. } = self.load
        else {
            return Vec::new();
        };
        let unallocated_on = |states: &[NodeState]| -> f64 {
            let nodes = self.nodes.iter().filter(|node| states.contains(&node.state));
            let rest = |node: &NodeStatus| match node.state {
                NodeState::Down => node.cpus,
                _ => Some(node.cpus?.saturating_sub(node.cpus_allocated.unwrap_or(0))),
            };
            nodes.filter_map(rest).map(f64::from).sum()
        };
        let closed = unallocated_on(&[NodeState::Drained, NodeState::Reserved]);
        let mut parts = match busy.map(|busy| busy.min(allocated).round()) {
            Some(busy) => {
                vec![("busy", "computing", busy), ("given", "allocated but idle", allocated - busy)]
            }
            None => vec![("given", "allocated", allocated)],
        };
        parts.push(("free", "free", in_service - allocated - closed));
        parts.push(("closed", "not available", closed + unallocated_on(&[NodeState::Down])));
        parts.retain(|part| part.2 > 0.0);
        parts
    }
}

#[test]
fn every_core_is_in_one_part_of_the_bar() {
    let node = |state, allocated, load| NodeStatus {
        state,
        cpus: Some(8),
        cpus_allocated: Some(allocated),
        load,
        ..NodeStatus::default()
    };
    let parts = |load| {
        let nodes = vec![
            node(NodeState::Mixed, 6, load),
            node(NodeState::Drained, 2, Some(2.0)),
            node(NodeState::Down, 8, None),
        ];
        let (cluster, snapshots, running, waiting) = Default::default();
        let usage =
            Usage { load: Load::of(&nodes, &[], 0), nodes, cluster, snapshots, running, waiting };
        usage.parts().iter().map(|part| format!("{} {}", part.2, part.1)).collect::<Vec<_>>()
    };
    assert_eq!(
        parts(Some(1.0)),
        ["3 computing", "5 allocated but idle", "2 free", "14 not available"]
    );
    assert_eq!(parts(None), ["8 allocated", "2 free", "14 not available"]);
}

#[test]
fn load_outside_jobs_hides_no_idle_cores() {
    let node = |allocated, load| NodeStatus {
        cpus: Some(4),
        cpus_allocated: Some(allocated),
        load: Some(load),
        ..NodeStatus::default()
    };
    let nodes = [node(4, 1.0), node(0, 3.7), node(1, 4.0)];
    let load = Load::of(&nodes, &[], 0);
    assert_eq!(
        (load.allocated, load.busy, load.busy_by_node[1]),
        (Some(5.0), Some(2.0), Some(3.7))
    );
}
