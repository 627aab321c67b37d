//! The job list's query string, which the page, the API and the CSV file read alike.

mod commas;
mod parameters;
mod sort;

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_analysis::SiteRules;
use jobgauge_store::Listing;
use utoipa::openapi::path::{self, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ObjectBuilder, Required, Type};

pub use commas::{listed, values_of};
pub use parameters::none_of;
use parameters::{Draft, PARAMETERS, Parameter, Takes};
pub use sort::spell as spell_sort;

const DEFAULT_ROWS: usize = 100;
const MOST_VALUES: usize = 200;
const MOST_BYTES: usize = 32 << 10;

#[derive(Clone, Debug)]
pub struct ListQuery {
    /// Arrays are not folded.
    pub listing: Listing,
    pub terms: Terms,
}

impl ListQuery {
    /// Times without a zone are in `zone`. An error names the parameter.
    pub fn parse(query: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, String> {
        Self::read(Terms::parse(query)?, now, zone)
    }

    pub fn read(terms: Terms, now: Timestamp, zone: &TimeZone) -> Result<Self, String> {
        let listing = Listing { limit: DEFAULT_ROWS, ..Listing::default() };
        let mut draft = Draft { listing, now, zone: zone.clone() };
        for (name, value) in terms.iter() {
            let read = Parameter::named(name)?.read;
            read(&mut draft, value).map_err(|cause| format!("parameter {name}: {cause}"))?;
        }
        Ok(Self { listing: draft.listing, terms })
    }

    /// Which rules there are depends on the site.
    pub fn with_rules_of(self, rules: &SiteRules) -> Result<Self, String> {
        if let Some(id) = self.listing.criteria.rules.iter().find(|id| rules.find(id).is_none()) {
            let known = rules.all().map(|rule| rule.id);
            return Err(format!("parameter rule: {}", parameters::none_of(id, "rule", known)));
        }
        Ok(self)
    }
}

impl utoipa::IntoParams for ListQuery {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<path::Parameter> {
        let describe = |parameter: &Parameter| {
            let text = || ObjectBuilder::new().schema_type(Type::String);
            let builder = ParameterBuilder::new()
                .name(parameter.name)
                .parameter_in(ParameterIn::Query)
                .required(Required::False)
                .description(Some(parameter.about));
            match parameter.takes {
                Takes::One => builder.schema(Some(text())),
                Takes::Several | Takes::List => builder.schema(Some(text().to_array_builder())),
            }
        };
        PARAMETERS.iter().map(|parameter| describe(parameter).build()).collect()
    }
}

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
        let spelled = self.iter().map(|(name, value)| match name {
            "user" | "project" | "partition" => (name, listed(value)),
            _ => (name, value.into()),
        });
        write!(
            f,
            "?{}",
            serde_html_form::to_string(Vec::from_iter(spelled)).map_err(|_| fmt::Error)?
        )
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::State;
    use jobgauge_store::{Bounds, Sort, SortKey};

    use super::*;

    fn parse(query: &str) -> Result<ListQuery, String> {
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        ListQuery::parse(query, "2026-03-08T12:00:00Z".parse().unwrap(), &zone)?
            .with_rules_of(&SiteRules::default())
    }

    #[test]
    fn values_repeat_or_stand_between_commas_but_a_name_keeps_its_comma() {
        let query = "user=ann,+bob&user=cy&user=ann&name=a,b*&state=FAILED,timeout&project=";
        let criteria = parse(query).unwrap().listing.criteria;
        assert_eq!(criteria.users, ["ann", "bob", "cy"]);
        assert_eq!(criteria.names, ["a,b*"]);
        assert_eq!(criteria.states, [State::Failed, State::Timeout]);
        assert!(criteria.projects.is_empty());
    }

    #[test]
    fn bounds_times_and_order_are_read_in_their_units() {
        let query = "min_duration=2h&max_cpu_efficiency=50%25&min_cpu_efficiency=0.1\
            &since=7d&until=2026-03-02T08:00:00+02:00&sort=-elapsed_s&limit=7";
        let Listing { criteria, sort, limit, .. } = parse(query).unwrap().listing;
        assert_eq!(criteria.elapsed_s, Bounds { least: Some(7200.0), most: None });
        assert_eq!(criteria.cpu_efficiency, Bounds { least: Some(0.1), most: Some(0.5) });
        assert_eq!(criteria.since.unwrap().to_string(), "2026-03-01T12:00:00Z");
        assert_eq!(criteria.until.unwrap().to_string(), "2026-03-02T06:00:00Z");
        assert_eq!((sort, limit), (Sort { key: SortKey::Elapsed, is_ascending: false }, 7));
    }

    #[test]
    fn an_error_names_its_parameter() {
        for query in [
            "state=done",
            "rule=lazy",
            "since=soon",
            "min_cpus=-1",
            "max_gpu_efficiency=NaN",
            "max_duration=long",
            "limit=0",
            "limit=99999999999999999999",
            "sort=colour",
            "short=maybe",
            "limit=1&limit=2",
            "colour=",
        ] {
            let name = query.split('=').next().unwrap();
            assert!(parse(query).unwrap_err().contains(name), "{query}");
        }
        let ids: Vec<_> = (0..=MOST_VALUES).map(|id| id.to_string()).collect();
        assert!(parse(&format!("id={}", ids.join(","))).unwrap_err().contains("200 values"));
    }

    #[test]
    fn a_link_reads_back_as_the_same_list() {
        let query = parse("name=%3Cb%3E+%26,%C3%A9%25&id=47[3],8&since=7d&after=x").unwrap();
        let again = parse(query.terms.to_string().trim_start_matches('?')).unwrap();
        assert_eq!((&again.terms, again.listing.criteria), (&query.terms, query.listing.criteria));
    }

    #[test]
    fn a_changed_list_begins_at_its_first_page() {
        let terms = parse("user=ann,bob&sort=id&after=x").unwrap().terms;
        assert_eq!(terms.with("sort", "-id").to_string(), "?user=ann&user=bob&sort=-id");
        assert_eq!(terms.keeping(|_, _| false).to_string(), "");
    }
}
