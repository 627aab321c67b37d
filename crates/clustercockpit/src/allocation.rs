//! What part of each node was the job's, and so which measurements describe it.

use std::collections::BTreeMap;

use jobgauge_model::{Describes, Job, Scope, Text, short_host};

use crate::cluster::{Hardware, threads_of};
use crate::meta::Meta;

pub struct Allocation {
    pub node_count: Option<u32>,
    pub cpus: Option<u32>,
    pub gpus: Option<u32>,
    pub exclusive: bool,
    /// The hardware threads of a whole node.
    pub node_threads: Option<u32>,
    /// By short host name.
    parts: BTreeMap<Text, Part>,
}

/// The job's part of one node.
#[derive(Default)]
pub struct Part {
    pub host: Text,
    pub cpus: Option<u32>,
    /// How many hardware threads the record lists; 0 means that the whole node was measured.
    listed_threads: u32,
    listed_gpus: u32,
}

impl Allocation {
    pub fn new(meta: &Meta, hardware: Option<Hardware>) -> Self {
        let spec = hardware.filter(|hardware| !hardware.in_doubt).map(|known| &known.kind.spec);
        let node_cores = spec.and_then(|spec| spec.cores);
        let node_threads = spec.and_then(|spec| threads_of(spec));

        let mut parts = BTreeMap::<Text, Part>::new();
        for node in meta.nodes() {
            let part = parts.entry(short_host(&node.hostname).into()).or_default();
            part.host = node.hostname.clone();
            part.listed_threads += node.hwthreads.as_ref().map_or(0, Vec::len) as u32;
            part.listed_gpus += node.accelerators.as_ref().map_or(0, Vec::len) as u32;
        }
        let fewest_threads = parts.values().filter_map(|part| positive(part.listed_threads)).min();
        let lists_all = parts.values().all(|part| part.listed_threads > 0);
        let fills_nodes = lists_all && node_threads.is_some() && fewest_threads >= node_threads;
        let leaves_cores = fewest_threads.zip(node_cores).is_some_and(|(own, all)| own < all);
        let exclusive = fills_nodes || meta.says_exclusive().unwrap_or(!leaves_cores);

        let node_count = meta.num_nodes.and_then(positive).or(positive(parts.len() as u32));
        let listed = parts.values().map(|part| part.listed_threads).sum::<u32>();
        let listed = positive(listed).filter(|_| lists_all);
        let whole_nodes = || node_threads?.checked_mul(node_count?).filter(|_| exclusive);
        let cpus = meta.num_hwthreads.and_then(positive).or(listed).or_else(whole_nodes);
        for part in parts.values_mut() {
            // Slurm's adapter lists cores, where the total counts threads.
            let (own, of) = match listed {
                Some(listed) => (part.listed_threads, Some(listed)),
                None => (1, node_count.filter(|nodes| exclusive || *nodes == 1)),
            };
            let share = |(cpus, of)| u64::from(cpus) * u64::from(own) / u64::from(of);
            part.cpus = cpus.zip(of).and_then(|both| positive(share(both) as u32));
        }

        let listed_gpus = positive(parts.values().map(|part| part.listed_gpus).sum());
        let none_fitted = spec.and_then(|spec| spec.gpus).filter(|gpus| *gpus == 0);
        let gpus = meta.num_acc.and_then(positive).or(listed_gpus).or(meta.num_acc).or(none_fitted);
        Self { node_count, cpus, gpus, exclusive, node_threads, parts }
    }

    /// For a job that did not come from an archive. `threads_on` tells how many of a shared node's
    /// hardware threads were measured for it.
    pub fn of_job(job: &Job, exclusive: bool, threads_on: impl Fn(&str) -> u32) -> Self {
        let hosts = || job.hosts.iter().flat_map(|hosts| hosts.names());
        let node_count =
            job.allocated.nodes.and_then(positive).or(positive(hosts().count() as u32));
        let cpus = job.allocated.cpus;
        let even = cpus.zip(node_count.filter(|nodes| exclusive || *nodes == 1));
        let part = |host: Text| {
            let host = Text::from(short_host(&host));
            let cpus = even.map_or_else(|| threads_on(&host), |(cpus, nodes)| cpus / nodes);
            (host.clone(), Part { host, cpus: positive(cpus), ..Part::default() })
        };
        let parts = hosts().map(part).collect();
        Self { node_count, cpus, gpus: job.allocated.gpus, exclusive, node_threads: None, parts }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.values()
    }

    pub fn part(&self, host: &str) -> Option<&Part> {
        self.parts.get(short_host(host))
    }

    /// Whose figures a metric gives, if it is measured at `native`. ClusterCockpit picks the job's
    /// threads and GPUs where the record lists them, but takes sockets and nodes whole.
    pub fn describes(&self, native: Scope) -> Describes {
        let is_picked = match native {
            Scope::Core | Scope::Hwthread => self.parts().all(|part| part.listed_threads > 0),
            Scope::Accelerator => self.parts().any(|part| part.listed_gpus > 0),
            Scope::Node | Scope::Socket | Scope::MemoryDomain => false,
        };
        if self.exclusive || is_picked { Describes::Job } else { Describes::SharedNode }
    }

    /// How many hardware threads a node's mean of a metric measured at `native` is taken over.
    pub fn threads_measured(&self, part: &Part, native: Scope) -> Option<u32> {
        let listed = positive(part.listed_threads);
        let listed = listed.filter(|_| matches!(native, Scope::Core | Scope::Hwthread));
        listed.and(part.cpus).or(self.node_threads).or(part.cpus.filter(|_| self.exclusive))
    }
}

fn positive(count: u32) -> Option<u32> {
    (count > 0).then_some(count)
}
