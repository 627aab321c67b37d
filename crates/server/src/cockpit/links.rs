//! ClusterCockpit's addresses, as they stand in tickets, mails and bookmarks.

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::Redirect;
use axum::routing::get;
use jobgauge_monitor::Monitor;
use jobgauge_store::{OldId, Run, Sight};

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
    Router::new().route("/monitoring/{*page}", get(redirect))
}

async fn redirect(
    State(app): State<App>,
    visitor: Visitor,
    Path(page): Path<String>,
    Query(filters): Query<Vec<(String, String)>>,
) -> Result<Redirect, Failure> {
    let links = app.links();
    let unknown = || Failure::not_found("there is no such page");
    let parts: Vec<_> = page.trim_end_matches('/').split('/').collect();
    Ok(Redirect::to(&match parts[..] {
        // The number is a row of its database. One that is unknown, or another's, may be a job id.
        ["job", row] => {
            let (row, sight) = (row.parse().map_err(|_| unknown())?, visitor.principal.sight());
            match app.blocking(move |monitor| linked_run(monitor, &sight, row)).await? {
                Some(run) => links.job(&run.record),
                None => links.jobs_with("id", &row.to_string()),
            }
        }
        ["jobs" | "tags" | "users" | "projects"] => links.jobs(&terms(&filters)),
        ["user", name] => links.user(name),
        ["node", cluster, host] => links.node(cluster, host),
        ["analysis", cluster] => links.analysis(&terms(&filters).with("cluster", cluster)),
        ["status" | "systems" | "dashboard", cluster]
        | ["status", "detail", cluster]
        | ["systems", "list", cluster]
        | ["systems", "list", cluster, _] => links.cluster(cluster),
        _ => return Err(unknown()),
    }))
}

fn linked_run(monitor: &Monitor, sight: &Sight, id: i64) -> Result<Option<Run>, Failure> {
    let Some(OldId { cluster, number, start, .. }) = monitor.store.catalogue.old_id(id)? else {
        return Ok(None);
    };
    let distance = |run: &Run| Some(run.record.start?.duration_since(start).abs());
    let runs = monitor.runs_numbered(sight, &cluster, number)?.into_iter();
    Ok(runs.filter(|run| distance(run).is_some_and(|it| it.as_mins() < 5)).min_by_key(distance))
}

fn terms(theirs: &[(String, String)]) -> Terms {
    let ours = FILTERS.iter().flat_map(|(their_name, name)| {
        let given = theirs.iter().filter(move |(given, _)| given == their_name);
        given.map(move |(_, value)| (*name, value))
    });
    let query = serde_html_form::to_string(ours.collect::<Vec<_>>()).unwrap_or_default();
    Terms::parse(&query).unwrap_or_default()
}
