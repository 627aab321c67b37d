//! Series on an even grid of time: what the API serves, an archive holds and a chart is drawn from.

use serde::{Deserialize, Serialize};

use crate::{Channel, Describes, Metric, Millis, Points, Text};

/// Up to this many samples, the grid is made as fine as it takes to keep each one.
const FEW_SAMPLES: usize = 1000;
/// A grid has at most this many slots and this many for each sample, however far they lie apart.
const MOST_SLOTS: [Millis; 2] = [4096, 8];

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub host: Text,
    pub channel: Channel,
    pub describes: Describes,
    /// The time of the first value.
    pub start: Millis,
    /// Above zero.
    pub step: Millis,
    /// Finite; `None` is a gap.
    pub values: Vec<Option<f64>>,
}

impl Track {
    /// Puts each sample into the nearest slot of a grid. Samples that share one give their mean.
    pub fn new(host: Text, describes: Describes, Points { channel, points }: Points) -> Self {
        let start = points.first().map_or(0, |(at, _)| *at);
        if let Some(step) = exact_step(&points) {
            let values = points.iter().map(|(_, value)| Some(*value)).collect();
            return Self { host, channel, describes, start, step, values };
        }
        let step = step_for(&points);
        let (mut values, mut sharing) = (Vec::<Option<f64>>::with_capacity(points.len()), 1.0);
        for (at, value) in points {
            // Jitter around the middle of two slots must not look like a missed sample.
            let follows =
                (at - start).abs_diff(step * values.len() as Millis) * 5 < step as u64 * 3;
            let slot =
                if follows { values.len() } else { ((at - start + step / 2) / step) as usize };
            let is_shared = slot < values.len();
            if let Some(Some(mean)) = values.last_mut().filter(|_| is_shared) {
                sharing += 1.0;
                *mean += value / sharing - *mean / sharing;
            } else {
                values.resize(slot, None);
                values.push(Some(value));
                sharing = 1.0;
            }
        }
        Self { host, channel, describes, start, step, values }
    }

    /// The known values, each with its time.
    pub fn points(&self) -> impl Iterator<Item = (Millis, f64)> {
        let times = (self.start..).step_by(self.step as usize);
        times.zip(&self.values).filter_map(|(at, value)| Some((at, (*value)?)))
    }

    /// The usual distance of the known values; `None` for a lone one.
    pub fn usual_step(&self) -> Option<Millis> {
        if self.values.len() > 1 && self.values.iter().all(Option::is_some) {
            return Some(self.step);
        }
        median(distances(&self.points().collect::<Vec<_>>()))
    }

    /// The time of the last value.
    pub fn end(&self) -> Millis {
        self.start + self.step * self.values.len().saturating_sub(1) as Millis
    }

    /// Its values from `from` to `to`, both included; `None` if there are none.
    pub fn within(mut self, from: Millis, to: Millis) -> Option<Self> {
        let slots_before = |at: Millis| {
            (at.saturating_sub(self.start).max(0) as u64).div_ceil(self.step as u64) as usize
        };
        let (first, past_last) = (slots_before(from), slots_before(to.saturating_add(1)));
        self.values.truncate(past_last);
        self.values.drain(..first.min(self.values.len()));
        self.values
            .iter()
            .any(Option::is_some)
            .then(|| Self { start: self.start + first as Millis * self.step, ..self })
    }

    /// At most `most` known values, each the mean of those that it stands for.
    pub fn reduced(self, most: usize) -> Self {
        let width = self.values.len().div_ceil(most.max(1));
        if self.values.iter().flatten().count() <= most {
            return self;
        }
        let mean = |values: &[Option<f64>]| {
            let known = values.iter().flatten().count();
            (known > 0).then(|| values.iter().flatten().map(|value| value / known as f64).sum())
        };
        let values = self.values.chunks(width).map(mean).collect();
        Self { step: self.step * width as Millis, values, ..self }
    }
}

/// Of samples that are whole seconds apart, and all equally far, as most are.
fn exact_step(points: &[(Millis, f64)]) -> Option<Millis> {
    let step = points.get(1)?.0 - points[0].0;
    let is_even = points.windows(2).all(|pair| pair[1].0 - pair[0].0 == step);
    (is_even && step > 0 && step % 1000 == 0).then_some(step)
}

/// The usual distance, in whole seconds where it is near one. A lone sample is given a minute.
fn step_for(points: &[(Millis, f64)]) -> Millis {
    let distances = distances(points);
    let Some(usual) = median(distances.clone()) else { return 60_000 };
    let (span, start) = (distances.iter().sum::<Millis>(), points[0].0);
    let finest = span / (MOST_SLOTS[0] + MOST_SLOTS[1] * points.len() as Millis) + 1;
    let whole = |step: Millis| {
        let whole = (step + 500) / 1000 * 1000;
        if whole.abs_diff(step) * 20 <= step as u64 { whole } else { step }
    };
    let keeps_each = |step: &Millis| {
        let slot = |at: Millis| (at - start + step / 2) / step;
        let is_near =
            |(at, _): &(Millis, f64)| (at - start).abs_diff(slot(*at) * step) * 8 < *step as u64;
        *step >= finest
            && points.iter().all(is_near)
            && points.is_sorted_by(|a, b| slot(a.0) < slot(b.0))
    };
    let coarse = whole(usual) * ((finest - 1) / whole(usual) + 1);
    if points.len() > FEW_SAMPLES {
        return coarse;
    }
    let shortest = distances.iter().copied().min().unwrap_or(usual);
    let even = span / ((span + usual / 2) / usual);
    let common = distances.iter().copied().fold(0, common_divisor);
    [whole(usual), even, whole(shortest), common].into_iter().find(keeps_each).unwrap_or(coarse)
}

fn distances(points: &[(Millis, f64)]) -> Vec<Millis> {
    points.windows(2).map(|pair| (pair[1].0 - pair[0].0).max(1)).collect()
}

fn median(mut distances: Vec<Millis>) -> Option<Millis> {
    let middle = distances.len().checked_sub(1)? / 2;
    Some(*distances.select_nth_unstable(middle).1)
}

fn common_divisor(a: Millis, b: Millis) -> Millis {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// A run's metric in a few points, for a row of a list: the mean over its nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spark {
    pub metric: Metric,
    pub describes: Describes,
    /// The mean and peak of one node over the whole run.
    pub mean: f32,
    pub peak: f32,
    /// Evenly spread over the run.
    pub values: Vec<Option<f32>>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scope;

    fn track(points: &[(Millis, f64)]) -> Track {
        let channel = Channel::of(&Metric::CpuBusy, Scope::Node, None);
        Track::new("n1".into(), Describes::Job, Points { channel, points: points.into() })
    }

    #[test]
    fn a_missed_sample_is_a_gap_and_jitter_is_none() {
        let track =
            track(&[(0, 1.0), (60_400, 2.0), (119_700, 3.0), (240_100, 4.0), (300_000, 5.0)]);
        assert_eq!((track.start, track.step), (0, 60_000));
        assert_eq!(track.values, [Some(1.0), Some(2.0), Some(3.0), None, Some(4.0), Some(5.0)]);
    }

    #[test]
    fn a_few_irregular_samples_each_keep_their_value_and_time() {
        let seconds = |times: &[i64]| times.iter().map(|at| at * 1000).collect::<Vec<_>>();
        for times in [
            seconds(&[0, 1, 2, 3, 3000]),
            seconds(&[0, 10, 20, 30_000, 30_010]),
            seconds(&[0, 60, 120, 130, 180, 240]),
            seconds(&[0, 60, 180, 300, 420]),
            seconds(&[0, 60, 120, 180, 240, 270, 300, 330]),
            seconds(&[0, 7, 18, 31]),
            (0..100).map(|tick| tick * 980).collect(),
        ] {
            let points: Vec<_> = times.iter().map(|at| (*at, *at as f64)).collect();
            assert_eq!(track(&points).reduced(1000).points().collect::<Vec<_>>(), points);
        }
    }

    #[test]
    fn many_samples_stay_on_their_usual_grid_through_a_change_of_phase() {
        let jitter = |tick: i64| if tick < 1000 { 0 } else { 30_000 + tick % 3 * 200 - 200 };
        let points: Vec<_> = (0..3000).map(|tick| (tick * 60_000 + jitter(tick), 1.0)).collect();
        let track = track(&points);
        assert_eq!((track.step, track.values), (60_000, vec![Some(1.0); 3000]));
    }

    #[test]
    fn samples_years_apart_make_no_huge_grid() {
        let track = track(&[(0, 1.0), (1, 2.0), (2, 3.0), (1 << 40, 4.0)]);
        assert!(track.values.len() <= 4200);
        assert_eq!(track.values.last(), Some(&Some(4.0)));
    }

    #[test]
    fn a_window_includes_both_ends() {
        let whole = track(&[(1000, 1.0), (2000, 2.0), (3000, 3.0), (4000, 4.0)]);
        let part = whole.clone().within(1500, 3000).unwrap();
        assert_eq!((part.start, part.end(), part.values), (2000, 3000, vec![Some(2.0), Some(3.0)]));
        assert_eq!(whole.clone().within(Millis::MIN, Millis::MAX), Some(whole.clone()));
        assert_eq!(whole.clone().within(4001, 9000), None);
        assert_eq!(whole.within(0, 999), None);
    }

    #[test]
    fn reducing_takes_the_mean_of_what_is_known() {
        let reduced = track(&[(0, 1.0), (1000, 3.0), (2000, 5.0), (6000, 7.0)]).reduced(3);
        assert_eq!((reduced.step, reduced.values), (3000, vec![Some(3.0), None, Some(7.0)]));
    }
}
