//! Which hardware threads and GPUs of its nodes a job was given, by `start_job`.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::{Describes, Scope, Text, Track, short_host};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MOST_THREADS_A_CORE: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
pub struct Placement {
    version: u32,
    /// Above 1 where cores are listed, as by Slurm's adapter, and each has several threads.
    threads_each: u32,
    hosts: BTreeMap<Text, Share>,
}

/// An entry of `resources`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Share {
    #[serde(default, skip_serializing)]
    hostname: Text,
    hwthreads: Option<BTreeSet<u32>>,
    accelerators: Option<Vec<Text>>,
}

impl Placement {
    pub(crate) fn new(shares: Vec<Share>, cpus: Option<u32>) -> Self {
        let listed = shares.iter().flat_map(|share| &share.hwthreads).map(BTreeSet::len).sum();
        let cpus = cpus.unwrap_or(0) as usize;
        let each = cpus.checked_div(listed).filter(|each| each * listed == cpus);
        let each = each.filter(|each| (1..=MOST_THREADS_A_CORE).contains(each));
        let by_host = |share: Share| (short_host(&share.hostname).into(), share);
        let hosts = shares.into_iter().map(by_host).collect();
        Self { version: VERSION, threads_each: each.unwrap_or(1) as u32, hosts }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|read: &Self| read.version == VERSION)
    }

    pub fn without_hwthreads(mut self) -> Self {
        self.hosts.values_mut().for_each(|share| share.hwthreads = None);
        self
    }

    /// Of a shared node's series by hardware thread and by GPU, keeps the job's and marks them so.
    /// If one that the job was given is not among them, the two sides number them differently, and
    /// all stay the node's.
    pub fn claim(&self, host: &str, tracks: &mut Vec<Track>) {
        let Some(share) = self.hosts.get(host) else { return };
        let on_node = ids_in(tracks, Scope::Hwthread).len() as u32;
        // Linux numbers the first thread of every core, and then the second.
        let cores = on_node / self.threads_each.max(1);
        let siblings = |core: &u32| {
            let core = u64::from(*core);
            (0..self.threads_each).map(move |nth| core + u64::from(nth) * u64::from(cores))
        };
        let hwthreads = share.hwthreads.iter().flatten().flat_map(siblings);
        keep(tracks, Scope::Hwthread, hwthreads.map(|id| id.to_string()).collect());
        let gpus = share.accelerators.iter().flatten();
        keep(tracks, Scope::Accelerator, gpus.map(|id| comparable(id)).collect());
    }
}

fn keep(tracks: &mut Vec<Track>, scope: Scope, own: BTreeSet<String>) {
    if own.is_empty() || !own.is_subset(&ids_in(tracks, scope)) {
        return;
    }
    tracks.retain(|track| id_in(track, scope).is_none_or(|id| own.contains(&id)));
    for track in tracks.iter_mut().filter(|track| id_in(track, scope).is_some()) {
        track.describes = Describes::Job;
    }
}

fn ids_in(tracks: &[Track], scope: Scope) -> BTreeSet<String> {
    tracks.iter().filter_map(|track| id_in(track, scope)).collect()
}

fn id_in(track: &Track, scope: Scope) -> Option<String> {
    track.channel.id.as_deref().filter(|_| track.channel.scope == scope).map(comparable)
}

/// A PCI address comes in either case, and with a domain of four or eight digits.
fn comparable(id: &str) -> String {
    let id = if id.contains(':') { id.trim_start_matches('0') } else { id };
    id.to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Channel, Metric, Points};
    use serde_json::{Value, json};

    use super::*;

    /// The ids that become the job's, and how many series stay.
    fn claimed(share: Value, cpus: u32, scope: Scope, ids: &[&str]) -> (Vec<Text>, usize) {
        let placement = Placement::new(vec![serde_json::from_value(share).unwrap()], Some(cpus));
        let track = |id: &&str| {
            let channel = Channel::of(&Metric::Ipc, scope, Some((*id).into()));
            Track::new(
                "n1".into(),
                Describes::SharedNode,
                Points { channel, points: vec![(0, 1.0)] },
            )
        };
        let mut tracks: Vec<_> = ids.iter().map(track).collect();
        Placement::from_json(&placement.to_json()).unwrap().claim("n1", &mut tracks);
        let own = tracks.iter().filter(|track| track.describes == Describes::Job);
        (own.filter_map(|track| track.channel.id.clone()).collect(), tracks.len())
    }

    #[test]
    fn listed_cores_bring_their_second_threads() {
        let share = || json!({"hostname": "n1.example", "hwthreads": [1]});
        let on = |cpus| claimed(share(), cpus, Scope::Hwthread, &["0", "1", "2", "3"]);
        assert_eq!(on(1), (vec!["1".into()], 1));
        assert_eq!(on(2), (vec!["1".into(), "3".into()], 2));
    }

    #[test]
    fn gpus_are_matched_by_address_and_never_guessed() {
        let share = || json!({"hostname": "n1", "accelerators": ["00000000:3B:00.0"]});
        let among = |ids| claimed(share(), 1, Scope::Accelerator, ids);
        assert_eq!(among(&["0000:1a:00.0", "0000:3b:00.0"]), (vec!["0000:3b:00.0".into()], 1));
        assert_eq!(among(&["0", "1"]), (vec![], 2));
    }
}
