//! Scales and their ticks. Places are percentages of the plot, so that it can take any width while
//! its text keeps its size.

use jobgauge_model::{Unit, decimal};

use crate::wording;

pub struct Tick {
    /// In percent, from the left or from the top.
    pub at: f64,
    pub label: String,
}

#[derive(Clone, Copy)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
}

impl Scale {
    /// 0 at `low` and 1 at `high`; what lies outside is put on the edge.
    pub fn share(self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    pub fn across(self, value: f64) -> f64 {
        (self.share(value) * 10_000.0).round() / 100.0
    }

    pub fn down(self, value: f64) -> f64 {
        ((1.0 - self.share(value)) * 10_000.0).round() / 100.0
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn multiples_of(self, step: f64) -> impl Iterator<Item = f64> {
        let (first, last) = ((self.low / step).ceil(), (self.high / step + 1e-9).floor());
        (first as i64..=last as i64).map(move |multiple| multiple as f64 * step)
    }
}

/// A vertical scale that holds 0, `low` and `high`, with round ticks.
pub fn values(low: f64, high: f64, unit: Unit) -> (Scale, Vec<Tick>) {
    let (scale, step) = scale_and_step(low, high, unit);
    let tick = |value| Tick { at: scale.down(value), label: label(value, unit) };
    (scale, scale.multiples_of(step).map(tick).collect())
}

pub fn scale_and_step(low: f64, high: f64, unit: Unit) -> (Scale, f64) {
    const MOST_STEPS: f64 = 4.8;
    let least_height = if matches!(unit, Unit::Count | Unit::Cores) { 0.2 } else { 1.0 };
    let (low, high) = (low.min(0.0), high.max(least_height));
    let rough = (high - low) / MOST_STEPS;
    let step = match unit {
        Unit::Bytes => rough.log2().ceil().exp2().max(1.0),
        Unit::Fraction if high - low < 1.5 => 0.25,
        _ => round_step(rough),
    };
    (Scale { low: (low / step).floor() * step, high: high * 1.06 }, step)
}

/// The pixels that the labels of a vertical scale need beside it.
pub fn margin(ticks: &[Tick]) -> usize {
    let longest = ticks.iter().map(|tick| tick.label.len()).max().unwrap_or(0);
    (longest * 6 + 12).clamp(30, 80)
}

/// 1, 2 or 5 times a power of ten, and no less than `rough`.
pub fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|n| n * power).find(|s| *s >= rough).unwrap_or(10.0 * power)
}

pub fn label(value: f64, unit: Unit) -> String {
    match (unit, value.abs()) {
        (_, 0.0) => "0".into(),
        (Unit::Count, 1e6..) => format!("{value:.1e}"),
        (Unit::Cores, _) => decimal(value).to_string(),
        _ => wording::quantity(value, unit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_share_has_few_ticks() {
        assert!(values(-3e38, 1.0, Unit::Fraction).1.len() < 10);
    }

    fn labels((_, ticks): (Scale, Vec<Tick>)) -> String {
        ticks.iter().map(|tick| tick.label.as_str()).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn ticks_are_round_in_their_unit() {
        assert_eq!(labels(values(0.0, 72.0, Unit::Cores)), "0|20|40|60");
        assert_eq!(labels(values(0.0, 3e9, Unit::Bytes)), "0|1 GiB|2 GiB");
        assert_eq!(labels(values(0.0, 0.3, Unit::Fraction)), "0|25 %|50 %|75 %|100 %");
        assert_eq!(labels(values(-3.0, 5.0, Unit::Count)), "-4|-2|0|2|4");
    }
}
