//! `cluster.json`: the kinds of node, and how each metric is measured.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use jobgauge_model::{Bytes, HostList, Metric, NodeSpec, Reading, Text, Unit, short_host};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::meta::Meta;
use crate::series::Aggregation;
use crate::unit::WrittenUnit;
use crate::{file, names};

/// A share that stays below this may be a fraction.
pub const ABOUT_ONE: f64 = 1.5;

pub struct Cluster {
    pub name: Text,
    metrics: Vec<MetricConfig>,
    kinds: Vec<NodeKind>,
    /// The file that says all this.
    pub text: String,
}

/// A subcluster.
pub struct NodeKind {
    pub spec: Arc<NodeSpec>,
    /// `None` if the file does not list them.
    hosts: Option<HashSet<Text>>,
}

#[derive(Clone, Copy)]
pub struct Hardware<'a> {
    pub kind: &'a NodeKind,
    /// The job names this kind of node, but ran on hosts that the file does not count among it.
    pub in_doubt: bool,
}

impl Cluster {
    pub fn read(path: &Path, reading: &mut Reading) -> Option<Self> {
        let text = file::read_text(path, reading)?;
        Some(Self::new(file::parse(&text, path, reading)?, text))
    }

    pub fn parse(text: String) -> Option<Self> {
        Some(Self::new(serde_json::from_str(&text).ok()?, text))
    }

    fn new(ClusterFile { name, metric_config, sub_clusters }: ClusterFile, text: String) -> Self {
        let kinds = sub_clusters.iter().map(|sub| sub.kind(&metric_config)).collect();
        Self { name, metrics: metric_config, kinds, text }
    }

    pub fn spec_of(&self, host: &str) -> Option<&NodeSpec> {
        self.kind_of(Some(short_host(host))).map(|kind| &*kind.spec)
    }

    fn kind_of(&self, host: Option<&str>) -> Option<&NodeKind> {
        let listing = self.kinds.iter().find(|kind| kind.lists(host) == Some(true));
        listing.or_else(|| self.kinds.iter().find(|kind| kind.hosts.is_none()))
    }

    pub(crate) fn metric(&self, name: &str) -> Option<&MetricConfig> {
        self.metrics.iter().find(|config| config.name == name)
    }

    pub(crate) fn kind_named(&self, name: &str) -> Option<&NodeKind> {
        self.kinds.iter().find(|kind| kind.spec.name.as_deref() == Some(name))
    }

    pub(crate) fn hardware_of(&self, meta: &Meta) -> Option<Hardware<'_>> {
        let host = meta.nodes().first().map(|node| short_host(&node.hostname));
        let named = meta.sub_cluster.as_deref().and_then(|name| self.kind_named(name));
        let kind = named.or_else(|| self.kind_of(host))?;
        Some(Hardware { kind, in_doubt: kind.lists(host) == Some(false) })
    }
}

/// The hardware threads of a whole node.
pub fn threads_of(node: &NodeSpec) -> Option<u32> {
    node.cores?.checked_mul(node.threads_per_core.unwrap_or(1))
}

impl NodeKind {
    fn lists(&self, host: Option<&str>) -> Option<bool> {
        Some(self.hosts.as_ref()?.contains(host?))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClusterFile {
    name: Text,
    #[serde(default)]
    metric_config: Vec<MetricConfig>,
    #[serde(default, alias = "partitions")]
    sub_clusters: Vec<SubCluster>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MetricConfig {
    name: Text,
    #[serde(default)]
    pub unit: WrittenUnit,
    /// The scope at which it is measured.
    pub scope: Option<Text>,
    pub timestep: Option<f64>,
    aggregation: Option<Text>,
    peak: Option<f64>,
    normal: Option<f64>,
    sub_clusters: Option<Vec<Override>>,
}

#[derive(Deserialize)]
struct Override {
    name: Text,
    peak: Option<f64>,
    normal: Option<f64>,
    remove: Option<bool>,
}

impl MetricConfig {
    pub fn aggregation(&self) -> Option<Aggregation> {
        match self.aggregation.as_deref()? {
            "sum" => Some(Aggregation::Sum),
            "avg" => Some(Aggregation::Mean),
            _ => None,
        }
    }

    /// Whether a share goes from 0 to 1, if its peak tells.
    pub fn peaks_at_one(&self) -> Option<bool> {
        self.peak.filter(|peak| *peak > 0.0).map(|peak| peak <= ABOUT_ONE)
    }

    fn peak_on(&self, sub_cluster: &str, unit: Unit) -> Option<f64> {
        let (peak, normal) =
            match self.sub_clusters.iter().flatten().find(|own| own.name == sub_cluster) {
                Some(Override { remove: Some(true), .. }) => return None,
                Some(own) => (own.peak?, own.normal),
                None => (self.peak?, self.normal),
            };
        // Sites leave placeholders in metrics that they do not watch, such as a peak below normal.
        let is_meant = peak > 0.0 && normal.is_none_or(|normal| normal <= peak);
        self.unit.factor_to(unit).filter(|_| is_meant).map(|factor| peak * factor)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubCluster {
    name: Text,
    nodes: Option<String>,
    processor_type: Option<Text>,
    sockets_per_node: Option<u32>,
    cores_per_socket: Option<u32>,
    threads_per_core: Option<u32>,
    flop_rate_scalar: Option<Ceiling>,
    flop_rate_simd: Option<Ceiling>,
    memory_bandwidth: Option<Ceiling>,
    topology: Option<Topology>,
}

#[derive(Deserialize)]
struct Topology {
    node: Option<Vec<IgnoredAny>>,
    accelerators: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a value with its unit")]
enum Ceiling {
    Giga(f64),
    WithUnit { unit: WrittenUnit, value: f64 },
}

impl SubCluster {
    fn kind(&self, metrics: &[MetricConfig]) -> NodeKind {
        let peak = |metric: Metric| {
            let named = |name: &&str| metrics.iter().find(|config| config.name == *name);
            let usual = names::names_of(&metric).iter();
            let mut configs = usual.filter(|name| **name != names::CGROUP_MEMORY).filter_map(named);
            configs.find_map(|config| config.peak_on(&self.name, metric.unit()))
        };
        let threads_per_core = self.threads_per_core.filter(|threads| *threads > 0);
        let spec = NodeSpec {
            name: Some(self.name.clone()),
            processor: self.processor_type.as_ref().map(|name| name.trim().into()),
            cores: self.cores(threads_per_core.unwrap_or(1)),
            threads_per_core,
            memory: peak(Metric::MemUsed).map(|bytes| Bytes(bytes as u64)),
            gpus: self.topology.as_ref().map(|topology| count(&topology.accelerators)),
            mem_bandwidth: ceiling(&self.memory_bandwidth, Unit::BytesPerSecond)
                .or_else(|| peak(Metric::MemBandwidth)),
            interconnect: peak(Metric::NetReceive).or_else(|| peak(Metric::NetBandwidth)),
            file_system: peak(Metric::IoBandwidth).or_else(|| peak(Metric::IoRead)),
            flops_scalar: ceiling(&self.flop_rate_scalar, Unit::Flops),
            flops_simd: ceiling(&self.flop_rate_simd, Unit::Flops),
        };
        let listed = self.nodes.as_deref().filter(|nodes| !nodes.contains('*'));
        let hosts = listed.and_then(|nodes| HostList::parse(nodes).ok());
        let hosts = hosts.map(|hosts| hosts.names().map(|name| short_host(&name).into()).collect());
        NodeKind { spec: Arc::new(spec), hosts }
    }

    /// The counts come first: the lists of the topology are typed by hand, and often one short.
    fn cores(&self, threads_per_core: u32) -> Option<u32> {
        let counted = || self.sockets_per_node?.checked_mul(self.cores_per_socket?);
        let listed =
            self.topology.as_ref().map(|topology| count(&topology.node) / threads_per_core);
        counted().into_iter().chain(listed).find(|cores| *cores > 0)
    }
}

fn count(list: &Option<Vec<IgnoredAny>>) -> u32 {
    list.as_ref().map_or(0, |list| list.len() as u32)
}

fn ceiling(written: &Option<Ceiling>, in_unit: Unit) -> Option<f64> {
    let value = match written.as_ref()? {
        Ceiling::Giga(value) => value * 1e9,
        Ceiling::WithUnit { unit, value } => value * unit.factor_to(in_unit)?,
    };
    (value > 0.0 && value.is_finite()).then_some(value)
}
