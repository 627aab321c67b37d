//! A collector's names and units, from its lines to verdicts and plots.

use super::*;

fn named(series: &[(&str, f64)]) -> Vec<(String, f64)> {
    series.iter().map(|(name, value)| ((*name).into(), *value)).collect()
}

#[test]
fn a_job_on_whole_nodes_gets_its_verdict_and_every_plot() {
    let (_site, admin) =
        serving("[clustercockpit.metrics]\nwatts = { metric = 'power', unit = 'mW' }");
    let others = named(&[
        ("cpu_user,hostname=n1,type=node", 400.0),
        ("mem_used,hostname=n1,type=node,unit=kB", 1_048_576.0),
        ("mem_used,hostname=n2,type=node,unit=kB", 1_048_576.0),
        ("watts,hostname=n1,type=socket,type-id=0", 60_000.0),
        ("watts,hostname=n1,type=socket,type-id=1", 40_000.0),
        ("watts,hostname=n2,type=socket,type-id=0", 100_000.0),
        ("lustre_read_bw,hostname=n1,type=node,stype=filesystem,stype-id=a", 1000.0),
        ("lustre_read_bw,hostname=n1,type=node,stype=filesystem,stype-id=b", 2000.0),
        ("lustre_read_bw,hostname=n2,type=node,stype=filesystem,stype-id=a", 1000.0),
        ("fan_speed,hostname=n1,type=node,unit=rpm", 4200.0),
    ]);
    write(&admin, &[threads("n1", &[100.0; 4]), threads("n2", &[0.0; 4]), others].concat());
    start(&admin, 7, json!({})).expect(201);
    stop(&admin, 7, "completed", END).expect(200);

    let job = measured(&admin, "7", "/used/cpu_s");
    assert_eq!(
        (warnings(&job), job["efficiency"]["cpu"].as_f64()),
        (vec!["idle-nodes"], Some(0.5))
    );
    let used =
        ["mem_peak_bytes", "energy_j", "read_bytes"].map(|it| job["used"][it].as_f64().unwrap());
    assert_eq!(used, [2.0 * 1024.0 * 1_048_576.0, 200.0 * 1800.0, 4000.0 * 1800.0]);
    for page in ["/jobs/alpha/7", &format!("/nodes/alpha/n1?from={START}&to={END}")] {
        let page = admin.get(page).expect(200).text;
        for chart in ["cpu_busy", "mem_used", "power", "io_read", "fan_speed-in-rpm"] {
            assert!(page.contains(&format!("id=\"chart-{chart}\"")), "{chart}");
        }
    }
    let written = admin.get("/api/v1/jobs/alpha/7/series?metric=watts").json();
    assert_eq!(written["series"][0]["values"][0], 60_000.0);
}

#[test]
fn on_a_shared_node_a_job_has_its_own_cores_and_gpus_and_nothing_else() {
    let (_site, admin) = serving("");
    let others = named(&[
        ("mem_used,hostname=n1,type=node,unit=GB", 50.0),
        ("nv_util,hostname=n1,type=accelerator,type-id=00000000:1A:00.0", 90.0),
        ("nv_util,hostname=n1,type=accelerator,type-id=00000000:3B:00.0", 0.0),
    ]);
    write(&admin, &[threads("n1", &[100.0, 100.0, 50.0, 0.0]), others].concat());
    for (id, node) in [
        (1, json!({"hostname": "n1"})),
        (2, json!({"hostname": "n1", "hwthreads": [0, 1], "accelerators": ["00000000:1a:00.0"]})),
        (3, json!({"hostname": "n1", "hwthreads": [2, 3], "accelerators": ["00000000:3b:00.0"]})),
    ] {
        let share = json!({
            "shared": "multi_user", "numNodes": 1, "numHwthreads": 2, "numAcc": 1, "resources": [node],
        });
        start(&admin, id, share).expect(201);
        stop(&admin, id, "completed", END).expect(200);
    }
    let figures = |job: &Value| {
        let share = |of: &str| job["efficiency"][of].as_f64().map(|it| (it * 100.0).round() as u32);
        (share("cpu"), share("gpu"), job["used"]["mem_peak_bytes"].as_u64())
    };
    let [busy, idle] = ["2", "3"].map(|id| measured(&admin, id, "/used/cpu_s"));
    assert_eq!((figures(&busy), warnings(&busy)), ((Some(100), Some(90), None), vec![]));
    assert_eq!(figures(&idle), (Some(25), Some(0), None));
    assert!(warnings(&idle).iter().any(|rule| rule.contains("gpu")), "{idle}");
    let unplaced = measured(&admin, "1", "/end");
    assert_eq!((figures(&unplaced), warnings(&unplaced)), ((None, None, None), vec![]));
}

#[test]
fn a_series_whose_unit_is_stated_from_some_time_on_stays_whole() {
    let (_site, admin) = serving("");
    let mut lines = String::new();
    for (minute, host) in (0..MINUTES).flat_map(|minute| [(minute, "n1"), (minute, "n2")]) {
        let at = START + minute * 60;
        let others = [("mem_used", 2.0, "GB"), ("ib_recv", 5.0, "B/s"), ("fan", 9.0, "rpm")];
        let others = others.map(|(name, it, unit)| (format!("{name},hostname={host}"), it, unit));
        let cpu = threads(host, &[50.0; 4]).into_iter().map(|(name, it)| (name, it, "Percent"));
        for (name, value, unit) in cpu.chain(others) {
            let is_stated = minute >= if host == "n1" { 10 } else { 20 };
            let unit = if is_stated { format!(",unit={unit}") } else { String::new() };
            lines += &format!("{name}{unit} value={value} {at}\n");
        }
    }
    admin.post("/api/write?cluster=alpha", lines).expect(200);
    start(&admin, 7, json!({})).expect(201);
    stop(&admin, 7, "completed", END).expect(200);
    let job = measured(&admin, "7", "/used/cpu_s");
    assert_eq!(job["efficiency"]["cpu"], 0.5);
    assert_eq!(job["used"]["mem_peak_bytes"], 4_000_000_000_u64);
    assert_eq!(charts(&admin, 7), ["cpu_busy", "fan-in-rpm", "mem_used", "net_receive"]);
}

#[test]
fn a_shared_job_has_its_own_threads_time_at_any_priority() {
    let (_site, admin) = serving("");
    let others = named(&[
        ("cpu_used,hostname=n1,type=node", 350.0),
        ("cpu_nice,hostname=n1,type=hwthread,type-id=0", 100.0),
        ("cpu_nice,hostname=n1,type=hwthread,type-id=1", 0.0),
    ]);
    write(&admin, &[threads("n1", &[0.0, 50.0, 100.0, 100.0]), others].concat());
    let node = json!({"hostname": "n1", "hwthreads": [0, 1]});
    let share =
        json!({"shared": "multi_user", "numNodes": 1, "numHwthreads": 2, "resources": [node]});
    start(&admin, 7, share).expect(201);
    stop(&admin, 7, "completed", END).expect(200);
    assert_eq!(measured(&admin, "7", "/used/cpu_s")["efficiency"]["cpu"], 0.75);
}

#[test]
fn a_wide_job_is_measured_by_its_nodes_means() {
    let (_site, admin) = serving("");
    let hosts: Vec<_> = (1..=9).map(|nth| format!("n{nth}")).collect();
    let series: Vec<_> =
        hosts.iter().flat_map(|host| threads(host, &[100.0, 0.0, 0.0, 0.0])).collect();
    write(&admin, &series);
    let nodes: Value = hosts.iter().map(|host| json!({ "hostname": host })).collect();
    start(&admin, 7, json!({"numNodes": 9, "numHwthreads": 36, "resources": nodes})).expect(201);
    stop(&admin, 7, "completed", END).expect(200);
    assert_eq!(measured(&admin, "7", "/used/cpu_s")["efficiency"]["cpu"], 0.25);
}

#[test]
fn an_imported_cluster_file_gives_the_units_and_the_nodes_size() {
    let (site, admin) = serving("");
    let description = json!({
        "name": "alpha",
        "metricConfig": [{"name": "mem_used", "unit": {"base": "B", "prefix": "M"}}],
        "subClusters": [{"name": "main", "nodes": "n[1-2]", "socketsPerNode": 2, "coresPerSocket": 4}],
    });
    std::fs::write(site.path("cluster.json"), description.to_string()).unwrap();
    site.run(&["import", "cluster.json"], "").text();
    let of_node = |host| {
        [("mem_used", 500.0), ("cpu_load", 2.0)]
            .map(|(name, it)| (format!("{name},hostname={host}"), it))
    };
    write(&admin, &[of_node("n1"), of_node("n2")].concat());
    start(&admin, 7, json!({"numHwthreads": null})).expect(201);
    stop(&admin, 7, "completed", END).expect(200);
    let job = measured(&admin, "7", "/used/cpu_s");
    assert_eq!(job["used"]["mem_peak_bytes"], 1_000_000_000);
    assert_eq!((&job["allocated"]["cpus"], &job["efficiency"]["cpu"]), (&json!(16), &json!(0.25)));
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line() {
    let site = Site::new();
    for (line, cause) in [
        ("metrics.x = { metric = 'speed' }", "there is no metric \"speed\""),
        ("metrics.x = { metric = 'mem_used', unit = 'W' }", "\"W\" is no unit of mem_used"),
        ("jwt_public_key = 'c2VjcmV0'", "this is not JWT_PUBLIC_KEY"),
        ("nats = { url = 'nats://me:secret@localhost' }", "no password in the URL"),
        ("nats = { url = 'nats://localhost', jobs = 'a b' }", "is not words with dots"),
    ] {
        site.configure(&format!("[clustercockpit]\n{line}"));
        let said = site
            .run(&["import", "-"], "")
            .complaint()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert!(
            said.contains("config.toml:2") && said.contains(cause) && !said.contains("secret"),
            "{said}"
        );
    }
}
