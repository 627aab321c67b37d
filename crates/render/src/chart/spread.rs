//! Many series as one: how they spread at each step, and which of them stray.

use jobgauge_model::Series;

const MOST_OUTLIERS: usize = 3;

/// Each has a value for every step at which any series has one.
pub struct Spread {
    pub min: Vec<Option<f32>>,
    pub p10: Vec<Option<f32>>,
    pub median: Vec<Option<f32>>,
    pub p90: Vec<Option<f32>>,
    pub max: Vec<Option<f32>>,
}

impl Spread {
    pub fn of(series: &[Series]) -> Self {
        let steps = series.iter().map(|one| one.values.len()).max().unwrap_or(0);
        let mut quantiles: [Vec<_>; 5] = Default::default();
        let mut values = Vec::new();
        for step in 0..steps {
            values.clear();
            values.extend(series.iter().filter_map(|one| *one.values.get(step)?));
            values.sort_unstable_by(f32::total_cmp);
            for (quantile, rank) in quantiles.iter_mut().zip([0.0, 0.1, 0.5, 0.9, 1.0]) {
                let index = (rank * values.len().saturating_sub(1) as f64).round() as usize;
                quantile.push(values.get(index).copied());
            }
        }
        let [min, p10, median, p90, max] = quantiles;
        Self { min, p10, median, p90, max }
    }

    /// The series that keep far from the median, the farthest first. They must be several times
    /// farther than is usual, and by at least `noticeable`.
    pub fn outliers<'a>(&self, series: &'a [Series], noticeable: f64) -> Vec<&'a Series> {
        let mut by_distance: Vec<_> = series.iter().map(|one| (self.distance(one), one)).collect();
        by_distance.sort_by(|a, b| b.0.total_cmp(&a.0));
        let usual = by_distance.get(series.len() / 2).map_or(0.0, |(distance, _)| *distance);
        let far = by_distance.into_iter().take_while(|one| one.0 > noticeable.max(4.0 * usual));
        far.take(MOST_OUTLIERS).map(|(_, one)| one).collect()
    }

    fn distance(&self, series: &Series) -> f64 {
        let pairs = series.values.iter().zip(&self.median);
        let distances =
            pairs.filter_map(|(own, median)| Some(f64::from((*own)?) - f64::from((*median)?)));
        distances.map(f64::abs).sum::<f64>() / series.known().count().max(1) as f64
    }
}
