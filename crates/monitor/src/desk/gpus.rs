//! Whether all of a running job's GPUs have stood idle, with nothing left to guesswork.

use jiff::Timestamp;
use jobgauge_model::{Describes, Metric, Millis, Scope, Text, Track};
use jobgauge_store::{JobSeries, Run, Selection};

use crate::nodes::{has_whole_nodes, hosts_of};
use crate::{Monitor, Result};

/// Rarer samples say too little about the time between them.
const LONGEST_STEP: Millis = 5 * 60_000;
/// A job's first figure comes two steps after its start, and the newest is still on its way.
const STEPS_AT_AN_EDGE: Millis = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuUse {
    /// Every sample of every GPU is zero, and none is missing.
    Idle,
    Worked,
    Unknown(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Unmeasured,
    Gap,
    Stale,
}

/// The GPUs that must have samples.
struct Expected {
    gpus: u32,
    hosts: Vec<Text>,
    on_each_host: u32,
}

impl Monitor {
    /// From then until now.
    pub(super) fn gpu_use(&self, run: &Run, from: Timestamp, now: Timestamp) -> Result<GpuUse> {
        let job = &run.evidence.job;
        let Some(gpus @ 1..) = job.allocated.gpus.filter(|_| !job.request.gpu_slices) else {
            return Ok(GpuUse::Unknown(Doubt::Unmeasured));
        };
        let (from, to) = (from.as_millisecond(), now.as_millisecond());
        // By scope alone, since collectors have names of their own for the metric.
        let scopes = vec![Scope::Accelerator];
        let selection = Selection { scopes, from: Some(from), ..Selection::default() };
        let JobSeries { mut tracks, snapshots } = self.sampled(run, &selection, now)?;
        tracks.retain(|track| {
            track.describes == Describes::Job && track.channel.metric() == Metric::GpuBusy
        });
        // A collector does not say which of a whole node's GPUs are the job's.
        let node = run.evidence.node.as_deref();
        let of_whole_node = node
            .and_then(|node| node.gpus)
            .filter(|_| snapshots.is_empty() && has_whole_nodes(job, node));
        let hosts = hosts_of(job).collect();
        let expected = Expected { gpus, hosts, on_each_host: of_whole_node.unwrap_or(1) };
        Ok(gpu_use(&tracks, &expected, from, to))
    }
}

fn gpu_use(tracks: &[Track], expected: &Expected, from: Millis, to: Millis) -> GpuUse {
    if tracks.iter().flat_map(Track::points).any(|(_, busy)| busy != 0.0) {
        return GpuUse::Worked;
    }
    let mut devices: Vec<_> = tracks.iter().map(|track| (&track.host, &track.channel.id)).collect();
    devices.sort_unstable();
    devices.dedup();
    let seen_on = |host: &Text| devices.iter().filter(|(on, _)| *on == host).count();
    let misses_some = devices.len() < expected.gpus as usize
        || expected.hosts.iter().any(|host| seen_on(host) < expected.on_each_host as usize);
    let unmeasured = misses_some.then_some(Doubt::Unmeasured);
    let doubt = unmeasured.or_else(|| tracks.iter().find_map(|track| doubt(track, from, to)));
    doubt.map_or(GpuUse::Idle, GpuUse::Unknown)
}

fn doubt(track: &Track, from: Millis, to: Millis) -> Option<Doubt> {
    let times: Vec<_> = track.points().map(|(at, _)| at).collect();
    let step = track.usual_step().filter(|step| *step <= LONGEST_STEP);
    let (Some(step), [first, .., last]) = (step, &times[..]) else {
        return Some(Doubt::Unmeasured);
    };
    let misses_one = |pair: &[Millis]| (pair[1] - pair[0]) * 4 > step * 7;
    if first - from > step * STEPS_AT_AN_EDGE || times.windows(2).any(misses_one) {
        return Some(Doubt::Gap);
    }
    (to - last > step * STEPS_AT_AN_EDGE).then_some(Doubt::Stale)
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Channel, Points};

    use super::*;

    /// A character a minute: `.` is idle, `#` busy and a space unmeasured.
    fn judged(gpus: u32, sketches: &[&str]) -> GpuUse {
        judged_against(&Expected { gpus, hosts: vec!["g1".into()], on_each_host: 1 }, sketches)
    }

    fn judged_against(expected: &Expected, sketches: &[&str]) -> GpuUse {
        let track = |(id, sketch): (usize, &&str)| {
            let samples = sketch.chars().zip(0..).filter(|(sign, _)| *sign != ' ');
            let points = samples.map(|(sign, at)| (at * 60_000, f64::from(sign == '#') / 100.0));
            let channel =
                Channel::of(&Metric::GpuBusy, Scope::Accelerator, Some(id.to_string().into()));
            Track::new("g1".into(), Describes::Job, Points { channel, points: points.collect() })
        };
        let tracks: Vec<_> = sketches.iter().enumerate().map(track).collect();
        gpu_use(&tracks, expected, 0, 12 * 60_000)
    }

    #[test]
    fn idle_is_every_sample_of_every_gpu() {
        assert_eq!(judged(2, &["............", "  ........  ."]), GpuUse::Unknown(Doubt::Gap));
        assert_eq!(judged(2, &["............", "  .........."]), GpuUse::Idle);
        assert_eq!(judged(2, &["............", ".....#......"]), GpuUse::Worked);
    }

    #[test]
    fn the_right_number_of_gpus_need_not_be_the_right_ones() {
        let two_hosts =
            Expected { gpus: 2, hosts: vec!["g1".into(), "g2".into()], on_each_host: 1 };
        let whole_node = Expected { gpus: 1, hosts: vec!["g1".into()], on_each_host: 3 };
        for expected in [two_hosts, whole_node] {
            let found = judged_against(&expected, &["............"; 2]);
            assert_eq!(found, GpuUse::Unknown(Doubt::Unmeasured));
        }
    }

    #[test]
    fn what_was_not_seen_is_not_idle() {
        for (gpus, sketches, doubt) in [
            (1, &[][..], Doubt::Unmeasured),
            (2, &["............"], Doubt::Unmeasured),
            (1, &["           ."], Doubt::Unmeasured),
            (1, &[".          ."], Doubt::Unmeasured),
            (1, &["..... ......"], Doubt::Gap),
            (1, &["     ......."], Doubt::Gap),
            (1, &["........    "], Doubt::Stale),
        ] {
            assert_eq!(judged(gpus, sketches), GpuUse::Unknown(doubt), "{sketches:?}");
        }
    }
}
