//! The JSON of docs/output.md. It has structs of its own, so that changing the model cannot
//! change what scripts see.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::Timestamp;
use jobgauge_model as model;
use jobgauge_model::{Overview, Report, Text};
use serde::{Serialize, Serializer};

const SCHEMA: u32 = 1;

/// Writes each report as it comes, so that they need not all be in memory.
pub fn write<'a>(
    out: &mut dyn Write,
    reports: impl Iterator<Item = Report<'a>>,
    overview: &Overview,
    skipped: &[model::Skipped],
) -> io::Result<()> {
    let document = Document {
        schema: SCHEMA,
        jobs: Jobs(RefCell::new(reports)),
        groups: overview.groups.iter().map(Group::from).collect(),
        totals: (&overview.totals).into(),
        savings: overview.savings.iter().map(Saving::from).collect(),
        skipped: skipped.iter().map(Skipped::from).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

#[derive(Serialize)]
struct Document<'a, J> {
    schema: u32,
    jobs: J,
    groups: Vec<Group<'a>>,
    totals: Totals,
    savings: Vec<Saving<'a>>,
    skipped: Vec<Skipped<'a>>,
}

struct Jobs<I>(RefCell<I>);

impl<'a, I: Iterator<Item = Report<'a>>> Serialize for Jobs<I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.borrow_mut().by_ref().map(Entry))
    }
}

struct Entry<'a>(Report<'a>);

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Job::from(&self.0).serialize(to)
    }
}

/// To a millionth, and without `.0` where it is whole.
#[derive(Clone, Copy)]
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match (self.0 * 1e6).round() / 1e6 {
            _ if self.0 == self.0 as i64 as f64 => to.serialize_i64(self.0 as i64),
            rounded => to.serialize_f64(rounded),
        }
    }
}

/// RFC 3339, in UTC.
struct Time(Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&model::text!("{:.0}", self.0))
    }
}

fn seconds(span: Option<model::Seconds>) -> Option<Number> {
    span.map(|span| Number(span.0))
}

fn bytes(size: Option<model::Bytes>) -> Option<u64> {
    size.map(|size| size.0)
}

#[derive(Serialize)]
struct Job<'a> {
    key: String,
    id: &'a str,
    cluster: Option<&'a str>,
    scheduler: Option<&'static str>,
    name: Option<&'a str>,
    user: Option<&'a str>,
    project: Option<&'a str>,
    partition: Option<&'a str>,
    state: &'static str,
    exit_code: Option<i32>,
    signal: Option<u8>,
    submit: Option<Time>,
    start: Option<Time>,
    end: Option<Time>,
    elapsed_s: Option<Number>,
    suspended_s: Option<Number>,
    hosts: Option<String>,
    allocated: Resources,
    used: Used,
    efficiency: Efficiency,
    waste: Waste,
    findings: Vec<Finding<'a>>,
    not_checked: Vec<NotChecked>,
}

impl<'a> From<&'a Report<'_>> for Job<'a> {
    fn from(Report { evidence, verdict }: &'a Report) -> Self {
        let (job, used, share) = (&evidence.job, &evidence.job.used, verdict.efficiency);
        let not_checked = |n: &model::NotChecked| NotChecked { rule: n.rule, reason: n.reason };
        Self {
            key: job.key(),
            id: &job.id,
            cluster: job.cluster.as_deref(),
            scheduler: job.scheduler.map(model::Scheduler::id),
            name: job.name.as_deref(),
            user: job.user.as_deref(),
            project: job.project.as_deref(),
            partition: job.partition.as_deref(),
            state: job.state.id(),
            exit_code: job.ending.exit_code,
            signal: job.ending.signal,
            submit: job.submit.map(Time),
            start: job.start.map(Time),
            end: job.end.map(Time),
            elapsed_s: seconds(job.elapsed),
            suspended_s: seconds(job.suspended),
            hosts: job.hosts.as_ref().map(ToString::to_string),
            allocated: (&job.allocated).into(),
            used: Used {
                cpu_s: seconds(used.cpu),
                user_cpu_s: seconds(used.user_cpu),
                system_cpu_s: seconds(used.system_cpu),
                mem_peak_bytes: bytes(used.mem_peak),
                mem_kind: used.mem_peak.map(|_| used.mem_kind.id()),
                gpu_mem_peak_bytes: bytes(used.gpu_mem_peak),
                read_bytes: bytes(used.read),
                write_bytes: bytes(used.written),
                major_faults: used.major_faults,
                energy_j: used.energy_joules.map(Number),
            },
            efficiency: Efficiency {
                cpu: share.cpu.map(Number),
                mem: share.mem.map(Number),
                time: share.time.map(Number),
                gpu: share.gpu.map(Number),
            },
            waste: verdict.waste.into(),
            findings: verdict.findings.iter().map(Finding::from).collect(),
            not_checked: verdict.not_checked.iter().map(not_checked).collect(),
        }
    }
}

#[derive(Serialize)]
struct Resources {
    nodes: Option<u32>,
    cpus: Option<u32>,
    gpus: Option<u32>,
    mem_bytes: Option<u64>,
    time_limit_s: Option<Number>,
}

impl From<&model::Resources> for Resources {
    fn from(&model::Resources { nodes, cpus, gpus, mem, time_limit }: &model::Resources) -> Self {
        Self { nodes, cpus, gpus, mem_bytes: bytes(mem), time_limit_s: seconds(time_limit) }
    }
}

/// Has the keys of `Resources`, but only those that change.
struct Request(model::Resources);

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let model::Resources { nodes, cpus, gpus, mem, time_limit } = self.0;
        let entries = [
            ("nodes", nodes.map(f64::from)),
            ("cpus", cpus.map(f64::from)),
            ("gpus", gpus.map(f64::from)),
            ("mem_bytes", mem.map(|size| size.0 as f64)),
            ("time_limit_s", time_limit.map(|limit| limit.0)),
        ];
        to.collect_map(entries.into_iter().filter_map(|(key, value)| Some((key, Number(value?)))))
    }
}

#[derive(Serialize)]
struct Used {
    cpu_s: Option<Number>,
    user_cpu_s: Option<Number>,
    system_cpu_s: Option<Number>,
    mem_peak_bytes: Option<u64>,
    mem_kind: Option<&'static str>,
    gpu_mem_peak_bytes: Option<u64>,
    read_bytes: Option<u64>,
    write_bytes: Option<u64>,
    major_faults: Option<u64>,
    energy_j: Option<Number>,
}

#[derive(Serialize)]
struct Efficiency {
    cpu: Option<Number>,
    mem: Option<Number>,
    time: Option<Number>,
    gpu: Option<Number>,
}

#[derive(Serialize)]
struct Waste {
    core_hours: Option<Number>,
    gpu_hours: Option<Number>,
    gib_hours: Option<Number>,
}

impl From<model::Waste> for Waste {
    fn from(waste: model::Waste) -> Self {
        Self {
            core_hours: waste.core_hours.map(Number),
            gpu_hours: waste.gpu_hours.map(Number),
            gib_hours: waste.gib_hours.map(Number),
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'static str,
    severity: &'static str,
    summary: &'a str,
    why: Option<&'a str>,
    output_line: Option<&'a str>,
    evidence: Vec<Fact<'a>>,
    waste: Waste,
    other_cost: Option<&'a str>,
    fix: Fix<'a>,
}

impl<'a> From<&'a model::Finding> for Finding<'a> {
    fn from(finding: &'a model::Finding) -> Self {
        let fact = |fact: &'a model::Fact| Fact {
            label: &fact.label,
            value: Number(fact.value),
            unit: fact.unit.id(),
            source: fact.source.id(),
        };
        let (fix, unless_empty) =
            (&finding.fix, |text: &'a str| (!text.is_empty()).then_some(text));
        Self {
            rule: finding.rule,
            severity: finding.severity.id(),
            summary: &finding.summary,
            why: unless_empty(&finding.why),
            output_line: finding.quote.as_deref(),
            evidence: finding.facts.iter().map(fact).collect(),
            waste: finding.waste.into(),
            other_cost: unless_empty(finding.other_cost),
            fix: Fix {
                safety: fix.safety.id(),
                advice: &fix.advice,
                request: Request(fix.request),
                directives: directives(&fix.edits),
            },
        }
    }
}

#[derive(Serialize)]
struct Fact<'a> {
    label: &'a str,
    value: Number,
    unit: &'static str,
    source: &'static str,
}

#[derive(Serialize)]
struct Fix<'a> {
    safety: &'static str,
    advice: &'a str,
    request: Request,
    directives: Vec<Directive<'a>>,
}

#[derive(Serialize)]
struct Directive<'a> {
    old: Option<&'a str>,
    new: Option<&'a str>,
}

fn directives(edits: &[model::Edit]) -> Vec<Directive<'_>> {
    edits
        .iter()
        .map(|edit| Directive { old: edit.old.as_deref(), new: edit.new.as_deref() })
        .collect()
}

#[derive(Serialize)]
struct NotChecked {
    rule: &'static str,
    reason: &'static str,
}

#[derive(Serialize)]
struct Totals {
    jobs: u64,
    states: BTreeMap<&'static str, u64>,
    findings: BTreeMap<&'static str, u64>,
    core_hours: Option<Number>,
    gpu_hours: Option<Number>,
    efficiency: BTreeMap<&'static str, Option<Number>>,
    waste: Waste,
}

impl From<&model::Totals> for Totals {
    fn from(totals: &model::Totals) -> Self {
        let efficiency = [("cpu", totals.cpu_efficiency), ("mem", totals.mem_efficiency)];
        Self {
            jobs: totals.jobs,
            states: totals.states.iter().map(|(state, count)| (state.id(), *count)).collect(),
            findings: totals.findings.clone(),
            core_hours: totals.core_hours.map(Number),
            gpu_hours: totals.gpu_hours.map(Number),
            efficiency: efficiency.map(|(key, share)| (key, share.map(Number))).into(),
            waste: totals.waste.into(),
        }
    }
}

#[derive(Serialize)]
struct Group<'a> {
    kind: &'static str,
    label: &'a str,
    #[serde(flatten)]
    totals: Totals,
    members: &'a [usize],
    elapsed_s: Option<Percentiles>,
    cpu_efficiency: Option<Percentiles>,
    mem_peak_bytes: Option<Percentiles>,
    failures: Vec<Failure<'a>>,
    outliers: Vec<Outlier<'a>>,
    request: Request,
    safety: &'static str,
    directives: Vec<Directive<'a>>,
    rerun_tasks: &'a [u32],
    rerun_options: &'a [String],
}

impl<'a> From<&'a model::Group> for Group<'a> {
    fn from(group: &'a model::Group) -> Self {
        let percentiles = |p: model::Percentiles| {
            let [min, p50, p90, p99, max] = [p.min, p.p50, p.p90, p.p99, p.max].map(Number);
            Percentiles { min, p50, p90, p99, max }
        };
        let outlier = |outlier: &'a model::Outlier| Outlier {
            id: &outlier.id,
            measure: outlier.measure,
            times_median: Number(outlier.times_median),
        };
        Self {
            kind: group.kind.id(),
            label: &group.label,
            totals: (&group.totals).into(),
            members: &group.members,
            elapsed_s: group.elapsed.map(percentiles),
            cpu_efficiency: group.cpu_efficiency.map(percentiles),
            mem_peak_bytes: group.mem_peak.map(percentiles),
            failures: group
                .failures
                .iter()
                .map(|f| Failure { rule: f.rule, ids: &f.ids })
                .collect(),
            outliers: group.outliers.iter().map(outlier).collect(),
            request: Request(group.request),
            safety: group.safety.id(),
            directives: directives(&group.edits),
            rerun_tasks: &group.rerun_tasks,
            rerun_options: &group.rerun,
        }
    }
}

#[derive(Serialize)]
struct Percentiles {
    min: Number,
    p50: Number,
    p90: Number,
    p99: Number,
    max: Number,
}

#[derive(Serialize)]
struct Failure<'a> {
    rule: &'static str,
    ids: &'a [Text],
}

#[derive(Serialize)]
struct Outlier<'a> {
    id: &'a str,
    measure: &'static str,
    times_median: Number,
}

#[derive(Serialize)]
struct Saving<'a> {
    rule: &'static str,
    jobs: u64,
    example: usize,
    group: Option<usize>,
    waste: Waste,
    summary: &'a str,
    advice: &'a str,
    request: Request,
    directives: Vec<Directive<'a>>,
}

impl<'a> From<&'a model::Saving> for Saving<'a> {
    fn from(saving: &'a model::Saving) -> Self {
        Self {
            rule: saving.rule,
            jobs: saving.jobs,
            example: saving.example,
            group: saving.group,
            waste: saving.waste.into(),
            summary: &saving.summary,
            advice: &saving.advice,
            request: Request(saving.request),
            directives: directives(&saving.edits),
        }
    }
}

#[derive(Serialize)]
struct Skipped<'a> {
    source: &'a str,
    line: Option<u64>,
    reason: &'a str,
}

impl<'a> From<&'a model::Skipped> for Skipped<'a> {
    fn from(skipped: &'a model::Skipped) -> Self {
        Self { source: &skipped.source, line: skipped.line, reason: &skipped.reason }
    }
}
