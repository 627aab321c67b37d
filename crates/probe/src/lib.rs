//! Reads what Linux knows about processes and the node: one file for each source.
//!
//! Sources give raw counters, and `None` for what is gone, forbidden or not kept by this kernel.
//! They parse only the few fields that are used, because they run many times a second.

mod activity;
mod appended;
mod attribute;
mod caches;
mod cgroups;
mod children;
mod clock_rate;
mod counters;
mod descriptors;
mod devices;
mod fields;
mod file_systems;
mod gate;
mod gpus;
mod identity;
mod infiniband;
mod io;
mod meminfo;
mod node;
mod numa;
mod processes;
mod rapl;
mod root;
mod segments;
mod shares;
mod stat;
mod status;
mod task_clock;
#[cfg(test)]
mod testing;
mod thread;

pub use activity::{CpuTime, CpuTimes, Stalls, load_average, uptime};
pub use appended::{Appended, Flood};
pub use caches::cache_size;
pub use cgroups::{Cgroup, CgroupUsage, MemoryCgroup};
pub use children::Children;
pub use clock_rate::highest_clock_rate;
pub use counters::{Counts, Event, Meter, Quantity, Target, core_events, memory_events};
pub use descriptors::{Descriptor, libraries};
pub use devices::{Devices, Traffic};
pub use file_systems::{MountUse, gpfs, lustre, nfs};
pub use gate::Gate;
pub use gpus::{Gpu, GpuGrant, GpuName, gpus};
pub use identity::{Environment, Identity, WorkingFolder, own_user, title};
pub use infiniband::FabricPort;
pub use io::Io;
pub use meminfo::{NodeMemory, node_shared_memory};
pub use node::{host_name, hwthreads, node_spec};
pub use numa::{MemoryByDomain, add_memory_of, memory_domains};
pub use processes::Pid;
pub use rapl::RaplZone;
pub use root::Root;
pub use segments::{Segment, SegmentId, Segments};
pub use shares::Shares;
pub use stat::{Effort, Stat};
pub use status::{Resident, Status};
pub use task_clock::TaskClock;
pub use thread::{Schedule, Task};
