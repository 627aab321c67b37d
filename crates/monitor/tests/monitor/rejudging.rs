//! When a run is judged again.

use jobgauge_model::ArrayTask;

use super::*;

#[test]
fn a_running_job_is_judged_as_it_goes_and_archived_when_it_ends() {
    let site = Site::new();
    site.poll(
        10,
        &[Job {
            state: State::Running,
            end: None,
            elapsed: Some(Seconds(10.0)),
            ..completed("1", "n1")
        }],
    );
    assert_eq!(site.rules("1"), [""; 0]);
    site.send(HOUR, agent("n1", 1..=60, 1.0, &[("1", 1.0)]));
    site.work(HOUR + 5);
    let run = site.run("1");
    assert_eq!((run.evidence.job.elapsed, run.has_archive), (Some(Seconds(3605.0)), false));
    assert_eq!(site.rules("1"), ["idle-cores"]);

    site.send(2 * HOUR, agent("n1", 61..=120, 1.0, &[("1", 1.0)]));
    site.poll(2 * HOUR + 5, &[completed("1", "n1")]);
    site.work(3 * HOUR);
    let run = site.run("1");
    assert_eq!((run.has_archive, run.due, site.runs("1").len()), (true, None, 1));
    assert_eq!(site.tracks("1", &Metric::CpuBusy, Scope::Node)[0].values, [Some(1.0); 120]);
}

#[test]
fn late_samples_change_the_verdict_and_the_archive() {
    let site = Site::new();
    site.send(HOUR, agent("n1", 1..=20, 8.0, &[("1", 8.0)]));
    site.poll(3 * HOUR, &[completed("1", "n1")]);
    assert_eq!((site.rules("1"), site.run("1").due), (vec![], None));
    site.send(DAY, agent("n1", 21..=120, 0.5, &[("1", 0.5)]));
    site.work(DAY + 5);
    assert_eq!((site.rules("1"), site.run("1").due), (vec!["serial-phase"], None));
    assert_eq!(site.tracks("1", &Metric::CpuBusy, Scope::Node)[0].values.len(), 120);
}

#[test]
fn changed_thresholds_change_verdicts_and_what_is_hidden() {
    let site = Site::new();
    site.send(2 * HOUR, agent("n1", 1..=120, 8.0, &[("1", 6.0)]));
    site.poll(3 * HOUR, &[completed("1", "n1"), completed("2", "n2")]);
    assert_eq!((site.rules("1"), site.run("2").is_short), (vec![], false));
    let site = site.restart_with("rules.idle_cores_below = 0.9");
    site.work(DAY);
    assert_eq!(site.rules("1"), ["idle-cores"]);
    let site = site.restart_with("rules.min_runtime = '3h'");
    site.work(DAY);
    assert!(site.run("2").is_short);
}

/// It has used so many of its 100 GiB.
fn task(index: u32, gib: u32) -> Job {
    let mut job = completed(&format!("7_{index}"), "n1");
    job.array = Some(ArrayTask { parent: 7, index: Some(index) });
    (job.allocated.mem, job.used.mem_peak) =
        (Some(Bytes::GIB.times(100_u32)), Some(Bytes::GIB.times(gib)));
    job
}

#[test]
fn a_sibling_that_changes_nothing_has_nobody_judged_again() {
    let site = Site::new();
    site.send(HOUR, agent("n1", 1..=20, 8.0, &[("7_1", 8.0)]));
    site.send(2 * HOUR, agent("n1", 21..=120, 0.5, &[("7_1", 0.5)]));
    site.poll(3 * HOUR, &[task(1, 80), task(2, 80)]);
    // Its siblings do not load the series that this finding rests on.
    assert_eq!(site.rules("7_1"), ["serial-phase"]);
    let judged = site.run("7_1").saved;
    site.poll(4 * HOUR, &[task(3, 80)]);
    site.work(4 * HOUR + 1);
    assert_eq!(site.run("7_1").saved, judged);
}

/// Tasks start a minute apart.
fn later(index: u32, gib: u32) -> Job {
    let start = i64::from(index) * 60;
    Job { start: Some(time(start)), end: Some(time(start + 2 * HOUR)), ..task(index, gib) }
}

/// The same as a recurring job's run.
fn recurring(index: u32, gib: u32) -> Job {
    Job { id: text!("{index}"), array: None, name: Some("align".into()), ..later(index, gib) }
}

#[test]
fn nor_does_one_that_is_not_among_their_thousand_nearest() {
    let site = Site::new();
    let runs = (1..=1050).map(|index| recurring(index, if index == 1 { 80 } else { 2 }));
    site.poll(DAY, &runs.collect::<Vec<_>>());
    // The first run's need holds for this one, and is out of sight of the last.
    assert_eq!([site.rules("100"), site.rules("1050")], [vec![], vec!["memory-overrequest"]]);
    let judged = site.run("100").saved;
    site.poll(DAY + HOUR, &[recurring(1051, 2)]);
    site.work(DAY + HOUR + 1);
    assert_eq!(site.run("100").saved, judged);
}

#[test]
fn the_thousandth_run_reaches_the_first() {
    let site = Site::new();
    site.poll(DAY, &(1..1000).map(|index| recurring(index, 2)).collect::<Vec<_>>());
    assert_eq!(site.rules("1"), ["memory-overrequest"]);
    site.poll(DAY + HOUR, &[recurring(1000, 80)]);
    site.work(DAY + HOUR + 1);
    assert_eq!(site.rules("1"), [""; 0]);
}

#[test]
fn runs_that_end_together_far_apart_each_have_their_own_nearest() {
    let site = Site::new();
    let runs = (2..1100).map(|index| recurring(index, if index == 1099 { 80 } else { 2 }));
    site.poll(DAY, &runs.collect::<Vec<_>>());
    site.poll(DAY + HOUR, &[recurring(1, 2), recurring(1100, 2)]);
    assert_eq!([site.rules("1"), site.rules("1100")], [vec!["memory-overrequest"], vec![]]);
}

#[test]
fn all_tasks_of_a_large_array_get_their_advice_when_it_ends() {
    let site = Site::new();
    let slow = Job { elapsed: Some(Seconds::HOUR * 3.0), ..later(1, 2) };
    let running = Job { state: State::Running, end: None, ..slow.clone() };
    let tasks = (2..=1100).map(|index| later(index, 2));
    site.poll(DAY, &tasks.chain([running]).collect::<Vec<_>>());
    assert_eq!([site.rules("7_2"), site.rules("7_520")], [[""; 0]; 2]);
    site.poll(DAY + HOUR, &[slow]);
    site.work(DAY + HOUR + 1);
    assert_eq!([site.rules("7_2"), site.rules("7_520")], [["memory-overrequest"]; 2]);
}

#[test]
fn so_do_more_than_a_thousand_that_began_at_once() {
    let site = Site::new();
    let slow = Job { elapsed: Some(Seconds::HOUR * 3.0), ..task(1, 2) };
    let running = Job { state: State::Running, end: None, ..slow.clone() };
    let tasks = std::iter::once(running).chain((2..=1100).map(|index| task(index, 2)));
    site.poll(DAY, &tasks.collect::<Vec<_>>());
    site.poll(DAY + HOUR, &[slow]);
    site.work(DAY + HOUR + 1);
    assert_eq!([site.rules("7_2"), site.rules("7_1100")], [["memory-overrequest"]; 2]);
}

#[test]
fn a_siblings_late_samples_correct_the_advice_too() {
    let site = Site::new();
    let needs = |id: &str, gib: Option<u32>| {
        let mut job = Job { name: Some("align".into()), ..completed(id, &format!("n{id}")) };
        job.allocated.mem = Some(Bytes::GIB.times(100_u32));
        job.used.mem_peak = gib.map(|gib| Bytes::GIB.times(gib));
        job
    };
    let fits_both = || site.run("1").verdict.findings[0].fix.request.mem.unwrap() > Bytes(6 << 30);
    site.poll(3 * HOUR, &[needs("1", Some(1)), needs("2", None)]);
    assert!(!fits_both());
    site.send(DAY, agent("n2", 1..=120, 8.0, &[("2", 8.0)]));
    site.work(DAY + 5);
    site.work(DAY + 6);
    assert!(fits_both());
}

#[test]
fn a_busier_sibling_takes_back_the_advice_to_request_fewer_cores() {
    let busy = |index, cores: f64| {
        let mut job = task(index, 80);
        job.used.cpu = Some(Seconds::HOUR * 2.0 * cores);
        job
    };
    let site = Site::new();
    let advised = || site.run("7_1").verdict.findings[0].fix.request.cpus;
    site.poll(3 * HOUR, &[busy(1, 1.0)]);
    assert_eq!(advised(), Some(1));
    site.poll(4 * HOUR, &[busy(2, 8.0)]);
    site.work(4 * HOUR + 1);
    assert_eq!(advised(), None);
}

#[test]
fn advice_that_was_held_back_is_given_when_the_last_task_ends() {
    let site = Site::new();
    let advised = || site.run("7_1").verdict.findings.iter().any(|it| it.fix.request.mem.is_some());
    site.poll(3 * HOUR, &[task(1, 2), Job { state: State::Running, end: None, ..task(2, 2) }]);
    assert!(!advised());
    site.poll(4 * HOUR, &[task(2, 2)]);
    site.work(4 * HOUR + 1);
    assert!(advised());
}

#[test]
fn a_new_sibling_that_needed_the_memory_takes_back_the_advice_to_request_less() {
    let site = Site::new();
    site.poll(3 * HOUR, &[task(1, 2)]);
    assert_eq!(site.rules("7_1"), ["memory-overrequest"]);
    site.poll(4 * HOUR, &[task(2, 80)]);
    site.work(4 * HOUR + 1);
    assert_eq!((site.rules("7_1"), site.run("7_1").due), (vec![], None));
}

#[test]
fn so_do_two_whose_runs_overlap() {
    let site = Site::new();
    site.poll(3 * HOUR, &[task(1, 2)]);
    site.poll(4 * HOUR, &[task(2, 80), Job { state: State::Running, end: None, ..task(3, 80) }]);
    site.poll(5 * HOUR, &[task(3, 80)]);
    site.work(5 * HOUR + 1);
    assert_eq!(site.rules("7_1"), [""; 0]);
}

#[test]
fn hidden_short_jobs_still_add_up_to_a_finding() {
    let tiny = |id: i64| {
        let mut job = completed(&id.to_string(), "n1");
        (job.start, job.end, job.elapsed) =
            (Some(time(id)), Some(time(id + 5)), Some(Seconds(5.0)));
        Job { name: Some(text!("step{id}")), ..job }
    };
    let site = Site::new();
    site.poll(HOUR, &(1..=600).map(tiny).collect::<Vec<_>>());
    assert_eq!((site.rules("300"), site.run("300").is_short), (vec!["short-jobs"], true));
}
