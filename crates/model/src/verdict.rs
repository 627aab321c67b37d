//! What the analysis says about one run.

use std::borrow::Cow;
use std::ops::Add;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::constant::{self, Constant};
use crate::{Energy, Evidence, Metric, Resources, Seconds, Source, Text, Unit};

/// A run with its verdict: what every format shows.
#[derive(Clone, Debug)]
pub struct Report<'a> {
    pub evidence: &'a Evidence,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub efficiency: Efficiency,
    /// Counted once, however many findings share it.
    pub waste: Waste,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Box<Diagnosis>>,
    /// Added where the verdict is shown, from the site's factors of that day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy: Option<Box<Energy>>,
    /// This and the roofline are drawn from the series again, and never stored.
    #[serde(skip)]
    pub footprint: Option<Footprint>,
    #[serde(skip)]
    pub roofline: Option<Roofline>,
}

impl Verdict {
    /// The errors and warnings.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity != Severity::Note)
    }
}

/// The lines that open and close a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    pub limited_by: Option<Bottleneck>,
    /// What set the pace, in one line. May be empty.
    pub summary: String,
    /// May be empty.
    pub next_step: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bottleneck {
    Cpu,
    MemoryBandwidth,
    Storage,
    Network,
    Gpu,
    Waiting,
}

/// Used over allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Efficiency {
    pub cpu: Option<f64>,
    /// Of the fullest node, where that is known.
    pub mem: Option<f64>,
    pub time: Option<f64>,
    pub gpu: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waste {
    pub core_hours: Option<f64>,
    pub gpu_hours: Option<f64>,
    pub gib_hours: Option<f64>,
}

impl Waste {
    /// Joins each kind with `join`; a kind stays unknown only if both sides lack it.
    pub fn combine(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        let kind = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(join);
        Self {
            core_hours: kind(self.core_hours, other.core_hours),
            gpu_hours: kind(self.gpu_hours, other.gpu_hours),
            gib_hours: kind(self.gib_hours, other.gib_hours),
        }
    }
}

impl Add for Waste {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.combine(other, f64::add)
    }
}

/// The rules whose findings a job's owner can do nothing about.
pub const FAULTS_OF_NODES: [&str; 2] = ["node-failure", "slow-node"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    #[serde(deserialize_with = "constant::phrase")]
    pub rule: Constant,
    pub severity: Severity,
    /// What happened, in one line.
    pub summary: String,
    /// The cause, or the candidates for it. May be empty.
    pub why: Cow<'static, str>,
    /// The telling line of the job's output.
    pub quote: Option<String>,
    pub facts: Vec<Fact>,
    pub waste: Waste,
    /// A cost that is not counted in hours, such as a longer wait in the queue. May be empty.
    #[serde(deserialize_with = "constant::phrase")]
    pub other_cost: Constant,
    pub fix: Fix,
    /// Where the run's charts show it.
    #[serde(default)]
    pub place: Option<Box<Place>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub metric: Metric,
    /// Empty for all of the job's.
    pub hosts: Vec<Text>,
    /// From and to, after the job's start; `None` for the whole run.
    pub span: Option<(Seconds, Seconds)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// Why it died.
    Error,
    /// Waste or slowness worth acting on.
    Warning,
    Note,
}

impl Severity {
    pub fn id(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// One figure that a finding rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub label: Cow<'static, str>,
    pub value: f64,
    pub unit: Unit,
    pub source: Source,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fix {
    pub safety: Safety,
    pub advice: Cow<'static, str>,
    /// Only what changes.
    pub request: Resources,
    /// `request` in the directives of the job's scheduler.
    pub edits: Vec<Edit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<Arc<SiteWords>>,
}

/// What a site adds to each finding of a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteWords {
    /// May be empty.
    pub text: String,
    pub links: Vec<SiteLink>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteLink {
    pub title: String,
    /// Begins with `https://`, `http://` or `mailto:`.
    pub url: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Safety {
    Safe,
    /// It could alter what the program does, or rests on a guess. Never applied unasked.
    #[default]
    Review,
}

impl Safety {
    pub fn id(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Review => "review",
        }
    }
}

/// One directive replaced, added or dropped, such as `#SBATCH --nodes=2` by `#SBATCH --nodes=1`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotChecked {
    /// A rule's id, or `footprint` or `roofline`.
    #[serde(deserialize_with = "constant::phrase")]
    pub rule: Constant,
    #[serde(deserialize_with = "constant::phrase")]
    pub reason: Constant,
}

/// How much of a node's limits the job took: the radar plot.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    pub axes: Vec<FootprintAxis>,
}

/// Per node, in the metric's unit. An axis with no figures stays, so that it can say so.
#[derive(Clone, Debug, PartialEq)]
pub struct FootprintAxis {
    pub metric: Metric,
    pub mean: Option<f64>,
    pub peak: Option<f64>,
    pub limit: Option<f64>,
}

/// Ceilings are per node, in FLOP or bytes a second.
#[derive(Clone, Debug, PartialEq)]
pub struct Roofline {
    /// Which FLOP/s the points count.
    pub metric: Metric,
    pub mem_bandwidth: Option<f64>,
    pub flops_scalar: Option<f64>,
    pub flops_simd: Option<f64>,
    pub points: Vec<RooflinePoint>,
}

/// One node in one minute.
#[derive(Clone, Debug, PartialEq)]
pub struct RooflinePoint {
    pub host: Text,
    pub at: Seconds,
    /// FLOP per byte.
    pub intensity: f64,
    pub flops: f64,
}
