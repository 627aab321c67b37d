//! What an earlier jobgauge wrote must open whole. `tests/fixtures/stored/make` has the input.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jobgauge_store::Sight;
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::{Site, Visitor, eventually};

const MIDNIGHT: u32 = 1_772_323_200;
/// Samples in the spool.
const SPOOLED: usize = 5;
const GIB: f64 = (1 << 30) as f64;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/stored/version-1").join(name)
}

fn stored_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(stored(name)).unwrap()).unwrap()
}

/// With copies, since opening may migrate them, and with no rate of its own.
fn upgraded() -> Site {
    let site = Site::new();
    site.configure("server = { keep_jobs = '36500d', keep_series = '36500d' }");
    let mut copy = Command::new("cp");
    copy.arg("-r").args([stored("data"), stored("spool"), site.path("")]);
    assert!(copy.status().unwrap().success());
    site.without_engines()
}

fn token(name: &str) -> String {
    stored_json("tokens.json")[name].as_str().unwrap().into()
}

fn serve(site: &mut Site) -> Visitor {
    site.start(&[]);
    site.bearer(&token("admin"))
}

fn memory(admin: &Visitor, of: &str, range: &str) -> Vec<f64> {
    let reply = admin.get(&format!("/api/v1/{of}/series?metric=mem_used{range}"));
    let series = if reply.status == 200 { reply.json() } else { Value::Null };
    let values = series["series"][0]["values"].as_array().into_iter().flatten();
    values.filter_map(Value::as_f64).collect()
}

fn written(minutes: impl Iterator<Item = u32>) -> Vec<f64> {
    minutes.map(|minute| (f64::from(minute) + 0.25) * GIB).collect()
}

#[test]
fn a_stored_catalogue_has_its_accounts_tokens_and_jobs() {
    let mut site = upgraded();
    let admin = serve(&mut site);
    site.bearer(&token("revoked")).get("/api/v1/jobs").expect(401);

    let jobs = |visitor: &Visitor| -> Vec<Value> {
        let list = visitor.get("/api/v1/jobs?sort=id").json();
        let row = |job: &Value| {
            let (cpus, cpu_s) = (&job["allocated"]["cpus"], job["used"]["cpu_s"].as_f64());
            json!([job["key"], job["name"], job["user"], job["state"], cpus, cpu_s, job["tags"]])
        };
        list["jobs"].as_array().unwrap().iter().map(row).collect()
    };
    let all = [
        json!(["alpha/1/1772323200", "md", "alice", "completed", 32, 7200.0, ["kept"]]),
        json!(["alpha/2/1772341200", "föld", "bob", "failed", 4, 14040.0, []]),
        json!(["alpha/3/1772406000", "blast", "carol", "timeout", 8, 55800.0, []]),
    ];
    assert_eq!(jobs(&admin), all);
    assert_eq!(jobs(&site.log_in("alice")), all[..2], "she leads the project of these");
}

/// Read with no server, which would judge the jobs anew.
#[test]
fn a_stored_catalogue_has_its_verdicts() {
    let site = upgraded();
    let catalogue = site.store().catalogue;
    for (id, rule) in [("1", "idle-cores"), ("2", "failed"), ("3", "time-limit")] {
        let runs = catalogue.runs_of(&Sight::Everything, "alpha", id).unwrap();
        let findings = &runs[0].verdict.findings;
        assert!(findings.iter().any(|finding| finding.rule == rule), "{id}: {findings:?}");
    }
}

#[test]
fn stored_bills_keep_their_rate_also_when_a_job_is_saved_again() {
    let site = upgraded();
    let charged = || {
        let usage = site.run(&["usage", "all", "--by", "day", "--format", "json"], "").text();
        let usage: Value = serde_json::from_str(&usage).unwrap();
        let rows = usage["rows"].as_array().unwrap().iter();
        rows.map(|row| row["service_units"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    let expected = [(64.0 + 4.0 + 8.0) * 2.5, 8.0 * 2.5];
    assert_eq!(charged(), expected);
    let more = "JobID|Cluster|State|Start|End|MaxRSS|ReqMem|AllocCPUS\n\
        2|alpha|FAILED|2026-03-01T05:00:00|2026-03-01T06:00:00||8G|4\n";
    let said = site.run(&["import", "-"], more).text();
    assert!(said.contains("1 updated"), "{said}");
    assert_eq!(charged(), expected);
}

#[test]
fn a_stored_day_has_its_blocks_and_rows() {
    let mut site = upgraded();
    let range = format!("&from={MIDNIGHT}&to={}", MIDNIGHT + 86_399);
    let read = memory(&serve(&mut site), "nodes/alpha/n1", &range);
    assert_eq!(read, written((0..120).chain(240..250)));
}

#[test]
fn a_stored_archive_has_its_series() {
    let mut site = upgraded();
    fs::remove_dir_all(site.path("data/samples")).unwrap();
    assert_eq!(memory(&serve(&mut site), "jobs/alpha/1", ""), written(0..120));
}

#[test]
fn a_stored_spool_is_delivered() {
    let mut site = upgraded();
    let admin = serve(&mut site);
    let _agent = Agent::start(&site, &site.url, &token("admin"));
    let arrived = || Some(memory(&admin, "nodes/alpha/n2", "")).filter(|it| it.len() >= SPOOLED);
    assert_eq!(eventually("the spool's samples", arrived), [3.0 * GIB; SPOOLED]);
}

#[test]
fn a_stored_recording_gives_the_figures_that_run_gave() {
    let recording = fs::read_to_string(stored("recording.jsonl")).unwrap();
    let report = Site::new().run(&["report", "--from", "-", "--format", "json"], &recording);
    let report: Value = serde_json::from_str(&report.text()).unwrap();
    let job = &report["jobs"][0];
    assert_eq!(report["skipped"], json!([]));
    assert_eq!(json!([job["exit_code"], job["allocated"]["cpus"]]), json!([3, 2]));
    for (figure, value) in stored_json("recording-used.json").as_object().unwrap() {
        assert_eq!(&job["used"][figure], value, "{figure}");
    }
}
