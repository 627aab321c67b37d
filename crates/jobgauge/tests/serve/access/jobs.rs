//! Two people's jobs on one node, with all that a job can have. Each text of a job holds its
//! user's name, so that the name's absence from a reply shows that nothing of theirs is in it.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{
    ArrayTask, Channel, Delivery, Files, Frame, HostList, Job, JobSnapshot, Metric, NodeState,
    NodeStatus, ProcessSnapshot, Resources, Scheduler, Scope, Seconds, State, Update,
};
use jobgauge_monitor::Monitor;
use jobgauge_site::Config;
use jobgauge_store::{Letter, Posting, Sight};

use crate::Site;

pub const OWNER: &str = "hush";
pub const COLLEAGUE: &str = "ann";
/// Both work in it.
pub const PROJECT: &str = "chem";
/// One of the owner's, which has ended.
pub const JOB: &str = "90417001";
/// In the script and the paths of a job, which a lead does not see.
pub const PRIVATE: &str = "hush-private";

const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// So long ago that no page's "3 days ago" changes during a test.
static THEN: LazyLock<Timestamp> =
    LazyLock::new(|| Timestamp::from_second(Timestamp::now().as_second()).unwrap() - HOUR * 80);

pub fn add_colleagues(site: &Site) {
    let earlier =
        Job { start: Some(*THEN - HOUR * 2), end: Some(*THEN - HOUR), ..job(COLLEAGUE, "12") };
    add(site, vec![job(COLLEAGUE, "11"), Job { submit: earlier.start, ..earlier }]);
}

/// Among them is one with a number that the colleague had before.
pub fn add_owners(site: &Site) {
    let array = Some(ArrayTask { parent: 90_417_002, index: Some(1) });
    let running = Job { state: State::Running, end: None, ..job(OWNER, "90417003") };
    let waiting =
        Job { state: State::Pending, start: None, elapsed: None, hosts: None, ..running.clone() };
    let task = Job { array, state: State::Failed, ..job(OWNER, "90417002_1") };
    let waiting = Job { id: "90417004".into(), ..waiting };
    add(site, vec![job(OWNER, JOB), job(OWNER, "12"), task, running, waiting]);
}

/// What a scheduler says of a failure or of a node may name anybody's job.
pub fn add_trouble(site: &Site) {
    let cause = format!("{OWNER}-trouble");
    let reason = Some(cause.as_str().into());
    let node = NodeStatus {
        host: "n1".into(),
        state: NodeState::Drained,
        reason,
        ..NodeStatus::default()
    };
    let (at, nodes, problem) = (Timestamp::now(), Some(vec![node]), Some(cause));
    let update = Update { cluster: "alpha".into(), at, nodes, problem, ..Update::default() };
    monitor(site).record(update).unwrap();
}

/// That the owner was mailed is between them and staff.
pub fn add_letter(site: &Site) {
    let (user, subject) = (OWNER.into(), PRIVATE.into());
    let letter =
        Letter { channels: vec!["mail"], kind: "digest", user, subject, ..Letter::default() };
    let posting = Posting { letter: Some(&letter), ..Posting::default() };
    monitor(site).store.catalogue.post(&posting, *THEN).unwrap();
}

fn job(user: &str, id: &str) -> Job {
    let own = |what: &str| Some(format!("{user}-{what}"));
    let mut job = Job {
        id: id.into(),
        cluster: Some("alpha".into()),
        scheduler: Some(Scheduler::Slurm),
        user: Some(user.into()),
        project: Some(PROJECT.into()),
        name: own("name").map(Into::into),
        group: own("group").map(Into::into),
        partition: own("partition").map(Into::into),
        comment: own("comment").map(Into::into),
        files: Some(Box::new(Files {
            work_dir: own("private"),
            stdout: own("private"),
            stderr: None,
        })),
        state: State::Completed,
        submit: Some(*THEN),
        start: Some(*THEN),
        end: Some(*THEN + HOUR),
        elapsed: Some(Seconds(3600.0)),
        hosts: HostList::from_names(["n1"]),
        allocated: Resources { nodes: Some(1), cpus: Some(16), ..Resources::default() },
        ..Job::default()
    };
    job.used.cpu = Some(Seconds(3600.0));
    job
}

/// Writes straight into the data folder, as `import` does beside a running server.
fn monitor(site: &Site) -> Monitor {
    Monitor::new(site.store(), Config::default())
}

fn add(site: &Site, jobs: Vec<Job>) {
    let (monitor, now) = (monitor(site), Timestamp::now());
    monitor.ingest(jobs.iter().filter_map(measured).collect(), now).unwrap();
    let user = jobs[0].user.clone().unwrap();
    let scripts = jobs.iter().map(|job| (job.id.clone(), format!("echo {user}-private"))).collect();
    let update = Update {
        cluster: "alpha".into(),
        at: now,
        jobs: jobs.clone(),
        scripts,
        ..Update::default()
    };
    monitor.record(update).unwrap();
    while monitor.work(now).unwrap() {}

    let (catalogue, sight) =
        (&monitor.store.catalogue, Sight::Own { user: user.clone(), projects: vec![] });
    for run in jobs.iter().flat_map(|job| catalogue.runs_of(&sight, "alpha", &job.id).unwrap()) {
        catalogue.tag(run.saved.unwrap().id, &format!("{user}-tag"), true).unwrap();
    }
}

fn measured(job: &Job) -> Option<Delivery> {
    let (since, user) = (job.start?.as_millisecond(), job.user.as_ref()?);
    let metrics = [Metric::named("cpu_user", "%"), Metric::named(&format!("{user}_metric"), "")];
    let frame = |minute: i64| Frame {
        host: "n1".into(),
        job: Some(job.id_on_node()),
        at: since + minute * 60_000,
        channels: metrics.iter().map(|metric| Channel::of(metric, Scope::Node, None)).collect(),
        values: vec![6.0, 1.0],
    };
    let program = format!("{user}-program").into();
    let snapshot = JobSnapshot {
        host: "n1".into(),
        job: job.id_on_node(),
        since,
        at: since + 59 * 60_000,
        processes: vec![ProcessSnapshot { program, threads: 1, ..ProcessSnapshot::default() }],
        ..JobSnapshot::default()
    };
    let frames = (1..60).map(frame).collect();
    Some(Delivery { cluster: "alpha".into(), frames, jobs: vec![snapshot], nodes: vec![] })
}
