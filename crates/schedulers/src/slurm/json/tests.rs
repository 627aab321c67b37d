use jobgauge_model::{Bytes, Job, Seconds, State};

use crate::slurm::tests::{find, survives_damage};
use crate::testing::{fixture, jobs, read};

/// Invented, in the spelling of 23.11 and later.
const RECENT: &str = r#"{"allocation_nodes": 1, "job_id": 48,
  "array": {"job_id": 40, "task_id": {"set": true, "infinite": false, "number": 0}},
  "state": {"current": ["FAILED"]}, "working_directory": "/w", "stdout": "o-%A_%a",
  "exit_code": {"return_code": {"set": true, "number": 139}, "signal": {"id": {"set": false}}},
  "time": {"elapsed": 60, "start": 1750000000, "limit": {"set": false, "infinite": true}},
  "tres": {"allocated": [{"type": "energy", "count": -2}, {"type": "mem", "count": 512}]},
  "steps": [{"step": {"id": "48.0"}, "state": ["CANCELLED"], "tasks": {"count": 2},
    "exit_code": {"signal": {"id": {"set": true, "number": 11}}},
    "tres": {"requested": {"total": [{"type": "cpu", "count": 1500}, {"type": "mem", "count": 9}]}}}]}"#;

#[test]
fn json_and_text_agree() {
    let story = |job: &Job| {
        let cpu = job.used.cpu.map(|cpu| cpu.0.round());
        (job.key(), job.state, job.allocated, job.ending.step_signal, job.used.mem_peak, cpu)
    };
    let [json, text] = ["sacct.json", "sacct-all.txt"].map(|name| {
        let mut jobs = jobs(&fixture(&format!("captured/slurm-22.05/{name}")));
        jobs.sort_by_key(Job::key);
        jobs.iter().map(story).collect::<Vec<_>>()
    });
    assert_eq!(json.len(), text.len());
    json.iter().zip(&text).for_each(|(json, text)| assert_eq!(json, text));
}

#[test]
fn an_exit_code_that_slurm_lost_is_unknown() {
    let jobs = jobs(&fixture("captured/slurm-22.05/sacct.json"));
    assert_eq!(find(&jobs, "47112").ending.exit_code, None);
    assert_eq!(find(&jobs, "47108").ending.signal, Some(9));
}

#[test]
fn recent_releases_wrap_their_numbers() {
    let job = jobs(&format!(r#"{{"jobs": [{RECENT}]}}"#)).remove(0);
    assert_eq!((job.id.as_str(), job.raw_id, job.state), ("40_0", Some(48), State::Failed));
    assert_eq!((job.ending.exit_code, job.ending.step_signal), (Some(139), Some(11)));
    assert_eq!((job.allocated.time_limit, job.used.energy_joules), (None, None));
    assert_eq!((job.used.cpu, job.used.mem_peak), (Some(Seconds(1.5)), Some(Bytes(9))));
    assert_eq!(job.files.unwrap().stdout.as_deref(), Some("/w/o-40_0"));
}

#[test]
fn an_odd_job_costs_only_itself() {
    let wrong_type = RECENT.replace(r#""elapsed": 60"#, r#""elapsed": "long""#);
    let broken = RECENT.replace(r#""/w""#, r#""/w"#);
    let entries = [RECENT, &wrong_type, RECENT, &broken, RECENT, &RECENT[..99]].join(",\n");
    let reading = read(&format!("$ sacct --json\n{{\"jobs\": [\n{entries}"));
    assert_eq!(reading.runs.len(), 3);
    let lines: Vec<_> = reading.skipped.iter().map(|skipped| skipped.line.unwrap()).collect();
    assert_eq!(lines, [12, 30, 48]);
    assert_eq!(reading.skipped[0].reason, r#"cannot read time.elapsed: "long" is not a number"#);
}

#[test]
fn damage_never_panics() {
    survives_damage(&format!(r#"{{"jobs": [{RECENT}, {RECENT}]}}"#));
}
