//! Between tracks, which have a time of day, and timelines, which begin with their job.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::{
    Channel, Describes, Metric, Millis, Scope, Seconds, Series, Text, Timeline, Track, text,
};

const MOST_STEPS: Millis = 200_000;

/// Tracks as timelines that begin at `start`.
pub fn timelines(tracks: &[Track], start: Millis) -> Vec<Timeline> {
    let mut groups = BTreeMap::<(Metric, Scope), Vec<&Track>>::new();
    for track in tracks {
        groups.entry((track.channel.metric(), track.channel.scope)).or_default().push(track);
    }
    // An archive may still hold the other jobs' cores, from before it was known which were whose.
    for tracks in groups.iter_mut().filter(|((_, scope), _)| *scope != Scope::Node).map(|it| it.1) {
        let is_own = |track: &&Track| track.describes == Describes::Job;
        let claimed: BTreeSet<_> =
            tracks.iter().copied().filter(is_own).map(|it| &it.host).collect();
        tracks.retain(|track| is_own(track) || !claimed.contains(&track.host));
    }
    // Without SMT they are the same series under other numbers.
    let count = |scope| groups.get(&(Metric::CpuBusy, scope)).map(Vec::len);
    if count(Scope::Core) == count(Scope::Hwthread) {
        groups.remove(&(Metric::CpuBusy, Scope::Hwthread));
    }
    groups
        .into_iter()
        .map(|((metric, scope), tracks)| timeline(metric, scope, &tracks, start))
        .collect()
}

fn timeline(metric: Metric, scope: Scope, tracks: &[&Track], start: Millis) -> Timeline {
    let mut steps: Vec<_> = tracks.iter().filter_map(|track| step_of(track)).collect();
    steps.sort_unstable();
    let span = tracks.iter().map(|track| track.end().saturating_sub(start)).max().unwrap_or(0);
    let usual = steps.get(steps.len() / 2).copied().unwrap_or(tracks[0].step.min(span.max(1000)));
    let step = usual.max(span / MOST_STEPS);
    let is_own = tracks.iter().all(|track| track.describes == Describes::Job);
    let mut series: Vec<_> = tracks.iter().map(|track| series(track, start, step)).collect();
    series.sort_by_cached_key(|one| {
        (one.host.clone(), one.id.as_ref().map(Text::len), one.id.clone())
    });
    Timeline {
        metric,
        scope,
        describes: if is_own { Describes::Job } else { Describes::SharedNode },
        step: Seconds(step as f64 / 1e3),
        series,
    }
}

/// The grid's, unless that was made finer for a few odd samples. A lone sample has none.
fn step_of(track: &Track) -> Option<Millis> {
    let is_mostly_known = track.points().count() * 3 >= track.values.len() * 2;
    track.usual_step().map(|usual| if is_mostly_known { track.step } else { usual })
}

fn series(track: &Track, start: Millis, step: Millis) -> Series {
    let (mut values, mut sharing) = (Vec::<Option<f32>>::with_capacity(track.values.len()), 1.0);
    // A series with a longer step than the others is not one with gaps.
    let width = step_of(track).map_or(1, |own| (own / step).max(1) as usize);
    let points = track.points().map(|(at, value)| (at, value as f32));
    for (at, value) in points.filter(|(at, value)| *at >= start && value.is_finite()) {
        let slot = ((at - start) / step) as usize;
        if let Some(Some(mean)) = values.get_mut(slot) {
            sharing += 1.0;
            *mean += value / sharing - *mean / sharing;
        } else {
            let first = (slot + 1).saturating_sub(width).max(values.len());
            values.resize(first, None);
            values.resize(slot + 1, Some(value));
            sharing = 1.0;
        }
    }
    let id = match (&track.channel.id, &track.channel.part) {
        (Some(id), Some(part)) => Some(text!("{id} {part}")),
        (id, part) => id.clone().or(part.clone()),
    };
    Series { host: track.host.clone(), id, values }
}

/// The timelines of a job that began at `start`, as tracks.
pub(crate) fn tracks(timelines: &[Timeline], start: Millis) -> Vec<Track> {
    let track = |timeline: &Timeline, series: &Series| Track {
        host: series.host.clone(),
        channel: Channel::of(&timeline.metric, timeline.scope, series.id.clone()),
        describes: timeline.describes,
        start,
        step: ((timeline.step.0 * 1e3).round() as Millis).max(1),
        values: series
            .values
            .iter()
            .map(|value| value.map(|value| rounded(value.into(), 7)))
            .collect(),
    };
    timelines
        .iter()
        .flat_map(|timeline| timeline.series.iter().map(move |one| track(timeline, one)))
        .collect()
}

/// To so many significant digits. With seven, the `f32` 0.1 stays 0.1.
pub(crate) fn rounded(value: f64, digits: i32) -> f64 {
    if !value.is_normal() {
        return 0.0;
    }
    let decimals = digits - 1 - value.abs().log10().floor() as i32;
    let scale = 10_f64.powi(decimals.abs());
    if decimals >= 0 { (value * scale).round() / scale } else { (value / scale).round() * scale }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn track(host: &str, start: Millis, step: Millis, values: &[Option<f64>]) -> Track {
        let channel = Channel::of(&Metric::CpuBusy, Scope::Node, None);
        Track {
            host: host.into(),
            channel,
            describes: Describes::Job,
            start,
            step,
            values: values.into(),
        }
    }

    #[test]
    fn nodes_that_began_and_sample_differently_share_one_grid() {
        let tracks = [
            track("b", 25_000, 10_000, &[Some(1.0), None, Some(3.0)]),
            track("a", 5_000, 10_000, &[Some(7.0), Some(8.0)]),
            track("c", 15_000, 20_000, &[Some(4.0), Some(5.0)]),
        ];
        let [timeline] = &timelines(&tracks, 0)[..] else { panic!() };
        let values: Vec<_> = timeline.series.iter().map(|series| &series.values[..]).collect();
        assert_eq!(timeline.step, Seconds(10.0));
        assert_eq!(values[0], [Some(7.0), Some(8.0)]);
        assert_eq!(values[1], [None, None, Some(1.0), None, Some(3.0)]);
        assert_eq!(values[2], [Some(4.0), Some(4.0), Some(5.0), Some(5.0)]);
    }

    #[test]
    fn an_imported_timeline_comes_back_as_it_was_and_keeps_its_decimals() {
        let given =
            vec![track("a", 7_000, 60_000, &[Some(0.1), None, Some(12345.67), Some(3.2e12)])];
        assert_eq!(tracks(&timelines(&given, 7_000), 7_000), given);
    }
}
