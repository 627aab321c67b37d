//! How figures are put into words, the same in the terminal and on a page.
//!
//! The results hold users' text as it came; each format makes it safe in its own way.

pub mod comparison;
mod findings;
mod gauges;
mod groups;
mod job;
mod quantities;
pub mod scaling;
mod silence;
pub mod usage;

use jobgauge_model::{Text, decimal};

pub use self::findings::{all_clear, cost, not_checked, waste, when_and_where};
pub use self::gauges::{Gauge, gauges, other_usage};
pub use self::groups::{PERCENTILE_NAMES, group_title, percentile_rows, states};
pub use self::job::{allocation, outcome, resources, standing, title, why_it_waits};
pub use self::quantities::{hours, quantity};

/// `4711_3, 4711_9, 4711_12 and 7 more`
pub fn some_ids(ids: &[Text]) -> String {
    const SHOWN: usize = 3;
    let shown = joined(ids.iter().take(SHOWN).map(|id| Some(id.to_string())));
    match ids.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {} more", decimal(more as f64)),
    }
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
