//! What the command is judged against. The jobs' environments are invented.

use serde_json::{Value, json};

use crate::{Sandbox, rules, text};

/// Stand-ins that answer nothing keep the tests from asking a real scheduler.
fn in_slurm_job(sandbox: &Sandbox, nodes: u32, arguments: &str) -> Value {
    for program in ["scontrol", "squeue", "sacct"] {
        sandbox.script(program, "exit 1");
    }
    sandbox.run(&format!(
        "SLURM_JOB_ID=4711 SLURM_JOB_NUM_NODES={nodes} SLURM_JOB_CPUS_PER_NODE='16(x{nodes})' \
         SLURM_CPUS_ON_NODE=16 SLURM_MEM_PER_NODE=2048 \
         jobgauge run --format json --report report.json --output run.jsonl {arguments}"
    ));
    sandbox.job("report.json")
}

#[test]
fn outside_a_job_nothing_is_over_requested() {
    let (_, job) = Sandbox::new().measure("-- workload short-children");
    let unknown =
        json!({"nodes": 1, "cpus": null, "gpus": null, "mem_bytes": null, "time_limit_s": null});
    assert_eq!((&job["allocated"], rules(&job)), (&unknown, vec![]));
}

#[test]
fn flags_state_an_allocation() {
    let (_, job) =
        Sandbox::new().measure("--cpus 16 --mem 1G --time 1m -- workload short-children");
    assert_eq!(job["allocated"]["mem_bytes"], 1 << 30);
    assert_eq!(rules(&job), ["idle-cores"]);
}

#[test]
fn in_a_job_its_allocation_is_found_and_flags_come_first() {
    let job = in_slurm_job(&Sandbox::new(), 1, "--mem 1G -- workload short-children");
    assert_eq!((&job["id"], &job["scheduler"]), (&json!("4711"), &json!("slurm")));
    assert_eq!(
        (&job["allocated"]["cpus"], &job["allocated"]["mem_bytes"]),
        (&json!(16), &json!(1 << 30))
    );
    assert_eq!(rules(&job), ["idle-cores"]);
}

#[test]
fn of_several_nodes_only_this_one_is_judged() {
    let sandbox = Sandbox::new();
    let job = in_slurm_job(&sandbox, 4, "-- workload short-children");
    assert_eq!((&job["allocated"]["nodes"], &job["allocated"]["cpus"]), (&json!(1), &json!(16)));
    assert!(!rules(&job).contains(&"idle-nodes"));
    assert!(text(&sandbox.run("jobgauge report --from run.jsonl").stdout).contains("4 nodes"));
}

#[test]
fn work_that_a_launcher_hides_is_not_called_idle() {
    let sandbox = Sandbox::new();
    sandbox.script("srun", "until grep -q 'launcher.:.srun' run.jsonl; do sleep 0.05; done");
    let job = in_slurm_job(&sandbox, 1, "-- timeout 60 sh -c 'srun ./md; true'");
    assert_eq!((&job["state"], rules(&job)), (&json!("completed"), vec![]));
    assert!(job["not_checked"].to_string().contains("idle-cores"));
}
