//! Disk quotas, from stand-ins for the commands that tell them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::Site;

/// As the real one does, it fails when a quota is exceeded.
const QUOTA: &str = r#"#!/bin/sh
echo "Disk quotas for user $3 (uid 1001): "
[ "$2" = -u ] && echo "/dev/sda2 /home
  54525952* 52428800 62914560 none 1234 0 0" && exit 1
echo "/projects/$3 1048576 2097152 0 10 0 0"
"#;

fn site() -> Site {
    let site = Site::new();
    fs::create_dir_all(site.path("bin")).unwrap();
    for (name, script) in [("quota", QUOTA), ("hang", "#!/bin/sh\nexec /bin/sleep 60\n")] {
        let path = site.path("bin").join(name);
        fs::write(&path, script).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    site
}

fn records(user: &str) -> String {
    let end = jiff::Timestamp::now().as_second();
    let header = "JobID|User|Account|State|ExitCode|Start|End|Elapsed|AllocCPUS";
    format!("{header}\n1|{user}|chem|FAILED|1:0|{}|{end}|01:00:00|8\n", end - 3600)
}

fn why_it_died(site: &Site, user: &str) -> String {
    fs::write(site.path("job.out"), "cp: /home/x: Disk quota exceeded").unwrap();
    let flags = ["report", "--from", "-", "--job-output", "job.out", "--format", "json"];
    let json: serde_json::Value =
        serde_json::from_str(&site.run(&flags, &records(user)).text()).unwrap();
    json["jobs"][0]["findings"][0]["why"].as_str().unwrap().into()
}

#[test]
fn disk_full_says_which_quota_is_full_today() {
    let site = site();
    let full = "the quota of user alice on /home is at 52 GiB of 50 GiB (full, 2 GiB over)";
    let why = why_it_died(&site, "alice");
    assert!(why.contains("Today") && why.contains(full), "{why}");
    // Unless the site says how, nobody else's is asked for.
    assert!(!why_it_died(&site, "bob").contains("Today"));
    site.configure("[[quota]]\ncommand = ['quota', '-w', '-u', '{user}']");
    assert!(why_it_died(&site, "bob").contains("user bob on /home"));
    site.configure("command_timeout = '100ms'\n[[quota]]\ncommand = ['hang', '{user}']");
    assert!(why_it_died(&site, "bob").contains("could not be read"));
    site.configure("[[quota]]\ncommand = ['quota']");
    assert!(site.run(&["explain"], "").complaint().contains(":2: give a program"));
}

#[test]
fn quotas_stand_beside_the_usage_for_those_who_may_see_them() {
    let mut site = site();
    let command =
        |flag, place| format!("[[quota]]\ncommand = ['quota', '-w', '{flag}', '{place}']\n");
    site.configure(&(command("-u", "{user}") + &command("-g", "{project}")));
    let text = site.run(&["usage", "--from", "-", "-u", "alice"], &records("alice")).text();
    assert!(text.contains("full, 2 GiB over") && text.contains("/projects/chem"), "{text}");

    site.import(&records("alice"));
    site.start(&[]);
    let (alice, bob) = (site.visitor("alice", "user"), site.visitor("bob", "user"));
    let quotas = alice.get("/api/v1/usage").json()["quotas"].take();
    assert!(quotas[0]["standing"] == "full" && quotas[1]["project"] == "chem", "{quotas}");
    assert!(alice.get("/users/alice").expect(200).text.contains("52 GiB of 50 GiB"));
    assert!(alice.get("/projects/chem").expect(200).text.contains("1 GiB of 2 GiB"));
    for asked in ["user=alice", "project=chem"] {
        let quotas = bob.get(&format!("/api/v1/usage?{asked}")).json()["quotas"].take();
        assert_eq!(quotas, serde_json::json!([]));
    }
}
