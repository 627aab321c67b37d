//! The memory that a tree needs: anonymous and shared pages, each counted once.
//!
//! Resident sizes are cheap to read but repeat shared pages; shares are exact but dear. So shares
//! are read now and then, and correct the resident sizes in between. Where that leaves doubt, the
//! lower figure is taken, since one false spike would stay the peak for good.

mod budget;
mod held;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::Duration;

use jobgauge_model::Bytes;
use jobgauge_probe::{Pid, Resident, Root, Shares, Status};

pub use self::budget::ShareBudget;
use self::held::{Amount, Held};
use super::Member;

/// Shares are not read while at most this part of the total could be counted twice.
const TOLERANCE: f64 = 0.02;
/// Programs and their libraries map up to about this much. Beyond it, a process may be mapping data.
const LIBRARIES: Bytes = Bytes(64 << 20);
/// The peak is a floor if the truth may be above it by this part, and by more than the node's
/// figures drift.
const ACCURACY: f64 = 0.1;
const DRIFT: Bytes = Bytes(32 << 20);

#[derive(Clone)]
pub struct Memory {
    root: Root,
    footprints: HashMap<Pid, Footprint>,
    budget: ShareBudget,
    /// Shared memory that was mapped while shares were read. Those read first still had it whole.
    mapped_meanwhile: Bytes,
    held: Held,
    peak: Bytes,
    /// With shared memory that may or may not have been the tree's.
    possible_peak: Bytes,
    /// The most that any one process was seen to map of files.
    most_files: Bytes,
}

pub struct Level {
    pub now: Bytes,
    /// The most since the level before, as far as it can be told.
    pub highest: Bytes,
    pub swap: Bytes,
    /// Now, in the order of the members.
    pub of_each: Vec<Bytes>,
}

/// One process, between two `exec`s.
#[derive(Clone, Copy, Default)]
struct Footprint {
    started: u64,
    forked: bool,
    resident: Resident,
    most_files: Bytes,
    shares: Shares,
    /// Its estimate and its high-water mark at the level before.
    needed_before: Bytes,
    high_water_before: Bytes,
}

impl Memory {
    pub fn new(root: &Root) -> Self {
        Self {
            root: root.clone(),
            footprints: HashMap::new(),
            budget: ShareBudget::default(),
            mapped_meanwhile: Bytes(0),
            held: Held::new(root),
            peak: Bytes(0),
            possible_peak: Bytes(0),
            most_files: Bytes(0),
        }
    }

    pub fn peak(&self) -> Bytes {
        self.peak
    }

    pub fn peak_is_floor(&self) -> bool {
        self.possible_peak > self.peak + (self.peak * ACCURACY).max(DRIFT)
    }

    /// The CPU time that has gone into reading shares and segments.
    pub fn share_cost(&self) -> Duration {
        self.budget.spent() + self.held.spent()
    }

    /// Of a process that has ended, perhaps without ever being sampled.
    pub fn count_high_water(&mut self, high_water: Bytes) {
        self.peak = self.peak.max(needed_at(high_water, self.most_files, self.peak));
    }

    /// `written` is all that the tree has written so far, and `node_shared` everyone's shared memory.
    pub fn measure(
        &mut self,
        members: &[Member],
        written: Bytes,
        node_shared: Option<Bytes>,
        now: Duration,
    ) -> Level {
        self.read_residents(members);
        let resident: Bytes = self.footprints.values().map(|one| one.resident.needed()).sum();
        let is_in_doubt = self.perhaps_repeated(resident) > (resident * TOLERANCE).max(Bytes::MIB);
        let mapped_before = self.mapped_shared_memory();
        let (root, footprints) = (&self.root, &mut self.footprints);
        let read_shares = || {
            for member in members {
                footprints.entry(member.pid).or_default().read_shares(root, member.live_thread);
            }
        };
        if is_in_doubt && self.budget.spend(members, resident, now, read_shares) {
            // Pages that a process gave up meanwhile are in the shares of those read after it.
            self.read_residents(members);
            self.mapped_meanwhile = self.mapped_shared_memory().saturating_sub(mapped_before);
        } else if !is_in_doubt {
            self.mapped_meanwhile = Bytes(0);
            self.footprints.values_mut().for_each(Footprint::forget_shares);
        }
        let held =
            node_shared.map(|node| self.held.measure(node, members, written, self.peak, now));
        let level = self.level(members, held.unwrap_or_default());
        self.peak = self.peak.max(level.highest);
        level
    }

    fn read_residents(&mut self, members: &[Member]) {
        let known = std::mem::take(&mut self.footprints);
        for Member { pid, live_thread, stat, .. } in members {
            let parent = self.footprints.get(&stat.parent).map(|parent| parent.resident);
            let resident = Status::read(&self.root, *live_thread).unwrap_or_default().resident;
            let is_borrowed = stat.forked
                && stat.threads == 1
                && parent.is_some_and(|parent| is_alike(parent, resident));
            let resident = if is_borrowed { Resident::default() } else { resident };

            // One that had no memory of its own so far starts afresh too.
            let is_same = |one: &&Footprint| {
                (one.started, one.forked) == (stat.started, stat.forked)
                    && one.resident.high_water.0 > 0
            };
            let mut footprint = match known.get(pid).filter(is_same) {
                Some(&known) => known,
                None if stat.forked => Footprint::forked(resident, parent),
                None => Footprint::default(),
            };
            (footprint.started, footprint.resident) = (stat.started, resident);
            footprint.most_files = footprint.most_files.max(resident.files);
            self.most_files = self.most_files.max(resident.files);
            self.footprints.insert(*pid, footprint);
        }
    }

    fn mapped_shared_memory(&self) -> Bytes {
        self.footprints.values().map(|one| one.resident.shared_memory).sum()
    }

    /// Anonymous pages are shared only by forking.
    fn perhaps_repeated(&self, resident: Bytes) -> Bytes {
        let sharable = |one: &Footprint| match one.forked {
            true => one.resident.needed(),
            false => one.resident.shared_memory,
        };
        let sharable: Bytes = self.footprints.values().map(sharable).sum();
        sharable.min(resident.saturating_sub(self.most(|one| one.resident.needed())))
    }

    fn level(&mut self, members: &[Member], held: Amount) -> Level {
        let all = || self.footprints.values();
        // What was mapped since shares were read may well be pages that another already had.
        let shared_memory = all().map(Footprint::shared_memory).sum::<Bytes>();
        let shared_memory = shared_memory.saturating_sub(self.mapped_meanwhile);
        let shared_memory = shared_memory.max(self.most(|one| one.resident.shared_memory));
        let anonymous: Bytes = all().map(Footprint::anonymous).sum();
        let total = anonymous + shared_memory.max(held.likely);
        let throughout: Bytes = all().map(Footprint::needed_throughout).sum();
        let throughout = throughout.saturating_sub(self.mapped_meanwhile);
        let now = total.max(self.most(|one| one.resident.needed()));
        let level = Level {
            now,
            highest: now.max(throughout + self.most(Footprint::spike)),
            swap: all()
                .map(|one| one.resident.swap.saturating_sub(one.shares.swap_of_others))
                .sum(),
            of_each: members.iter().map(|member| self.footprints[&member.pid].needed()).collect(),
        };
        self.possible_peak = self.possible_peak.max(anonymous + held.at_most);
        for one in self.footprints.values_mut() {
            (one.needed_before, one.high_water_before) = (one.needed(), one.resident.high_water);
        }
        level
    }

    fn most(&self, size: impl Fn(&Footprint) -> Bytes) -> Bytes {
        self.footprints.values().map(size).max().unwrap_or_default()
    }
}

impl Footprint {
    /// Until its shares are read, whatever it could have from its parent is taken to be shared.
    fn forked(resident: Resident, parent: Option<Resident>) -> Self {
        let inherited = parent.unwrap_or(resident);
        let shares = Shares {
            anonymous_of_others: resident.anonymous.min(inherited.high_water),
            swap_of_others: resident.swap.min(inherited.swap),
            ..Shares::default()
        };
        Self { forked: true, shares, high_water_before: resident.high_water, ..Self::default() }
    }

    fn read_shares(&mut self, root: &Root, pid: Pid) {
        self.shares = Shares::read(root, pid).unwrap_or(self.shares);
    }

    fn forget_shares(&mut self) {
        self.shares =
            Shares { own_shared_memory: self.resident.shared_memory, ..Shares::default() };
    }

    fn anonymous(&self) -> Bytes {
        self.resident.anonymous.saturating_sub(self.shares.anonymous_of_others)
    }

    fn shared_memory(&self) -> Bytes {
        self.resident.shared_memory.min(self.shares.own_shared_memory)
    }

    fn needed(&self) -> Bytes {
        self.anonymous() + self.shared_memory()
    }

    fn needed_throughout(&self) -> Bytes {
        self.needed().min(self.needed_before)
    }

    /// How far it rose above `needed_throughout`, if it has set a new mark since the level before.
    fn spike(&self) -> Bytes {
        let Resident { high_water, .. } = self.resident;
        if high_water <= self.high_water_before {
            return Bytes(0);
        }
        let highest = needed_at(high_water, self.most_files, self.resident.needed());
        let given_back = highest.saturating_sub(self.resident.needed());
        self.needed().saturating_sub(self.needed_throughout()) + given_back
    }
}

/// A high-water mark includes mapped files. Where those are the larger part, they may have grown
/// unseen, and the mark says nothing about need.
fn needed_at(high_water: Bytes, files: Bytes, seen_to_need: Bytes) -> Bytes {
    if files > LIBRARIES.max(seen_to_need) { Bytes(0) } else { high_water.saturating_sub(files) }
}

/// Between `vfork` and `exec` a child borrows its parent's address space, and even its shares show
/// all of that as its own. After a real fork it has fewer of the mapped files resident.
fn is_alike(parent: Resident, child: Resident) -> bool {
    let (less, more) =
        (parent.anonymous.min(child.anonymous), parent.anonymous.max(child.anonymous));
    parent.files == child.files && more.saturating_sub(less) <= more * TOLERANCE
}
