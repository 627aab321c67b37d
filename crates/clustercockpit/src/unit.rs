//! Units as archives write them: `"GB/s"` before version 1, then `{"base": "B/s", "prefix": "G"}`.

use jobgauge_model::{Text, Unit, text};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Option<Shape>")]
pub struct WrittenUnit(pub Text);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a unit")]
enum Shape {
    Joined(Text),
    Parts { base: Option<Text>, prefix: Option<Text> },
}

/// The later shape.
#[derive(Clone, Serialize)]
pub struct SplitUnit {
    base: Text,
    #[serde(skip_serializing_if = "str::is_empty")]
    prefix: &'static str,
}

impl SplitUnit {
    pub fn of(unit: &str) -> Self {
        const BASES: [&str; 8] = ["B", "F", "B/s", "F/s", "Flops/s", "Hz", "W", "J"];
        let split = |prefix: &'static str| Some((prefix, unit.strip_prefix(prefix)?));
        let mut splits = ["K", "M", "G", "T", "P", "E"].into_iter().filter_map(split);
        let (prefix, base) = splits.find(|(_, base)| BASES.contains(base)).unwrap_or(("", unit));
        Self { base: base.into(), prefix }
    }
}

impl From<Option<Shape>> for WrittenUnit {
    fn from(shape: Option<Shape>) -> Self {
        Self(match shape {
            Some(Shape::Joined(unit)) => unit,
            Some(Shape::Parts { base, prefix }) => {
                text!("{}{}", prefix.unwrap_or_default(), base.unwrap_or_default())
            }
            None => Text::default(),
        })
    }
}

impl WrittenUnit {
    /// What turns a value into `unit`; `None` if this is a unit of something else.
    pub fn factor_to(&self, unit: Unit) -> Option<f64> {
        let amount = ["/s", "/sec"].iter().find_map(|rate| self.0.strip_suffix(rate));
        let bases: &[&str] = match unit {
            // Such a metric is a counter. The reverse is allowed: real archives label memory `B/s`.
            Unit::BytesPerSecond if amount.is_none() => return None,
            Unit::Bytes | Unit::BytesPerSecond => &["B", "Byte", "Bytes", "bytes"],
            Unit::Flops => &["F", "Flop", "Flops", "FLOP", "FLOPS"],
            Unit::Hertz => &["Hz"],
            Unit::Watts => &["W", "Watt", "Watts"],
            _ => return Some(1.0),
        };
        let written = amount.unwrap_or(&self.0);
        bases.iter().find_map(|base| prefix_factor(written.strip_suffix(base)?))
    }

    /// A site's word for a share from 0 to 1.
    pub fn is_fraction(&self) -> bool {
        self.0 == Unit::Fraction.id()
    }

    /// Whether the parts of a node add up, as far as the unit tells.
    pub fn is_additive(&self) -> bool {
        [Unit::Bytes, Unit::Flops, Unit::Watts].iter().any(|of| self.factor_to(*of).is_some())
    }

    pub fn is_percent(&self) -> bool {
        self.0 == "%" || self.0.eq_ignore_ascii_case("percent")
    }
}

fn prefix_factor(prefix: &str) -> Option<f64> {
    let (letter, base) = match prefix.as_bytes() {
        [] => return Some(1.0),
        [b'm'] => return Some(1e-3),
        [letter] => (letter, 1000.0_f64),
        [letter, b'i'] => (letter, 1024.0),
        _ => return None,
    };
    let power = b"KMGTPE".iter().position(|known| known.eq_ignore_ascii_case(letter))?;
    Some(base.powi(power as i32 + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn factor(json: &str, unit: Unit) -> Option<f64> {
        serde_json::from_str::<WrittenUnit>(json).unwrap().factor_to(unit)
    }

    #[test]
    fn both_shapes_and_the_collectors_spellings_are_read() {
        assert_eq!(factor(r#"{"base":"Flops/s","prefix":"G"}"#, Unit::Flops), Some(1e9));
        assert_eq!(factor(r#"{"base":"W","prefix":null}"#, Unit::Watts), Some(1.0));
        assert_eq!(factor(r#""MBytes/s""#, Unit::BytesPerSecond), Some(1e6));
        assert_eq!(factor(r#""kB""#, Unit::Bytes), Some(1e3));
        assert_eq!(factor(r#""MiB""#, Unit::Bytes), Some(1_048_576.0));
        assert_eq!(factor(r#""mW""#, Unit::Watts), Some(1e-3));
    }

    #[test]
    fn a_unit_of_something_else_is_not_guessed_at() {
        for json in [r#""packets/s""#, r#""Gb/s""#, r#""bytes""#, r#""""#, "null"] {
            assert_eq!(factor(json, Unit::BytesPerSecond), None, "{json}");
        }
    }
}
