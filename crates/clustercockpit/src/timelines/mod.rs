//! `data.json`: each metric at each scope, converted to the model's names and units.

mod convert;

use std::collections::BTreeMap;
use std::path::Path;

use jobgauge_model::{MemKind, Metric, Reading, Scope, Text, Timeline};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::allocation::Allocation;
use crate::catalogue::{CGROUP_MEMORY, Names, USER_CPU};
use crate::cluster::Cluster;
use crate::file;
use crate::unit::WrittenUnit;
use convert::Source;
pub use convert::{Aggregation, aggregate, scale, with_nodes};

#[derive(Default)]
pub struct Measured {
    pub timelines: Vec<Timeline>,
    pub mem_kind: MemKind,
}

#[derive(Deserialize)]
struct Scoped {
    #[serde(default)]
    unit: WrittenUnit,
    timestep: Option<f64>,
    series: Option<Vec<WrittenSeries>>,
}

#[derive(Deserialize)]
struct WrittenSeries {
    hostname: Text,
    /// A number before version 1, then a string.
    id: Option<Value>,
    data: Option<Vec<Option<f32>>>,
}

pub fn read(
    path: &Path,
    names: &Names,
    cluster: Option<&Cluster>,
    allocation: &Allocation,
    reading: &mut Reading,
) -> Measured {
    let mut sources = BTreeMap::new();
    for (name, mut scopes) in read_metrics(path, reading) {
        if let Some(unit) = names.unit_of(&name) {
            scopes.values_mut().for_each(|scoped| scoped.unit = unit.clone());
        }
        let config = cluster.and_then(|cluster| cluster.metric(&name));
        match Source::new(&name, scopes, config, allocation) {
            Ok(source) => sources.extend(source.map(|source| (name, source))),
            Err(reason) => reading.skip(&path.to_string_lossy(), None, format!("{name}: {reason}")),
        }
    }

    let mut measured = Measured::default();
    let mut lacks_kernel_time = false;
    for metric in &Metric::KNOWN {
        let converted = |name| Some((name, sources.get(name)?.as_metric(metric)?));
        let found: Option<(&str, _)> = names.of(metric).find_map(converted);
        if let Some((name, timelines)) = found {
            sources.remove(name);
            measured.timelines.extend(timelines);
            lacks_kernel_time |= name == USER_CPU;
            if name == CGROUP_MEMORY {
                measured.mem_kind = MemKind::WithCache;
            }
        }
    }
    if lacks_kernel_time {
        add_kernel_time(&mut measured.timelines);
    }
    measured.timelines.extend(sources.values().flat_map(Source::as_written));
    measured
}

/// A damaged metric costs that metric only.
fn read_metrics(path: &Path, reading: &mut Reading) -> Vec<(Text, BTreeMap<Scope, Scoped>)> {
    let Some(text) = file::read_text(path, reading) else { return Vec::new() };
    let metrics: Option<BTreeMap<Text, &RawValue>> = file::parse(&text, path, reading);
    let mut read = Vec::new();
    // The schema's `filesystems` is a list that ClusterCockpit itself neither writes nor reads.
    for (name, json) in metrics.into_iter().flatten().filter(|(name, _)| name != "filesystems") {
        match serde_json::from_str::<Option<BTreeMap<Text, Option<Scoped>>>>(json.get()) {
            Ok(scopes) => {
                let scopes = scopes.into_iter().flatten();
                let known = scopes.filter_map(|(scope, scoped)| scope_named(&scope).zip(scoped));
                read.push((name, known.collect()));
            }
            Err(error) => {
                let offset = json.get().as_ptr().addr() - text.as_ptr().addr();
                let line = text[..offset].matches('\n').count() + error.line();
                let fault = error.to_string();
                let fault = fault.rsplit_once(" at line ").map_or(&*fault, |(fault, _)| fault);
                reading.skip(&path.to_string_lossy(), line as u64, format!("{name}: {fault}"));
            }
        }
    }
    read
}

fn scope_named(name: &str) -> Option<Scope> {
    Some(match name {
        "node" => Scope::Node,
        "socket" => Scope::Socket,
        "memoryDomain" => Scope::MemoryDomain,
        "core" => Scope::Core,
        "hwthread" | "cpu" => Scope::Hwthread,
        "accelerator" => Scope::Accelerator,
        _ => return None,
    })
}

pub fn add_kernel_time(timelines: &mut [Timeline]) {
    let kernel = timelines.iter().filter(|line| line.metric == Metric::CpuSystem);
    for kernel in kernel.cloned().collect::<Vec<_>>() {
        let shape = |line: &Timeline| (line.scope, line.step, line.describes);
        let matches =
            |line: &&mut Timeline| line.metric == Metric::CpuBusy && shape(line) == shape(&kernel);
        let Some(busy) = timelines.iter_mut().find(matches) else { continue };
        let kernel: BTreeMap<_, _> =
            kernel.series.into_iter().map(|one| ((one.host, one.id), one.values)).collect();
        for series in &mut busy.series {
            let extra = kernel.get(&(series.host.clone(), series.id.clone()));
            for (value, extra) in series.values.iter_mut().zip(extra.into_iter().flatten()) {
                *value =
                    value.map(|user| user + extra.unwrap_or(0.0)).filter(|sum| sum.is_finite());
            }
        }
    }
}
