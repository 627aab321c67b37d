//! Tells a file that was cut inside its last value from one that only lacks its final line end.
//! `MaxRSS` of `6012`, for `60123456K`, would give advice that kills the job.

use crate::Line;

#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[error("the file ends in {name} {value:?}, which looks cut short")]
pub struct Cut {
    name: &'static str,
    value: String,
}

impl Cut {
    pub fn new(name: &'static str, value: &str) -> Self {
        Self { name, value: value.chars().take(80).collect() }
    }
}

/// What a whole value looks like.
#[derive(Clone, Copy)]
pub enum Whole {
    /// It has a unit, or is too large to have lost one.
    Size,
    /// Such a size, measured in whole KiB.
    Peak,
    /// `HH:MM:SS` or `MM:SS.mmm`, perhaps after days.
    Clock,
    /// More always follows on its line.
    Followed,
}

impl Whole {
    pub fn rules_out(self, value: &str) -> bool {
        const KIB: f64 = 1024.0;
        let bare = bare_size(value);
        match self {
            Self::Size => bare.is_some_and(|bytes| bytes < KIB * KIB),
            Self::Peak => bare.is_some_and(|bytes| bytes < KIB * KIB || bytes % KIB != 0.0),
            Self::Clock => {
                let clock = value.rsplit('-').next().unwrap_or_default();
                let has_short_end = clock.rsplit(':').next().is_some_and(|end| end.len() < 2);
                value.starts_with(|c: char| c.is_ascii_digit())
                    && (clock.len() < "H:MM:SS".len() || has_short_end)
            }
            Self::Followed => true,
        }
    }
}

/// A size with no unit. Zero never has one.
pub fn bare_size(value: &str) -> Option<f64> {
    value.parse().ok().filter(|bytes: &f64| bytes.is_finite() && *bytes > 0.0)
}

/// Checks a line with no line end that stops in `name=value` or `name value`.
pub fn check(line: Line, names: &[(&'static str, Whole)]) -> Result<(), Cut> {
    if line.has_end {
        return Ok(());
    }
    let Some((before, value)) = line.text.rsplit_once(['=', ' ', '\t']) else { return Ok(()) };
    let before = before.trim_end_matches(['=', ' ', '\t']);
    let is_named = |name: &str| {
        before
            .strip_suffix(name)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '\t', ',', ':', '=', '.']))
    };
    match names.iter().find(|(name, whole)| is_named(name) && whole.rules_out(value)) {
        Some((name, _)) => Err(Cut::new(name, value)),
        None => Ok(()),
    }
}
