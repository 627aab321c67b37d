//! In place of ClusterCockpit, or beside it. Only `replay` has real messages; the rest are invented.

mod adapter;
mod archive;
mod collector;
mod replay;

use serde_json::{Value, json};

use crate::{Reply, Site, Visitor, eventually};

const START: i64 = 1_750_000_000;
const MINUTES: i64 = 30;
const END: i64 = START + MINUTES * 60;
/// The jobs are older than the default allows.
const KEEP: &str = "server.keep_jobs = '36500d'\nserver.keep_series = '36500d'\n";

fn serving(config: &str) -> (Site, Visitor) {
    let mut site = Site::new();
    site.configure(&format!("{KEEP}{config}"));
    site.start(&[]);
    let admin = site.visitor("root", "admin");
    (site, admin)
}

/// Two whole nodes of four cores, with `changes` applied.
fn meta(id: u64, changes: Value) -> Value {
    let mut meta = json!({
        "jobId": id, "cluster": "alpha", "user": "ada", "project": "p1", "startTime": START,
        "walltime": 2400, "shared": "none", "numNodes": 2, "numHwthreads": 8,
        "resources": [{"hostname": "n1"}, {"hostname": "n2"}],
    });
    meta.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    meta
}

fn start(sender: &Visitor, id: u64, changes: Value) -> Reply {
    sender.post("/api/jobs/start_job/", meta(id, changes).to_string())
}

fn stop(sender: &Visitor, id: u64, state: &str, at: i64) -> Reply {
    let body = json!({"jobId": id, "cluster": "alpha", "jobState": state, "stopTime": at});
    sender.post("/api/jobs/stop_job/", body.to_string())
}

/// Each series has its value once a minute, from `START` to `END`.
fn write(sender: &Visitor, series: &[(String, f64)]) {
    let line = |minute| {
        series
            .iter()
            .map(move |(name, value)| format!("{name} value={value} {}\n", START + minute * 60))
    };
    sender
        .post("/api/write?cluster=alpha", (0..MINUTES).flat_map(line).collect::<String>())
        .expect(200);
}

/// `cpu_user` of a host's hardware threads, in percent.
fn threads(host: &str, shares: &[f64]) -> Vec<(String, f64)> {
    let name = |id| format!("cpu_user,hostname={host},type=hwthread,type-id={id}");
    (0..shares.len()).map(name).zip(shares.iter().copied()).collect()
}

/// The job, once it has ended and this field of it is known.
#[track_caller]
fn measured(reader: &Visitor, id: &str, pointer: &str) -> Value {
    eventually(pointer, || {
        let job = reader.get(&format!("/api/v1/jobs/alpha/{id}")).json()["jobs"][0].take();
        (!job["end"].is_null() && !job.pointer(pointer).unwrap().is_null()).then_some(job)
    })
}

/// The metrics that a job's page plots, sorted.
fn charts(reader: &Visitor, id: u64) -> Vec<String> {
    let page = reader.get(&format!("/jobs/alpha/{id}")).expect(200).text;
    let ids = page.split("id=\"chart-").skip(1).map(|rest| rest.split('"').next().unwrap().into());
    let mut ids: Vec<String> = ids.collect();
    ids.sort();
    ids
}

fn warnings(job: &Value) -> Vec<&str> {
    let findings = job["findings"].as_array().unwrap().iter();
    findings.filter(|it| it["severity"] != "note").map(|it| it["rule"].as_str().unwrap()).collect()
}

/// These fields of each job of a list.
fn columns(list: &Value, fields: &[&str]) -> Value {
    let row = |job: &Value| fields.iter().map(|field| job[field].clone()).collect::<Value>();
    list["jobs"].as_array().unwrap().iter().map(row).collect()
}
