//! The names that sites give to the model's metrics.

use std::collections::BTreeMap;

use jobgauge_model::{Metric, Text, Unit};
use serde::Deserialize;

use crate::unit::WrittenUnit;

/// A percentage at some sites, and from 0 to 1 at others.
pub const ALL_CPU: &str = "cpu_used";
/// User time alone, to which the next and the kernel's are added where they were measured.
pub const USER_CPU: &str = "cpu_user";
/// The user time of processes with a lowered priority.
pub const NICE_CPU: &str = "cpu_nice";
/// The job's own memory, from its cgroup.
pub const CGROUP_MEMORY: &str = "job_mem_used";

/// Where a job has several names of one metric, one is picked and the others stay the site's own.
/// `nfs4_read` and `nfs4_write` are left out: they count operations, whatever unit a site states.
static NAMES: [(Metric, &[&str]); 21] = [
    (Metric::CpuBusy, &[ALL_CPU, USER_CPU]),
    (Metric::CpuSystem, &["cpu_system"]),
    (Metric::CpuLoad, &["cpu_load", "load_one"]),
    (Metric::MemUsed, &[CGROUP_MEMORY, "mem_used"]),
    (Metric::MemBandwidth, &["mem_bw"]),
    (Metric::FlopsAny, &["flops_any"]),
    (Metric::FlopsDouble, &["flops_dp"]),
    (Metric::FlopsSingle, &["flops_sp"]),
    (Metric::Vectorisation, &["vectorization_ratio"]),
    (Metric::Ipc, &["ipc"]),
    (Metric::Clock, &["clock"]),
    (Metric::Power, &["cpu_power", "rapl_power", "core_power"]),
    (Metric::GpuBusy, &["acc_utilization", "nv_util", "rocm_gfx_util"]),
    (Metric::GpuMemUsed, &["acc_mem_used", "nv_fb_mem_used"]),
    (Metric::GpuPower, &["acc_power", "nv_power_usage", "rocm_avg_power"]),
    (Metric::IoRead, &["lustre_read_bw", "gpfs_bw_read"]),
    (Metric::IoWrite, &["lustre_write_bw", "gpfs_bw_write"]),
    (Metric::IoBandwidth, &["file_bw", "lustre_bw", "gpfs_bw_total"]),
    (Metric::NetReceive, &["ib_recv", "ib_recv_bw", "net_bytes_in_bw", "net_bytes_in"]),
    (Metric::NetSend, &["ib_xmit", "ib_xmit_bw", "net_bytes_out_bw", "net_bytes_out"]),
    (Metric::NetBandwidth, &["ib_bw", "ib_total_bw", "net_bw"]),
];

pub fn names_of(metric: &Metric) -> &'static [&'static str] {
    NAMES.iter().find(|(known, _)| known == metric).map_or(&[], |(_, names)| names)
}

/// The usual names, and a site's own from its configuration.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Names(BTreeMap<Text, Alias>);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenAlias")]
struct Alias {
    metric: Metric,
    unit: Option<WrittenUnit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAlias {
    metric: Text,
    unit: Option<Text>,
}

impl Names {
    /// The site's come first.
    pub(crate) fn of<'a>(&'a self, metric: &'a Metric) -> impl Iterator<Item = &'a str> {
        let own = self.0.iter().filter(move |(_, alias)| alias.metric == *metric);
        let usual = names_of(metric).iter().copied().filter(|name| !self.is_sites(name));
        own.map(|(name, _)| name.as_str()).chain(usual)
    }

    /// Whether the site has given this name a meaning of its own.
    pub(crate) fn is_sites(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The unit that the site vouches for, whatever comes with the values.
    pub(crate) fn unit_of(&self, name: &str) -> Option<&WrittenUnit> {
        self.0.get(name)?.unit.as_ref()
    }
}

impl TryFrom<WrittenAlias> for Alias {
    type Error = String;

    fn try_from(WrittenAlias { metric: id, unit }: WrittenAlias) -> Result<Self, String> {
        let Some(metric) = Metric::KNOWN.into_iter().find(|known| known.id() == id) else {
            let ids = Metric::KNOWN.map(|known| known.id().to_owned());
            return Err(format!("there is no metric {id:?}; there are {}", ids.join(", ")));
        };
        let unit = unit.map(WrittenUnit);
        let (fits, example): (fn(&WrittenUnit, Unit) -> bool, _) = match metric.unit() {
            Unit::Cores | Unit::Fraction => {
                (|unit, _| unit.is_percent() || unit.is_fraction(), "% or fraction")
            }
            other => (|unit, of| unit.factor_to(of).is_some(), other.id()),
        };
        match unit {
            Some(unit) if !fits(&unit, metric.unit()) => {
                Err(format!("{:?} is no unit of {id}, as is {example}", unit.0))
            }
            unit => Ok(Self { metric, unit }),
        }
    }
}
