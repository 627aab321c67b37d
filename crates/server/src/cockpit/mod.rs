//! Stands in for ClusterCockpit: its REST calls, its NATS subjects, its tokens and its links.

pub mod api;
pub mod links;
mod list;
pub mod nats;
pub mod tokens;
