//! The job list's query string, which the page, the API and the CSV file read alike.

mod commas;
mod parameters;
mod sort;
mod terms;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_analysis::SiteRules;
use jobgauge_monitor::Monitor;
use jobgauge_store::Listing;
use utoipa::openapi::path::{self, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ObjectBuilder, Required, Type};

use crate::Failure;
pub use commas::{listed, values_of};
pub use parameters::none_of;
use parameters::{Draft, PARAMETERS, Parameter, Takes};
pub use sort::spell as spell_sort;
pub use terms::Terms;

const DEFAULT_ROWS: usize = 100;

#[derive(Clone, Debug)]
pub struct ListQuery {
    /// Arrays are not folded.
    pub listing: Listing,
    pub terms: Terms,
}

impl ListQuery {
    /// For the API, where a mistake ends the request. A page shows its form again instead.
    pub fn of_request(query: &str, monitor: &Monitor) -> Result<Self, Failure> {
        let (zone, rules) = (&monitor.config.zone, monitor.config.policy.rules());
        let terms = Terms::parse(query).map_err(Failure::bad_request)?;
        Self::read(terms, Timestamp::now(), zone, rules).map_err(Failure::bad_request)
    }

    /// Times without a zone are in `zone`. An error names the parameter.
    pub fn read(
        terms: Terms,
        now: Timestamp,
        zone: &TimeZone,
        rules: &SiteRules,
    ) -> Result<Self, String> {
        let listing = Listing { limit: DEFAULT_ROWS, ..Listing::default() };
        let mut draft = Draft { listing, now, zone: zone.clone() };
        for (name, value) in terms.iter() {
            let read = Parameter::named(name)?.read;
            read(&mut draft, value).map_err(|cause| format!("parameter {name}: {cause}"))?;
        }
        if let Some(id) = draft.listing.criteria.rules.iter().find(|id| rules.find(id).is_none()) {
            let known = rules.all().map(|rule| rule.id);
            return Err(format!("parameter rule: {}", none_of(id, "rule", known)));
        }
        Ok(Self { listing: draft.listing, terms })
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

#[cfg(test)]
mod tests {
    use jobgauge_model::State;
    use jobgauge_store::{Bounds, Sort, SortKey};

    use super::terms::MOST_VALUES;
    use super::*;

    fn parse(query: &str) -> Result<ListQuery, String> {
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        let now = "2026-03-08T12:00:00Z".parse().unwrap();
        ListQuery::read(Terms::parse(query)?, now, &zone, &SiteRules::default())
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
