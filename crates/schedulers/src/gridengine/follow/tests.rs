use std::fs;

use jiff::SignedDuration;
use jobgauge_model::{Job, State};

use super::*;
use crate::testing::{FakeHost, append, fixture, printing};

const FILE: &str = "default/common/accounting";

fn cell() -> FakeHost {
    let mut fake = FakeHost::new();
    // Just after the captured jobs had ended.
    fake.host.now = "2026-12-25T13:00:00Z".parse().unwrap();
    let root = fake.folder.path().to_str().unwrap().to_owned();
    fake.write("default/common/act_qmaster", "head\n");
    fake.var("SGE_ROOT", &root)
}

fn records_of(name: &str) -> Vec<String> {
    let all = fixture("captured/gridengine-8.1.9/accounting");
    all.lines()
        .filter(|line| line.contains(&format!(":{name}:")))
        .map(|line| format!("{line}\n"))
        .collect()
}

fn ended(watch: &mut GridEngineWatch, hours_back: i64, fake: &FakeHost) -> Vec<Job> {
    let (cursor, mut jobs) = (fake.host.now - SignedDuration::from_hours(hours_back), Vec::new());
    loop {
        let ended = watch.ended(cursor, &fake.host).unwrap();
        assert_eq!(ended.reading.skipped, []);
        jobs.extend(ended.reading.runs.into_iter().map(|run| run.job));
        if !ended.has_more {
            return jobs;
        }
    }
}

fn cpu(jobs: Vec<Job>) -> Vec<f64> {
    jobs.iter().map(|job| job.used.cpu.unwrap().0.round()).collect()
}

#[test]
fn a_parallel_jobs_records_add_up_across_polls() {
    let [task, script] = &records_of("mpi_ok")[..] else { panic!() };
    for (first, second, at_first) in [(task, script, vec![]), (script, task, vec![20.0])] {
        let (fake, mut watch) = (cell(), GridEngineWatch::default());
        assert_eq!(ended(&mut watch, 24, &fake), []);
        let file = fake.write(FILE, &format!("{first}{}", &second[..90]));
        assert_eq!(cpu(ended(&mut watch, 24, &fake)), at_first);
        append(&file, &second[90..]);
        assert_eq!(cpu(ended(&mut watch, 24, &fake)), [40.0]);
        assert_eq!(ended(&mut watch, 24, &fake), []);
    }
}

#[test]
fn tasks_from_before_the_cursor_still_count() {
    let [task, script] = &records_of("mpi_ok")[..] else { panic!() };
    let (fake, mut watch) = (cell(), GridEngineWatch::default());
    let file = fake.write(FILE, &(records_of("no_mpirun").concat() + task));
    assert_eq!(ended(&mut watch, 0, &fake), []);
    append(&file, script);
    assert_eq!(cpu(ended(&mut watch, 0, &fake)), [40.0]);
}

#[test]
fn a_rotation_loses_nothing() {
    let (mut fake, mut watch) = (cell(), GridEngineWatch::default());
    // So that the files count as written after the cursor, whenever this runs.
    fake.host.now = fake.host.now.min(Timestamp::now());
    let file = fake.write(FILE, "# Version: 8.1.9\n");
    assert_eq!(ended(&mut watch, 24, &fake), []);
    fake.write(&format!("{FILE}.0"), &records_of("no_mpirun").concat());
    fs::write(file, records_of("mpi_ok").concat()).unwrap();
    let ids: Vec<_> = ended(&mut watch, 24, &fake).into_iter().map(|job| job.id).collect();
    assert_eq!(ids, ["4", "5"]);
}

#[test]
fn a_cell_whose_files_are_out_of_reach_is_a_failure() {
    let fake = FakeHost::new();
    let root = fake.folder.path().to_str().unwrap().to_owned();
    let fake = fake.var("SGE_ROOT", &root);
    let error = GridEngineWatch::default().ended(fake.host.now, &fake.host).unwrap_err();
    assert!(error.to_string().starts_with("cannot read the accounting file in "), "{error}");
}

#[test]
fn the_queue_takes_two_commands_and_then_one() {
    let (list, details) =
        (printing("captured/following/qstat-f.xml"), printing("captured/following/qstat-j.txt"));
    let qstat =
        format!("echo $1 >>\"$SGE_ROOT/calls\"\nif [ $1 = -f ]; then {list}\nelse {details}\nfi");
    let (fake, mut watch) = (cell().command("qstat", &qstat), GridEngineWatch::default());
    watch.queue(&fake.host).unwrap();
    let runs = watch.queue(&fake.host).unwrap().runs;
    assert_eq!(fake.read("calls"), "-f\n-j\n-f\n");

    let job = |id| &runs.iter().find(|run| run.job.id == id).unwrap().job;
    let (wide, hosts) = (job("2").allocated, job("2").hosts.as_ref().unwrap().to_string());
    assert_eq!((wide.cpus, wide.nodes, &*hosts), (Some(2), Some(2), "node01,node02"));
    assert_eq!(
        [job("3.1").state, job("3.2-6:1").state, job("7").state],
        [State::Running, State::Pending, State::Failed]
    );
    let remarks = ["2", "4", "6"].map(|id| job(id).ending.remark.as_deref());
    assert_eq!(remarks, [None, Some("it is held"), Some("it waits for job 2")]);
    assert_eq!(
        job("8").ending.remark.as_deref(),
        Some("All queues dropped because of overload or full")
    );
}

#[test]
fn scripts_come_from_the_masters_spool() {
    let fake = cell();
    let spool = fake.folder.path().join("spool");
    fake.write("default/common/bootstrap", &format!("qmaster_spool_dir   {}\n", spool.display()));
    fake.write("spool/job_scripts/3", "sleep 900\n");
    let wanted = ["3", "../job_scripts/3"].map(|id| ScriptOf {
        key: id.into(),
        id: id.into(),
        is_in_queue: true,
    });
    assert_eq!(
        GridEngineWatch::default().scripts(&wanted, &fake.host),
        [Some("sleep 900\n".into()), None]
    );
}
