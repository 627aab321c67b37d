//! Site configuration, and gathering the evidence for a report.

mod ask;
mod config;
mod dialects;
mod files;
mod filter;
pub mod follow;
mod gather;
mod job_output;
mod measure;
mod merge;
mod nodes;
mod patient;
mod quotas;
mod repeated_hour;
mod reports;
mod scraped;
mod served;
mod served_usage;
mod times;
mod usage;

pub use config::{Config, ConfigError, Described, FollowConfig, ServerConfig, draft};
pub use config::{LdapConfig, LoginConfig, OidcConfig, ProjectPattern};
pub use dialects::Dialects;
pub use files::{Archived, Progress, Unwatched};
pub use filter::Filter;
pub use gather::{
    GatherError, Gathered, MOST_RUNS_WITH_SERIES, Order, gather, prepare, read, user_name,
};
pub use measure::measure;
pub use merge::{fill_gaps, fullness};
pub use nodes::{has_whole_nodes, hosts_of};
pub use patient::Patient;
pub use quotas::QuotaReader;
pub use repeated_hour::starts_alike;
pub use reports::Reports;
pub use scraped::{last_known, may_be_scraped, scraped_series};
pub use served::{Served, gather_served};
pub use served_usage::ServedUsage;
pub use times::{PeriodWords, parse_time};
pub use usage::{Usage, gather_usage};
