//! The processes over the CPU-time limit on login nodes, as far as somebody may see them.

use jiff::Timestamp;
use jobgauge_model::{LoginNode, NodeSnapshot, Text};
use jobgauge_monitor::{Monitor, is_fresh};
use jobgauge_store::{Principal, Role};

use crate::Failure;

pub struct Watched {
    pub cluster: Text,
    pub host: Text,
    pub seen: Timestamp,
    /// Its agent has stopped reporting, so the processes are those of `seen`.
    pub is_silent: bool,
    pub login: LoginNode,
}

/// Staff see everybody's processes, and other people their own.
pub fn all(monitor: &Monitor, principal: &Principal) -> Result<Vec<Watched>, Failure> {
    if matches!(principal.role, Role::Node | Role::Scheduler) {
        return Err(Failure::forbidden("processes on login nodes are shown to people only"));
    }
    let (now, mut nodes) = (Timestamp::now(), Vec::new());
    for cluster in monitor.store.catalogue.clusters()? {
        let snapshots =
            monitor.store.samples.node_snapshots(&cluster.name, now.as_millisecond())?;
        nodes.extend(snapshots.iter().filter_map(|node| Watched::new(&cluster.name, node, now)));
    }
    for node in nodes.iter_mut().filter(|_| !principal.is_staff()) {
        node.login.over_limit.retain(|process| process.user == principal.name);
        node.login.left_out = 0;
    }
    Ok(nodes)
}

impl Watched {
    /// `None` if it is no login node.
    pub fn new(cluster: &str, snapshot: &NodeSnapshot, now: Timestamp) -> Option<Self> {
        Some(Self {
            login: snapshot.login.as_deref()?.clone(),
            cluster: cluster.into(),
            host: snapshot.host.clone(),
            seen: Timestamp::from_millisecond(snapshot.at).ok()?,
            is_silent: !is_fresh(snapshot, now.as_millisecond()),
        })
    }
}
