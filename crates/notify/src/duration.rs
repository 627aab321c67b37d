//! Durations with a unit: whoever writes `"7"` hardly means seconds.

use jobgauge_model::Seconds;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct WithUnit(#[serde(deserialize_with = "with_unit")] pub Seconds);

fn with_unit<'de, D: Deserializer<'de>>(from: D) -> Result<Seconds, D::Error> {
    let text = String::deserialize(from)?;
    let time: Seconds = text.parse().map_err(D::Error::custom)?;
    let is_clock = text.matches(':').count() == 2;
    if time.0 == 0.0 || is_clock || text.trim_end().ends_with(char::is_alphabetic) {
        return Ok(time);
    }
    Err(D::Error::custom(format_args!("{text:?} has no unit; write it like 7d, 12h, 30m or 20s")))
}

pub(crate) fn some<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Seconds>, D::Error> {
    with_unit(from).map(Some)
}

#[test]
fn every_duration_needs_its_unit() {
    let keys = [
        "cool_down",
        "look_back",
        "timeout",
        "gather",
        "running.idle_for",
        "running.cool_down",
        "cancel.grace",
        "[[policy]]\ncool_down",
        "[[policy]]\nmin_runtime",
    ];
    for key in keys {
        let read =
            |value: &str| toml::from_str::<crate::NotifyConfig>(&format!("{key} = '{value}'"));
        for value in ["7", "1.5", "7:00"] {
            assert!(read(value).unwrap_err().to_string().contains("has no unit"), "{key} {value}");
        }
        assert!(
            ["7d", "1h30m", "1-12:00:00"].into_iter().all(|value| read(value).is_ok()),
            "{key}"
        );
    }
}
