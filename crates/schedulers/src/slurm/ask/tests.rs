use jobgauge_model::{Bytes, MemKind, Seconds, Source};

use super::*;
use crate::slurm::tests::find;
use crate::testing::{self, FakeHost};

fn printing(name: &str) -> String {
    testing::printing(&format!("captured/slurm-22.05/{name}"))
}

fn ids(ids: &[&str]) -> Query {
    Query { ids: ids.iter().map(|id| id.to_string()).collect(), ..Query::default() }
}

fn answer(query: &Query, fake: &FakeHost) -> Vec<Job> {
    let reading = ask(query, &fake.host).unwrap();
    assert_eq!(reading.skipped, []);
    reading.runs.into_iter().map(|run| run.job).collect()
}

/// The arguments and settings of `sacct`'s last run, on a Slurm that has no `StdOut`.
fn sacct_call(query: &Query) -> String {
    let script = r#"case "$*" in *StdOut*) echo 'Invalid field requested: "StdOut"' >&2; exit 1;; esac
        echo "$* [$SACCT_FORMAT] $SLURM_TIME_FORMAT" > "$0.call""#;
    let fake = FakeHost::new().var("SACCT_FORMAT", "JobID").var("SLURM_TIME_FORMAT", "relative");
    let fake = fake.command("sacct", script);
    assert_eq!(answer(query, &fake), []);
    std::fs::read_to_string(fake.folder.path().join("sacct.call")).unwrap_or_default()
}

#[test]
fn sacct_is_asked_for_what_it_knows_in_a_fixed_format() {
    let call = sacct_call(&ids(&["40_7", "12+1", "--help"]));
    assert!(call.contains(" --jobs=12,40 ") && call.ends_with(" [] %s\n"), "{call}");
    assert!(call.contains("StdErr") && !call.contains("--help"), "{call}");
    assert_eq!(sacct_call(&ids(&["--help"])), "");
}

#[test]
fn users_and_times_narrow_the_question() {
    let since = "2026-12-01T00:00:00Z".parse().ok();
    let call = sacct_call(&Query { users: vec!["-x".into()], since, ..Query::default() });
    assert!(call.contains(" --user=-x --starttime=2026-12-01T00:00:00 "), "{call}");
}

#[test]
fn a_job_that_began_before_the_window_keeps_its_early_steps() {
    let script = r#"echo 'JobID|State|Start|End|TotalCPU'
        case "$*" in
        *--jobs=7\ *) echo '7|COMPLETED|1700000000|1700007200|08:00:00' ;;
        *) echo '7|COMPLETED|1700000000|1700007200|00:00:01'; echo '8|COMPLETED|1700005000|1700007200|00:00:02' ;;
        esac"#;
    let query = Query { since: Timestamp::from_second(1_700_003_600).ok(), ..Query::default() };
    let jobs = answer(&query, &FakeHost::new().command("sacct", script));
    let cpu: Vec<_> = jobs.iter().map(|job| job.used.cpu).collect();
    assert_eq!(cpu, [Some(Seconds(28_800.0)), Some(Seconds(2.0))]);
}

#[test]
fn the_three_commands_complete_each_other() {
    let fake = FakeHost::new()
        .command("sacct", &printing("sacct-all.txt"))
        .command("sstat", &printing("sstat.txt"))
        .command("scontrol", &printing("scontrol-show-job.txt"));
    let jobs = answer(&ids(&["47125"]), &fake);
    assert_eq!(jobs.len(), 28);
    let running = &find(&jobs, "47125").used;
    assert_eq!((running.cpu, running.mem_peak), (Some(Seconds(15.0)), Some(Bytes(124_104 << 10))));
    assert_eq!(find(&jobs, "47110").ending.step_signal, Some(11));
    assert_eq!(find(&jobs, "47105").request.tasks, Some(2));
}

#[test]
fn a_forgotten_job_wrote_to_the_default_file() {
    let fake = FakeHost::new().command("sacct", &printing("sacct-all.txt"));
    let files = find(&answer(&Query::default(), &fake), "47119_3").files.clone().unwrap();
    assert!(files.stdout.unwrap().ends_with("/slurm-47119_3.out"));
}

#[test]
fn without_accounting_the_queue_answers() {
    let fake = FakeHost::new().command("sacct", "echo accounting storage is disabled >&2; exit 1");
    assert!(ask(&ids(&["47101"]), &fake.host).is_err());
    let fake = fake.command("scontrol", &printing("scontrol-show-job.txt"));
    assert_eq!(find(&answer(&ids(&["47101"]), &fake), "47101").source, Source::Queue);
    assert!(ask(&Query::default(), &fake.host).unwrap().skipped[0].reason.contains("disabled"));
}

#[test]
fn cgroup_gathering_counts_the_page_cache() {
    let kind = |settings: &str| {
        let fake = FakeHost::new()
            .command("sacct", r"printf 'JobID|MaxRSS\n1|\n1.batch|1G\n'")
            .command("scontrol", &format!("printf 'JobAcctGatherType  = {settings}\n'"));
        answer(&ids(&["1"]), &fake)[0].used.mem_kind
    };
    assert_eq!(kind("jobacct_gather/cgroup\nSLURM_VERSION = 24.11.1"), MemKind::WithCache);
    assert_eq!(kind("jobacct_gather/cgroup\nSLURM_VERSION = 22.05.8"), MemKind::Resident);
    assert_eq!(
        kind("jobacct_gather/cgroup\nJobAcctGatherParams = no_file_cache"),
        MemKind::Resident
    );
    assert_eq!(kind("jobacct_gather/linux"), MemKind::Resident);
}

#[test]
fn a_task_that_only_the_controller_knows_is_of_its_arrays_cluster() {
    let task = |id: &str| Job { id: id.into(), ..Job::default() };
    let mut runs = vec![Job { cluster: Some("lab".into()), ..task("7_1") }.into()];
    merge(&mut runs, vec![task("7_2")]);
    assert_eq!(runs[1].job.cluster.as_deref(), Some("lab"));
}
