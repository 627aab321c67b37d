//! The search box: it leads to one job, or to a list.

use axum::extract::{Query, State};
use axum::response::Redirect;
use jobgauge_store::{Criteria, Listing};
use serde::Deserialize;

use crate::query::Terms;
use crate::{App, Failure, Visitor};

/// Enough to see whether all hits are runs of one requeued job.
const MOST_HITS: usize = 20;

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
}

pub async fn search(
    State(app): State<App>,
    visitor: Visitor,
    Query(Search { q }): Query<Search>,
) -> Result<Redirect, Failure> {
    let (links, words) = (app.links(), q.trim().to_owned());
    if words.is_empty() {
        return Ok(Redirect::to(&links.jobs(&Terms::default())));
    }
    let criteria = Criteria { ids: vec![words.as_str().into()], ..Criteria::default() };
    let listing = Listing { criteria, limit: MOST_HITS, ..Listing::default() };
    let sight = visitor.principal.sight();
    let hits =
        app.blocking(move |monitor| Ok(monitor.store.catalogue.list(&sight, &listing)?)).await?;
    let jobs: Vec<_> = hits.rows.iter().map(|row| &row.run.evidence.job).collect();
    let link = match jobs.first() {
        Some(latest)
            if jobs.iter().all(|job| (&job.cluster, &job.id) == (&latest.cluster, &latest.id)) =>
        {
            links.job(latest)
        }
        None if !looks_like_ids(&words) => {
            let terms = Terms::default().with("name", &format!("*{}*", words.trim_matches('*')));
            links.jobs(&terms.with("short", "true"))
        }
        _ => links.jobs_with("id", &words),
    };
    Ok(Redirect::to(&link))
}

fn looks_like_ids(words: &str) -> bool {
    words.chars().all(|letter| letter.is_ascii_digit() || "_.[]+, ".contains(letter))
}
