//! `notify` with no server. tests/system/mail has the real SMTP server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::cluster::Cluster;
use crate::common::{Ran, Run};

const SITE: &str = "server.url = 'https://gauge.example.org'
[notify]
from = 'HPC support <hpc@example.org>'
reply_to = 'help@example.org'
addresses.domain = 'example.org'
sendmail = 'sendmail'
";
const POLICY: &str = "[[notify.policy]]\nmin_core_hours = 100\n";
const HEADER: &str = "JobID|JobName|User|Cluster|Partition|State|ExitCode|Start|End|Elapsed|\
    Timelimit|AllocCPUS|NNodes|TotalCPU\n";

/// An invented job of 10 hours on 32 cores.
fn job(id: &str, name: &str, user: &str, busy_cores: u32) -> String {
    let times = "2026-03-01T00:00:00|2026-03-01T10:00:00|10:00:00|12:00:00";
    format!("{id}|{name}|{user}|alpha|batch|COMPLETED|0:0|{times}|32|1|{}:00:00\n", busy_cores * 10)
}

fn site(more: &str) -> Cluster {
    let jobs = [("1", "md", "alice", 1), ("2", "md", "alice", 1), ("3", "fine", "bob", 31)];
    let jobs = jobs.map(|(id, name, user, busy)| job(id, name, user, busy)).concat();
    Cluster::new()
        .command("sendmail", r#"[ -e down ] && exit 75; echo "$*" >>calls; cat >>mails"#)
        .file("config.toml", &format!("{SITE}{more}"))
        .file("jobs", &format!("{HEADER}{jobs}"))
}

fn command(site: &Cluster, args: &[&str]) -> Command {
    let usual = ["--config", "config.toml", "--from", "jobs", "--state", "state"];
    site.jobgauge("notify", &[&usual, args].concat())
}

fn notify(site: &Cluster, args: &[&str]) -> Ran {
    command(site, args).ran()
}

fn mails(site: &Cluster) -> usize {
    site.read("calls").map_or(0, |calls| calls.lines().count())
}

fn with_job(site: Cluster, line: &str) -> Cluster {
    let jobs = site.read("jobs").unwrap() + line;
    site.file("jobs", &jobs)
}

#[test]
fn a_digest_says_what_happened_what_it_cost_and_what_to_change() {
    let site = with_job(site(POLICY), &job("4", "assemble", "alice", 8));
    insta::assert_snapshot!(notify(&site, &["--dry-run"]).text());
    assert_eq!((mails(&site), site.read("state")), (0, None));
}

#[test]
fn a_user_gets_one_mail_and_then_none_until_the_cool_down_is_over() {
    let site = site(POLICY);
    assert!(notify(&site, &[]).text().starts_with("sent to alice@example.org for alice: "));
    assert_eq!(site.read("calls").unwrap(), "-i -f hpc@example.org -- alice@example.org\n");
    let site = with_job(site, &job("4", "more", "alice", 1));
    assert_eq!(notify(&site, &[]).text() + &notify(&site, &["--dry-run"]).text(), "");
    assert!(notify(&site, &["--preview", "--format", "html"]).text().contains("3 of your jobs"));

    let site = site.file("config.toml", &format!("{SITE}cool_down = '0s'\n{POLICY}"));
    assert!(notify(&site, &[]).text().contains("your job 4 "));
    assert_eq!((notify(&site, &[]).text(), mails(&site)), (String::new(), 2));
}

#[test]
fn runs_at_the_same_time_send_once() {
    let site = site(&format!("cool_down = '0s'\n{POLICY}"));
    let start =
        |_| command(&site, &[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    for mut run in [(); 6].map(start) {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(mails(&site), 1);
}

#[test]
fn what_cannot_be_sent_goes_later_even_if_its_jobs_are_gone() {
    let site = site(POLICY).file("down", "");
    for _ in 0..2 {
        let ran = notify(&site, &[]);
        assert!(ran.code == Some(1) && ran.stderr.contains("1 message kept"), "{}", ran.stderr);
    }
    std::fs::remove_file(site.path().join("down")).unwrap();
    let site = site.file("jobs", HEADER);
    assert_eq!(notify(&site, &["--format", "json"]).json()["sent"][0]["user"], "alice");
    assert_eq!((notify(&site, &[]).text(), mails(&site)), (String::new(), 1));
}

#[test]
fn a_user_with_no_address_is_named_and_holds_nobody_up() {
    let site = with_job(site(POLICY), &job("4", "md", "a,eve@x.org", 1));
    let ran = notify(&site, &[]);
    assert!(ran.code == Some(1) && ran.stderr.contains("no address for \"a,eve@x.org\""));
    assert_eq!(mails(&site), 1);
}

#[test]
fn nothing_starts_on_a_bad_policy_template_or_state() {
    let refusal = |site: Cluster| {
        let ran = notify(&site, &[]);
        assert_eq!((ran.code, mails(&site)), (Some(2), 0), "{}", ran.stderr);
        ran.stderr
    };
    assert!(refusal(site("[[notify.policy]]\nrules = ['idle']")).contains("config.toml:8: "));
    assert!(refusal(site(POLICY).file("state", "{\"version\": 2}")).contains("version 1"));
    assert!(refusal(site(POLICY).file("config.toml", POLICY)).contains("notifications are off"));
    let own = site(&format!("templates = 'own'\n{POLICY}"));
    own.jobgauge("notify", &["templates", "own"]).ran().text();
    let own = own.file("own/digest.txt", "Subject: Ours for {{ user }}\n\n{{ cost }}");
    assert!(
        own.jobgauge("notify", &["templates", "own"]).ran().text().contains("kept  own/digest")
    );
    assert!(notify(&own, &["--dry-run"]).text().contains("Ours for alice\n\n620 core-hours"));
    let own = own.file("own/job.html", "<p>\n{{ usr }}");
    let doctor = own.jobgauge("doctor", &["--config", "config.toml", "--format", "json"]).ran();
    for said in [doctor.stdout, refusal(own)] {
        assert!(said.contains("own/job.html:2: there is no variable `usr`"), "{said}");
    }
}

#[test]
fn a_webhook_is_retried_with_the_same_id_and_repeats_no_mail() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/s3cret", listener.local_addr().unwrap());
    let receiver = std::thread::spawn(move || [503, 200].map(|status| receive(&listener, status)));
    let hook = format!("webhook = {{ url = '{url}', token_file = 'key', secret_file = 'key' }}");
    let name = r#"x\", "user": "eve" <b>größe"#;
    let site = site(&format!("{hook}\n{POLICY}")).file("key", "k3y\n");
    let site = site.file("jobs", &format!("{HEADER}{}", job("1", name, "alice", 1)));
    let first = notify(&site, &[]);
    assert!(first.stderr.contains("503") && !first.stderr.contains("s3cret"), "{}", first.stderr);
    notify(&site, &[]).text();
    let [(_, refused), (head, body)] = receiver.join().unwrap();
    assert_eq!((&refused, mails(&site)), (&body, 1));
    assert_eq!([&body["version"], &body["data"]["job_count"]], [1, 1]);
    assert_eq!([&body["user"], &body["data"]["items"][0]["job"]["name"]], ["alice", name]);
    let key = format!("idempotency-key: {}", body["id"].as_str().unwrap());
    for header in ["authorization: Bearer k3y", "x-jobgauge-signature: sha256=", &key] {
        assert!(head.contains(header), "{head}");
    }
}

#[test]
fn beside_a_webhook_the_mail_waits_for_an_address() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let hook = format!("webhook.url = 'http://{}/'\n{POLICY}", listener.local_addr().unwrap());
    let receiver = std::thread::spawn(move || receive(&listener, 200));
    let nobody = SITE.replace("addresses.domain = 'example.org'\n", "");
    let site = site("").file("config.toml", &format!("{nobody}{hook}"));
    let ran = notify(&site, &[]);
    assert!(ran.code == Some(1) && ran.stderr.contains("no address"), "{}", ran.stderr);
    assert_eq!(receiver.join().unwrap().1["user"], "alice");
    let site = site.file("config.toml", &format!("{SITE}{hook}"));
    assert!(notify(&site, &[]).text().starts_with("sent to alice@example.org"));
    assert_eq!((notify(&site, &[]).text(), mails(&site)), (String::new(), 1));
}

#[test]
fn a_dry_run_shows_where_a_trial_goes_and_rules_take_a_star() {
    let site = site("redirect_to = 'staff@example.org'\n[[notify.policy]]\nrules = ['idle-*']");
    let shown = notify(&site, &["--dry-run"]).stdout;
    assert!(
        shown.starts_with("To: staff@example.org\nSubject: [for alice@example.org] "),
        "{shown}"
    );
    let site = site.file("config.toml", "[[notify.policy]]\nrules = ['lazy-*']");
    assert!(notify(&site, &["--dry-run"]).stderr.contains("config.toml:2: there is no rule"));
}

fn receive(listener: &TcpListener, status: u16) -> (String, Value) {
    let (mut stream, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(stream.read_line(&mut head).unwrap(), 0);
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    write!(stream.get_mut(), "HTTP/1.1 {status} x\r\ncontent-length: 0\r\n\r\n").unwrap();
    (head, serde_json::from_slice(&body).unwrap())
}
