//! Charts as inline SVG. Each is a value that displays as escaped markup, takes its colours from
//! [`STYLESHEET`], has no element ids, and knows nothing of the page around it.

pub(crate) mod axis;
mod burn_down;
mod columns;
mod cut;
mod heat_map;
mod histogram;
mod marks;
mod radar;
mod readings;
mod roofline;
mod scaling;
mod scatter;
mod spread;
mod time_axis;
mod timeline;
mod trace;

pub use burn_down::BurnDown;
pub use columns::{Column, ColumnChart, Layer};
pub use heat_map::HeatMap;
pub use histogram::{Bin, Histogram};
pub use marks::Mark;
pub use radar::RadarChart;
pub use roofline::{Patch, RooflineChart};
pub use scaling::{ScalingChart, SpeedupPlot};
pub use scatter::{Dot, ScatterChart};
pub use time_axis::TimeAxis;
pub use timeline::{MOST_LINES, TimelineChart};

use jobgauge_model::{Metric, Scope, Text, decimal};

use crate::wording;

pub const STYLESHEET: &str =
    concat!(include_str!("../../assets/style.css"), include_str!("../../assets/charts.css"));

/// What a chart over time shows besides its series.
#[derive(Clone)]
pub struct Setting<'a> {
    pub axis: &'a TimeAxis,
    pub limit: Option<Limit>,
    pub marks: &'a [Mark],
    /// Among many series, those of these hosts are the first to be named.
    pub hosts: &'a [Text],
    /// The page's script shows the values under the pointer. Otherwise the browser's own
    /// tooltips do, more coarsely.
    pub is_scripted: bool,
}

impl<'a> Setting<'a> {
    /// For a page with the charts' script, and with no limit or mark.
    pub fn new(axis: &'a TimeAxis) -> Self {
        Self { axis, limit: None, marks: &[], hosts: &[], is_scripted: true }
    }
}

/// The most that one series can or should reach.
#[derive(Clone, Copy)]
pub struct Limit {
    pub value: f64,
    pub name: &'static str,
    /// It is in view however far above the values, because the gap is what the chart is for.
    pub is_always_shown: bool,
}

impl Limit {
    /// `None` unless the value is known and above 0.
    pub fn new(name: &'static str, value: Option<f64>) -> Option<Self> {
        value.filter(|value| *value > 0.0).map(|value| Self { value, name, is_always_shown: false })
    }

    /// Far above values up to `high`, it would leave them unreadable.
    fn is_in_view(&self, high: f64) -> bool {
        self.is_always_shown || high <= 0.0 || high >= self.value / 10.0
    }
}

/// A value of a metric with its unit, which for a site's own metric is as the site wrote it.
pub fn reading(value: f64, metric: &Metric) -> String {
    match metric {
        Metric::Other { unit, .. } => format!("{} {unit}", decimal(value)).trim_end().into(),
        _ => wording::quantity(value, metric.unit()),
    }
}

/// What one series of this scope stands for.
pub fn noun(scope: Scope) -> &'static str {
    match scope {
        Scope::Node => "node",
        Scope::Socket => "socket",
        Scope::MemoryDomain => "memory domain",
        Scope::Core => "core",
        Scope::Hwthread => "thread",
        Scope::Accelerator => "GPU",
    }
}
