//! Two figures of many jobs against each other, with a dot for each job.

use std::collections::BTreeSet;

use askama::Template;
use jobgauge_model::Unit;

use super::axis::{self, Scale, Tick};
use super::histogram::rungs;

/// Dots that would cover each other are drawn once, so that the page stays small.
const CELLS: (f64, f64) = (120.0, 50.0);
/// Where the largest value is this many times the smallest, the scale is logarithmic.
const WIDE: f64 = 100.0;
const MOST_TICKS: usize = 7;
/// One oversubscribed job would otherwise flatten all the others.
const HIGHEST_SHARE: f64 = 1.1;

#[derive(Template)]
#[template(path = "chart/scatter.html")]
pub struct ScatterChart {
    x: Side,
    y: Side,
    /// In percent of the plot, the first on top.
    dots: Vec<Dot>,
}

pub struct Dot {
    pub x: f64,
    pub y: f64,
    pub has_problem: bool,
    pub hint: String,
    pub link: String,
}

struct Side {
    title: String,
    scale: Scale,
    is_logarithmic: bool,
    ticks: Vec<Tick>,
}

impl ScatterChart {
    /// Each side has a title and a unit.
    pub fn new(x: (&str, Unit), y: (&str, Unit), mut dots: Vec<Dot>) -> Self {
        dots.retain(|dot| [dot.x, dot.y].iter().all(|value| (0.0..1e30).contains(value)));
        let x = Side::new(x, dots.iter().map(|dot| dot.x), Scale::across);
        let y = Side::new(y, dots.iter().map(|dot| dot.y), Scale::down);
        dots.sort_by_key(|dot| !dot.has_problem);
        let mut taken = BTreeSet::new();
        dots.retain_mut(|dot| {
            (dot.x, dot.y) = (x.scale.across(x.scaled(dot.x)), y.scale.down(y.scaled(dot.y)));
            taken.insert(((dot.x * CELLS.0 / 100.0) as u32, (dot.y * CELLS.1 / 100.0) as u32))
        });
        Self { x, y, dots }
    }

    fn margin(&self) -> usize {
        axis::margin(&self.y.ticks)
    }
}

impl Side {
    fn new(
        (title, unit): (&str, Unit),
        values: impl Iterator<Item = f64> + Clone,
        place: fn(Scale, f64) -> f64,
    ) -> Self {
        let highest = values.clone().fold(0.0, f64::max);
        let is_cut = unit == Unit::Fraction && highest > HIGHEST_SHARE;
        let highest = if is_cut { HIGHEST_SHARE } else { highest };
        let lowest = values.filter(|value| *value > 0.0).fold(highest, f64::min);
        let is_wide = unit == Unit::Seconds || (unit != Unit::Fraction && highest > lowest * WIDE);
        let rungs = rungs(lowest, highest, unit, false);
        let (scale, values, is_logarithmic) = match rungs[..] {
            [first, .., last] if is_wide => {
                let every = rungs.len().div_ceil(MOST_TICKS);
                let scale = Scale { low: first.log10(), high: last.log10() };
                (scale, rungs.iter().copied().step_by(every).collect(), true)
            }
            _ => {
                let (scale, step) = axis::scale_and_step(0.0, highest, unit);
                (scale, scale.multiples_of(step).collect::<Vec<_>>(), false)
            }
        };
        let title = match (is_logarithmic, is_cut) {
            (true, _) => format!("{title} (logarithmic)"),
            (_, true) => format!("{title} (far over 100 % is on the edge)"),
            _ => title.into(),
        };
        let side = Self { title, scale, is_logarithmic, ticks: Vec::new() };
        let tick =
            |value| Tick { at: place(scale, side.scaled(value)), label: axis::label(value, unit) };
        let ticks = values.into_iter().map(tick).collect();
        Self { ticks, ..side }
    }

    /// On a logarithmic scale, 0 lands on the edge.
    fn scaled(&self, value: f64) -> f64 {
        if self.is_logarithmic { value.log10() } else { value }
    }
}

#[test]
fn a_wide_side_is_logarithmic_and_a_problem_is_never_covered() {
    let dot = |(x, has_problem)| Dot { x, y: 0.5, has_problem, hint: "".into(), link: "".into() };
    let dots = [(0.0, false), (1.0, false), (100.0, false), (100.0, true), (9000.0, false)];
    let chart = ScatterChart::new(("", Unit::Count), ("", Unit::Fraction), dots.map(dot).into());
    let placed: Vec<_> = chart.dots.iter().map(|dot| (dot.x.round(), dot.has_problem)).collect();
    assert_eq!(placed, [(50.0, true), (0.0, false), (99.0, false)]);
    assert!(chart.x.is_logarithmic && !chart.y.is_logarithmic);
}
