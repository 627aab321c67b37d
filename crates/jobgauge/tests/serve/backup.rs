//! `jobgauge backup`. `tests/system/faults` takes backups under load, and kills them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Site, Visitor, eventually};

const JOB: &str = "JobID|Cluster|User|State|Start|End|AllocCPUS|NNodes|NodeList\n\
                   7|alpha|bob|COMPLETED|1700000000|1700003600|2|1|n1\n";

/// With one archived job, and samples of one day.
fn measured_site() -> (Site, String) {
    let mut site = Site::new().without_engines();
    let token = site.token("root", "admin", &[]);
    site.start(&[]);
    let lines = "load,host=n1 value=1 1700000060\nload,host=n1 value=2 1700000120\n";
    site.bearer(&token).send("POST", "/api/write?cluster=alpha", lines.as_bytes()).unwrap();
    site.import(JOB);
    eventually("an archive", || archives(&site.path("data")).pop());
    (site, token)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn archives(folder: &Path) -> Vec<PathBuf> {
    let mut files = files(&folder.join("archives"));
    files.retain(|path| path.extension().is_some_and(|end| end == "series"));
    files
}

fn values(admin: &Visitor, subject: &str) -> Value {
    admin.get(&format!("/api/v1/{subject}/series")).json()["series"][0]["values"].take()
}

#[test]
fn a_backup_of_a_running_server_is_private_and_serves_the_same() {
    let (mut site, token) = measured_site();
    let said = site.run(&["backup", "safe/copy"], "").text();
    assert!(said.starts_with("Backed up the catalogue, 1 archive and 1 day"), "{said}");
    for path in files(&site.path("safe")).into_iter().chain([site.path("safe/copy")]) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    }
    site.kill();
    fs::remove_dir_all(site.path("data")).unwrap();
    fs::rename(site.path("safe/copy"), site.path("data")).unwrap();
    site.start(&[]);
    for subject in ["jobs/alpha/7", "nodes/alpha/n1"] {
        assert_eq!(values(&site.bearer(&token), subject), json!([1.0, 2.0]), "{subject}");
    }
}

#[test]
fn a_repeat_copies_only_what_has_changed_and_keeps_what_was_sound() {
    let (mut site, _) = measured_site();
    site.stop();
    site.run(&["backup", "copy"], "").text();
    let [original, copy] = ["data", "copy"].map(|name| archives(&site.path(name)).remove(0));
    let (inode, sound) = (copy.metadata().unwrap().ino(), fs::read(&copy).unwrap());
    assert!(site.run(&["backup", "copy/"], "").text().contains("had not changed"));
    assert_eq!(copy.metadata().unwrap().ino(), inode);

    fs::write(&original, &sound[..sound.len() - 1]).unwrap();
    for _ in 0..2 {
        let ran = site.run(&["backup", "copy"], "");
        assert_eq!(ran.code, Some(1), "{}", ran.stderr);
        assert!(ran.stderr.contains("is damaged") && ran.stderr.contains("last-sound"));
        assert_eq!(fs::read(&archives(&site.path("copy/last-sound"))[0]).unwrap(), sound);
    }
    fs::write(site.path("data/catalogue.sqlite"), [7; 8192]).unwrap();
    assert!(site.run(&["backup", "copy"], "").complaint().contains("catalogue.sqlite"));
    assert!(site.path("copy/backup.json").exists() && !site.path("copy.partial").exists());
}

#[test]
fn what_has_been_emptied_or_spoilt_never_replaces_its_only_sound_copy() {
    let (mut site, _) = measured_site();
    site.stop();
    site.run(&["backup", "copy"], "").text();
    let day = "samples/2023-11-14.sqlite";
    let read = |folder: &str, name: &str| fs::read(site.path(folder).join(name)).unwrap();
    let sound = [day, "catalogue.sqlite"].map(|name| (name, read("copy", name)));

    fs::write(site.path("data").join(day), "").unwrap();
    // A body is a zstd frame, after its version.
    let mut catalogue = read("data", "catalogue.sqlite");
    let frames = catalogue.windows(5).enumerate().filter(|it| it.1 == b"\x01\x28\xb5\x2f\xfd");
    for at in Vec::from_iter(frames.map(|it| it.0)) {
        catalogue[at + 20] ^= 16;
    }
    fs::write(site.path("data/catalogue.sqlite"), catalogue).unwrap();
    let ran = site.run(&["backup", "copy"], "");
    assert_eq!(
        (ran.code, ran.stderr.matches("a sound copy is").count()),
        (Some(1), 2),
        "{}",
        ran.stderr
    );

    fs::remove_file(site.path("data").join(day)).unwrap();
    assert_eq!(site.run(&["backup", "copy"], "").code, Some(1));
    fs::write(site.path("data/catalogue.sqlite"), "").unwrap();
    assert!(site.run(&["backup", "copy"], "").complaint().contains("missing or empty"));
    fs::remove_file(site.path("data/catalogue.sqlite")).unwrap();
    assert!(site.run(&["backup", "copy"], "").complaint().contains("missing or empty"));
    for (name, bytes) in sound {
        assert!(read("copy/last-sound", name) == bytes, "{name}");
    }
}

#[test]
fn nothing_but_a_backup_is_replaced() {
    let mut site = Site::new().without_engines();
    let refusal = |site: &Site, destination| site.run(&["backup", destination], "").complaint();
    assert!(refusal(&site, "copy").contains("there is no data folder"));
    site.token("root", "admin", &[]);
    for folder in ["own", "other.partial"] {
        fs::create_dir(site.path(folder)).unwrap();
        fs::write(site.path(folder).join("thesis"), "").unwrap();
    }
    assert!(refusal(&site, "own").contains("neither empty nor a backup"));
    assert!(refusal(&site, "other").contains("is in the way"));
    for overlapping in ["data", "data/copy", "."] {
        assert!(refusal(&site, overlapping).contains("overlap"));
    }
    site.run(&["backup", "copy"], "").text();
    site.start(&["--data", "copy"]);
    assert!(refusal(&site, "copy").contains("has been used by a server"));
}

#[test]
fn a_part_on_an_engine_is_named_also_without_the_configuration() {
    let site = Site::new();
    // Neither command asks the engine, so none listens here.
    let s3 = "storage.archives = 'http://id:secret@127.0.0.1:9/bucket'";
    fs::write(site.path("config.toml"), s3).unwrap();
    site.token("root", "admin", &[]);
    fs::write(site.path("config.toml"), "").unwrap();
    let ran = site.run(&["backup", "copy"], "");
    assert!(ran.stderr.contains("the archives are in S3 and not in this backup"), "{}", ran.stderr);
    assert_eq!(ran.code, Some(0));
}
