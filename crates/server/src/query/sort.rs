//! The names of the list's orders.

use jobgauge_store::{Sort, SortKey};

use super::parameters::none_of;

/// Before any metric's name.
const MEAN: &str = "mean.";

/// A key's first name is its field in the JSON, where it has one.
const NAMES: [(SortKey, &[&str]); 20] = [
    (SortKey::Start, &["start"]),
    (SortKey::Submit, &["submit"]),
    (SortKey::End, &["end"]),
    (SortKey::Id, &["id"]),
    (SortKey::Name, &["name"]),
    (SortKey::User, &["user"]),
    (SortKey::Project, &["project"]),
    (SortKey::Cluster, &["cluster"]),
    (SortKey::Partition, &["partition"]),
    (SortKey::State, &["state"]),
    (SortKey::Elapsed, &["elapsed_s", "elapsed", "duration"]),
    (SortKey::Nodes, &["allocated.nodes", "nodes"]),
    (SortKey::Cpus, &["allocated.cpus", "cpus", "cores"]),
    (SortKey::Gpus, &["allocated.gpus", "gpus"]),
    (SortKey::CpuEfficiency, &["efficiency.cpu", "cpu_efficiency", "cpu", "efficiency"]),
    (SortKey::MemEfficiency, &["efficiency.mem", "mem_efficiency", "mem", "memory"]),
    (SortKey::TimeEfficiency, &["efficiency.time", "time_efficiency"]),
    (SortKey::GpuEfficiency, &["efficiency.gpu", "gpu_efficiency", "gpu"]),
    (SortKey::Waste, &["waste.core_hours", "waste"]),
    (SortKey::Verdict, &["findings", "verdict"]),
];

pub fn read(text: &str) -> Result<Sort, String> {
    let (name, is_ascending) = text.strip_prefix('-').map_or((text, true), |name| (name, false));
    let known = NAMES.iter().find(|(_, names)| names.contains(&name));
    let key = known.map(|(key, _)| *key).or(name.strip_prefix(MEAN).map(SortKey::mean_of));
    let sort = key.map(|key| Sort { key, is_ascending });
    sort.ok_or_else(|| none_of(name, "field to sort by", NAMES.map(|(_, names)| names[0])))
}

/// As the `sort` parameter takes it. The key of a mean does not hold its `metric`.
pub fn spell(sort: Sort, metric: &str) -> String {
    let known = NAMES.iter().find(|(key, _)| *key == sort.key);
    let name = known.map_or([MEAN, metric], |(_, names)| [names[0], ""]);
    (!sort.is_ascending).then_some("-").into_iter().chain(name).collect()
}
