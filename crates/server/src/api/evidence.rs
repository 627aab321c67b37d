//! What `jobgauge report` asks a server for.

use axum::Json;
use axum::extract::{RawQuery, State};
use jiff::Timestamp;
use jobgauge_site::{MOST_RUNS_WITH_SERIES, Served};

use crate::query::ListQuery;
use crate::{App, Failure, Visitor};

/// Jobs with their evidence, for `jobgauge report`
///
/// The answer is in jobgauge's own versioned format. Scripts should use /api/v1/jobs.
#[utoipa::path(get, path = "/api/v1/evidence", tag = "jobs",
    params(ListQuery, ("mine" = Option<bool>, Query, description = "true for one's own jobs alone.")),
    responses((status = 200, description = "One page of runs", body = Object)))]
pub async fn evidence(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Json<Served>, Failure> {
    let (now, (is_mine, rest)) = (Timestamp::now(), take_mine(&query.unwrap_or_default()));
    let mut listing = ListQuery::of_request(&rest, &app.monitor)?.listing;
    if is_mine {
        listing.criteria.users = vec![principal.name.clone()];
    }
    app.blocking(move |monitor| {
        let page = monitor.store.catalogue.list(&principal.sight(), &listing)?;
        let mut runs: Vec<_> = page.rows.into_iter().map(|row| row.run).collect();
        if !listing.criteria.ids.is_empty() && runs.len() <= MOST_RUNS_WITH_SERIES {
            for run in &mut runs {
                monitor.add_series(run, now)?;
            }
        }
        for run in &mut runs {
            monitor.add_energy(run);
            let job = &mut run.evidence.job;
            if !principal.is_owner_or_staff(job) {
                job.files = None;
            }
        }
        Ok(Json(Served::new(runs.into_iter().map(|run| (run.evidence, run.verdict)), page.next)))
    })
    .await
}

/// Whether `mine` is set, and the rest of the query, which is the list's.
fn take_mine(query: &str) -> (bool, String) {
    let (mine, rest): (Vec<&str>, Vec<&str>) =
        query.split('&').partition(|term| matches!(*term, "mine=true" | "mine=false"));
    (mine.contains(&"mine=true"), rest.join("&"))
}

#[test]
fn mine_may_be_true_or_false() {
    assert_eq!(take_mine("id=7&mine=true&limit=1"), (true, "id=7&limit=1".to_owned()));
    assert_eq!(take_mine("mine=false&id=7"), (false, "id=7".to_owned()));
}
