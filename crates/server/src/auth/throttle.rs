//! Slows down the guessing of passwords.

use std::hash::Hash;
use std::net::IpAddr;
use std::time::Duration;

use crate::limits::{Pace, network};

/// Failures of a name from an address, of a name, and of an address. An account's own allowance
/// refills faster than one address can use it, so that one guesser cannot lock its owner out.
pub struct Throttle([Pace; 3]);

impl Default for Throttle {
    fn default() -> Self {
        let pace = |(at_once, seconds)| Pace::new(at_once, Duration::from_secs(seconds));
        Self([(5, 30), (20, 15), (30, 3)].map(pace))
    }
}

impl Throttle {
    /// Counts a failure in advance, so that attempts sent at once cannot all slip through. If
    /// there is no allowance left, counts nothing and says how long to wait.
    pub fn attempt(&mut self, name: &str, from: IpAddr, now: Duration) -> Result<(), Duration> {
        let waits = self.records(name, from).map(|(pace, caller)| pace.wait(caller, now));
        if let Some(wait) = waits.max().filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        self.records(name, from).for_each(|(pace, caller)| pace.count(caller, now));
        Ok(())
    }

    /// Takes back the count of an attempt that was no failure after all.
    pub fn refund(&mut self, name: &str, from: IpAddr) {
        self.records(name, from).for_each(|(pace, caller)| pace.refund(caller));
    }

    fn records(
        &mut self,
        name: &str,
        from: IpAddr,
    ) -> impl Iterator<Item = (&mut Pace, impl Hash)> {
        let (name, network) = (Some(name), Some(network(from)));
        self.0.iter_mut().zip([(name, network), (name, None), (None, network)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(host: u8) -> IpAddr {
        [192, 0, 2, host].into()
    }

    fn allowed(attempt: impl FnMut(u8) -> Result<(), Duration>) -> usize {
        (0..100).map(attempt).filter(Result::is_ok).count()
    }

    #[test]
    fn a_guesser_is_slowed_and_the_owner_elsewhere_is_not() {
        let mut throttle = Throttle::default();
        let mut guess = |at| throttle.attempt("alice", from(1), Duration::from_secs(at));
        assert_eq!(allowed(|_| guess(0)), 5);
        assert_eq!(guess(10), Err(Duration::from_secs(20)));
        assert_eq!((30..3000).filter(|at| guess(*at).is_ok()).count(), 99);
        // Two addresses, since one may share the guesser's slot.
        let mut owner = |host| throttle.attempt("alice", from(host), Duration::from_secs(2999));
        assert!(owner(2).or(owner(3)).is_ok());
    }

    #[test]
    fn neither_many_addresses_nor_many_names_get_round_it() {
        let now = Duration::ZERO;
        let mut throttle = Throttle::default();
        assert_eq!(allowed(|n| throttle.attempt("alice", from(n), now)), 20);
        let mut throttle = Throttle::default();
        let in_one_network = |n: u8| IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, u16::from(n)]);
        assert_eq!(allowed(|n| throttle.attempt(&n.to_string(), in_one_network(n), now)), 30);
    }

    #[test]
    fn right_passwords_cost_nothing() {
        let mut throttle = Throttle::default();
        let log_in = |_| {
            throttle.attempt("alice", from(1), Duration::ZERO)?;
            throttle.refund("alice", from(1));
            Ok(())
        };
        assert_eq!(allowed(log_in), 100);
    }
}
