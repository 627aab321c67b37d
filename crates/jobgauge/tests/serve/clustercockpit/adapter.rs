//! The calls of a scheduler's adapter.

use super::*;

const ALL: &str = "/api/v1/jobs?short=true&sort=start";
const RUNNING: &str = "/api/jobs/?state=running&items-per-page=9999999&page=1&with-metadata=false";
/// Task 3 of array 40 has the number 43.
const SHOWN: &str = "JobId=43 ArrayJobId=40 ArrayTaskId=3 JobName=scan\n   UserId=ada(1) GroupId=lab(1)\n   \
    JobState=RUNNING Reason=None\n   NumNodes=2 NumCPUs=8 NumTasks=2\n   TRES=cpu=8,mem=16G,node=2\n   Power=";

#[test]
fn each_call_gets_the_status_that_lets_the_adapter_go_on() {
    let (site, admin) = serving("");
    let adapter = site.visitor("adapter", "scheduler");
    let notes = json!({"metaData": {"jobScript": "#!/bin/sh\nsolve\n"}, "tags": [{"type": "app", "name": "vasp"}]});
    start(&adapter, 7, notes).expect(201);
    start(&adapter, 7, json!({})).expect(422);
    let listed = columns(&adapter.get(RUNNING).json(), &["jobId", "cluster", "jobState"]);
    assert_eq!(listed, json!([[7, "alpha", "running"]]));
    assert_eq!(admin.get("/api/v1/jobs/alpha/7/script").expect(200).text, "#!/bin/sh\nsolve\n");

    stop(&adapter, 8, "completed", END).expect(404);
    stop(&adapter, 7, "completed", START - 1).expect(422);
    assert_eq!(stop(&adapter, 7, "timeout", END).json()["duration"], 1800);
    stop(&adapter, 7, "completed", END).expect(422);
    start(&adapter, 7, json!({})).expect(422);
    assert_eq!(adapter.get(RUNNING).json()["jobs"], json!([]));
    let all = columns(&admin.get(ALL).json(), &["id", "state", "tags"]);
    assert_eq!(all, json!([["7", "timeout", ["app:vasp"]]]));
}

#[test]
fn a_bad_call_names_its_fault() {
    let (_site, admin) = serving("");
    for (changes, cause) in [
        (json!({"jobId": "7.server"}), "jobId"),
        (json!({"cluster": "a/b"}), "slash"),
        (json!({"startTime": START * 100}), "startTime"),
        (json!({"startTime": i64::MAX}), "startTime"),
    ] {
        assert!(start(&admin, 7, changes).error(400).contains(cause), "{cause}");
    }
    assert!(admin.get("/api/jobs/?page=0").error(400).contains("page"));
    assert_eq!(admin.get(ALL).json()["total"], 0);
}

#[test]
fn a_requeued_job_has_two_runs_and_the_list_has_pages() {
    let (_site, admin) = serving("");
    start(&admin, 7, json!({})).expect(201);
    start(&admin, 7, json!({"startTime": END})).expect(201);
    stop(&admin, 7, "completed", END + 600).expect(200);
    let all = columns(&admin.get(ALL).json(), &["state", "elapsed_s"]);
    assert_eq!(all.to_string().replace(".0", ""), r#"[["requeued",1800],["completed",600]]"#);
    let second = admin.get("/api/jobs?items-per-page=1&page=2").json();
    assert_eq!(columns(&second, &["startTime"]), json!([[START]]));
}

#[test]
fn a_start_that_comes_late_is_of_a_run_that_is_over() {
    let (_site, admin) = serving("");
    start(&admin, 7, json!({"startTime": END})).expect(201);
    start(&admin, 7, json!({})).expect(201);
    let body = json!({"jobId": 7, "cluster": "alpha", "stopTime": END + 600}).to_string();
    admin.send("PUT", "/api/jobs/stop_job/", body.as_bytes()).unwrap().expect(200);
    let all = columns(&admin.get(ALL).json(), &["state", "elapsed_s"]);
    assert_eq!(all.to_string().replace(".0", ""), r#"[["requeued",1800],["completed",600]]"#);
}

#[test]
fn slurms_own_words_give_a_task_its_id_and_its_memory() {
    let (_site, admin) = serving("");
    start(&admin, 43, json!({"arrayJobId": 40, "metaData": {"slurmInfo": SHOWN}})).expect(201);
    stop(&admin, 43, "completed", END).expect(200);
    let job = measured(&admin, "40_3", "/allocated/mem_bytes");
    assert_eq!(job["allocated"]["mem_bytes"], 16_u64 << 30);
}

#[test]
fn beside_a_followed_scheduler_no_job_is_doubled_whoever_comes_first() {
    let (_site, admin) = serving("");
    let now = jiff::Timestamp::now();
    let follow = |id: &str, number: u64| {
        let at = |second| jiff::Timestamp::from_second(second).unwrap();
        let job = json!({
            "id": id, "raw_id": number, "user": "ada", "state": "failed", "start": at(START), "end": at(END),
        });
        let update = json!({
            "cluster": "alpha", "scheduler": "slurm", "at": now, "cursor": now, "jobs": [job],
            "nodes": [{"host": "n1", "state": "idle"}],
        });
        let update = serde_json::from_value(update).unwrap();
        let bodies = jobgauge_site::follow::wire::encode(&update).unwrap();
        admin.post("/api/v1/updates", &bodies[0]).expect(200);
    };
    follow("40_1", 41);
    for (number, notes) in [(41, json!({})), (42, json!({})), (43, json!({"slurmInfo": SHOWN}))] {
        start(&admin, number, json!({"arrayJobId": 40, "metaData": notes})).expect(201);
    }
    start(&admin, 50, json!({})).expect(201);
    let stopped = [41, 42, 43, 50].map(|number| stop(&admin, number, "completed", END).status);
    assert_eq!(stopped, [422, 422, 200, 200]);
    for (id, number) in [("40_2", 42), ("40_3", 43), ("50", 50)] {
        follow(id, number);
    }
    let mut all = columns(&admin.get(ALL).json(), &["id", "state"]).as_array().unwrap().clone();
    all.sort_by_key(Value::to_string);
    assert_eq!(all, ["40_1", "40_2", "40_3", "50"].map(|id| json!([id, "failed"])));

    let states = json!({"cluster": "alpha", "nodes": [{"hostname": "n1", "states": ["DOWN"]}]});
    admin.post("/api/nodestate/", states.to_string()).expect(200);
    assert_eq!(
        admin.get("/api/v1/clusters/alpha").json()["clusters"][0]["nodes"][0]["state"],
        "idle"
    );
}
