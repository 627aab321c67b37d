//! A job's attributes by name, and how their values are read.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jobgauge_model::{Bytes, Seconds, Text};

use super::Dialect;
use crate::cut::{Cut, Whole};

/// Requests that read as smaller ones when cut. Measured values are always checked for that.
pub const AT_RISK_OF_A_CUT: [(&str, Whole); 5] = [
    ("mem", Whole::Size),
    ("pmem", Whole::Size),
    ("vmem", Whole::Size),
    ("pvmem", Whole::Size),
    ("Resource_List.walltime", Whole::Clock),
];

/// In the order of the record. Resources are named as `qstat -f` does: `Resource_List.mem`.
pub struct Attributes<'a>(Vec<(&'a str, &'a str)>);

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum BadRecord {
    #[error("{name} {value:?} is not {expected}")]
    Value { name: String, value: String, expected: &'static str },
    #[error("the record has no {0}; it may be cut short")]
    Lacks(&'static str),
    #[error(transparent)]
    Cut(#[from] Cut),
}

impl BadRecord {
    pub fn value(name: &str, value: &str, expected: &'static str) -> Self {
        Self::Value { name: name.into(), value: value.chars().take(80).collect(), expected }
    }
}

/// An attribute may be absent, but not garbled.
pub type Field<T> = Result<Option<T>, BadRecord>;

impl<'a> FromIterator<(&'a str, &'a str)> for Attributes<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut filled = Vec::with_capacity(48);
        filled.extend(pairs.into_iter().filter(|(_, value)| !value.is_empty()));
        Self(filled)
    }
}

impl<'a> Attributes<'a> {
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().copied()
    }

    /// Case is ignored: the dialects write `exit_status` and `Exit_status`.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The first that is there: the log and `qstat` name most attributes differently.
    pub fn text(&self, names: &[&str]) -> Option<Text> {
        names.iter().find_map(|name| self.get(name)).map(Text::from)
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn parsed<T>(
        &self,
        name: &str,
        expected: &'static str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Field<T> {
        let Some(value) = self.get(name) else { return Ok(None) };
        parse(value).map(Some).ok_or_else(|| BadRecord::value(name, value, expected))
    }

    pub fn count(&self, name: &str) -> Field<u32> {
        self.parsed(name, "a count", |value| value.parse().ok())
    }

    pub fn size(&self, name: &str) -> Field<Bytes> {
        self.parsed(name, "a size", |value| {
            // Torque enforces a limit in words as if a word were 4 bytes.
            let is_halved = value.ends_with(['w', 'W']) && self.dialect() == Dialect::Torque;
            Some(size(value)?.share(if is_halved { 2 } else { 1 }))
        })
    }

    pub fn duration(&self, name: &str) -> Field<Seconds> {
        self.parsed(name, "a duration", Seconds::parse_clock)
    }

    /// The first that is set. PBS writes 0 for what has not happened.
    pub fn time(&self, names: &[&str], zone: &TimeZone) -> Field<Timestamp> {
        let set = names.iter().find(|name| self.get(name).is_some_and(|value| value != "0"));
        set.map_or(Ok(None), |name| self.parsed(name, "a time", |value| time(value, zone)))
    }

    /// Records do not name their server, but only PBS Pro has these. Torque too takes `select`.
    pub fn dialect(&self) -> Dialect {
        let of_pro =
            ["exec_vnode", "Resource_List.place", "run_count", "resources_used.cpupercent"];
        if of_pro.iter().any(|name| self.get(name).is_some()) {
            Dialect::Pro
        } else {
            Dialect::Torque
        }
    }
}

/// `16gb`, `512MW` or bare bytes. A word is 8 bytes.
pub fn size(text: &str) -> Option<Bytes> {
    match text.strip_suffix(['w', 'W']) {
        Some(words) => Some(Bytes::parse(words, Bytes::BYTE)?.times(8u32)),
        None => Bytes::parse(text, Bytes::BYTE),
    }
}

pub fn spell_size(size: Bytes) -> String {
    size.for_directive().to_ascii_lowercase() + "b"
}

/// Unix seconds, or the local `Fri Oct 20 04:27:37 2017`.
fn time(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    if let Ok(seconds) = text.parse::<u32>() {
        return Timestamp::from_second(seconds.into()).ok();
    }
    let (_weekday, date) = text.split_once(' ')?;
    let local = DateTime::strptime("%b %e %H:%M:%S %Y", date).ok()?;
    zone.to_timestamp(local).ok().filter(|_| local.year() >= 1970)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_come_in_bytes_and_words() {
        let sizes = ["30", "4b", "2kb", "1GB", "3w", "1mw", "lots", "-1gb"].map(size);
        let expected = [30, 4, 2048, 1 << 30, 24, 8 << 20].map(|bytes| Some(Bytes(bytes)));
        assert_eq!(sizes[..6], expected);
        assert_eq!(sizes[6..], [None, None]);
    }

    #[test]
    fn a_date_in_words_is_local() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        for text in ["Sat Oct  7 04:27:37 2017", "Sat Oct 7 04:27:37 2017", "1507343257"] {
            assert_eq!(time(text, &zone), "2017-10-07T02:27:37Z".parse().ok(), "{text}");
        }
        assert_eq!(time("Sat Oct  7 04:27:37 20", &zone), None);
    }
}
