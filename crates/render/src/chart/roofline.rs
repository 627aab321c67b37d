//! The log-log roofline: what the node can compute at each intensity, and where the job ran.

use std::collections::BTreeMap;
use std::fmt::Write;

use askama::Template;
use jobgauge_model::{Roofline, RooflinePoint, Seconds, Unit, count, decimal};

use super::axis::{Scale, Tick};
use crate::wording::quantity;

/// The plot in cells of about two pixels. The stylesheet keeps this shape, so that the slope's
/// label keeps its angle.
const COLUMNS: f64 = 280.0;
const ROWS: f64 = 200.0;
/// From the start of the run to its end.
const COLOURS: [&str; 12] = [
    "#2557e6", "#1f7bea", "#169ce0", "#14b5c4", "#22c197", "#62c65c", "#a9c631", "#e3bb1c",
    "#f59e16", "#f47a1b", "#ec5023", "#dc2626",
];
/// The colours are painted in several rounds, or red would cover all others.
const ROUNDS: u32 = 6;
/// Beyond this, neighbouring cells share a dot, so that a wide job's plot stays small.
const MOST_DOTS: usize = 2500;
/// The side of a heat map's patch, in cells.
const PATCH: f64 = 10.0;

#[derive(Template)]
#[template(path = "chart/roofline.html")]
pub struct RooflineChart {
    measure: String,
    intensity_ticks: Vec<Tick>,
    flops_ticks: Vec<Tick>,
    roofs: Vec<Roof>,
    /// A colour and its dots as path data.
    dots: Vec<(&'static str, String)>,
    span: Seconds,
    outside: usize,
    /// In place of the dots, where the points are many jobs.
    pub patches: Vec<Patch>,
}

/// The jobs in one square of a heat map.
pub struct Patch {
    /// From and to.
    pub intensity: [f64; 2],
    pub flops: [f64; 2],
    pub jobs: u64,
    /// Its top left corner.
    cell: Cell,
}

/// In percent of the plot.
struct Roof {
    class: &'static str,
    from: (f64, f64),
    to: (f64, f64),
    label: String,
    label_at: (f64, f64),
    label_angle: f64,
    /// In pixels, below the line.
    label_offset: i32,
}

/// A column and a row.
type Cell = (u32, u32);

/// Both scales count in powers of ten.
#[derive(Clone, Copy)]
struct Plot {
    x: Scale,
    y: Scale,
}

impl RooflineChart {
    /// `span` is the length of the run. `None` if there is no point to draw.
    pub fn new(roofline: &Roofline, span: Seconds) -> Option<Self> {
        let plot = Plot::around(roofline)?;
        Some(Self {
            dots: plot.dots(plot.inside(roofline), span),
            span,
            ..Self::bare(roofline, plot)
        })
    }

    /// Each point is one job.
    pub fn heat_map(roofline: &Roofline) -> Option<Self> {
        let plot = Plot::around(roofline)?;
        Some(Self { patches: plot.patches(plot.inside(roofline)), ..Self::bare(roofline, plot) })
    }

    fn most_jobs(&self) -> u64 {
        self.patches.iter().map(|patch| patch.jobs).max().unwrap_or(0)
    }

    /// In percent. Even one job among thousands can be seen.
    fn strength(&self, patch: &Patch) -> f64 {
        (35.0 + 65.0 * (patch.jobs as f64).ln_1p() / (self.most_jobs() as f64).ln_1p()).round()
    }

    fn bare(roofline: &Roofline, plot: Plot) -> Self {
        let intensity = |power: f64| match power {
            -2.0..=4.0 => decimal(10f64.powf(power)).to_string(),
            _ => format!("1e{power}"),
        };
        let flops = |power| quantity(10f64.powf(power), Unit::Flops).replace("FLOP/s", "");
        Self {
            measure: roofline.metric.title().into(),
            intensity_ticks: decades(plot.x, Scale::across, intensity),
            flops_ticks: decades(plot.y, Scale::down, flops),
            roofs: plot.roofs(roofline),
            dots: Vec::new(),
            span: Seconds::ZERO,
            outside: roofline.points.len() - plot.inside(roofline).count(),
            patches: Vec::new(),
        }
    }
}

impl Patch {
    fn hint(&self) -> String {
        let [least, most] = self.flops.map(|flops| quantity(flops, Unit::Flops));
        format!("{} at {least} to {most}", count(self.jobs, "job"))
    }
}

impl Plot {
    fn around(roofline: &Roofline) -> Option<Self> {
        let ceilings = [roofline.flops_scalar, roofline.flops_simd].map(power);
        let ceilings = || ceilings.into_iter().flatten();
        let ridges =
            ceilings().filter_map(|ceiling| Some(ceiling - power(roofline.mem_bandwidth)?));
        let (left, right) = extent(roofline.points.iter().map(|point| point.intensity))?;
        let (bottom, top) = extent(roofline.points.iter().map(|point| point.flops))?;
        let x = Scale {
            low: ridges.clone().fold(left, |left, ridge| left.min(ridge - 1.0)).floor(),
            high: ridges.fold(right + 0.1, |right, ridge| right.max(ridge + 1.5)).ceil(),
        };
        let y = Scale {
            low: ceilings().fold(bottom, |bottom, ceiling| bottom.min(ceiling - 1.0)).floor(),
            high: ceilings().fold(top, f64::max),
        };
        let headroom = ((y.high - y.low) / 8.0).max(0.3);
        Some(Self { x, y: Scale { high: y.high + headroom, ..y } })
    }

    fn inside(self, roofline: &Roofline) -> impl Iterator<Item = &RooflinePoint> {
        roofline.points.iter().filter(move |point| {
            self.x.contains(point.intensity.log10()) && self.y.contains(point.flops.log10())
        })
    }

    fn patches<'a>(self, points: impl Iterator<Item = &'a RooflinePoint>) -> Vec<Patch> {
        let edge =
            |share: f64, cells: f64| ((share * cells).min(cells - 1.0) / PATCH).floor() * PATCH;
        let mut jobs = BTreeMap::<Cell, u64>::new();
        for point in points {
            let left = edge(self.x.share(point.intensity.log10()), COLUMNS);
            let top = edge(1.0 - self.y.share(point.flops.log10()), ROWS);
            *jobs.entry((left as u32, top as u32)).or_default() += 1;
        }
        let value =
            |scale: Scale, share: f64| 10f64.powf(scale.low + share * (scale.high - scale.low));
        let patch = |(cell, jobs): (Cell, u64)| {
            let (left, top) = (f64::from(cell.0), f64::from(cell.1));
            let intensity = [left, left + PATCH].map(|at| value(self.x, at / COLUMNS));
            let flops = [top + PATCH, top].map(|at| value(self.y, 1.0 - at / ROWS));
            Patch { intensity, flops, jobs, cell }
        };
        jobs.into_iter().map(patch).collect()
    }

    fn place(self, x: f64, y: f64) -> (f64, f64) {
        (self.x.across(x), self.y.down(y))
    }

    fn roofs(self, roofline: &Roofline) -> Vec<Roof> {
        let bandwidth = power(roofline.mem_bandwidth);
        let (scalar, simd) = (power(roofline.flops_scalar), power(roofline.flops_simd));
        let ceiling = |class, name: &str, height: Option<f64>, label_offset| {
            let height = height?;
            let to = self.place(self.x.high, height);
            Some(Roof {
                class,
                from: self.place(bandwidth.map_or(self.x.low, |slope| height - slope), height),
                to,
                label: format!("{name} {}", quantity(10f64.powf(height), Unit::Flops)),
                label_at: (99.0, to.1),
                label_angle: 0.0,
                label_offset,
            })
        };
        let slope = bandwidth.and_then(|slope| {
            let highest = scalar.into_iter().chain(simd).reduce(f64::max).unwrap_or(self.y.high);
            let start = self.x.low.max(self.y.low - slope);
            let end = self.x.high.min(highest - slope);
            let (from, to) = (self.place(start, start + slope), self.place(end, end + slope));
            let along = start + (end - start) * 0.45;
            let angle = ((to.1 - from.1) * ROWS).atan2((to.0 - from.0) * COLUMNS).to_degrees();
            (start < end).then(|| Roof {
                class: "slope",
                from,
                to,
                label: format!("Memory {}", quantity(10f64.powf(slope), Unit::BytesPerSecond)),
                label_at: self.place(along, along + slope),
                label_angle: angle.round(),
                label_offset: -8,
            })
        });
        let ceilings = [ceiling("simd", "SIMD", simd, -7), ceiling("scalar", "Scalar", scalar, 15)];
        [slope].into_iter().chain(ceilings).flatten().collect()
    }

    /// One dot a cell. It has the colour of one of the cell's points, picked evenly but always the
    /// same, so that a job which stays in one place shows all the colours of its run.
    fn dots<'a>(
        self,
        points: impl Iterator<Item = &'a RooflinePoint>,
        span: Seconds,
    ) -> Vec<(&'static str, String)> {
        let mut cells = BTreeMap::new();
        for (index, point) in points.enumerate() {
            let column = (self.x.share(point.intensity.log10()) * COLUMNS).round() as u32;
            let row = ((1.0 - self.y.share(point.flops.log10())) * ROWS).round() as u32;
            let colour = ((point.at / span * COLOURS.len() as f64) as usize).min(COLOURS.len() - 1);
            let lot = ((index as u32).wrapping_mul(0x9e37_79b9), colour);
            cells.entry((column, row)).and_modify(|kept| *kept = lot.max(*kept)).or_insert(lot);
        }
        let mut paths = BTreeMap::<_, String>::new();
        for ((lot, colour), (column, row)) in thinned(&cells) {
            let _ = write!(paths.entry((lot % ROUNDS, colour)).or_default(), "M{column} {row}h.01");
        }
        paths.into_iter().map(|((_, colour), path)| (COLOURS[colour], path)).collect()
    }
}

/// The cells of the finest grid that has no more than [`MOST_DOTS`]. A lone dot is never lost.
fn thinned<T: Copy + Ord>(cells: &BTreeMap<Cell, T>) -> Vec<(T, Cell)> {
    let on_grid = |side: u32| {
        let mut kept = BTreeMap::new();
        for (&(column, row), &lot) in cells {
            let dot = (lot, (column, row));
            let kept = kept.entry((column / side, row / side)).or_insert(dot);
            *kept = dot.max(*kept);
        }
        kept.into_values().collect::<Vec<_>>()
    };
    (1..).map(on_grid).find(|dots| dots.len() <= MOST_DOTS).unwrap_or_default()
}

fn power(value: Option<f64>) -> Option<f64> {
    value.map(f64::log10).filter(|power| power.is_finite())
}

/// The powers of ten that the values span, without stragglers far from 98 % of them.
fn extent(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let mut powers: Vec<_> = values.filter_map(|value| power(Some(value))).collect();
    powers.sort_unstable_by(f64::total_cmp);
    let (least, most, few) = (*powers.first()?, *powers.last()?, powers.len() / 100);
    Some((least.max(powers[few] - 1.0), most.min(powers[powers.len() - 1 - few] + 1.0)))
}

fn decades(scale: Scale, place: fn(Scale, f64) -> f64, label: impl Fn(f64) -> String) -> Vec<Tick> {
    const MOST_TICKS: f64 = 7.0;
    let powers = scale.multiples_of(((scale.high - scale.low) / MOST_TICKS).ceil());
    powers.map(|power| Tick { at: place(scale, power), label: label(power) }).collect()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Metric;

    use super::*;

    /// A node of 100 GB/s, 100 and 1,000 GFLOP/s, and a point a minute.
    fn chart(points: &[(f64, f64)]) -> RooflineChart {
        let point = |(minute, &(intensity, flops))| RooflinePoint {
            host: "n1".into(),
            at: Seconds::MINUTE * minute as f64,
            intensity,
            flops,
        };
        let roofline = Roofline {
            metric: Metric::FlopsAny,
            mem_bandwidth: Some(1e11),
            flops_scalar: Some(1e11),
            flops_simd: Some(1e12),
            points: points.iter().enumerate().map(point).collect(),
        };
        RooflineChart::new(&roofline, Seconds::MINUTE * (points.len() - 1) as f64).unwrap()
    }

    #[test]
    fn the_ceilings_meet_the_slope_at_their_ridges() {
        let chart = chart(&[(1.0, 5e10), (2.0, 5e10)]);
        let tick = |label| chart.intensity_ticks.iter().find(|t| t.label == label).unwrap().at;
        let [slope, simd, scalar] = &chart.roofs[..] else { panic!("expected three roofs") };
        assert_eq!((slope.to, simd.from.0, scalar.from.0), (simd.from, tick("10"), tick("1")));
        assert_eq!([&slope.label, &simd.label], ["Memory 100 GB/s", "SIMD 1 TFLOP/s"]);
    }

    #[test]
    fn the_run_goes_from_blue_to_red() {
        let chart = chart(&[(0.1, 1e10), (1000.0, 1e10)]);
        let colour_at = |place| chart.dots.iter().find(|dot| dot.1.starts_with(place)).unwrap().0;
        assert_eq!([colour_at("M0 "), colour_at("M224 ")], [COLOURS[0], COLOURS[11]]);
    }

    #[test]
    fn points_on_one_pixel_are_one_dot_and_a_straggler_is_counted() {
        let mut points = vec![(1.0, 5e10); 10_000];
        points[3] = (1e-9, 1.0);
        let chart = chart(&points);
        assert_eq!((chart.to_string().matches("h.01").count(), chart.outside), (1, 1));
    }

    #[test]
    fn points_all_over_the_plot_are_thinned() {
        let spot = |at: u32| 10f64.powf(f64::from(at) / 100.0);
        let points: Vec<_> = (0..90_000).map(|n| (spot(n % 300), 1e9 * spot(n / 300))).collect();
        let dots = chart(&points).to_string().matches("h.01").count();
        assert!((MOST_DOTS / 4..=MOST_DOTS).contains(&dots), "{dots}");
    }
}
