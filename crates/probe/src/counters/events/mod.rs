//! Which events this node has for each quantity.

use std::sync::LazyLock;

use jobgauge_model::Obstacle;
use serde::Deserialize;

use super::pmu::{Code, Pmu};
use crate::Root;
use crate::fields::values;

/// Every core's PMU names these itself: on x86 and POWER, and on Arm.
const BASIC: [(Quantity, [&str; 2]); 2] = [
    (Quantity::Cycles, ["cpu-cycles", "cpu_cycles"]),
    (Quantity::Instructions, ["instructions", "inst_retired"]),
];

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("table.toml")).expect("it is tested"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quantity {
    Cycles,
    Instructions,
    /// Where scalar and vector operations are not told apart.
    Flops,
    ScalarFlops,
    VectorFlops,
    /// Of the floating-point units.
    ScalarInstructions,
    VectorInstructions,
    /// To and from memory.
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub quantity: Quantity,
    pub(super) weight: f64,
    pub(super) code: Code,
}

/// Cycles and instructions, and whatever else the table has for this processor.
pub fn core_events(root: &Root) -> Result<Vec<Event>, Obstacle> {
    let pmus: Vec<_> = Pmu::all(root).into_iter().filter(Pmu::is_of_cores).collect();
    let pmu = match &pmus[..] {
        [] => return Err(Obstacle::Absent),
        [only] => only,
        // Time on the other kind of core could not be told from time without a counter.
        _ => return Err(Obstacle::Unsupported),
    };
    let basic = BASIC.iter().map(|&(quantity, names)| {
        Some(Event { quantity, weight: 1.0, code: names.iter().find_map(|name| pmu.encode(name))? })
    });
    let mut events = basic.collect::<Option<Vec<_>>>().ok_or(Obstacle::Unsupported)?;
    let processor = processor(root);
    let entry = TABLE.core.iter().find(|entry| entry.suits(&processor));
    events.extend(entry.and_then(|entry| entry.on(pmu)).into_iter().flatten());
    Ok(events)
}

/// The events of each memory controller, with the CPU to open them on.
pub fn memory_events(root: &Root) -> Result<Vec<(u32, Vec<Event>)>, Obstacle> {
    let (pmus, processor) = (Pmu::all(root), processor(root));
    let controllers = |entry: &Entry| {
        let (family, mut found) = (entry.pmu.as_ref()?, Vec::new());
        for pmu in pmus.iter().filter(|pmu| pmu.is_one_of(family)) {
            let events = entry.on(pmu)?;
            found.extend(pmu.readers()?.into_iter().map(|cpu| (cpu, events.clone())));
        }
        (!found.is_empty()).then_some(found)
    };
    let mut suitable = TABLE.memory.iter().filter(|entry| entry.suits(&processor));
    suitable.find_map(controllers).ok_or(Obstacle::Absent)
}

/// As the table names it; empty for a family that it does not know.
fn processor(root: &Root) -> String {
    let text = root.read("proc/cpuinfo").unwrap_or_default();
    let field = |label| values(&text, label).find_map(|rest| Some(rest.strip_prefix(':')?.trim()));
    let x86 = || {
        let model: u32 = field("model")?.parse().ok()?;
        Some(format!("{}-{}-{model:02X}", field("vendor_id")?, field("cpu family")?))
    };
    let arm = || Some(format!("{}-{}", field("CPU implementer")?, field("CPU part")?));
    x86().or_else(arm).unwrap_or_default()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    core: Vec<Entry>,
    memory: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    pmu: Option<String>,
    /// `None` for any.
    processors: Option<Vec<String>>,
    events: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    event: String,
    counts: Quantity,
    weight: Option<i32>,
}

impl Entry {
    fn suits(&self, processor: &str) -> bool {
        let fits = |prefix: &String| processor.starts_with(prefix);
        self.processors.as_ref().is_none_or(|prefixes| prefixes.iter().any(fits))
    }

    /// All or none, since a part would give too low a sum.
    fn on(&self, pmu: &Pmu) -> Option<Vec<Event>> {
        let event = |row: &Row| {
            let weight = row.weight.unwrap_or(1).into();
            Some(Event { quantity: row.counts, weight, code: pmu.encode(&row.event)? })
        };
        self.events.iter().map(event).collect()
    }
}

#[cfg(test)]
mod tests;
