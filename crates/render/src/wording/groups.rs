//! Arrays, workflow steps and recurring jobs.

use jobgauge_model::{Group, GroupKind, Percentiles, Totals, Unit, decimal};

use super::{joined, quantity};

/// `Array 4711`, `Nextflow process FASTQC`
pub fn group_title(group: &Group) -> String {
    let label = &group.label;
    match group.kind {
        GroupKind::Array => format!("Array {label}"),
        GroupKind::NextflowProcess => format!("Nextflow process {label}"),
        GroupKind::SnakemakeRule => format!("Snakemake rule {label}"),
        GroupKind::Recurring => format!("Jobs named \"{label}\""),
    }
}

/// `4,990 completed, 10 timeout`
pub fn states(totals: &Totals) -> String {
    joined(
        totals
            .states
            .iter()
            .map(|(state, n)| Some(format!("{} {}", decimal(*n as f64), state.id()))),
    )
}

pub const PERCENTILE_NAMES: [&str; 5] = ["min", "median", "90 %", "99 %", "max"];

/// A group's percentiles, in the order of [`PERCENTILE_NAMES`].
pub fn percentile_rows(group: &Group) -> Vec<(&'static str, [String; 5])> {
    let row = |label, spread: Option<Percentiles>, unit| {
        spread.map(|p| (label, [p.min, p.p50, p.p90, p.p99, p.max].map(|v| quantity(v, unit))))
    };
    let rows = [
        row("Time", group.elapsed, Unit::Seconds),
        row("CPU", group.cpu_efficiency, Unit::Fraction),
        row("Memory", group.mem_peak, Unit::Bytes),
    ];
    rows.into_iter().flatten().collect()
}
