//! What `queue` and `nodes` print.

use std::io::{self, Write};

use jobgauge_model::{self as model, Offer, Queued, Standing, Text};
use serde::Serialize;

use super::job::{Efficiency, Resources};
use super::{Number, SCHEMA, Time, bytes, seconds, write_document};
use crate::free::{Free, memory_per_cpu};
use crate::wording;

pub fn write_queue(out: &mut dyn Write, entries: &[(Queued, model::Efficiency)]) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        jobs: Vec<Job<'a>>,
    }
    let jobs = entries.iter().map(Job::from).collect();
    write_document(out, &Document { schema: SCHEMA, jobs })
}

pub fn write_nodes(out: &mut dyn Write, nodes: &[Offer]) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        nodes: Vec<Node<'a>>,
    }
    let nodes = nodes.iter().map(Node::from).collect();
    write_document(out, &Document { schema: SCHEMA, nodes })
}

#[derive(Serialize)]
struct Job<'a> {
    id: &'a str,
    name: Option<&'a str>,
    user: Option<&'a str>,
    project: Option<&'a str>,
    partition: Option<&'a str>,
    state: &'static str,
    /// `running`, `waiting` or `blocked`.
    standing: &'static str,
    /// It never starts unless somebody steps in.
    stuck: bool,
    reason: Option<&'a str>,
    submit: Option<Time>,
    start: Option<Time>,
    expected_start: Option<Time>,
    elapsed_s: Option<Number>,
    hosts: Option<String>,
    allocated: Resources,
    efficiency: Efficiency,
}

impl<'a> From<&'a (Queued, model::Efficiency)> for Job<'a> {
    fn from((queued, efficiency): &'a (Queued, model::Efficiency)) -> Self {
        let job = &queued.job;
        Self {
            id: &job.id,
            name: job.name.as_deref(),
            user: job.user.as_deref(),
            project: job.project.as_deref(),
            partition: job.partition.as_deref(),
            state: job.state.id(),
            standing: wording::standing(queued),
            stuck: queued.standing == Standing::Stuck,
            reason: wording::why_it_waits(job),
            submit: job.submit.map(Time),
            start: job.start.map(Time),
            expected_start: queued.expected_start.map(Time),
            elapsed_s: seconds(job.elapsed),
            hosts: job.hosts.as_ref().map(ToString::to_string),
            allocated: (&job.allocated).into(),
            efficiency: (*efficiency).into(),
        }
    }
}

#[derive(Serialize)]
struct Node<'a> {
    host: &'a str,
    state: &'static str,
    reason: Option<&'a str>,
    partitions: &'a [Text],
    cpus: Option<u32>,
    cpus_free: Option<u32>,
    mem_bytes: Option<u64>,
    mem_per_cpu_bytes: Option<u64>,
    mem_free_bytes: Option<u64>,
    gpus: Option<u32>,
    gpus_free: Option<u32>,
    gpu_model: Option<&'a str>,
    load: Option<Number>,
    features: &'a [Text],
}

impl<'a> From<&'a Offer> for Node<'a> {
    fn from(node: &'a Offer) -> Self {
        let (status, free) = (&node.status, Free::of(node));
        Self {
            host: &status.host,
            state: status.state.id(),
            reason: status.reason.as_deref(),
            partitions: &status.partitions,
            cpus: status.cpus,
            cpus_free: free.cpus,
            mem_bytes: bytes(status.memory),
            mem_per_cpu_bytes: bytes(memory_per_cpu(node)),
            mem_free_bytes: bytes(free.memory),
            gpus: status.gpus,
            gpus_free: free.gpus,
            gpu_model: node.gpu_model.as_deref(),
            load: status.load.map(Number),
            features: &node.features,
        }
    }
}
