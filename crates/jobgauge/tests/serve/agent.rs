//! `jobgauge agent` on this machine, against a server that comes and goes.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::{Site, eventually};

pub struct Agent(pub Child);

impl Agent {
    pub fn start(site: &Site, url: &str, token: &str) -> Self {
        let flags = ["--cluster", "alpha", "--host", "n1.example.org", "--interval", "100ms"];
        let mut agent = site.command(&["agent", "--server", url, "--spool", "spool"]);
        let log = File::create(site.path("agent.log")).unwrap();
        Self(agent.args(flags).env("JOBGAUGE_TOKEN", token).stderr(log).spawn().unwrap())
    }

    fn stop(mut self) -> Option<i32> {
        kill(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGTERM).unwrap();
        eventually("the agent to end", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The time of each sample in the spool.
fn spooled(site: &Site) -> Vec<i64> {
    let files = fs::read_dir(site.path("spool")).into_iter().flatten().flatten();
    let text: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    let lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.filter_map(|line| line["frames"][0]["at"].as_i64()).collect()
}

fn await_spooled(site: &Site, count: usize) {
    eventually("samples in the spool", || (spooled(site).len() >= count).then_some(()));
}

#[test]
fn what_a_killed_agent_sampled_during_an_outage_arrives() {
    let mut site = Site::serving();
    let token = site.token("n1", "node", &[]);
    site.kill();
    let agent = Agent::start(&site, &site.url, &token);
    await_spooled(&site, 10);
    drop(agent);
    let times = spooled(&site);
    assert!(times.iter().all(|at| at % 100 == 0), "{times:?}");

    let agent = Agent::start(&site, &site.url, &token);
    site.start(&[]);
    eventually("the backlog", || spooled(&site).iter().all(|at| !times.contains(at)).then_some(()));
    assert_eq!(agent.stop(), Some(0));

    let path = "/api/v1/nodes/alpha/n1/series?metric=mem_used";
    let reply = site.visitor("root", "admin").get(path).json();
    let values = reply["series"][0]["values"].as_array().unwrap();
    assert!(values.iter().filter_map(Value::as_f64).filter(|&used| used > 0.0).count() >= 10);
    let start = reply["series"][0]["start"].as_f64().unwrap();
    assert_eq!((start * 1000.0).round() as i64, *times.iter().min().unwrap());
}

#[test]
fn a_refused_token_keeps_the_samples_and_says_what_to_mend() {
    let site = Site::serving();
    let bound = site.token("n2", "node", &["--host", "n2"]);
    for (token, advice, count) in [("wrong", "token create", 2), (&bound, "another host", 4)] {
        let agent = Agent::start(&site, &site.url, token);
        let log = || fs::read_to_string(site.path("agent.log")).unwrap();
        eventually(advice, || log().contains(advice).then_some(()));
        await_spooled(&site, count);
        assert_eq!(agent.stop(), Some(0));
    }
}

#[test]
fn a_server_that_never_answers_holds_up_neither_sampling_nor_the_end() {
    let (site, silent) = (Site::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", silent.local_addr().unwrap());
    let agent = Agent::start(&site, &url, "token");
    await_spooled(&site, 10);

    let mut second = site.command(&["agent", "--server", &url, "--spool", "spool"]);
    let complaint = crate::Ran::of(second.env("JOBGAUGE_TOKEN", "token"), "").complaint();
    assert!(complaint.contains("another agent is using the spool"), "{complaint}");
    assert_eq!(agent.stop(), Some(0));
}

#[test]
fn one_sample_of_this_machine_needs_no_server() {
    let printed = Site::new().run(&["agent", "--once", "--interval", "200ms"], "").text();
    let node = &serde_json::from_str::<Value>(&printed).unwrap()["node"];
    assert!(
        node["values"]["cpu_busy"].is_number() && node["values"]["mem_used"].as_f64() > Some(0.0)
    );
    assert!(node["spec"]["cores"].as_u64() > Some(0));
}

#[test]
fn bad_flags_are_named() {
    let site = Site::new();
    for (flags, cause) in [
        (&["--interval", "0", "--once"][..], "from 100ms to 1h"),
        (&["--host", "../n1", "--once"], "no slash"),
        (&["--root", "nowhere", "--once"], "nowhere has neither"),
        (&["--server", "http://127.0.0.1:1"], "no token"),
        (&[], "--server"),
    ] {
        let complaint = site.run(&[&["agent"], flags].concat(), "").complaint();
        assert!(complaint.contains(cause), "{complaint}");
    }
}
