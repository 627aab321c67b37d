//! The job list.

mod columns;
pub mod filters;
mod plot;
pub mod row;
mod search;

use askama::Template;
use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use jobgauge_model::{Metric, count, decimal};
use jobgauge_monitor::Monitor;
use jobgauge_store::{Catalogue, Listing, Page, Principal, Role, Sight, Sort, SortKey};

use super::clock::Clock;
use super::figures::matching_jobs;
use super::{Section, Shell};
use crate::query::{ListQuery, Terms};
use crate::{App, Failure, Visitor};
use columns::{Offer, Sorter};
use filters::{Chip, FilterForm};
use row::RowView;

const PAGE_SIZES: [usize; 3] = [25, 50, 200];
const USUAL_ROWS: usize = 50;

/// The usual views, each with the one filter that it sets.
const TABS: [(&str, &str, &str); 3] = [
    ("Running", "state", "running"),
    ("Waiting", "state", "pending"),
    ("Problems", "problem", "true"),
];

pub fn routes() -> Router<App> {
    Router::new()
        .route("/jobs", get(show))
        .route("/search", get(search::search))
        .route("/preferences/metrics", post(columns::choose))
}

#[derive(Template)]
#[template(path = "list/page.html")]
struct ListPage<'a> {
    shell: Shell,
    clock: Clock,
    principal: &'a Principal,
    terms: Terms,
    sort: Sort,
    limit: usize,
    /// Why the filters could not be read.
    mistake: Option<String>,
    page: &'a Page,
    rows: Vec<RowView<'a>>,
    /// Says how many short jobs are left out, if any are.
    hidden: Option<String>,
    sees_any_job: bool,
    form: FilterForm,
    chips: Vec<Chip>,
    metrics: Vec<Metric>,
    offers: [Vec<Offer>; 2],
}

async fn show(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let terms = Terms::parse(&query.unwrap_or_default()).map_err(Failure::bad_request)?;
    let draw =
        |monitor: &Monitor, principal: &Principal, shell| list(monitor, principal, shell, terms);
    Shell::around(&app, visitor, Section::Jobs, "Jobs", draw).await
}

fn list(
    monitor: &Monitor,
    principal: &Principal,
    shell: Shell,
    terms: Terms,
) -> Result<Response, Failure> {
    let (catalogue, sight, clock) =
        (&monitor.store.catalogue, principal.sight(), Clock::of(monitor));
    // A slip in the form comes back with the form, so that it can be mended.
    let query = ListQuery::read(terms.clone(), clock.now, &clock.zone, &shell.rules);
    let (mut listing, mistake) = match query {
        Ok(query) => (query.listing, None),
        Err(mistake) => (Listing::default(), Some(mistake)),
    };
    listing.folds_arrays = true;
    listing.limit = terms.get("limit").map_or(USUAL_ROWS, |_| listing.limit);
    let counts = catalogue.counts(&sight, None)?;
    let (mut page, mut hidden) = (Page::default(), None);
    if mistake.is_none() {
        page = catalogue.list(&sight, &listing)?;
        if counts.short > 0 {
            hidden = hidden_jobs(catalogue, &sight, &listing, &page)?;
        }
    }
    let (partitions, tags) = catalogue.suggestions(&sight)?;
    let clusters = shell.clusters.iter().map(|cluster| cluster.name.clone()).collect();
    let action = shell.links.jobs(&Terms::default());
    let metrics = columns::chosen(catalogue, principal, &page.rows)?;
    let status = if mistake.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let view = ListPage {
        rows: page.rows.iter().map(|row| RowView::new(row, &shell, &terms)).collect(),
        form: FilterForm {
            terms: terms.clone(),
            action,
            clusters,
            partitions,
            tags,
            rules: shell.rules.clone(),
        },
        chips: filters::chips(&terms, &shell.rules),
        offers: columns::offers(&metrics, &page.rows),
        sees_any_job: row::total(&counts) > 0,
        sort: listing.sort,
        limit: listing.limit,
        page: &page,
        shell,
        clock,
        principal,
        terms,
        mistake,
        hidden,
        metrics,
    };
    Ok((status, Html(view.render()?)).into_response())
}

fn hidden_jobs(
    catalogue: &Catalogue,
    sight: &Sight,
    listing: &Listing,
    shown: &Page,
) -> Result<Option<String>, Failure> {
    if listing.criteria.includes_short || !listing.criteria.ids.is_empty() {
        return Ok(None);
    }
    // Beside a lower bound, their number would say little.
    let short =
        if shown.is_total_exact { catalogue.count_short(sight, &listing.criteria)? } else { None };
    Ok(match short {
        None => Some("Short jobs are hidden".into()),
        Some(0) => None,
        Some(1) => Some("1 short job is hidden".into()),
        Some(many) => Some(format!("{} are hidden", count(many, "short job"))),
    })
}

impl ListPage<'_> {
    fn total(&self) -> String {
        matching_jobs(self.page.total, self.page.is_total_exact)
    }

    fn sorter(&self, key: &SortKey) -> Sorter {
        Sorter::new(*key, "", self.sort, &self.terms)
    }

    fn mean_sorter(&self, metric: &Metric) -> Sorter {
        Sorter::new(SortKey::mean_of(metric.id()), metric.id(), self.sort, &self.terms)
    }

    /// Each one's label, its list, and whether that is this one.
    fn tabs(&self) -> Vec<(&'static str, Terms, bool)> {
        let is_a_tabs = |name: &str| TABS.iter().any(|tab| tab.1 == name);
        let all = self.terms.keeping(|name, _| !is_a_tabs(name));
        let set: Vec<_> = self.terms.iter().filter(|term| is_a_tabs(term.0)).collect();
        let tab = |(label, name, value)| (label, all.with(name, value), set == [(name, value)]);
        [("All", all.clone(), set.is_empty())].into_iter().chain(TABS.map(tab)).collect()
    }

    /// Or would have, at the smallest size.
    fn has_pages(&self) -> bool {
        let is_later_page = self.terms.get("after").is_some();
        self.page.next.is_some() || is_later_page || self.rows.len() > PAGE_SIZES[0]
    }

    /// The pages of the one user and the one project that the list is narrowed to.
    fn owners(&self) -> Vec<(String, String)> {
        let only = |name| self.terms.get(name).filter(|_| self.terms.all(name).count() == 1);
        let (links, is_seen) = (&self.shell.links, !self.rows.is_empty());
        let user = only("user").map(|name| (format!("Usage of {name}"), links.user(name)));
        let project = only("project").map(|name| (format!("Usage of {name}"), links.project(name)));
        user.into_iter().chain(project).filter(|_| is_seen).collect()
    }

    fn sees_others(&self) -> bool {
        self.principal.role != Role::User
    }

    fn unfiltered(&self) -> Terms {
        self.terms.keeping(|name, _| matches!(name, "sort" | "limit"))
    }

    fn first_page(&self) -> Terms {
        self.terms.keeping(|_, _| true)
    }

    fn unpaged(&self) -> Terms {
        self.terms.keeping(|name, _| name != "limit")
    }
}
