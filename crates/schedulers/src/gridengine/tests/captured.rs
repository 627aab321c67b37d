//! Real output of Grid Engine 8.1.9, against what its jobs are known to have done.

use jiff::tz::TimeZone;
use jobgauge_model::{Cause, Job, Reading, State};
use proptest::prelude::*;
use serde_json::Value;

use super::captured;
use crate::gridengine::GridEngine;
use crate::testing::{jobs, read, seeded};
use crate::{BatchSystem, Input};

const FILES: [&str; 5] =
    ["accounting", "qacct-j.txt", "mail/8-aborted.txt", "qstat-j.txt", "qstat-j.xml"];

fn sorted(mut jobs: Vec<Job>) -> Vec<Job> {
    jobs.sort_by_key(|job| (job.id.parse::<f64>().map_or(0, |id| (id * 10.0) as u32), job.start));
    jobs
}

#[test]
fn accounting_and_qacct_give_the_truth() {
    let truth: Vec<Value> = serde_json::from_str(&captured("truth.json")).unwrap();
    let truth: Vec<_> = truth.iter().filter(|run| run["in_accounting"] != false).collect();
    for file in ["accounting", "qacct-j.txt"] {
        let jobs = sorted(jobs(&captured(file)));
        assert_eq!(jobs.len(), truth.len(), "{file}");
        for (job, truth) in jobs.iter().zip(&truth) {
            assert_eq!(
                (job.id.as_str(), job.name.as_deref()),
                (truth["id"].as_str().unwrap(), truth["name"].as_str())
            );
            // Telling kills apart is the analysis's work.
            let state = if job.ending.signal.is_some() {
                "failed"
            } else {
                truth["state"].as_str().unwrap()
            };
            assert_eq!(job.state.id(), state, "{file} {}", job.id);
            for (key, value) in [
                ("exit_code", job.ending.exit_code.map(f64::from)),
                ("signal", job.ending.signal.map(f64::from)),
                ("elapsed_s", job.elapsed.map(|elapsed| elapsed.0)),
                ("cpus", job.allocated.cpus.map(f64::from)),
                ("nodes", job.allocated.nodes.map(f64::from)),
                ("gpus", job.allocated.gpus.map(f64::from)),
                ("mem_bytes", job.allocated.mem.map(|mem| mem.0 as f64)),
                ("time_limit_s", job.allocated.time_limit.map(|limit| limit.0)),
                ("cpu_s", job.used.cpu.map(|cpu| cpu.0)),
                ("mem_peak_bytes", job.used.mem_peak.map(|peak| peak.0 as f64)),
            ] {
                let agrees = match (value, truth[key].as_f64()) {
                    (Some(value), Some(truth)) => (value - truth).abs() <= 0.001 * truth.max(1.0),
                    (value, truth) => value == truth,
                };
                assert!(agrees, "{file} {}: {key} is {value:?}, not {}", job.id, truth[key]);
            }
        }
    }
}

#[test]
fn qstat_gives_the_same_jobs_as_text_and_as_xml() {
    for file in ["qstat-j.txt", "qstat-j.xml"] {
        let jobs = jobs(&captured(file));
        let seen: Vec<_> =
            jobs.iter().map(|j| (j.id.as_str(), j.state, j.allocated.cpus)).collect();
        let expected = [
            ("23", State::Failed, Some(1)),
            ("24", State::Running, Some(1)),
            ("25", State::Pending, Some(4)),
            ("26.1-3:1", State::Pending, Some(1)),
        ];
        assert_eq!(seen, expected, "{file}");
        assert_eq!(jobs[0].ending.cause, Some(Cause::NotLaunched));
        assert!(jobs[0].ending.remark.as_ref().unwrap().contains("can't open output file"));
        assert_eq!(jobs[1].used.cpu.map(|cpu| cpu.0.floor()), Some(14.0));
        assert_eq!(jobs[1].used.mem_peak.map(|peak| peak.0 >> 20), Some(124));
        let files = jobs[1].files.as_ref().unwrap();
        assert_eq!(
            (files.stdout.as_deref(), &files.stderr),
            (Some("/home/alice/still_going.o24"), &None)
        );
        assert_eq!(jobs[2].allocated.mem.map(|mem| mem.gib()), Some(4.0));
    }
}

#[test]
fn a_paste_reads_like_the_file() {
    for file in FILES {
        let clean = captured(file);
        let spaced = clean.replace('\n', " \n\n");
        let pasted =
            format!("Here it is: see below\nalice@head:~$ cat {file}\n{spaced}[alice@head ~]$ \n");
        assert_eq!(jobs(&pasted), jobs(&clean), "{file}");
    }
}

#[test]
fn a_cut_file_keeps_the_earlier_records() {
    for (file, cut_at, runs) in [
        ("accounting", ":0.470344", 1),
        ("qacct-j.txt", "ru_stime     0.470", 1),
        ("qstat-j.xml", "<JB_job_name>next", 2),
    ] {
        let reading = read(captured(file).split_once(cut_at).unwrap().0);
        assert_eq!(reading.runs.len(), runs, "{file}");
        assert_eq!(reading.skipped.len(), 1, "{file}");
    }
}

#[test]
fn tables_of_queues_and_hosts_are_not_claimed() {
    for file in
        ["qstat.txt", "qstat-f.txt", "qstat.xml", "qstat-full.xml", "qhost.txt", "qhost.xml"]
    {
        let text = captured(file);
        assert!(GridEngine.formats().iter().all(|format| !(format.recognises)(&text)), "{file}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn damaged_input_never_panics(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..9usize, "[0-9:=.,é \n-]{0,24}"), 1..40),
    ) {
        for (file, format) in FILES.iter().zip(GridEngine.formats()) {
            let mut bytes = captured(file).into_bytes();
            bytes.truncate(8000);
            for (at, length, text) in &edits {
                let at = at.index(bytes.len());
                bytes.splice(at..(at + length).min(bytes.len()), text.bytes());
            }
            let (mut input, mut reading) = (Input::from_bytes("test", bytes), Reading::default());
            (format.recognises)(input.head());
            let mut reader = (format.reader)(&TimeZone::UTC);
            reader.read(&mut input, &mut reading);
            reader.finish(&mut reading);
            prop_assert!(reading.runs.iter().all(|run| run.job.elapsed.is_none_or(|s| s.0 >= 0.0)));
        }
    }
}
