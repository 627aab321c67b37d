//! `jobgauge report`, driven as a user would.

mod asking;
mod bad_input;
#[path = "../common/cap.rs"]
mod cap;
#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod formats;
mod groups;
mod limits;
mod shapes;
mod sites;

use std::process::Command;

use serde_json::Value;

use crate::common::*;

fn report(args: &[&str]) -> Command {
    jobgauge("report", args)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    items(list).iter().filter_map(|item| item[key].as_str()).collect()
}

/// The rules behind a job's errors and warnings.
fn problems(job: &Value) -> Vec<&str> {
    let findings = items(&job["findings"]).iter().filter(|finding| finding["severity"] != "note");
    findings.filter_map(|finding| finding["rule"].as_str()).collect()
}
