//! Where a job ran and what it was given there: `exec_host`, `exec_vnode` and `exec_gpus`.

use jobgauge_model::{HostList, NodeUsage, Resources, short_host};

use super::attributes::{Attributes, BadRecord, size};
use super::layout::Group;

#[derive(Debug, Default)]
pub struct Placement {
    pub hosts: Option<HostList>,
    pub given: Resources,
    /// Each node with its cores, where they differ.
    pub uneven: Vec<NodeUsage>,
}

pub fn placement(attributes: &Attributes) -> Result<Placement, BadRecord> {
    let slots_in = |name| attributes.parsed(name, "a list such as n1/0-7+n2/0*8", slots);
    let (entries, cpus) = slots_in("exec_host")?.unzip();
    let each = entries.as_deref().map(by_host);
    let hosts = each.as_ref().map(|each| Vec::from_iter(each.iter().map(|(host, _)| *host)));
    let each = each.filter(|each| each.iter().any(|(_, cpus)| *cpus != each[0].1));
    let node = |(host, cpus): (&str, u32)| NodeUsage {
        host: short_host(host).into(),
        cpus: Some(cpus),
        ..NodeUsage::default()
    };
    let in_slots = Resources {
        nodes: hosts.as_ref().and_then(|hosts| hosts.len().try_into().ok()),
        cpus: cpus.filter(|cpus| *cpus > 0),
        gpus: slots_in("exec_gpus")?.map(|(_, gpus)| gpus),
        ..Resources::default()
    };
    let in_vnodes = attributes.parsed("exec_vnode", "a list such as (n1:ncpus=8)", vnodes)?;
    Ok(Placement {
        hosts: hosts.and_then(HostList::from_names),
        given: in_vnodes.unwrap_or_default().or(in_slots),
        uneven: each.into_iter().flatten().map(node).collect(),
    })
}

/// A host and its slots.
type Entry<'a> = (&'a str, u32);

/// Each host once, in the order of its first entry.
fn by_host<'a>(entries: &[Entry<'a>]) -> Vec<Entry<'a>> {
    let mut sums = foldhash::HashMap::<&str, u32>::default();
    entries.iter().for_each(|(host, slots)| *sums.entry(*host).or_default() += slots);
    entries.iter().filter_map(|(host, _)| Some((*host, sums.remove(host)?))).collect()
}

/// Each entry, and the number of all slots. Torque writes `n/0+n/1` or `n/0-3,8`; in
/// PBS Pro's `n/2*8` the 2 only numbers the jobs on that host.
fn slots(list: &str) -> Option<(Vec<Entry<'_>>, u32)> {
    let (mut hosts, mut total) = (Vec::new(), 0u32);
    for entry in list.split('+') {
        let (host, slots) = entry.rsplit_once('/').filter(|(host, _)| !host.is_empty())?;
        let count = match slots.split_once('*') {
            Some((_, count)) => count.parse().ok()?,
            None => {
                slots.split(',').try_fold(0u32, |sum, range| sum.checked_add(length(range)?))?
            }
        };
        total = total.checked_add(count)?;
        hosts.push((host, count));
    }
    Some((hosts, total))
}

fn length(range: &str) -> Option<u32> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
}

/// Sums `(a[0]:ncpus=4:mem=1gb+a[1]:ncpus=4)+(b:ncpus=8)`.
fn vnodes(list: &str) -> Option<Resources> {
    if list.starts_with('(') != list.ends_with(')') {
        return None;
    }
    let mut sum = Resources::default();
    for vnode in list.split('+').map(|vnode| Group(vnode.trim_matches(['(', ')']))) {
        for (name, total) in [("ncpus", &mut sum.cpus), ("ngpus", &mut sum.gpus)] {
            if let Some(count) = vnode.get(name) {
                *total = Some(total.unwrap_or(0).checked_add(count.parse().ok()?)?);
            }
        }
        if let Some(mem) = vnode.get("mem") {
            sum.mem = Some(sum.mem.unwrap_or_default() + size(mem)?);
        }
    }
    Some(sum)
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;

    use super::*;

    fn placed(pairs: &[(&str, &str)]) -> Result<Placement, BadRecord> {
        placement(&pairs.iter().copied().collect())
    }

    #[test]
    fn every_spelling_of_exec_host_counts_alike() {
        for list in ["a/1+a/0+b/5+a/2+b/6", "a/0-1,7+b/2-3", "a/0*2+b/9*2+a/1"] {
            let Placement { hosts, given, .. } = placed(&[("exec_host", list)]).unwrap();
            assert_eq!((given.nodes, given.cpus), (Some(2), Some(5)), "{list}");
            assert_eq!(hosts.unwrap().to_string(), "a,b");
        }
    }

    #[test]
    fn vnodes_tell_what_exec_host_leaves_out() {
        let vnodes = "(g[0]:mem=1024kb:ngpus=2:ncpus=24+g[1]:ngpus=2:ncpus=24)";
        let given = placed(&[("exec_host", "g/0*0"), ("exec_vnode", vnodes)]).unwrap().given;
        let figures = (given.nodes, given.cpus, given.gpus, given.mem);
        assert_eq!(figures, (Some(1), Some(48), Some(4), Some(Bytes::MIB)));
    }

    #[test]
    fn a_garbled_list_is_refused() {
        for list in ["a/0+b", "a/3-1", "a/0*x", "/0", "a/0-4294967295"] {
            assert!(placed(&[("exec_host", list)]).is_err(), "{list}");
        }
    }
}
