use std::os::unix::fs::symlink;

use super::*;
use crate::pbs::testing::{EPOCH, end, line, start, status};
use crate::testing::{FakeHost, append};

const LOGS: &str = "server_priv/accounting";

/// A server's host, at noon of the day after `EPOCH`.
fn server() -> FakeHost {
    let mut fake = FakeHost::new();
    fake.host.now = Timestamp::from_second(EPOCH + 36 * 3600).unwrap();
    let home = fake.folder.path().to_str().unwrap().to_owned();
    fake.var("PBS_HOME", &home).var("PBS_CONF_FILE", &format!("{home}/pbs.conf"))
}

/// All that has ended since the epoch's noon, or since the last call.
fn ended(watch: &mut PbsWatch, fake: &FakeHost) -> Vec<String> {
    let (cursor, mut found) = (Timestamp::from_second(EPOCH + 12 * 3600).unwrap(), Vec::new());
    loop {
        let ended = watch.ended(cursor, &fake.host).unwrap();
        assert_eq!((ended.reading.skipped, ended.shortfall), (vec![], None));
        found.extend(
            ended.reading.runs.iter().map(|run| format!("{} {}", run.job.id, run.job.state.id())),
        );
        if !ended.has_more {
            assert_eq!(ended.cursor, Some(fake.host.now));
            return found;
        }
    }
}

#[test]
fn the_log_is_read_once_as_it_grows() {
    let (fake, mut watch) = (server(), PbsWatch::default());
    let done = |id| end(60, id, "Exit_status=0");
    fake.write(&format!("{LOGS}/20241201"), &done("1"));
    fake.write(
        &format!("{LOGS}/20241231"),
        &(done("2") + &line(50, 'D', "3", "requestor=ann@login")),
    );
    let today = fake
        .write(&format!("{LOGS}/20250101"), &(end(60, "3", "Exit_status=271") + &start(0, "4")));
    assert_eq!(ended(&mut watch, &fake), ["3 cancelled"]);

    let record = done("4");
    append(&today, &record[..50]);
    assert_eq!(ended(&mut watch, &fake), [""; 0]);
    append(&today, &record[50..]);
    fake.write(&format!("{LOGS}/20250102"), &done("5"));
    assert_eq!(ended(&mut watch, &fake), ["4 completed", "5 completed"]);
    assert_eq!(ended(&mut watch, &fake), [""; 0]);
}

#[test]
fn a_rerun_ends_the_start_of_an_earlier_poll() {
    let (fake, mut watch) = (server(), PbsWatch::default());
    let log = fake.write(&format!("{LOGS}/20250101"), &start(0, "1"));
    assert_eq!(ended(&mut watch, &fake), [""; 0]);
    append(&log, &line(300, 'R', "1", ""));
    assert_eq!(ended(&mut watch, &fake), ["1 requeued"]);
}

#[test]
fn without_the_log_pbs_pro_is_asked_for_its_history() {
    let finished =
        status("1", &["job_state = F", "stime = Wed Jan  1 13:00:00 2025", "Exit_status = 0"]);
    let qstat = format!(
        r#"case "$*" in -B*) printf 'Server: head\n job_history_enable = True\n';; "-x -f -t 1.head") echo '{finished}';; esac"#
    );
    let qselect = r#"[ "$TZ $*" = 'UTC0 -H -tm.ge.202501011155.00' ] && echo 1.head"#;
    let fake = server().command("qstat", &qstat).command("qselect", qselect);
    assert_eq!(ended(&mut PbsWatch::default(), &fake), ["1 completed"]);

    let torque = server().command("qstat", "");
    assert!(PbsWatch::default().ended(torque.host.now, &torque.host).unwrap().shortfall.is_some());
}

#[test]
fn the_queue_says_why_a_job_waits() {
    let listing = status(
        "1",
        &["job_state = Q", "comment = Not Running: Insufficient amount of resource: ncpus"],
    ) + &status("2", &["job_state = H"])
        + &status("7[1]", &["job_state = X", "substate = 92", "Resource_List.place = free"]);
    let fake = server().command("qstat", &format!("echo '{listing}'"));
    let runs = PbsWatch::default().queue(&fake.host).unwrap().runs;
    let remarks: Vec<_> =
        runs.iter().map(|run| run.job.ending.remark.as_deref().unwrap()).collect();
    assert_eq!(remarks, ["Not Running: Insufficient amount of resource: ncpus", "it is held"]);
}

#[test]
fn the_cluster_is_named_after_its_server() {
    let fake = server().command("qstat", "echo 'Server: asked.example.org'");
    let name = || PbsWatch::default().cluster_name(&fake.host).unwrap().unwrap();
    assert_eq!(name(), "asked");
    fake.write("server_name", "first.example.org,second\n");
    assert_eq!(name(), "first");
    fake.write("pbs.conf", "PBS_SERVER=head\n");
    assert_eq!(name(), "head");
}

#[test]
fn only_plain_files_in_the_spool_are_scripts() {
    let fake = server();
    let script = fake.write("server_priv/jobs/1.head.exa.SC", "#PBS -l nodes=1\n");
    symlink(&script, script.with_file_name("2.head.exa.SC")).unwrap();
    let wanted =
        ["1", "2", "3"].map(|id| ScriptOf { key: id.into(), id: id.into(), is_in_queue: true });
    let scripts = PbsWatch::default().scripts(&wanted, &fake.host);
    assert_eq!(scripts, [Some("#PBS -l nodes=1\n".into()), None, None]);
}

#[test]
fn queues_inherit_the_servers_limits() {
    let qstat = r#"case $1 in
        -B) printf 'Server: head\n    resources_default.walltime = 01:00:00\n';;
        -Q) printf 'Queue: in\n    queue_type = Route\n\nQueue: long\n    resources_max.walltime = 72:00:00\n';;
    esac"#;
    let survey = PbsWatch::default().survey(&server().command("qstat", qstat).host).unwrap();
    let [long] = &survey.partitions[..] else { panic!() };
    assert_eq!([long.default_time, long.max_time].map(|time| time.unwrap().hours()), [1.0, 72.0]);
    assert!(survey.privacy.is_some());
}
