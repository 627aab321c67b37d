//! A size: how it is read, added up and shown.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Div, Mul};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{UnitError, split_number};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl Bytes {
    pub const BYTE: Self = Self(1);
    pub const KIB: Self = Self(1 << 10);
    pub const MIB: Self = Self(1 << 20);
    pub const GIB: Self = Self(1 << 30);

    /// Reads `16G`, `62.50g`, `4kb` or `1.5 GiB`. Prefixes are binary, as in the schedulers, and
    /// a number with no suffix counts in `bare`.
    pub fn parse(text: &str, bare: Self) -> Option<Self> {
        let (number, suffix) = split_number(text.trim())?;
        let unit = match suffix.trim_start().as_bytes() {
            [] => bare,
            [b'b' | b'B'] => Self::BYTE,
            [prefix] | [prefix, b'b' | b'B'] | [prefix, b'i' | b'I', b'b' | b'B'] => {
                let power = b"KMGTP".iter().position(|p| p.eq_ignore_ascii_case(prefix))?;
                Self(1 << (10 * (power + 1)))
            }
            _ => return None,
        };
        let bytes = number * unit.0 as f64;
        (bytes < u64::MAX as f64).then(|| Self(bytes.round() as u64))
    }

    pub fn gib(self) -> f64 {
        self / Self::GIB
    }

    /// Saturates, because both factors may come from a file.
    pub fn times(self, count: impl Into<u64>) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }

    /// One of `parts` equal shares, rounded up.
    pub fn share(self, parts: u32) -> Self {
        Self(self.0.div_ceil(u64::from(parts.max(1))))
    }

    pub fn round_up_to(self, step: Self) -> Self {
        step.times(self.0.div_ceil(step.0.max(1)))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// `3G` or `1500M`, rounded up.
    pub fn for_directive(self) -> String {
        let (count, unit) = self.in_whole_units();
        format!("{count}{unit}")
    }

    /// Rounded up to whole mebibytes: `(3, 'G')` or `(1500, 'M')`.
    pub fn in_whole_units(self) -> (u64, char) {
        match self.0.div_ceil(Self::MIB.0) {
            mib if mib > 0 && mib % 1024 == 0 => (mib / 1024, 'G'),
            mib => (mib, 'M'),
        }
    }

    /// For schedulers that write 0 where they measured nothing.
    pub fn nonzero(self) -> Option<Self> {
        (self.0 > 0).then_some(self)
    }
}

impl FromStr for Bytes {
    type Err = UnitError;

    /// A user's size. It needs a unit, because schedulers disagree on what a bare number means.
    fn from_str(text: &str) -> Result<Self, UnitError> {
        let has_unit = text.trim().ends_with(char::is_alphabetic) || text.trim() == "0";
        let size = Self::parse(text, Self::BYTE).filter(|_| has_unit);
        size.ok_or_else(|| UnitError::Size(text.into()))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let power = self.0.checked_ilog2().unwrap_or(0) / 10;
        let scaled = self.0 as f64 / (1u64 << (10 * power)) as f64;
        let (tenths, unit) = ((scaled * 10.0).round() as u64, UNITS[power as usize]);
        if tenths < 100 && !tenths.is_multiple_of(10) {
            write!(f, "{}.{} {unit}", tenths / 10, tenths % 10)
        } else {
            write!(f, "{} {unit}", scaled.round() as u64)
        }
    }
}

impl Add for Bytes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Mul<f64> for Bytes {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as u64)
    }
}

impl Div for Bytes {
    type Output = f64;
    fn div(self, other: Self) -> f64 {
        self.0 as f64 / other.0 as f64
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self(0), Add::add)
    }
}

/// With its unit, as a configuration file would have it.
impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{}B", self.0.min(1 << 63)))
    }
}

impl<'de> Deserialize<'de> for Bytes {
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
    fn sizes_are_binary_in_every_spelling() {
        for text in ["16G", "16g", "16gb", "16GB", "16 GiB", "16384M", "16.00G", "17179869184b"] {
            assert_eq!(text.parse(), Ok(Bytes::GIB.times(16u32)), "{text}");
        }
        assert_eq!(Bytes::parse("400", Bytes::MIB), Some(Bytes::MIB.times(400u32)));
    }

    #[test]
    fn nonsense_is_no_size() {
        for text in ["", "G", "16", "-1G", "NaN", "1e3G", "16Q", "1.2.3G", "99999999999P"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn shown_as_people_say_them() {
        let sizes = [0, 1536, 400 << 20, 49_392_123_904].map(|size| Bytes(size).to_string());
        assert_eq!(sizes, ["0 B", "1.5 KiB", "400 MiB", "46 GiB"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_directive_never_states_less(size in 1u64..1 << 50) {
            let stated: Bytes = Bytes(size).for_directive().parse().unwrap();
            prop_assert!(stated >= Bytes(size));
        }
    }
}
