//! Back-filling from files.

use jobgauge_monitor::Imported;
use jobgauge_site::Unwatched;

use super::*;

/// Rows of an id, a state, an end and a CPU time, for jobs like `completed`. Returns how many
/// were new, updated and unchanged.
fn import(site: &Site, rows: &[(&str, &str, Option<i64>, &str)]) -> [u64; 3] {
    let mut text = String::from(
        "JobID|User|State|Submit|Start|End|Elapsed|AllocCPUS|NNodes|NodeList|TotalCPU\n",
    );
    for (id, state, end, cpu) in rows {
        let end = end.map_or("Unknown".into(), |end| (EPOCH + end).to_string());
        text += &format!("{id}|ann|{state}|{EPOCH}|{EPOCH}|{end}|02:00:00|8|1|n1|{cpu}\n");
    }
    let path = site.folder.path().join("sacct.txt");
    std::fs::write(&path, text).unwrap();
    let Imported { new, updated, unchanged, skipped, .. } =
        site.monitor.import(&[path], None, [&Unwatched; 2], time(DAY)).unwrap();
    assert_eq!(skipped, []);
    [new, updated, unchanged]
}

const IDLE: (&str, &str, Option<i64>, &str) = ("1", "COMPLETED", Some(2 * HOUR), "02:00:00");

#[test]
fn repeating_it_changes_nothing_and_an_ended_job_replaces_its_running_self() {
    let site = Site::new();
    let running = ("2", "RUNNING", None, "00:00:00");
    assert_eq!(import(&site, &[IDLE, running]), [2, 0, 0]);
    assert_eq!(site.rules("1"), ["idle-cores"]);
    assert_eq!(import(&site, &[IDLE, running]), [0, 0, 2]);
    assert_eq!(import(&site, &[("2", IDLE.1, IDLE.2, IDLE.3)]), [0, 1, 0]);
    assert_eq!(import(&site, &[running]), [0, 0, 1]);
    assert_eq!((site.runs("2").len(), site.rules("2")), (1, vec!["idle-cores"]));
}

#[test]
fn the_same_jobs_under_another_clusters_name_are_remarked_on() {
    let site = Site::new();
    import(&site, &[IDLE]);
    let paths = [site.folder.path().join("sacct.txt")];
    let again = |cluster| site.monitor.import(&paths, Some(cluster), [&Unwatched; 2], time(DAY));
    let also_in = ["alpha", "beta"].map(|cluster| again(cluster).unwrap().also_in);
    assert_eq!(also_in, [None, Some("alpha".into())]);
}

#[test]
fn it_joins_followed_jobs_and_samples_that_are_there() {
    let site = Site::new();
    site.send(2 * HOUR, agent("n1", 1..=120, 1.0, &[("2", 1.0)]));
    site.poll(3 * HOUR, &[completed("1", "n1")]);
    assert_eq!(import(&site, &[IDLE, ("2", IDLE.1, IDLE.2, IDLE.3)]), [1, 1, 0]);
    assert_eq!((site.runs("1").len(), site.rules("1")), (1, vec!["idle-cores"]));
    assert_eq!(site.run("2").evidence.job.used.mem_peak, Some(Bytes::GIB.times(6_u32)));
}

#[test]
fn an_imported_running_job_gets_no_samples_from_after_its_record() {
    let site = Site::new();
    site.send(DAY, agent("n1", 1..=200, 1.0, &[]));
    import(&site, &[("2", "RUNNING", None, "00:00:00")]);
    assert_eq!(site.tracks("2", &Metric::NetSend, Scope::Node)[0].end(), millis(2 * HOUR));
}

#[test]
fn history_stays_until_the_site_sets_a_retention() {
    let site = Site::new();
    import(&site, &[IDLE]);
    site.work(1000 * DAY);
    assert_eq!(site.runs("1").len(), 1);
    let site = site.restart_with("server.keep_jobs = '180d'");
    site.work(1000 * DAY);
    assert_eq!(site.runs("1"), []);
}
