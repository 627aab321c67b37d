//! The terms of a query, from which a page makes its links.

use std::fmt;

use super::commas::{listed, values_of};
use super::parameters::{Parameter, Takes, none_of};

pub const MOST_VALUES: usize = 200;
const MOST_BYTES: usize = 32 << 10;

/// A query as it was worded, one value a term, so that `since=7d` stays relative in a link.
/// It displays as the end of a URL: nothing, or `?` and the terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms(Vec<(&'static str, String)>);

impl Terms {
    /// Checks the names, and not yet the values.
    pub fn parse(query: &str) -> Result<Self, String> {
        Self::of_list_and(query, &[])
    }

    /// For a page that takes the list's parameters and some of its own, which have one value each.
    pub fn of_list_and(query: &str, own: &[&'static str]) -> Result<Self, String> {
        Self::parse_with(query, |name| match own.iter().find(|known| **known == name) {
            Some(name) => Ok((*name, Takes::One)),
            None => Parameter::named(name).map(|known| (known.name, known.takes)),
        })
    }

    /// For one that takes only its own.
    pub fn of_page(query: &str, own: &[&'static str]) -> Result<Self, String> {
        Self::parse_with(query, |name| match own.iter().find(|known| **known == name) {
            Some(name) => Ok((*name, Takes::One)),
            None => Err(none_of(name, "parameter", own.iter().copied())),
        })
    }

    fn parse_with(
        query: &str,
        find: impl Fn(&str) -> Result<(&'static str, Takes), String>,
    ) -> Result<Self, String> {
        if query.len() > MOST_BYTES {
            return Err(format!("the query is longer than {MOST_BYTES} bytes"));
        }
        let pairs: Vec<(String, String)> =
            serde_html_form::from_str(query).map_err(|error| format!("the query: {error}"))?;
        let mut terms = Self::default();
        for (name, values) in &pairs {
            let (name, takes) = find(name)?;
            let values =
                if takes == Takes::List { values_of(values) } else { vec![values.clone()] };
            for value in values.iter().map(|value| value.trim()).filter(|value| !value.is_empty()) {
                if terms.has(name, value) {
                    continue;
                }
                if takes == Takes::One && terms.get(name).is_some() {
                    return Err(format!("parameter {name}: it takes one value, and has several"));
                }
                if terms.0.len() == MOST_VALUES {
                    return Err(format!(
                        "parameter {name}: a query has {MOST_VALUES} values at most"
                    ));
                }
                terms.0.push((name, value.into()));
            }
        }
        Ok(terms)
    }

    /// As an address or a form must give them to be read back the same.
    pub fn spelled(&self) -> Vec<(&'static str, String)> {
        let spelled = self.iter().map(|(name, value)| match name {
            "user" | "project" | "partition" => (name, listed(value)),
            _ => (name, value.into()),
        });
        spelled.collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |term| term.0 == name).map(|(_, value)| value)
    }

    /// The first value of a parameter.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|term| term.0 == name).map(|(_, value)| value)
    }

    fn has(&self, name: &str, value: &str) -> bool {
        self.iter().any(|term| term == (name, value))
    }

    /// With this as the parameter's only value. A changed list begins at its first page.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut terms = self.keeping(|other, _| other != name);
        terms.0.push((name, value.into()));
        terms
    }

    /// `kind` is `user` or `project`, and `None` stands for the jobs that have none.
    pub fn owned_by(&self, kind: &'static str, name: Option<&str>) -> Self {
        name.map_or_else(|| self.with("without", kind), |name| self.with(kind, name))
    }

    /// The terms that pass, from the first page.
    pub fn keeping(&self, passes: impl Fn(&str, &str) -> bool) -> Self {
        let kept = self.0.iter().filter(|(name, value)| *name != "after" && passes(name, value));
        Self(kept.cloned().collect())
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        write!(f, "?{}", serde_html_form::to_string(self.spelled()).map_err(|_| fmt::Error)?)
    }
}
