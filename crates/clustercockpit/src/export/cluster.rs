//! The `cluster.json` that describes the exported jobs of one cluster.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::{Metric, NodeSpec, Scope, Text, Unit, text};
use serde_json::{Value, json};

use super::Entry;
use super::data::{Data, name_of, unit_of};
use crate::timelines::Aggregation;

/// Keeps a record's absurd figure from becoming a list of that length.
const MOST_THREADS: u32 = 4096;
const USUAL_TIMESTEP: u32 = 60;

#[derive(Default)]
pub struct Seen {
    metrics: BTreeMap<Text, SeenMetric>,
    kinds: BTreeMap<Text, Kind>,
}

struct SeenMetric {
    metric: Metric,
    finest: Scope,
    timestep: u32,
    peak: f64,
}

#[derive(Default)]
struct Kind {
    spec: NodeSpec,
    hosts: BTreeSet<Text>,
    /// The most CPUs that a job had on one node.
    widest: u32,
}

/// The subcluster of such nodes.
pub fn kind_name(node: &NodeSpec) -> Text {
    let by_size = || node.cores.map_or("nodes".into(), |cores| text!("cores{cores}"));
    node.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(by_size)
}

impl Seen {
    pub fn add(&mut self, Entry { evidence, node, .. }: &Entry, data: &Data) {
        let (job, kind) = (&evidence.job, self.kinds.entry(kind_name(node)).or_default());
        kind.spec = kind.spec.or(node);
        kind.hosts.extend(job.hosts.iter().flat_map(|hosts| hosts.names()));
        let width = job.allocated.cpus.unwrap_or(0) / job.allocated.nodes.unwrap_or(1).max(1);
        kind.widest = kind.widest.max(width);
        for (name, scopes) in &data.0 {
            for scoped in scopes.values() {
                let first = || SeenMetric::new(scoped.metric.clone(), scoped.timestep);
                let seen = self.metrics.entry(name.clone()).or_insert_with(first);
                seen.finest = seen.finest.max(scoped.scope);
                seen.peak = seen.peak.max(scoped.statistics().max);
            }
        }
    }

    /// The subclusters of the `original` keep their nodes and topology.
    pub fn describe(mut self, name: &str, original: Option<&str>) -> Value {
        // ClusterCockpit refuses a cluster with no metric.
        let busy = || SeenMetric::new(Metric::CpuBusy, USUAL_TIMESTEP);
        self.metrics.entry(name_of(&Metric::CpuBusy)).or_insert_with(busy);
        let original: Value =
            original.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let known = |name: &str| {
            let mut listed = original.get("subClusters")?.as_array()?.iter();
            listed.find(|kind| kind["name"] == name)
        };
        let kinds = self.kinds.iter().map(|(name, kind)| kind.describe(name, known(name)));
        let metrics = self.metrics.iter().map(|(name, seen)| seen.describe(name, &self.kinds));
        json!({
            "name": name,
            "exportedBy": "jobgauge",
            "metricConfig": metrics.collect::<Value>(),
            "subClusters": kinds.collect::<Value>(),
        })
    }
}

impl SeenMetric {
    fn new(metric: Metric, timestep: u32) -> Self {
        Self { metric, finest: Scope::Node, timestep, peak: 0.0 }
    }

    /// We have no such thresholds. A `normal` above the `peak` says that this is only the highest
    /// value seen, and no limit of the nodes.
    fn describe(&self, name: &str, kinds: &BTreeMap<Text, Kind>) -> Value {
        let (unit, factor) = unit_of(&self.metric);
        let limit = |Kind { spec, .. }: &Kind| match self.metric {
            Metric::MemUsed => spec.memory.map(|size| size.0 as f64),
            Metric::MemBandwidth => spec.mem_bandwidth,
            _ => matches!(self.metric.unit(), Unit::Cores | Unit::Fraction).then_some(1.0),
        };
        let limit = kinds.values().filter_map(limit).reduce(f64::max).map(|it| it * factor);
        let peak = limit.unwrap_or(self.peak.ceil().max(1.0));
        let adds_up = Aggregation::of(&self.metric) == Aggregation::Sum;
        json!({
            "name": name,
            "unit": unit,
            "scope": self.finest.id(),
            "aggregation": if adds_up { "sum" } else { "avg" },
            "timestep": self.timestep,
            "peak": peak,
            "normal": if limit.is_some() { peak } else { peak + 1.0 },
            "caution": 0,
            "alert": 0,
        })
    }
}

impl Kind {
    fn describe(&self, name: &str, original: Option<&Value>) -> Value {
        let spec = &self.spec;
        let threads_per_core = spec.threads_per_core.unwrap_or(1).clamp(1, MOST_THREADS);
        let cores = spec.cores.unwrap_or(self.widest).clamp(1, MOST_THREADS / threads_per_core);
        let all: Vec<_> = (0..cores * threads_per_core).collect();
        let of_core = |core| (0..threads_per_core).map(|nth| core + nth * cores).collect::<Value>();
        let gpu =
            |id: u32| json!({ "id": id.to_string(), "type": "Nvidia GPU", "model": "unknown" });
        let ceiling = |base: &str, rate: Option<f64>| json!({ "unit": { "base": base, "prefix": "G" }, "value": rate.unwrap_or(0.0) / 1e9 });
        let mut kind = json!({
            "name": name,
            "nodes": self.host_list(),
            "processorType": spec.processor.as_deref().unwrap_or("unknown"),
            "socketsPerNode": 1,
            "coresPerSocket": cores,
            "threadsPerCore": threads_per_core,
            "flopRateScalar": ceiling("F/s", spec.flops_scalar),
            "flopRateSimd": ceiling("F/s", spec.flops_simd),
            "memoryBandwidth": ceiling("B/s", spec.mem_bandwidth),
            "topology": {
                "node": all,
                "socket": [all],
                "memoryDomain": [all],
                "core": (0..cores).map(of_core).collect::<Value>(),
                "accelerators": (0..spec.gpus.unwrap_or(0).min(MOST_THREADS)).map(gpu).collect::<Value>(),
            },
        });
        for key in ["nodes", "socketsPerNode", "coresPerSocket", "threadsPerCore", "topology"] {
            if let Some(value) = original.and_then(|original| original.get(key)) {
                kind[key] = value.clone();
            }
        }
        kind
    }

    /// One name that ClusterCockpit cannot parse would keep it from starting.
    fn host_list(&self) -> String {
        let is_plain = |host: &Text| {
            !host.starts_with('-') && host.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-')
        };
        if self.hosts.is_empty() || !self.hosts.iter().all(is_plain) {
            return "*".into();
        }
        self.hosts.iter().map(Text::as_str).collect::<Vec<_>>().join(",")
    }
}
