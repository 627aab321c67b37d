//! `data.json`: each metric at each scope, converted to the model's names and units.

mod convert;

use std::collections::BTreeMap;
use std::path::Path;

use jobgauge_model::{Reading, Scope, Text};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::allocation::Allocation;
use crate::cluster::Cluster;
use crate::file;
use crate::names::Names;
use crate::pick::{Picked, pick};
use crate::unit::WrittenUnit;
use convert::Source;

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

/// The timelines also hold the metrics that were not picked, as they were written.
pub fn read(
    path: &Path,
    names: &Names,
    cluster: Option<&Cluster>,
    allocation: &Allocation,
    reading: &mut Reading,
) -> Picked {
    let mut sources = BTreeMap::<Text, Source>::new();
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

    let mut picked = pick(names, |name, metric| sources.get(name)?.as_metric(metric));
    sources.retain(|name, _| !picked.has(name));
    picked.timelines.extend(sources.values().flat_map(Source::as_written));
    picked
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

pub fn scope_named(name: &str) -> Option<Scope> {
    Scope::from_id(name).or((name == "cpu").then_some(Scope::Hwthread))
}
