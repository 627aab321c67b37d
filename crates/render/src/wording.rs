//! How figures are put into words, the same in the terminal and on a page.
//!
//! The results hold users' text as it came; each format makes it safe in its own way.

pub mod comparison;
pub mod scaling;
mod silence;
pub mod usage;

use std::fmt::Write;

use jobgauge_model::{
    BlindSpot, Bytes, Finding, Group, GroupKind, Job, MemKind, Metric, NotChecked, Percentiles,
    Place, Queued, Report, Resources, Seconds, Source, Standing, State, Text, Totals, Unit, Waste,
    count, decimal, percent,
};

/// `Job 4711 "md_run"`, or `Run "python3"` for a command outside any job.
pub fn title(job: &Job) -> String {
    let is_bare_command = job.source == Source::Recording && job.scheduler.is_none();
    let what = if is_bare_command { "Run".into() } else { format!("Job {}", job.id) };
    match &job.name {
        Some(name) => format!("{what} \"{name}\""),
        None => what,
    }
}

/// `2 nodes, 64 cores, 128 GiB`; empty if nothing is known.
pub fn allocation(job: &Job) -> String {
    let nodes = job.allocated.nodes.filter(|nodes| *nodes > 1);
    let gpus = job.allocated.gpus.filter(|gpus| *gpus > 0);
    let mut text = resources(&Resources { nodes, gpus, time_limit: None, ..job.allocated });
    if let Some(BlindSpot::OtherNodes { job_nodes }) = job.used.blind_spot {
        let _ = write!(
            text,
            "{}on one of its {job_nodes} nodes",
            if text.is_empty() { "" } else { " " }
        );
    }
    text
}

/// `1 node, 32 cores, 56 GiB, 6h`
pub fn resources(resources: &Resources) -> String {
    joined([
        resources.nodes.map(|nodes| count(nodes, "node").to_string()),
        resources.cpus.map(|cpus| count(cpus, "core").to_string()),
        resources
            .gpus
            .map(|gpus| if gpus == 0 { "no GPU".into() } else { count(gpus, "GPU").to_string() }),
        resources.mem.map(|mem| mem.to_string()),
        resources.time_limit.map(|limit| limit.to_string()),
    ])
}

/// The part of the queue that it is listed in.
pub fn standing(queued: &Queued) -> &'static str {
    match queued.standing {
        Standing::Running => "running",
        Standing::Waiting => "waiting",
        Standing::Blocked | Standing::Stuck => "blocked",
    }
}

pub fn why_it_waits(job: &Job) -> Option<&str> {
    match job.state {
        State::Running => None,
        State::Suspended => Some("it is suspended"),
        _ => job.ending.remark.as_deref(),
    }
}

/// `completed in 5h 12m`
pub fn outcome(job: &Job) -> String {
    let (what, link) = match job.state {
        State::Pending => return "waiting to start".into(),
        State::Running => ("running", "for"),
        State::Suspended => ("suspended", "after"),
        State::Completed => ("completed", "in"),
        State::Failed => ("failed", "after"),
        State::Timeout => ("timed out", "after"),
        State::OutOfMemory => ("out of memory", "after"),
        State::Cancelled => ("cancelled", "after"),
        State::Preempted => ("preempted", "after"),
        State::Requeued => ("requeued", "after"),
        State::NodeFail => ("lost its node", "after"),
        State::Unknown => ("state unknown", "after"),
    };
    match job.elapsed {
        _ if !job.has_run() && job.submit.is_some() && job.state == State::Cancelled => {
            "cancelled before it started".into()
        }
        Some(elapsed) => format!("{what} {link} {elapsed}"),
        None => what.into(),
    }
}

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

/// To three digits, for short times that are to be told apart: `52.3ms`, `1.25s`, `5m 3s`.
fn fine_time(time: Seconds) -> String {
    match time.0 {
        ..0.9995 => format!("{}ms", three_digits(time.0 * 1000.0)),
        ..59.95 => format!("{}s", three_digits(time.0)),
        _ => time.to_string(),
    }
}

/// `0.0123`, `1.20`, `1,234`
fn three_digits(value: f64) -> String {
    match value {
        1e-9..99.95 => format!("{value:.*}", (2.0 - (value * 1.0005).log10().floor()) as usize),
        _ => decimal(value).to_string(),
    }
}

fn energy(joules: f64) -> String {
    match joules / Seconds::HOUR.0 {
        ..1.0 => prefixed(joules, "J"),
        watt_hours => prefixed(watt_hours, "Wh"),
    }
}

/// What to say in place of findings.
pub fn all_clear(report: &Report) -> &'static str {
    let job = &report.evidence.job;
    let is_measured = job.used.cpu.is_some() || job.used.mem_peak.is_some();
    match job.state {
        State::Pending => "Nothing to judge until it runs.",
        _ if !is_measured => "Nothing found, but the record does not say what it used.",
        _ if !report.verdict.findings.is_empty() => "No errors or warnings.",
        _ if job.used.cpu.is_none() => "Nothing found, but its CPU use is not known.",
        State::Running | State::Suspended => "No problems found so far.",
        _ => "No problems found.",
    }
}

/// `172 core-hours, 426 GiB-hours`, or what else it costs. May be empty.
pub fn cost(finding: &Finding) -> String {
    let parts = [waste(&finding.waste), finding.other_cost.into()];
    joined(parts.map(|part| (!part.is_empty()).then_some(part)))
}

/// Empty when nothing is known to be wasted.
pub fn waste(waste: &Waste) -> String {
    let kinds = [(waste.core_hours, "core"), (waste.gpu_hours, "GPU"), (waste.gib_hours, "GiB")];
    joined(kinds.map(|(amount, of)| amount.filter(|h| *h > 0.0).map(|amount| hours(amount, of))))
}

/// `172 core-hours`, `12 core-minutes` or `24 core-seconds`.
pub fn hours(amount: f64, of: &str) -> String {
    let (amount, unit) = match amount * 60.0 {
        ..1.0 => (amount * 3600.0, "seconds"),
        minutes @ ..60.0 => (minutes, "minutes"),
        _ => (amount, "hours"),
    };
    let amount = decimal(amount).to_string();
    format!("{amount} {of}-{}", if amount == "1" { unit.trim_end_matches('s') } else { unit })
}

/// Rules that share a reason stand together: `("idle-cores, oversubscribed", "no CPU time ...")`.
/// A long list is cut short, as when all the rules that need series lack them.
pub fn not_checked(entries: &[NotChecked]) -> Vec<(String, &'static str)> {
    const MOST_NAMED: usize = 5;
    let mut by_reason: Vec<(Vec<Text>, &str)> = Vec::new();
    for entry in entries {
        match by_reason.iter_mut().find(|(_, reason)| *reason == entry.reason) {
            Some((rules, _)) => rules.push(entry.rule.into()),
            None => by_reason.push((vec![entry.rule.into()], entry.reason)),
        }
    }
    let list = |rules: Vec<Text>| {
        if rules.len() > MOST_NAMED { some_ids(&rules) } else { rules.join(", ") }
    };
    by_reason.into_iter().map(|(rules, reason)| (list(rules), reason)).collect()
}

/// `from 2m to 5m, on n1, n2`
pub fn when_and_where(place: &Place) -> String {
    let when = match place.span.map(|(from, to)| (from.to_string(), to.to_string())) {
        None => "the whole run".into(),
        Some((from, to)) if from == to => format!("{from} into the run"),
        Some((from, to)) => format!("from {from} to {to} into the run"),
    };
    joined([
        Some(when),
        (!place.hosts.is_empty()).then(|| format!("on {}", some_ids(&place.hosts))),
    ])
}

/// A value in one of the model's units: `46 GiB`, `48 %`, `225 GFLOP/s`.
pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Count => decimal(value).to_string(),
        Unit::Fraction => percent(value).to_string(),
        Unit::Cores => match decimal(value).to_string() {
            one if one == "1" => "1 core".into(),
            number => number + " cores",
        },
        Unit::PerSecond => format!("{}/s", decimal(value)),
        Unit::Seconds => Seconds(value).to_string(),
        Unit::Bytes => Bytes(value.round() as u64).to_string(),
        Unit::BytesPerSecond | Unit::Flops | Unit::Hertz | Unit::Watts => {
            prefixed(value, unit.id())
        }
    }
}

fn prefixed(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 6] = ["", "k", "M", "G", "T", "P"];
    let power = ((value.abs().max(1.0).log10() / 3.0) as usize).min(PREFIXES.len() - 1);
    format!("{} {}{unit}", decimal(value / 1000f64.powi(power as i32)), PREFIXES[power])
}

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

/// `4711_3, 4711_9, 4711_12 and 7 more`
pub fn some_ids(ids: &[Text]) -> String {
    const SHOWN: usize = 3;
    let shown = joined(ids.iter().take(SHOWN).map(|id| Some(id.to_string())));
    match ids.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {} more", decimal(more as f64)),
    }
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_costs_get_small_units() {
        let costs = [171.6, 0.2, 24.0 / 3600.0].map(|amount| hours(amount, "core"));
        assert_eq!(costs, ["172 core-hours", "12 core-minutes", "24 core-seconds"]);
    }

    #[test]
    fn many_rules_with_one_reason_take_one_short_line() {
        let mut entries = ["a", "b", "c", "d", "e", "f", "g"]
            .map(|rule| NotChecked { rule, reason: "no series" });
        entries[1].reason = "no output";
        let lines = [("a, c, d and 3 more".to_owned(), "no series"), ("b".to_owned(), "no output")];
        assert_eq!(not_checked(&entries), lines);
    }

    #[test]
    fn a_place_is_a_time_and_its_nodes() {
        let span = Some((Seconds::MINUTE, Seconds::HOUR));
        let place = Place { metric: Metric::CpuBusy, hosts: vec!["n1".into()], span };
        assert_eq!(when_and_where(&place), "from 1m to 1h into the run, on n1");
        assert_eq!(
            when_and_where(&Place { hosts: Vec::new(), span: None, ..place }),
            "the whole run"
        );
    }

    #[test]
    fn rates_get_decimal_prefixes_and_sizes_binary_ones() {
        assert_eq!(quantity(225.59e9, Unit::Flops), "226 GFLOP/s");
        assert_eq!(quantity(0.0, Unit::BytesPerSecond), "0 B/s");
        assert_eq!(quantity(3.0 * 1024.0 * 1024.0, Unit::Bytes), "3 MiB");
    }
}
