//! Samples go in as line protocol or from an agent, and come back as series.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use jobgauge_model::{Delivery, JobSnapshot};
use jobgauge_recording::wire;
use serde_json::{Value, json};

use crate::{Site, Visitor, eventually};

const WRITE: &str = "/api/write?cluster=alpha";
const NODE: &str = "/api/v1/nodes/alpha/n1/series";
/// 2025-06-15T15:06:40Z
const START: i64 = 1_750_000_000;

/// One value a minute.
fn lines(series: &str, values: impl IntoIterator<Item = f64>) -> String {
    let line = |(value, at)| format!("{series} value={value} {at}\n");
    values.into_iter().zip((START..).step_by(60)).map(line).collect()
}

#[track_caller]
fn values(visitor: &Visitor, path: &str) -> Value {
    let answer = visitor.get(path).json();
    answer["series"].as_array().unwrap().iter().map(|series| series["values"].clone()).collect()
}

pub fn gzipped(text: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(text).unwrap();
    packed.finish().unwrap()
}

#[test]
fn what_was_written_comes_back_under_its_name_also_after_a_resend_and_a_restart() {
    let mut site = Site::serving();
    let (node, admin) = (site.visitor("collector", "node"), site.visitor("root", "admin"));
    let tags = "hostname=n1.example.org,type=hwthread,type-id=3,unit=Percent";
    let body = lines(&format!("cpu_user,{tags}"), [97.5, 0.1, f64::NAN, 1.0 / 3.0, -2e-30]);
    assert_eq!(node.post(WRITE, &body).expect(200).text, "");
    let packed = node.with("Content-Encoding", "gzip");
    packed.post("/api/write/?cluster=alpha", gzipped(body.as_bytes())).expect(200);
    assert!(admin.get("/metrics").text.contains("jobgauge_samples_ingested_total 8\n"));

    site.kill();
    site.start(&[]);
    let series = json!([{
        "host": "n1", "metric": "cpu_user", "scope": "hwthread", "id": "3", "part": null,
        "unit": "Percent", "describes": "shared-node", "start": START, "step_s": 60,
        "values": [97.5, 0.1, null, 1.0 / 3.0, -2e-30],
    }]);
    assert_eq!(admin.get(NODE).json()["series"], series);
}

#[test]
fn series_are_selected_and_long_ones_reduced() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    let body = [
        lines("long,host=n1", (0..1001).map(f64::from)),
        lines("power,host=n1,type=socket,type-id=0", [1.0, 2.0, 3.0]),
        lines("power,host=n1,device=a", [4.0]),
        lines("power,host=n1,device=b", [5.0]),
        format!("recent,host=n1 value=6 {}", START + 9 * 86_400),
    ];
    admin.post(WRITE, body.concat()).expect(200);

    let read = |query: &str| values(&admin, &format!("{NODE}?{query}"));
    assert_eq!(read("").as_array().unwrap().len(), 5, "with little in the latest day, a month");
    assert_eq!(read("metric=power&scope=node"), json!([[4.0], [5.0]]), "the metric's latest day");
    let minute = format!("from={0}&to={0}", START + 60);
    assert_eq!(read(&format!("metric=power&metric=long&{minute}")), json!([[1.0], [2.0]]));
    assert_eq!(read("metric=recent&from=0&to=99999999999"), json!([[6.0]]));
    assert_eq!(read("metric=absent"), json!([]));
    let length = |query: &str| read(query)[0].as_array().unwrap().len();
    assert_eq!(
        (length(&format!("metric=long&from={}", START + 1)), length("metric=long")),
        (1000, 501)
    );

    for (query, named) in [
        ("scope=rack", "scope"),
        ("from=yesterday", "from"),
        ("to=1e30", "to"),
        ("from=9&to=8", "from"),
        ("metrics=power", "metrics"),
    ] {
        let error = admin.get(&format!("{NODE}?{query}")).error(400);
        assert!(error.starts_with(&format!("parameter {named}: ")), "{error}");
    }
    assert!(admin.get("/api/v1/nodes/alpha/n2/series").error(404).contains("n2"));
}

#[test]
fn a_job_has_its_nodes_samples_from_while_it_ran() {
    let mut site = Site::new();
    site.import(
        "JobID|Cluster|User|State|Start|End|Elapsed|NodeList|NNodes|AllocCPUS\n\
         7|alpha|alice|COMPLETED|2025-06-15T15:07:00|2025-06-15T15:10:00|00:03:00|n1|1|4\n",
    );
    site.start(&[]);
    let body = ["n1", "n2"].map(|host| lines(&format!("power,host={host}"), (0..6).map(f64::from)));
    site.visitor("collector", "node").post(WRITE, body.concat()).expect(200);

    let (alice, path) = (site.visitor("alice", "user"), "/api/v1/jobs/alpha/7/series");
    eventually("the series", || (values(&alice, path) == json!([[1.0, 2.0, 3.0]])).then_some(()));
    let later = format!("{path}?start={}&from={}", START + 20, START + 120);
    assert_eq!(values(&alice, &later), json!([[2.0, 3.0]]));
    alice.get(&format!("{path}?start={START}")).expect(404);
    alice.get(NODE).expect(403);
    site.visitor("bob", "user").get(path).expect(404);
}

#[test]
fn a_bad_body_is_refused_whole_with_its_cause() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    admin.post(WRITE, lines("power,host=n1", [1.0])).expect(200);

    let other = lines("power,host=n1", [2.0, 3.0]);
    let after_other = |line: &str| format!("{other}{line}").into_bytes();
    let many = (0..=100_000).map(|n| format!("f{n}=1")).collect::<Vec<_>>().join(",");
    let packed = gzipped(other.as_bytes());
    for (body, status, cause) in [
        (after_other("power,host=n1 value=high"), 400, r#"line 3: the field "value" is "high""#),
        (after_other("power,host=n1 value=1 60"), 400, "before 1990"),
        (after_other(&format!("m,host=n1 {many}")), 400, "more than 100000 series"),
        (vec![0xff; 9], 400, "not UTF-8"),
        (packed[..packed.len() - 3].into(), 400, "not whole gzip"),
        (vec![b'\n'; (64 << 20) + 1], 413, "the body is larger than 64 MiB"),
        (gzipped(&vec![b'\n'; 1 << 20]).repeat(65), 413, "unpacked, the body is larger"),
    ] {
        let error = admin.post(WRITE, body).error(status);
        assert!(error.contains(cause), "{error}");
    }
    assert!(admin.with("Content-Encoding", "br").post(WRITE, &other).error(415).contains("br"));
    assert!(admin.post("/api/write?precision=h", &other).error(400).contains("precision"));
    assert!(admin.post("/api/v1/samples", &other).error(400).starts_with("line 1: "));
    assert_eq!(values(&admin, &format!("{NODE}?from=0")), json!([[1.0]]));
}

#[test]
fn a_token_that_is_bound_to_a_host_writes_for_no_other() {
    let site = Site::serving();
    let bound = site.bearer(&site.token("n1", "node", &["--host", "n1"]));
    let (own, others) = (lines("power,host=n1", [1.0]), lines("power,host=n2", [2.0]));
    assert!(bound.post(WRITE, format!("{own}{others}")).error(403).contains("n2"));
    site.anonymous().post(WRITE, &own).expect(401);
    site.visitor("alice", "user").post(WRITE, &own).expect(403);
    let admin = site.visitor("root", "admin");
    admin.get(NODE).expect(404);
    bound.post(WRITE, &own).expect(200);

    let deliver = |visitor: &Visitor, delivery: Delivery| {
        visitor.post("/api/v1/samples", wire::encode(&delivery))
    };
    let snapshots = |host: &str| {
        let (host, at) = (host.into(), START * 1000);
        let jobs = vec![JobSnapshot { host, job: "7".into(), at, ..JobSnapshot::default() }];
        Delivery { jobs, ..Delivery::default() }
    };
    deliver(&bound, snapshots("n1")).expect(200);
    deliver(&bound, snapshots("n2")).expect(403);
    assert!(deliver(&admin, snapshots("")).error(400).contains("no host"));
}
