//! The server's side of notifications. The mail server is a `sendmail` that keeps what it is given.

mod by_hand;
mod cancelling;
mod digests;
mod running;

use std::fs;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{HostList, Job, Resources, Scheduler, Seconds, State, Update};
use jobgauge_monitor::Monitor;
use jobgauge_site::Config;
use serde_json::Value;

use crate::following::stand_in;
use crate::{Site, Visitor, eventually};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

/// Mail is put off while the file `mail-down` exists, and refused for good to `nobody`.
fn mailing_site(tables: &str) -> Site {
    let site = Site::new();
    let sendmail = r#"[ -e mail-down ] && { echo 'try again later' >&2; cat >>put-off; exit 75; }
        [ "$5" = nobody@example.org ] && [ ! -e nobody-exists ] && { echo 'no such user' >&2; exit 67; }
        cat >"mail.$$" && mv "mail.$$" "sent/$5.$$""#;
    stand_in(&site, "sendmail", sendmail);
    fs::create_dir(site.path("sent")).unwrap();
    configure(&site, tables);
    site
}

fn configure(site: &Site, tables: &str) {
    site.configure(&format!(
        "[notify]\nfrom = 'desk@example.org'\nsendmail = {:?}\naddresses.domain = 'example.org'\n\
         gather = '0s'\n{tables}",
        site.path("bin/sendmail")
    ));
}

fn set_mail_down(site: &Site, is_down: bool) {
    let flag = site.path("mail-down");
    if is_down { fs::write(flag, "") } else { fs::remove_file(flag) }.unwrap();
}

/// As they were handed over.
fn mails_to(site: &Site, user: &str) -> Vec<String> {
    let files = site.path("sent").read_dir().unwrap().flatten();
    let own =
        files.filter(|file| file.file_name().to_string_lossy().starts_with(&format!("{user}@")));
    own.map(|file| fs::read_to_string(file.path()).unwrap()).collect()
}

/// The oldest first.
fn outbox(staff: &Visitor, query: &str) -> Vec<Value> {
    let json = staff.get(&format!("/api/v1/outbox?limit=1000&{query}")).json();
    json["messages"].as_array().unwrap().iter().rev().cloned().collect()
}

/// Waits for so many messages, and returns each with its text on one line and its jobs.
#[track_caller]
fn await_messages(staff: &Visitor, query: &str, count: usize) -> Vec<Value> {
    let what = format!("{count} messages with {query}");
    let rows = eventually(&what, || Some(outbox(staff, query)).filter(|rows| rows.len() >= count));
    assert_eq!(rows.len(), count, "{rows:#?}");
    let in_full = |row: &Value| {
        let mut message = staff.get(&format!("/api/v1/outbox/{}", row["id"])).json();
        let words: Vec<_> = message["text"].as_str().unwrap().split_whitespace().collect();
        message["text"] = words.join(" ").into();
        message
    };
    rows.iter().map(in_full).collect()
}

fn says(message: &Value, words: &str) -> bool {
    message["text"].as_str().unwrap().contains(words)
}

fn ids_in(message: &Value) -> Vec<&str> {
    let keys = message["jobs"].as_array().unwrap().iter();
    keys.map(|key| key.as_str().unwrap().split('/').nth(1).unwrap()).collect()
}

fn this_second() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
}

/// Ten hours on one of 16 cores.
fn wasteful(user: &str, id: &str, end: Timestamp) -> Job {
    let mut job = Job {
        id: id.into(),
        cluster: Some("alpha".into()),
        scheduler: Some(Scheduler::Slurm),
        user: Some(user.into()),
        project: Some("chem".into()),
        name: Some(format!("run{id}x").into()),
        state: State::Completed,
        submit: Some(end - HOUR * 10),
        start: Some(end - HOUR * 10),
        end: Some(end),
        elapsed: Some(Seconds::HOUR * 10.0),
        hosts: HostList::from_names(["n1"]),
        allocated: Resources { nodes: Some(1), cpus: Some(16), ..Resources::default() },
        ..Job::default()
    };
    job.used.cpu = job.elapsed;
    job
}

/// Writes straight into the data folder, as `import` does beside a running server.
fn monitor(site: &Site) -> Monitor {
    let config = Config::load(Some(&site.path("config.toml"))).unwrap();
    Monitor::new(site.store(), config)
}

/// Returns once they are judged.
fn record(site: &Site, jobs: Vec<Job>) {
    let (monitor, at, cluster) =
        (monitor(site), Timestamp::now(), jobs[0].cluster.clone().unwrap());
    let is_simulated = cluster == "simulated";
    monitor.record(Update { cluster, at, jobs, is_simulated, ..Update::default() }).unwrap();
    while monitor.work(at).unwrap() {}
}

fn dismiss(site: &Site, cluster: &str, id: &str, rule: &str) {
    let catalogue = &monitor(site).store.catalogue;
    let runs = catalogue.runs_of(&jobgauge_store::Sight::Everything, cluster, id).unwrap();
    let (finding, extent) = ((runs[0].saved.unwrap().id, rule), jobgauge_store::Extent::OneRun);
    catalogue.dismiss(finding, extent, ("sue", "on purpose"), Timestamp::now()).unwrap();
}
