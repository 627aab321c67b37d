//! A job's processes on each of its nodes, as `top` would show them there.

use askama::Template;
use jiff::Timestamp;
use jobgauge_model::{JobSnapshot, ProcessSnapshot, Report, Seconds, count};

use crate::pages::clock::Clock;
use crate::pages::figures::figure;

const MOST_NODES: usize = 16;
const MOST_PROCESSES: usize = 32;

#[derive(Template)]
#[template(path = "job/processes.html")]
pub struct Processes<'a> {
    nodes: Vec<Node<'a>>,
    all_nodes: usize,
}

struct Node<'a> {
    host: &'a str,
    seen: String,
    processes: &'a [ProcessSnapshot],
}

impl<'a> Processes<'a> {
    /// The nodes that findings point at come first. `None` if no agent saw a process.
    pub fn new(snapshots: &'a [JobSnapshot], report: &Report, clock: &Clock) -> Option<Self> {
        let places = || report.verdict.findings.iter().filter_map(|one| one.place.as_deref());
        let mut seen: Vec<_> = snapshots.iter().filter(|one| !one.processes.is_empty()).collect();
        seen.sort_by_cached_key(|one| {
            let is_named = places().any(|place| place.hosts.contains(&one.host));
            (!is_named, one.host.len(), one.host.clone())
        });
        let node = |snapshot: &&'a JobSnapshot| Node {
            host: &snapshot.host,
            seen: Timestamp::from_millisecond(snapshot.at)
                .map(|at| clock.exact(at))
                .unwrap_or_default(),
            processes: &snapshot.processes[..snapshot.processes.len().min(MOST_PROCESSES)],
        };
        (!seen.is_empty()).then(|| Self {
            nodes: seen.iter().take(MOST_NODES).map(node).collect(),
            all_nodes: seen.len(),
        })
    }
}

impl Node<'_> {
    /// `4 processes, 2 threads, 3h 5m of CPU time`
    fn summary(&self) -> String {
        let listed = self.processes.len();
        let threads: u64 = self.processes.iter().map(|one| u64::from(one.threads)).sum();
        let cpu = Seconds(self.processes.iter().map(|one| one.cpu.0).sum());
        let (plural, threads) = (if listed == 1 { "" } else { "es" }, count(threads, "thread"));
        format!("{listed} process{plural}, {threads}, {cpu} of CPU time")
    }
}

/// The kernel's letter as a tone and a word.
fn state(process: &ProcessSnapshot) -> (&'static str, &'static str) {
    match process.state {
        Some('R') => ("good", "computing"),
        Some('S' | 'I') => ("plain", "sleeping"),
        Some('D') => ("warning", "waiting for I/O"),
        Some('T' | 't') => ("warning", "stopped"),
        Some('Z' | 'X') | None => ("plain", "ended"),
        Some(_) => ("plain", "unknown"),
    }
}

fn busy_cores(process: &ProcessSnapshot) -> String {
    figure(process.busy_cores.filter(|_| process.state.is_some()))
}
