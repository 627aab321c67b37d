//! An invented node for tests: `proc` and `sys` in a temporary folder, and its clocks.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jobgauge_model::{Delivery, JobSnapshot, Scope, Text};
use jobgauge_probe::Root;
use tempfile::TempDir;

use super::Settings;
use super::survey::Survey;

pub const ALICE: u32 = 1001;
pub const BOB: u32 = 1002;
/// Seconds between samples.
const INTERVAL: u64 = 10;
/// The node's uptime when the agent starts.
const BOOTED: u64 = 1000;

pub struct FakeNode {
    folder: TempDir,
    survey: Survey,
    uptime: u64,
    pub claims: HashMap<u32, Text>,
}

/// Times are in seconds.
#[derive(Clone, Default)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// Its own id, or none that matters.
    pub session: i32,
    pub name: &'static str,
    pub title: &'static str,
    pub environment: &'static str,
    pub user: u32,
    pub group: u32,
    pub started: u64,
    pub cpu: u64,
    pub reaped: u64,
    pub mib: u64,
}

pub struct Sample(pub Delivery);

impl FakeNode {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let survey = Self::survey(&folder);
        let node = Self { folder, survey, uptime: BOOTED, claims: HashMap::new() };
        node.put(&Process { pid: 1, name: "init", ..Process::default() });
        node
    }

    pub fn restart_agent(&mut self) {
        self.survey = Self::survey(&self.folder);
    }

    pub fn for_logins(self, policy: super::LoginPolicy) -> Self {
        let interval = Duration::from_secs(INTERVAL);
        let settings = Settings { login: Some(policy), interval, ..Settings::default() };
        Self { survey: Survey::new(Root::new(self.folder.path()), &settings, 0), ..self }
    }

    pub fn path(&self, below: &str) -> PathBuf {
        self.folder.path().join(below)
    }

    pub fn write(&self, below: &str, text: &str) {
        let path = self.path(below);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// One of Alice's that started five seconds before the next sample.
    pub fn process(&self, pid: i32, parent: i32) -> Process {
        Process {
            pid,
            parent,
            name: "md",
            user: ALICE,
            started: self.uptime - 5,
            ..Process::default()
        }
    }

    pub fn daemon(&self, pid: i32, name: &'static str, title: &'static str) -> Process {
        Process { name, title, user: 0, session: pid - 1, ..self.process(pid, 1) }
    }

    pub fn put(&self, process: &Process) {
        let Process { pid, parent, session, name, user, group, .. } = process;
        let [cpu, reaped, started] =
            [process.cpu, process.reaped, process.started].map(|s| s * 100);
        let stat = format!(
            "{pid} ({name}) R {parent} 0 {session} 0 0 0 0 0 0 0 {cpu} 0 {reaped} 0 20 0 1 0 {started}{}",
            " 0".repeat(30)
        );
        let kib = process.mib << 10;
        let status =
            format!("Tgid:\t{pid}\nUid:\t{user}\t{user}\nGroups:\t{group}\nRssAnon:\t{kib} kB\n");
        self.write(&format!("proc/{pid}/stat"), &stat);
        self.write(&format!("proc/{pid}/status"), &status);
        self.write(&format!("proc/{pid}/cmdline"), process.title);
        self.write(&format!("proc/{pid}/environ"), &process.environment.replace(' ', "\0"));
    }

    pub fn put_all<const N: usize>(&self, processes: [Process; N]) {
        processes.iter().for_each(|process| self.put(process));
    }

    pub fn work_in(&self, pid: i32, folder: &str) {
        fs::create_dir_all(self.path(folder)).unwrap();
        std::os::unix::fs::symlink(self.path(folder), self.path(&format!("proc/{pid}/cwd")))
            .unwrap();
    }

    /// The id that was given out last. Without it, the agent lists all processes at each sample.
    pub fn tell_last_pid(&self, pid: i32) {
        let _ = std::os::unix::fs::symlink(std::process::id().to_string(), self.path("proc/self"));
        self.write("proc/sys/kernel/ns_last_pid", &format!("{pid}\n"));
    }

    pub fn end(&self, pid: i32) {
        fs::remove_dir_all(self.path(&format!("proc/{pid}"))).unwrap();
    }

    /// Then an interval passes.
    pub fn sample(&mut self) -> Sample {
        self.write("proc/uptime", &format!("{}.00 1.00\n", self.uptime));
        let now = Duration::from_secs(self.uptime - BOOTED);
        let delivery = self.survey.sample(self.uptime as i64 * 1000, now, &self.claims);
        self.uptime += INTERVAL;
        Sample(delivery)
    }

    fn survey(folder: &TempDir) -> Survey {
        let interval = Duration::from_secs(INTERVAL);
        let settings = Settings { host: Some("n1".into()), interval, ..Settings::default() };
        Survey::new(Root::new(folder.path()), &settings, 0)
    }
}

impl Sample {
    /// Such as `7: 11 12, 8: 21`: each job with its processes.
    pub fn jobs(&self) -> String {
        let describe = |job: &JobSnapshot| {
            let alive = job.processes.iter().filter(|process| process.state.is_some());
            let mut pids: Vec<_> = alive.map(|process| process.pid.to_string()).collect();
            pids.sort();
            format!("{}: {}", job.job, pids.join(" "))
        };
        self.0.jobs.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    pub fn job(&self, id: &str) -> &JobSnapshot {
        self.0.jobs.iter().find(|job| job.job == id).unwrap()
    }

    /// Of the node, if `job` is empty.
    pub fn value(&self, job: &str, name: &str) -> Option<f64> {
        let frame = self.0.frames.iter().find(|it| it.job.as_deref().unwrap_or_default() == job)?;
        let place = frame.channels.iter().position(|it| it.name == name && it.scope == Scope::Node);
        Some(frame.values[place?])
    }
}

#[track_caller]
pub fn eventually(mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting");
        std::thread::sleep(Duration::from_millis(10));
    }
}
