//! `jobgauge serve` and the commands around it, driven as a site would.
#![cfg(feature = "server")]
// Clippy knows only the test functions themselves as tests, not what helps them.
#![allow(clippy::unwrap_used)]

#[path = "../common/cap.rs"]
mod cap;
mod http;
mod site;

mod access;
mod accounts;
mod admin;
mod agent;
mod backup;
mod clustercockpit;
mod compare;
mod demo;
mod description;
mod desk;
mod exposure;
mod following;
mod frame;
mod history;
mod interface;
mod job_page;
mod jobs;
mod killing;
mod limits;
mod login;
mod login_nodes;
mod people;
mod prometheus;
mod quotas;
mod ranking;
mod site_rules;
mod stored;
mod usage;
mod verdicts;
mod writing;

use std::time::{Duration, Instant};

pub use http::{Reply, Visitor};
pub use site::{Ran, Site};

/// Asks until there is an answer, for as long as a busy machine may need.
#[track_caller]
fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(began.elapsed() < Duration::from_secs(240), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}
