//! How one figure is spread over many jobs.

use jobgauge_model::{Unit, count};

use super::axis::{self, round_step};
use super::{Column, ColumnChart, Layer};

const MOST_BINS: usize = 20;
/// Where the largest value is this many times the smallest, bins grow with their values.
const WIDE: f64 = 20.0;
#[rustfmt::skip]
const DURATIONS: [f64; 18] = [
    1.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0, 7200.0, 14_400.0, 28_800.0,
    43_200.0, 86_400.0, 172_800.0, 345_600.0, 604_800.0, 1_209_600.0,
];

pub struct Histogram {
    pub bins: Vec<Bin>,
    unit: Unit,
}

/// It holds `from` and not `to`, but for a share of exactly 100 %, which is in the bin below.
#[derive(Debug, PartialEq)]
pub struct Bin {
    pub from: f64,
    pub to: f64,
    pub jobs: u64,
}

impl Histogram {
    /// `None` without a value. Those below 0 or not finite are left out.
    pub fn new(values: &[f64], unit: Unit) -> Option<Self> {
        let values: Vec<_> = values.iter().copied().filter(|v| (0.0..1e30).contains(v)).collect();
        let highest = values.iter().copied().reduce(f64::max)?;
        let edges = match unit {
            Unit::Fraction => tenths(highest),
            _ => edges(&values, highest, unit),
        };
        let mut bins: Vec<_> =
            edges.windows(2).map(|pair| Bin { from: pair[0], to: pair[1], jobs: 0 }).collect();
        for value in values {
            let value = if unit == Unit::Fraction && value == 1.0 { 0.95 } else { value };
            if let Some(bin) = bins.iter_mut().rev().find(|bin| bin.from <= value) {
                bin.jobs += 1;
            }
        }
        Some(Self { bins, unit })
    }

    pub fn chart(&self, title: &str, tone: &'static str) -> ColumnChart {
        let column = |bin: &Bin| {
            let [from, to] = [bin.from, bin.to].map(|edge| axis::label(edge, self.unit));
            let hint = format!("{from} up to {to}: {}", count(bin.jobs, "job"));
            Column { label: from, hint, values: vec![bin.jobs as f64] }
        };
        let (layers, columns) =
            (vec![Layer { name: String::new(), tone }], self.bins.iter().map(column).collect());
        ColumnChart::new(format!("Histogram: {title}"), Unit::Count, layers, columns)
            .labelled_at_edges()
    }
}

fn tenths(highest: f64) -> Vec<f64> {
    let beyond = (highest > 1.0).then(|| highest.floor() + 1.0);
    (0..=10).map(|tenth| f64::from(tenth) / 10.0).chain(beyond).collect()
}

/// From no more than the lowest value to more than the highest.
fn edges(values: &[f64], highest: f64, unit: Unit) -> Vec<f64> {
    let lowest = values.iter().copied().fold(highest, f64::min);
    let is_counted = unit == Unit::Count && values.iter().all(|value| value.fract() == 0.0);
    if unit != Unit::Seconds && !is_counted && highest <= lowest * WIDE && lowest > 0.0 {
        let step = match unit {
            Unit::Bytes => (highest / 12.0).log2().ceil().exp2(),
            _ => round_step(highest / 12.0),
        };
        return (0..=(highest / step) as u32 + 1).map(|steps| f64::from(steps) * step).collect();
    }
    let mut edges = rungs(lowest, highest, unit, is_counted);
    edges.drain(..edges.len().saturating_sub(MOST_BINS));
    if edges.first().is_none_or(|first| *first > lowest) {
        edges.insert(0, 0.0);
    }
    edges
}

/// Round values above 0 that grow by factors: from the last that is no more than `lowest`, if
/// there is one, to the first that is more than `highest`.
pub(super) fn rungs(lowest: f64, highest: f64, unit: Unit, doubles: bool) -> Vec<f64> {
    let all: Vec<f64> = match unit {
        Unit::Seconds => {
            let doubled = (1..90).map(|times| DURATIONS[DURATIONS.len() - 1] * 2f64.powi(times));
            DURATIONS.into_iter().chain(doubled).collect()
        }
        _ if doubles || unit == Unit::Bytes => (0..102).map(|power| 2f64.powi(power)).collect(),
        _ => (-2..31).flat_map(|power| [1.0, 2.0, 5.0].map(|n| n * 10f64.powi(power))).collect(),
    };
    let [first, last] = [lowest, highest].map(|value| all.partition_point(|rung| *rung <= value));
    all.into_iter().take(last + 1).skip(first.saturating_sub(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bins(values: &[f64], unit: Unit) -> Vec<(f64, u64)> {
        Histogram::new(values, unit).unwrap().bins.iter().map(|bin| (bin.from, bin.jobs)).collect()
    }

    #[test]
    fn bins_begin_at_round_values_of_their_unit() {
        assert_eq!(bins(&[1.0, 4.0, 7.0], Unit::Count), [(1.0, 1), (2.0, 0), (4.0, 2)]);
        assert_eq!(bins(&[2000.0, 3600.0], Unit::Seconds), [(1800.0, 1), (3600.0, 1)]);
        assert_eq!(bins(&[0.0], Unit::Seconds), [(0.0, 1)]);
        assert_eq!(bins(&[1.0, 0.9, 3.5], Unit::Fraction)[9..], [(0.9, 2), (1.0, 1)]);
        assert!(Histogram::new(&[f64::NAN, -1.0], Unit::Count).is_none());
    }

    #[test]
    fn every_value_is_in_one_of_a_few_bins_whatever_the_range() {
        let sizes = [0.0, 1e-9, 0.3, 1.0, 17.0, 4096.0, 3e9, 9e29];
        for unit in [Unit::Count, Unit::Seconds, Unit::Bytes, Unit::Flops, Unit::Fraction] {
            for values in sizes.iter().flat_map(|a| sizes.map(|b| [*a, b])) {
                let bins = Histogram::new(&values, unit).unwrap().bins;
                assert_eq!(bins.iter().map(|bin| bin.jobs).sum::<u64>(), 2, "{values:?} {unit:?}");
                assert!(bins.len() <= MOST_BINS, "{values:?} {unit:?}");
            }
        }
    }
}
