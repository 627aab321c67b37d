//! Arrays and workflow steps, on invented records.

use std::fmt::Write;

use insta::assert_snapshot;

use crate::{Run, each, report};

const HEADER: &str = "JobID|JobName|User|State|ExitCode|Elapsed|Timelimit|AllocCPUS|NNodes|NTasks|\
    ReqMem|TotalCPU|MaxRSS\n";

fn job(text: &mut String, id: &str, name: &str, ending: &str, minutes: u32, mib: u32) {
    let time = format!("{:02}:{:02}:00", minutes / 60, minutes % 60);
    let _ = writeln!(text, "{id}|{name}|alice|{ending}|{time}|1-00:00:00|4|1||32Gn|{time}|");
    let _ = writeln!(text, "{id}.batch|batch||{ending}|{time}||4|1|1||{time}|{mib}M");
}

fn array() -> String {
    let mut text = HEADER.to_owned();
    for task in 1..=5000 {
        let ending = match task {
            17..=19 | 4000 => "FAILED|1:0",
            2500 => "NODE_FAIL|0:0",
            _ => "COMPLETED|0:0",
        };
        let mib = if task == 77 { 6000 } else { 1000 + task % 200 };
        job(&mut text, &format!("9_{task}"), "sweep", ending, 30 + task % 10, mib);
    }
    text
}

#[test]
fn an_array_of_5000_tasks_is_one_group() {
    assert_snapshot!(report(&["--from", "-"]).given(array()).text());
}

#[test]
fn one_task_is_advised_for_all_of_them() {
    let json = report(&["9_1", "--from", "-", "--format", "json"]).given(array()).json();
    let findings = &json["jobs"][0]["findings"];
    assert_eq!(each(findings, "rule"), ["idle-cores", "memory-overrequest", "time-overrequest"]);
    assert_eq!(findings[1]["fix"]["request"]["mem_bytes"], 8u64 << 30);
}

#[test]
fn each_nextflow_process_is_a_group() {
    let mut text = HEADER.to_owned();
    for (id, name) in ["nf-ALIGN_(a)", "nf-QC_(a)", "nf-ALIGN_(b)", "nf-QC_(b)"].iter().enumerate()
    {
        job(&mut text, &(id + 1).to_string(), name, "COMPLETED|0:0", 30, 1000);
    }
    let json = report(&["--from", "-", "--format", "json"]).given(text).json();
    assert_eq!(each(&json["groups"], "label"), ["ALIGN", "QC"]);
    assert_eq!(json["groups"][1]["members"], serde_json::json!([1, 3]));
}
