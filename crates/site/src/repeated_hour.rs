//! The hour that a zone has twice when its clocks go back. Readers take a local time in it for the
//! first.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::Job;

/// Formats round differently.
const ROUNDING_S: f64 = 2.0;

/// Moves a run's start or end into the second hour, where only that fits its run time.
pub(crate) fn settle(job: &mut Job, zone: &TimeZone) {
    let (Some(start), Some(end), Some(elapsed)) = (job.start, job.end, job.elapsed) else { return };
    let span = elapsed.0 + job.suspended.unwrap_or_default().0;
    let fits = |(start, end): &(Timestamp, Timestamp)| {
        (end.duration_since(*start).as_secs_f64() - span).abs() <= ROUNDING_S
    };
    if fits(&(start, end)) {
        return;
    }
    let later = |at| zone.to_ambiguous_timestamp(zone.to_datetime(at)).later().unwrap_or(at);
    if let Some((start, end)) = [(start, later(end)), (later(start), end)].into_iter().find(fits) {
        (job.start, job.end) = (Some(start), Some(end));
    }
}

/// For two records of one id: whether the zone's clocks showed the same at both starts.
pub fn starts_alike(a: &Job, b: &Job, zone: &TimeZone) -> bool {
    let shown = |job: &Job| Timestamp::from_second(job.start?.as_second()).ok();
    let shown = |job| shown(job).map(|start| zone.to_datetime(start));
    a.user == b.user && a.start.is_some() && shown(a) == shown(b)
}

#[test]
fn the_run_time_tells_which_hour_is_meant() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let settled = |start: &str, end: &str, minutes: f64| {
        let read = |time| zone.to_timestamp(format!("2025-10-26T{time}").parse().unwrap()).ok();
        let elapsed = Some(jobgauge_model::Seconds(minutes * 60.0));
        let mut job = Job { start: read(start), end: read(end), elapsed, ..Job::default() };
        settle(&mut job, &zone);
        [job.start, job.end].map(|at| at.unwrap().strftime("%R").to_string())
    };
    assert_eq!(settled("02:50", "02:10", 20.0), ["00:50", "01:10"]);
    assert_eq!(settled("02:50", "03:10", 20.0), ["01:50", "02:10"]);
    assert_eq!(settled("02:50", "03:10", 80.0), ["00:50", "02:10"]);
    assert_eq!(settled("04:00", "06:00", 60.0), ["03:00", "05:00"]);
}
