//! Asking a cell, whose commands are stand-ins that print captured output.

use std::fs;

use jiff::Timestamp;
use jobgauge_model::{Job, Seconds, State};

use super::accounting::line;
use super::captured;
use crate::gridengine::GridEngine;
use crate::testing::FakeHost;
use crate::{BatchSystem, Query};

/// Every call is noted in the file `calls`.
fn cell(accounting: Option<&str>) -> FakeHost {
    let fake = FakeHost::new();
    let root = fake.folder.path().to_str().unwrap().to_owned();
    for name in ["qstat.xml", "qstat-j.txt", "qacct-j.txt"] {
        fs::write(format!("{root}/{name}"), captured(name)).unwrap();
    }
    if let Some(text) = accounting {
        fs::create_dir_all(format!("{root}/default/common")).unwrap();
        fs::write(format!("{root}/default/common/accounting"), text).unwrap();
    }
    let note = r#"cd "$SGE_ROOT"; echo "${0##*/} $*" >>calls"#;
    let qstat = r#"case $* in
        -xml*) cat qstat.xml;;
        "-j 2"[3-6]*) awk -v id="${2%%,*}" '/^job_number/ { on = $2 >= id } on' qstat-j.txt;;
        *) echo Following jobs do not exist: >&2; exit 1;;
    esac"#;
    let qacct =
        r#"[ "$2" != 99 ] || { echo error: job id 99 not found >&2; exit 1; }; cat qacct-j.txt"#;
    fake.var("SGE_ROOT", &root)
        .command("qstat", &format!("{note}\n{qstat}"))
        .command("qacct", &format!("{note}\n{qacct}"))
}

fn ask(fake: &FakeHost, query: &Query) -> Vec<Job> {
    let reading = GridEngine.ask(query, &fake.host).unwrap();
    assert_eq!(reading.skipped, []);
    reading.runs.into_iter().map(|run| run.job).collect()
}

fn id(id: &str) -> Query {
    Query { ids: vec![id.into()], ..Query::default() }
}

fn calls(fake: &FakeHost) -> String {
    fs::read_to_string(fake.folder.path().join("calls")).unwrap_or_default()
}

#[test]
fn the_file_and_qacct_give_the_same_runs() {
    for fake in [cell(Some(&captured("accounting"))), cell(None)] {
        let ids =
            |wanted| ask(&fake, &id(wanted)).into_iter().map(|job| job.id).collect::<Vec<_>>();
        assert_eq!(ids("21.3"), ["21.1", "21.2", "21.3", "21.4"]);
        assert_eq!(ids("5"), ["5"]);
        assert_eq!(ids("99"), [""; 0]);
    }
}

#[test]
fn a_running_job_has_its_usage_so_far() {
    let mut fake = cell(Some(""));
    fake.host.now = "2026-12-25T11:51:26Z".parse().unwrap();
    let jobs = ask(&fake, &id("24"));
    let job = jobs.iter().find(|job| job.id == "24").unwrap();
    assert_eq!((job.state, job.partition.as_deref()), (State::Running, Some("all.q")));
    assert_eq!((job.elapsed, job.used.cpu), (Some(Seconds(15.0)), Some(Seconds(14.0))));
    assert_eq!(job.allocated.time_limit, Some(Seconds(300.0)));
}

#[test]
fn a_job_in_error_state_is_one_run_with_the_reason() {
    let jobs = ask(&cell(Some(&captured("accounting"))), &id("23"));
    let [job] = jobs.iter().filter(|job| job.id == "23").collect::<Vec<_>>()[..] else { panic!() };
    assert!(job.ending.remark.as_ref().unwrap().starts_with("held in state Eqw: "));
}

#[test]
fn recent_jobs_are_found_in_a_long_file() {
    let day = |number: u32| 1_500_000_000 + 86_400 * u64::from(number);
    let file: String = (1..=3000).map(|n| line("fit", n, day(n), "NONE")).collect();
    // This line would be listed as skipped if the start of the file were read.
    let fake = cell(Some(&format!("all.q:n1:chem:rosa:cut\n{file}")));
    let since = Timestamp::from_second(day(2998) as i64).ok();
    let jobs = ask(&fake, &Query { users: vec!["rosa".into()], since, ..Query::default() });
    let finished = jobs.iter().filter(|job| job.end.is_some()).map(|job| &job.id);
    assert_eq!(finished.collect::<Vec<_>>(), ["2998", "2999", "3000"]);
}

#[test]
fn qacct_is_asked_for_one_users_recent_jobs() {
    let fake = cell(None);
    let since = "2026-12-18T12:00:00Z".parse().ok();
    ask(&fake, &Query { users: vec!["bob".into()], since, ..Query::default() });
    assert_eq!(
        calls(&fake),
        "qstat -xml -u bob\nqstat -j 23,24,25,26\nqacct -b 202611031200 -o bob -j\n"
    );
}

#[test]
fn ids_and_names_cannot_become_options() {
    let fake = cell(None);
    assert_eq!(ask(&fake, &id("-f")), []);
    assert_eq!(ask(&fake, &Query { users: vec!["-f".into()], ..Query::default() }), []);
    assert_eq!(calls(&fake), "");
}

#[test]
fn one_source_is_enough_but_none_is_an_error() {
    let down = "echo error: unable to read qmaster name >&2; exit 1";
    let fake = cell(None).command("qstat", down);
    let reading = GridEngine.ask(&id("1"), &fake.host).unwrap();
    assert_eq!((reading.runs.len(), reading.skipped.len()), (1, 1));
    assert!(GridEngine.ask(&id("99"), &fake.host).is_err());
    let fake = fake.command("qacct", down);
    let error = GridEngine.ask(&id("1"), &fake.host).unwrap_err();
    assert_eq!(error.to_string(), "qstat failed: error: unable to read qmaster name");
}

#[test]
fn a_qstat_alone_is_not_grid_engine() {
    assert!(GridEngine.is_installed(&cell(None).host));
    assert!(!GridEngine.is_installed(&FakeHost::new().command("qstat", "").host));
}

#[test]
fn each_range_of_tasks_is_a_submission() {
    assert_eq!(GridEngine.array_options(&Default::default(), &[3, 7, 8, 9]), ["-t 3", "-t 7-9"]);
}
