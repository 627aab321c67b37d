//! What the analysis says about many runs together.

use std::collections::BTreeMap;

use crate::{Edit, Resources, Safety, State, Text, Waste};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    pub groups: Vec<Group>,
    pub totals: Totals,
    /// The changes that would save most, the largest first.
    pub savings: Vec<Saving>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub jobs: u64,
    pub states: BTreeMap<State, u64>,
    /// How many runs each rule fired on.
    pub findings: BTreeMap<&'static str, u64>,
    pub core_hours: Option<f64>,
    pub gpu_hours: Option<f64>,
    /// Weighted by what was allocated, over the runs where it is known.
    pub cpu_efficiency: Option<f64>,
    pub mem_efficiency: Option<f64>,
    pub waste: Waste,
}

impl Totals {
    /// The cores and GPUs that the runs held, used or not.
    pub fn held(&self) -> Waste {
        Waste { core_hours: self.core_hours, gpu_hours: self.gpu_hours, gib_hours: None }
    }
}

/// Runs that do the same work, and so should share one request.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub kind: GroupKind,
    /// The array's id, the workflow step, or the job name with `#` for its digits.
    pub label: Text,
    /// The members' positions among the reported runs, ascending.
    pub members: Vec<usize>,
    pub totals: Totals,
    pub elapsed: Option<Percentiles>,
    pub cpu_efficiency: Option<Percentiles>,
    pub mem_peak: Option<Percentiles>,
    /// The commonest cause first.
    pub failures: Vec<Failure>,
    pub outliers: Vec<Outlier>,
    /// One request that suits every member: only what changes.
    pub request: Resources,
    /// That of the least safe fix in `request`.
    pub safety: Safety,
    pub edits: Vec<Edit>,
    /// The array tasks whose last run did not complete, ascending.
    pub rerun_tasks: Vec<u32>,
    /// `rerun_tasks` as the scheduler's submit options, such as `--array=3,7-9`. Each needs a
    /// submission of its own.
    pub rerun: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupKind {
    Array,
    NextflowProcess,
    SnakemakeRule,
    /// One user's runs with the same name, digits aside, and the same request.
    Recurring,
}

impl GroupKind {
    pub fn id(self) -> &'static str {
        match self {
            Self::Array => "array",
            Self::NextflowProcess => "nextflow-process",
            Self::SnakemakeRule => "snakemake-rule",
            Self::Recurring => "recurring",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percentiles {
    pub min: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

/// The members that died of one cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub rule: &'static str,
    pub ids: Vec<Text>,
}

/// A member far above the others.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlier {
    pub id: Text,
    /// `time` or `memory`.
    pub measure: &'static str,
    pub times_median: f64,
}

/// One finding, summed over a group or standing alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Saving {
    pub rule: &'static str,
    /// The position of its costliest run among the reported ones.
    pub example: usize,
    /// Its position in `Overview::groups`.
    pub group: Option<usize>,
    pub jobs: u64,
    pub waste: Waste,
    pub summary: String,
    pub advice: String,
    pub request: Resources,
    pub edits: Vec<Edit>,
}
