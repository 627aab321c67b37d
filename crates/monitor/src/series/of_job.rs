//! Cuts one run's series out of its nodes' samples.

use foldhash::HashSet;
use jiff::Timestamp;
use jobgauge_model::{Channel, Describes, JobSnapshot, Metric, Millis, Points, Scope, Text, Track};
use jobgauge_store::{JobSeries, Run, Selection, Subject};

use super::read::Reader;
use super::{topology, with_parts};
use crate::judge::is_followed_now;
use crate::nodes::{cluster_of, has_whole_nodes, hosts_of};
use crate::{Monitor, Result};

/// Schedulers cut times to whole seconds.
const ROUNDING: Millis = 1000;
/// Busy cores that a node's own daemons can account for.
const QUIET_NODE: f64 = 0.5;

/// What an agent measures for each job. Its node's figures of these are never the job's.
const BY_JOB: [Metric; 2] = [Metric::CpuBusy, Metric::MemUsed];

impl Monitor {
    pub(crate) fn sampled(
        &self,
        run: &Run,
        selection: &Selection,
        now: Timestamp,
    ) -> Result<JobSeries> {
        self.minding_damage(run, || self.cut_out(run, selection, now))
    }

    fn cut_out(&self, run: &Run, selection: &Selection, now: Timestamp) -> Result<JobSeries> {
        let job = &run.record;
        let Some(start) = job.start.filter(|_| job.has_run()).map(|at| at.as_millisecond()) else {
            return Ok(JobSeries::default());
        };
        let end = match job.end.filter(|_| !job.state.is_active()) {
            Some(end) => end.as_millisecond() + ROUNDING - 1,
            None if is_followed_now(run) => now.as_millisecond(),
            None => start.saturating_add(job.elapsed.map_or(0, |ran| (ran.0 * 1e3) as Millis)),
        };
        let (samples, cluster, id) = (&self.store.samples, cluster_of(job), job.id_on_node());
        let sampled = samples.span()?.filter(|(first, last)| end >= *first && start <= *last);
        let Some((first, last)) = sampled else { return Ok(JobSeries::default()) };
        let hosts: Vec<_> = hosts_of(job).collect();
        let mut snapshots = samples.job_snapshots(cluster, &id, start, end + ROUNDING)?;
        snapshots.retain(|snapshot| hosts.contains(&snapshot.host));

        let from = selection.from.unwrap_or(start).max(start).max(first);
        let to = selection.to.unwrap_or(end).min(end).min(last);
        let is_whole = has_whole_nodes(job, run.evidence.node.as_deref());
        let placement = if is_whole || !snapshots.is_empty() { None } else { self.placement(job)? };
        let (mut tracks, mut own_names) = (Vec::new(), HashSet::default());
        let (reader, reading) =
            (Reader { samples, cluster, hosts: &hosts, from, to }, with_parts(selection));
        let readings =
            reader.read(Some(&id), &reading)?.into_iter().zip(reader.read(None, &reading)?);
        for (host, (mut own, node)) in hosts.iter().zip(readings) {
            let agent = samples.node_snapshot(cluster, host, end)?;
            if agent.is_some() && !snapshots.is_empty() {
                add_absences(&mut own, &node, || self.was_quiet(cluster, host, start, end));
            }
            own_names.extend(
                own.iter().map(|points| (points.channel.name.clone(), points.channel.scope)),
            );
            let snapshot = snapshots.iter().find(|snapshot| snapshot.host == *host);
            let mut here = of_node(host, node, snapshot, is_whole, agent.is_some());
            if let Some(placement) = &placement {
                placement.claim(host, &mut here);
            }
            topology::add_cores_and_sockets(&mut here, &agent.unwrap_or_default().hwthreads);
            let own = own
                .into_iter()
                .map(|points| (true, Track::new(host.clone(), Describes::Job, points)));
            tracks.extend(own.chain(here.into_iter().map(|track| (false, track))));
        }
        tracks.retain(|(is_own, Track { channel, .. })| {
            selection.includes(channel)
                && (*is_own || !own_names.contains(&(channel.name.clone(), channel.scope)))
        });
        Ok(JobSeries { tracks: tracks.into_iter().map(|(_, track)| track).collect(), snapshots })
    }

    fn was_quiet(&self, cluster: &str, host: &str, from: Millis, to: Millis) -> bool {
        let (names, scopes) = (vec![Metric::CpuBusy.id().into()], vec![Scope::Node]);
        let selection = Selection { names, scopes, from: Some(from), to: Some(to) };
        let read = self.store.samples.read(Subject { cluster, host, job: None }, &selection);
        read.unwrap_or_default().first().is_some_and(|Points { points, .. }| {
            points.iter().map(|(_, busy)| busy).sum::<f64>() < QUIET_NODE * points.len() as f64
        })
    }
}

/// A node's series, with only the job's hardware threads where it was bound to some.
fn of_node(
    host: &Text,
    node: Vec<Points>,
    job: Option<&JobSnapshot>,
    is_whole: bool,
    has_agent: bool,
) -> Vec<Track> {
    let bound_to = job.and_then(|job| job.hwthreads.as_ref());
    let track = |points: Points| {
        let channel = &points.channel;
        let is_own = match topology::hwthread_of(channel).zip(bound_to) {
            Some((hwthread, own)) => own.contains(&hwthread).then_some(true)?,
            None => is_whole && !(has_agent && is_measured_by_job(channel)),
        };
        Some(Track::new(
            host.clone(),
            if is_own { Describes::Job } else { Describes::SharedNode },
            points,
        ))
    };
    node.into_iter().filter_map(track).collect()
}

fn is_measured_by_job(channel: &Channel) -> bool {
    channel.scope == Scope::Node && BY_JOB.contains(&channel.metric())
}

/// While a node's agent was sampling and saw no process of the job, the job used nothing there.
/// If it never saw one on a node that was busy, that may have been ranks started through ssh.
fn add_absences(own: &mut Vec<Points>, node: &[Points], was_quiet: impl FnOnce() -> bool) {
    if own.is_empty() && !was_quiet() {
        return;
    }
    for Points { channel, points: ticks } in
        node.iter().filter(|node| is_measured_by_job(&node.channel))
    {
        let position = own.iter().position(|own| own.channel == *channel);
        let mut points =
            position.map(|position| own.swap_remove(position).points).unwrap_or_default();
        let seen_between = |from: Millis, to: Millis| {
            points
                .get(points.partition_point(|(at, _)| *at < from))
                .is_some_and(|(at, _)| *at <= to)
        };
        // A rate takes two samples, so a job's first comes up to two ticks after its start.
        let near = |tick: usize| {
            (ticks[tick.saturating_sub(2)].0, ticks[(tick + 2).min(ticks.len() - 1)].0)
        };
        let absent = (0..ticks.len())
            .filter(|tick| !seen_between(near(*tick).0 - ROUNDING, near(*tick).1 + ROUNDING));
        let zeros: Vec<_> = absent.map(|tick| (ticks[tick].0, 0.0)).collect();
        points.extend(zeros);
        points.sort_unstable_by_key(|(at, _)| *at);
        own.push(Points { channel: channel.clone(), points });
    }
}
