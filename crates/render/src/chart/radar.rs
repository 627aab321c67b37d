//! The footprint against the node's limits, an axis for each resource.

use std::f64::consts::TAU;

use askama::Template;
use jobgauge_model::{Footprint, FootprintAxis, percent};

use super::reading;

/// The limit's distance from the centre.
const RADIUS: f64 = 100.0;
/// How far beyond the limit's ring any excess can reach, as a share of the radius.
const OVERSHOOT: f64 = 0.2;
const LINE_HEIGHT: f64 = 16.0;

#[derive(Template)]
#[template(path = "chart/radar.html")]
pub struct RadarChart {
    rings: Vec<String>,
    limit_ring: String,
    spokes: Vec<Spoke>,
    fill: String,
    mean_edges: String,
    peak_edges: String,
}

struct Spoke {
    end: Point,
    mean: Option<Point>,
    peak: Option<Point>,
    anchor: &'static str,
    title: Vec<(Point, String)>,
    value: (Point, String),
    is_over: bool,
    hint: String,
}

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
}

impl RadarChart {
    pub fn new(footprint: &Footprint) -> Self {
        let axes = &footprint.axes;
        let turn = |index: usize| index as f64 / axes.len() as f64;
        let ring = |share| {
            let corners = (0..axes.len()).map(|index| Point::at(turn(index), share).to_string());
            corners.collect::<Vec<_>>().join(" ")
        };
        let spokes: Vec<_> =
            axes.iter().enumerate().map(|(index, axis)| Spoke::new(axis, turn(index))).collect();
        // Only neighbours are joined: an edge across an axis without figures would give it a value.
        let edges = |corner: fn(&Spoke) -> Option<Point>, start: &str, end: &str| {
            let neighbours = spokes.iter().zip(spokes.iter().cycle().skip(1));
            let known = neighbours.filter_map(|(a, b)| corner(a).zip(corner(b)));
            known.map(|(a, b)| format!("{start}{a} {b}{end}")).collect()
        };
        Self {
            rings: [0.25, 0.5, 0.75].map(ring).into(),
            limit_ring: ring(1.0),
            fill: edges(|spoke| spoke.mean, "M0,0 ", "Z"),
            mean_edges: edges(|spoke| spoke.mean, "M", ""),
            peak_edges: edges(|spoke| spoke.peak, "M", ""),
            spokes,
        }
    }
}

impl Spoke {
    fn new(axis: &FootprintAxis, turn: f64) -> Self {
        let share = |value: Option<f64>| Some(value? / axis.limit?);
        let corner = |value| share(value).map(|share| Point::at(turn, reach(share)));
        let value = match (axis.mean, share(axis.mean)) {
            (_, Some(share)) => percent(share).to_string(),
            (Some(_), None) => "limit unknown".into(),
            (None, None) => "no data".into(),
        };
        let figures = [("mean", axis.mean), ("peak", axis.peak), ("limit", axis.limit)];
        let figures = figures.map(|(name, value)| {
            format!("{name} {}", value.map_or("unknown".into(), |v| reading(v, &axis.metric)))
        });

        let title = axis.metric.title();
        let short_title = title.split(',').next().unwrap_or(title);
        let words = if short_title.len() > 12 {
            short_title.split(' ').collect()
        } else {
            vec![short_title]
        };
        let label = Point::at(turn, 1.0 + OVERSHOOT + 0.06);
        // A label grows upwards at the top, downwards at the bottom, and both ways at the sides.
        let height = LINE_HEIGHT * (words.len() + 1) as f64;
        let top = label.y - height * (1.0 + (turn * TAU).cos()) / 2.0 - 4.0;
        let row = |row: usize| Point { y: (top + LINE_HEIGHT * (row + 1) as f64).round(), ..label };
        Self {
            end: Point::at(turn, 1.0),
            mean: corner(axis.mean),
            peak: corner(axis.peak),
            anchor: match label.x {
                ..-1.0 => "end",
                1.0.. => "start",
                _ => "middle",
            },
            value: (row(words.len()), value),
            title: words.iter().enumerate().map(|(at, word)| (row(at), word.to_string())).collect(),
            is_over: share(axis.mean).is_some_and(|share| share > 1.05),
            hint: format!("{title}: {}", figures.join(", ")),
        }
    }
}

/// Linear up to the limit, and ever more compressed beyond it.
fn reach(share: f64) -> f64 {
    if share <= 1.0 { share.max(0.0) } else { 1.0 + OVERSHOOT * (1.0 - 1.0 / share) }
}

impl Point {
    /// `turn` runs clockwise from the top, from 0 to 1.
    fn at(turn: f64, share: f64) -> Self {
        let (sin, cos) = (turn * TAU).sin_cos();
        let place = |part: f64| (part * share * RADIUS * 10.0).round() / 10.0 + 0.0;
        Self { x: place(sin), y: place(-cos) }
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{},{}", self.x, self.y)
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Metric;

    use super::*;

    #[test]
    fn only_axes_with_figures_and_a_limit_are_drawn() {
        let axis = |mean, limit| FootprintAxis { metric: Metric::CpuLoad, mean, peak: mean, limit };
        let axes = vec![
            axis(Some(4.0), Some(8.0)),
            axis(Some(16.0), Some(8.0)),
            axis(None, Some(8.0)),
            axis(Some(1.0), None),
        ];
        let chart = RadarChart::new(&Footprint { axes });
        assert_eq!(chart.mean_edges, "M0,-50 110,0");
        let values: Vec<_> = chart.spokes.iter().map(|spoke| spoke.value.1.as_str()).collect();
        assert_eq!(values, ["50 %", "200 %", "no data", "limit unknown"]);
    }
}
