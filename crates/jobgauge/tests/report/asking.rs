//! Without `--from`, against a stand-in `sacct`. tests/system asks the real schedulers.

use std::process::Command;

use tempfile::TempDir;

use crate::{Run, each, problems, project, report};

fn with_sacct(script: &str) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    // Written by a child: a file that we held open while another test forked could not be run.
    let install = r#"printf '#!/bin/sh\nPATH=/usr/bin:/bin\n%s\n' "$1" >"$0" && chmod +x "$0""#;
    let written = Command::new("sh")
        .args(["-c", install])
        .arg(folder.path().join("sacct"))
        .arg(script)
        .status();
    assert!(written.is_ok_and(|status| status.success()));
    folder
}

fn lab_sacct() -> TempDir {
    let capture = project().join("tests/fixtures/captured/slurm-22.05/sacct-all.txt");
    with_sacct(&format!("cat '{}'", capture.display()))
}

#[test]
fn a_job_id_is_enough() {
    let path = lab_sacct();
    let json = report(&["47107", "--format", "json"]).env("PATH", path.path()).ran().json();
    assert_eq!(each(&json["jobs"], "id"), ["47107"]);
    assert_eq!(problems(&json["jobs"][0]), ["time-limit"]);
}

#[test]
fn alone_it_shows_my_jobs() {
    let path = lab_sacct();
    let json = report(&["--format", "json"]).env("PATH", path.path()).ran().json();
    let users = each(&json["jobs"], "user");
    assert!(users.len() > 5 && users.iter().all(|user| *user == "alice"), "{users:?}");
}

#[test]
fn with_no_scheduler_it_points_to_run_and_from() {
    let ran = report(&[]).ran();
    assert_eq!(ran.code, Some(2));
    assert!(
        ["no scheduler", "jobgauge run", "--from"].iter().all(|part| ran.stderr.contains(part))
    );
}

#[test]
fn a_hanging_scheduler_is_given_up_on() {
    let path = with_sacct("exec sleep 600");
    let config = path.path().join("config.toml");
    std::fs::write(&config, "command_timeout = \"100ms\"").unwrap();
    let ran = report(&["1"]).env("PATH", path.path()).env("JOBGAUGE_CONFIG", config).ran();
    assert_eq!(ran.code, Some(2));
    assert!(ran.stderr.contains("sacct gave no answer"), "{}", ran.stderr);
}
