//! Order statistics.

use jobgauge_model::Percentiles;

/// Values in ascending order.
#[derive(Clone, Debug, Default)]
pub struct Sample(Vec<f64>);

impl Sample {
    pub fn new(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// By nearest rank, so that it is always a value that occurred.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let rank = (share * self.count() as f64).ceil() as usize;
        self.0.get(rank.saturating_sub(1)).copied()
    }

    pub fn median(&self) -> Option<f64> {
        self.quantile(0.5)
    }

    /// Whether the middle half lies within a factor of 1.5, so that "usual" means something.
    pub fn is_steady(&self) -> bool {
        self.quantile(0.25).zip(self.quantile(0.75)).is_some_and(|(low, high)| high <= low * 1.5)
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let [min, p50, p90, p99, max] = [0.0, 0.5, 0.9, 0.99, 1.0].map(|q| self.quantile(q));
        Some(Percentiles { min: min?, p50: p50?, p90: p90?, p99: p99?, max: max? })
    }
}

#[test]
fn percentiles_by_nearest_rank() {
    let sample = Sample::new((1..=200).rev().map(f64::from).collect());
    let expected = Percentiles { min: 1.0, p50: 100.0, p90: 180.0, p99: 198.0, max: 200.0 };
    assert_eq!(sample.percentiles(), Some(expected));
    assert_eq!(Sample::default().percentiles(), None);
}
