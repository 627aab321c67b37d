//! What a scheduler's adapter sends, over REST or NATS. Unknown fields and states are taken, since
//! one refusal would stall the adapter.

mod events;

use jiff::Timestamp;
use jobgauge_model::{Bytes, Job, NodeState, NodeStatus, Source, State, Text};
use serde::Deserialize;

pub use self::events::{Event, events};
use crate::allocation::Allocation;
use crate::cluster::Cluster;
use crate::meta::{Extras, Meta, Moment, state_named};
use crate::placement::{Placement, Share};

/// The body of `start_job`.
pub struct Start {
    pub cluster: Text,
    pub at: Timestamp,
    pub placement: Placement,
    pub extras: Extras,
    meta: Meta,
}

impl Start {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Shares {
            resources: Option<Vec<Share>>,
        }
        let (meta, Shares { resources }): (Meta, _) = (parse(body)?, parse(body)?);
        Ok(Self {
            cluster: meta.cluster.clone().ok_or("missing field `cluster`")?,
            at: time("startTime", meta.start_time)?,
            placement: Placement::new(resources.unwrap_or_default(), meta.num_hwthreads),
            extras: meta.extras(),
            meta,
        })
    }

    pub fn job(&self, cluster: Option<&Cluster>) -> Job {
        let hardware = cluster.and_then(|cluster| cluster.hardware_of(&self.meta));
        let job = self.meta.job(&Allocation::new(&self.meta, hardware));
        Job { source: Source::Queue, state: State::Running, end: None, elapsed: None, ..job }
    }

    /// What `scontrol show job` said of it.
    pub fn slurm_info(&self) -> Option<&str> {
        self.meta.note("slurmInfo")
    }
}

/// The body of `stop_job`.
#[derive(Debug, PartialEq)]
pub struct Stop {
    pub cluster: Option<Text>,
    pub number: u64,
    pub start: Option<Timestamp>,
    pub at: Timestamp,
    pub state: State,
}

impl Stop {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Written {
            cluster: Option<Text>,
            job_id: u64,
            #[serde(default)]
            start_time: Moment,
            stop_time: Moment,
            job_state: Option<Text>,
        }
        let Written { cluster, job_id, start_time, stop_time, job_state } = parse(body)?;
        let state = job_state.filter(|name| !name.is_empty());
        let state = state.map_or(State::Completed, |name| state_named(&name));
        Ok(Self {
            cluster: cluster.filter(|name| !name.is_empty()),
            number: job_id,
            start: start_time.0,
            at: time("stopTime", stop_time)?,
            state: if state.is_active() { State::Unknown } else { state },
        })
    }
}

/// The body of `nodestate`.
pub struct NodeStates {
    pub cluster: Text,
    pub nodes: Vec<NodeStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenNode {
    hostname: Text,
    states: Option<Vec<Text>>,
    cpus_allocated: Option<u32>,
    /// In MiB.
    memory_allocated: Option<u64>,
    gpus_allocated: Option<u32>,
}

/// Of a node's states, the first of these counts.
const STATES: [(&str, NodeState); 9] = [
    ("down", NodeState::Down),
    ("drain", NodeState::Drained),
    ("drained", NodeState::Drained),
    ("allocated", NodeState::Allocated),
    ("mixed", NodeState::Mixed),
    ("completing", NodeState::Mixed),
    ("reserved", NodeState::Reserved),
    ("maintenance", NodeState::Reserved),
    ("idle", NodeState::Idle),
];

impl NodeStates {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Written {
            cluster: Text,
            nodes: Option<Vec<WrittenNode>>,
        }
        let Written { cluster, nodes } = parse(body)?;
        Ok(Self { cluster, nodes: nodes.into_iter().flatten().map(status).collect() })
    }
}

fn status(node: WrittenNode) -> NodeStatus {
    let has = |name: &str| node.states.iter().flatten().any(|own| own.eq_ignore_ascii_case(name));
    NodeStatus {
        state: STATES.iter().find(|(name, _)| has(name)).map(|entry| entry.1).unwrap_or_default(),
        host: node.hostname,
        cpus_allocated: node.cpus_allocated,
        memory_allocated: node.memory_allocated.map(|mib| Bytes::MIB.times(mib)),
        gpus_allocated: node.gpus_allocated,
        ..NodeStatus::default()
    }
}

fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, String> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .map_err(|error| error.to_string().chars().take(300).collect())
}

fn time(field: &str, Moment(at): Moment) -> Result<Timestamp, String> {
    at.ok_or_else(|| format!("{field}: it is missing, or not after 1970"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_state_ends_a_job() {
        let state = |name: &str| {
            let body = format!(r#"{{"jobId": 1, "stopTime": 9, "jobState": "{name}", "new": 1}}"#);
            Stop::parse(body.as_bytes()).unwrap().state
        };
        assert_eq!(
            ["", "out_of_memory", "requeued", "revoked", "running"].map(state),
            [State::Completed, State::OutOfMemory, State::Requeued, State::Unknown, State::Unknown]
        );
    }

    #[test]
    fn a_fault_names_its_field() {
        let fault = |body: &str| Start::parse(body.as_bytes()).err().unwrap();
        assert!(fault(r#"{"jobId": 1, "cluster": "a"}"#).starts_with("startTime"));
        let body = r#"{"jobId": 1, "resources": [{"hostname": "n1", "hwthreads": [-1]}]}"#;
        assert!(fault(body).starts_with("resources[0].hwthreads[0]"));
        let body = br#"{"jobId": 1, "startTime": 1750000000000, "stopTime": 9}"#;
        assert!(Stop::parse(body).unwrap_err().starts_with("startTime: 1750000000000 is not in"));
    }
}
