//! Service units.

use jiff::civil::date;
use jiff::tz::TimeZone;
use jobgauge_ledger::{By, Figure, Grant, Period, Question};

use super::*;
use crate::Error;

const DAY: i64 = 86_400;

fn charge(catalogue: &mut Catalogue, core: f64) {
    let site = serde_json::json!({ "rates": [{ "core": core }] });
    catalogue.charge_by(serde_json::from_value(site).unwrap(), TimeZone::UTC);
}

/// Each row's keys, jobs and service units.
fn rows(catalogue: &Catalogue, sight: &Sight, by: By, period: Period) -> Vec<String> {
    let question = Question { by: vec![by], period, ..Question::default() };
    let rows = catalogue.statement(sight, &question, at(0)).unwrap().rows;
    let words = |row: jobgauge_ledger::Row| {
        let units = row.figures[Figure::ServiceUnits].unwrap();
        format!("{} {} {units}", row.keys[0].as_deref().unwrap_or("-"), row.jobs)
    };
    rows.into_iter().map(words).collect()
}

fn by_user(catalogue: &Catalogue) -> Vec<String> {
    rows(catalogue, ALL, By::User, Period::default())
}

#[test]
fn a_run_is_split_at_midnight_and_counted_once_in_any_span_of_days() {
    let (catalogue, _folder) = catalogue();
    add(
        &catalogue,
        [run(job("1", DAY - 900)), run(Job { user: Some("bob".into()), ..job("2", DAY) })],
    );
    assert_eq!(
        rows(&catalogue, ALL, By::Day, Period::default()),
        ["2026-01-01 1 1", "2026-01-02 2 7"]
    );
    assert_eq!(by_user(&catalogue), ["ann 1 4", "bob 1 4"]);
    let second = Period { since: Some(at(DAY)), until: None };
    assert_eq!(rows(&catalogue, ALL, By::User, second), ["bob 1 4", "ann 1 3"]);
    assert_eq!(rows(&catalogue, &own("ann", &[]), By::Project, second), ["- 1 3"]);
    assert!(rows(&catalogue, &Sight::Nothing, By::User, second).is_empty());
}

#[test]
fn an_edited_rate_leaves_the_past_alone_until_it_is_recharged() {
    let (mut catalogue, _folder) = catalogue();
    add(&catalogue, [run(job("1", 0))]);
    charge(&mut catalogue, 10.0);
    let mut again = latest(&catalogue, "1");
    again.verdict.waste.core_hours = Some(1.0);
    add(&catalogue, [again, run(job("2", DAY))]);
    assert_eq!(by_user(&catalogue), ["ann 2 44"]);
    assert_eq!(catalogue.recharge(Period::default()).unwrap(), 2);
    assert_eq!(by_user(&catalogue), ["ann 2 80"]);
}

#[test]
fn an_expired_run_stays_and_counts_once_but_a_removed_one_leaves_no_trace() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [run(job("1", 0)), run(Job { user: Some("bob".into()), ..job("2", 0) })]);
    catalogue.expire(&[id_of(&latest(&catalogue, "1"))]).unwrap();
    catalogue.save(&[], &[id_of(&latest(&catalogue, "2"))]).unwrap();
    assert_eq!(by_user(&catalogue), ["ann 1 4"]);
    add(&catalogue, [run(job("1", 0))]);
    add(&catalogue, [latest(&catalogue, "1")]);
    assert_eq!(catalogue.recharge(Period::default()).unwrap(), 0);
    assert_eq!(by_user(&catalogue), ["ann 1 4"]);
}

#[test]
fn a_running_job_is_drawn_from_its_projects_grant_so_far() {
    let (catalogue, _folder) = catalogue();
    let (from, to) = (date(2026, 1, 1), date(2026, 12, 31));
    let grant = Grant { project: "chem".into(), service_units: 10.0, from, to, ..Grant::default() };
    let id = catalogue.add_grant(&grant).unwrap();
    let backwards = Grant { from: to, to: from, ..grant.clone() };
    assert!(matches!(catalogue.add_grant(&backwards), Err(Error::Refused(_))));
    let running =
        Job { project: Some("chem".into()), state: State::Running, end: None, ..job("1", 0) };
    add(&catalogue, [run(running)]);
    let balance = || catalogue.balances(None, at(DAY)).unwrap().pop().map(|b| (b.left(), b.alert));
    assert_eq!(balance(), Some((6.0, None)));
    let mut later = latest(&catalogue, "1");
    later.evidence.job.elapsed = Some(Seconds(7200.0));
    add(&catalogue, [later]);
    assert_eq!(balance(), Some((2.0, Some(0.8))));
    assert_eq!(catalogue.balances(Some(&texts(&["bio"])), at(DAY)).unwrap(), []);
    assert_eq!((catalogue.remove_grant(id).unwrap(), balance()), (Some(grant), None));
}
