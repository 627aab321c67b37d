//! The JSON of docs/compare.md.

use std::cmp::Ordering;
use std::io::{self, Write};

use jobgauge_study::comparison::{self as study, CONFIDENCE, Measure};
use jobgauge_study::{Caution, Estimate};
use serde::Serialize;

use super::{Number, SCHEMA, write_document};

pub fn write(out: &mut dyn Write, comparison: &study::Comparison) -> io::Result<()> {
    write_document(out, &Comparison::from(comparison))
}

/// What `compare --format json` prints. Unknown values are null.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Comparison<'a> {
    schema: u32,
    /// On the run time: `faster`, `slower` or `no-difference`.
    verdict: &'static str,
    /// The change's run time over the baseline's.
    ratio: Option<Number>,
    /// The low and the high end of that ratio. Null for one run a side.
    interval: Option<Vec<Number>>,
    /// Of the intervals.
    confidence: f64,
    /// What the verdict rests on: `repeats`, `single-runs` or `unfinished`.
    basis: &'static str,
    baseline: Side<'a>,
    change: Side<'a>,
    /// Those that both sides have.
    measures: Vec<Compared>,
    findings: ChangedFindings<'a>,
    warnings: Vec<Warning<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Side<'a> {
    label: &'a str,
    runs: usize,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Compared {
    /// `elapsed_s`, `cpu_s`, `core_hours`, `mem_peak_bytes`, `read_bytes`, `write_bytes` or `energy_j`.
    name: &'static str,
    /// The median of its runs.
    baseline: Number,
    change: Number,
    ratio: Option<Number>,
    interval: Option<Vec<Number>>,
    /// `less`, `more` or `no-difference`.
    verdict: &'static str,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct ChangedFindings<'a> {
    came: Vec<ChangedFinding<'a>>,
    went: Vec<ChangedFinding<'a>>,
    stayed: Vec<ChangedFinding<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct ChangedFinding<'a> {
    rule: &'static str,
    severity: &'static str,
    summary: &'a str,
}

/// A reason to read the result with care.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Warning<'a> {
    id: &'static str,
    text: &'a str,
}

impl<'a> From<&'a study::Comparison> for Comparison<'a> {
    fn from(comparison: &'a study::Comparison) -> Self {
        let ratio = comparison.time().and_then(|time| time.ratio);
        let side = |side: &'a study::Summary| Side { label: &side.label, runs: side.runs };
        let finding = |noted: &'a study::Noted| ChangedFinding {
            rule: noted.rule,
            severity: noted.severity.id(),
            summary: &noted.summary,
        };
        let [came, went, stayed] = [&comparison.came, &comparison.went, &comparison.stayed]
            .map(|all| all.iter().map(finding).collect());
        Self {
            schema: SCHEMA,
            verdict: comparison.verdict.id(),
            ratio: ratio.map(|ratio| Number(ratio.value)),
            interval: ratio.and_then(interval),
            confidence: CONFIDENCE,
            basis: comparison.basis.id(),
            baseline: side(&comparison.baseline),
            change: side(&comparison.change),
            measures: comparison.measures.iter().map(Compared::from).collect(),
            findings: ChangedFindings { came, went, stayed },
            warnings: warnings(&comparison.cautions),
        }
    }
}

impl From<&study::Compared> for Compared {
    fn from(compared: &study::Compared) -> Self {
        let (name, verdict) = ids(compared);
        Self {
            name,
            baseline: Number(compared.baseline),
            change: Number(compared.change),
            ratio: compared.ratio.map(|ratio| Number(ratio.value)),
            interval: compared.ratio.and_then(interval),
            verdict,
        }
    }
}

/// The measure's name and its verdict.
pub(crate) fn ids(compared: &study::Compared) -> (&'static str, &'static str) {
    let name = match compared.measure {
        Measure::Time => "elapsed_s",
        Measure::Cpu => "cpu_s",
        Measure::CoreHours => "core_hours",
        Measure::Memory => "mem_peak_bytes",
        Measure::Read => "read_bytes",
        Measure::Written => "write_bytes",
        Measure::Energy => "energy_j",
    };
    let verdict = match compared.shift {
        Ordering::Less => "less",
        Ordering::Equal => "no-difference",
        Ordering::Greater => "more",
    };
    (name, verdict)
}

fn interval(estimate: Estimate) -> Option<Vec<Number>> {
    estimate.interval.map(|(low, high)| vec![Number(low), Number(high)])
}

pub(super) fn warnings(cautions: &[Caution]) -> Vec<Warning<'_>> {
    cautions.iter().map(|caution| Warning { id: caution.id, text: &caution.text }).collect()
}
