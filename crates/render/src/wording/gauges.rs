//! What a job used of what it was given.

use jobgauge_model::{BlindSpot, Bytes, Job, MemKind, Metric, Report, Seconds, count, decimal};

use super::quantities::energy;
use super::{joined, silence, usage};

/// One resource, used against allocated.
pub struct Gauge {
    pub label: &'static str,
    /// `None` when nothing was allocated to compare with.
    pub share: Option<f64>,
    /// `31 of 64 cores`
    pub detail: String,
    /// The metric that shows it over time.
    pub metric: Option<Metric>,
    /// A warning or error is about this resource.
    pub is_flagged: bool,
}

/// The gauges whose use is known.
pub fn gauges(report: &Report) -> Vec<Gauge> {
    let (job, efficiency) = (&report.evidence.job, report.verdict.efficiency);
    let gauge = |label, share, metric, rules: &[&str], detail: Option<String>| {
        let is_flagged = report.verdict.problems().any(|finding| rules.contains(&finding.rule));
        Some(Gauge { label, share, detail: detail?, metric, is_flagged })
    };
    let cpu_rules = ["idle-cores", "idle-nodes", "oversubscribed"];
    let mem_rules = ["out-of-memory", "memory-overrequest", "memory-pressure"];
    let time_rules = ["time-limit", "time-overrequest"];
    [
        gauge("CPU", efficiency.cpu, Some(Metric::CpuBusy), &cpu_rules, cpu_detail(job)),
        gauge("Memory", efficiency.mem, Some(Metric::MemUsed), &mem_rules, memory_detail(job)),
        gauge(
            "GPU",
            efficiency.gpu,
            Some(Metric::GpuBusy),
            &["idle-gpu", "low-gpu-use"],
            gpu_detail(job),
        ),
        gauge("Time", efficiency.time, None, &time_rules, time_detail(job)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn cpu_detail(job: &Job) -> Option<String> {
    let busy = decimal(job.busy_cores()?);
    Some(match job.allocated.cpus {
        Some(cpus) => format!("{busy} of {}", count(cpus, "core")),
        None => format!("{busy} busy on average"),
    })
}

fn memory_detail(job: &Job) -> Option<String> {
    let kind = match job.used.mem_kind {
        MemKind::Resident => "",
        MemKind::WithCache => ", with cache",
        MemKind::Virtual => ", virtual",
    };
    if let Some(node) = job.fullest_node().filter(|_| job.allocated.nodes > Some(1)) {
        let host = node.host.as_deref().unwrap_or("the first node");
        return Some(format!("{} of {} on {host}{kind}", node.peak, node.limit));
    }
    let at_least = if job.used.mem_peak_is_floor { "at least " } else { "" };
    let peak = format!("{at_least}{}", job.used.mem_peak?);
    Some(match job.allocated.mem {
        Some(mem) => format!("{peak} of {mem}{kind}"),
        None => format!("{peak} at its peak{kind}"),
    })
}

fn gpu_detail(job: &Job) -> Option<String> {
    let measured = || job.used.nodes.iter().map(|node| node.gpus.len() as u32).sum();
    let (busy, gpus) = (job.used.gpu_busy?, job.allocated.gpus.unwrap_or_else(measured));
    Some(format!("{} of {}", decimal(busy * f64::from(gpus)), count(gpus, "GPU")))
}

fn time_detail(job: &Job) -> Option<String> {
    let elapsed = job.elapsed.filter(|_| job.has_run())?;
    Some(format!("{elapsed} of {}", job.allocated.time_limit?))
}

/// The figures that have no gauge: `("I/O", "1.2 GiB read, 30 MiB written")`.
pub fn other_usage(Report { evidence, verdict }: &Report) -> Vec<(&'static str, String)> {
    let (job, used) = (&evidence.job, &evidence.job.used);
    let cpu_time = [
        used.user_cpu.map(|time| format!("{time} user")),
        used.system_cpu.map(|time| format!("{time} system")),
    ];
    let io = [
        used.read.map(|size| format!("{size} read")),
        used.written.map(|size| format!("{size} written")),
    ];
    let paging = [
        used.major_faults.filter(|n| *n > 0).map(|n| count(n, "major fault").to_string()),
        used.swap_peak.and_then(Bytes::nonzero).map(|size| format!("{size} in swap")),
    ];
    // A failure's remark is part of its finding.
    let remark = job.ending.remark.as_deref().filter(|_| !job.state.is_failure());
    let unseen = match used.blind_spot {
        Some(BlindSpot::Launcher(name)) => format!("the work that {name} started elsewhere"),
        _ => String::new(),
    };
    let priced = verdict.energy.as_deref().map(usage::priced_energy);
    let mut lines = vec![
        ("Remark", remark.unwrap_or_default().into()),
        ("Unseen", unseen),
        ("Series", silence::silent_nodes(evidence).unwrap_or_default()),
        ("CPU time", joined(cpu_time)),
        ("I/O", joined(io)),
        ("Paging", joined(paging)),
        ("Energy", priced.or(used.energy_joules.map(energy)).unwrap_or_default()),
        ("Paused", joined([job.suspended.and_then(Seconds::nonzero).map(|t| t.to_string())])),
    ];
    lines.retain(|(_, text)| !text.is_empty());
    lines
}
