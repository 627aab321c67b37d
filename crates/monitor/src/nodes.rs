//! What is known of the nodes that a run was on.

use jiff::Timestamp;
use jobgauge_model::{Job, NodeSpec, Scheduler};
pub use jobgauge_site::{has_whole_nodes, hosts_of};
use jobgauge_store::Store;

use crate::{DEFAULT_CLUSTER, Result};

pub fn cluster_of(job: &Job) -> &str {
    job.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER)
}

/// A run's first node: what the scheduler shares out, and what only its agent knows.
pub fn first_node(store: &Store, job: &Job, now: Timestamp) -> Result<Option<NodeSpec>> {
    let (cluster, Some(host)) = (cluster_of(job), hosts_of(job).next()) else {
        return Ok(None);
    };
    let seen =
        store.samples.node_snapshot(cluster, &host, job.end.unwrap_or(now).as_millisecond())?;
    let mut spec = seen.map(|snapshot| snapshot.spec).unwrap_or_default();
    // Slurm counts hardware threads as CPUs; the other schedulers' slots are mostly cores.
    let counts_threads = job.scheduler == Some(Scheduler::Slurm);
    spec.threads_per_core.take_if(|_| !counts_threads);
    if let Some(status) = store.catalogue.node(cluster, &host)? {
        if let Some(cpus) = status.cpus {
            let threads = status.threads_per_core.filter(|threads| counts_threads && *threads > 0);
            (spec.cores, spec.threads_per_core) = (Some(cpus / threads.unwrap_or(1)), threads);
        }
        (spec.memory, spec.gpus) = (status.memory.or(spec.memory), status.gpus.or(spec.gpus));
    }
    Ok(Some(spec).filter(|spec| *spec != NodeSpec::default()))
}
