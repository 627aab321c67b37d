//! Small invented archives, read through the crate's interface.
#![cfg(test)]

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use jobgauge_clustercockpit::{Archive, is_job_folder};
use jobgauge_model::{Bytes, Describes, Evidence, MemKind, Metric, Reading, Scope, Seconds, State};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn cluster() -> Value {
    let giga = |base, value| json!({"unit": {"base": base, "prefix": "G"}, "value": value});
    json!({
        "name": "demo",
        "metricConfig": [
            {"name": "cpu_user", "unit": {"base": ""}, "scope": "hwthread", "aggregation": "avg", "peak": 100},
            {"name": "mem_used", "unit": {"base": "B", "prefix": "G"}, "scope": "node", "peak": 64,
             "subClusters": [{"name": "fat", "peak": 512}]},
            {"name": "ib_recv", "unit": {"base": "B/s"}, "peak": 1250, "normal": 6000},
        ],
        "subClusters": [
            {"name": "thin", "nodes": "n[01-20]", "socketsPerNode": 2, "coresPerSocket": 4, "threadsPerCore": 1,
             "flopRateScalar": giga("F/s", 50), "flopRateSimd": giga("F/s", 400), "memoryBandwidth": giga("B/s", 80)},
            {"name": "fat", "nodes": "f1", "socketsPerNode": 2, "coresPerSocket": 8, "threadsPerCore": 2},
        ],
    })
}

/// Four minutes on two whole nodes, with `changes` applied.
fn meta(changes: Value) -> Value {
    let mut meta = json!({
        "jobId": 7005, "cluster": "demo", "user": "ada", "jobState": "completed", "shared": "none",
        "startTime": 1_750_000_000, "duration": 240, "walltime": 3600, "numNodes": 2,
        "resources": [{"hostname": "n01"}, {"hostname": "n02"}],
    });
    meta.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    meta
}

/// Four equal samples for each host and value.
fn steady(unit: &str, series: &[(&str, f64)]) -> Value {
    let series = series.iter().enumerate().map(
        |(id, (host, value))| json!({"hostname": host, "id": id.to_string(), "data": ([value; 4])}),
    );
    json!({"unit": {"base": unit}, "timestep": 60, "series": series.collect::<Vec<_>>()})
}

fn read_files(cluster: &[u8], meta: &[u8], data_name: &str, data: &[u8]) -> Reading {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("demo/7/005/1750000000");
    fs::create_dir_all(&folder).unwrap();
    fs::write(root.path().join("demo/cluster.json"), cluster).unwrap();
    fs::write(folder.join("meta.json"), meta).unwrap();
    fs::write(folder.join(data_name), data).unwrap();
    assert!(is_job_folder(&folder) && !is_job_folder(root.path()));
    let mut reading = Reading::default();
    Archive::default().read_job(&folder, &mut reading);
    reading
}

fn file(json: &Value) -> Vec<u8> {
    serde_json::to_vec_pretty(json).unwrap()
}

fn read_with(cluster: Value, meta: Value, data: Value) -> Evidence {
    let mut reading = read_files(&file(&cluster), &file(&meta), "data.json", &file(&data));
    assert_eq!(reading.skipped, []);
    reading.runs.remove(0)
}

fn read(changes: Value, data: Value) -> Evidence {
    read_with(cluster(), meta(changes), data)
}

fn shared() -> Value {
    json!({"shared": "multi_user", "numNodes": 1, "resources": [{"hostname": "n01", "hwthreads": [2, 3]}]})
}

#[test]
fn whole_nodes_take_their_size_and_limits_from_the_cluster() {
    let data = json!({
        "cpu_user": {"node": steady("", &[("n02", 25.0), ("n01", 100.0)])},
        "mem_used": {"node": steady("GB", &[("n01", 10.0), ("n02", 2.0)])},
        "cpu_power": {"socket": steady("W", &[("n01", 50.0), ("n01", 50.0), ("n02", 25.0)])},
    });
    let Evidence { job, node, .. } = read(json!({}), data);
    assert_eq!((job.id.as_str(), job.state), ("7005", State::Completed));
    assert_eq!((job.allocated.cpus, job.request.exclusive), (Some(16), Some(true)));
    assert_eq!(job.busy_cores(), Some(10.0));
    assert_eq!(job.used.nodes[1].cpu, Some(Seconds(480.0)));
    assert_eq!(job.used.mem_peak, Some(Bytes(12_000_000_000)));
    assert_eq!(job.used.energy_joules, Some(125.0 * 240.0));
    let node = node.unwrap();
    assert_eq!((node.memory, node.flops_simd), (Some(Bytes(64_000_000_000)), Some(400e9)));
    assert_eq!(node.interconnect, None, "a peak below normal is a placeholder");
}

#[test]
fn a_subcluster_has_its_own_peaks_and_threads() {
    let run =
        read(json!({"numNodes": 1, "resources": [{"hostname": "f1.example.org"}]}), json!({}));
    assert_eq!(run.job.allocated.cpus, Some(32));
    assert_eq!(run.node.unwrap().memory, Some(Bytes(512_000_000_000)));
}

#[test]
fn hosts_that_the_subcluster_does_not_list_are_not_sized_by_it() {
    let changes = json!({"subCluster": "thin", "numNodes": 1, "resources": [{"hostname": "x9"}]});
    let run = read(changes, json!({"cpu_load": {"node": steady("", &[("x9", 40.0)])}}));
    assert_eq!((run.job.allocated.cpus, run.job.used.cpu), (None, None));
}

#[test]
fn the_first_format_has_string_units_and_bare_ceilings() {
    let cluster = json!({"name": "demo", "metricConfig": [{"name": "mem_used", "unit": "GB", "peak": 64, "aggregation": null}],
        "subClusters": [{"name": "main", "flopRateSimd": 704, "topology": {"node": [0, 1]}}]});
    let data = json!({"mem_bw": {"socket": {"unit": "GB/s", "timestep": 60, "series": [
        {"hostname": "n01", "id": 0, "data": [1, null]}, {"hostname": "n01", "id": 1, "data": [2, 2]}]}}});
    let run = read_with(cluster, meta(json!({"shared": null, "exclusive": 1})), data);
    let nodes = run.timeline(&Metric::MemBandwidth, Scope::Node).unwrap();
    assert_eq!(nodes.series[0].values, [Some(3e9), None]);
    assert_eq!((run.job.allocated.cpus, run.node.unwrap().flops_simd), (Some(4), Some(704e9)));
}

#[test]
fn a_shared_node_is_not_the_jobs() {
    let data = json!({
        "cpu_user": {"node": steady("", &[("n01", 50.0)])},
        "cpu_system": {"core": steady("%", &[("n01", 25.0), ("n01", 25.0)])},
        "mem_used": {"node": steady("GB", &[("n01", 60.0)])},
        "cpu_power": {"socket": steady("W", &[("n01", 90.0)])},
    });
    let run = read(shared(), data);
    assert_eq!(run.job.busy_cores(), Some(1.5));
    assert_eq!((run.job.used.mem_peak, run.job.used.energy_joules), (None, None));
    assert_eq!(run.timeline(&Metric::Power, Scope::Node).unwrap().describes, Describes::SharedNode);
}

#[test]
fn a_jobs_own_threads_beat_its_node_and_count_at_any_priority() {
    let data = json!({
        "cpu_used": {"node": steady("%", &[("n01", 100.0)])},
        "cpu_user": {"core": steady("%", &[("n01", 0.0), ("n01", 50.0)])},
        "cpu_nice": {"core": steady("%", &[("n01", 100.0), ("n01", 0.0)])},
    });
    assert_eq!(read(shared(), data).job.busy_cores(), Some(1.5));
}

#[test]
fn a_shared_job_with_no_list_of_threads_has_no_figures() {
    let data = json!({"cpu_user": {"node": steady("", &[("n01", 5.0), ("n02", 5.0)])}});
    let run = read(json!({"shared": "single_user", "numHwthreads": 4}), data);
    assert_eq!(run.job.used, Default::default());
}

#[test]
fn the_cgroups_memory_is_the_jobs_own() {
    let data = json!({
        "job_mem_used": {"core": steady("B", &[("n01", 512.0), ("n01", 512.0)])},
        "mem_used": {"node": steady("GB", &[("n01", 60.0)])},
    });
    let used = read(shared(), data).job.used;
    assert_eq!((used.mem_peak, used.mem_kind), (Some(Bytes::KIB), MemKind::WithCache));
}

#[test]
fn shares_may_be_fractions_or_percentages() {
    let busy = |name: &str, value| {
        let data = json!({name: {"core": steady("", &[("n01", value), ("n01", value)])}});
        (read(shared(), data).job.busy_cores().unwrap() * 100.0).round()
    };
    assert_eq!(
        [busy("cpu_used", 1.0), busy("cpu_used", 50.0), busy("cpu_user", 1.0)],
        [200.0, 100.0, 2.0]
    );
}

#[test]
fn load_stands_in_for_busy_cores_but_never_exceeds_them() {
    let data = json!({"cpu_load": {"node": steady("load", &[("n01", 300.0), ("n02", 1.0)])}});
    assert_eq!(read(json!({}), data).job.busy_cores(), Some(9.0));
}

#[test]
fn a_silent_node_is_missing_and_not_idle() {
    let mut cpu = steady("", &[("n01", 100.0), ("n02", 0.0)]);
    cpu["series"][1]["data"] = json!([0.0, null, null, null]);
    let used = read(json!({}), json!({"cpu_user": {"node": cpu}})).job.used;
    assert_eq!(
        (used.cpu, used.nodes[0].cpu, used.nodes[1].cpu),
        (None, Some(Seconds(1920.0)), None)
    );

    let hosts: Vec<_> = (1..=20).map(|n| format!("n{n:02}")).collect();
    let resources: Vec<_> = hosts.iter().map(|host| json!({"hostname": host})).collect();
    let loud: Vec<_> = hosts[1..].iter().map(|host| (host.as_str(), 100.0)).collect();
    let data = json!({"cpu_user": {"node": steady("", &loud)}});
    assert_eq!(
        read(json!({"numNodes": 20, "resources": resources}), data).job.busy_cores(),
        Some(160.0)
    );
}

#[test]
fn a_host_that_is_not_the_jobs_does_not_count() {
    let cpu = steady("", &[("n01", 50.0), ("n02", 50.0), ("n03", 100.0)]);
    assert_eq!(read(json!({}), json!({"cpu_user": {"node": cpu}})).job.busy_cores(), Some(8.0));
}

#[test]
fn a_site_may_sum_its_percentages() {
    let mut cluster = cluster();
    cluster["metricConfig"][0]["aggregation"] = json!("sum");
    let data = json!({"cpu_user": {"node": steady("", &[("n01", 800.0), ("n02", 200.0)])}});
    assert_eq!(read_with(cluster, meta(json!({})), data).job.busy_cores(), Some(10.0));
}

#[test]
fn each_gpu_has_its_own_figures() {
    let mut changes = shared();
    changes["resources"][0]["accelerators"] = json!(["0", "1"]);
    let data = json!({
        "acc_utilization": {"accelerator": steady("", &[("n01", 100.0), ("n01", 0.0)])},
        "acc_mem_used": {"accelerator": steady("GB", &[("n01", 8.0), ("n01", 0.0)])},
    });
    let job = read(changes, data).job;
    assert_eq!((job.allocated.gpus, job.used.gpu_busy), (Some(2), Some(0.5)));
    assert_eq!(job.used.gpu_mem_peak, Some(Bytes(8_000_000_000)));
    assert_eq!(job.used.nodes[0].gpus[1].busy, Some(0.0));
}

#[test]
fn unknown_names_and_units_stay_as_written() {
    let data =
        json!({"ib_recv": {"node": steady("packets/s", &[("n01", 7.0)])}, "filesystems": []});
    let [timeline] = &read(json!({}), data).timelines[..] else { panic!("expected one timeline") };
    assert_eq!(timeline.metric, Metric::Other { name: "ib_recv".into(), unit: "packets/s".into() });
    assert_eq!(timeline.series[0].peak(), Some(7.0));
}

#[test]
fn a_nonsense_walltime_is_dropped() {
    let limit = |walltime: i64, duration: u32| {
        read(json!({"walltime": walltime, "duration": duration}), json!({}))
            .job
            .allocated
            .time_limit
    };
    assert_eq!(limit(3600, 3630), Some(Seconds::HOUR));
    assert_eq!(
        [limit(10, 86_400), limit(1440, 80_000), limit(-1, 5), limit(1 << 32, 5)],
        [None; 4]
    );
}

#[test]
fn damage_costs_only_what_it_touches() {
    let (cluster, good_meta) = (file(&cluster()), file(&meta(json!({}))));
    let mut data = json!({"ipc": {"node": steady("", &[("n01", 1.0)])}, "clock": {"node": steady("Hz", &[("n01", 1.0)])}});
    data["ipc"]["node"]["series"][0]["data"][2] = json!("x");
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(&file(&data)).unwrap();
    let zipped = zipped.finish().unwrap();

    let reading = read_files(&cluster, &good_meta, "data.json.gz", &zipped);
    assert_eq!(reading.runs[0].timelines.len(), 1);
    let text = String::from_utf8(file(&data)).unwrap();
    let line = text.lines().position(|line| line.contains("\"x\"")).unwrap() as u64 + 1;
    assert_eq!(reading.skipped[0].line, Some(line));
    assert!(reading.skipped[0].reason.starts_with("ipc: invalid type: string \"x\""));

    let reading = read_files(b"{", &good_meta, "data.json.gz", &zipped[..40]);
    assert_eq!((reading.runs.len(), reading.skipped.len()), (1, 2));

    let reading =
        read_files(&cluster, &file(&meta(json!({"duration": "long"}))), "data.json", b"{}");
    assert!(reading.runs.is_empty());
    assert!(reading.skipped[0].reason.starts_with("duration: invalid type: string \"long\""));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_number_anywhere_gives_a_job_or_a_reason(
        which in 0..3usize,
        place: prop::sample::Index,
        number in prop::sample::select(&["0", "-1", "4294967295", "1e38", "1e300", "null", "\"", "[]"][..]),
    ) {
        let data = json!({"cpu_user": {"core": steady("", &[("n01", 9.0), ("n01", 9.0)])}});
        let mut files = [cluster(), meta(shared()), data].map(|json| json.to_string());
        let text = &mut files[which];
        let starts: Vec<_> = text.match_indices([':', '[', ',']).map(|(at, _)| at + 1)
            .filter(|at| text.as_bytes()[*at].is_ascii_digit()).collect();
        let start = *place.get(&starts);
        let length = text[start..].find([',', '}', ']']).unwrap();
        text.replace_range(start..start + length, number);

        let [cluster, meta, data] = files.map(String::into_bytes);
        let reading = read_files(&cluster, &meta, "data.json", &data);
        prop_assert!(reading.runs.len() == 1 || !reading.skipped.is_empty());
        let series = reading.runs.iter().flat_map(|run| &run.timelines).flat_map(|line| &line.series);
        prop_assert!(series.flat_map(|series| series.known()).all(f64::is_finite));
    }
}
