//! What goes on inside a job on this node, for `run` and the agent alike: its threads and where
//! they ran, where its memory lies, and how it uses files.

mod domains;
mod files;
mod labels;
mod neighbours;
mod opens;
#[cfg(test)]
mod tests;
mod thread;
mod threads;

use std::time::Duration;

use jobgauge_model::{Detail, Hwthread, MemoryDomain, Obstacle, Placement, Sensor, Unmeasured};
use jobgauge_probe::{CpuTimes, Root, hwthreads, memory_domains};
use jobgauge_recording::Counters;

use self::domains::Domains;
pub use self::domains::Whereabouts;
use self::files::Files;
use self::labels::Labels;
pub use self::labels::rank_in;
use self::neighbours::Neighbours;
pub use self::threads::Runnable;
use self::threads::Threads;
use crate::processes::{Member, microseconds};

/// Two threads are listed for each hardware thread of the job, within these bounds.
const LISTED: (usize, usize) = (64, 512);
/// The hardware threads named in all their bindings together.
const MOST_BOUND: usize = 16_384;

#[derive(Clone, Default)]
pub struct Inside {
    threads: Threads,
    files: Files,
    labels: Labels,
    domains: Domains,
    neighbours: Neighbours,
}

/// A node's processors and memory.
#[derive(Clone, Default)]
pub struct Topology {
    pub hwthreads: Vec<Hwthread>,
    pub domains: Vec<MemoryDomain>,
}

impl Topology {
    pub fn read(root: &Root) -> Self {
        Self { hwthreads: hwthreads(root), domains: memory_domains(root) }
    }
}

impl Inside {
    /// `age` is the time since the job's start here. Gives the totals that only this can count.
    pub fn look(&mut self, root: &Root, members: &[Member], age: Duration) -> Counters {
        self.labels.update(root, members);
        self.threads.update(root, members, age, &self.labels);
        self.files.update(root, members, age);
        Counters {
            waited_us: self.threads.waited().map(microseconds),
            blocked_us: self.threads.blocked().map(microseconds),
            tiny_calls: self.files.tiny_calls(),
            opens: self.files.opens(),
            ..Counters::default()
        }
    }

    /// At the latest look.
    pub fn runnable(&self) -> &[Runnable] {
        self.threads.runnable()
    }

    pub fn locate_memory(&mut self, root: &Root, topology: &Topology, memory: Whereabouts) {
        if topology.domains.len() > 1 {
            self.domains.update(root, memory);
        }
    }

    /// The CPU time spent on that, which has a budget of its own.
    pub fn locating_cost(&self) -> Duration {
        self.domains.cost()
    }

    /// `own_us` is the job's CPU time at the moment of `times`.
    pub fn count_neighbours(&mut self, times: CpuTimes, own_us: u64, age: Duration) {
        self.neighbours.update(times, own_us, age);
    }

    /// `allowed` are the hardware threads that the job may use, where that is not all.
    pub fn detail(&self, host: &str, topology: &Topology, allowed: Option<&[u32]>) -> Detail {
        let is_allowed = |id: &u32| allowed.is_none_or(|allowed| allowed.contains(id));
        let hwthreads = topology.hwthreads.iter().filter(|hwthread| is_allowed(&hwthread.id));
        let hwthreads: Vec<_> = hwthreads.copied().collect();
        let ids: Vec<_> = hwthreads.iter().map(|hwthread| hwthread.id).collect();

        let mut threads = self.threads.busiest((2 * ids.len()).clamp(LISTED.0, LISTED.1), &ids);
        let mut named = 0;
        threads.retain(|thread| {
            named += thread.bound_to.as_ref().map_or(0, Vec::len);
            named <= MOST_BOUND
        });
        let domain = |domain: &MemoryDomain| MemoryDomain {
            id: domain.id,
            hwthreads: domain.hwthreads.iter().copied().filter(is_allowed).collect(),
            held: self.domains.held_in(domain.id),
        };
        let placement = Placement {
            host: host.into(),
            hwthreads,
            domains: topology.domains.iter().map(domain).collect(),
            threads,
            used_by_others: self.neighbours.busy_on(&ids),
        };
        Detail {
            placements: vec![placement],
            libraries: self.labels.libraries(),
            unmeasured: self.unmeasured(topology),
        }
    }

    fn unmeasured(&self, topology: &Topology) -> Vec<Unmeasured> {
        let has_no_queue = self.threads.blocked().is_some() && self.threads.waited().is_none();
        let notes = [
            (has_no_queue, Sensor::RunQueue, Obstacle::Absent),
            (topology.domains.is_empty(), Sensor::Numa, Obstacle::Absent),
            (self.domains.is_forbidden(), Sensor::Numa, Obstacle::Forbidden),
        ];
        let notes = notes.into_iter().filter(|(holds, ..)| *holds);
        notes.map(|(_, sensor, obstacle)| Unmeasured { sensor, obstacle }).collect()
    }
}
