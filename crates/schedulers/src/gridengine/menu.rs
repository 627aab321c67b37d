//! The queues, parallel environments and resources that `qconf` lists.

use jobgauge_model::{Bytes, Seconds, Text};

use super::command::{qconf, run, setting};
use super::grid_engine_size;
use crate::{Allocation, AskError, Host, Menu, QueueLimits};

/// Each takes a call, so of a longer list only those that a job names are described.
const MOST_DESCRIBED: usize = 8;

pub fn ask(wanted: &[&str], host: &Host) -> Result<Menu, AskError> {
    let list = |option| qconf(&[option], host).unwrap_or_default();
    let described = |names: &str, option| -> Vec<(Text, String)> {
        let is_short = names.lines().count() <= MOST_DESCRIBED;
        let describe = |name: &str| {
            let is_asked = (is_short || wanted.contains(&name)) && !name.starts_with('-');
            let settings = is_asked.then(|| qconf(&[option, name], host)).flatten();
            (name.into(), settings.unwrap_or_default())
        };
        names.lines().map(str::trim).filter(|name| !name.contains(' ')).map(describe).collect()
    };
    let queues =
        described(&run("qconf", &["-sql"], host)?, "-sq").into_iter().map(|(name, text)| {
            // One with exceptions for some hosts does not parse, and is left out.
            let max_time = setting(&text, "h_rt").and_then(Seconds::parse_clock);
            QueueLimits { name, max_time, ..QueueLimits::default() }
        });
    let parallel_envs = described(&list("-spl"), "-sp").into_iter().map(|(name, text)| {
        let rule = setting(&text, "allocation_rule").unwrap_or_default();
        Allocation { name, slots_per_node: rule.parse().ok(), one_node: rule == "$pe_slots" }
    });
    let hosts = Some(list("-sel")).filter(|hosts| hosts.lines().count() <= MOST_DESCRIBED);
    let hosts = described(&hosts.unwrap_or_default(), "-se");
    let sizes: Option<Vec<_>> = hosts.iter().map(|(_, text)| virtual_memory(text)).collect();
    Ok(Menu {
        queues: queues.collect(),
        resources: requestable(&list("-sc")),
        parallel_envs: parallel_envs.collect(),
        most_virtual_memory: sizes.into_iter().flatten().max(),
        makes_folders: false,
    })
}

/// Their names and their shortcuts.
fn requestable(complex: &str) -> Vec<Text> {
    let rows = complex.lines().filter(|line| !line.starts_with('#'));
    let rows = rows.map(|row| row.split_whitespace().collect::<Vec<_>>());
    let open = rows.filter(|row| row.get(4).is_some_and(|requestable| *requestable != "NO"));
    let mut names: Vec<Text> = open.flat_map(|row| [row[0].into(), row[1].into()]).collect();
    names.dedup();
    names
}

fn virtual_memory(host: &str) -> Option<Bytes> {
    let values = host.split_once("complex_values")?.1.split("load_values").next()?;
    let size = values.split([',', ' ', '\n']).find_map(|item| item.strip_prefix("h_vmem="))?;
    grid_engine_size(size)
}

#[test]
fn a_hosts_memory_in_lower_case_is_decimal() {
    let host = "complex_values slots=8,h_vmem=16g\nload_values arch=lx-amd64";
    assert_eq!(virtual_memory(host), Some(Bytes(16_000_000_000)));
}

#[test]
fn only_what_can_be_requested_is_listed() {
    let complex = "#name shortcut type relop requestable consumable default urgency
arch      a     STRING  ==  YES  NO  NONE   0
h_rt      h_rt  TIME    <=  YES  NO  0:0:0  0
load_avg  la    DOUBLE  >=  NO   NO  0      0";
    assert_eq!(requestable(complex), ["arch", "a", "h_rt"]);
}
