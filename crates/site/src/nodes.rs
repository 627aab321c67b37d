//! The nodes that a run was on.

use jobgauge_model::{Job, NodeSpec, Text, short_host};

/// As the agents name them.
pub fn hosts_of(job: &Job) -> impl Iterator<Item = Text> {
    job.hosts.iter().flat_map(|hosts| hosts.names()).map(|host| short_host(&host).into())
}

/// Whether the nodes' figures are the job's own.
pub fn has_whole_nodes(job: &Job, node: Option<&NodeSpec>) -> bool {
    let has_every_core = || {
        let (node, nodes) = (node?, job.allocated.nodes?);
        let of_node = u64::from(node.cores?) * u64::from(node.threads_per_core.unwrap_or(1));
        Some(u64::from(job.allocated.cpus?) >= of_node.saturating_mul(nodes.into()))
    };
    job.request.exclusive == Some(true) || has_every_core() == Some(true)
}
