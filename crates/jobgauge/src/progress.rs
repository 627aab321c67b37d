//! A progress bar for long reads. It shows on a terminal only, and not for a quick one.

use std::io::Read;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use jobgauge_site::Progress;

const PATIENCE: Duration = Duration::from_millis(500);
const CELLS: usize = 30;

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{reading}").unwrap_or(ProgressStyle::default_bar());
        Self(ProgressBar::no_length().with_style(style.with_key("reading", draw)))
    }
}

fn draw(state: &ProgressState, out: &mut dyn std::fmt::Write) {
    let filled = "#".repeat((state.fraction() * CELLS as f32) as usize);
    // Nothing can be done about a bar that does not draw.
    let _ = match state.len() {
        _ if state.elapsed() < PATIENCE => Ok(()),
        Some(1..) => write!(out, "Reading [{filled:CELLS$}] {:.0} %", state.fraction() * 100.0),
        _ => write!(out, "Reading: {}", jobgauge_model::Bytes(state.pos())),
    };
}

impl Progress for Bar {
    fn expect(&self, bytes: u64) {
        self.0.set_length(bytes);
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }

    fn watch(&self, source: Box<dyn Read>) -> Box<dyn Read> {
        Box::new(self.0.wrap_read(source))
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
