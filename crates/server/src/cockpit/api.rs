//! The calls with which cc-slurm-adapter reports jobs and nodes.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use jiff::Timestamp;
use jobgauge_clustercockpit::listed;
use jobgauge_clustercockpit::messages::{NodeStates, Start, Stop};
use jobgauge_monitor::{Monitor, Stopped};
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::list;
use crate::api::body::Packed;
use crate::runs::no_such_job;
use crate::{App, Failure, Visitor};

/// A script of Slurm's largest size, and all the threads of 10,000 nodes.
const MOST_BODY_BYTES: usize = 16 << 20;

/// ClusterCockpit's paths end in a slash, and it takes PUT wherever it takes POST.
pub fn routes() -> OpenApiRouter<App> {
    let mut router = OpenApiRouter::default()
        .routes(routes!(start_job))
        .routes(routes!(stop_job))
        .routes(routes!(node_states))
        .routes(routes!(list::jobs))
        .route("/api/jobs/start_job", put(start_job))
        .route("/api/jobs/start_job/", post(start_job).put(start_job))
        .route("/api/jobs/stop_job", put(stop_job))
        .route("/api/jobs/stop_job/", post(stop_job).put(stop_job))
        .route("/api/nodestate", put(node_states))
        .route("/api/nodestate/", post(node_states).put(node_states))
        .route("/api/jobs/", get(list::jobs));
    for path in router.get_openapi_mut().paths.paths.values_mut() {
        path.put = path.post.clone().map(|mut operation| {
            operation.operation_id = operation.operation_id.map(|id| format!("{id}_by_put"));
            operation
        });
    }
    router
}

/// Start a job, as in ClusterCockpit
///
/// For the roles scheduler and admin. New clusters and hosts need no set-up.
#[utoipa::path(post, path = "/api/jobs/start_job", tag = "clustercockpit",
    request_body(content_type = "application/json", content = Object,
        example = json!({"jobId": 7, "cluster": "alpha", "user": "ann", "startTime": 1750000000,
            "numNodes": 1, "resources": [{"hostname": "n001", "hwthreads": [0, 1]}]})),
    responses(
        (status = 201, description = "It is on disk", body = Object),
        (status = 400, description = "The body is malformed"),
        (status = 422, description = "This start has been sent before")))]
async fn start_job(
    State(app): State<App>,
    visitor: Visitor,
    request: Request,
) -> Result<(StatusCode, Json<Value>), Failure> {
    take_in(app, visitor, request, Start::parse, |monitor, start, now| {
        match monitor.start_job(&start, now)? {
            true => Ok((StatusCode::CREATED, Json(json!({ "msg": "success" })))),
            false => Err(repeated("this job has been started already")),
        }
    })
    .await
}

/// Stop a job, as in ClusterCockpit
///
/// For the roles scheduler and admin. Without `startTime`, it is the latest run of `jobId`.
#[utoipa::path(post, path = "/api/jobs/stop_job", tag = "clustercockpit",
    request_body(content_type = "application/json", content = Object,
        example = json!({"jobId": 7, "cluster": "alpha", "stopTime": 1750003600, "jobState": "completed"})),
    responses(
        (status = 200, description = "The job", body = Object),
        (status = 404, description = "There is no such job"),
        (status = 422, description = "It was not running at that time, or has ended already")))]
async fn stop_job(
    State(app): State<App>,
    visitor: Visitor,
    request: Request,
) -> Result<Json<Value>, Failure> {
    take_in(app, visitor, request, Stop::parse, |monitor, stop, now| {
        match monitor.stop_job(&stop, now)? {
            Stopped::Now(job) => Ok(Json(listed(&job, ""))),
            Stopped::Already => {
                Err(repeated("this job has ended already, or began after stopTime"))
            }
            Stopped::Unknown => Err(no_such_job()),
        }
    })
    .await
}

/// Report the states of a cluster's nodes, as in ClusterCockpit
///
/// For the roles scheduler and admin. It changes nothing where the scheduler is followed.
#[utoipa::path(post, path = "/api/nodestate", tag = "clustercockpit",
    request_body(content_type = "application/json", content = Object,
        example = json!({"cluster": "alpha", "nodes": [{"hostname": "n001", "states": ["IDLE"]}]})),
    responses((status = 200, description = "They are on disk")))]
async fn node_states(
    State(app): State<App>,
    visitor: Visitor,
    request: Request,
) -> Result<(), Failure> {
    take_in(app, visitor, request, NodeStates::parse, |monitor, states, now| {
        Ok(monitor.set_node_states(states, now)?)
    })
    .await
}

async fn take_in<Message: 'static, Answer: Send + 'static>(
    app: App,
    visitor: Visitor,
    request: Request,
    parse: fn(&[u8]) -> Result<Message, String>,
    act: fn(&Monitor, Message, Timestamp) -> Result<Answer, Failure>,
) -> Result<Answer, Failure> {
    let sender = &visitor.principal;
    let body =
        Packed::read_from_scheduler(sender, "jobs and nodes", request, MOST_BODY_BYTES).await?;
    app.blocking(move |monitor| {
        act(monitor, parse(&body.unpack()?).map_err(Failure::bad_request)?, Timestamp::now())
    })
    .await
}

/// The one refusal after which the adapter goes on.
fn repeated(cause: &str) -> Failure {
    Failure::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
}
