//! One self-contained page: no script, no request to anywhere, and the verdict first. The server
//! builds its pages from the same parts.

mod charted_job;
mod charts;
mod choices;
mod code;
mod comparison;
mod flags;
mod hardware;
mod job;
mod many;
mod measured;
mod placement;
mod programs;
mod scaling;
mod statistics;
mod usage;
mod verdict;
mod waiting;

use std::io;

use askama::Template;
use jobgauge_model::{Overview, Report, Skipped, count, decimal, percent};

use crate::chart::STYLESHEET;
pub use charts::{Charts, Subject};
pub use choices::{Choices, Controls};
pub use code::with_code;
pub use comparison::{ComparisonView, write as write_comparison};
pub use flags::without_flags;
pub use job::{JobView, Served};
pub use many::MOST_CHARTED;
use many::ManyView;
use scaling::ScalingsView;
pub use scaling::write as write_scalings;
pub use usage::{UsageView, write as write_usage};
pub use verdict::{FixView, Tone, state_tone};

const MOST_SKIPPED: usize = 200;

/// The address of a host's own page.
pub type NodeLink<'a> = &'a dyn Fn(&str) -> String;

pub fn write(
    out: &mut dyn io::Write,
    reports: &[Report],
    overview: &Overview,
    skipped: &[Skipped],
) -> io::Result<()> {
    let (title, body) = match reports {
        [only] => {
            let job = JobView::in_file(only, String::new(), true);
            (job.title.clone(), Body::One(Box::new(job)))
        }
        _ => {
            (counted(reports.len(), "job"), Body::Many(Box::new(ManyView::new(reports, overview))))
        }
    };
    Page { title, body, skipped: Capped::new(skipped.iter(), MOST_SKIPPED) }.write_into(out)
}

#[derive(Template)]
#[template(path = "page/page.html")]
struct Page<'a> {
    title: String,
    body: Body<'a>,
    skipped: Capped<&'a Skipped>,
}

enum Body<'a> {
    One(Box<JobView<'a>>),
    Many(Box<ManyView<'a>>),
    Scalings(ScalingsView<'a>),
    Comparison(ComparisonView<'a>),
    /// With its byline.
    Usage(UsageView<'a>, String),
}

/// The first entries of a list. Whatever is left out is said to be.
struct Capped<T> {
    shown: Vec<T>,
    total: usize,
}

impl<T> Capped<T> {
    fn new(all: impl ExactSizeIterator<Item = T>, most: usize) -> Self {
        Self { total: all.len(), shown: all.take(most).collect() }
    }

    fn count(&self, noun: &str) -> String {
        counted(self.total, noun)
    }

    /// `200 of 1,500`, if any are left out.
    fn part(&self) -> Option<String> {
        let (shown, total) = (decimal(self.shown.len() as f64), decimal(self.total as f64));
        (self.shown.len() < self.total).then(|| format!("{shown} of {total}"))
    }
}

/// A share, as a figure and as the length of a bar or ring.
#[derive(Template)]
#[template(path = "page/share.html")]
struct Share {
    label: String,
    /// From 0 to 100.
    filled: u8,
}

impl Share {
    fn new(share: f64) -> Self {
        Self { label: percent(share).to_string(), filled: (share.min(1.0) * 100.0).round() as u8 }
    }
}

fn counted(number: usize, noun: &str) -> String {
    count(number as u64, noun).to_string()
}

/// In place of a figure that is not known.
pub fn or_dash(figure: Option<impl ToString>) -> String {
    figure.map_or("–".into(), |figure| figure.to_string())
}
