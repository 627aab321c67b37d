use fastrand::Rng;

use super::list::{churned, sees};
use super::*;
use crate::{DayUsage, StateCounts};

#[test]
fn counts_and_usage_are_those_of_the_runs_after_any_changes() {
    let (catalogue, _folder) = catalogue();
    let runs = churned(&catalogue, &mut Rng::with_seed(4));
    for sight in [Sight::Everything, own("ann", &[]), own("bob", &["bio", "geo"])] {
        let seen = || runs.iter().filter(|run| sees(&sight, run));
        let on_beta = || seen().filter(|run| run.record.cluster.as_deref() == Some("beta"));
        let count =
            |passes: &dyn Fn(&Run) -> bool| on_beta().filter(|run| passes(run)).count() as u64;
        let by_state = State::ALL.map(|state| (state, count(&|run| run.record.state == state)));
        let expected = StateCounts {
            by_state: by_state.into_iter().filter(|(_, runs)| *runs > 0).collect(),
            short: count(&|run| run.is_short),
            with_problem: count(&|run| run.verdict.problems().next().is_some()),
        };
        assert_eq!(catalogue.counts(&sight, Some("beta")).unwrap(), expected);

        let ended = seen().map(|run| &run.record).filter(|job| !job.state.is_active());
        let ended: Vec<_> =
            ended.filter(|job| job.end.or(job.start).or(job.submit).is_some()).collect();
        let days = catalogue.usage_by_day(&sight, Timestamp::MIN).unwrap();
        assert_eq!(days.iter().map(|day| day.jobs).sum::<u64>(), ended.len() as u64);
        let hours: f64 = ended.iter().filter_map(|job| job.core_hours()).sum();
        assert!((days.iter().map(|day| day.core_hours).sum::<f64>() - hours).abs() < 1e-6);

        let slice = crate::Slice { last_day: 1 << 30, ..Default::default() };
        let partitions = catalogue.usage_by_partition(&sight, &slice).unwrap();
        let jobs: u64 = partitions.iter().map(|(_, usage)| usage.jobs).sum();
        assert_eq!(jobs as usize, if sight == Sight::Everything { ended.len() } else { 0 });
    }
    assert_eq!(catalogue.counts(&Sight::Nothing, None).unwrap(), StateCounts::default());
}

#[test]
fn a_days_shares_are_weighed_by_the_hours_for_which_they_are_known() {
    let (catalogue, _folder) = catalogue();
    let mut runs =
        [job("1", 0), job("2", 0), Job { state: State::Timeout, ..job("3", 0) }].map(run);
    runs[0].verdict.efficiency.cpu = Some(1.0);
    runs[1].verdict.efficiency.cpu = Some(0.5);
    runs[1].evidence.job.allocated.cpus = Some(12);
    add(&catalogue, runs);
    let day = DayUsage {
        day: at(0),
        jobs: 3,
        failures: 1,
        core_hours: 20.0,
        cpu_efficiency: Some(0.625),
        mean_wait: Some(Seconds(10.0)),
        ..DayUsage::default()
    };
    assert_eq!(catalogue.usage_by_day(ALL, at(5)).unwrap(), [day]);
    assert_eq!(catalogue.usage_by_day(ALL, at(86_400)).unwrap(), []);
}

#[test]
fn usage_outlives_a_run_and_counts_it_once_however_often_it_comes_back() {
    let (catalogue, _folder) = catalogue();
    let tally = || {
        let days = catalogue.usage_by_day(ALL, at(0)).unwrap();
        (catalogue.counts(ALL, None).unwrap().runs(), days[0].jobs, days[0].core_hours)
    };
    for _ in 0..2 {
        add(&catalogue, [run(job("1", 0))]);
        add(&catalogue, [Run { policy: 5, ..latest(&catalogue, "1") }]);
        assert_eq!(tally(), (1, 1, 4.0));
        catalogue.expire(&[id_of(&latest(&catalogue, "1"))]).unwrap();
        assert_eq!(tally(), (0, 1, 4.0));
    }
}

#[test]
fn the_use_of_gpus_is_told_to_those_who_see_it() {
    let (catalogue, _folder) = catalogue();
    let mut with_gpu = Job { user: Some("bob".into()), ..job("2", 0) };
    with_gpu.allocated.gpus = Some(1);
    add(&catalogue, [job("1", 0), with_gpu].map(run));
    let sights = [Sight::Everything, own("bob", &[]), own("ann", &[])];
    assert_eq!(sights.map(|sight| catalogue.has_used_gpus(&sight).unwrap()), [true, true, false]);
}

#[test]
fn suggestions_come_from_the_runs_in_sight() {
    let (catalogue, _folder) = catalogue();
    for (id, user, partition, tag) in
        [("1", "ann", "batch", "paper"), ("2", "bob", "gpu", "secret")]
    {
        add(
            &catalogue,
            [run(Job { user: Some(user.into()), partition: Some(partition.into()), ..job(id, 0) })],
        );
        catalogue.tag(id_of(&latest(&catalogue, id)), tag, true).unwrap();
    }
    let for_ann = catalogue.suggestions(&own("ann", &[])).unwrap();
    assert_eq!(for_ann, (texts(&["batch"]), texts(&["paper"])));
    let for_staff = catalogue.suggestions(ALL).unwrap();
    assert_eq!(for_staff, (texts(&["batch", "gpu"]), texts(&["paper", "secret"])));
}

#[test]
fn a_row_of_waiting_tasks_counts_as_all_of_them() {
    let (catalogue, _folder) = catalogue();
    let waiting = |id| Job { state: State::Pending, start: None, end: None, ..job(id, 0) };
    let cancelled = Job { state: State::Cancelled, ..waiting("8_[1-9:2]") };
    let jobs = [job("7_1", 0), job("7_2", 0), waiting("7_[3-1000%4]"), cancelled, waiting("9")];
    add(&catalogue, jobs.map(run));
    let listing = Listing { limit: 9, folds_arrays: true, ..Listing::default() };
    let rows = catalogue.list(ALL, &listing).unwrap().rows;
    let arrays: Vec<_> = rows.into_iter().filter_map(|row| Some(row.array?.by_state)).collect();
    assert_eq!(
        arrays,
        [vec![(State::Pending, 998), (State::Completed, 2)], vec![(State::Cancelled, 5)]]
    );
    let waiting = |sight: &Sight, cluster| catalogue.waiting(sight, cluster).unwrap();
    assert_eq!([waiting(ALL, "alpha"), waiting(&own("ann", &[]), "alpha")], [999; 2]);
    assert_eq!([waiting(ALL, "beta"), waiting(&own("bob", &[]), "alpha")], [0; 2]);
}
