//! ClusterCockpit's formats, converted at the edge: its job archives, both ways, and what its
//! collector and its scheduler adapter send.

mod allocation;
mod archive;
mod cluster;
mod collected;
mod config;
mod export;
mod file;
pub mod messages;
mod meta;
mod names;
mod pick;
mod placement;
mod series;
mod supplement;
mod timelines;
mod unit;
mod usage;

pub use archive::{
    Archive, JobFolder, is_cluster_file, is_job_file, is_job_folder, is_meta, read_meta,
};
pub use cluster::{Cluster, threads_of};
pub use collected::{Collected, Converter, mean_part};
pub use config::{Config, Nats, PublicKey, Subscription};
pub use export::{Entry, Export, listed, number_of, sites_own};
pub use meta::Extras;
pub use names::Names;
pub use placement::Placement;
