//! How often each of many callers may do something.

use std::hash::{BuildHasher, Hash, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

/// Callers are hashed into a fixed table, so that a flood of them can neither use up memory nor
/// push out another's record. The rare two that share a slot share its allowance.
const SLOTS: usize = 1 << 14;

/// So many at once, and then one more in each period. Times count from any fixed instant.
pub struct Pace {
    at_once: u32,
    period: Duration,
    hasher: RandomState,
    /// For each slot, when all that it has done is forgotten.
    forgotten: Vec<Duration>,
}

impl Pace {
    pub fn new(at_once: u32, period: Duration) -> Self {
        Self { at_once, period, hasher: RandomState::new(), forgotten: vec![Duration::ZERO; SLOTS] }
    }

    /// Zero while the caller has some allowance left.
    pub fn wait(&self, caller: impl Hash, now: Duration) -> Duration {
        self.forgotten[self.slot(caller)].saturating_sub(now + self.period * (self.at_once - 1))
    }

    pub fn count(&mut self, caller: impl Hash, now: Duration) {
        let slot = self.slot(caller);
        self.forgotten[slot] = now.max(self.forgotten[slot]) + self.period;
    }

    pub fn refund(&mut self, caller: impl Hash) {
        let slot = self.slot(caller);
        self.forgotten[slot] = self.forgotten[slot].saturating_sub(self.period);
    }

    fn slot(&self, caller: impl Hash) -> usize {
        self.hasher.hash_one(caller) as usize % SLOTS
    }
}

/// What counts as one caller: an IPv6 machine can pick any address of its /64.
pub fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
