//! The names that sites give to the model's metrics.

use jobgauge_model::Metric;

/// A percentage at some sites, and from 0 to 1 at others.
pub const ALL_CPU: &str = "cpu_used";
/// User time alone, to which the kernel's is added where it was measured.
pub const USER_CPU: &str = "cpu_user";
/// The job's own memory, from its cgroup.
pub const CGROUP_MEMORY: &str = "job_mem_used";

/// Where a job has several names of one metric, the first wins and the others stay the site's own.
/// `nfs4_read` and `nfs4_write` are left out: they count operations, whatever unit a site states.
pub static NAMES: [(Metric, &[&str]); 21] = [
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
    (Metric::GpuBusy, &["acc_utilization", "nv_util"]),
    (Metric::GpuMemUsed, &["acc_mem_used", "nv_fb_mem_used"]),
    (Metric::GpuPower, &["acc_power", "nv_power_usage"]),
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
