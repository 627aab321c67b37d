//! `jobgauge demo`, which also takes records and samples through the whole pipeline.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::{Site, Visitor, eventually};

/// By job name, without a running number. All other simulated jobs are healthy, if memory-bound.
const PLANTED: [(&str, &[&str]); 22] = [
    ("align_sample", &["failed", "memory-leak", "out-of-memory", "slower-than-usual"]),
    ("annotate", &["launch-failed"]),
    ("assemble_soil", &["time-limit"]),
    ("call_variants", &["memory-overrequest"]),
    ("checksum", &["short-jobs"]),
    ("cluster_frames", &["memory-leak", "out-of-memory"]),
    ("combustor", &["stalled"]),
    ("count_kmers", &["idle-cores"]),
    ("evaluate", &["idle-gpu"]),
    ("hurricane_1km", &["load-imbalance"]),
    ("mesh_study", &["time-overrequest"]),
    ("nozzle", &["node-failure"]),
    ("pangenome", &["memory-pressure"]),
    ("particles", &["out-of-memory"]),
    ("phonons", &["crashed"]),
    ("reanalysis", &["time-limit"]),
    ("reconstruct", &["oversubscribed"]),
    ("regrid", &["serial-phase"]),
    ("scaling_test", &["poor-scaling"]),
    ("solvate", &["crashed"]),
    ("train_potential", &["idle-gpu"]),
    ("umbrella_sampling", &["idle-nodes"]),
];

/// One test, because each demo takes both cores of a small machine for a while.
#[test]
fn the_demo_shows_both_clusters_with_the_verdicts_of_the_real_rules() {
    let mut demo = Demo::start();
    demo.follow_link();
    let admin = demo.follow_link();
    admin.get("/").expect(200);
    the_real_jobs_are_measured_and_judged(&admin);
    demo.await_line("The simulated history is complete");
    the_planted_faults_are_found_and_no_others(&admin);
    the_places_to_look_at_show_jobs(&demo, &admin);
    the_plain_user_sees_only_their_own(&demo);

    let workloads = demo.await_workloads();
    kill(Pid::from_raw(demo.process.id().cast_signed()), Signal::SIGINT).unwrap();
    assert!(eventually("the demo to end", || demo.process.try_wait().unwrap()).success());
    assert!(!workloads.iter().any(|pid| is_alive(pid)));
    assert_eq!(demo.site.path("tmp").read_dir().unwrap().count(), 0);
    assert!(!demo.site.path("data").exists());
    // On a busy machine, the agent may find /proc slow.
    let log = demo.site.log();
    assert!(log.lines().all(|line| line.contains("does not answer")), "{log}");
}

fn the_planted_faults_are_found_and_no_others(admin: &Visitor) {
    let jobs = jobs(admin, "cluster=simulated&short=true&limit=1000");
    assert!(jobs.len() > 300);
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for job in &jobs {
        let name = job["name"].as_str().unwrap().trim_end_matches(char::is_numeric);
        for rule in rules(job, |finding| finding["rule"] != "memory-bound") {
            found.entry(name.trim_end_matches('_')).or_default().insert(rule);
        }
    }
    let planted = PLANTED.map(|(name, rules)| (name, rules.iter().copied().collect()));
    assert_eq!(found, planted.into());
    for state in ["pending", "running", "requeued", "cancelled"] {
        assert!(jobs.iter().any(|job| job["state"] == state), "{state}");
    }
}

fn the_real_jobs_are_measured_and_judged(admin: &Visitor) {
    // Notes, and whether the job that hangs got enough done to stall, depend on this machine's load.
    let expected = BTreeMap::from([
        ("aborts", vec!["crashed"]),
        ("asks-for-all-memory", vec!["memory-overrequest"]),
        ("hangs", vec!["time-limit"]),
        ("healthy", vec![]),
        ("keeps-running", vec![]),
        ("one-thread-on-four-cores", vec!["idle-cores"]),
    ]);
    let jobs = eventually("the real jobs to be judged", || {
        let jobs = jobs(admin, "cluster=local");
        let is_judged = |job: &&Value| job["end"].is_string() && job["efficiency"]["time"].is_f64();
        (jobs.iter().filter(is_judged).count() == expected.len() - 1).then_some(jobs)
    });
    for job in &jobs {
        let path = format!("/api/v1/jobs/local/{}", job["id"].as_str().unwrap());
        let name = job["name"].as_str().unwrap();
        eventually(&format!("the verdict on {name}"), || {
            let job = admin.get(&path).json()["jobs"][0].take();
            let grave =
                rules(&job, |found| found["severity"] != "note" && found["rule"] != "stalled");
            (grave == expected[name] && job["used"]["mem_peak_bytes"].is_u64()).then_some(())
        });
        let series = admin.get(&format!("{path}/series?metric=mem_used&scope=node")).json();
        let values = series["series"][0]["values"].as_array().unwrap();
        let peak = values.iter().filter_map(Value::as_f64).fold(0.0, f64::max);
        assert!((1e6..160e6).contains(&peak), "{name} held {peak} bytes");
    }
}

fn the_places_to_look_at_show_jobs(demo: &Demo, admin: &Visitor) {
    let printed = demo.site.printed();
    let paths = printed.split_whitespace().filter_map(|word| word.strip_prefix(&demo.site.url));
    for path in paths.skip(1) {
        admin.get(path).expect(200);
        if let Some(query) = path.strip_prefix("/jobs?") {
            assert!(!jobs(admin, query).is_empty(), "{path}");
        }
    }
    let wide = &jobs(admin, "name=hurricane_1km")[0];
    let page = admin.get(&format!("/jobs/simulated/{}", wide["id"].as_str().unwrap())).expect(200);
    for part in ["Roofline", "wrf.exe", "#SBATCH --nodes=32"] {
        assert!(page.text.contains(part), "{part}");
    }
}

fn the_plain_user_sees_only_their_own(demo: &Demo) {
    let password = demo.await_line("For a plain user's view, log in as bob with the password ");
    let cookie = demo.site.anonymous().log_in("bob", &password).expect(303).cookie();
    let jobs = jobs(&demo.site.anonymous().with("Cookie", &cookie), "");
    assert!(!jobs.is_empty() && jobs.iter().all(|job| job["user"] == "bob"));
}

#[test]
fn no_workload_survives_a_killed_demo() {
    let mut demo = Demo::start();
    let workloads = demo.await_workloads();
    demo.process.kill().unwrap();
    eventually("the workloads to end", || {
        (!workloads.iter().any(|pid| is_alive(pid))).then_some(())
    });
}

#[test]
fn a_folder_in_use_or_a_taken_address_is_refused_and_nothing_is_written() {
    let site = Site::new();
    let used = site.run(&["demo", "--listen", "127.0.0.1:0", "--data", "."], "").complaint();
    assert!(used.contains("is not empty"), "{used}");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let refused = site.run(&["demo", "--listen", &address, "--data", "new"], "").complaint();
    assert!(refused.contains(&format!("cannot listen on {address}")), "{refused}");
    assert_eq!(site.path("").read_dir().unwrap().count(), 1);
}

struct Demo {
    process: Child,
    site: Site,
    link: String,
    _silent_proxy: TcpListener,
}

impl Demo {
    fn start() -> Self {
        let site = Site::new();
        site.configure("this would be refused, if it were read");
        fs::create_dir(site.path("tmp")).unwrap();
        let mut command = site.command(&["demo", "--listen", "127.0.0.1:0"]);
        // Its agent must pass by a proxy, which could not reach the server.
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        command.env("http_proxy", format!("http://{}", proxy.local_addr().unwrap()));
        let [out, log] = ["out", "log"].map(|name| File::create(site.path(name)).unwrap());
        let process = command.env("TMPDIR", site.path("tmp")).stdout(out).stderr(log).spawn();
        let mut demo =
            Self { process: process.unwrap(), site, link: String::new(), _silent_proxy: proxy };
        let link = demo.await_line("  http://");
        let (address, path) = link.split_once('/').unwrap();
        (demo.site.url, demo.link) = (format!("http://{address}"), format!("/{path}"));
        demo
    }

    /// The rest of the first line that begins so.
    fn await_line(&self, start: &str) -> String {
        eventually(start, || {
            let printed = self.site.printed();
            let mut lines = printed.split_inclusive('\n');
            lines.find_map(|line| Some(line.strip_prefix(start)?.strip_suffix('\n')?.into()))
        })
    }

    fn follow_link(&self) -> Visitor {
        let stranger = self.site.anonymous();
        stranger.with("Cookie", &stranger.get(&self.link).expect(303).cookie())
    }

    /// The ids of its child processes, once it has any.
    fn await_workloads(&self) -> Vec<String> {
        let own = self.process.id().to_string();
        eventually("a workload", || {
            let all = fs::read_dir("/proc").unwrap().flatten();
            let ids = all.filter_map(|entry| entry.file_name().into_string().ok());
            let is_child = |pid: &String| state_and_parent(pid).is_some_and(|(_, of)| of == own);
            Some(ids.filter(is_child).collect::<Vec<_>>()).filter(|children| !children.is_empty())
        })
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn state_and_parent(pid: &str) -> Option<(String, String)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace().map(String::from);
    fields.next().zip(fields.next())
}

/// In a container, nobody may reap an orphan.
fn is_alive(pid: &str) -> bool {
    state_and_parent(pid).is_some_and(|(state, _)| state != "Z")
}

fn jobs(visitor: &Visitor, query: &str) -> Vec<Value> {
    let page = visitor.get(&format!("/api/v1/jobs?{query}")).json();
    page["jobs"].as_array().unwrap().clone()
}

fn rules(job: &Value, counts: impl Fn(&&Value) -> bool) -> Vec<&str> {
    let findings = job["findings"].as_array().unwrap().iter().filter(counts);
    findings.map(|finding| finding["rule"].as_str().unwrap()).collect()
}
