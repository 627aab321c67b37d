//! An exported `cluster.json`: the site's own, and entries for whatever else the jobs have.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::{Metric, NodeSpec, Scope, Text, Unit, text};
use serde_json::{Value, json};

use super::Entry;
use super::data::Data;
use super::spelling::Spelling;
use crate::cluster::Cluster;
use crate::series::Aggregation;
use crate::timelines::scope_named;
use crate::unit::SplitUnit;

/// Keeps a record's absurd figure from becoming a list of that length.
const MOST_THREADS: u32 = 4096;
const USUAL_TIMESTEP: u32 = 60;
/// The key that marks an entry as made up from the jobs.
const MADE_UP: &str = "exportedBy";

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

    pub fn describe(mut self, name: &str, original: Option<&Cluster>) -> Value {
        let (mut metrics, mut kinds) = original.map(entries_of).unwrap_or_default();
        // ClusterCockpit refuses a cluster with no metric, or with no subcluster.
        if metrics.is_empty() && self.metrics.is_empty() {
            let busy = SeenMetric::new(Metric::CpuBusy, USUAL_TIMESTEP);
            self.metrics.insert(Spelling::usual(&Metric::CpuBusy).name, busy);
        }
        if kinds.is_empty() && self.kinds.is_empty() {
            self.kinds.insert(kind_name(&NodeSpec::default()), Kind::default());
        }
        let add = |entries: &mut Vec<Value>, entry: Value| {
            if entries.iter().all(|listed| listed["name"] != entry["name"]) {
                entries.push(entry);
            }
        };
        for (name, seen) in &self.metrics {
            add(&mut metrics, seen.describe(name, &self.kinds));
        }
        for (name, kind) in &self.kinds {
            add(&mut kinds, kind.describe(name));
        }
        json!({ "name": name, "metricConfig": metrics, "subClusters": kinds })
    }
}

/// The text of a `cluster.json` without what `export` made up, which says nothing of what
/// collectors send. `None` if nothing else is in it.
pub fn sites_own(cluster: Cluster) -> Option<String> {
    let mut file: Value = serde_json::from_str(&cluster.text).ok()?;
    let (mut all, mut own) = (0, 0);
    for list in ["metricConfig", "subClusters"] {
        if let Some(Value::Array(entries)) = file.get_mut(list) {
            all += entries.len();
            entries.retain(|entry| entry.get(MADE_UP).is_none());
            own += entries.len();
        }
    }
    if own == all { Some(cluster.text) } else { (own > 0).then(|| file.to_string()) }
}

/// Its metrics and its subclusters, with what version 3 demands of those of any version.
fn entries_of(cluster: &Cluster) -> (Vec<Value>, Vec<Value>) {
    let file: Value = serde_json::from_str(&cluster.text).unwrap_or_default();
    let listed = |key: &str| file[key].as_array().into_iter().flatten().filter(|it| it.is_object());
    let metric = |written: &Value| {
        let mut entry = written.clone();
        if let Some(unit) = written["unit"].as_str() {
            entry["unit"] = json!(SplitUnit::of(unit));
        }
        if written["timestep"].as_u64().is_none_or(|step| step == 0) {
            entry["timestep"] = USUAL_TIMESTEP.into();
        }
        let scope = written["scope"].as_str().and_then(scope_named);
        entry["scope"] = scope.unwrap_or(Scope::Node).id().into();
        entry
    };
    let kind = |written: &Value| {
        let name = written["name"].as_str()?;
        let spec = NodeSpec::clone(&cluster.kind_named(name)?.spec);
        let mut entry = Kind { spec, ..Kind::default() }.describe(name);
        let fields = entry.as_object_mut()?;
        fields.remove(MADE_UP);
        for (key, value) in written.as_object()? {
            // The first format's ceilings are bare numbers.
            let is_outdated = fields.get(key).is_some_and(Value::is_object) && !value.is_object();
            if !is_outdated && !value.is_null() {
                fields.insert(key.clone(), value.clone());
            }
        }
        Some(entry)
    };
    let kinds = listed("subClusters").chain(listed("partitions")).filter_map(kind);
    (listed("metricConfig").map(metric).collect(), kinds.collect())
}

impl SeenMetric {
    fn new(metric: Metric, timestep: u32) -> Self {
        Self { metric, finest: Scope::Node, timestep, peak: 0.0 }
    }

    /// We have no such thresholds. A `normal` above the `peak` says that this is only the highest
    /// value seen, and no limit of the nodes.
    fn describe(&self, name: &str, kinds: &BTreeMap<Text, Kind>) -> Value {
        let Spelling { unit, factor, .. } = Spelling::usual(&self.metric);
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
            MADE_UP: "jobgauge",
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
    fn describe(&self, name: &str) -> Value {
        let spec = &self.spec;
        let threads_per_core = spec.threads_per_core.unwrap_or(1).clamp(1, MOST_THREADS);
        let cores = spec.cores.unwrap_or(self.widest).clamp(1, MOST_THREADS / threads_per_core);
        let all: Vec<_> = (0..cores * threads_per_core).collect();
        let of_core = |core| (0..threads_per_core).map(|nth| core + nth * cores).collect::<Value>();
        let gpu =
            |id: u32| json!({ "id": id.to_string(), "type": "Nvidia GPU", "model": "unknown" });
        let ceiling = |base: &str, rate: Option<f64>| json!({ "unit": { "base": base, "prefix": "G" }, "value": rate.unwrap_or(0.0) / 1e9 });
        json!({
            "name": name,
            MADE_UP: "jobgauge",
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
        })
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
