//! ClusterCockpit's addresses, as they stand in tickets, mails and bookmarks.

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::Redirect;
use axum::routing::get;
use jobgauge_monitor::Monitor;
use jobgauge_store::{OldId, Run, Sight};

use crate::pages::links::Links;
use crate::query::Terms;
use crate::{App, Failure, Visitor};

/// The filters of its job list that ours has too.
const FILTERS: [(&str, &str); 7] = [
    ("jobId", "id"),
    ("arrayJobId", "id"),
    ("cluster", "cluster"),
    ("partition", "partition"),
    ("user", "user"),
    ("project", "project"),
    ("node", "node"),
];

pub fn routes() -> Router<App> {
    Router::new()
        .route("/monitoring/job/{row}", get(job))
        .route("/monitoring/jobs/", get(jobs))
        .route("/monitoring/user/{name}", get(user))
        .route("/monitoring/node/{cluster}/{host}", get(node))
}

/// The number is a row of its database. One that is unknown, or another's, is looked up as a job id.
async fn job(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<i64>,
) -> Result<Redirect, Failure> {
    let links = links(&app);
    app.blocking(move |monitor| {
        Ok(Redirect::to(&match linked_run(monitor, &visitor.principal.sight(), id)? {
            Some(run) => links.job(&run.record),
            None => links.jobs_with("id", &id.to_string()),
        }))
    })
    .await
}

fn linked_run(monitor: &Monitor, sight: &Sight, id: i64) -> Result<Option<Run>, Failure> {
    let Some(OldId { cluster, number, start, .. }) = monitor.store.catalogue.old_id(id)? else {
        return Ok(None);
    };
    let distance = |run: &Run| Some(run.record.start?.duration_since(start).abs());
    let runs = monitor.runs_numbered(sight, &cluster, number)?.into_iter();
    Ok(runs.filter(|run| distance(run).is_some_and(|it| it.as_mins() < 5)).min_by_key(distance))
}

async fn jobs(State(app): State<App>, Query(theirs): Query<Vec<(String, String)>>) -> Redirect {
    let ours = FILTERS.iter().flat_map(|(their_name, name)| {
        let given = theirs.iter().filter(move |(given, _)| given == their_name);
        given.map(move |(_, value)| (*name, value))
    });
    let query = serde_html_form::to_string(ours.collect::<Vec<_>>()).unwrap_or_default();
    Redirect::to(&links(&app).jobs(&Terms::parse(&query).unwrap_or_default()))
}

async fn user(State(app): State<App>, Path(name): Path<String>) -> Redirect {
    Redirect::to(&links(&app).user(&name))
}

async fn node(State(app): State<App>, Path((cluster, host)): Path<(String, String)>) -> Redirect {
    Redirect::to(&links(&app).node(&cluster, &host))
}

fn links(app: &App) -> Links {
    Links { base: app.base.clone() }
}
