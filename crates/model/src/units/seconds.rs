//! A span of time: how it is read, added up and shown.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Div, Mul};
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{UnitError, split_number};

/// Wall-clock or CPU time. Finite and not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Seconds(pub f64);

impl Seconds {
    pub const ZERO: Self = Self(0.0);
    pub const MINUTE: Self = Self(60.0);
    pub const HOUR: Self = Self(3600.0);
    pub const DAY: Self = Self(86_400.0);

    /// Reads `SS`, `MM:SS`, `HH:MM:SS`, `D:HH:MM:SS`, `D-HH`, `D-HH:MM` and `D-HH:MM:SS`, each
    /// with or without a fraction. Hours have no upper bound.
    pub fn parse_clock(text: &str) -> Option<Self> {
        const WEIGHTS: [f64; 4] = [86_400.0, 3600.0, 60.0, 1.0];
        let text = text.trim();
        let (mut parts, mut count, mut from, mut has_days) = ([0.0; 4], 0, 0, false);
        for (at, byte) in text.bytes().enumerate().chain([(text.len(), b':')]) {
            if byte == b':' || (byte == b'-' && count == 0) {
                has_days |= byte == b'-';
                *parts.get_mut(count)? = whole_number(&text[from..at])?;
                (count, from) = (count + 1, at + 1);
            }
        }
        let weights = if has_days { &WEIGHTS[..] } else { &WEIGHTS[4 - count..] };
        Some(Self(parts.iter().zip(weights).map(|(part, weight)| part * weight).sum()))
    }

    /// `None` when the clock ran backwards.
    pub fn between(from: Timestamp, to: Timestamp) -> Option<Self> {
        (from <= to).then(|| Self(to.duration_since(from).as_secs_f64()))
    }

    pub fn hours(self) -> f64 {
        self / Self::HOUR
    }

    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self((self.0 - other.0).max(0.0))
    }

    pub fn round_up_to(self, step: Self) -> Self {
        step * (self / step).ceil()
    }

    /// `HH:MM:SS`, rounded up, which every scheduler takes.
    pub fn for_directive(self) -> String {
        let (hours, minutes, seconds) = self.hms();
        format!("{hours:02}:{minutes:02}:{seconds:02}")
    }

    /// Whole hours, minutes and seconds, rounded up.
    pub fn hms(self) -> (u64, u64, u64) {
        let total = self.0.ceil() as u64;
        (total / 3600, total / 60 % 60, total % 60)
    }

    /// For schedulers that write 0 where they measured nothing.
    pub fn nonzero(self) -> Option<Self> {
        (self.0 > 0.0).then_some(self)
    }
}

impl FromStr for Seconds {
    type Err = UnitError;

    /// A user's duration: `200ms`, `90s`, `1h30m`, `2d`, `1-12:00:00`, or bare seconds.
    fn from_str(text: &str) -> Result<Self, UnitError> {
        let parsed = Self::parse_clock(text).or_else(|| sum_of_units(text.trim()));
        parsed.ok_or_else(|| UnitError::Duration(text.into()))
    }
}

fn sum_of_units(text: &str) -> Option<Seconds> {
    let (mut rest, mut total) = (text, 0.0);
    loop {
        let (number, after) = split_number(rest)?;
        let after = after.trim_start();
        let (unit, after) =
            after.split_at(after.bytes().take_while(u8::is_ascii_alphabetic).count());
        total += number
            * match unit {
                "ms" => 0.001,
                "s" | "sec" => 1.0,
                "m" | "min" => 60.0,
                "h" => 3600.0,
                "d" => 86_400.0,
                "w" => 7.0 * 86_400.0,
                _ => return None,
            };
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(Seconds(total));
        }
    }
}

fn whole_number(text: &str) -> Option<f64> {
    split_number(text).and_then(|(number, rest)| rest.is_empty().then_some(number))
}

impl fmt::Display for Seconds {
    /// The two leading units: `0.3s`, `41s`, `5m 3s`, `5h 12m`, `2d 3h`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = (self.0 * 10.0).round() as u64;
        if self.0 > 0.0 && tenths == 0 {
            return write!(f, "{}ms", (self.0 * 1000.0).ceil() as u64);
        }
        if tenths < 100 && !tenths.is_multiple_of(10) {
            return write!(f, "{}.{}s", tenths / 10, tenths % 10);
        }
        let ((large, large_unit), (small, small_unit)) = match self.0.round() as u64 {
            s @ ..60 => ((s, 's'), (0, 's')),
            s @ ..3600 => ((s / 60, 'm'), (s % 60, 's')),
            s @ ..86_400 => ((s / 3600, 'h'), (s / 60 % 60, 'm')),
            s => ((s / 86_400, 'd'), (s / 3600 % 24, 'h')),
        };
        write!(f, "{large}{large_unit}")?;
        if small > 0 { write!(f, " {small}{small_unit}") } else { Ok(()) }
    }
}

impl Add for Seconds {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Mul<f64> for Seconds {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor)
    }
}

impl Div for Seconds {
    type Output = f64;
    fn div(self, other: Self) -> f64 {
        self.0 / other.0
    }
}

impl Sum for Seconds {
    fn sum<I: Iterator<Item = Self>>(spans: I) -> Self {
        spans.fold(Self::ZERO, Add::add)
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        // Beyond these bounds it would take more digits than are read back.
        let seconds = if self.0 >= 1e-9 { self.0.min(1e20) } else { 0.0 };
        to.collect_str(&format_args!("{seconds}s"))
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn durations_in_every_spelling() {
        for (text, seconds) in [
            ("0", 0.0),
            ("200ms", 0.2),
            ("90s", 90.0),
            ("1h30m", 5400.0),
            ("5h 12m", 18_720.0),
            ("22:53.824", 1373.824),
            ("181:23:05", 652_985.0),
            ("1-12:00:00", 129_600.0),
            ("1-12", 129_600.0),
            ("7:00:00:00", 604_800.0),
        ] {
            assert_eq!(text.parse(), Ok(Seconds(seconds)), "{text}");
        }
        for text in ["", "-5", "1:2:3:4:5", "1-2-3", "inf", "2 fortnights", "1:", "UNLIMITED"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }

    #[test]
    fn shown_as_people_say_them() {
        let spans = [0.0, 0.004, 2.34, 59.7, 18_720.0, 183_600.0].map(|s| Seconds(s).to_string());
        assert_eq!(spans, ["0s", "4ms", "2.3s", "1m", "5h 12m", "2d 3h"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_clock_reads_back(total in 0u32..100_000_000) {
            let (h, m, s) = Seconds(total.into()).hms();
            let clock = format!("{}-{:02}:{m:02}:{s:02}", h / 24, h % 24);
            for clock in [clock, Seconds(total.into()).for_directive()] {
                prop_assert_eq!(Seconds::parse_clock(&clock), Some(Seconds(total.into())));
            }
        }

        #[test]
        fn any_text_is_a_finite_duration_or_none(text in "[0-9:.dhms é-]{0,40}") {
            prop_assert!(text.parse::<Seconds>().map_or(true, |s| s.0.is_finite() && s.0 >= 0.0));
        }
    }
}
