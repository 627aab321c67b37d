//! The filters: the form that sets them, and the chips that remove them.

use std::sync::Arc;

use askama::Template;
use jobgauge_analysis::SiteRules;
use jobgauge_model::{Seconds, State, Text, percent};
use jobgauge_store::ANY_CAUSE;

use super::row::state_name;
use crate::query::{Terms, listed};

/// What the bounds are about, by the end of their parameters' names.
const BOUNDED: [(&str, &str); 7] = [
    ("duration", "Run time"),
    ("nodes", "Nodes"),
    ("cpus", "Cores"),
    ("gpus", "GPUs"),
    ("cpu_efficiency", "CPU used"),
    ("mem_efficiency", "Memory used"),
    ("gpu_efficiency", "GPU used"),
];
/// The parameters that the form has no field for. The last two are the analysis's.
const CARRIED: [&str; 10] =
    ["sort", "limit", "id", "cause", "kin", "without", "ended_since", "ended_before", "x", "y"];
const SHARES: [&str; 6] = ["0.1", "0.25", "0.5", "0.75", "0.9", "1"];

#[derive(Template)]
#[template(path = "list/filters.html")]
pub struct FilterForm {
    pub terms: Terms,
    pub action: String,
    pub clusters: Vec<Text>,
    pub partitions: Vec<Text>,
    pub tags: Vec<Text>,
    pub rules: Arc<SiteRules>,
}

/// A choice in a menu or among boxes.
struct Choice {
    value: String,
    label: String,
    is_chosen: bool,
}

impl FilterForm {
    /// As a text field takes them.
    fn values(&self, name: &str) -> String {
        self.terms.all(name).map(listed).collect::<Vec<_>>().join(", ")
    }

    fn is_set(&self, name: &str) -> bool {
        matches!(self.terms.get(name), Some("true" | "1"))
    }

    /// What the form has no field for, and must not lose.
    fn carried(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let others = self.terms.iter().filter(|(name, _)| CARRIED.contains(name));
        let further = ["name", "rule"].into_iter();
        others.chain(further.flat_map(|name| self.terms.all(name).skip(1).map(move |v| (name, v))))
    }

    fn states(&self) -> [Choice; 12] {
        State::ALL.map(|state| Choice {
            value: state.id().into(),
            label: state_name(state).into(),
            is_chosen: self.terms.all("state").any(|id| id.eq_ignore_ascii_case(state.id())),
        })
    }

    fn rules(&self) -> Vec<Choice> {
        self.menu("rule", self.rules.all().map(|rule| rule.id))
    }

    fn shares(&self, name: &str) -> Vec<Choice> {
        self.menu(name, SHARES)
    }

    /// The usual values, and the one in the URL if it is another.
    fn menu<'a>(&'a self, name: &str, usual: impl IntoIterator<Item = &'a str>) -> Vec<Choice> {
        let chosen = self.terms.get(name);
        let mut values: Vec<_> = usual.into_iter().collect();
        values.extend(chosen.filter(|chosen| !values.contains(chosen)));
        let choice = |value: &str| Choice {
            value: value.into(),
            label: in_words(name, value, &self.rules),
            is_chosen: chosen == Some(value),
        };
        values.into_iter().map(choice).collect()
    }
}

/// One filter, and the list without it.
pub struct Chip {
    pub label: String,
    pub value: String,
    pub without: Terms,
}

pub fn chips(terms: &Terms, rules: &SiteRules) -> Vec<Chip> {
    let in_words = |name: &str, value: &str| in_words(name, value, rules);
    let chip = |(name, value): (&str, &str)| {
        let bounded = |about| BOUNDED.iter().find(|known| known.0 == about).map(|known| known.1);
        let (label, shown) = match (name, value, name.split_once('_')) {
            ("problem", "true" | "1", _) => ("Only".into(), "errors and warnings".into()),
            ("short", "true" | "1", _) => ("Including".into(), "short jobs".into()),
            ("sort" | "limit" | "after" | "x" | "y", ..)
            | ("problem" | "short", "false" | "0", _) => {
                return None;
            }
            ("cause", ANY_CAUSE, _) => ("Only".into(), "ranked findings".into()),
            ("kin", ..) => ("Only".into(), "one recurring job".into()),
            (.., Some(("ended", side))) => (format!("Ended {side}"), value.into()),
            ("rule", ..) => ("Finding".into(), in_words(name, value)),
            (.., Some(("min", about))) => {
                (format!("{} at least", bounded(about)?), in_words(name, value))
            }
            (.., Some(("max", about))) => {
                (format!("{} at most", bounded(about)?), in_words(name, value))
            }
            _ => (name.get(..1)?.to_uppercase() + name.get(1..)?, in_words(name, value)),
        };
        let without = terms.keeping(|other, its| (other, its) != (name, value));
        Some(Chip { label, value: shown, without })
    };
    terms.iter().filter_map(chip).collect()
}

fn in_words(name: &str, value: &str, rules: &SiteRules) -> String {
    let words = match name {
        "state" => State::from_id(value).map(|state| state_name(state).into()),
        "rule" | "cause" => rules.find(value).map(|rule| rule.title.into()),
        "since" | "until" if value.parse::<Seconds>().is_ok() => Some(format!("{value} ago")),
        _ if name.ends_with("_efficiency") => value.parse().ok().map(|n| percent(n).to_string()),
        _ => None,
    };
    words.unwrap_or_else(|| value.into())
}

#[test]
fn each_chip_removes_one_value() {
    let terms = Terms::parse("state=timeout,failed&max_cpu_efficiency=0.5&short=false&sort=id");
    let chips = chips(&terms.unwrap(), &SiteRules::default());
    let shown: Vec<_> = chips.iter().map(|chip| format!("{} {}", chip.label, chip.value)).collect();
    assert_eq!(shown, ["State Timed out", "State Failed", "CPU used at most 50 %"]);
    let without = chips[0].without.to_string();
    assert_eq!(without, "?state=failed&max_cpu_efficiency=0.5&short=false&sort=id");
}
