use jobgauge_model::{NodeState, NodeStatus};

use super::*;
use crate::{Annotation, Cluster, Error, ImportedFolder, Origin, WantedFetch};

fn waiting(id: &str, submit: i64) -> Job {
    Job { state: State::Pending, submit: Some(at(submit)), start: None, end: None, ..job(id, 0) }
}

#[test]
fn a_writer_cannot_undo_a_change_that_it_has_not_seen() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [job("1", 0), job("2", 0), job("3", 0), job("4", 0)].map(run));
    let [stale, gone, moved] = ["1", "2", "3"].map(|id| latest(&catalogue, id));
    catalogue.save(&[Run { policy: 1, ..stale.clone() }], &[id_of(&gone)]).unwrap();
    let onto_another = Run { record: job("4", 0), ..moved };
    let batch = [stale, gone, run(job("5", 0)), run(job("5", 0)), onto_another];
    assert_eq!(catalogue.save(&batch, &[]).unwrap(), [0, 1, 3, 4]);
    assert_eq!(latest(&catalogue, "1").policy, 1);
}

#[test]
fn an_ids_runs_come_latest_first_and_only_to_those_who_may_see_them() {
    let (catalogue, _folder) = catalogue();
    let timeless = Job { submit: None, start: None, end: None, ..job("1", 0) };
    let jobs = [waiting("1", 5), job("1", 20), job("1", 10), timeless];
    add(&catalogue, jobs.iter().rev().cloned().map(run));
    let found = catalogue.runs_of(&own("ann", &[]), "alpha", "1").unwrap();
    assert_eq!(found.into_iter().map(|run| run.record).collect::<Vec<_>>(), jobs);
    for sight in [own("bob", &["bio"]), Sight::Nothing] {
        assert_eq!(catalogue.runs_of(&sight, "alpha", "1").unwrap(), []);
    }
    assert_eq!(ids(&catalogue.active("alpha").unwrap()), ["1"]);
    assert_eq!(catalogue.active("beta").unwrap(), []);
}

#[test]
fn runs_that_need_attention_are_found_in_their_order() {
    let (catalogue, _folder) = catalogue();
    let runs = [(1, 30, 7), (2, 10, 8), (3, 99, 6), (4, 20, 7)].map(|(n, due, policy)| Run {
        due: Some(at(due)),
        policy,
        kin: Some(1),
        has_archive: n == 2,
        origin: if n == 1 { Origin::Imported } else { Origin::Followed },
        ..run(job(&n.to_string(), n * 100))
    });
    add(&catalogue, runs);
    add(&catalogue, [Run { policy: 7, ..run(waiting("5", 0)) }]);
    assert_eq!(ids(&catalogue.due(at(30), 9).unwrap()), ["2", "4", "1"]);
    assert_eq!(ids(&catalogue.judged_otherwise(7, 9).unwrap()), ["3", "2"]);
    assert_eq!(ids(&catalogue.kin(1, at(290), 3).unwrap()), ["3", "2", "4"]);
    let old = |archived| catalogue.ended_before(Origin::Followed, at(4000), archived, 9).unwrap();
    assert_eq!((ids(&old(false)), ids(&old(true))), (vec!["3", "2"], vec!["2"]));
}

#[test]
fn late_samples_make_the_runs_that_were_on_their_host_due() {
    let (catalogue, _folder) = catalogue();
    let elsewhere = Job { hosts: HostList::parse("n[2-3]").ok(), ..job("3", 5000) };
    let running = Job { state: State::Running, end: None, ..job("4", -9000) };
    add(&catalogue, [job("1", 0), job("2", 5000), elsewhere, running, job("5", 9000)].map(run));
    let span = (at(4000), at(6000));
    assert_eq!(ids(&catalogue.runs_on(ALL, "alpha", "n1", span, 9).unwrap()), ["2", "4"]);
    assert_eq!(catalogue.runs_on(&own("bob", &[]), "alpha", "n1", span, 9).unwrap(), []);

    catalogue.mark_due_on("alpha", &[("n1", span)], at(7)).unwrap();
    let being_judged = catalogue.due(at(7), 9).unwrap();
    assert_eq!(ids(&being_judged), ["2", "4"]);
    catalogue.mark_due_on("alpha", &[("n1", span)], at(8)).unwrap();
    assert_eq!(latest(&catalogue, "2").due, Some(at(7)));
    assert_eq!(catalogue.save(&being_judged, &[]).unwrap(), [0]);
}

#[test]
fn a_run_is_found_on_its_host_however_long_it_has_been_there() {
    let (catalogue, _folder) = catalogue();
    let since = |hours: i64| Job { end: Some(at(0)), ..job(&hours.to_string(), -hours * 3600) };
    add(&catalogue, [1, 47, 48, 49, 9000].map(since).map(run));
    let found = |second| catalogue.runs_on(ALL, "alpha", "n1", (at(second), at(9)), 9).unwrap();
    assert_eq!(ids(&found(0)), ["1", "47", "48", "49", "9000"]);
    assert_eq!(found(1), []);
}

#[test]
fn tags_have_limits_and_outlast_a_new_verdict() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [run(job("1", 0))]);
    let untagged = latest(&catalogue, "1");
    let tag = |tag: &str, is_set| catalogue.tag(id_of(&untagged), tag, is_set);
    for (name, is_set) in [("b", true), ("a", true), ("a", true), ("c", true), ("c", false)] {
        tag(name, is_set).unwrap();
    }
    add(&catalogue, [untagged.clone()]);
    assert_eq!(latest(&catalogue, "1").tags, ["a", "b"]);
    for unfit in ["", " a", "a,b", "a\n", "..", &"é".repeat(65)] {
        assert!(matches!(tag(unfit, true), Err(Error::Refused(_))), "{unfit}");
    }
    assert_eq!((0..30).filter(|n| tag(&n.to_string(), true).is_ok()).count(), 18);
}

#[test]
fn a_node_that_the_scheduler_drops_becomes_unknown() {
    let (catalogue, _folder) = catalogue();
    let node = |host: &str, state| NodeStatus { host: host.into(), state, ..NodeStatus::default() };
    let zeta = Cluster {
        name: "zeta".into(),
        scheduler: Some(Scheduler::Pbs),
        cursor: Some(at(1)),
        ..Cluster::default()
    };
    catalogue.save_cluster(&zeta).unwrap();
    catalogue
        .save_nodes("zeta", &[node("n1", NodeState::Idle), node("n2", NodeState::Idle)])
        .unwrap();
    catalogue.save_nodes("zeta", &[node("n2", NodeState::Down)]).unwrap();
    catalogue.note_hosts("zeta", &["n2", "n3"]).unwrap();
    catalogue.note_hosts("alpha", &["n2"]).unwrap();
    assert_eq!(
        catalogue.nodes("zeta").unwrap(),
        [
            node("n1", NodeState::Unknown),
            node("n2", NodeState::Down),
            node("n3", NodeState::Unknown)
        ]
    );
    assert_eq!(catalogue.clusters_with("n2").unwrap(), ["zeta", "alpha"]);
    let alpha = Cluster { name: "alpha".into(), ..Cluster::default() };
    assert_eq!(catalogue.clusters().unwrap(), [alpha, zeta]);
}

#[test]
fn the_note_of_an_imported_folder_goes_with_its_run() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [run(job("1", 0))]);
    let id = id_of(&latest(&catalogue, "1"));
    let folder = Some(ImportedFolder { fingerprint: 7, converted: texts(&["cpu_load"]) });
    catalogue.annotate(&[Annotation { run: id, folder, tags: Vec::new() }]).unwrap();
    assert_eq!(catalogue.imported_folder(id).unwrap().unwrap().converted, ["cpu_load"]);
    catalogue.expire(&[id]).unwrap();
    assert!(catalogue.imported_folder(id).unwrap().is_none());
}

#[test]
fn what_a_clock_that_was_ahead_has_put_off_is_due_at_once() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [Run { due: Some(at(9000)), ..run(job("1", 0)) }]);
    let id = id_of(&latest(&catalogue, "1"));
    let wanted = WantedFetch { run: id, is_history: false, is_urgent: false };
    catalogue.queue_fetches(&[wanted], at(9000)).unwrap();
    catalogue.hurry_runs(at(5)).unwrap();
    assert_eq!(ids(&catalogue.due(at(5), 9).unwrap()), ["1"]);
    assert_eq!(catalogue.due_fetches(at(5), 9).unwrap().len(), 1);
}
