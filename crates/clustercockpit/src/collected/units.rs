//! The unit of what a collector wrote. It sends none unless its sink is told to.

use jobgauge_model::{Metric, Timeline, Unit};

use super::{Converter, peak};
use crate::unit::WrittenUnit;

impl Converter<'_> {
    /// What turns the values into `wanted`; `None` if their unit is unknown or of something else.
    pub(super) fn factor(&self, line: &Timeline, wanted: Unit) -> Option<f64> {
        let Metric::Other { name, unit } = &line.metric else { return None };
        let sent = (!unit.is_empty()).then(|| WrittenUnit(meant_by(name, unit).into()));
        let described = || Some(self.cluster?.metric(name)?.unit.clone());
        let unit = (self.names.unit_of(name).cloned().or(sent))
            .or_else(|| described().filter(|unit| !unit.0.is_empty()))
            .unwrap_or_else(|| WrittenUnit(usual(name, line).into()));
        match wanted {
            Unit::Cores | Unit::Fraction => Some(if unit.is_fraction() { 1.0 } else { 0.01 }),
            _ => unit.factor_to(wanted),
        }
    }
}

/// The collector gives these binary units decimal names.
fn meant_by<'a>(name: &str, unit: &'a str) -> &'a str {
    match (name, unit) {
        ("mem_used", "kB") => "KiB",
        ("nv_fb_mem_used", "MByte") => "MiB",
        _ => unit,
    }
}

/// The collector's own, or that of ClusterCockpit's examples. `ib_recv` and `net_bytes_in` have
/// none, since they are counters until a site gives their names to rates.
fn usual(name: &str, line: &Timeline) -> &'static str {
    match name {
        // No node has 20 TB, or runs in 20 MB.
        "mem_used" => match peak(line).unwrap_or(0.0) {
            ..2e4 => "GB",
            ..4e9 => "KiB",
            _ => "B",
        },
        "job_mem_used" => "B",
        "nv_fb_mem_used" => "MiB",
        "acc_mem_used" => "GB",
        "mem_bw" => "GB/s",
        "flops_any" | "flops_dp" | "flops_sp" => "GF/s",
        "clock" => "MHz",
        "nv_power_usage" => "W",
        _ if name.ends_with("_power") => "W",
        "net_bw" | "file_bw" | "ib_bw" | "lustre_bw" => "",
        _ if name.ends_with("_bw") || name.starts_with("gpfs_bw_") => "B/s",
        _ => "",
    }
}
