//! `init` and `doctor`.

use super::*;

/// Its exit status, and `check status` of all that is not well.
fn doctor(site: &Site, flags: &[&str]) -> (i32, Vec<String>) {
    let ran = site.run(&[&["doctor", "--format", "json"], flags].concat(), "");
    let json: Value = serde_json::from_str(&ran.stdout).unwrap();
    let checks = json["checks"].as_array().unwrap().iter().filter(|check| check["status"] != "ok");
    // These depend on the machine that runs the test.
    let is_local = |check: &&Value| {
        check["status"] == "warning"
            && ["disk", "data", "clock"].iter().any(|name| check["check"] == *name)
    };
    let trouble = checks.filter(|check| !is_local(check)).map(|check| {
        assert!(check["remedy"].is_string(), "{check}");
        format!("{} {}", check["check"].as_str().unwrap(), check["status"].as_str().unwrap())
    });
    (ran.code.unwrap(), trouble.collect())
}

#[test]
fn init_describes_the_cluster_and_replaces_no_file_unasked() {
    let site = slurm_site();
    site.run(&["init", "--output", "etc/new.toml"], "").text();
    let config: toml::Table =
        fs::read_to_string(site.path("etc/new.toml")).unwrap().parse().unwrap();
    assert_eq!(config["follow"][0]["cluster"].as_str(), Some("lab"));
    assert_eq!(
        config["node"].to_string(),
        r#"{ cores = 2, memory = "64000M", threads_per_core = 1 }"#
    );
    assert_eq!(config["partition"]["gpu"]["node"]["gpus"].as_integer(), Some(2));
    assert_eq!(config["partition"]["batch"]["limits"]["max_time"].as_str(), Some("48h"));
    assert_eq!(doctor(&site, &["--config", "etc/new.toml"]), (0, vec![]));

    fs::write(site.path("own.toml"), "# mine").unwrap();
    assert!(site.run(&["init", "--output", "own.toml"], "").complaint().contains("--force"));
    assert_eq!(fs::read_to_string(site.path("own.toml")).unwrap(), "# mine");
    site.run(&["init", "--output", "own.toml", "--force"], "").text();
    assert!(fs::read_to_string(site.path("own.toml")).unwrap().contains("[[follow]]"));
}

#[test]
fn with_no_scheduler_both_still_serve_and_create_nothing() {
    let site = Site::new();
    site.configure(&site.run(&["init"], "").text());
    let site = site.without_engines();
    assert_eq!(doctor(&site, &[]), (0, vec!["scheduler warning".into()]));
    assert!(!site.path("data").exists());
}

#[test]
fn doctor_leaves_an_earlier_catalogue_as_it_is() {
    let site = slurm_site().without_engines();
    site.token("root", "admin", &[]);
    let path = site.path("data/catalogue.sqlite");
    let mut bytes = fs::read(&path).unwrap();
    // The last byte of SQLite's `user_version`.
    bytes[63] -= 1;
    fs::write(&path, &bytes).unwrap();
    fs::remove_dir(site.path("data/samples")).unwrap();
    assert_eq!(doctor(&site, &[]), (0, vec!["format warning".into()]));
    assert!(fs::read(&path).unwrap() == bytes && !site.path("data/samples").exists());
}

#[test]
fn doctor_fails_on_what_is_broken() {
    let site = slurm_site();
    let failure = |check| (1, vec![format!("{check} failure")]);
    assert_eq!(doctor(&site, &["--data", "config.toml/data"]), failure("data"));
    assert_eq!(doctor(&site, &["--config", "absent.toml"]), failure("config"));
    stand_in(&site, "sacct", "echo 'Problem talking to the database' >&2; exit 1");
    assert_eq!(doctor(&site, &[]), failure("accounting"));
    set_down(&site, true);
    assert_eq!(doctor(&site, &[]), failure("scheduler"));
    assert!(site.run(&["doctor"], "").stdout.contains("fix: make `scontrol show job` work"));
}

#[test]
fn doctor_misses_the_agents_and_then_the_server() {
    let mut site = slurm_site().without_engines();
    site.start(&QUICKLY);
    await_poll(&site.visitor("root", "admin"));
    fs::write(site.path("token"), site.token("help", "support", &[])).unwrap();
    let url = site.url.clone();
    let remote = ["--server", &url, "--token-file", "token", "--data", "unused"];
    for flags in [&[][..], &remote] {
        assert_eq!(doctor(&site, flags), (0, vec!["agents warning".into()]));
    }
    site.stop();
    assert_eq!(doctor(&site, &remote), (1, vec!["server failure".into()]));
}
