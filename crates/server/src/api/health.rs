//! How the server itself is doing.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{App, Failure, Visitor};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Asked {
    /// With any value or none: answer for the storage too, with a line for each engine.
    storage: Option<String>,
}

/// Whether the server is alive
///
/// Needs no token, and says nothing of the schedulers or, unless asked, of the storage.
#[utoipa::path(get, path = "/healthz", tag = "server", security(()), params(Asked),
    responses((status = 200, description = "It is", body = String),
        (status = 503, description = "The storage was asked about, and fails", body = String)))]
pub async fn healthz(State(app): State<App>, Query(asked): Query<Asked>) -> (StatusCode, String) {
    if asked.storage.is_none() {
        return (StatusCode::OK, "ok\n".into());
    }
    let (status, verdict) = match app.monitor.storage_problem() {
        Some(_) => (StatusCode::SERVICE_UNAVAILABLE, "failing\n"),
        None => (StatusCode::OK, "ok\n"),
    };
    let engines = app.monitor.engine_problems().into_iter().map(|(part, problem)| {
        format!("{}: {}\n", part.id(), if problem.is_some() { "down" } else { "up" })
    });
    (status, [verdict.into()].into_iter().chain(engines).collect())
}

/// The server's own metrics, for Prometheus
///
/// For support staff and administrators.
#[utoipa::path(get, path = "/metrics", tag = "server",
    responses((status = 200, description = "The metrics as text", body = String)))]
pub async fn metrics(
    State(app): State<App>,
    visitor: Visitor,
) -> Result<impl IntoResponse, Failure> {
    if !visitor.principal.is_staff() {
        return Err(Failure::forbidden("the server's metrics are for the roles support and admin"));
    }
    let counted = app.metrics.clone();
    let text = app.blocking(move |monitor| counted.text(monitor, Timestamp::now())).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
