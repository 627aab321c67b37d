//! Jobs, evidence and verdicts as plain data. No I/O.
//!
//! Whatever is unknown is `None`, never 0. The serde names of these types are in databases and
//! spools: add fields with defaults, and rename none.

mod bounded;
mod cluster;
pub mod constant;
mod coverage;
mod detail;
mod ending;
mod energy;
mod evidence;
mod hosts;
mod job;
mod locking;
mod metric;
mod node;
mod numbers;
mod overview;
mod path;
mod queue;
mod request;
mod samples;
mod secret;
mod snapshot;
mod timeline;
mod track;
mod units;
mod url;
mod usage;
mod verdict;

pub use bounded::{MOST_SETTINGS, read_at_most, read_settings};
pub use cluster::{NodeState, NodeStatus, Update};
pub use coverage::Coverage;
pub use detail::{Detail, MemoryDomain, Obstacle, Placement, Sensor, Thread, Unmeasured};
pub use ending::{Cause, Ending, State};
pub use energy::Energy;
pub use evidence::{Evidence, JobOutput, Process, Reading, Skipped};
pub use hosts::{HostList, HostListError, short_host};
pub use job::{ArrayTask, DEFAULT_CLUSTER, Files, FullestNode, Job, Scheduler, Source};
pub use locking::lock;
pub use metric::{Metric, Unit};
pub use node::NodeSpec;
pub use numbers::{count, decimal, id_list, mean, percent};
pub use overview::{Failure, Group, GroupKind, Outlier, Overview, Percentiles, Saving, Totals};
pub use path::base_name;
pub use queue::{Offer, Queued, Standing};
pub use request::{MemBasis, MemLimit, Request, Resources};
pub use samples::{Channel, Delivery, Frame, Millis, Points};
pub use secret::{find_secret, read_secret};
pub use snapshot::{
    Hwthread, JobSnapshot, LoginNode, LoginProcess, NodeSnapshot, ProcessSnapshot, SourceProblem,
    Tracking,
};
pub use timeline::{Describes, Scope, Series, Timeline};
pub use track::{Spark, Track};
pub use units::{Bytes, Seconds, UnitError};
pub use url::encoded;
pub use usage::{BlindSpot, GpuUsage, MemKind, NodeUsage, Usage};
pub use verdict::{
    Bottleneck, Diagnosis, Edit, Efficiency, FAULTS_OF_NODES, Fact, Finding, Fix, Footprint,
    FootprintAxis, NotChecked, Place, Report, Roofline, RooflinePoint, Safety, Severity, SiteLink,
    SiteWords, Verdict, Waste,
};

/// A short string, kept inline: a million jobs would otherwise mean ten million allocations.
pub type Text = compact_str::CompactString;
pub use compact_str::format_compact as text;
