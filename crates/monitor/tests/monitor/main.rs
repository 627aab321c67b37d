//! The monitor on a real data folder, with invented jobs and samples and a clock of the test's own.
// Clippy knows only the test functions themselves as tests, not what helps them.
#![allow(clippy::unwrap_used)]

mod import;
mod measuring;
mod rejudging;
mod retention;
mod series;

use jiff::Timestamp;
use jobgauge_model::{
    Bytes, Channel, Delivery, Frame, HostList, Hwthread, Job, JobSnapshot, Metric, NodeSnapshot,
    Resources, Scheduler, Scope, Seconds, State, Update, text,
};
use jobgauge_monitor::Monitor;
use jobgauge_site::Config;
use jobgauge_store::{Run, Selection, Sight, Store};
use tempfile::TempDir;

const EPOCH: i64 = 1_700_000_000;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

struct Site {
    monitor: Monitor,
    folder: TempDir,
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(EPOCH + seconds).unwrap()
}

fn millis(seconds: i64) -> i64 {
    time(seconds).as_millisecond()
}

/// Eight cores and 8 GiB on each host, for the first two hours.
fn completed(id: &str, hosts: &str) -> Job {
    let hosts = HostList::parse(hosts).unwrap();
    let nodes = hosts.count();
    Job {
        id: id.into(),
        user: Some("ann".into()),
        state: State::Completed,
        submit: Some(time(0)),
        start: Some(time(0)),
        end: Some(time(2 * HOUR)),
        elapsed: Some(Seconds::HOUR * 2.0),
        hosts: Some(hosts),
        allocated: Resources {
            nodes: Some(nodes),
            cpus: Some(8 * nodes),
            mem: Some(Bytes::GIB.times(8 * nodes)),
            ..Resources::default()
        },
        ..Job::default()
    }
}

/// What an agent on a node with two cores of two threads sends each minute. `jobs` are the busy
/// cores of each job that it sees; each holds 6 GiB.
fn agent(
    host: &str,
    minutes: std::ops::RangeInclusive<i64>,
    node_busy: f64,
    jobs: &[(&str, f64)],
) -> Delivery {
    let of_node = |metric| Channel::of(&metric, Scope::Node, None);
    let mut delivery = Delivery::default();
    let at = millis(minutes.end() * 60);
    for at in minutes.clone().map(|minute| millis(minute * 60)) {
        let mut add = |job: Option<&str>, figures: Vec<(Channel, f64)>| {
            let (channels, values): (Vec<_>, _) = figures.into_iter().unzip();
            delivery.frames.push(Frame {
                host: host.into(),
                job: job.map(Into::into),
                at,
                channels: channels.into(),
                values,
            });
        };
        let hwthread = |id: u32| {
            (
                Channel::of(&Metric::CpuBusy, Scope::Hwthread, Some(text!("{id}"))),
                f64::from(id) / 8.0,
            )
        };
        let whole = [
            (of_node(Metric::CpuBusy), node_busy),
            (of_node(Metric::MemUsed), 5e10),
            (of_node(Metric::NetSend), 1e6),
        ];
        add(None, whole.into_iter().chain((0..4).map(hwthread)).collect());
        for (job, busy) in jobs {
            add(
                Some(job),
                vec![
                    (of_node(Metric::CpuBusy), *busy),
                    (of_node(Metric::MemUsed), Bytes::GIB.times(6_u32).0 as f64),
                ],
            );
        }
    }
    let hwthreads = (0..4).map(|id| Hwthread { id, core: id % 2, socket: 0 }).collect();
    delivery.nodes.push(NodeSnapshot {
        host: host.into(),
        at,
        hwthreads,
        ..NodeSnapshot::default()
    });
    delivery.jobs.extend(jobs.iter().map(|(job, busy)| JobSnapshot {
        host: host.into(),
        job: (*job).into(),
        at,
        user_cpu: Some(Seconds::MINUTE * *minutes.end() as f64 * *busy),
        ..JobSnapshot::default()
    }));
    delivery
}

impl Site {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let site = Self {
            monitor: Monitor::new(Store::open(folder.path()).unwrap(), Config::default()),
            folder,
        };
        site.poll(-HOUR, &[]);
        site
    }

    fn restart_with(self, config: &str) -> Self {
        let Self { monitor, folder } = self;
        drop(monitor);
        let path = folder.path().join("config.toml");
        std::fs::write(&path, config).unwrap();
        let config = Config::load(Some(&path)).unwrap();
        Self { monitor: Monitor::new(Store::open(folder.path()).unwrap(), config), folder }
    }

    fn poll(&self, at: i64, jobs: &[Job]) {
        let (cluster, scheduler) = ("alpha".into(), Some(Scheduler::Slurm));
        self.monitor
            .record(Update {
                cluster,
                scheduler,
                at: time(at),
                cursor: Some(time(at)),
                jobs: jobs.into(),
                ..Update::default()
            })
            .unwrap();
        self.work(at);
    }

    fn send(&self, at: i64, delivery: Delivery) {
        self.monitor.ingest(vec![delivery], time(at)).unwrap();
    }

    fn work(&self, at: i64) {
        while self.monitor.work(time(at)).unwrap() {}
    }

    fn runs(&self, id: &str) -> Vec<Run> {
        self.monitor.store.catalogue.runs_of(&Sight::Everything, "alpha", id).unwrap()
    }

    fn run(&self, id: &str) -> Run {
        self.runs(id).remove(0)
    }

    fn rules(&self, id: &str) -> Vec<&'static str> {
        self.run(id).verdict.findings.iter().map(|finding| finding.rule).collect()
    }

    fn tracks(&self, id: &str, metric: &Metric, scope: Scope) -> Vec<jobgauge_model::Track> {
        let selection = Selection {
            names: vec![metric.id().into()],
            scopes: vec![scope],
            ..Selection::default()
        };
        self.monitor.job_series(&self.run(id), &selection, time(3 * HOUR)).unwrap().tracks
    }
}
