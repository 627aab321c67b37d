//! Following a scheduler, which here is a few shell scripts that print captured answers.

mod checkup;
mod pbs;
mod slurm;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Site, Visitor, eventually};

const QUICKLY: [&str; 2] = ["--poll-interval", "100ms"];
const KEEP_OLD_JOBS: &str = "server.keep_jobs = '36500d'\n";

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs in the site's folder, and fails while [`set_down`] says so.
pub fn stand_in(site: &Site, name: &str, script: &str) {
    fs::create_dir_all(site.path("bin")).unwrap();
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\ncd '{}'\n\
         [ -e down ] && [ \"$1\" != --version ] && {{ echo 'connection refused' >&2; exit 1; }}\n{script}\n",
        site.path("").display()
    );
    // Written by a child: a file that we held open while another test forked could not be run.
    let write = ["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#, name, &script];
    assert!(
        Command::new("sh").args(write).current_dir(site.path("bin")).status().unwrap().success()
    );
}

fn set_down(site: &Site, is_down: bool) {
    if is_down { fs::write(site.path("down"), "") } else { fs::remove_file(site.path("down")) }
        .unwrap();
}

/// The lab's Slurm with its captured queue and nodes. Accounting tells of one job.
fn slurm_site() -> Site {
    let (site, captured) = (Site::new(), project().join("tests/fixtures/captured/following"));
    let scontrol = format!(
        r#"case $2 in
            config) printf 'ClusterName = lab\nDefMemPerCPU = 500\n' ;;
            batch_script) printf '#!/bin/sh\necho script of %s\n' "$3" ;;
            *) cat '{}'/scontrol-show-$2.txt ;;
        esac"#,
        captured.display()
    );
    stand_in(&site, "scontrol", &scontrol);
    let sacct = "echo 'JobID|User|State|Start|End|AllocCPUS'; echo '99|bob|TIMEOUT|1798200000|1798203600|2'";
    stand_in(&site, "sacct", sacct);
    let absent = site.path("slurm.conf");
    site.configure(&format!("{KEEP_OLD_JOBS}[[follow]]\nenv.SLURM_CONF = {absent:?}\n"));
    site
}

/// Waits until the clusters are these, each with or without a problem.
#[track_caller]
fn await_clusters(admin: &Visitor, expected: &[(&str, bool)]) {
    eventually(&format!("the clusters to be {expected:?}"), || {
        let json = admin.get("/api/v1/clusters").json();
        let clusters = json["clusters"].as_array()?.iter();
        let seen: Vec<_> = clusters
            .map(|one| (one["name"].as_str().unwrap(), !one["problem"].is_null()))
            .collect();
        (seen == expected).then_some(())
    });
}

/// Waits until the cursor has reached the present, by a poll that began after this call.
#[track_caller]
fn await_poll(admin: &Visitor) {
    let now = jiff::Timestamp::now();
    eventually("a poll", || {
        let json = admin.get("/api/v1/clusters").json();
        let cursor: jiff::Timestamp = json["clusters"][0]["cursor"].as_str()?.parse().unwrap();
        (cursor > now).then_some(())
    });
}

fn all_jobs(admin: &Visitor) -> Vec<Value> {
    admin.get("/api/v1/jobs?short=true&limit=500").json()["jobs"].as_array().unwrap().clone()
}

/// `id state` of each, sorted.
fn outcomes<'a>(jobs: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let outcome =
        |job: &Value| format!("{} {}", job["id"].as_str().unwrap(), job["state"].as_str().unwrap());
    let mut outcomes: Vec<_> = jobs.into_iter().map(outcome).collect();
    outcomes.sort();
    outcomes
}
