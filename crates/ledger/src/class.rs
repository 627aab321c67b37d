//! Node classes, and which of them a run was on.

use std::collections::{HashMap, HashSet};

use jiff::civil::Date;
use jobgauge_model::{DEFAULT_CLUSTER, HostList, Job, Text, short_host};
use serde::{Deserialize, Serialize};

use crate::checked::{self, Check};
use crate::rate::{self, Change};
use crate::{Accounting, ClassRate, Rate};

/// Of the nodes that no class names.
pub const DEFAULT_CLASS: &str = "default";

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Ownership {
    #[default]
    Shared,
    /// Bought by a group.
    BuyIn,
}

impl Ownership {
    pub fn id(self) -> &'static str {
        match self {
            Self::Shared => "shared",
            Self::BuyIn => "buy-in",
        }
    }

    pub fn of(is_buy_in: bool) -> Self {
        if is_buy_in { Self::BuyIn } else { Self::Shared }
    }
}

/// An empty list lets everything through.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Class {
    pub name: Text,
    clusters: Vec<Text>,
    partitions: Vec<Text>,
    hosts: Option<Hosts>,
    ownership: Ownership,
    #[serde(deserialize_with = "rate::changes")]
    rates: Vec<Change>,
    #[serde(deserialize_with = "checked::amount")]
    pub core_watts: Option<f64>,
    #[serde(deserialize_with = "checked::amount")]
    pub gpu_watts: Option<f64>,
}

impl Check for Class {
    const MOST: usize = 1000;

    fn check(&self) -> Result<(), String> {
        if self.name.trim().is_empty() { Err("a class needs a name".into()) } else { Ok(()) }
    }
}

impl Class {
    fn takes_queue_of(&self, job: &Job) -> bool {
        let has = |names: &[Text], own: Option<&str>| {
            names.is_empty() || names.iter().any(|name| Some(name.as_str()) == own)
        };
        has(&self.clusters, job.cluster.as_deref().or(Some(DEFAULT_CLUSTER)))
            && has(&self.partitions, job.partition.as_deref())
    }

    fn takes(&self, host: Option<&str>) -> bool {
        self.hosts.as_ref().is_none_or(|hosts| host.is_some_and(|host| hosts.contain(host)))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "HostList")]
struct Hosts {
    names: HashSet<Text>,
    /// Of the names that end in a star.
    stems: Vec<Text>,
}

impl From<HostList> for Hosts {
    fn from(list: HostList) -> Self {
        let mut hosts = Self::default();
        for name in list.names() {
            match short_host(&name).strip_suffix('*') {
                Some(stem) => hosts.stems.push(stem.into()),
                None => hosts.names.extend([Text::from(short_host(&name))]),
            }
        }
        hosts
    }
}

impl Hosts {
    fn contain(&self, host: &str) -> bool {
        let host = short_host(host);
        self.names.contains(host) || self.stems.iter().any(|stem| host.starts_with(stem.as_str()))
    }
}

/// The part of a run that was on one class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    pub class: Text,
    pub ownership: Ownership,
    /// Of its cores where those of each node are known, and otherwise of its nodes.
    pub share: f64,
}

impl Accounting {
    /// Each node is of the first class that fits it. The largest part comes first.
    pub(crate) fn parts(&self, job: &Job) -> Vec<Part> {
        let classes: Vec<_> = self.classes.iter().filter(|own| own.takes_queue_of(job)).collect();
        let position = |host: Option<&str>| classes.iter().take_while(|c| !c.takes(host)).count();
        let mut nodes = vec![0u64; classes.len() + 1];
        match job.hosts.as_ref().filter(|_| classes.iter().any(|class| class.hosts.is_some())) {
            Some(hosts) => {
                let cores = job.used.nodes.iter().filter_map(|node| {
                    Some((short_host(&node.host), node.cpus.filter(|cpus| *cpus > 0)?))
                });
                let cores: HashMap<_, _> = cores.collect();
                let is_known = hosts.names().all(|host| cores.contains_key(short_host(&host)));
                for host in hosts.names() {
                    let size = cores.get(short_host(&host)).filter(|_| is_known);
                    nodes[position(Some(&host))] += size.map_or(1, |cores| u64::from(*cores));
                }
            }
            None => nodes[position(None)] = 1,
        }
        let all = nodes.iter().sum::<u64>() as f64;
        let part = |(position, nodes): (usize, u64)| Part {
            class: classes.get(position).map_or(DEFAULT_CLASS.into(), |class| class.name.clone()),
            ownership: classes.get(position).map(|class| class.ownership).unwrap_or_default(),
            share: nodes as f64 / all,
        };
        let mut parts: Vec<_> =
            nodes.into_iter().enumerate().filter(|(_, nodes)| *nodes > 0).map(part).collect();
        parts.sort_by(|a, b| b.share.total_cmp(&a.share));
        parts
    }

    pub(crate) fn class(&self, name: &str) -> Option<&Class> {
        self.classes.iter().find(|class| class.name == name)
    }

    /// The class's rates, laid over the site's.
    pub(crate) fn rate(&self, class: &str, day: Option<Date>) -> Rate {
        let own = self.class(class).map_or(&[][..], |class| &class.rates);
        Rate::default().after(&self.rates, day).after(own, day)
    }

    /// Of each class that nodes can be in.
    pub(crate) fn rates_on(&self, day: Date) -> Vec<ClassRate> {
        let takes_all =
            |c: &Class| c.clusters.is_empty() && c.partitions.is_empty() && c.hosts.is_none();
        let rest =
            (!self.classes.iter().any(takes_all)).then_some((DEFAULT_CLASS, Ownership::Shared));
        let classes = self.classes.iter().map(|class| (class.name.as_str(), class.ownership));
        let rate = |(class, ownership): (&str, _)| ClassRate {
            class: class.into(),
            ownership,
            rate: self.rate(class, Some(day)),
        };
        classes.chain(rest).map(rate).collect()
    }
}

#[test]
fn each_node_is_of_the_first_class_that_fits() {
    let accounting = crate::testing::accounting(
        "class = [
            { name = 'gpu', partitions = ['gpu'], clusters = ['alpha'] },
            { name = 'bought', hosts = 'n[3-9].example.org,phys*', ownership = 'buy-in' },
        ]",
    );
    let parts = |hosts: &str, partition: &str| {
        let (hosts, partition) = (HostList::parse(hosts).ok(), Some(partition.into()));
        let job = Job { hosts, partition, cluster: Some("alpha".into()), ..Job::default() };
        let parts = accounting.parts(&job).into_iter();
        parts.map(|p| format!("{} {} {}", p.class, p.ownership.id(), p.share)).collect::<Vec<_>>()
    };
    assert_eq!(parts("n3", "gpu"), ["gpu shared 1"]);
    assert_eq!(parts("n[2-4],phys7.lan", "batch"), ["bought buy-in 0.75", "default shared 0.25"]);
    assert_eq!(parts("", "batch"), ["default shared 1"]);
}
