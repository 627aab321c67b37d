//! The NUMA domains in which a job's memory lay when it was largest.

use std::time::Duration;

use jobgauge_model::Bytes;
use jobgauge_probe::{MemoryByDomain, Root, add_memory_of};

use crate::processes::{Member, ShareBudget};

/// The kernel may move pages to their threads, so a later figure that is nearly as large wins.
const NEARLY: f64 = 0.9;

#[derive(Clone, Default)]
pub struct Domains {
    budget: ShareBudget,
    held: Option<MemoryByDomain>,
    largest: Bytes,
    was_refused: bool,
}

/// What tells where a job's memory is.
pub enum Whereabouts<'a> {
    Cgroup(MemoryByDomain),
    /// Their page tables are dear to walk, so `clock` paces it.
    Processes {
        members: &'a [Member],
        resident: Bytes,
        clock: Duration,
    },
}

impl Domains {
    pub fn update(&mut self, root: &Root, memory: Whereabouts) {
        let mut found = MemoryByDomain::new();
        match memory {
            Whereabouts::Cgroup(memory) => found = memory,
            Whereabouts::Processes { members, resident, clock } => {
                self.budget.spend(members, resident, clock, || {
                    for &Member { live_thread, .. } in members {
                        self.was_refused |= add_memory_of(root, live_thread, &mut found).is_none()
                            && root.has_process(live_thread);
                    }
                });
            }
        }
        let total = found.values().copied().sum::<Bytes>();
        if total > self.largest * NEARLY {
            (self.held, self.largest) = (Some(found), self.largest.max(total));
        }
    }

    pub fn held_in(&self, domain: u32) -> Option<Bytes> {
        Some(self.held.as_ref()?.get(&domain).copied().unwrap_or_default())
    }

    pub fn is_forbidden(&self) -> bool {
        self.was_refused && self.held.is_none()
    }

    pub fn cost(&self) -> Duration {
        self.budget.spent()
    }
}
