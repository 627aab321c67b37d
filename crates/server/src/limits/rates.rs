//! How many requests each caller may send in a second.

use std::hash::Hash;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use jobgauge_model::lock;

use super::pace::{Pace, network};
use crate::Failure;

/// A script that sends one request after another stays below this.
const A_SECOND: u32 = 1000;
/// All the nodes may share one token. This is one on each of the most connections.
const WRITES_A_SECOND: u32 = 50_000;
/// This many seconds' worth may come at once.
const BURST_SECONDS: u32 = 10;

#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Person(&'a str),
    /// Of samples, by the name on its token.
    Writer(&'a str),
    Stranger(IpAddr),
}

pub struct Rates {
    epoch: Instant,
    people: Rate,
    writers: Rate,
    strangers: Rate,
}

struct Rate {
    a_second: u32,
    pace: Mutex<Pace>,
}

impl Rates {
    /// A request that is refused does not count.
    pub fn admit(&self, caller: Caller, now: Instant) -> Result<(), Failure> {
        let now = now.duration_since(self.epoch);
        match caller {
            Caller::Person(name) => self.people.admit(name, now),
            Caller::Writer(name) => self.writers.admit(name, now),
            Caller::Stranger(address) => self.strangers.admit(network(address), now),
        }
    }
}

impl Default for Rates {
    fn default() -> Self {
        let [people, writers, strangers] = [A_SECOND, WRITES_A_SECOND, A_SECOND].map(Rate::new);
        Self { epoch: Instant::now(), people, writers, strangers }
    }
}

impl Rate {
    fn new(a_second: u32) -> Self {
        let pace = Pace::new(a_second * BURST_SECONDS, Duration::from_secs(1) / a_second);
        Self { a_second, pace: pace.into() }
    }

    fn admit(&self, caller: impl Hash + Copy, now: Duration) -> Result<(), Failure> {
        let mut pace = lock(&self.pace);
        if !pace.wait(caller, now).is_zero() {
            let cause = format!("you send over {} requests a second; slow down", self.a_second);
            return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, cause));
        }
        pace.count(caller, now);
        Ok(())
    }
}

#[test]
fn each_caller_has_a_burst_and_then_a_rate() {
    let (rates, now) = (Rates::default(), Instant::now());
    let admitted = |caller, seconds| {
        let at = now + Duration::from_secs(seconds);
        std::iter::from_fn(|| rates.admit(caller, at).ok()).count()
    };
    let ann = Caller::Person("ann");
    assert_eq!([0, 0, 1, 60].map(|seconds| admitted(ann, seconds)), [10_000, 0, 1000, 10_000]);
    assert_eq!([0, 1].map(|seconds| admitted(Caller::Writer("ann"), seconds)), [500_000, 50_000]);
    let in_one_network = |host| Caller::Stranger([0x2001, 0xdb8, 0, 0, 0, 0, 0, host].into());
    assert_eq!([1, 2].map(|host| admitted(in_one_network(host), 0)), [10_000, 0]);
}
