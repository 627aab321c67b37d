//! Charts as inline SVG. Each is a value that displays as escaped markup, takes its colours from
//! [`STYLESHEET`], has no element ids, and knows nothing of the page around it.

mod axis;
mod radar;
mod roofline;
mod spread;
mod timeline;
mod trace;

pub use radar::RadarChart;
pub use roofline::RooflineChart;
pub use timeline::{Limit, TimelineChart};

use jobgauge_model::{Metric, decimal};

use crate::wording;

pub const STYLESHEET: &str = include_str!("../../assets/style.css");

/// A value of a metric with its unit, which for a site's own metric is as the site wrote it.
pub fn reading(value: f64, metric: &Metric) -> String {
    match metric {
        Metric::Other { unit, .. } => format!("{} {unit}", decimal(value)).trim_end().into(),
        _ => wording::quantity(value, metric.unit()),
    }
}
