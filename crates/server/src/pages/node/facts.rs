//! What the scheduler and the node's own agent say about a node.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jobgauge_model::{
    Bytes, NodeSnapshot, NodeSpec, NodeState, NodeStatus, Seconds, count, decimal,
};
use jobgauge_monitor::is_fresh;
use jobgauge_render::html::Tone;

use crate::pages::clock::Clock;

/// In seconds. More shifts the node's samples visibly against its jobs.
const MOST_CLOCK_OFFSET: f64 = 5.0;

pub struct Facts {
    pub status: NodeStatus,
    pub agent: Option<NodeSnapshot>,
}

/// A label and its value, where that is known.
type Entries = Vec<(&'static str, String)>;

impl Facts {
    /// Counted as the kernel counts them, like the node's busy cores.
    pub fn cpus(&self) -> Option<u32> {
        let seen = self.agent.as_ref().and_then(|agent| u32::try_from(agent.hwthreads.len()).ok());
        seen.filter(|cpus| *cpus > 0).or(self.status.cpus)
    }

    pub fn memory(&self) -> Option<Bytes> {
        self.spec().and_then(|spec| spec.memory).or(self.status.memory)
    }

    pub fn tone(&self) -> Tone {
        match self.status.state {
            NodeState::Allocated | NodeState::Mixed => "note",
            NodeState::Idle => "good",
            NodeState::Drained | NodeState::Reserved => "warning",
            NodeState::Down => "error",
            NodeState::Unknown => "plain",
        }
    }

    pub fn scheduler(&self) -> Entries {
        fn of<T: ToString>(part: Option<T>, all: Option<T>) -> Option<String> {
            Some(format!("{} of {}", part?.to_string(), all?.to_string()))
        }
        let status = &self.status;
        known([
            ("Cores allocated", of(status.cpus_allocated, status.cpus)),
            ("Memory allocated", of(status.memory_allocated, status.memory)),
            ("GPUs allocated", of(status.gpus_allocated, status.gpus.filter(|gpus| *gpus > 0))),
            ("Load", status.load.map(|load| decimal(load).to_string())),
            ("Partitions", Some(status.partitions.join(", ")).filter(|list| !list.is_empty())),
        ])
    }

    pub fn hardware(&self) -> Entries {
        let (spec, status) = (self.spec().cloned().unwrap_or_default(), &self.status);
        let threads = spec.threads_per_core.or(status.threads_per_core).filter(|n| *n > 0);
        let cores = spec.cores.or(status.cpus.map(|cpus| cpus / threads.unwrap_or(1)));
        let sockets = self.agent.iter().flat_map(|agent| &agent.hwthreads).map(|one| one.socket);
        let sockets = sockets.collect::<BTreeSet<_>>().len();
        let figure = |number: Option<u32>| number.filter(|n| *n > 0).map(|n| n.to_string());
        known([
            ("Processor", spec.processor.map(String::from)),
            ("Sockets", figure(u32::try_from(sockets).ok())),
            ("Cores", figure(cores)),
            ("Each core", threads.filter(|n| *n > 1).map(|n| count(n, "thread").to_string())),
            ("Memory", self.memory().map(|size| size.to_string())),
            ("GPUs", figure(spec.gpus.or(status.gpus))),
        ])
    }

    pub fn agent_health(&self, clock: &Clock) -> (Tone, &'static str) {
        let Some(agent) = &self.agent else { return ("plain", "none") };
        if !is_fresh(agent, clock.now.as_millisecond()) {
            ("error", "silent")
        } else if agent.clock_offset.is_some_and(|offset| offset.abs() > MOST_CLOCK_OFFSET) {
            ("warning", "its clock is wrong")
        } else if !agent.problems.is_empty() {
            ("warning", "some sources fail")
        } else {
            ("good", "reporting")
        }
    }

    pub fn agent_details(&self, clock: &Clock) -> Entries {
        let Some(agent) = &self.agent else { return Vec::new() };
        let offset = |offset: f64| match offset {
            ..-1.0 => format!("{} behind the server's", Seconds(-offset)),
            ..=1.0 => "agrees with the server's".into(),
            _ => format!("{} ahead of the server's", Seconds(offset)),
        };
        known([
            ("Last seen", Timestamp::from_millisecond(agent.at).ok().map(|at| clock.ago(at))),
            ("Samples every", agent.interval.nonzero().map(|interval| interval.to_string())),
            ("Clock", agent.clock_offset.map(offset)),
            ("Version", Some(agent.agent_version.to_string()).filter(|text| !text.is_empty())),
        ])
    }

    fn spec(&self) -> Option<&NodeSpec> {
        self.agent.as_ref().map(|agent| &agent.spec)
    }
}

fn known<const N: usize>(entries: [(&'static str, Option<String>); N]) -> Entries {
    entries.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

#[test]
fn a_slow_clock_is_told_from_silence() {
    let clock = Clock { now: Timestamp::UNIX_EPOCH, zone: jiff::tz::TimeZone::UTC };
    let health = |seconds_ago: i64, clock_offset| {
        let (at, interval) = (-seconds_ago * 1000, Seconds::MINUTE);
        let agent = Some(NodeSnapshot { at, interval, clock_offset, ..NodeSnapshot::default() });
        Facts { status: NodeStatus::default(), agent }.agent_health(&clock).1
    };
    assert_eq!([health(90, Some(0.2)), health(600, None)], ["reporting", "silent"]);
    assert_eq!(health(600, Some(-590.0)), "its clock is wrong");
}
