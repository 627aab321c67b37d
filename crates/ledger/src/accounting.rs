//! The `[accounting]` table. docs/usage.md describes its keys.

use std::collections::BTreeSet;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::class::{Class, DEFAULT_CLASS};
use crate::energy::Factors;
use crate::rate::{self, Change};
use crate::{Grant, checked};

const USUAL_ALERTS: [f64; 3] = [0.8, 0.95, 1.0];
const HIGHEST_ALERT: f64 = 2.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Accounting {
    /// Shares of a grant whose use is worth telling.
    #[serde(deserialize_with = "alerts")]
    pub(crate) alerts: Vec<f64>,
    #[serde(deserialize_with = "rate::changes")]
    pub(crate) rates: Vec<Change>,
    #[serde(rename = "class", deserialize_with = "classes")]
    pub(crate) classes: Vec<Class>,
    #[serde(rename = "grant", deserialize_with = "checked::tables")]
    pub grants: Vec<Grant>,
    pub(crate) energy: Factors,
}

impl Default for Accounting {
    fn default() -> Self {
        let (rates, classes, grants, energy) = Default::default();
        Self { alerts: USUAL_ALERTS.into(), rates, classes, grants, energy }
    }
}

fn alerts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<f64>, D::Error> {
    let alerts = Vec::<f64>::deserialize(from)?;
    match alerts.iter().find(|share| !(**share > 0.0 && **share <= HIGHEST_ALERT)) {
        Some(other) => Err(Error::custom(format!("{other} is not a share of a grant, like 0.8"))),
        None => Ok(alerts),
    }
}

fn classes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Class>, D::Error> {
    let classes: Vec<Class> = checked::tables(from)?;
    let mut names = BTreeSet::new();
    match classes.iter().find(|class| !names.insert(&class.name)) {
        Some(twice) => Err(Error::custom(format!("two classes are named {:?}", twice.name))),
        None if names.iter().any(|name| *name == DEFAULT_CLASS) => Err(Error::custom(format!(
            "the name {DEFAULT_CLASS:?} is kept for the nodes that are in no class"
        ))),
        None => Ok(classes),
    }
}

#[test]
fn a_mistake_is_refused_at_its_line() {
    let grant =
        "[[grant]]\nproject = 'p'\nservice_units = 5\nfrom = 2026-01-01\nto = '2026-01-31'\n";
    for (text, line, words) in [
        ("\nalerts = [80]", 2, "80 is not a share"),
        ("rates = [\n{ core = -1 }]", 2, "-1 is not a number"),
        ("rates = [\n{ core = nan }]", 2, "NaN is not a number"),
        ("rates = [\n{ from = 2026-03-01T08:00:00 }]", 2, "is not a date"),
        ("\nrates = [{ core = 1 }, { core = 2 }]", 2, "two rates begin"),
        ("[[class]]\nname = 'a'\n[[class]]\nname = ''", 3, "needs a name"),
        ("[[class]]\nname = 'a'\n[[class]]\nname = 'a'", 1, "two classes"),
        ("[[class]]\nname = 'a'\nhosts = 'n[1-'", 3, "host list"),
        ("[[class]]\nname = 'a'\nownership = 'ours'", 3, "`shared` or `buy-in`"),
        ("[energy]\npue = 0.5", 2, "at least 1"),
        (&format!("{grant}{}", grant.replace("2026-01-31", "2025-01-31")), 6, "before it begins"),
    ] {
        let error = toml::from_str::<Accounting>(text).unwrap_err();
        let found = text[..error.span().unwrap().start].matches('\n').count() + 1;
        assert!(error.message().contains(words) && found == line, "{error}");
    }
}
