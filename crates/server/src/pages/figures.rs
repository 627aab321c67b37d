//! Figures that may be unknown, or only a lower bound.

use jobgauge_model::{count, decimal};
use jobgauge_render::html::or_dash;

pub fn figure(value: Option<f64>) -> String {
    or_dash(value.map(decimal))
}

/// `12 jobs`, or `At least 10,000 jobs` where counting stopped.
pub fn matching_jobs(total: u64, is_exact: bool) -> String {
    let at_least = if is_exact { "" } else { "At least " };
    format!("{at_least}{}", count(total, "job"))
}
