//! Jobs' records, from their bytes to the report in every format.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jobgauge_model::Evidence;
use jobgauge_render::{csv, html, json, seff, text};
use jobgauge_site::follow::wire;
use jobgauge_site::{Config, Reports, Unwatched};
use serde_json::{Value, json};

use super::files::{fixture, put, scratch, starts_of};
use super::{TERMINAL, Target};

pub const SLURM: Target = Target { name: "slurm", read: file, seeds: slurm };
pub const PBS: Target = Target { name: "pbs", read: file, seeds: pbs };
pub const GRID_ENGINE: Target = Target { name: "gridengine", read: file, seeds: grid_engine };
pub const RECORDING: Target = Target { name: "recording", read: file, seeds: recordings };
pub const ARCHIVE: Target = Target { name: "archive", read: archive, seeds: archives };
pub const UPDATE: Target = Target { name: "update", read: update, seeds: updates };

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let file = put("records.toml", b"timezone = 'Europe/Berlin'\n[rules]\nmin_runtime = '0s'");
    Config::load(Some(&file)).expect("it is valid")
});

fn file(bytes: &[u8]) -> bool {
    read(put("records", bytes))
}

/// Its three files, with a NUL between them.
fn archive(bytes: &[u8]) -> bool {
    let mut parts = bytes.split(|byte| *byte == 0);
    for name in ["archive/1/meta.json", "archive/1/data.json", "archive/cluster.json"] {
        put(name, parts.next().unwrap_or_default());
    }
    read(scratch("archive/1"))
}

fn update(bytes: &[u8]) -> bool {
    let runs = |jobs: Vec<_>| jobs.into_iter().map(|job| Evidence { job, ..Evidence::default() });
    wire::decode(bytes).map(|update| report(runs(update.jobs).collect())).is_ok()
}

fn read(path: PathBuf) -> bool {
    let reading = jobgauge_site::read(&[path], &CONFIG, &Unwatched, None, &mut |_| {});
    reading.map(|reading| report(reading.runs)).is_ok()
}

pub fn report(mut runs: Vec<Evidence>) {
    runs.iter_mut().for_each(|run| jobgauge_site::prepare(run, &CONFIG));
    let reports = Reports::new(&runs, (0..runs.len()).collect(), &CONFIG.policy);
    let (overview, out) = (reports.overview(), &mut io::sink());
    let reports: Vec<_> = reports.with_energy(&CONFIG.accounting).iter().collect();
    let mut write = || {
        for report in &reports {
            text::write_one(out, report, TERMINAL)?;
            text::write_map(out, report, TERMINAL)?;
        }
        text::write_many(out, |position| reports[position].clone(), &overview, TERMINAL)?;
        json::write(out, reports.iter().cloned(), &overview, &[])?;
        csv::write(out, reports.iter().cloned())?;
        seff::write(out, runs.iter().map(|run| &run.job))?;
        html::write(out, &reports, &overview, &[])
    };
    write().expect("whatever was read can be shown");
}

fn slurm(project: &Path) -> Vec<Vec<u8>> {
    let whole = fixture(project, "captured/slurm-22.05/sacct.json");
    let whole: Value = serde_json::from_str(&whole).expect("JSON");
    let one_job = json!({ "jobs": [whole["jobs"][0]] }).to_string();
    let tables = ["sacct-all", "sacct-default", "sacct-fixed", "sacct-no", "scontrol-show-job"];
    let tables = tables.map(|name| starts_of(project, "captured/slurm-22.05", name));
    let shapes = ["sacct.txt", "scontrol"];
    let shapes = shapes.map(|name| starts_of(project, "captured/slurm-22.05-shapes", name));
    let traps = starts_of(project, "traps", "slurm");
    [tables.concat(), shapes.concat(), traps, vec![one_job.into()]].concat()
}

fn pbs(project: &Path) -> Vec<Vec<u8>> {
    let listings = [
        "Job Id: 7[1].head\n    Job_Owner = ann@login\n    job_state = C\n    exit_status = 0\n    \
         start_time = Wed Jan  1 00:00:00 2025\n    exec_host = n1/0-3+n2/0*4\n    \
         resources_used.walltime = 01:00:00\n    resources_used.cput = 02:00:00\n    \
         resources_used.mem = 3400kb\n    Resource_List.walltime = 04:00:00\n    \
         Resource_List.nodes = 2:ppn=4:gpus=1\n    Resource_List.pmem = 16gb\n",
        r#"{"pbs_version":"23.06","Jobs":{"1[].head":{"job_state":"B","array_indices_submitted":"1-9:2"},"1[3].head":{"job_state":"R",
         "exec_vnode":"(n1:ncpus=4:mem=4gb)+(n2:ncpus=4)","resources_used":{"cput":"00:10:00","walltime":"00:05:00"},
         "Resource_List":{"select":"2:ncpus=4:mpiprocs=2:mem=4gb","place":"scatter:excl","ncpus":8}}}}"#,
        "<Data><Job><Job_Id>1.head</Job_Id><job_state>Q</job_state><Resource_List><nodes>1:ppn=2\
         </nodes></Resource_List></Job></Data>\n",
    ];
    let logs = ["pbs", "torque"].map(|name| starts_of(project, "traps", name));
    [logs.concat(), listings.map(Vec::from).into()].concat()
}

fn grid_engine(project: &Path) -> Vec<Vec<u8>> {
    let captured = ["accounting", "qacct", "qstat-j.txt"];
    let captured = captured.map(|name| starts_of(project, "captured/gridengine-8.1.9", name));
    let traps = ["sge", "uge"].map(|name| starts_of(project, "traps", name));
    let details = fixture(project, "captured/gridengine-8.1.9/qstat-j.xml");
    let details = details.lines().map(str::trim).collect::<String>().into();
    [captured.concat(), traps.concat(), starts_of(project, "gridengine-mails", ""), vec![details]]
        .concat()
}

fn recordings(project: &Path) -> Vec<Vec<u8>> {
    let folders = ["bad-pinning", "crashed", "load-imbalance", "memory-leak", "small-io"];
    let start = |folder| starts_of(project, &format!("recordings/{folder}"), "");
    folders.into_iter().flat_map(start).collect()
}

fn updates(project: &Path) -> Vec<Vec<u8>> {
    let path = project.join("crates/store/src/catalogue/tests/every-field.json");
    let run: Value = serde_json::from_slice(&std::fs::read(path).expect("a run")).expect("JSON");
    vec![json!({ "version": 1, "update": { "jobs": [run["record"]] } }).to_string().into()]
}

fn archives(_: &Path) -> Vec<Vec<u8>> {
    let meta = r#"{"jobId":7005,"cluster":"c","user":"ada","jobState":"completed","shared":"none",
        "startTime":1750000000,"duration":240,"walltime":3600,"numNodes":2,"numHwthreads":4,"numAcc":1,
        "resources":[{"hostname":"n1","hwthreads":[0,1],"accelerators":["0"]},{"hostname":"n2","hwthreads":[0,1]}]}"#;
    let metric = |name: &str, scope: &str, unit: &str| {
        format!(
            r#""{name}":{{"{scope}":{{"unit":{{"base":"{unit}","prefix":"G"}},"timestep":60,"series":[
            {{"hostname":"n1","id":"0","data":[90,null,95.5,99]}},{{"hostname":"n2","id":"1","data":[1,0,2,1]}}]}}}}"#
        )
    };
    let data = [
        metric("cpu_user", "hwthread", ""),
        metric("mem_used", "node", "B"),
        metric("mem_bw", "socket", "B/s"),
        metric("flops_any", "node", "F/s"),
        metric("acc_utilization", "accelerator", ""),
    ];
    let cluster = r#"{"name":"c","metricConfig":[{"name":"mem_used","unit":"GB","peak":256}],
        "subClusters":[{"name":"main","nodes":"n[1-2]","socketsPerNode":2,"coresPerSocket":1,"threadsPerCore":1,
        "flopRateScalar":570,"flopRateSimd":2500,"memoryBandwidth":350,
        "topology":{"node":[0,1],"socket":[[0],[1]],"core":[[0],[1]],"memoryDomain":[[0],[1]]}}]}"#;
    vec![format!("{meta}\0{{{}}}\0{cluster}", data.join(",")).into()]
}
