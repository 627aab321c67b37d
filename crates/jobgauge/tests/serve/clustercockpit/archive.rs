//! Job archives in and out, and the links into them.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;

const ALL: &str = "/api/v1/jobs?short=true&limit=1000";

fn save(path: &Path, json: &Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, json.to_string()).unwrap();
}

/// Adds a job with one idle node to the archive `theirs`, and returns its folder.
fn add_job(site: &Site, id: u64, changes: Value) -> PathBuf {
    let description = json!({
        "name": "alpha",
        "metricConfig": [{"name": "cpu_user", "scope": "hwthread", "aggregation": "avg", "peak": 100}],
        "subClusters": [{"name": "main", "nodes": "n[1-2]", "socketsPerNode": 2, "coresPerSocket": 2}],
    });
    save(&site.path("theirs/alpha/cluster.json"), &description);
    let scoped = |base: &str, prefix: &str, [first, second]: [f64; 2]| {
        let series = |host, value: f64| {
            let at = |minute| (minute != 4).then(|| value * f64::from(997 - minute) / 1000.0);
            json!({"hostname": host, "id": "0", "data": (0..30).map(at).collect::<Vec<_>>()})
        };
        let series = [series("n1", first), series("n2", second)];
        json!({"unit": {"base": base, "prefix": prefix}, "timestep": 60, "series": series})
    };
    let data = json!({
        "cpu_user": {"node": scoped("", "", [99.37, 0.11])},
        "mem_used": {"node": scoped("B", "G", [12.34, 1.01])},
        "mem_bw": {"socket": scoped("B/s", "G", [33.3, 0.07])},
        "fan_speed": {"node": scoped("rpm", "", [4200.0, 1e-3])},
    });
    let folder = site.path(&format!("theirs/alpha/0/{id:03}/{START}"));
    let mut meta = meta(id, changes);
    (meta["jobState"], meta["duration"]) = (json!("completed"), json!(END - START));
    save(&folder.join("meta.json"), &meta);
    save(&folder.join("data.json"), &data);
    folder
}

fn with_extras() -> Value {
    json!({
        "id": 5001, "metaData": {"jobName": "relax", "jobScript": "#!/bin/sh\n#SBATCH -N 2\nsolve\n"},
        "tags": [
            {"type": "app", "name": "vasp", "scope": "global"},
            {"type": "note", "name": "suspect", "scope": "admin"},
        ],
    })
}

/// Every job that has ended, with its series and script.
fn everything(reader: &Visitor) -> Vec<(Value, Value, String)> {
    let mut jobs = reader.get(ALL).json()["jobs"].as_array().unwrap().clone();
    jobs.retain(|job| {
        !["pending", "running", "suspended"].iter().any(|state| job["state"] == *state)
    });
    jobs.sort_by_key(|job| job["key"].to_string());
    let whole = |job: Value| {
        let (path, start) = job["key"].as_str().unwrap().rsplit_once('/').unwrap();
        let path = path.replace('[', "%5B").replace(']', "%5D");
        let part = |part| reader.get(&format!("/api/v1/jobs/{path}/{part}?start={start}"));
        let (series, script) = (part("series").json(), part("script").text);
        (job, series, script)
    };
    jobs.into_iter().map(whole).collect()
}

#[test]
fn an_import_brings_tags_scripts_and_links() {
    let (site, admin) = serving("");
    add_job(&site, 7, with_extras());
    let said = site.run(&["import", "theirs"], "").text();
    assert!(said.contains("1 new") && said.contains("Left out 1 private tag"), "{said}");
    let [(job, _, script)] = &everything(&admin)[..] else { panic!() };
    assert_eq!((warnings(job), &job["tags"]), (vec!["idle-nodes"], &json!(["app:vasp"])));
    assert!(script.ends_with("solve\n"));

    let (owner, other) = (site.visitor("ada", "user"), site.visitor("eve", "user"));
    for (visitor, old, new) in [
        (&owner, "job/5001", format!("/jobs/alpha/7?start={START}")),
        (&other, "job/5001", "/jobs?id=5001".into()),
        (&owner, "jobs/?cluster=alpha&jobId=7&tag=3", "/jobs?id=7&cluster=alpha".into()),
        (&admin, "node/alpha/n1", "/nodes/alpha/n1".into()),
        (&site.anonymous(), "job/5001", "/login?next=%2Fmonitoring%2Fjob%2F5001".into()),
    ] {
        assert_eq!(visitor.get(&format!("/monitoring/{old}")).expect(303).header("location"), new);
    }
    let refusal = site.run(&["import", "theirs", "--links-from", "theirs/alpha/cluster.json"], "");
    assert!(refusal.complaint().contains("job.db"));
}

#[test]
fn a_repeated_import_reads_only_what_is_new_or_has_changed() {
    let (site, admin) = serving("");
    let [done, retagged] = [1, 2].map(|id| add_job(&site, id, json!({})).join("data.json"));
    site.run(&["import", "theirs"], "").text();
    // Reading it again would bring a complaint.
    fs::write(&done, "?".repeat(fs::metadata(&done).unwrap().len() as usize)).unwrap();
    assert_eq!(add_job(&site, 2, with_extras()).join("data.json"), retagged);
    add_job(&site, 3, json!({}));
    let ran = site.run(&["import", "theirs"], "");
    assert_eq!(ran.stderr, "");
    assert!(ran.text().starts_with("3 jobs of alpha: 1 new, 1 updated, 1 already there"));
    assert_eq!(admin.get("/api/v1/jobs?tag=app:vasp").json()["total"], 1);
}

#[test]
fn a_task_that_is_there_under_its_own_id_is_not_doubled() {
    let (site, admin) = serving("");
    site.import(&format!(
        "JobID|JobIDRaw|Cluster|User|State|Start|End|Elapsed|AllocCPUS|NNodes|NodeList\n\
         40_3|43|alpha|ada|COMPLETED|{START}|{END}|00:30:00|8|2|n[1-2]\n"
    ));
    add_job(&site, 43, json!({"arrayJobId": 40}));
    site.run(&["import", "theirs"], "").text();
    let [(job, series, _)] = &everything(&admin)[..] else { panic!() };
    assert!(job["id"] == "40_3" && series["series"][0].is_object(), "{job}");
}

#[test]
fn import_export_and_import_again_give_the_same_jobs_and_samples() {
    let (site, admin) = serving("");
    add_job(&site, 7, with_extras());
    add_job(&site, 8, json!({"shared": "multi_user", "numHwthreads": 3, "user": "bo"}));
    let traps = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/traps");
    site.run(&["import", "theirs", traps.to_str().unwrap(), "--cluster", "others"], "").text();
    admin.send("PUT", "/api/v1/jobs/alpha/8/tags/ours", b"").unwrap().expect(204);
    let before = everything(&admin);
    let said = site.run(&["export", "ours"], "").text();
    assert!(before.len() > 20 && said.starts_with(&format!("{} jobs", before.len())), "{said}");
    assert!(site.run(&["export", "ours"], "").complaint().contains("not empty"));

    let (again, reader) = serving("");
    let exported = site.path("ours");
    again.run(&["import", exported.to_str().unwrap()], "").text();
    let after = everything(&reader);
    assert_eq!(after.len(), before.len());
    for (after, before) in after.iter().zip(&before) {
        assert_eq!(after, before);
    }

    // What ClusterCockpit itself reads of it says the same.
    let folder = exported.join(format!("alpha/0/007/{START}"));
    fs::remove_file(folder.join("jobgauge.json")).unwrap();
    let report = site.run(&["report", "--from", folder.to_str().unwrap(), "--format", "json"], "");
    let report: Value = serde_json::from_str(&report.text()).unwrap();
    let [plain, first] = [&report["jobs"][0], &before[0].0].map(|job| {
        let rounded = |figure: &str| (job["used"][figure].as_f64().unwrap().ln() * 1e4).round();
        (rounded("cpu_s"), rounded("mem_peak_bytes"), warnings(job), &job["allocated"]["cpus"])
    });
    assert_eq!(plain, first);
    assert_eq!(fs::read_to_string(exported.join("version.txt")).unwrap(), "3\n");
}

#[test]
fn ids_that_are_no_numbers_get_numbers_that_stay_apart() {
    let site = Site::new();
    let ended = |id: &str| {
        format!("06/15/2025 15:36:40;E;{id}.head;user=ada start={START} end={END} Exit_status=0\n")
    };
    site.import(&["12[3]", "120000003"].map(ended).concat());
    site.run(&["export", "ours"], "").text();
    let mut ids = ["120000/003", "1099631627/779"].map(|number| {
        let meta =
            fs::read(site.path(&format!("ours/default/{number}/{START}/meta.json"))).unwrap();
        let meta: Value = serde_json::from_slice(&meta).unwrap();
        assert_eq!(
            (&meta["numNodes"], &meta["resources"][0]["hostname"]),
            (&json!(1), &json!("unknown1"))
        );
        meta["metaData"]["originalJobId"].as_str().unwrap_or("120000003").to_owned()
    });
    ids.sort();
    assert_eq!(ids, ["120000003", "12[3]"]);
}
