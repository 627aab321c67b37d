//! Processes over the CPU-time limit of a login node.

use serde_json::{Value, json};

use crate::Site;

#[test]
fn the_agent_reports_a_process_over_the_limit_with_no_server() {
    let site = Site::new();
    for (pid, name, ticks) in [(20, "matlab", 100_000), (21, "rsync", 100_000), (22, "vim", 50)] {
        let folder = site.path(&format!("node/proc/{pid}"));
        let zeros = " 0".repeat(30);
        let stat = format!("{pid} ({name}) R 1 0 0 0 0 0 0 0 0 0 {ticks} 0 0 0 20 0 1 0 5{zeros}");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("stat"), stat).unwrap();
        std::fs::write(folder.join("status"), "Uid:\t4000000001\n").unwrap();
    }
    let flags =
        "agent --once --interval 100ms --root node --login-cpu-limit 15m --exempt-programs rsync";
    let sample = site.run(&flags.split(' ').collect::<Vec<_>>(), "").text();
    let over =
        serde_json::from_str::<Value>(&sample).unwrap()["node"]["login"]["over_limit"].take();
    assert_eq!(over.as_array().unwrap().len(), 1);
    assert_eq!(
        (&over[0]["user"], &over[0]["process"]["cpu"]),
        (&json!("4000000001"), &json!("1000s"))
    );
}

#[test]
fn staff_see_everybodys_and_users_their_own() {
    let site = Site::serving();
    let of = |user, program| json!({"user": user, "process": {"pid": 7, "program": program, "cpu": "1000s"}});
    let login =
        json!({"cpu_limit": "900s", "over_limit": [of("alice", "<b>R"), of("bob", "matlab")]});
    let at = jiff::Timestamp::now().as_millisecond();
    let snapshot = json!({"host": "login1", "at": at, "interval": "600s", "login": login});
    let node = json!({"snapshot": snapshot, "hwthreads": "", "cores": "", "sockets": ""});
    let line = json!({"version": 1, "cluster": "alpha", "nodes": [node],
        "layouts": [[{"name": "mem_used", "unit": "B"}]],
        "frames": [{"host": "login1", "at": at, "layout": 0, "values": [4096]}]});
    site.visitor("login1", "node").post("/api/v1/samples", line.to_string()).expect(200);

    let (staff, alice) = (site.visitor("sam", "support"), site.visitor("alice", "user"));
    for path in ["/login-nodes", "/api/v1/login-nodes"] {
        assert!(staff.get(path).expect(200).text.contains("matlab"));
        assert!(!alice.get(path).expect(200).text.contains("matlab"));
    }
    let own = alice.get("/api/v1/login-nodes").json()["nodes"][0].take();
    assert_eq!((&own["processes"][0]["program"], &own["silent"]), (&json!("<b>R"), &json!(false)));
    let page = staff.get("/nodes/alpha/login1").expect(200).text;
    assert!(page.contains("matlab") && !page.contains("<b>R"));
    assert!(alice.get("/clusters/alpha").expect(200).text.contains("/login-nodes"));
}
