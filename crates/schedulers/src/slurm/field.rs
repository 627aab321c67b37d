//! The values that Slurm's commands print: states, exit codes, times, counts and sizes.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jobgauge_model::{Bytes, HostList, MemBasis, Seconds, State, Text};

/// A value that is there but cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadField(Box<str>);

impl BadField {
    #[cold]
    pub fn new(name: &str, value: &str) -> Self {
        let value: String = value.chars().take(60).collect();
        Self(format!("cannot read {name} {value:?}").into())
    }

    #[cold]
    pub fn with_hint(self, hint: &str) -> Self {
        Self(format!("{self}; {hint}").into())
    }
}

/// Reads a field, telling Slurm's many ways to say "unknown" from a garbled value.
#[inline(always)]
pub fn read<'a, T>(
    name: &'static str,
    text: &'a str,
    parse: impl FnOnce(&'a str) -> Option<T>,
) -> Result<Option<T>, BadField> {
    if text.is_empty() {
        return Ok(None);
    }
    match parse(text) {
        None if !is_placeholder(text) => Err(BadField::new(name, text)),
        value => Ok(value),
    }
}

pub fn is_placeholder(text: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: [&str; 11] = [
        "", "Unknown", "None", NO_HOSTS, "(null)", "N/A", "INVALID", "UNLIMITED", "Partition_Limit",
        // Unset numbers, scaled past the last unit prefix that Slurm has.
        "0?", "16?",
    ];
    // 2^64, less one or two that rounding restores, in whatever unit the column has.
    let is_unset_number = text.starts_with("184467440737095516");
    is_cut(text) || is_unset_number || WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The node list of a job that never started.
pub const NO_HOSTS: &str = "None assigned";

/// A fixed-width column marks a value that is too long with a final `+`.
pub fn is_cut(text: &str) -> bool {
    text.ends_with('+')
}

pub fn words(text: &str) -> Option<Text> {
    (!text.is_empty() && text != "(null)").then(|| text.into())
}

/// Reads `TIMEOUT`, `CANCELLED by 42` and `OUT_OF_ME+`.
pub fn state(text: &str) -> Option<State> {
    const STATES: [(&str, State); 26] = [
        ("COMPLETED", State::Completed),
        ("CANCELLED", State::Cancelled),
        ("FAILED", State::Failed),
        ("RUNNING", State::Running),
        ("TIMEOUT", State::Timeout),
        ("PENDING", State::Pending),
        ("OUT_OF_MEMORY", State::OutOfMemory),
        ("NODE_FAIL", State::NodeFail),
        ("BOOT_FAIL", State::NodeFail),
        ("PREEMPTED", State::Preempted),
        ("DEADLINE", State::Timeout),
        ("SUSPENDED", State::Suspended),
        ("STOPPED", State::Suspended),
        ("REQUEUED", State::Requeued),
        ("REQUEUE_FED", State::Requeued),
        ("REQUEUE_HOLD", State::Requeued),
        ("SPECIAL_EXIT", State::Requeued),
        ("EXPEDITING", State::Pending),
        ("RESV_DEL_HOLD", State::Pending),
        ("REVOKED", State::Cancelled),
        ("LAUNCH_FAILED", State::Failed),
        ("CONFIGURING", State::Running),
        ("COMPLETING", State::Running),
        ("SIGNALING", State::Running),
        ("STAGE_OUT", State::Running),
        // The part of a job before it changed size, which has no outcome.
        ("RESIZING", State::Unknown),
    ];
    let word = &text[..text.bytes().position(|b| b == b' ' || b == b'+').unwrap_or(text.len())];
    let is_named = |name: &str| match name.get(..word.len()) {
        Some(start) if is_cut(text) && !word.is_empty() => start.eq_ignore_ascii_case(word),
        _ => name.eq_ignore_ascii_case(word),
    };
    // Nearly every row has a state as Slurm spells it, which is much quicker to compare.
    let as_spelt = STATES.iter().find(|(name, _)| *name == text);
    as_spelt.or_else(|| STATES.iter().find(|(name, _)| is_named(name))).map(|(_, state)| *state)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: i32,
    pub signal: Option<u8>,
}

impl Exit {
    /// Slurm also puts its own codes in the signal's place, such as 125 for out of memory.
    pub fn new(code: i32, signal: u8) -> Self {
        Self { code, signal: (1..=64).contains(&signal).then_some(signal) }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (code, signal) = text.split_at(text.bytes().position(|byte| byte == b':')?);
        Some(Self::new(code.parse().ok()?, signal[1..].parse().ok()?))
    }
}

/// Reads a date field. A relative date is unknown, since no file says on which day it was made.
#[inline(always)]
pub fn date(
    name: &'static str,
    text: &str,
    zone: &TimeZone,
) -> Result<Option<Timestamp>, BadField> {
    match read(name, text, |text| time(text, zone)) {
        Err(_) if is_relative_time(text) => Ok(None),
        date => date.map_err(|error| {
            error.with_hint("unset SLURM_TIME_FORMAT, to get times like 2025-06-15T17:06:40")
        }),
    }
}

/// What `SLURM_TIME_FORMAT=relative` prints.
pub fn is_relative_time(text: &str) -> bool {
    const FORMATS: [&str; 6] = ["%T", "Ystday %R", "Tomorr %R", "%a %R", "%d %b %R", "%d %b %Y"];
    FORMATS.iter().any(|format| strtime::parse(format, text).is_ok())
}

/// Reads Slurm's standard format, or what `SLURM_TIME_FORMAT` commonly makes of it.
pub fn time(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    if let Some(local) = standard_time(text.as_bytes()) {
        return zone.to_timestamp(local).ok();
    }
    match text.parse() {
        _ if !text.starts_with(|c: char| c.is_ascii_digit()) => None,
        Ok(seconds) if text.len() >= 9 => Timestamp::from_second(seconds).ok(),
        _ if !text.contains(':') => None,
        _ => text.parse().ok().or_else(|| zone.to_timestamp(unambiguous_time(text)?).ok()),
    }
}

/// As a spreadsheet may save it. `01/02/2025` could be in either month, so it is not among them.
fn unambiguous_time(text: &str) -> Option<DateTime> {
    const FORMATS: [&str; 4] = ["%Y/%m/%d %T", "%Y/%m/%d %R", "%d.%m.%Y %T", "%d.%m.%Y %R"];
    let mut others = FORMATS.iter().filter_map(|format| DateTime::strptime(format, text).ok());
    text.parse().ok().or_else(|| others.find(|time| time.year() >= 1970))
}

/// `2025-02-10T05:54:48`.
fn standard_time(bytes: &[u8]) -> Option<DateTime> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _] = bytes else {
        return None;
    };
    let pair = |at: usize| pair(bytes[at], bytes[at + 1]);
    let year = i16::from(pair(0)?) * 100 + i16::from(pair(2)?);
    DateTime::new(year, pair(5)?, pair(8)?, pair(11)?, pair(14)?, pair(17)?, 0).ok()
}

/// `MM:SS.mmm`, `HH:MM:SS` or `D-HH:MM:SS`. A bare number could be seconds or minutes.
pub fn duration(text: &str) -> Option<Seconds> {
    match *text.as_bytes() {
        [h, hh, b':', m, mm, b':', s, ss] => {
            let [hours, minutes, seconds] =
                [pair(h, hh)?, pair(m, mm)?, pair(s, ss)?].map(f64::from);
            Some(Seconds(hours * 3600.0 + minutes * 60.0 + seconds))
        }
        [m, mm, b':', s, ss, b'.', tenths, hundredths, thousandths] => {
            let [minutes, seconds] = [pair(m, mm)?, pair(s, ss)?].map(f64::from);
            let [high, low] = [pair(b'0', tenths)?, pair(hundredths, thousandths)?].map(f64::from);
            Some(Seconds(((minutes * 60.0 + seconds) * 1e3 + high * 100.0 + low) / 1e3))
        }
        _ => Seconds::parse_clock(text).filter(|_| text.contains(':')),
    }
}

/// Two digits. The commonest spellings are read by hand, because every row has several of them.
fn pair(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
}

pub fn seconds(text: &str) -> Option<Seconds> {
    text.strip_suffix(".0")
        .unwrap_or(text)
        .parse::<u64>()
        .ok()
        .map(|seconds| Seconds(seconds as f64))
}

pub fn minutes(text: &str) -> Option<Seconds> {
    seconds(text).map(|minutes| minutes * 60.0)
}

/// Reads `12`, `2K` (2048), and the least of a waiting job's range, `2-4`.
pub fn count(text: &str) -> Option<u32> {
    text.parse().ok().or_else(|| match text.split_once('-') {
        Some((least, most)) => most.parse::<u32>().and(least.parse()).ok(),
        None if text.ends_with(['K', 'M']) => size(text)?.0.try_into().ok(),
        // pandas saves a column with gaps in it as decimals.
        None => text.strip_suffix(".0")?.parse().ok(),
    })
}

/// A measured size, whose bare numbers are bytes.
pub fn size(text: &str) -> Option<Bytes> {
    size_in(text, Bytes::BYTE)
}

/// A requested size, whose bare numbers are mebibytes.
pub fn requested_size(text: &str) -> Option<Bytes> {
    size_in(text, Bytes::MIB)
}

fn size_in(text: &str, bare: Bytes) -> Option<Bytes> {
    let (digits, unit) = match text.as_bytes() {
        [digits @ .., b'K'] => (digits, Bytes::KIB),
        [digits @ .., b'M'] => (digits, Bytes::MIB),
        [digits @ .., b'G'] => (digits, Bytes::GIB),
        digits => (digits, bare),
    };
    if !(1..=15).contains(&digits.len()) || !digits.iter().all(u8::is_ascii_digit) {
        return Bytes::parse(text, bare);
    }
    let count = digits.iter().fold(0, |count, digit| count * 10 + u64::from(digit - b'0'));
    count.checked_mul(unit.0).map(Bytes)
}

/// The one figure whose prefixes are decimal. An unset counter is zero, as when there is no meter.
pub fn joules(text: &str) -> Option<f64> {
    let power = ['K', 'M', 'G', 'T', 'P'].iter().position(|prefix| text.ends_with(*prefix));
    let joules = match power {
        Some(power) => text[..text.len() - 1].parse::<f64>().ok()? * 1e3f64.powi(power as i32 + 1),
        None => text.parse().ok()?,
    };
    let is_unset = joules >= 1e18 || joules == f64::from(u32::MAX - 1);
    (joules >= 0.0).then_some(if is_unset { 0.0 } else { joules })
}

pub fn hosts(name: &'static str, text: &str) -> Result<Option<HostList>, BadField> {
    if is_placeholder(text) {
        return Ok(None);
    }
    let refused = |cause| BadField::new(name, text).with_hint(&format!("it {cause}"));
    HostList::parse(text).map(Some).map_err(refused)
}

/// An amount of memory, and what it is asked for. Zero asks for all of a node's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemRequest {
    pub each: Bytes,
    /// `None` for the job's total, which is all that `sacct` prints from 21.08 on.
    pub basis: Option<MemBasis>,
}

impl MemRequest {
    /// Reads `3000Mc`, `20Gn` and `384G`.
    pub fn parse(text: &str) -> Option<Self> {
        /// Old releases leak their per-CPU flag, 2^31 MiB, into the number.
        const PER_CPU_FLAG: Bytes = Bytes(1 << 51);
        let (amount, basis) = match (text.strip_suffix('c'), text.strip_suffix('n')) {
            (Some(amount), _) => (amount, Some(MemBasis::Cpu)),
            (_, Some(amount)) => (amount, Some(MemBasis::Node)),
            _ => (text, None),
        };
        Some(match requested_size(amount)? {
            each if basis.is_some() && each >= PER_CPU_FLAG => {
                Self { each: each.saturating_sub(PER_CPU_FLAG), basis: Some(MemBasis::Cpu) }
            }
            each => Self { each, basis },
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_short_cuts_agree_with_the_general_readers(
            clock in "[0-9x]{2}:[0-9]{2}(:[0-9]{2}|\\.[0-9]{3})",
            amount in "[0-9]{0,6}(\\.[0-9])?[KMGT]?",
        ) {
            let millis = |span: Option<Seconds>| span.map(|span| (span.0 * 1e3).round());
            prop_assert_eq!(millis(duration(&clock)), millis(Seconds::parse_clock(&clock)));
            prop_assert_eq!(size(&amount), Bytes::parse(&amount, Bytes::BYTE));
        }
    }

    #[test]
    fn states_whole_and_cut() {
        assert_eq!(state("CANCELLED by 2101477"), Some(State::Cancelled));
        assert_eq!(state("CANCELLED+"), Some(State::Cancelled));
        assert_eq!(state("OUT_OF_ME+"), Some(State::OutOfMemory));
        assert_eq!(["COMPL", "+", "é+"].map(state), [None; 3]);
    }

    #[test]
    fn times_in_the_readers_zone_unless_they_say_otherwise() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        for text in [
            "2025-06-15T17:06:40",
            "2025-06-15 17:06:40",
            "15.06.2025 17:06:40",
            "2025-06-15T15:06:40Z",
            "1750000000",
        ] {
            assert_eq!(time(text, &zone).map(Timestamp::as_second), Some(1_750_000_000), "{text}");
        }
        for text in ["2025-13-15T17:06:40", "2025-06-15", "17:06:40", "06/07/25 17:06", "45823"] {
            assert_eq!(time(text, &zone), None, "{text}");
        }
    }

    #[test]
    fn a_relative_date_is_unknown_and_another_odd_one_gets_a_hint() {
        let date = |text| date("Start", text, &TimeZone::UTC).map_err(|error| error.to_string());
        for text in
            ["Ystday 12:32", "14:02:11", "Tomorr 03:22", "Sat 02:17", "8 Jun 13:14", "18 Jun 2019"]
        {
            assert_eq!(date(text), Ok(None), "{text}");
        }
        assert!(date("06/07/25 17:06").unwrap_err().contains("SLURM_TIME_FORMAT"));
    }

    #[test]
    fn unknown_differs_from_garbled() {
        assert!(matches!(read("Timelimit", "Partition_Limit", duration), Ok(None)));
        assert!(matches!(read("TotalCPU", "11-03:04:+", duration), Ok(None)));
        let error = read("Elapsed", "0:x1", duration).unwrap_err();
        assert_eq!(error.to_string(), r#"cannot read Elapsed "0:x1""#);
    }

    #[test]
    fn a_leaked_flag_means_per_cpu() {
        assert_eq!(MemRequest::parse("2147486648Mn"), MemRequest::parse("3000Mc"));
    }

    #[test]
    fn counts_are_binary_and_energy_is_decimal() {
        assert_eq!(["12", "2K", "2-4", "1.5"].map(count), [Some(12), Some(2048), Some(2), None]);
        assert_eq!(["950", "1.50M", "NaN"].map(joules), [Some(950.0), Some(1.5e6), None]);
        assert_eq!(joules("18446744073709551614"), Some(0.0));
    }
}
