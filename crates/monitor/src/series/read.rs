//! Reads the samples of many nodes over a long time, in bounded memory.

use std::collections::BTreeMap;

use jobgauge_clustercockpit::mean_part;
use jobgauge_model::{Channel, Millis, Points, Scope, Text};
use jobgauge_store::{Samples, Selection, Subject};

use crate::Result;

const DAY: Millis = 86_400_000;
/// For each metric, shared between the nodes. It bounds the memory and the archive of one run.
const MOST_VALUES: usize = 200_000;
const LEAST_VALUES_A_NODE: usize = 1000;
const MOST_VALUES_A_CORE: usize = 5000;
/// Wider jobs keep no series by core.
const MOST_NODES_BY_CORE: usize = 8;

/// The nodes of one run, between two instants.
pub struct Reader<'a> {
    pub samples: &'a Samples,
    pub cluster: &'a str,
    pub hosts: &'a [Text],
    pub from: Millis,
    pub to: Millis,
}

type ByChannel = BTreeMap<Channel, Vec<(Millis, f64)>>;

impl Reader<'_> {
    /// For each host, the series of the job on it or, with none, of the node.
    pub fn read(&self, job: Option<&str>, selection: &Selection) -> Result<Vec<Vec<Points>>> {
        let mut hosts = vec![ByChannel::new(); self.hosts.len()];
        if self.hosts.len() <= MOST_NODES_BY_CORE {
            self.add(job, selection, |series| series, &mut hosts)?;
        } else {
            let (fine, coarse) = Scope::ALL.into_iter().partition(|scope| is_by_core(*scope));
            self.add(
                job,
                &Selection { scopes: coarse, ..selection.clone() },
                |series| series,
                &mut hosts,
            )?;
            let mut by_core = Selection { scopes: fine, ..selection.clone() };
            by_core.names = self.only_by_core(job, &by_core, &hosts[0])?;
            if !by_core.names.is_empty() {
                self.add(job, &by_core, means_of_cores, &mut hosts)?;
            }
        }
        let series = |(channel, mut points): (Channel, Vec<(Millis, f64)>)| {
            // A bin can lie across two days.
            points.dedup_by_key(|(at, _)| *at);
            Points { channel, points }
        };
        Ok(hosts.into_iter().map(|host| host.into_iter().map(series).collect()).collect())
    }

    /// A day at a time, each thinned before the next is read.
    fn add(
        &self,
        job: Option<&str>,
        selection: &Selection,
        convert: fn(Vec<Points>) -> Vec<Points>,
        hosts: &mut [ByChannel],
    ) -> Result<()> {
        let by_node = (MOST_VALUES / self.hosts.len().max(1)).max(LEAST_VALUES_A_NODE);
        for from in (self.from..=self.to).step_by(DAY as usize) {
            let to = self.to.min(from + DAY - 1);
            let day = Selection { from: Some(from), to: Some(to), ..selection.clone() };
            let subjects =
                self.hosts.iter().map(|host| Subject { cluster: self.cluster, host, job });
            for (all, read) in hosts.iter_mut().zip(self.samples.read_each(subjects, &day)) {
                for Points { channel, points } in convert(read?) {
                    let most = if is_by_core(channel.scope) { MOST_VALUES_A_CORE } else { by_node };
                    let bin = whole_seconds((self.to - self.from) / most as Millis + 1);
                    let is_dense = points.len() as Millis > (to - from) / bin + 1;
                    all.entry(channel).or_default().extend(if is_dense {
                        thinned(&points, self.from, bin)
                    } else {
                        points
                    });
                }
            }
        }
        Ok(())
    }

    /// The metrics that the first node has by core and no other way, in its first hours.
    fn only_by_core(
        &self,
        job: Option<&str>,
        by_core: &Selection,
        coarse: &ByChannel,
    ) -> Result<Vec<Text>> {
        let (from, to) = (Some(self.from), Some(self.to.min(self.from + DAY / 8)));
        let first = Subject { cluster: self.cluster, host: &self.hosts[0], job };
        let found = self.samples.read(first, &Selection { from, to, ..by_core.clone() })?;
        let mut names: Vec<_> = found.into_iter().map(|series| series.channel.name).collect();
        names.dedup();
        names.retain(|name| coarse.keys().all(|channel| channel.name != *name));
        Ok(names)
    }
}

fn is_by_core(scope: Scope) -> bool {
    matches!(scope, Scope::Core | Scope::Hwthread)
}

/// Whether a metric adds up is not known, so the node gets the mean, named as such.
fn means_of_cores(series: Vec<Points>) -> Vec<Points> {
    let mut metrics = BTreeMap::<Channel, (usize, Vec<_>)>::new();
    for Points { channel, points } in series {
        let (count, all) = metrics.entry(Channel { id: None, part: None, ..channel }).or_default();
        *count += 1;
        all.extend(points);
    }
    let mean = |(channel, (count, mut points)): (Channel, (usize, Vec<(Millis, f64)>))| {
        let part = Some(mean_part(count, channel.scope));
        let channel = Channel { scope: Scope::Node, part, ..channel };
        points.sort_unstable_by_key(|(at, _)| *at);
        // Collectors read the clock anew for each core.
        let instants = points.chunk_by(|a, b| b.0 - a.0 < 500);
        Points { channel, points: instants.map(|instant| (instant[0].0, mean(instant))).collect() }
    };
    metrics.into_iter().map(mean).collect()
}

/// Rounded up, from a second on.
fn whole_seconds(span: Millis) -> Millis {
    if span < 1000 { span } else { (span + 999) / 1000 * 1000 }
}

fn thinned(points: &[(Millis, f64)], from: Millis, bin: Millis) -> Vec<(Millis, f64)> {
    let start = |at: Millis| at - (at - from) % bin;
    points
        .chunk_by(|a, b| start(a.0) == start(b.0))
        .map(|all| (start(all[0].0), mean(all)))
        .collect()
}

fn mean(points: &[(Millis, f64)]) -> f64 {
    points.iter().map(|(_, value)| value / points.len() as f64).sum()
}
