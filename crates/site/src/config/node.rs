//! The `[node]` table, in the units of a data sheet.

use jobgauge_model::{Bytes, NodeSpec};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    cores: Option<u32>,
    threads_per_core: Option<u32>,
    memory: Option<Bytes>,
    gpus: Option<u32>,
    mem_bandwidth_gb_s: Option<f64>,
    interconnect_gbit_s: Option<f64>,
    file_system_gbit_s: Option<f64>,
    scalar_gflop_s: Option<f64>,
    simd_gflop_s: Option<f64>,
}

impl From<Node> for NodeSpec {
    fn from(node: Node) -> Self {
        let giga =
            |rate: Option<f64>| rate.map(|rate| rate * 1e9).filter(|r| r.is_normal() && *r > 0.0);
        let bytes = |bits: f64| bits / 8.0;
        Self {
            cores: node.cores,
            threads_per_core: node.threads_per_core,
            memory: node.memory,
            gpus: node.gpus,
            mem_bandwidth: giga(node.mem_bandwidth_gb_s),
            interconnect: giga(node.interconnect_gbit_s).map(bytes),
            file_system: giga(node.file_system_gbit_s).map(bytes),
            flops_scalar: giga(node.scalar_gflop_s),
            flops_simd: giga(node.simd_gflop_s),
            ..Self::default()
        }
    }
}
