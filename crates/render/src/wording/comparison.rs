//! A comparison in words.

use std::cmp::Ordering;

use jobgauge_model::{Bytes, Job, Seconds, count, decimal, percent};
use jobgauge_study::comparison::{
    Basis, CONFIDENCE, Compared, Comparison, Measure, Noted, Summary, Verdict,
};

use super::allocation;
use super::quantities::{energy, fine_time, hours};

pub const HEADINGS: [&str; 6] = ["", "Baseline", "Change", "Difference", "Interval", "Verdict"];

/// An interval whose ends are further apart than this factor rules little out.
const VAGUE: f64 = 1.5;

/// `Faster: the change takes 18 % less time`
pub fn headline(comparison: &Comparison) -> String {
    let estimate = comparison.time().and_then(|time| time.ratio);
    let (ratio, interval) = (estimate.map(|one| one.value), estimate.and_then(|one| one.interval));
    let is_vague = interval.is_some_and(|(low, high)| high / low > VAGUE);
    let word = match (comparison.verdict, comparison.basis) {
        (_, Basis::Unfinished) => return "The times cannot be compared".into(),
        (Verdict::NoDifference, Basis::Repeats) if is_vague => {
            return "No difference that these runs can show".into();
        }
        (Verdict::NoDifference, Basis::Repeats) => return "No difference in run time".into(),
        (Verdict::NoDifference, _) => return "Cannot tell from one run a side".into(),
        (Verdict::Faster, Basis::Repeats) => "Faster",
        (Verdict::Slower, Basis::Repeats) => "Slower",
        (Verdict::Faster, _) => "Likely faster",
        (Verdict::Slower, _) => "Likely slower",
    };
    match ratio {
        Some(ratio @ ..0.5) => {
            format!("{word}: the change is {} times as fast", decimal(1.0 / ratio))
        }
        Some(ratio @ ..1.0) => format!("{word}: the change takes {} less time", fine(1.0 - ratio)),
        Some(ratio @ ..2.0) => format!("{word}: the change takes {} more time", fine(ratio - 1.0)),
        Some(ratio) => format!("{word}: the change takes {} times as long", decimal(ratio)),
        None => word.into(),
    }
}

/// How sure the headline is. May be empty.
pub fn certainty(comparison: &Comparison) -> String {
    let ratio = comparison.time().and_then(|time| time.ratio);
    let Some(range) = ratio.and_then(|ratio| ratio.interval).map(interval) else {
        return String::new();
    };
    match (comparison.basis, comparison.verdict) {
        (Basis::Unfinished, _) => String::new(),
        (_, Verdict::NoDifference) => {
            format!("Any change from {range} could hide in the noise. More runs narrow that.")
        }
        _ => format!("With {} confidence, its time differs by {range}.", percent(CONFIDENCE)),
    }
}

pub fn method(comparison: &Comparison) -> String {
    let order = if comparison.is_interleaved { " of runs taken in turns" } else { "" };
    match comparison.basis {
        Basis::Repeats => {
            format!("Medians{order}, with {} confidence intervals", percent(CONFIDENCE))
        }
        Basis::SingleRuns => "One run a side".into(),
        Basis::Unfinished => "As far as the runs got".into(),
    }
}

/// `4711,4712: "md_run", 2 nodes, 64 cores`, for the runs that `word` names and the first of them.
pub fn label(word: &str, first: &Job) -> String {
    let name = first.name.as_ref().map(|name| format!("\"{name}\""));
    let about: Vec<_> =
        name.into_iter().chain([allocation(first)]).filter(|part| !part.is_empty()).collect();
    if about.is_empty() { word.into() } else { format!("{word}: {}", about.join(", ")) }
}

/// The name of each, and what it is.
pub fn sides(comparison: &Comparison) -> [(&'static str, String); 2] {
    let described = |side: &Summary| format!("{} ({})", side.label, count(side.runs as u64, "run"));
    [("Baseline", described(&comparison.baseline)), ("Change", described(&comparison.change))]
}

/// Under the [`HEADINGS`]. What is not known is empty.
pub fn cells(compared: &Compared, basis: Basis) -> [String; 6] {
    let Compared { measure, baseline, change, ratio, shift } = *compared;
    let amount = |value: f64| match measure {
        Measure::Time | Measure::Cpu => fine_time(Seconds(value)),
        Measure::CoreHours => hours(value, "core"),
        Measure::Memory | Measure::Read | Measure::Written => Bytes(value as u64).to_string(),
        Measure::Energy => energy(value),
    };
    let verdict = match (basis, shift) {
        (Basis::Unfinished, _) => "",
        (Basis::SingleRuns, Ordering::Equal) => "cannot tell",
        (Basis::SingleRuns, Ordering::Less) => "likely less",
        (Basis::SingleRuns, Ordering::Greater) => "likely more",
        (_, Ordering::Equal) => "no difference",
        (_, Ordering::Less) => "less",
        (_, Ordering::Greater) => "more",
    };
    [
        title(measure).into(),
        amount(baseline),
        amount(change),
        ratio.map(|ratio| difference(ratio.value)).unwrap_or_default(),
        ratio.and_then(|ratio| ratio.interval).map(interval).unwrap_or_default(),
        verdict.into(),
    ]
}

/// `Energy, Read`: what a side lacks. May be empty.
pub fn unmeasured(comparison: &Comparison) -> String {
    let is_lacking = |measure: &Measure| {
        *measure != Measure::CoreHours
            && comparison.measures.iter().all(|one| one.measure != *measure)
    };
    Measure::ALL.into_iter().filter(is_lacking).map(title).collect::<Vec<_>>().join(", ")
}

/// Each with what became of it, and whether there are now fewer findings or more.
pub fn findings(comparison: &Comparison) -> Vec<(&'static str, Ordering, &Noted)> {
    let fates = [
        ("Went", Ordering::Less, &comparison.went),
        ("Came", Ordering::Greater, &comparison.came),
        ("Stayed", Ordering::Equal, &comparison.stayed),
    ];
    fates
        .into_iter()
        .flat_map(|(fate, shift, all)| all.iter().map(move |one| (fate, shift, one)))
        .collect()
}

fn title(measure: Measure) -> &'static str {
    match measure {
        Measure::Time => "Run time",
        Measure::Cpu => "CPU time",
        Measure::CoreHours => "Cost",
        Measure::Memory => "Peak memory",
        Measure::Read => "Data read",
        Measure::Written => "Data written",
        Measure::Energy => "Energy",
    }
}

fn interval((low, high): (f64, f64)) -> String {
    format!("{} to {}", difference(low), difference(high))
}

/// `-18 %`, `+2.5 %`, `x40`
fn difference(ratio: f64) -> String {
    match ratio {
        ..0.9995 => format!("-{}", fine(1.0 - ratio)),
        ..1.0005 => "0 %".into(),
        ..10.0 => format!("+{}", fine(ratio - 1.0)),
        _ => format!("x{}", decimal(ratio)),
    }
}

fn fine(share: f64) -> String {
    format!("{} %", decimal((share * 1000.0).round() / 10.0))
}
