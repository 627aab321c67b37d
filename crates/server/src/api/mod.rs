//! The REST API.

pub mod body;
mod compare;
mod desk;
mod desk_json;
mod evidence;
mod health;
mod jobs;
mod jobs_csv;
mod login_nodes;
mod openapi;
mod ranking;
mod rosters;
mod series;
mod updates;
mod usage;
mod write;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
pub use openapi::described;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::default()
        .routes(routes!(compare::jobs))
        .routes(routes!(desk::audit))
        .routes(routes!(desk::effects))
        .routes(routes!(desk::message))
        .routes(routes!(desk::outbox))
        .routes(routes!(evidence::evidence))
        .routes(routes!(health::healthz))
        .routes(routes!(health::metrics))
        .routes(routes!(jobs::list))
        .routes(routes!(jobs::one))
        .routes(routes!(jobs::script))
        .routes(routes!(jobs::add_tag, jobs::remove_tag))
        .routes(routes!(jobs_csv::download))
        .routes(routes!(login_nodes::login_nodes))
        .routes(routes!(openapi::document))
        .routes(routes!(ranking::show))
        .routes(routes!(rosters::write))
        .routes(routes!(series::of_job))
        .routes(routes!(series::of_node))
        .routes(routes!(updates::cluster))
        .routes(routes!(updates::clusters))
        .routes(routes!(updates::update))
        .routes(routes!(usage::balances))
        .routes(routes!(usage::usage))
        .routes(routes!(write::deliveries))
        .routes(routes!(write::lines))
        .merge(crate::cockpit::api::routes())
        // A redirect would turn a collector's POST into a GET.
        .route("/api/write/", axum::routing::post(write::lines))
}

/// Whether programs ask for this path, so that a failure is JSON and never a redirect.
pub fn owns(path: &str) -> bool {
    path.starts_with("/api/") || matches!(path, "/api" | "/metrics" | "/healthz")
}
