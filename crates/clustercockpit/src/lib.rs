//! ClusterCockpit's formats, converted at the edge: its job archives, both ways, and what its
//! collector and its scheduler adapter send.

mod allocation;
mod archive;
mod catalogue;
mod cluster;
mod collected;
mod config;
mod export;
mod file;
pub mod messages;
mod meta;
mod placement;
mod supplement;
mod timelines;
mod unit;
mod usage;

pub use archive::{
    Archive, JobFolder, is_cluster_file, is_job_file, is_job_folder, is_meta, read_meta,
};
pub use catalogue::Names;
pub use cluster::Cluster;
pub use collected::{Collected, Converter, mean_part};
pub use config::{Config, Nats, PublicKey, Subscription};
pub use export::{Entry, Export, listed, number_of};
pub use meta::Extras;
pub use placement::Placement;
