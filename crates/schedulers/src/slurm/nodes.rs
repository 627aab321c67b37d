//! `scontrol show node`

use jobgauge_model::{NodeState, NodeStatus, Offer, Text, short_host};

use super::field;
use super::listing::{records, value};
use super::tres::{Allocation, Gpus};

pub fn parse(text: &str) -> Vec<NodeStatus> {
    records(text, "NodeName=").filter_map(node).collect()
}

pub fn offers(text: &str) -> Vec<Offer> {
    let offer = |record| {
        // The second is the name before 16.05.
        let lists = ["AvailableFeatures", "Features"].map(|key| value(record, key));
        let features = lists.iter().flat_map(|list| list.split(',')).filter_map(field::words);
        let gpu_model = Gpus::parse_gres(value(record, "Gres")).and_then(|gpus| gpus.model);
        Some(Offer { features: features.collect(), gpu_model, ..node(record)?.into() })
    };
    records(text, "NodeName=").filter_map(offer).collect()
}

fn node(record: &str) -> Option<NodeStatus> {
    let get = |key| value(record, key);
    let gpus_in = |key| Some(Allocation::parse(get(key))?.gpus?.count);
    let tracked = gpus_in("CfgTRES").filter(|count| *count > 0);
    let gpus = tracked.or_else(|| Some(Gpus::parse_gres(get("Gres"))?.count)).unwrap_or(0);
    let cpus_allocated = field::count(get("CPUAlloc"));
    // Some cores may be set aside for the system.
    let cpus = field::count(get("CPUEfctv")).or(field::count(get("CPUTot")));
    let state = state(get("State"))?;
    Some(NodeStatus {
        host: short_host(get("NodeName")).into(),
        state,
        reason: reason(record),
        partitions: get("Partitions").split(',').filter_map(field::words).collect(),
        cpus,
        cpus_allocated,
        threads_per_core: cpus_per_core(record),
        memory: field::requested_size(get("RealMemory")),
        memory_allocated: field::requested_size(get("AllocMem")),
        gpus: Some(gpus),
        gpus_allocated: (tracked.is_some() || gpus == 0).then(|| gpus_in("AllocTRES").unwrap_or(0)),
        // A node that does not answer keeps its last load.
        load: get("CPULoad").parse().ok().filter(|_| state != NodeState::Down),
    })
}

/// A site with SMT may still have Slurm count whole cores.
fn cpus_per_core(record: &str) -> Option<u32> {
    let [cpus, sockets, each] =
        ["CPUTot", "Sockets", "CoresPerSocket"].map(|key| field::count(value(record, key)));
    cpus?.checked_div(sockets?.checked_mul(each?)?).filter(|threads| *threads > 0)
}

/// Such as `MIXED+DRAIN` or, before 21.08, `IDLE*+DRAIN`. `None` for a node that is yet to come.
fn state(text: &str) -> Option<NodeState> {
    let has = |names: &[&str]| {
        let mut words = text.split(|c: char| !(c.is_ascii_uppercase() || c == '_'));
        words.any(|word| names.contains(&word))
    };
    Some(match () {
        () if has(&["FUTURE"]) => return None,
        () if has(&["DOWN", "NOT_RESPONDING", "INVALID_REG", "ERROR"]) || text.contains('*') => {
            NodeState::Down
        }
        () if has(&["DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING"]) => NodeState::Drained,
        () if has(&["ALLOCATED"]) => NodeState::Allocated,
        () if has(&["MIXED"]) => NodeState::Mixed,
        () if has(&["RESERVED", "MAINTENANCE", "MAINT"]) => NodeState::Reserved,
        () if has(&["IDLE", "COMPLETING"]) => NodeState::Idle,
        () => NodeState::Unknown,
    })
}

/// Without the `[root@2026-12-25T15:20:52]` that Slurm adds.
fn reason(record: &str) -> Option<Text> {
    let reason = record.lines().find_map(|line| line.trim().strip_prefix("Reason="))?;
    let signed = reason.rsplit_once(" [").filter(|(_, by)| by.contains('@') && by.ends_with(']'));
    field::words(signed.map_or(reason, |(reason, _)| reason))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{fixture, seeded};

    #[test]
    fn reads_the_labs_nodes() {
        let [drained, gpu] = &parse(&fixture("captured/following/scontrol-show-node.txt"))[..]
        else {
            panic!()
        };
        assert_eq!((&*drained.host, drained.state), ("node01", NodeState::Drained));
        assert_eq!(drained.reason.as_deref(), Some("fan=broken, see ticket 12"));
        assert_eq!((gpu.state, gpu.cpus, gpu.cpus_allocated), (NodeState::Mixed, Some(2), Some(1)));
        assert_eq!((gpu.gpus, gpu.gpus_allocated), (Some(2), Some(0)));
        assert_eq!(
            (gpu.memory, gpu.partitions.join(",")),
            (Some(Bytes::MIB.times(64_000u32)), "batch,gpu".into())
        );
    }

    #[test]
    fn the_gravest_flag_is_the_state() {
        use NodeState::*;
        let states =
            ["IDLE*+DRAIN", "IDLE+CLOUD+POWERED_DOWN", "IDLE+RESERVED", "MIXED+RESERVED", "FUTURE"];
        assert_eq!(states.map(state), [Some(Down), Some(Idle), Some(Reserved), Some(Mixed), None]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_parses(text in "(NodeName=|State=|Reason=|Gres=|CfgTRES=|gpu|[ \n:=,@ä1\\[\\]]){0,30}") {
            prop_assert!(parse(&text).len() <= text.matches("NodeName=").count());
        }
    }
}
