//! A scaling study in words.

use jobgauge_model::{count, decimal, percent};
use jobgauge_study::Estimate;
use jobgauge_study::scaling::{Fit, Law, Point, Scaling, SizeUnit};

use super::quantities::{energy, fine_time, hours, three_digits};

/// `Strong scaling: system ARCHER, threads 2`
pub fn title(scaling: &Scaling) -> String {
    let kind = if scaling.question.is_weak { "Weak scaling" } else { "Strong scaling" };
    let group: Vec<_> = scaling.group.iter().map(|(by, value)| format!("{by} {value}")).collect();
    if group.is_empty() { kind.into() } else { format!("{kind}: {}", group.join(", ")) }
}

/// `Use 8 cores`, and why.
pub fn advice(scaling: &Scaling) -> Option<(String, &str)> {
    let advice = scaling.advice.as_ref()?;
    Some((format!("Use {}", count(advice.size, scaling.question.unit.noun())), &advice.reason))
}

pub fn is_advised(scaling: &Scaling, point: &Point) -> bool {
    scaling.advice.as_ref().is_some_and(|advice| advice.size == point.size)
}

pub fn headings(scaling: &Scaling) -> [&'static str; 8] {
    let size = match scaling.question.unit {
        SizeUnit::Core => "Cores",
        SizeUnit::Node => "Nodes",
        SizeUnit::Gpu => "GPUs",
    };
    let speedup = if scaling.question.is_weak { "Scaled speed-up" } else { "Speed-up" };
    [size, "Runs", "Time", "Range", speedup, "Efficiency", "Cost", "Energy"]
}

/// Under the [`headings`]. What is not known is empty.
pub fn cells(point: &Point, unit: SizeUnit) -> [String; 8] {
    let range = || format!("{} to {}", fine_time(point.fastest), fine_time(point.slowest));
    [
        decimal(point.size.into()).to_string(),
        decimal(point.runs as f64).to_string(),
        fine_time(point.elapsed),
        (point.runs > 1).then(range).unwrap_or_default(),
        three_digits(point.speedup),
        percent(point.efficiency).to_string(),
        hours(point.hours(), unit.noun()),
        point.energy_joules.map(energy).unwrap_or_default(),
    ]
}

/// Each with its label.
pub fn laws(scaling: &Scaling) -> Vec<(&'static str, String)> {
    let (noun, is_tested) = (scaling.question.unit.noun(), scaling.points.len() > 2);
    let mut lines = Vec::new();
    for (number, fit) in scaling.fits.iter().enumerate() {
        let mut text = serial(fit, noun, is_tested && number == 0);
        if is_tested {
            text += &format!("; typical error {}", percent(fit.error.max(1e-3)));
        }
        if number > 0 {
            let kind = if scaling.question.is_weak { "strong" } else { "weak" };
            text += &format!(" (this law is meant for {kind} scaling)");
        }
        lines.push((fit.law.name(), text));
        if let Some(overhead) = fit.overhead {
            let (each, fastest) =
                (share(overhead.each), count(overhead.fastest_size.round() as u64, noun));
            let text = format!(
                "each further {noun} adds {each} of the time on one, so it is fastest on about {fastest}"
            );
            lines.push(("Overhead", text));
        }
    }
    lines
}

fn serial(fit: &Fit, noun: &str, is_trusted: bool) -> String {
    let serial = share(fit.serial_fraction);
    if fit.law == Law::Gustafson {
        return format!("{serial} of the time of a parallel run is serial");
    }
    let is_bounded = fit.serial_fraction.interval.is_some_and(|(low, _)| low > 0.0);
    let most = (is_trusted && is_bounded && fit.overhead.is_none()).then(|| {
        format!(
            ", so it can get at most {} times as fast",
            decimal(1.0 / fit.serial_fraction.value)
        )
    });
    format!("{serial} of the time on one {noun} is serial{}", most.unwrap_or_default())
}

/// `4.88 % (3.81 to 5.96)`
fn share(Estimate { value, interval }: Estimate) -> String {
    let figure = |share: f64| three_digits(share * 100.0);
    let range = interval.map(|(low, high)| format!(" ({} to {})", figure(low), figure(high)));
    format!("{} %{}", figure(value), range.unwrap_or_default())
}
