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
        (&owner, "job/5001/", format!("/jobs/alpha/7?start={START}")),
        (&owner, "jobs", "/jobs".into()),
        (&admin, "status/alpha", "/clusters/alpha".into()),
        (&admin, "systems/list/alpha/main", "/clusters/alpha".into()),
        (&admin, "analysis/alpha?user=ada", "/analysis?user=ada&cluster=alpha".into()),
        (&admin, "node/alpha/n1", "/nodes/alpha/n1".into()),
        (&site.anonymous(), "job/5001", "/login?next=%2Fmonitoring%2Fjob%2F5001".into()),
    ] {
        assert_eq!(visitor.get(&format!("/monitoring/{old}")).expect(303).header("location"), new);
    }
    admin.get("/monitoring/job/x").expect(404);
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

fn load(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The line in which an import of `theirs` counts its jobs.
fn import(site: &Site) -> String {
    let said = site.run(&["import", "theirs"], "").text();
    said.lines().next().unwrap().split_once(": ").unwrap().1.into()
}

#[test]
fn a_repaired_cluster_file_repairs_every_job_and_serves_later_folders() {
    let (site, admin) = serving("");
    let add = |id| add_job(&site, id, json!({"numHwthreads": null}));
    let [_, _, _] = [1, 2, 3].map(add);
    let file = site.path("theirs/alpha/cluster.json");
    let sound = fs::read(&file).unwrap();
    fs::write(&file, &sound[..40]).unwrap();
    assert_eq!(import(&site), "3 new, 0 updated, 0 already there; 1 record skipped");
    fs::write(&file, sound).unwrap();
    assert_eq!(import(&site), "0 new, 3 updated, 0 already there");
    add(4);
    fs::remove_file(&file).unwrap();
    assert_eq!(import(&site), "1 new, 0 updated, 3 already there");

    let all = everything(&admin);
    let facts = |(job, series, _): &(Value, Value, String)| {
        json!([job["allocated"], job["efficiency"], job["findings"], series["series"]])
    };
    assert!(all[3].0["allocated"]["cpus"] == 8 && warnings(&all[3].0) == ["idle-nodes"]);
    assert_eq!(all.iter().map(facts).collect::<Vec<_>>(), vec![facts(&all[3]); 4]);
}

#[test]
fn a_name_that_is_mapped_or_corrected_later_reaches_the_history() {
    let site = Site::new();
    let data = add_job(&site, 7, json!({})).join("data.json");
    fs::write(&data, fs::read_to_string(&data).unwrap().replace("mem_used", "ram")).unwrap();
    let import_with = |names: &str| {
        site.configure(&format!("{KEEP}[clustercockpit.metrics]\n{names}"));
        let said = import(&site);
        _ = fs::remove_dir_all(site.path("ours"));
        site.run(&["export", "ours"], "").text();
        let folder = site.path(&format!("ours/alpha/0/007/{START}"));
        let peak = load(&folder.join("jobgauge.json"))["job"]["used"]["mem_peak"].take();
        let peak = peak.as_str().map(|it| it.trim_end_matches('B').parse::<f64>().unwrap());
        let statistics = load(&folder.join("meta.json"))["statistics"].take();
        let series = ["ram", "mem_used"].map(|name| statistics[name]["max"].as_f64());
        let thousands = |figure: Option<f64>| figure.map(|it| (it * 1e3).round() as u64);
        (said, thousands(peak.map(|bytes| bytes / 1e9)), series.map(thousands))
    };
    let (new, updated) = ("1 new, 0 updated, 0 already there", "0 new, 1 updated, 0 already there");
    assert_eq!(import_with(""), (new.into(), None, [Some(12_303), None]));
    let in_gigabytes = (updated.into(), Some(13_310), [None, Some(12_303)]);
    assert_eq!(import_with("ram.metric = 'mem_used'"), in_gigabytes);
    let in_megabytes = "ram = { metric = 'mem_used', unit = 'MB' }";
    assert_eq!(import_with(in_megabytes), (updated.into(), Some(13), [None, Some(12)]));
    let unrelated = import_with(&format!("{in_megabytes}\nx.metric = 'ipc'"));
    assert_eq!(unrelated.0, "0 new, 0 updated, 1 already there");
}

#[test]
fn a_folder_that_gives_no_job_is_named() {
    let site = Site::new();
    add_job(&site, 1, json!({}));
    add_job(&site, 2, json!({"startTime": START * 1000}));
    fs::remove_file(add_job(&site, 3, json!({})).join("meta.json")).unwrap();
    let ran = site.run(&["import", "theirs"], "");
    let said = ran.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("startTime: 1750000000000 is not in Unix seconds"), "{said}");
    assert!(said.contains(&format!("003/{START}/meta.json")), "{said}");
    assert!(ran.text().contains("1 new, 0 updated, 0 already there; 2 records skipped"));
}

#[test]
fn a_collectors_samples_fill_the_gaps_of_an_archive_and_double_nothing() {
    let (site, admin) = serving("");
    let memory = ["n1", "n2"].map(|host| (format!("mem_used,hostname={host}"), 20.0));
    write(&admin, &[threads("n1", &[99.0; 4]), threads("n2", &[0.0; 4]), memory.into()].concat());
    start(&admin, 7, json!({})).expect(201);
    stop(&admin, 7, "completed", END).expect(200);
    measured(&admin, "7", "/used/cpu_s");
    add_job(&site, 7, json!({}));
    import(&site);
    assert_eq!(charts(&admin, 7), ["cpu_busy", "fan_speed-in-rpm", "mem_bw", "mem_used"]);

    site.run(&["export", "ours"], "").text();
    let meta = load(&site.path(&format!("ours/alpha/0/007/{START}/meta.json")));
    let names: Vec<_> = meta["statistics"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["cpu_user", "fan_speed", "mem_bw", "mem_used"]);
    // The archive's values stand, and it lacks one minute.
    let memory = &meta["statistics"]["mem_used"];
    assert!(memory["max"] == 20.0 && memory["avg"].as_f64().unwrap() < 8.0, "{memory}");
}

#[test]
fn a_sites_cluster_files_and_names_come_through_any_number_of_exports() {
    let site = Site::new();
    let data = add_job(&site, 7, json!({})).join("data.json");
    let mut metrics = load(&data);
    let steady = |host| json!({"hostname": host, "data": vec![0.1; 30]});
    metrics["cpu_system"] =
        json!({"node": {"timestep": 60, "series": [steady("n1"), steady("n2")]}});
    save(&data, &metrics);
    let kind = |name: &str, nodes: &str| {
        let giga = |base| json!({"unit": {"base": base, "prefix": "G"}, "value": 50});
        json!({
            "name": name, "nodes": nodes, "processorType": "Zen", "socketsPerNode": 2,
            "coresPerSocket": 2, "threadsPerCore": 1, "memoryBandwidth": giga("B/s"),
            "flopRateScalar": giga("F/s"), "flopRateSimd": giga("F/s"),
            "topology": {"socket": [[0, 1], [2, 3]], "accelerators": [{"id": "00000000:3B:00.0"}]},
        })
    };
    let described = |name: &str| {
        json!({
            "name": name, "subClusters": [kind("main", "n[1-2]"), kind("spare", "s1")],
            "metricConfig": [
                {"name": "cpu_user", "scope": "hwthread", "timestep": 60, "peak": 100, "alert": 10},
                {"name": "mem_used", "scope": "node", "timestep": 60, "footprint": "max",
                 "unit": {"base": "B", "prefix": "M"}},
            ],
        })
    };
    for name in ["alpha", "jobless"] {
        save(&site.path(&format!("theirs/{name}/cluster.json")), &described(name));
    }
    import(&site);
    site.run(&["export", "ours"], "").text();
    let again = Site::new();
    again.run(&["import", site.path("ours").to_str().unwrap()], "").text();
    again.run(&["export", "ours"], "").text();

    for site in [site, again] {
        assert_eq!(load(&site.path("ours/jobless/cluster.json")), described("jobless"));
        let mut alpha = load(&site.path("ours/alpha/cluster.json"));
        let added = alpha["metricConfig"].as_array_mut().unwrap().split_off(2);
        let added: Vec<_> = added.iter().map(|metric| &metric["name"]).collect();
        assert_eq!(added, ["cpu_system", "cpu_used", "fan_speed", "mem_bw"]);
        assert_eq!(alpha, described("alpha"));
        let meta = load(&site.path(&format!("ours/alpha/0/007/{START}/meta.json")));
        let peak = |name: &str| (meta["statistics"][name]["max"].as_f64().unwrap() * 100.0).round();
        assert_eq!(["cpu_user", "cpu_used", "mem_used"].map(peak), [9907.0, 9917.0, 1_230_298.0]);
    }
}

#[test]
fn a_cluster_file_of_the_first_format_is_exported_in_the_third() {
    let site = Site::new();
    add_job(&site, 7, json!({}));
    let old = json!({
        "name": "alpha", "metricConfig": [{"name": "mem_bw", "unit": "GB/s", "scope": "cpu"}],
        "partitions": [{"name": "main", "socketsPerNode": 2, "coresPerSocket": 2, "flopRateSimd": 704}],
    });
    save(&site.path("theirs/alpha/cluster.json"), &old);
    import(&site);
    site.run(&["export", "ours"], "").text();
    let new = load(&site.path("ours/alpha/cluster.json"));
    let unit = json!({"base": "B/s", "prefix": "G"});
    let metric = json!({"name": "mem_bw", "unit": unit, "scope": "hwthread", "timestep": 60});
    assert_eq!(new["metricConfig"][0], metric);
    let kind = &new["subClusters"][0];
    assert!(kind["flopRateSimd"]["value"] == 704.0 && kind["nodes"] == "*", "{kind}");
}

#[test]
fn a_command_that_starts_no_site_makes_no_data_folder() {
    let site = Site::new().without_engines();
    for command in ["export ours", "user list", "user remove ada", "token list", "token revoke 1"] {
        let said = site.run(&command.split(' ').collect::<Vec<_>>(), "").complaint();
        assert!(said.contains("such data folder"), "{command}: {said}");
        assert!(!site.path("data").exists() && !site.path("ours").exists(), "{command}");
    }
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
