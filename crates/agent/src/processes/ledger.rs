//! CPU time, faults and I/O of a whole tree, each counted once as processes come and go.
//!
//! When a process is reaped, the kernel adds its totals to its parent's. So the tree's total is that
//! of its live members plus what we reaped ourselves, unless a parent has chosen not to wait.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::mem::take;

use jobgauge_probe::{Effort, Pid};
use jobgauge_recording::Counters;

use super::{Key, Member, microseconds};

/// User and system time are each rounded down to a tick of 10 ms.
const MEAN_ROUNDING_US: u64 = 10_000;

#[derive(Clone, Default)]
pub struct Ledger {
    /// Those at the top of the tree are reaped by a scheduler's daemon, or by init.
    is_reaped_by_others: bool,
    accounts: HashMap<Key, Account>,
    reaped: Counters,
    reaped_since_update: Counters,
    /// Of members that vanished, and has not turned up with a parent. It may next time, if they
    /// were reaped during the scan.
    in_transit: Counters,
    /// Of members that vanished, and never will turn up.
    written_off: Counters,
    saw_ignoring_parent: bool,
    likely_leak_us: u64,
}

#[derive(Clone, Default)]
struct Account {
    parent: Option<Pid>,
    own: Counters,
    /// Its own CPU time between its last two samples.
    recent_us: u64,
    /// Of reaped children. All I/O is here, because the kernel does not tell the two apart.
    inherited: Counters,
}

impl Ledger {
    /// For a tree that is not below us.
    pub fn reaped_by_others() -> Self {
        Self { is_reaped_by_others: true, ..Self::default() }
    }

    pub fn count_reaped(&mut self, total: Counters) {
        self.reaped += total;
        self.reaped_since_update += total;
    }

    /// The total so far.
    pub fn update(&mut self, members: &[Member]) -> Counters {
        let mut vanished = take(&mut self.accounts);
        let mut arrived = take(&mut self.reaped_since_update);
        for member in members {
            let before = vanished.remove(&member.key()).unwrap_or_default();
            let account = Account::of(member, &before);
            arrived += account.inherited.saturating_sub(before.inherited);
            self.accounts.insert(member.key(), account);
        }

        let ignoring = members.iter().filter(|member| member.stat.ignores_children);
        let ignoring: HashSet<_> = ignoring.map(|member| Some(member.pid)).collect();
        self.saw_ignoring_parent |= !ignoring.is_empty();
        let left = self.left_the_tree(&vanished);
        let is_lost = |parent| ignoring.contains(parent) || left.contains(parent);
        let (ignored, awaited): (Vec<_>, Vec<_>) =
            vanished.values().partition(|account| is_lost(&account.parent));
        self.likely_leak_us += ignored.iter().map(|account| account.likely_rest_us()).sum::<u64>();
        self.written_off += total(ignored) + self.in_transit.saturating_sub(arrived);
        self.in_transit = total(awaited).saturating_sub(arrived.saturating_sub(self.in_transit));

        total(self.accounts.values()) + self.reaped + self.in_transit + self.written_off
    }

    /// The parents of those whose totals went to nobody in the tree.
    fn left_the_tree(&self, vanished: &HashMap<Key, Account>) -> HashSet<Option<Pid>> {
        if !self.is_reaped_by_others || vanished.is_empty() {
            return HashSet::new();
        }
        let alive: HashSet<_> = self.accounts.keys().map(|(pid, _)| *pid).collect();
        let parents: HashMap<_, _> =
            vanished.iter().map(|((pid, _), account)| (*pid, account.parent)).collect();
        let has_no_heir = |parent: &Option<Pid>| {
            // Ids that were used again could form a ring.
            let line = successors(*parent, |pid| *parents.get(pid)?).take(parents.len() + 1);
            line.last().is_none_or(|heir| !alive.contains(&heir))
        };
        parents.values().copied().filter(has_no_heir).collect()
    }

    /// The CPU time of members whose end was not seen.
    pub fn written_off_us(&self) -> u64 {
        self.written_off.cpu_us()
    }

    /// Whether children end without being waited for. What they used after their last sample is
    /// then missing from the total.
    pub fn has_leak(&self) -> bool {
        self.saw_ignoring_parent || self.written_off.cpu_us() > 0
    }

    /// An estimate of that CPU time, for children that were sampled at all.
    pub fn likely_leak_us(&self) -> u64 {
        self.likely_leak_us
    }
}

impl Account {
    fn of(member: &Member, before: &Self) -> Self {
        let (read, written) = member.io.map(|io| (io.read.0, io.written.0)).unzip();
        let (read_calls, write_calls) = member.io.map(|io| (io.read_calls, io.write_calls)).unzip();
        let (own, reaped) = (counters(member.stat.own), counters(member.stat.reaped));
        Self {
            parent: Some(member.stat.parent),
            own,
            recent_us: own.cpu_us().saturating_sub(before.own.cpu_us()),
            // A zombie's I/O can no longer be read.
            inherited: Counters { read, written, read_calls, write_calls, ..reaped }
                .max(before.inherited),
        }
    }

    /// On average a process ends half an interval after its last sample.
    fn likely_rest_us(&self) -> u64 {
        self.recent_us / 2 + self.own.cpu_us().min(MEAN_ROUNDING_US)
    }
}

fn total<'a>(accounts: impl IntoIterator<Item = &'a Account>) -> Counters {
    accounts.into_iter().map(|account| account.own + account.inherited).sum()
}

fn counters(effort: Effort) -> Counters {
    Counters {
        user_us: microseconds(effort.user),
        system_us: microseconds(effort.system),
        major_faults: effort.major_faults,
        ..Counters::default()
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;
    use jobgauge_probe::Io;

    use super::*;
    use crate::processes::testing::member;

    fn seconds_after(ledger: &mut Ledger, scans: &[&[Member]]) -> Vec<u64> {
        scans.iter().map(|members| ledger.update(members).cpu_us() / 1_000_000).collect()
    }

    #[test]
    fn a_reaped_child_adds_only_what_was_not_seen() {
        let mut ledger = Ledger::default();
        let scans: [&[_]; 2] = [&[member(2, 1), member(3, 2).ran(50)], &[member(2, 1).reaped(51)]];
        assert_eq!(seconds_after(&mut ledger, &scans), [50, 51]);
        ledger.count_reaped(Counters { user_us: 52_000_000, ..Counters::default() });
        assert_eq!(seconds_after(&mut ledger, &[&[], &[]]), [52, 52]);
        assert!(!ledger.has_leak());
    }

    #[test]
    fn children_reaped_during_scans_are_neither_lost_nor_doubled() {
        let mut ledger = Ledger::default();
        let scans: [&[_]; 4] = [
            &[member(2, 1), member(3, 2).ran(50), member(4, 2).ran(40)],
            &[member(2, 1), member(4, 2).ran(40)],
            &[member(2, 1).reaped(50)],
            &[member(2, 1).reaped(90)],
        ];
        assert_eq!(seconds_after(&mut ledger, &scans), [90; 4]);
        assert!(!ledger.has_leak());
    }

    #[test]
    fn a_child_that_nobody_waits_for_keeps_its_last_sample() {
        let mut ledger = Ledger::default();
        let later: &[_] = &[member(2, 1).ran(1)];
        let scans = [&[member(2, 1), member(3, 2).ran(50)], later, later, later];
        assert_eq!(seconds_after(&mut ledger, &scans), [50, 51, 51, 51]);
        assert!(ledger.has_leak());
    }

    #[test]
    fn other_parents_gains_do_not_hide_an_ignored_child() {
        let mut parent = member(3, 2);
        parent.stat.ignores_children = true;
        let scans: [&[_]; 2] = [
            &[member(2, 1), parent.clone(), member(4, 3).ran(50)],
            &[member(2, 1).reaped(7), parent],
        ];
        let mut ledger = Ledger::default();
        assert_eq!(seconds_after(&mut ledger, &scans), [50, 57]);
        assert_eq!(ledger.likely_leak_us(), 25_010_000);
    }

    #[test]
    fn a_step_that_a_daemon_reaps_hides_nothing_that_the_others_gain() {
        let scans: [&[_]; 3] = [
            &[member(2, 1), member(5, 4), member(6, 5).ran(50), member(7, 2).ran(3)],
            &[member(2, 1).reaped(7)],
            &[member(2, 1).reaped(9)],
        ];
        assert_eq!(seconds_after(&mut Ledger::reaped_by_others(), &scans), [53, 57, 59]);
    }

    #[test]
    fn an_id_that_is_used_again_is_another_process() {
        let mut second = member(3, 2).ran(1);
        second.stat.started += 1;
        let scans: [&[_]; 2] = [&[member(3, 2).ran(50)], &[second]];
        assert_eq!(seconds_after(&mut Ledger::default(), &scans), [50, 51]);
    }

    #[test]
    fn a_zombie_keeps_its_io() {
        let mut ledger = Ledger::default();
        ledger
            .update(&[Member { io: Some(Io { read: Bytes(9), ..Io::default() }), ..member(2, 1) }]);
        assert_eq!(ledger.update(&[member(2, 1)]).read, Some(9));
    }
}
