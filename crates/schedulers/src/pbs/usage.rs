//! What a job used: `resources_used`, and Torque's figures for each task.

use std::collections::BTreeMap;
use std::ops::Add;

use jobgauge_model::{Bytes, Energy, MemKind, NodeUsage, Seconds, Usage};

use super::attributes::{Attributes, BadRecord, Field, size};

pub fn usage(attributes: &Attributes) -> Result<Usage, BadRecord> {
    let energy = |name| {
        attributes
            .parsed(name, "a number", |value| value.parse().ok().filter(|n: &f64| n.is_finite()))
    };
    let in_kilowatt_hours = energy("resources_used.energy")?.map(|kwh| kwh * Energy::JOULES_A_KWH);
    // Only a Torque built with cgroups lists tasks, and it reports the cgroup's peak.
    let has_cgroups = task_usage(attributes).next().is_some();
    Ok(Usage {
        cpu: attributes.parsed("resources_used.cput", "a duration", measured_time)?,
        mem_peak: attributes
            .parsed("resources_used.mem", "a size", measured_size)?
            .and_then(Bytes::nonzero),
        mem_kind: if has_cgroups { MemKind::WithCache } else { MemKind::Resident },
        energy_joules: energy("resources_used.energy_used")?
            .or(in_kilowatt_hours)
            .filter(|j| *j > 0.0),
        nodes: nodes(attributes)?,
        ..Usage::default()
    })
}

pub fn walltime(attributes: &Attributes) -> Field<Seconds> {
    attributes.parsed("resources_used.walltime", "a duration", measured_time)
}

/// PBS writes seconds or `HH:MM:SS`. Anything between is a value cut short, not minutes.
fn measured_time(text: &str) -> Option<Seconds> {
    let is_whole = text.split_once(':').is_none_or(|(_, rest)| rest.len() >= "MM:SS".len());
    Seconds::parse_clock(text).filter(|_| is_whole)
}

/// PBS always writes the unit, so a bare number has lost its end.
fn measured_size(text: &str) -> Option<Bytes> {
    size(text).filter(|size| size.0 == 0 || text.ends_with(char::is_alphabetic))
}

/// The last part of each name like `req_information.task_usage.0.task.1.host`, with its value.
fn task_usage<'a>(attributes: &Attributes<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    attributes.iter().filter_map(|(name, value)| {
        Some((name.strip_prefix("req_information.task_usage")?.rsplit('.').next()?, value))
    })
}

/// Empty unless some task was measured. Torque prints a task's host last.
fn nodes(attributes: &Attributes) -> Result<Vec<NodeUsage>, BadRecord> {
    let (mut nodes, mut task) = (Vec::<NodeUsage>::new(), NodeUsage::default());
    let mut places = BTreeMap::new();
    for (name, value) in task_usage(attributes) {
        let garbled = || BadRecord::value(name, value, "a task's usage");
        match name {
            "cpu_time_used" => task.cpu = Some(measured_time(value).ok_or_else(garbled)?),
            "memory_used" => task.mem_peak = Some(size(value).ok_or_else(garbled)?),
            "threads" => task.cpus = value.parse().ok(),
            "host" => {
                let place = *places.entry(value).or_insert_with(|| {
                    nodes.push(NodeUsage { host: value.into(), ..NodeUsage::default() });
                    nodes.len() - 1
                });
                let (node, task) = (&mut nodes[place], std::mem::take(&mut task));
                node.cpus = node.cpus.into_iter().chain(task.cpus).reduce(u32::saturating_add);
                node.cpu = node.cpu.into_iter().chain(task.cpu).reduce(Add::add);
                node.mem_peak = node.mem_peak.into_iter().chain(task.mem_peak).reduce(Add::add);
            }
            _ => {}
        }
    }
    let is_measured = nodes.iter().any(|node| node.cpu.is_some() || node.mem_peak.is_some());
    Ok(if is_measured { nodes } else { Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn used(pairs: &[(&str, &str)]) -> Result<Usage, BadRecord> {
        usage(&pairs.iter().copied().collect())
    }

    #[test]
    fn tasks_are_summed_by_node() {
        let used = used(&[
            ("req_information.task_usage.0.task.0.cpu_time_used", "100"),
            ("req_information.task_usage.0.task.0.memory_used", "1024kb"),
            ("req_information.task_usage.0.task.0.host", "b"),
            ("req_information.task_usage.0.task.1.host", "a"),
            ("req_information.task_usage.1.task.0.cpu_time_used", "20"),
            ("req_information.task_usage.1.task.0.host", "b"),
        ])
        .unwrap();
        let nodes: Vec<_> = used.nodes.iter().map(|n| (&*n.host, n.cpu, n.mem_peak)).collect();
        assert_eq!(nodes, [("b", Some(Seconds(120.0)), Some(Bytes::MIB)), ("a", None, None)]);
        assert_eq!(used.mem_kind, MemKind::WithCache);
    }

    #[test]
    fn energy_is_in_joules_and_zero_is_unmeasured() {
        let joules = |name, value| used(&[(name, value)]).unwrap().energy_joules;
        assert_eq!(joules("resources_used.energy", "0.5"), Some(1.8e6));
        assert_eq!(joules("resources_used.energy_used", "900"), Some(900.0));
        assert_eq!(joules("resources_used.energy_used", "0"), None);
    }

    #[test]
    fn a_value_cut_short_is_not_a_smaller_one() {
        for pair in [("resources_used.cput", "31:12"), ("resources_used.mem", "12100")] {
            assert!(used(&[pair]).is_err(), "{pair:?}");
        }
    }
}
