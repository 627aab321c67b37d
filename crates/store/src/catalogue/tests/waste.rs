use std::collections::BTreeMap;

use fastrand::Rng;
use jobgauge_model::{Describes, Finding, Metric, Severity, Spark, Waste, text};

use super::random::finding;
use super::*;
use crate::{ANY_CAUSE, CauseWaste, DayUsage, Error, Extent, Grouping, NoteOn, Slice};

const FIRST_DAY: i64 = EPOCH / 86_400;
const KIN: Option<i64> = Some(77);

fn month() -> Slice {
    Slice { first_day: FIRST_DAY, last_day: FIRST_DAY + 30, ..Slice::default() }
}

fn cores(hours: f64) -> Waste {
    Waste { core_hours: Some(hours), ..Waste::default() }
}

/// As the analysis has it, a run's waste is the most of what it left unused and of any finding's.
fn wasteful(job: Job, unused: f64, findings: &[(&'static str, Severity, f64)]) -> Run {
    let mut run = Run { kin: KIN, ..run(job) };
    let costly =
        |&(rule, severity, hours)| Finding { waste: cores(hours), ..finding(rule, severity) };
    run.verdict.findings = findings.iter().map(costly).collect();
    let costs = run.verdict.problems().filter_map(|finding| finding.waste.core_hours);
    run.verdict.waste = cores(costs.fold(unused, f64::max));
    run
}

fn idle(id: &str) -> Run {
    wasteful(job(id, 0), 3.0, &[("idle-cores", Severity::Warning, 3.0)])
}

/// Each cause with its runs and core-hours.
fn told(catalogue: &Catalogue) -> String {
    let sums = catalogue.waste_over_time(ALL, &month(), 31).unwrap();
    let line = |(_, sum): &(i64, CauseWaste)| {
        format!("{} {} {}", sum.cause, sum.findings, sum.waste.core_hours.unwrap_or(0.0))
    };
    sums.iter().map(line).collect::<Vec<_>>().join(", ")
}

fn dismiss(catalogue: &Catalogue, id: &str, rule: &str, extent: Extent) -> crate::Result<()> {
    catalogue.dismiss((id_of(&latest(catalogue, id)), rule), extent, ("sue", "on purpose"), at(0))
}

fn undo_latest(catalogue: &Catalogue) {
    let id = catalogue.dismissals(ALL, &month(), 1).unwrap()[0].id;
    (0..2).for_each(|_| catalogue.undo_dismissal(id, "sue", at(0)).unwrap());
}

#[test]
fn hours_that_several_findings_explain_count_once() {
    let (catalogue, _folder) = catalogue();
    let findings = [
        ("time-limit", Severity::Error, 4.0),
        ("idle-cores", Severity::Warning, 3.0),
        ("spin-wait", Severity::Note, 9.0),
    ];
    add(&catalogue, [wasteful(job("1", 0), 3.0, &findings), wasteful(job("2", 0), 0.5, &[])]);
    assert_eq!(told(&catalogue), "idle-cores 1 3, no-finding 1 0.5, time-limit 1 1");
    dismiss(&catalogue, "1", "time-limit", Extent::OneRun).unwrap();
    assert_eq!(told(&catalogue), "dismissed 1 1, idle-cores 1 3, no-finding 1 0.5");
    undo_latest(&catalogue);
    dismiss(&catalogue, "1", "idle-cores", Extent::OneRun).unwrap();
    assert_eq!(told(&catalogue), "dismissed 1 0, no-finding 1 0.5, time-limit 1 4");
}

#[test]
fn a_dismissal_outlasts_a_new_verdict_and_touches_no_other_run() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [idle("1"), idle("2")]);
    let read_before = latest(&catalogue, "1");
    dismiss(&catalogue, "1", "idle-cores", Extent::OneRun).unwrap();
    add(&catalogue, [Run { policy: 5, ..read_before }]);
    assert_eq!(told(&catalogue), "dismissed 1 3, idle-cores 1 3");
    let [one, two] = ["1", "2"].map(|id| latest(&catalogue, id));
    assert!(one.is_dismissed("idle-cores") && !two.is_dismissed("idle-cores"));
    let [dismissal] = &catalogue.dismissals_of(&one).unwrap()[..] else { panic!() };
    assert_eq!((&*dismissal.author, &*dismissal.reason), ("sue", "on purpose"));
    assert!(matches!(dismiss(&catalogue, "1", "stalled", Extent::OneRun), Err(Error::Refused(_))));
}

#[test]
fn a_recurring_jobs_dismissal_holds_for_its_expired_and_its_future_runs() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [idle("1"), idle("2"), Run { kin: None, ..idle("3") }]);
    catalogue.expire(&[id_of(&latest(&catalogue, "1"))]).unwrap();
    dismiss(&catalogue, "2", "idle-cores", Extent::Recurring).unwrap();
    add(&catalogue, [idle("4"), idle("1")]);
    assert_eq!(told(&catalogue), "dismissed 3 9, idle-cores 1 3");
    assert!(latest(&catalogue, "4").is_dismissed("idle-cores"));
    undo_latest(&catalogue);
    assert_eq!(told(&catalogue), "idle-cores 4 12");
    assert!(dismiss(&catalogue, "3", "idle-cores", Extent::Recurring).is_err());
}

#[test]
fn the_sums_are_those_of_the_runs_that_their_filters_list_after_any_changes() {
    const RULES: [&str; 4] = ["idle-cores", "stalled", "failed", "node-failure"];
    let (catalogue, _folder) = catalogue();
    let mut rng = Rng::with_seed(6);
    let any = |rng: &mut Rng, id: &str| {
        let user = Some(text!("user{}", rng.u8(..3)));
        let job = Job { user, ..job(id, rng.i64(0..9) * 43_000) };
        let mut findings = Vec::new();
        for rule in RULES {
            let severity = rng.choice([Severity::Error, Severity::Warning, Severity::Note]);
            let finding = (rule, severity.unwrap(), f64::from(rng.u8(..9)));
            findings.extend(rng.bool().then_some(finding));
        }
        Run { kin: Some(rng.i64(1..9)), ..wasteful(job, f64::from(rng.u8(..9)), &findings) }
    };
    add(&catalogue, (0..120).map(|number| any(&mut rng, &text!("{number}"))));
    for step in 0..150 {
        let id = text!("{}", rng.u8(..120));
        let (old, extent) = (latest(&catalogue, &id), [Extent::OneRun, Extent::Recurring]);
        match (step % 5, old.verdict.findings.first()) {
            (0 | 1, _) => add(&catalogue, [Run { saved: old.saved, ..any(&mut rng, &id) }]),
            (2 | 3, Some(it)) => dismiss(&catalogue, &id, it.rule, extent[step % 2]).unwrap(),
            _ => catalogue.undo_dismissal(rng.i64(0..40), "sue", at(0)).unwrap(),
        }
    }
    let slice = Slice { first_day: FIRST_DAY + 1, last_day: FIRST_DAY + 2, ..month() };
    let sums = catalogue.waste_by(ALL, &slice, Grouping::User).unwrap();
    for user in ["user0", "user1", "user2"] {
        let listed = |causes: &[&str]| {
            let (ended_since, ended_before) = (Some(at(86_400)), Some(at(3 * 86_400)));
            let (users, causes) = (texts(&[user]), texts(causes));
            let criteria =
                Criteria { users, causes, ended_since, ended_before, ..Default::default() };
            matching(&catalogue, criteria)
        };
        let own = || sums.iter().filter(|sum| sum.0.as_deref() == Some(user)).map(|sum| &sum.1);
        let hours: f64 = listed(&[]).iter().filter_map(|run| run.verdict.waste.core_hours).sum();
        assert_eq!(own().filter_map(|sum| sum.waste.core_hours).sum::<f64>(), hours);
        assert_eq!(own().map(|sum| sum.jobs).sum::<u64>(), listed(&[ANY_CAUSE]).len() as u64);
        for sum in own().filter(|sum| sum.cause != "no-finding") {
            assert_eq!(sum.findings, listed(&[sum.cause.as_str()]).len() as u64, "{sum:?}");
        }
        assert!(own().count() >= 4);
    }
}

#[test]
fn any_period_has_the_sums_of_its_days_whatever_expires_or_is_dismissed() {
    let (catalogue, _folder) = catalogue();
    let mut rng = Rng::with_seed(7);
    let any = |number: i64| {
        let (hours, day) = (f64::from(rng.u8(1..9)), rng.i64(0..2 << (number % 13)));
        let findings = [("idle-cores", Severity::Warning, hours), ("failed", Severity::Error, 9.0)];
        let job = job(&text!("{number}"), day * 86_400);
        Run { kin: Some(number % 5 + 1), ..wasteful(job, hours, &findings) }
    };
    add(&catalogue, (0..200).map(any));
    for number in 0..90 {
        let (id, rule) = (text!("{number}"), ["idle-cores", "failed"][rng.usize(..2)]);
        match number % 3 {
            0 => catalogue.expire(&[id_of(&latest(&catalogue, &id))]).unwrap(),
            1 => dismiss(&catalogue, &id, rule, Extent::Recurring).unwrap(),
            _ => catalogue.undo_dismissal(rng.i64(0..=number / 3), "sue", at(0)).unwrap(),
        }
        let first_day = FIRST_DAY + rng.i64(-3..40);
        let days = rng.i64(1..2 << (number % 14));
        let slice = Slice { first_day, last_day: first_day + days - 1, ..month() };
        let by_cause = |sums: Vec<CauseWaste>| {
            let mut all = BTreeMap::<_, (u64, u64, f64)>::new();
            for CauseWaste { cause, findings, jobs, waste, .. } in sums {
                let (a, b, c) = all.remove(&cause).unwrap_or_default();
                all.insert(cause, (a + findings, b + jobs, c + waste.core_hours.unwrap_or(0.0)));
            }
            all
        };
        let of_kin = by_cause(unkeyed(catalogue.waste_by_recurring_job(ALL, &slice)));
        assert_eq!(by_cause(unkeyed(catalogue.waste_by(ALL, &slice, Grouping::User))), of_kin);
        assert_eq!(by_cause(unkeyed(catalogue.waste_over_time(ALL, &slice, 7))), of_kin);
        let jobs = |usage: Vec<DayUsage>| usage.iter().map(|usage| usage.jobs).sum::<u64>();
        assert_eq!(
            jobs(unkeyed(catalogue.usage_of_each(ALL, &slice, Grouping::User))),
            jobs(catalogue.usage_over_time(ALL, &slice, 7).unwrap())
        );
    }
}

fn unkeyed<A, B>(pairs: crate::Result<Vec<(A, B)>>) -> Vec<B> {
    pairs.unwrap().into_iter().map(|(_, second)| second).collect()
}

#[test]
fn sums_keep_to_the_sight_and_running_jobs_are_apart() {
    let (catalogue, _folder) = catalogue();
    let of = |user: &str, project: &str, id| {
        let job = Job { user: Some(user.into()), project: Some(project.into()), ..job(id, 0) };
        wasteful(job, 2.0, &[("idle-cores", Severity::Warning, 2.0)])
    };
    let mut running = of("bob", "bio", "4");
    running.evidence.job.state = State::Running;
    add(&catalogue, [of("ann", "bio", "1"), of("bob", "bio", "2"), of("bob", "geo", "3"), running]);
    let bob = Slice { user: Some("bob".into()), ..month() };
    for (sight, jobs) in [(Sight::Everything, 2), (own("lea", &["bio"]), 1), (own("ann", &[]), 0)] {
        let usage = catalogue.usage_over_time(&sight, &bob, 7).unwrap();
        assert_eq!(usage.iter().map(|week| week.jobs).sum::<u64>(), jobs);
        assert!(usage.iter().all(|week| week.day == at(0)));
        let projects = catalogue.usage_of_each(&sight, &bob, Grouping::Project).unwrap();
        assert_eq!(projects.len() as u64, jobs);
        let waste = catalogue.waste_by_recurring_job(&sight, &bob).unwrap();
        assert_eq!(waste.iter().map(|sum| sum.1.jobs).sum::<u64>(), jobs);
        assert_eq!(catalogue.has_seen(&sight, &bob).unwrap(), jobs > 0);
        let days = catalogue.days_with_usage(&sight, &bob).unwrap();
        assert_eq!(days, (jobs > 0).then_some((FIRST_DAY, FIRST_DAY)));
        assert_eq!(catalogue.waste_of_running(&sight, &bob).unwrap().len() as u64, jobs.min(1));
    }
}

#[test]
fn a_note_is_checked_and_goes_with_its_run() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [idle("1")]);
    let id = id_of(&latest(&catalogue, "1"));
    let [job, user] = [NoteOn::Run(id), NoteOn::User(text!("{}", id.0))];
    for topic in [&job, &user] {
        catalogue.add_note(topic, "sue", " Rang her.\r\nNo answer. ", at(0)).unwrap();
    }
    for words in [" ", "a\0b", &"x".repeat(2001)] {
        assert!(matches!(catalogue.add_note(&user, "sue", words, at(0)), Err(Error::Refused(_))));
    }
    catalogue.expire(&[id]).unwrap();
    assert_eq!(catalogue.notes(&job).unwrap(), []);
    let [note] = &catalogue.notes(&user).unwrap()[..] else { panic!() };
    assert_eq!(note.words, "Rang her.\nNo answer.");
    catalogue.remove_note(&user, note.id).unwrap();
    assert_eq!(catalogue.notes(&user).unwrap(), []);
}

#[test]
fn a_sample_has_the_newest_runs_and_no_shared_nodes_roofline() {
    let (catalogue, _folder) = catalogue();
    let measured = |number: i64| {
        let describes = if number == 299 { Describes::SharedNode } else { Describes::Job };
        let spark = |(metric, mean)| Spark { metric, describes, mean, peak: mean, values: vec![] };
        let sparks = [(Metric::FlopsDouble, 8.0), (Metric::MemBandwidth, 2.0)].map(spark).into();
        Run { sparks, ..run(job(&text!("{number}"), number)) }
    };
    add(&catalogue, (0..300).map(measured));
    let sample = catalogue.sample(ALL, &Criteria::default(), 260).unwrap();
    assert_eq!((sample.total, sample.runs.len()), (300, 260));
    let [shared, own, .., last] = &sample.runs[..] else { panic!() };
    assert_eq!((shared.roofline, own.roofline, &*last.job_id), (None, Some((8.0, 2.0)), "40"));
    assert_eq!((shared.means.len(), own.waited), (2, Some(10.0)));
}
