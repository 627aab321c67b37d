//! What the real collector and adapter sent, and tokens that the real cc-backend signed.

use super::*;

fn fixture(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/clustercockpit");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

fn trusting() -> (Site, Visitor, Value) {
    let tokens: Value = serde_json::from_str(&fixture("tokens.json")).unwrap();
    let key = &tokens["public key"];
    let (site, admin) =
        serving(&format!("rules.min_runtime = '0s'\nclustercockpit.jwt_public_key = {key}"));
    (site, admin, tokens)
}

#[test]
fn each_request_is_answered_as_its_sender_needs_and_the_job_is_measured() {
    let (site, admin, _) = trusting();
    for line in fixture("requests.jsonl").lines() {
        let request: Value = serde_json::from_str(line).unwrap();
        let text = |field: &str| request[field].as_str().unwrap();
        let mut sender = site.anonymous();
        for header in ["authorization", "x-auth-token", "accept", "content-type"] {
            if let Some(value) = request["headers"][header].as_str() {
                sender = sender.with(header, value);
            }
        }
        let reply = sender.send(text("method"), text("path"), text("body").as_bytes()).unwrap();
        reply.expect(if text("path").contains("start_job") { 201 } else { 200 });
    }
    let job = eventually("the job's figures", || {
        let job = admin.get("/api/v1/jobs/lab/1").json()["jobs"][0].take();
        (job["elapsed_s"].as_f64() < Some(60.0) && job["efficiency"]["cpu"].is_number())
            .then_some(job)
    });
    assert_eq!((&job["state"], &job["name"]), (&json!("completed"), &json!("solver")));
    assert_eq!(job["allocated"]["mem_bytes"], 4_u64 << 30);
    assert!(
        job["efficiency"]["cpu"].as_f64() > Some(0.9) && job["used"]["mem_peak_bytes"].is_null()
    );
    let page = admin.get("/jobs/lab/1").expect(200).text;
    for chart in ["cpu_busy", "cpu_load", "mem_used", "mem_cached-in-kB"] {
        assert!(page.contains(&format!("id=\"chart-{chart}\"")), "{chart}");
    }
    let nodes = &admin.get("/api/v1/clusters/lab").json()["clusters"][0]["nodes"];
    assert_eq!((&nodes[1]["host"], &nodes[1]["state"]), (&json!("node02"), &json!("idle")));
}

#[test]
fn a_sites_tokens_keep_their_roles() {
    let (site, admin, tokens) = trusting();
    start(&admin, 7, json!({"user": "somebody"})).expect(201);
    let statuses = |token: &str| {
        let visitor = site.anonymous().with("X-Auth-Token", token);
        let replies = [
            visitor.post("/api/write", "load,hostname=n1 value=1"),
            stop(&visitor, 8, "completed", END),
            visitor.get("/api/v1/jobs/alpha/7"),
            visitor.get("/metrics"),
        ];
        replies.map(|reply| reply.status)
    };
    for (roles, expected) in [
        ("api", [200, 404, 200, 403]),
        ("api,admin", [200, 404, 200, 200]),
        ("api,user", [200, 403, 404, 403]),
        ("support", [403, 403, 200, 200]),
        ("manager", [403, 403, 404, 403]),
        ("expired", [401; 4]),
        ("of another key", [401; 4]),
    ] {
        assert_eq!(statuses(tokens[roles].as_str().unwrap()), expected, "{roles}");
    }
    site.add_user("usupport", "support", &[]);
    site.run(&["user", "disable", "usupport"], "").text();
    // A write of samples remembers its token for a second.
    let is_shut_out = || statuses(tokens["support"].as_str().unwrap()) == [401; 4];
    eventually("the token to be refused", || is_shut_out().then_some(()));
    let signed = tokens["api"].as_str().unwrap();
    assert_eq!(statuses(&signed[..=signed.rfind('.').unwrap()]), [401; 4]);
    Site::serving().bearer(signed).get("/api/v1/jobs").expect(401);
}
