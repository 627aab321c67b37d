//! The CPU time that the ledger misses when children end without being waited for.
//!
//! A task clock has it, but slows every context switch and fork a little. Few commands need it, so
//! it runs only for the first seconds, and again from when such children are noticed.

use std::time::Duration;

use jobgauge_probe::{Root, TaskClock};

use crate::processes::{Member, microseconds};

/// Later on, the one interval that it takes to notice them is a small part of the run.
const TRIAL: Duration = Duration::from_secs(3);

pub struct Backstop {
    root: Root,
    clock: Option<TaskClock>,
    /// The ledger's total when the clock was started.
    before_us: u64,
    is_put_away: bool,
}

impl Backstop {
    pub fn new(root: &Root) -> Self {
        let clock = TaskClock::for_children(root);
        Self { root: root.clone(), clock, before_us: 0, is_put_away: false }
    }

    pub fn is_counting(&self) -> bool {
        self.clock.is_some()
    }

    pub fn is_not_needed_at(&mut self, now: Duration) {
        if now > TRIAL && self.clock.take().is_some() {
            self.is_put_away = true;
        }
    }

    pub fn missing_us(&mut self, ledger_us: u64, members: &[Member]) -> Option<u64> {
        if std::mem::take(&mut self.is_put_away) {
            self.clock =
                TaskClock::for_running(&self.root, members.iter().map(|member| member.pid));
            self.before_us = ledger_us;
        }
        let counted = self.clock.as_mut()?.read()?;
        Some((self.before_us + microseconds(counted)).saturating_sub(ledger_us))
    }
}
