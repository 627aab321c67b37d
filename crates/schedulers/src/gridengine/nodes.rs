//! `qhost -q -xml`: each host with its queues.

use jobgauge_model::{Bytes, NodeState, NodeStatus, Offer, Text, short_host, text};
use roxmltree::{Document, Node};

use super::command::qconf;
use super::requests::GPUS;
use crate::Host;

/// How the names start that every host reports, and that are no features to choose by.
#[rustfmt::skip]
const PLAIN_RESOURCES: [&str; 12] = [
    "arch", "load_", "np_load_", "num_proc", "mem_", "swap_", "virtual_", "m_", "h_", "s_", "slots",
    "display_win_gui",
];
/// Each of them can keep a job off a host.
const FREE_MEMORY: [&str; 4] = ["h_vmem", "m_mem_free", "mem_free", "virtual_free"];
/// `qconf` describes one host a call.
const MOST_GPU_HOSTS_ASKED: usize = 100;

pub fn parse(xml: &str) -> Result<Vec<NodeStatus>, roxmltree::Error> {
    let document = Document::parse(xml.trim_start())?;
    Ok(document.descendants().filter(|node| node.has_tag_name("host")).filter_map(node).collect())
}

/// From the same with `-F`, which says of a consumable only how much is left.
pub fn offers(xml: &str, asked: &Host) -> Result<Vec<Offer>, roxmltree::Error> {
    let (document, mut calls) = (Document::parse(xml.trim_start())?, 0..MOST_GPU_HOSTS_ASKED);
    let offer = |host: Node| {
        let mut offer = Offer::from(node(host)?);
        let sizes =
            FREE_MEMORY.iter().filter_map(|name| Bytes::parse(value(host, name)?, Bytes::BYTE));
        offer.memory_free = sizes.min();
        let left = |name| value(host, name)?.parse::<f64>().ok().map(|left| (name, left as u32));
        if let Some((name, left)) = GPUS.into_iter().find_map(left) {
            offer.gpus_free = Some(left);
            offer.status.gpus = match offer.status.cpus_allocated {
                Some(0) => Some(left),
                _ => calls.next().and_then(|_| capacity(host.attribute("name")?, name, asked)),
            };
            offer.status.gpus_allocated = offer.status.gpus.map(|all| all.saturating_sub(left));
        }
        let gpu_model = value(host, "gpu_type").map(Text::from);
        Some(Offer { features: host.children().filter_map(feature).collect(), gpu_model, ..offer })
    };
    Ok(document.descendants().filter(|node| node.has_tag_name("host")).filter_map(offer).collect())
}

/// A value of the host's own, not of the whole cell.
fn feature(resource: Node) -> Option<Text> {
    let name = resource.attribute("name").filter(|name| *name != "cpu" && !GPUS.contains(name))?;
    let is_plain = PLAIN_RESOURCES.iter().any(|start| name.starts_with(start));
    let value = resource.text().filter(|_| !is_plain)?;
    let value = value.strip_suffix(".000000").unwrap_or(value);
    resource.attribute("dominance")?.starts_with('h').then(|| text!("{name}={value}"))
}

fn capacity(host: &str, resource: &str, asked: &Host) -> Option<u32> {
    let settings = qconf(&["-se", host], asked)?;
    let mut items = settings.split_once("complex_values")?.1.split([',', ' ', '\n', '(']);
    let count = items.find_map(|item| item.strip_prefix(resource)?.strip_prefix('='))?;
    count.parse::<f64>().ok().map(|count| count as u32)
}

/// `None` for a host that has no queue, and so runs no jobs.
fn node(host: Node) -> Option<NodeStatus> {
    let queues: Vec<_> = host.children().filter(|child| child.has_tag_name("queue")).collect();
    let slots = |name| queues.iter().filter_map(move |queue| count(*queue, name));
    let (widest, processors) = (slots("slots").max()?, count(host, "num_proc"));
    // Queues that share a host usually share its processors too.
    let cpus = slots("slots").fold(0, u32::saturating_add).min(processors.unwrap_or(0)).max(widest);
    let used = slots("slots_used").fold(0, u32::saturating_add);
    let letters: Vec<_> =
        queues.iter().map(|queue| value(*queue, "state_string").unwrap_or_default()).collect();
    let all = |any: &[char]| letters.iter().all(|letters| letters.contains(any));
    // The letters are those of sge_status(5).
    let (state, reason) = match () {
        () if all(&['u']) => (NodeState::Down, Some("its execution daemon does not answer")),
        () if all(&['E']) => (NodeState::Drained, Some("its queues are in the error state")),
        () if all(&['d', 'D', 'E', 's', 'C', 'c', 'o']) => {
            (NodeState::Drained, Some("its queues are disabled"))
        }
        () if used > 0 && used >= cpus => (NodeState::Allocated, None),
        () if used > 0 => (NodeState::Mixed, None),
        () => (NodeState::Idle, None),
    };
    let number = |name| value(host, name)?.parse::<f64>().ok();
    let threads = count(host, "m_thread").filter(|threads| *threads == cpus);
    Some(NodeStatus {
        host: short_host(host.attribute("name")?).into(),
        state,
        reason: reason.map(Into::into),
        partitions: queues
            .iter()
            .filter_map(|queue| Some(queue.attribute("name")?.into()))
            .collect(),
        cpus: Some(cpus),
        cpus_allocated: Some(used),
        threads_per_core: threads.and_then(|threads| threads.checked_div(count(host, "m_core")?)),
        memory: value(host, "mem_total").and_then(|size| Bytes::parse(size, Bytes::BYTE)),
        // Univa gives the load of one processor.
        load: number("load_avg").or_else(|| Some(number("np_load_avg")? * f64::from(processors?))),
        ..NodeStatus::default()
    })
}

fn value<'a>(parent: Node<'a, '_>, name: &str) -> Option<&'a str> {
    parent.children().find(|child| child.attribute("name") == Some(name))?.text()
}

fn count(parent: Node, name: &str) -> Option<u32> {
    value(parent, name)?.parse().ok()
}

#[test]
fn reads_the_labs_hosts() {
    let nodes = parse(&crate::testing::fixture("captured/following/qhost-q.xml")).unwrap();
    let seen: Vec<_> =
        nodes.iter().map(|n| (&*n.host, n.state, n.cpus, n.cpus_allocated)).collect();
    let expected = [
        ("node01", NodeState::Drained, Some(2), Some(1)),
        ("node02", NodeState::Allocated, Some(2), Some(2)),
    ];
    assert_eq!(seen, expected);
    assert_eq!((nodes[0].memory.map(Bytes::gib), &*nodes[0].partitions[0]), (Some(23.5), "all.q"));
}
