//! The table of users' waste before and after they were told.

use askama::Template;
use jobgauge_model::{count, percent};
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::{EFFECT_WINDOW, Effect, Outcome};
use jobgauge_store::{Habits, Principal};

use crate::Failure;
use crate::pages::clock::Clock;
use crate::pages::links::Links;

const DAYS: i64 = EFFECT_WINDOW.as_hours() / 24;

#[derive(Template)]
#[template(path = "desk/effect_table.html")]
pub struct Effects {
    links: Links,
    clock: Clock,
    is_staff: bool,
    pub rows: Vec<Effect>,
}

impl Effects {
    /// That somebody was mailed is between them and staff, so anybody else gets no rows.
    pub fn new(
        monitor: &Monitor,
        viewer: &Principal,
        links: &Links,
        user: Option<&str>,
        most: usize,
    ) -> Result<Self, Failure> {
        let (clock, is_staff) = (Clock::of(monitor), viewer.is_staff());
        let rows = match is_staff || user == Some(viewer.name.as_str()) {
            true => monitor.effects(&viewer.sight(), user, most, clock.now)?,
            false => Vec::new(),
        };
        Ok(Self { links: links.clone(), clock, is_staff, rows })
    }

    /// Of the window after the letter.
    fn progress(&self, effect: &Effect) -> String {
        let day = self.clock.now.duration_since(effect.notified.at).as_hours().max(0) / 24 + 1;
        if effect.is_final { String::new() } else { format!("day {day} of {DAYS}") }
    }
}

/// Its tone and its words.
fn outcome(effect: &Effect) -> (&'static str, &'static str) {
    match effect.outcome() {
        Outcome::TooLittle if effect.is_final => ("plain", "too few jobs"),
        Outcome::TooLittle => ("plain", "too early to tell"),
        Outcome::Better => ("good", "better"),
        Outcome::Unchanged => ("warning", "no change"),
        Outcome::Mixed => ("warning", "mixed"),
        Outcome::Worse => ("error", "worse"),
    }
}

/// Each measure, before and after: its length in percent, and its words.
fn shares(effect: &Effect) -> [[Option<(f64, String)>; 2]; 3] {
    let measures: [fn(&Habits) -> Option<f64>; 3] =
        [|side| side.cores_wasted, |side| side.gpus_idle, |side| side.memory_unused];
    let shown = |share: f64| ((share * 100.0).round(), percent(share).to_string());
    measures.map(|measure| [&effect.before, &effect.after].map(|side| measure(side).map(shown)))
}

fn volume(side: &Habits) -> String {
    match side.jobs {
        0 => "no jobs".into(),
        jobs => format!("{}, {:.0} core-hours", count(jobs, "job"), side.core_hours),
    }
}
