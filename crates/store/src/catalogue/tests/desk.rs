use super::*;
use crate::{Attempt, Audit, Letter, OutgoingState, Posting, Topic};

fn letter(id: &str) -> Letter {
    Letter { id: id.into(), channels: vec!["mail"], user: "ann".into(), ..Letter::default() }
}

fn post(catalogue: &Catalogue, letter: &Letter, topics: &[&str]) -> bool {
    let topics: Vec<_> = topics.iter().copied().map(Topic::general).collect();
    let audit = Some(Audit::default());
    catalogue
        .post(&Posting { topics: &topics, besides: &[], letter: Some(letter), audit }, at(0))
        .unwrap()
}

fn claim(catalogue: &Catalogue, second: i64) -> Option<i64> {
    catalogue.claim("mail", at(second), at(second + 100)).unwrap().map(|(one, _)| one.id)
}

#[test]
fn a_posting_that_repeats_one_topic_leaves_no_trace() {
    let (catalogue, _folder) = catalogue();
    assert!(post(&catalogue, &letter("a"), &["x"]));
    assert!(!post(&catalogue, &letter("b"), &["y", "x"]));
    assert!(!post(&catalogue, &letter("a"), &["z"]));
    assert!(!catalogue.is_told(&Topic::general("y")).unwrap());
    assert_eq!(catalogue.backlog().unwrap().waiting, 1);
    assert_eq!(catalogue.audit_log(None, 10).unwrap().len(), 1);
}

#[test]
fn one_sender_has_a_message_at_a_time_and_a_dead_one_loses_it() {
    let (catalogue, _folder) = catalogue();
    post(&catalogue, &letter("a"), &["x"]);
    let id = claim(&catalogue, 0).unwrap();
    catalogue.hurry_outbox(at(1)).unwrap();
    assert_eq!([claim(&catalogue, 99), claim(&catalogue, 100)], [None, Some(id)]);

    let failed =
        Attempt::Failed { problem: "down".into(), next_try: at(110), is_channel_down: true };
    post(&catalogue, &letter("b"), &["y"]);
    catalogue.settle(id, None, &failed, at(101)).unwrap();
    assert_eq!(catalogue.backlog().unwrap().problem.unwrap(), "down");
    assert_eq!(catalogue.delivered(&Topic::general("x"), "mail").unwrap(), None);
    assert_eq!([claim(&catalogue, 109), claim(&catalogue, 110)], [None, Some(id)]);

    catalogue.settle(id, Some("ann@example.org"), &Attempt::Sent, at(111)).unwrap();
    catalogue.try_again(id, &Audit::default(), at(112)).unwrap();
    assert_eq!([claim(&catalogue, 999), claim(&catalogue, 999)], [Some(id + 1), None]);
    assert_eq!(catalogue.delivered(&Topic::general("x"), "mail").unwrap(), Some((at(0), at(111))));
    let sent = catalogue.outbox(Some("ann"), Some(OutgoingState::Sent), None, 10).unwrap();
    assert_eq!(sent[0].attempts, 3);
}

#[test]
fn expiry_spares_what_waits() {
    let (catalogue, _folder) = catalogue();
    post(&catalogue, &letter("a"), &["x"]);
    post(&catalogue, &letter("b"), &["y"]);
    catalogue.settle(claim(&catalogue, 0).unwrap(), None, &Attempt::Sent, at(1)).unwrap();
    catalogue.expire_outbox(at(50)).unwrap();
    let left = catalogue.outbox(None, None, None, 10).unwrap();
    assert_eq!(Vec::from_iter(left.iter().map(|one| &one.letter)), ["b"]);
    assert!(catalogue.is_told(&Topic::general("x")).unwrap());
}

#[test]
fn habits_weigh_by_hours_and_leave_out_the_unknown() {
    let (catalogue, _folder) = catalogue();
    let runs =
        [("1", 4, Some(4.0)), ("2", 12, Some(0.0)), ("3", 100, None)].map(|(id, cpus, waste)| {
            let mut job = job(id, 0);
            job.allocated.cpus = Some(cpus);
            let mut run = run(job);
            run.verdict.waste.core_hours = waste;
            run
        });
    catalogue.save(&runs, &[]).unwrap();
    let habits = |sight, from| catalogue.habits(sight, "ann", at(from), at(0)..at(9000)).unwrap();
    let all = habits(ALL, 0);
    assert_eq!(
        (all.jobs, all.core_hours, all.cores_wasted, all.gpus_idle),
        (3, 116.0, Some(0.25), None)
    );
    assert_eq!(habits(ALL, 1).jobs, 0);
    let bob = own("bob", &[]);
    assert_eq!(habits(&bob, 0).jobs, 0);
}
