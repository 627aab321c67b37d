//! Which samples become a job's series.

use super::*;

/// A collector's metric on two hardware threads, once a minute.
fn by_thread(host: &str, minutes: std::ops::RangeInclusive<i64>) -> Delivery {
    let metric = Metric::named("cpu_user", "%");
    let channels: std::sync::Arc<[_]> =
        ["0", "1"].map(|id| Channel::of(&metric, Scope::Hwthread, Some(id.into()))).into();
    let frame = |minute: i64| Frame {
        host: host.into(),
        job: None,
        at: millis(minute * 60),
        channels: channels.clone(),
        values: vec![10.0, 30.0],
    };
    Delivery { frames: minutes.map(frame).collect(), ..Delivery::default() }
}

#[test]
fn a_wide_job_gets_the_mean_of_what_exists_only_by_thread() {
    let site = Site::new();
    (1..=9).for_each(|node| site.send(2 * HOUR, by_thread(&format!("n{node}"), 1..=120)));
    site.poll(3 * HOUR, &[completed("1", "n[1-9]")]);
    let tracks = site.tracks("1", &Metric::named("cpu_user", "%"), Scope::Node);
    assert_eq!((tracks.len(), tracks[8].channel.part.as_deref()), (9, Some("mean of 2 hwthreads")));
    assert_eq!(tracks[8].values, [Some(20.0); 120]);
}

#[test]
fn a_long_job_is_thinned_without_gaps() {
    let site = Site::new();
    site.send(5 * DAY, by_thread("n1", 1..=7200));
    site.poll(6 * DAY, &[Job { end: Some(time(5 * DAY)), ..completed("1", "n1") }]);
    let track = site.tracks("1", &Metric::named("cpu_user", "%"), Scope::Hwthread).remove(1);
    assert!((4900..=5000).contains(&track.values.len()), "{}", track.values.len());
    assert!(track.values.iter().all(|value| *value == Some(30.0)));
}

#[test]
fn a_partial_resend_after_the_samples_expired_keeps_the_rest_of_the_archive() {
    let site = Site::new();
    site.send(2 * HOUR, agent("n1", 1..=120, 8.0, &[("1", 8.0)]));
    site.poll(3 * HOUR, &[completed("1", "n1")]);
    site.monitor.store.samples.expire(millis(5 * DAY)).unwrap();
    site.send(5 * DAY, agent("n1", 1..=2, 8.0, &[("1", 7.0)]));
    site.work(5 * DAY + 5);
    let values = site.tracks("1", &Metric::CpuBusy, Scope::Node).remove(0).values;
    assert_eq!((values.len(), &values[1..3]), (120, &[Some(7.0), Some(8.0)][..]));
}

#[test]
fn a_run_that_cannot_be_archived_holds_up_no_other_and_is_tried_again() {
    let site = Site::new();
    site.send(2 * HOUR, agent("n1", 1..=120, 8.0, &[("1", 1.0)]));
    let archives = site.folder.path().join("archives");
    let aside = site.folder.path().join("aside");
    std::fs::rename(&archives, &aside).unwrap();
    std::fs::write(&archives, "in the way").unwrap();
    site.poll(
        3 * HOUR,
        &[completed("1", "n1"), Job { state: State::Timeout, ..completed("2", "n2") }],
    );
    assert_eq!((site.run("1").has_archive, site.rules("2")), (false, vec!["time-limit"]));
    assert!(site.monitor.storage_problem().is_some());

    std::fs::remove_file(&archives).unwrap();
    std::fs::rename(&aside, &archives).unwrap();
    site.work(3 * HOUR + 61);
    assert_eq!((site.run("1").has_archive, site.rules("1")), (true, vec!["idle-cores"]));
}

#[test]
fn a_cluster_that_no_route_could_name_is_refused() {
    let delivery = Delivery { cluster: "a/b".into(), ..by_thread("n1", 1..=1) };
    assert!(
        Site::new()
            .monitor
            .ingest(vec![delivery], time(60))
            .unwrap_err()
            .to_string()
            .contains("slash")
    );
}
