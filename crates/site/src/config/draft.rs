//! A first configuration file, from what the schedulers say.

use std::collections::BTreeMap;

use jobgauge_model::{Bytes, NodeStatus, Scheduler, Seconds, count};
use jobgauge_schedulers::Partition;

use crate::FollowConfig;

/// The kernel keeps a little more or less for itself on each of like nodes.
const LIKE_MEMORY: f64 = 0.95;
const MOST_KINDS_LISTED: usize = 8;

const HEAD: &str = r#"# The configuration of jobgauge. Everything has a default, so any line may go.
# It is read from ~/.config/jobgauge/config.toml, or else from /etc/jobgauge/config.toml.
# `jobgauge doctor` checks it.
"#;

const GENERAL: &str = r#"
[server]
# Where users reach it. With this, `jobgauge report` asks the server for its verdicts.
# url = "https://gauge.example.org"
# Agents on other hosts need more than loopback, and then TLS or a reverse proxy.
# listen = "127.0.0.1:8080"
# tls_cert = "/etc/jobgauge/cert.pem"
# tls_key = "/etc/jobgauge/key.pem"
# On a local disk.
# data = "/var/lib/jobgauge"
# keep_jobs = "180d"
# keep_series = "90d"

[rules]
# Shorter jobs are hidden from lists, and only checked for failures.
# min_runtime = "2m"
# disabled = []
"#;

const NO_SCHEDULER: &str = r#"
# No scheduler answered here. `jobgauge serve` follows whichever it finds; to name one:
# [[follow]]
# scheduler = "slurm"
# cluster = "alpha"
# interval = "30s"
# env = { PATH = "/opt/slurm/bin:/usr/bin" }

[limits]
# default_time = "12h"
# max_time = "72h"

[node]
# cores = 64
# memory = "256G"
"#;

const CEILINGS: &str = "\
# From `jobgauge calibrate` or the data sheet, for the radar plot and the roofline:
# mem_bandwidth_gb_s = 350
# interconnect_gbit_s = 100
# scalar_gflop_s = 570
# simd_gflop_s = 2500
";

/// What one scheduler said.
pub struct Described {
    pub scheduler: Scheduler,
    /// With its cluster's name.
    pub table: FollowConfig,
    pub nodes: Vec<NodeStatus>,
    pub partitions: Vec<Partition>,
}

pub fn draft(clusters: &[Described]) -> String {
    let mut text = String::from(HEAD);
    if let [only] = clusters {
        text += &format!("\nscheduler = \"{}\"\n", only.scheduler.id());
    }
    text += GENERAL;
    if clusters.is_empty() {
        text.extend([NO_SCHEDULER, CEILINGS]);
    }
    for cluster in clusters {
        text += &follow_table(cluster);
        let name = cluster.table.cluster.as_deref().unwrap_or_default();
        // The records of PBS and Grid Engine name no cluster, so `report` needs tables without one.
        let prefix =
            if clusters.len() == 1 { String::new() } else { format!("cluster.{}.", key(name)) };
        let shared = node_lines(&Vec::from_iter(&cluster.nodes));
        text +=
            &format!("\n{}[{prefix}node]\n{}{CEILINGS}", kinds(&cluster.nodes), shared.concat());
        for partition in &cluster.partitions {
            let prefix = format!("{prefix}partition.{}", key(&partition.name));
            let nodes =
                cluster.nodes.iter().filter(|node| node.partitions.contains(&partition.name));
            let mut own = node_lines(&Vec::from_iter(nodes));
            own.retain(|line| !shared.contains(line));
            for (table, lines) in [("limits", limit_lines(partition)), ("node", own)] {
                if !lines.is_empty() {
                    text += &format!("\n[{prefix}.{table}]\n{}", lines.concat());
                }
            }
        }
    }
    text
}

fn follow_table(Described { scheduler, table, .. }: &Described) -> String {
    let mut text = format!(
        "\n# `jobgauge serve` and `jobgauge push` follow this cluster. Its name is part of each job's address.\n\
         [[follow]]\nscheduler = \"{}\"\ncluster = {}\ninterval = {}\nscripts = {}\n",
        scheduler.id(),
        string(table.cluster.as_deref().unwrap_or_default()),
        duration(Seconds(table.interval.as_secs_f64())),
        table.scripts,
    );
    text.extend(
        table.env.iter().map(|(name, value)| format!("env.{} = {}\n", key(name), string(value))),
    );
    text
}

/// Only what holds for all of them.
fn node_lines(nodes: &[&NodeStatus]) -> Vec<String> {
    let common = |figure: fn(&NodeStatus) -> Option<u32>| {
        let mut figures = nodes.iter().filter_map(|node| figure(node));
        figures.next().filter(|first| *first > 0 && figures.all(|other| other == *first))
    };
    let memories = || nodes.iter().filter_map(|node| node.memory?.nonzero());
    let memory =
        memories().min().filter(|least| memories().all(|memory| *least >= memory * LIKE_MEMORY));
    let figures = [
        ("cores", common(cores).map(|cores| cores.to_string())),
        ("threads_per_core", common(|node| node.threads_per_core).map(|n| n.to_string())),
        ("memory", memory.map(size)),
        ("gpus", common(|node| node.gpus.or(Some(0))).map(|gpus| gpus.to_string())),
    ];
    lines(figures)
}

fn limit_lines(partition: &Partition) -> Vec<String> {
    let time = |time: Option<Seconds>| time.and_then(Seconds::nonzero).map(duration);
    lines([
        ("default_time", time(partition.default_time)),
        ("max_time", time(partition.max_time)),
        ("default_mem_per_cpu", partition.default_mem_per_cpu.map(size)),
    ])
}

fn lines<const N: usize>(values: [(&str, Option<String>); N]) -> Vec<String> {
    values.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))).collect()
}

/// A comment that says why some keys are missing.
fn kinds(nodes: &[NodeStatus]) -> String {
    let mut kinds = BTreeMap::<_, u64>::new();
    for node in nodes {
        let gib = node.memory.map(|memory| memory.gib().round() as u64);
        *kinds.entry((cores(node), gib, node.gpus.filter(|gpus| *gpus > 0))).or_default() += 1;
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(_, nodes)| std::cmp::Reverse(*nodes));
    let mut text = String::from("# What all nodes have in common. The commonest kinds:\n");
    for ((cores, gib, gpus), nodes) in kinds.into_iter().take(MOST_KINDS_LISTED) {
        let parts = [
            cores.map(|cores| count(cores, "core").to_string()),
            gib.map(|gib| format!("{gib} GiB")),
            gpus.map(|gpus| count(gpus, "GPU").to_string()),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        text += &format!("#   {}: {}\n", count(nodes, "node"), parts.join(", "));
    }
    if nodes.is_empty() { "# The scheduler listed no nodes.\n".into() } else { text }
}

fn cores(node: &NodeStatus) -> Option<u32> {
    node.cpus?.checked_div(node.threads_per_core.unwrap_or(1))
}

fn size(size: Bytes) -> String {
    let rounded_down = Bytes(size.0 >> 20 << 20);
    string(&rounded_down.max(Bytes::MIB).for_directive())
}

fn duration(Seconds(seconds): Seconds) -> String {
    let whole = [(3600.0, "h"), (60.0, "m")].into_iter().find(|(unit, _)| seconds % unit == 0.0);
    let (unit, letter) = whole.unwrap_or((1.0, "s"));
    format!("\"{}{letter}\"", seconds / unit)
}

fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.into() } else { string(name) }
}

/// On one line, so that it also serves as a key.
fn string(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04X}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Job;

    use super::*;
    use crate::Config;

    fn cluster(name: &str) -> Described {
        let node = |partition: &str, gib: u32, gpus| NodeStatus {
            partitions: vec![partition.into()],
            cpus: Some(128),
            threads_per_core: Some(2),
            memory: Some(Bytes::GIB.times(gib)),
            gpus: Some(gpus),
            ..NodeStatus::default()
        };
        let partition = |name: &str| Partition {
            name: name.into(),
            max_time: Some(Seconds(5400.0)),
            default_mem_per_cpu: Some(Bytes::MIB.times(500u32)),
            ..Partition::default()
        };
        Described {
            scheduler: Scheduler::Slurm,
            table: FollowConfig { cluster: Some(name.into()), ..FollowConfig::default() },
            nodes: vec![node("all.q", 250, 0), node("all.q", 251, 0), node("\"gpu\"\n", 500, 4)],
            partitions: vec![partition("all.q"), partition("\"gpu\"\n")],
        }
    }

    fn parse(text: &str) -> Config {
        Config::parse(text).unwrap_or_else(|fault| panic!("{}\n{text}", fault.cause))
    }

    #[test]
    fn each_partition_gets_what_its_nodes_share() {
        for clusters in [vec![cluster("a.b")], vec![cluster("other"), cluster("a.b")]] {
            let config = parse(&draft(&clusters));
            let settings = |partition: &str| {
                let (cluster, partition) = (Some("a.b".into()), Some(partition.into()));
                let settings =
                    config.policy.settings(&Job { cluster, partition, ..Job::default() });
                let node = &settings.node;
                (node.cores, node.memory.map(Bytes::gib), node.gpus, settings.limits.max_time)
            };
            assert_eq!(settings("all.q"), (Some(64), Some(250.0), None, Some(Seconds(5400.0))));
            assert_eq!(settings("\"gpu\"\n").2, Some(4));
            assert_eq!(settings("new"), (Some(64), None, None, None));
            assert_eq!(config.follow.len(), clusters.len());
        }
    }

    #[test]
    fn every_suggestion_is_a_setting() {
        let text = draft(&[]);
        assert!(parse(&text).follow.is_empty());
        let is_setting = |line: &&str| line.contains(" = ") || line.starts_with('[');
        let lines =
            text.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
        assert_eq!(parse(&lines.collect::<Vec<_>>().join("\n")).follow.len(), 1);
    }
}
