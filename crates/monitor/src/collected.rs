//! Gives a collector's samples their meaning, with what ClusterCockpit's files and adapter have said.

use jobgauge_clustercockpit::{Cluster, Converter, Placement, number_of, threads_of};
use jobgauge_model::{Evidence, Job, Metric, NodeSpec, Source, Timeline};
use jobgauge_store::Run;

use crate::nodes::{cluster_of, has_whole_nodes, hosts_of};
use crate::{Monitor, Result};

impl Monitor {
    /// Turns what a collector wrote of a node with so many CPUs into our metrics.
    pub fn convert_collected(
        &self,
        timelines: &mut Vec<Timeline>,
        (cluster, host): (&str, &str),
        cpus: Option<u32>,
    ) -> Result<()> {
        if has_others(timelines) {
            let cluster = self.description(cluster)?;
            self.converter(cluster.as_ref(), host, cpus).convert(timelines);
        }
        Ok(())
    }

    /// Converts a run's timelines and, if it is being judged, takes its figures from them.
    pub(crate) fn add_collected(&self, run: &mut Run, is_judged: bool) -> Result<()> {
        if !has_others(&run.evidence.timelines) {
            return Ok(());
        }
        let folder = self.imported_folder(run)?;
        let Evidence { job, node, timelines, .. } = &mut run.evidence;
        let is_whole = has_whole_nodes(job, node.as_deref());
        let each = || job.allocated.cpus?.checked_div(job.allocated.nodes?).filter(|_| is_whole);
        let cpus = (node.as_deref().and_then(threads_of))
            .or_else(|| threads_of(&self.config.policy.settings(job).node))
            .or_else(each);
        let (cluster, host) = (self.description(cluster_of(job))?, hosts_of(job).next());
        let converter = self.converter(cluster.as_ref(), &host.unwrap_or_default(), cpus);
        if let Some(folder) = folder {
            converter.merge(timelines, &folder.converted);
        }
        // What an archive's reader has left as written stays so.
        if job.source != Source::ClusterCockpit
            && let Some(collected) = converter.convert(timelines).filter(|_| is_judged)
        {
            collected.measure(&mut run.evidence, is_whole);
        }
        Ok(())
    }

    fn converter<'a>(
        &'a self,
        cluster: Option<&'a Cluster>,
        host: &str,
        cpus: Option<u32>,
    ) -> Converter<'a> {
        let node_threads = cpus.or_else(|| threads_of(cluster?.spec_of(host)?));
        Converter { names: &self.config.clustercockpit.metrics, cluster, node_threads }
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
        Ok(self.store.catalogue.cluster_description(cluster)?.and_then(Cluster::parse))
    }

    pub(crate) fn descriptions(&self) -> Result<Vec<Cluster>> {
        let texts = self.store.catalogue.cluster_descriptions()?;
        Ok(texts.into_iter().filter_map(Cluster::parse).collect())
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

fn has_others(timelines: &[Timeline]) -> bool {
    timelines.iter().any(|line| matches!(line.metric, Metric::Other { .. }))
}
