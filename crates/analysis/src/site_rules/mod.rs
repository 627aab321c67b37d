//! The rules that a site writes itself, and its words on any rule. See docs/site-rules.md.

mod expression;
mod figures;
mod syntax;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use jobgauge_model::{Finding, Fix, Severity, SiteWords, Waste};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use self::expression::{Amount, Condition, Phrase};
pub use self::figures::figures;
pub use self::words::Words;
use crate::case::{Case, Missing};
use crate::rules::RULES;

const LONGEST_ID: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct SiteRules {
    pub own: Vec<OwnRule>,
    /// By the id of a rule, built in or not.
    pub words: BTreeMap<String, Arc<SiteWords>>,
}

/// A rule as its reader knows it.
#[derive(Clone, Copy, Debug)]
pub struct About {
    pub id: &'static str,
    pub title: &'static str,
    pub manual: &'static str,
}

impl SiteRules {
    /// The built-in rules, and then the site's.
    pub fn all(&self) -> impl Iterator<Item = About> {
        let built_in =
            RULES.iter().map(|rule| About { id: rule.id, title: rule.title, manual: rule.manual });
        built_in.chain(self.own.iter().map(|rule| rule.about))
    }

    pub fn find(&self, id: &str) -> Option<About> {
        self.all().find(|rule| rule.id == id)
    }

    /// A rule that has left the configuration goes by its id.
    pub fn title<'a>(&self, id: &'a str) -> &'a str {
        self.find(id).map_or(id, |rule| rule.title)
    }
}

/// One `[[rule]]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Entry")]
pub struct OwnRule {
    pub about: About,
    entry: Arc<Entry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(deserialize_with = "id")]
    id: String,
    #[serde(default, deserialize_with = "words::text")]
    title: String,
    when: Condition,
    severity: Option<Severity>,
    summary: Phrase,
    why: Option<Phrase>,
    advice: Phrase,
    #[serde(default)]
    waste: Amounts,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Amounts {
    core_hours: Option<Amount>,
    gpu_hours: Option<Amount>,
    gib_hours: Option<Amount>,
}

impl From<Entry> for OwnRule {
    fn from(entry: Entry) -> Self {
        // Verdicts name their rules by constants. A configuration is read once, and kept.
        let kept = |text: &str| &*String::from(text).leak();
        let title = if entry.title.is_empty() { &entry.id } else { &entry.title };
        let why = entry.why.iter().map(|why| format!("{why}\n\n")).collect::<String>();
        let manual = format!(
            "{why}{}\n\nThis is a rule of this site. It fires when: {}",
            entry.advice, entry.when
        );
        let about = About { id: kept(&entry.id), title: kept(title), manual: kept(&manual) };
        Self { about, entry: entry.into() }
    }
}

impl OwnRule {
    pub(crate) fn check(&self, case: &Case) -> Result<Option<Finding>, Missing> {
        let Entry { when, severity, summary, why, advice, waste, .. } = &*self.entry;
        let severity = severity.unwrap_or(Severity::Warning);
        if severity != Severity::Error {
            case.require_judgeable()?;
        } else if !case.job.has_run() {
            return Err(Missing("the job has not run"));
        }
        if case.job.state.is_active() && !case.is_past_start_up()? {
            return Err(Missing("the job is still starting up"));
        }
        if !when.holds(case)? {
            return Ok(None);
        }
        let why = why.as_ref().map(|why| why.filled(case)).transpose()?;
        Ok(Some(Finding {
            rule: self.about.id,
            severity,
            summary: summary.filled(case)?,
            why: why.unwrap_or_default().into(),
            quote: None,
            facts: if case.is_worded { when.facts(case) } else { Vec::new() },
            waste: waste.of(case)?,
            other_cost: "",
            fix: Fix { advice: advice.filled(case)?.into(), ..Fix::default() },
            place: None,
        }))
    }
}

impl Amounts {
    /// No more than the job held, so that a slip in a formula cannot swamp the totals.
    fn of(&self, case: &Case) -> Result<Waste, Missing> {
        let within = |amount: &Option<Amount>, held: Option<f64>| {
            let hours = amount.as_ref().map(|amount| amount.of(case)).transpose()?;
            Ok::<_, Missing>(hours.map(|hours| hours.min(held.unwrap_or(hours)).max(0.0)))
        };
        let job = case.job;

        Ok(Waste {
            core_hours: within(&self.core_hours, job.core_hours())?,
            gpu_hours: within(&self.gpu_hours, job.gpu_hours())?,
            gib_hours: within(&self.gib_hours, job.gib_hours())?,
        })
    }
}

/// Ids are printed unescaped, and stand in addresses and in lists with commas.
fn id<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let id = String::deserialize(from)?;
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    let is_fit = id.starts_with(|c: char| c.is_ascii_lowercase())
        && id.len() <= LONGEST_ID
        && id.chars().all(is_plain);
    is_fit.then_some(id).ok_or_else(|| {
        Error::custom(format!(
            "an id is up to {LONGEST_ID} small letters, digits and dashes, such as \"idle-licence\""
        ))
    })
}
