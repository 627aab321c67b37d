//! The nodes: what each has, and what is free.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jobgauge_model::{NodeState, Offer, Text, count};

use super::Terminal;
use super::page::{BOLD, GREEN, PLAIN, Page, RED};
use super::table::{self, Cell, Column, cell};
use crate::free::{Free, memory_per_cpu};

/// With more, nodes that look alike share a row.
const MOST_SINGLE_ROWS: usize = 40;

const COLUMNS: [Column; 11] = [
    Column { title: "NODE", is_number: false, narrowest: Some(16), importance: 11 },
    Column { title: "STATE", is_number: false, narrowest: None, importance: 10 },
    Column { title: "CORES", is_number: true, narrowest: None, importance: 8 },
    Column { title: "FREE", is_number: true, narrowest: None, importance: 9 },
    Column { title: "MEMORY", is_number: true, narrowest: None, importance: 3 },
    Column { title: "PER CORE", is_number: true, narrowest: None, importance: 5 },
    Column { title: "FREE", is_number: true, narrowest: None, importance: 2 },
    Column { title: "GPUS", is_number: false, narrowest: Some(8), importance: 7 },
    Column { title: "FREE", is_number: true, narrowest: None, importance: 6 },
    Column { title: "LOAD", is_number: true, narrowest: None, importance: 4 },
    Column { title: "QUEUES", is_number: false, narrowest: Some(8), importance: 1 },
];

pub fn write(out: &mut dyn Write, nodes: &[Offer], terminal: Terminal) -> io::Result<()> {
    let page = &mut Page::new(out, terminal);
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (position, node) in nodes.iter().enumerate() {
        let (it, free) = (&node.status, Free::of(node));
        let alone = (nodes.len() <= MOST_SINGLE_ROWS).then_some(position);
        let hardware = (it.cpus, it.memory, it.gpus, &node.gpu_model, &it.partitions);
        alike.entry((alone, hardware, it.state, free.cpus, free.gpus)).or_default().push(node);
    }
    let rows: Vec<_> = alike.values().map(|nodes| row(nodes)).collect();
    table::write(page, &COLUMNS, &rows)?;
    page.blank()?;
    page.line(&[(BOLD, &summary(nodes))])?;
    let notes = |text: fn(&Offer) -> Option<String>| {
        nodes.iter().filter_map(move |node| Some((text(node)?, node.status.host.clone())))
    };
    let trouble =
        notes(|node| Some(format!("{}: {}", node.status.state.id(), node.status.reason.as_ref()?)));
    page.notes(trouble, host_list)?;
    if nodes.iter().any(|node| !node.features.is_empty()) {
        page.blank()?;
        page.line(&[(BOLD, "Features"), (PLAIN, ", for submit --feature")])?;
        page.notes(
            notes(|node| Some(node.features.join(", ")).filter(|it| !it.is_empty())),
            host_list,
        )?;
    }
    Ok(())
}

/// Of several nodes, it shows the least free memory and the mean load.
fn row(nodes: &[&Offer]) -> Vec<Cell> {
    let (node, status, free) = (nodes[0], &nodes[0].status, Free::of(nodes[0]));
    let hosts: Vec<_> = nodes.iter().map(|node| node.status.host.clone()).collect();
    let style = match status.state {
        NodeState::Idle => GREEN,
        NodeState::Down | NodeState::Drained => RED,
        _ => PLAIN,
    };
    let gpus = status.gpus.filter(|gpus| *gpus > 0);
    let model = node.gpu_model.as_deref().unwrap_or_default();
    let loads: Vec<_> = nodes.iter().filter_map(|node| node.status.load).collect();
    let load = (!loads.is_empty()).then(|| loads.iter().sum::<f64>() / loads.len() as f64);
    vec![
        (PLAIN, host_list(&hosts)),
        (style, status.state.id().into()),
        cell(status.cpus),
        cell(free.cpus),
        cell(status.memory),
        cell(memory_per_cpu(node)),
        cell(nodes.iter().filter_map(|node| Free::of(node).memory).min()),
        cell(gpus.map(|gpus| format!("{gpus} {model}").trim_end().to_owned())),
        cell(free.gpus.filter(|free| *free > 0 || gpus.is_some())),
        cell(load.map(|load| format!("{load:.1}"))),
        (PLAIN, status.partitions.join(",")),
    ]
}

/// `12 nodes: 3 idle, 9 allocated. 48 of 192 cores are free.`
fn summary(nodes: &[Offer]) -> String {
    let mut states = BTreeMap::<_, u32>::new();
    nodes.iter().for_each(|node| *states.entry(node.status.state).or_default() += 1);
    let states: Vec<_> = states.iter().map(|(state, n)| format!("{n} {}", state.id())).collect();
    let share = |noun, of: fn(&Offer) -> Option<(u32, u32)>| {
        let known =
            nodes.iter().filter_map(of).map(|(free, all)| (u64::from(free), u64::from(all)));
        let (free, all) = known.fold((0, 0), |sum, (free, all)| (sum.0 + free, sum.1 + all));
        (all > 0).then(|| format!("{free} of {}", count(all, noun)))
    };
    let cores = share("core", |node| Free::of(node).cpus.zip(node.status.cpus));
    let gpus = share("GPU", |node| Free::of(node).gpus.zip(node.status.gpus));
    let free: Vec<_> = cores.into_iter().chain(gpus).collect();
    let free = if free.is_empty() { String::new() } else { format!(" Free: {}.", free.join(", ")) };
    format!("{}: {}.{free}", count(nodes.len() as u64, "node"), states.join(", "))
}

/// `gpu1,n[08-10,12]`
fn host_list(hosts: &[Text]) -> String {
    let split = |host: &'_ Text| host.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let hosts: Vec<_> = hosts.iter().map(|host| host.split_at(split(host))).collect();
    let follows = |(_, a): &(&str, &str), (_, b): &(&str, &str)| {
        a.parse::<u32>().is_ok_and(|n| format!("{:01$}", u64::from(n) + 1, a.len()) == *b)
    };
    let families = hosts.chunk_by(|a, b| a.0 == b.0 && !a.1.is_empty() && !b.1.is_empty());
    let family = |hosts: &[(&str, &str)]| {
        let ranges = hosts.chunk_by(follows).map(|run| match run {
            [first, .., last] => format!("{}-{}", first.1, last.1),
            _ => run[0].1.into(),
        });
        match hosts {
            [(stem, number)] => format!("{stem}{number}"),
            _ => format!("{}[{}]", hosts[0].0, ranges.collect::<Vec<_>>().join(",")),
        }
    };
    families.map(family).collect::<Vec<_>>().join(",")
}

#[test]
fn neighbours_become_ranges() {
    let hosts = ["gpu1", "head", "n08", "n09", "n10", "n12"].map(Text::from);
    assert_eq!(host_list(&hosts), "gpu1,head,n[08-10,12]");
}
