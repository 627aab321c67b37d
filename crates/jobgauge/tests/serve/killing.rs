//! `kill -9` under concurrent writes. `tests/system/faults` aims kills at the server's other tasks.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use crate::{Site, Visitor, eventually};

const HOSTS: [&str; 4] = ["n1", "n2", "n3", "n4"];
const ROUNDS: usize = 5;
const CORES: usize = 20;
/// A value every two hours, so that the kills also meet day files as they are made.
const STEP: usize = 7200;
const START: usize = 1_000_000_000;

#[test]
fn nothing_that_was_acknowledged_is_lost() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut site = Site::serving();
    let admin = site.visitor("root", "admin");
    let acknowledged = HOSTS.map(|_| AtomicUsize::new(0));
    let total = || acknowledged.iter().map(|count| count.load(Relaxed)).sum::<usize>();
    for _ in 0..ROUNDS {
        let before = acknowledged.each_ref().map(|count| count.load(Relaxed));
        let enough = total() + random.usize(1..20);
        // Moved in, so that a failure here ends the server, and with it the writers.
        site = thread::scope(|scope| {
            let mut site = site;
            for (host, count) in HOSTS.iter().zip(&acknowledged) {
                scope.spawn(|| write_until_killed(&admin, host, count));
            }
            eventually("some writes", || (total() >= enough).then_some(()));
            thread::sleep(Duration::from_micros(random.u64(..20_000)));
            site.kill();
            site
        });
        site.start(&[]);
        for ((host, count), first) in HOSTS.iter().zip(&acknowledged).zip(before) {
            check(&admin, host, first, count.load(Relaxed));
        }
    }
    for (host, count) in HOSTS.iter().zip(&acknowledged) {
        check(&admin, host, 0, count.load(Relaxed));
    }
}

/// Begins with the write that the last kill left unanswered, as a sender would.
fn write_until_killed(visitor: &Visitor, host: &str, acknowledged: &AtomicUsize) {
    loop {
        let tick = acknowledged.load(Relaxed);
        let at = START + tick * STEP;
        let line = |core| format!("tick,host={host},type=core,type-id={core} value={tick} {at}\n");
        let body: String = (0..CORES).map(line).collect();
        let Ok(reply) = visitor.send("POST", "/api/write?cluster=alpha", body.as_bytes()) else {
            return;
        };
        reply.expect(200);
        acknowledged.fetch_add(1, Relaxed);
    }
}

/// In windows that are short enough to come back unreduced.
fn check(visitor: &Visitor, host: &str, first: usize, past_last: usize) {
    for ticks in (first..past_last).collect::<Vec<_>>().chunks(1000) {
        let [from, to] = [ticks[0], ticks[ticks.len() - 1]].map(|tick| START + tick * STEP);
        let answer = visitor.get(&format!("/api/v1/nodes/alpha/{host}/series?from={from}&to={to}"));
        let series = answer.json()["series"].take();
        let expected: Vec<_> = ticks.iter().map(|tick| *tick as f64).collect();
        assert_eq!(series.as_array().unwrap().len(), CORES, "{host} from tick {}", ticks[0]);
        for core in 0..CORES {
            assert_eq!(series[core]["values"], serde_json::json!(expected), "{host}, core {core}");
        }
    }
}
