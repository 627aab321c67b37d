//! The web pages and the REST API.

mod api;
mod app;
mod assets;
mod auth;
mod background;
mod cockpit;
mod comparison;
mod complaint;
mod desk;
mod download;
mod duty;
mod failure;
mod following;
mod intake;
mod limits;
mod listening;
mod login_nodes;
mod metrics;
mod pages;
mod people;
mod period;
mod place;
mod query;
mod quotas;
mod ranking;
mod router;
mod runs;
mod server;
mod stop;
mod waste_metrics;

use app::App;
use auth::Visitor;
use failure::Failure;
pub use server::{Server, StartError};
pub use stop::Stop;
