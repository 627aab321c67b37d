//! One entry of `jobs`.

use jobgauge_model as model;
use jobgauge_model::{Report, Text};
use serde::{Serialize, Serializer};

use super::diagnosis::{Diagnosis, Place};
use super::placement::Placement;
use super::usage::Energy;
use super::{Number, Time, bytes, seconds, unless_empty};

/// One run. Steps are folded in; array tasks and requeued runs are jobs of their own.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Job<'a> {
    /// `cluster/id/start`, in Unix seconds. It tells the runs of one id apart.
    key: String,
    /// As the scheduler prints it: `4711`, `4711_3`, `4711.3`, `4711[3]`.
    id: &'a str,
    cluster: Option<&'a str>,
    /// `slurm`, `pbs` or `gridengine`.
    scheduler: Option<&'static str>,
    name: Option<&'a str>,
    user: Option<&'a str>,
    project: Option<&'a str>,
    partition: Option<&'a str>,
    /// `pending`, `running`, `suspended`, `completed`, `failed`, `timeout`, `out-of-memory`,
    /// `cancelled`, `preempted`, `requeued`, `node-fail` or `unknown`.
    state: &'static str,
    exit_code: Option<i32>,
    signal: Option<u8>,
    submit: Option<Time>,
    start: Option<Time>,
    end: Option<Time>,
    /// Without the time suspended.
    elapsed_s: Option<Number>,
    suspended_s: Option<Number>,
    /// A host list, such as `n[01-04],gpu1`.
    hosts: Option<String>,
    allocated: Resources,
    used: Used,
    efficiency: Efficiency,
    waste: Waste,
    /// Null if it was not measured and cannot be estimated.
    energy: Option<Energy<'a>>,
    diagnosis: Option<Diagnosis<'a>>,
    /// The gravest first.
    findings: Vec<Finding<'a>>,
    not_checked: Vec<NotChecked>,
    /// Null unless `run` or an agent watched its threads, and in a server's lists.
    placement: Option<Placement<'a>>,
    /// From a server only.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    tags: Option<&'a [Text]>,
}

impl<'a> Job<'a> {
    pub fn with_marks(mut self, tags: &'a [Text], dismissed: &[Text]) -> Self {
        for finding in &mut self.findings {
            finding.dismissed = dismissed.iter().any(|rule| rule == finding.rule).then_some(true);
        }
        Self { tags: Some(tags), ..self }
    }
}

impl<'a> From<&'a Report<'_>> for Job<'a> {
    fn from(report @ Report { evidence, verdict }: &'a Report) -> Self {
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
            efficiency: share.into(),
            waste: verdict.waste.into(),
            energy: verdict.energy.as_deref().map(Energy::from),
            diagnosis: verdict.diagnosis.as_deref().map(Diagnosis::from),
            findings: verdict.findings.iter().map(Finding::from).collect(),
            not_checked: verdict.not_checked.iter().map(not_checked).collect(),
            placement: Placement::of(report),
            tags: None,
        }
    }
}

/// For the whole job: what it was given or, if it never started, what it asked for.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Resources {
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = Resources))]
pub(super) struct Request(pub model::Resources);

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

/// By the whole job.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Used {
    cpu_s: Option<Number>,
    user_cpu_s: Option<Number>,
    system_cpu_s: Option<Number>,
    mem_peak_bytes: Option<u64>,
    /// What the peak counts: `resident`, `with-cache` or `virtual`.
    mem_kind: Option<&'static str>,
    gpu_mem_peak_bytes: Option<u64>,
    read_bytes: Option<u64>,
    write_bytes: Option<u64>,
    major_faults: Option<u64>,
    energy_j: Option<Number>,
}

/// Used over allocated.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Efficiency {
    cpu: Option<Number>,
    /// Of the fullest node, where that is known.
    mem: Option<Number>,
    time: Option<Number>,
    gpu: Option<Number>,
}

impl From<model::Efficiency> for Efficiency {
    fn from(model::Efficiency { cpu, mem, time, gpu }: model::Efficiency) -> Self {
        let [cpu, mem, time, gpu] = [cpu, mem, time, gpu].map(|share| share.map(Number));
        Self { cpu, mem, time, gpu }
    }
}

/// Held and not used.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Waste {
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Finding<'a> {
    rule: &'static str,
    /// `error` (why it died), `warning` (worth acting on) or `note`.
    severity: &'static str,
    summary: &'a str,
    why: Option<&'a str>,
    /// The telling line of the job's output.
    output_line: Option<&'a str>,
    /// The figures that it rests on.
    evidence: Vec<Fact<'a>>,
    place: Option<Place<'a>>,
    waste: Waste,
    /// In words, what is not counted in hours.
    other_cost: Option<&'a str>,
    fix: Fix<'a>,
    /// What the site adds to this rule. Absent where it adds nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<SiteWords<'a>>,
    /// True on a server whose staff have dismissed it, and otherwise absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    dismissed: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct SiteWords<'a> {
    text: Option<&'a str>,
    links: Vec<SiteLink<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct SiteLink<'a> {
    title: &'a str,
    url: &'a str,
}

impl<'a> From<&'a model::Finding> for Finding<'a> {
    fn from(finding: &'a model::Finding) -> Self {
        let fact = |fact: &'a model::Fact| Fact {
            label: &fact.label,
            value: Number(fact.value),
            unit: fact.unit.id(),
            source: fact.source.id(),
        };
        let fix = &finding.fix;
        let link = |link: &'a model::SiteLink| SiteLink { title: &link.title, url: &link.url };
        Self {
            rule: finding.rule,
            severity: finding.severity.id(),
            summary: &finding.summary,
            why: unless_empty(&finding.why),
            output_line: finding.quote.as_deref(),
            evidence: finding.facts.iter().map(fact).collect(),
            place: finding.place.as_deref().map(Place::from),
            waste: finding.waste.into(),
            other_cost: unless_empty(finding.other_cost),
            fix: Fix {
                safety: fix.safety.id(),
                advice: &fix.advice,
                request: Request(fix.request),
                directives: directives(&fix.edits),
            },
            site: fix.site.as_deref().map(|words| SiteWords {
                text: unless_empty(&words.text),
                links: words.links.iter().map(link).collect(),
            }),
            dismissed: None,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Fact<'a> {
    label: &'a str,
    value: Number,
    unit: &'static str,
    source: &'static str,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Fix<'a> {
    /// `safe`, or `review` if it could alter what the program does.
    safety: &'static str,
    advice: &'a str,
    request: Request,
    directives: Vec<Directive<'a>>,
}

/// One line of the job script, replaced, added or dropped.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Directive<'a> {
    old: Option<&'a str>,
    new: Option<&'a str>,
}

pub(super) fn directives(edits: &[model::Edit]) -> Vec<Directive<'_>> {
    edits
        .iter()
        .map(|edit| Directive { old: edit.old.as_deref(), new: edit.new.as_deref() })
        .collect()
}

/// A rule that lacked a figure.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct NotChecked {
    rule: &'static str,
    reason: &'static str,
}
