//! Reads a job's series from a Prometheus or VictoriaMetrics that a site already has.
//!
//! What to ask is data: see `mappings/`, and docs/prometheus.md for its form.

mod api;
mod config;
mod gather;
mod grid;
mod mapping;
mod promql;
mod reader;
mod reply;
mod survey;
#[cfg(test)]
mod tests;

pub use config::{PrometheusConfig, Url};
pub use gather::{Found, Prometheus};
pub use survey::Coverage;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use Prometheus: {0}")]
    Setup(String),
    #[error("cannot reach Prometheus at {url}: {cause}")]
    Unreachable { url: Url, cause: String },
    #[error("Prometheus at {url} {fault}")]
    Reply { url: Url, fault: Fault },
}

/// What is wrong with a reply.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// What is missing from it would look like idleness.
    #[error("gave only part of the data ({0})")]
    Partial(String),
    /// Asking for less at once may do.
    #[error("found a query too large ({0})")]
    TooLarge(String),
    #[error("took too long ({0})")]
    TooSlow(String),
    /// The other queries may be fine.
    #[error("refused a query ({0})")]
    BadQuery(String),
    #[error("answered {status}: {cause}")]
    Other { status: u16, cause: String },
}
