//! Gives a collector's samples their meaning, with what ClusterCockpit's files and adapter have said.

use jobgauge_clustercockpit::{Cluster, Collected, Converter, Placement, number_of};
use jobgauge_model::{Evidence, Job, Metric, NodeSpec, Source, Timeline};

use crate::nodes::{cluster_of, has_whole_nodes, hosts_of};
use crate::{Monitor, Result};

impl Monitor {
    /// Turns what a collector wrote of a node with so many CPUs into our metrics.
    pub fn convert_collected(
        &self,
        timelines: &mut Vec<Timeline>,
        (cluster, host): (&str, &str),
        cpus: Option<u32>,
    ) -> Result<Option<Collected>> {
        let names = &self.config.clustercockpit.metrics;
        let is_known = |line: &Timeline| matches!(&line.metric, Metric::Other { name, .. } if names.knows(name));
        if !timelines.iter().any(is_known) {
            return Ok(None);
        }
        let cluster = self.description(cluster)?;
        let node_threads = cpus.or_else(|| threads_of(cluster.as_ref()?.spec_of(host)?));
        Ok(Converter { names, cluster: cluster.as_ref(), node_threads }.convert(timelines))
    }

    /// Converts a run's timelines and, if it is being judged, takes its figures from them.
    pub(crate) fn add_collected(&self, evidence: &mut Evidence, is_judged: bool) -> Result<()> {
        let Evidence { job, node, timelines, .. } = evidence;
        // Its archive's reader has done so.
        if job.source == Source::ClusterCockpit {
            return Ok(());
        }
        let is_whole = has_whole_nodes(job, node.as_deref());
        let each = || job.allocated.cpus?.checked_div(job.allocated.nodes?).filter(|_| is_whole);
        let cpus = (node.as_deref().and_then(threads_of))
            .or_else(|| threads_of(&self.config.policy.settings(job).node))
            .or_else(each);
        let host = hosts_of(job).next().unwrap_or_default();
        let collected = self.convert_collected(timelines, (cluster_of(job), &host), cpus)?;
        if let Some(collected) = collected.filter(|_| is_judged) {
            collected.measure(evidence, is_whole);
        }
        Ok(())
    }

    /// Adds what the cluster's `cluster.json` says of a run's first node.
    pub(crate) fn described(&self, spec: Option<NodeSpec>, job: &Job) -> Result<Option<NodeSpec>> {
        let (cluster, host) = (self.description(cluster_of(job))?, hosts_of(job).next());
        let described = cluster.as_ref().zip(host).and_then(|(it, host)| it.spec_of(&host));
        Ok(match (spec, described) {
            // A scheduler's count of cores may include their threads.
            (Some(own), Some(described)) if own.cores.is_some() => {
                Some(NodeSpec { threads_per_core: own.threads_per_core, ..own.or(described) })
            }
            (own, Some(described)) => Some(own.unwrap_or_default().or(described)),
            (own, None) => own,
        })
    }

    pub(crate) fn description(&self, cluster: &str) -> Result<Option<Cluster>> {
        Ok(self.store.catalogue.cluster_description(cluster)?.and_then(|it| Cluster::parse(&it)))
    }

    /// `None` unless the run was announced with `start_job`.
    pub fn placement(&self, job: &Job) -> Result<Option<Placement>> {
        let Some(number) = number_of(job).filter(|_| job.start.is_some()) else { return Ok(None) };
        let stored = self.store.catalogue.placement(cluster_of(job), number, job.start)?;
        let placement = stored.and_then(|json| Placement::from_json(&json));
        Ok(match self.config.clustercockpit.use_hwthreads {
            true => placement,
            false => placement.map(Placement::without_hwthreads),
        })
    }
}

pub fn threads_of(node: &NodeSpec) -> Option<u32> {
    node.cores?.checked_mul(node.threads_per_core.unwrap_or(1))
}
