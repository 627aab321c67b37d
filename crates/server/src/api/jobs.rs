//! Jobs with their verdicts, scripts and tags.

use axum::Json;
use axum::extract::{Path, Query, RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use jobgauge_monitor::Monitor;
use jobgauge_render::json::TaggedJobs;
use jobgauge_site::{Dialects, Reports};
use jobgauge_store::{Page, Run};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::query::ListQuery;
use crate::runs::find_run;
use crate::{App, Failure, Visitor};

/// A page of jobs
///
/// Those that the caller may see and that pass all the filters, the newest first by default. Each
/// array task is a job of its own. `groups`, `totals` and `savings` sum up this page.
#[utoipa::path(get, path = "/api/v1/jobs", tag = "jobs", operation_id = "list_jobs",
    params(ListQuery),
    responses((status = 200, description = "One page", body = JobList)))]
pub async fn list(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let listing = ListQuery::of_request(&query.unwrap_or_default(), &app.monitor)?.listing;
    app.blocking(move |monitor| {
        let Page { rows, next, total, is_total_exact: total_exact } =
            monitor.store.catalogue.list(&visitor.principal.sight(), &listing)?;
        let runs = rows.into_iter().map(|row| row.run);
        Ok(answer(monitor, runs, |jobs| {
            Json(JobList { jobs, next, total, total_exact }).into_response()
        }))
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct JobList<'a> {
    #[serde(flatten)]
    jobs: TaggedJobs<'a>,
    /// Give it as `after`, with the same filters and order, for the next page. Null on the last.
    next: Option<String>,
    /// How many jobs match, on all pages.
    total: u64,
    /// False where counting stopped at 10,000 matches, and `total` is a lower bound.
    total_exact: bool,
}

/// One job
///
/// The same document as the list's, with one entry in `jobs`, which also has its `placement`.
#[utoipa::path(get, path = "/api/v1/jobs/{cluster}/{id}", tag = "jobs", operation_id = "get_job",
    params(("cluster" = String, Path), ("id" = String, Path), WhichRun),
    responses((status = 200, description = "The run", body = TaggedJobs)))]
pub async fn one(
    State(app): State<App>,
    visitor: Visitor,
    Path((cluster, id)): Path<(String, String)>,
    Query(WhichRun { start }): Query<WhichRun>,
) -> Result<Response, Failure> {
    app.blocking(move |monitor| {
        let mut run = find_run(monitor, &visitor, (&cluster, &id), start.as_deref())?;
        monitor.add_detail(&mut run, Timestamp::now())?;
        Ok(answer(monitor, [run], |jobs| Json(jobs).into_response()))
    })
    .await
}

/// A job's script
///
/// For its owner, support staff and administrators.
#[utoipa::path(get, path = "/api/v1/jobs/{cluster}/{id}/script", tag = "jobs",
    params(("cluster" = String, Path), ("id" = String, Path), WhichRun),
    responses((status = 200, description = "As submitted", body = String, content_type = "text/plain")))]
pub async fn script(
    State(app): State<App>,
    visitor: Visitor,
    Path((cluster, id)): Path<(String, String)>,
    Query(WhichRun { start }): Query<WhichRun>,
) -> Result<String, Failure> {
    app.blocking(move |monitor| {
        let run = find_run(monitor, &visitor, (&cluster, &id), start.as_deref())?;
        if !visitor.principal.is_owner_or_staff(&run.record) {
            return Err(Failure::forbidden("a script is for its job's owner and for staff"));
        }
        let script = monitor.store.catalogue.script(&run.record)?;
        script.ok_or_else(|| Failure::not_found("this job's script was not kept"))
    })
    .await
}

/// Tag a job
///
/// For its owner, support staff and administrators. A job has up to 20 tags, each of up to 64
/// characters and with no comma.
#[utoipa::path(put, path = "/api/v1/jobs/{cluster}/{id}/tags/{tag}", tag = "jobs",
    params(("cluster" = String, Path), ("id" = String, Path), ("tag" = String, Path), WhichRun),
    responses((status = 204, description = "The job has the tag")))]
pub async fn add_tag(
    State(app): State<App>,
    visitor: Visitor,
    Path(path): Path<(String, String, String)>,
    Query(which): Query<WhichRun>,
) -> Result<StatusCode, Failure> {
    app.blocking(move |monitor| set_tag(monitor, &visitor, path, which, true)).await
}

/// Take a tag off a job
#[utoipa::path(delete, path = "/api/v1/jobs/{cluster}/{id}/tags/{tag}", tag = "jobs",
    params(("cluster" = String, Path), ("id" = String, Path), ("tag" = String, Path), WhichRun),
    responses((status = 204, description = "The job does not have the tag")))]
pub async fn remove_tag(
    State(app): State<App>,
    visitor: Visitor,
    Path(path): Path<(String, String, String)>,
    Query(which): Query<WhichRun>,
) -> Result<StatusCode, Failure> {
    app.blocking(move |monitor| set_tag(monitor, &visitor, path, which, false)).await
}

fn set_tag(
    monitor: &Monitor,
    visitor: &Visitor,
    (cluster, id, tag): (String, String, String),
    WhichRun { start }: WhichRun,
    is_set: bool,
) -> Result<StatusCode, Failure> {
    let run = find_run(monitor, visitor, (&cluster, &id), start.as_deref())?;
    let saved = run.saved.filter(|_| visitor.principal.is_owner_or_staff(&run.record));
    let saved =
        saved.ok_or_else(|| Failure::forbidden("a job is tagged by its owner or by staff"))?;
    monitor.store.catalogue.tag(saved.id, &tag, is_set)?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WhichRun {
    /// Picks another run than the id's latest: the last part of its `key`, or its `start`.
    start: Option<String>,
}

/// The document borrows from what is worked out here, so `respond` is given it.
fn answer(
    monitor: &Monitor,
    runs: impl IntoIterator<Item = Run>,
    respond: impl FnOnce(TaggedJobs) -> Response,
) -> Response {
    let (evidence, verdicts, marks): (Vec<_>, Vec<_>, Vec<_>) = runs
        .into_iter()
        .map(|run| (run.evidence, run.verdict, [run.tags, run.dismissed]))
        .collect();
    let reports = Reports::stored(&evidence, &verdicts, &monitor.config.policy)
        .in_dialects(Dialects::new(&monitor.config, None))
        .with_energy(&monitor.config.accounting);
    respond(TaggedJobs::new(&Vec::from_iter(reports.iter()), &marks, &reports.overview()))
}
