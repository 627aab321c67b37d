//! One record as named values, and the ways in which the forks write numbers and dates.

use std::borrow::Cow;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jobgauge_model::{Bytes, Seconds};

use crate::cut::{Cut, Whole};

/// What `qacct` and `qstat` print that reads as a smaller value when cut.
pub const AT_RISK_OF_A_CUT: [(&str, Whole); 10] = [
    ("maxvmem", Whole::Peak),
    ("maxrss", Whole::Peak),
    ("maxpss", Whole::Peak),
    ("h_vmem", Whole::Size),
    ("s_vmem", Whole::Size),
    ("h_rss", Whole::Size),
    ("h_data", Whole::Size),
    ("mem_free", Whole::Size),
    ("m_mem_free", Whole::Size),
    ("virtual_free", Whole::Size),
];

/// Of two values with one name, the first counts.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum BadRecord {
    #[error("{name} is {value:?}, not {expected}")]
    Garbled { name: String, value: String, expected: &'static str },
    #[error("the record has no {0}; it may be cut short")]
    Missing(&'static str),
    #[error(transparent)]
    Cut(#[from] Cut),
}

/// `Ok(None)` is a value that the record does not state.
pub type Parsed<T> = Result<Option<T>, BadRecord>;

/// What Grid Engine writes in place of a value.
const UNSET: [&str; 9] =
    ["", "NONE", "undefined", "UNDEFINED", "-/-", "NA", "N/A", "<unknown>", "INFINITY"];

impl<'a> Fields<'a> {
    pub fn add(&mut self, name: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) {
        self.0.push((name.into(), value.into()));
    }

    /// These fields, then `other`'s.
    pub fn or(mut self, other: &'a Fields<'_>) -> Self {
        self.0.extend(other.0.iter().map(|(name, value)| ((&**name).into(), (&**value).into())));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Also true of a field that says `NONE`.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        Some(value.trim()).filter(|value| !UNSET.contains(value))
    }

    pub fn parse<T>(
        &self,
        name: &str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Parsed<T> {
        let Some(value) = self.text(name) else { return Ok(None) };
        let garbled = || BadRecord::Garbled {
            name: name.into(),
            value: value.chars().take(60).collect(),
            expected,
        };
        parse(value).map(Some).ok_or_else(garbled)
    }

    /// `qacct` may add a remark: `137 (Killed)`, `26  : opening input/output file`.
    pub fn whole<T: FromStr>(&self, name: &str) -> Parsed<T> {
        self.parse(name, "a whole number", |value| {
            let (number, _remark) = value.split_once([':', '(']).unwrap_or((value, ""));
            number.trim_end().parse().ok()
        })
    }

    /// `60.366`, `60.366s`, `01:08:31` or, with days, `1:01:08:31`.
    pub fn seconds(&self, name: &str) -> Parsed<Seconds> {
        self.parse(name, "a time span", |value| {
            Seconds::parse_clock(value.strip_suffix('s').unwrap_or(value))
        })
    }

    /// `None` for 0, which is what a job gets that ended before its first sample.
    pub fn size(&self, name: &str) -> Parsed<Bytes> {
        let size = self.parse(name, "a size", |value| Bytes::parse(value, Bytes::BYTE))?;
        Ok(size.and_then(Bytes::nonzero))
    }

    pub fn time(&self, name: &str, zone: &TimeZone) -> Parsed<Timestamp> {
        let parse = |value: &str| since_epoch(value).or_else(|| local_time(value, zone));
        // "Never" is 0, which some releases print as a date in 1969 or 1970.
        Ok(self.parse(name, "a date", parse)?.filter(|time| time.as_second() > 86_400))
    }
}

impl<'a, N: Into<Cow<'a, str>>, V: Into<Cow<'a, str>>> FromIterator<(N, V)> for Fields<'a> {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Seconds, Univa's milliseconds or Cluster Scheduler's microseconds. The size tells them apart
/// for any date after 1973.
fn since_epoch(text: &str) -> Option<Timestamp> {
    match text.parse::<i64>().ok().filter(|_| is_digits(text))? {
        count @ ..100_000_000_000 => Timestamp::from_second(count).ok(),
        count @ ..100_000_000_000_000 => Timestamp::from_millisecond(count).ok(),
        count => Timestamp::from_microsecond(count).ok(),
    }
}

fn local_time(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    const LAYOUTS: [&str; 4] = [
        "%a %b %e %H:%M:%S %Y",
        "%m/%d/%Y %H:%M:%S%.f",
        "%Y-%m-%d %H:%M:%S%.f",
        "%Y-%m-%dT%H:%M:%S%.f",
    ];
    let time = LAYOUTS.iter().find_map(|layout| DateTime::strptime(layout, text).ok())?;
    zone.to_timestamp(time).ok()
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    fn field(value: &str) -> Fields<'_> {
        [("x", value)].into_iter().collect()
    }

    #[test]
    fn every_forks_date_is_the_same_second() {
        let zone = TimeZone::fixed(offset(-4));
        for text in [
            "1567611954",
            "1567611954250",
            "1567611954250000",
            "Wed Sep  4 11:45:54 2019",
            "09/04/2019 11:45:54",
            "09/04/2019 11:45:54.250",
            "2019-09-04 11:45:54.250000",
            "2019-09-04T11:45:54",
        ] {
            let time = field(text).time("x", &zone).unwrap();
            assert_eq!(time.map(Timestamp::as_second), Some(1_567_611_954), "{text}");
        }
    }

    #[test]
    fn never_is_no_date() {
        for text in ["0", "-/-", "<unknown>", "12/31/1969 16:00:00.000", "Thu Jan  1 01:00:00 1970"]
        {
            assert_eq!(field(text).time("x", &TimeZone::UTC), Ok(None), "{text}");
        }
    }

    #[test]
    fn a_garbled_value_is_named() {
        let error = field("13 7").whole::<i32>("x").unwrap_err();
        assert_eq!(error.to_string(), r#"x is "13 7", not a whole number"#);
        assert!(field("NaN").seconds("x").is_err());
        assert!(field("-1").size("x").is_err());
        assert!(field("13/31/2019 11:45:54").time("x", &TimeZone::UTC).is_err());
    }
}
