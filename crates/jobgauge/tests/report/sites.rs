//! The example configurations change the verdicts as they say.

use serde_json::Value;

use crate::{Run, problems, project, report};

fn job_at(site: Option<&str>, args: &[&str], stdin: &str) -> Value {
    let mut command = report(&["--format", "json"]);
    if let Some(site) = site {
        command.arg("--config").arg(project().join("examples").join(site));
    }
    command.args(args).given(stdin).json()["jobs"][0].take()
}

#[test]
fn the_slurm_site_knows_its_smt() {
    let half =
        "JobID|State|Elapsed|AllocCPUS|NNodes|TotalCPU\n1|COMPLETED|01:00:00|256|1|5-07:00:00\n";
    assert_eq!(problems(&job_at(None, &["--from", "-"], half)), ["idle-cores"]);
    assert_eq!(problems(&job_at(Some("slurm.toml"), &["--from", "-"], half)), [""; 0]);
}

#[test]
fn the_grid_engine_site_knows_its_default_time_limit() {
    let mail = ["--from", "gridengine-mails/killed-a.txt"];
    assert_eq!(job_at(None, &mail, "")["state"], "failed");
    let job = job_at(Some("gridengine.toml"), &mail, "");
    assert_eq!(job["state"], "timeout");
    assert_eq!(job["findings"][0]["fix"]["directives"][0]["new"], "#$ -l h_rt=24:00:00");
}

#[test]
fn the_torque_site_advises_no_more_memory_than_a_node_has() {
    let killed = "01/02/2026 10:00:00;E;7.head;user=ann start=1767340000 end=1767343600 \
        exec_host=n1/0 Resource_List.nodes=1:ppn=1 Resource_List.mem=1500mb Exit_status=137 \
        resources_used.mem=1500mb resources_used.walltime=01:00:00\n";
    let advised =
        |site| job_at(site, &["--from", "-"], killed)["findings"][0]["fix"]["request"].take();
    assert_eq!(advised(None)["mem_bytes"], 3u64 << 30);
    assert_eq!(advised(Some("torque.toml"))["mem_bytes"], 2u64 << 30);
}
