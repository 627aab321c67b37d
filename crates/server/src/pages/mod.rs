//! The pages.

mod admin;
mod analysis;
mod board;
pub mod clock;
mod cluster;
mod compare;
mod desk;
mod dismissals;
mod failure;
mod figures;
mod home;
mod job;
pub mod links;
mod list;
mod login_nodes;
mod node;
mod notes;
mod owner;
mod ranking;
mod shell;
mod stay;
mod trend;
mod view;

use axum::Router;
use axum::routing::get;

use crate::App;
pub use failure::failure;
pub use shell::{Section, Shell};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(home::show))
        .merge(admin::routes())
        .route("/login-nodes", get(login_nodes::show))
        .merge(list::routes())
        .merge(job::routes())
        .merge(compare::routes())
        .merge(analysis::routes())
        .merge(ranking::routes())
        .merge(owner::routes())
        .merge(cluster::routes())
        .merge(desk::routes())
        .merge(node::routes())
        .merge(crate::cockpit::links::routes())
}
