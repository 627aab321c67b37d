//! When shares are worth reading again, and can be afforded.

use std::time::Duration;

use jobgauge_model::Bytes;

use super::TOLERANCE;
use crate::cost::{THRIFTY, cost_of};
use crate::processes::{Key, Member};

/// For memory that is new since the last pass. Measured on a virtual machine with 4 KiB pages.
const COST_A_GIB: Duration = Duration::from_millis(12);
pub const PAGE: Bytes = Bytes(4 << 10);
/// The first wait is a few times the cost, for the sake of short runs. With each such amount that
/// is spent the factor grows by one, up to `THRIFTY`.
const FIRST_FACTOR: f64 = 4.0;
const SPENDING_STEP: Duration = Duration::from_millis(4);

#[derive(Clone, Default)]
pub struct ShareBudget {
    spent: Duration,
    latest: Pass,
}

#[derive(Clone, Default)]
struct Pass {
    at: Duration,
    cost: Duration,
    resident: Bytes,
    members: Vec<Key>,
    minor_faults: u64,
}

impl ShareBudget {
    pub fn spent(&self) -> Duration {
        self.spent
    }

    /// Calls `read_shares` if it is time to, and says whether it did.
    pub fn spend(
        &mut self,
        members: &[Member],
        resident: Bytes,
        now: Duration,
        read_shares: impl FnOnce(),
    ) -> bool {
        let latest = &self.latest;
        let mut pass = Pass {
            at: now,
            cost: latest.cost + COST_A_GIB.mul_f64(resident.saturating_sub(latest.resident).gib()),
            resident,
            members: members.iter().map(Member::key).collect(),
            minor_faults: members.iter().map(|member| member.stat.minor_faults).sum(),
        };
        let is_due = pass.differs_from(latest) && now >= latest.at + wait(self.spent, pass.cost);
        if is_due {
            pass.cost = cost_of(read_shares);
            self.spent += pass.cost;
            self.latest = pass;
        }
        is_due
    }
}

/// How long to go without work of this cost, on which so much has been spent already.
pub fn wait(spent: Duration, cost: Duration) -> Duration {
    let factor = FIRST_FACTOR + (spent + cost).div_duration_f64(SPENDING_STEP);
    cost.mul_f64(factor.min(THRIFTY.into()))
}

impl Pass {
    /// Writing to a page from before a fork copies it. That changes no resident size, but it is a
    /// fault.
    fn differs_from(&self, earlier: &Self) -> bool {
        let touched = PAGE.times(self.minor_faults.abs_diff(earlier.minor_faults));
        let resized = Bytes(self.resident.0.abs_diff(earlier.resident.0));
        self.members != earlier.members || touched.max(resized) > self.resident * (TOLERANCE / 4.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::processes::testing::member;

    #[test]
    fn shares_are_read_again_only_after_a_change() {
        let (mut budget, mut members) = (ShareBudget::default(), [member(2, 1)]);
        let mut reads =
            |members: &[_], s| budget.spend(members, Bytes::GIB, Duration::from_secs(s), || {});
        assert!(reads(&members, 1));
        assert!(!reads(&members, 100));
        members[0].stat.minor_faults += 10_000;
        assert!(reads(&members, 200));
    }

    #[test]
    fn a_huge_tree_waits_until_it_can_be_afforded() {
        let (mut budget, size) = (ShareBudget::default(), Bytes::GIB.times(200_u64));
        let mut reads = |s| budget.spend(&[member(2, 1)], size, Duration::from_secs(s), || {});
        assert!(!reads(900));
        assert!(reads(1000));
    }
}
