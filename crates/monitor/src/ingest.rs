//! Takes in samples.

use std::collections::BTreeMap;
use std::sync::Mutex;

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Delivery, Millis, Text};

use crate::judge::LATE;
use crate::record::cluster_name;
use crate::{DEFAULT_CLUSTER, Error, Monitor, Result, lock};

/// The rest of a backlog is on its way, and one new verdict is enough.
const REST_OF_BACKLOG: SignedDuration = SignedDuration::from_secs(1);
/// Each new one costs several rows, while all other writes wait.
const MOST_HOSTS_A_WRITE: usize = 50_000;
/// It only spares the catalogue a write, so it may forget.
const MOST_KNOWN_HOSTS: usize = 200_000;

/// The clusters and hosts that the catalogue has been told of.
#[derive(Default)]
pub struct KnownHosts(Mutex<HashSet<(Text, Text)>>);

/// The first and last instant that each cluster's hosts sent.
type Spans = BTreeMap<Text, BTreeMap<Text, (Millis, Millis)>>;

impl Monitor {
    /// Returns once they are on disk. Jobs that they come too late for will be judged again.
    pub fn ingest(&self, deliveries: Vec<Delivery>, now: Timestamp) -> Result<()> {
        self.watched(self.take_in(deliveries, now))
    }

    fn take_in(&self, mut deliveries: Vec<Delivery>, now: Timestamp) -> Result<()> {
        check_host_count(&deliveries)?;
        if deliveries.iter().any(|delivery| delivery.cluster.is_empty()) {
            deliveries = self.sort_into_clusters(deliveries)?;
        }
        // The latest snapshot stands, so one from a clock that is ahead would hide all that follow.
        for node in deliveries.iter_mut().flat_map(|delivery| &mut delivery.nodes) {
            if node.at > (now + LATE).as_millisecond() {
                node.at = now.as_millisecond();
            }
        }
        let spans = spans(&deliveries);
        spans.keys().try_for_each(|cluster| cluster_name(cluster))?;
        self.store.samples.write(deliveries)?;
        let at = |millis| Timestamp::from_millisecond(millis).unwrap_or(now);
        for (cluster, hosts) in &spans {
            self.note_hosts(cluster, hosts.keys())?;
            let late: Vec<_> = (hosts.iter())
                .map(|(host, (first, last))| (host.as_str(), (at(*first), at(*last))))
                .filter(|(_, (first, _))| *first < now - LATE)
                .collect();
            if !late.is_empty() {
                self.store.catalogue.mark_due_on(cluster, &late, now + REST_OF_BACKLOG)?;
            }
        }
        Ok(())
    }

    /// What names no cluster belongs to the one that has its host, or else to the only one that
    /// has a scheduler.
    fn sort_into_clusters(&self, deliveries: Vec<Delivery>) -> Result<Vec<Delivery>> {
        let (unnamed, mut named): (Vec<_>, Vec<_>) =
            deliveries.into_iter().partition(|delivery| delivery.cluster.is_empty());
        let mut by_host = BTreeMap::<Text, Delivery>::new();
        for Delivery { frames, nodes, jobs, .. } in unnamed {
            for frame in frames {
                by_host.entry(frame.host.clone()).or_default().frames.push(frame);
            }
            for node in nodes {
                by_host.entry(node.host.clone()).or_default().nodes.push(node);
            }
            for job in jobs {
                by_host.entry(job.host.clone()).or_default().jobs.push(job);
            }
        }
        let clusters = self.store.catalogue.clusters()?;
        let followed: Vec<_> =
            clusters.iter().filter(|cluster| cluster.scheduler.is_some()).collect();
        for (host, delivery) in by_host {
            let with_host = self.store.catalogue.clusters_with(&host)?;
            let listed = with_host.into_iter().find(|cluster| cluster != DEFAULT_CLUSTER);
            let cluster = listed.unwrap_or_else(|| match followed[..] {
                [only] => only.name.clone(),
                _ => DEFAULT_CLUSTER.into(),
            });
            named.push(Delivery { cluster, ..delivery });
        }
        Ok(named)
    }

    pub(crate) fn note_hosts<'a>(
        &self,
        cluster: &Text,
        hosts: impl Iterator<Item = &'a Text>,
    ) -> Result<()> {
        let known = || lock(&self.known_hosts.0);
        let mut new: Vec<_> = hosts.map(|host| (cluster.clone(), host.clone())).collect();
        new.retain(|host| !known().contains(host));
        if new.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = new.iter().map(|(_, host)| host.as_str()).collect();
        self.store.catalogue.note_hosts(cluster, &names)?;
        let mut known = known();
        if known.len() > MOST_KNOWN_HOSTS {
            known.clear();
        }
        known.extend(new);
        Ok(())
    }
}

fn check_host_count(deliveries: &[Delivery]) -> Result<()> {
    let mut hosts = HashSet::default();
    for Delivery { cluster, frames, nodes, jobs } in deliveries {
        hosts.extend(frames.iter().map(|frame| (cluster, &frame.host)));
        hosts.extend(nodes.iter().map(|node| (cluster, &node.host)));
        hosts.extend(jobs.iter().map(|job| (cluster, &job.host)));
    }
    if hosts.len() > MOST_HOSTS_A_WRITE {
        return Err(Error::Refused(format!(
            "one write has more than {MOST_HOSTS_A_WRITE} hosts; send it in parts"
        )));
    }
    Ok(())
}

fn spans(deliveries: &[Delivery]) -> Spans {
    let mut spans = Spans::new();
    for delivery in deliveries {
        let hosts = spans.entry(delivery.cluster.clone()).or_default();
        let frames = delivery.frames.iter().map(|frame| (&frame.host, frame.at));
        let jobs = delivery.jobs.iter().map(|job| (&job.host, job.at));
        for (host, at) in frames.chain(jobs).filter(|(host, _)| !host.is_empty()) {
            let (first, last) = hosts.entry(host.clone()).or_insert((at, at));
            (*first, *last) = (at.min(*first), at.max(*last));
        }
    }
    spans
}
