//! Takes in what `jobgauge push` sends, and tells how far each cluster has got.

use axum::Json;
use axum::extract::{Path, Request, State};
use jiff::{SignedDuration, Timestamp};
use jobgauge_site::follow::{ClusterList, wire};
use jobgauge_store::Principal;

use super::body::Packed;
use crate::{App, Failure, Visitor};

/// A cursor in the future would skip the jobs that end before it.
const MOST_AHEAD: SignedDuration = SignedDuration::from_mins(5);

/// Write what a scheduler said
///
/// For `jobgauge push`, in its own versioned format, with the role scheduler or admin. Sending a
/// body again is harmless. The body may be gzipped.
#[utoipa::path(post, path = "/api/v1/updates", tag = "clusters",
    request_body(content_type = "application/json", content = Object,
        example = json!({"version": 1, "update": {"cluster": "alpha", "at": "2025-06-15T16:00:00Z",
            "jobs": [{"id": "8", "user": "ann", "state": "completed", "elapsed": "1h"}]}})),
    responses(
        (status = 200, description = "It is on disk"),
        (status = 400, description = "The body is malformed, and nothing was stored"),
        (status = 413, description = "The body is over 256 MiB, packed or unpacked"),
        (status = 503, description = "The storage fails; send it again later")))]
pub async fn update(
    State(app): State<App>,
    visitor: Visitor,
    request: Request,
) -> Result<(), Failure> {
    let sender = &visitor.principal;
    let body = Packed::read_from_scheduler(sender, "jobs", request, wire::MOST_BODY_BYTES).await?;
    app.blocking(move |monitor| {
        let update = wire::decode(&body.unpack()?).map_err(Failure::bad_request)?;
        if update.at.duration_since(Timestamp::now()) > MOST_AHEAD {
            let cause = "at: it is over 5 minutes ahead of the server's clock; set both clocks";
            return Err(Failure::bad_request(cause));
        }
        Ok(monitor.record(update)?)
    })
    .await
}

/// The clusters, and how their schedulers are answering
///
/// For the roles scheduler, support and admin. Each has `name`, `scheduler`, `simulated`, `heard`
/// (its scheduler's last answer), `problem`, and `cursor`: every run that ended before that time
/// has been recorded.
#[utoipa::path(get, path = "/api/v1/clusters", tag = "clusters",
    responses((status = 200, description = "`schema`, and `clusters` by name", body = Object)))]
pub async fn clusters(
    State(app): State<App>,
    visitor: Visitor,
) -> Result<Json<ClusterList>, Failure> {
    admit(&visitor.principal)?;
    app.blocking(|monitor| Ok(Json(ClusterList::new(monitor.cluster_statuses()?)))).await
}

/// One cluster, with its nodes and their agents
///
/// The same list, of one entry. For the roles support and admin that has `nodes`, each with its
/// `state` and its `agent`: `heard`, `version`, `interval_s`, `clock_offset_s` and `problems`.
#[utoipa::path(get, path = "/api/v1/clusters/{cluster}", tag = "clusters",
    params(("cluster" = String, Path, description = "Its name")),
    responses(
        (status = 200, description = "`schema`, and `clusters`", body = Object),
        (status = 404, description = "There is none of that name")))]
pub async fn cluster(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    Path(name): Path<String>,
) -> Result<Json<ClusterList>, Failure> {
    admit(&principal)?;
    app.blocking(move |monitor| {
        let found = monitor.cluster_statuses()?.into_iter().find(|cluster| cluster.name == name);
        let mut cluster = found.ok_or_else(|| Failure::not_found("there is no such cluster"))?;
        if principal.is_staff() {
            cluster.nodes = Some(monitor.nodes_with_agents(&name, Timestamp::now())?);
        }
        Ok(Json(ClusterList::new(vec![cluster])))
    })
    .await
}

/// A problem quotes the scheduler, which may name anybody's job.
fn admit(principal: &Principal) -> Result<(), Failure> {
    let refusal = || Failure::forbidden("this is for the roles scheduler, support and admin");
    (principal.is_staff() || principal.may_write_jobs()).then_some(()).ok_or_else(refusal)
}
