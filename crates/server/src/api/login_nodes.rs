//! Processes over the CPU-time limit on login nodes.

use axum::Json;
use axum::extract::State;
use jobgauge_model::LoginProcess;
use serde_json::{Value, json};

use crate::login_nodes::{Watched, all};
use crate::{App, Failure, Visitor};

/// Processes over the CPU-time limit on login nodes
///
/// Staff get everybody's, and other people their own. Each node has `cluster`, `host`, `seen`,
/// `silent`, `cpu_limit_s`, `left_out` and `processes`, each with `user`, `pid`, `program`, `cpu_s`,
/// `age_s`, `busy_cores`, `threads` and `mem_bytes`.
#[utoipa::path(get, path = "/api/v1/login-nodes", tag = "clusters",
    responses((status = 200, description = "`schema` and `nodes`", body = Object)))]
pub async fn login_nodes(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
) -> Result<Json<Value>, Failure> {
    let nodes = app.blocking(move |monitor| all(monitor, &principal)).await?;
    Ok(Json(json!({ "schema": 1, "nodes": nodes.iter().map(node).collect::<Value>() })))
}

fn node(node: &Watched) -> Value {
    json!({
        "cluster": node.cluster,
        "host": node.host,
        "seen": node.seen.to_string(),
        "silent": node.is_silent,
        "cpu_limit_s": node.login.cpu_limit.0,
        "processes": node.login.over_limit.iter().map(process).collect::<Value>(),
        "left_out": node.login.left_out,
    })
}

fn process(LoginProcess { user, age, process }: &LoginProcess) -> Value {
    json!({
        "user": user,
        "pid": process.pid,
        "program": process.program,
        "cpu_s": process.cpu.0,
        "age_s": age.map(|age| age.0),
        "busy_cores": process.busy_cores,
        "threads": process.threads,
        "mem_bytes": process.mem.map(|size| size.0),
    })
}
