//! A job as `meta.json` and the job list have it.

use jobgauge_model::{
    Bytes, DEFAULT_CLUSTER, Describes, Evidence, Job, Metric, Scope, State, Text, text,
};
use serde_json::{Value, json};

use super::Entry;
use super::cluster::kind_name;
use super::data::Data;
use crate::meta::PLAIN_TAG;

/// Stands in for a user or host that ClusterCockpit insists on.
const UNKNOWN: &str = "unknown";
/// Above the largest index of a task that schedulers allow by default.
const TASKS_AN_ARRAY: u64 = 10_000_000;
/// Browsers hold no larger whole number exactly.
const MOST_NUMBER: u64 = 1 << 53;
const MOST_UNKNOWN_HOSTS: u32 = 100_000;

/// The plain number by which the scheduler, and so its adapter, knows a job.
pub fn number_of(job: &Job) -> Option<u64> {
    job.raw_id.or_else(|| job.id.parse().ok())
}

/// Task 3 of array 12 becomes 120000003. Any other id gives its first number.
pub fn export_number(job: &Job) -> u64 {
    let of_task = || {
        let task = job.array?;
        task.parent.checked_mul(TASKS_AN_ARRAY)?.checked_add(task.index?.into())
    };
    let first = || job.id.split(|c: char| !c.is_ascii_digit()).find_map(|part| part.parse().ok());
    number_of(job).or_else(of_task).or_else(first).map_or(0, |number| number % MOST_NUMBER)
}

pub fn start_of(job: &Job) -> i64 {
    job.start.or(job.submit).or(job.end).map_or(1, |at| at.as_second().max(1))
}

/// One for each node, whether or not the record names it.
pub fn hosts_of(job: &Job) -> Vec<Text> {
    match &job.hosts {
        Some(hosts) => hosts.names().collect(),
        None => {
            let count = job.allocated.nodes.unwrap_or(1).clamp(1, MOST_UNKNOWN_HOSTS);
            (1..=count).map(|nth| text!("{UNKNOWN}{nth}")).collect()
        }
    }
}

/// A job as an entry of ClusterCockpit's list.
pub fn listed(job: &Job, sub_cluster: &str) -> Value {
    let resources: Vec<_> = hosts_of(job).iter().map(|host| json!({ "hostname": host })).collect();
    let mut meta = json!({
        "jobId": export_number(job),
        "cluster": job.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER),
        "subCluster": sub_cluster,
        "user": job.user.as_deref().unwrap_or(UNKNOWN),
        "project": job.project.as_deref().unwrap_or_default(),
        "partition": job.partition.as_deref().unwrap_or_default(),
        "jobState": state_name(job.state),
        "shared": if job.request.exclusive == Some(true) { "none" } else { "multi_user" },
        "startTime": start_of(job),
        "duration": job.elapsed.map_or(0, |ran| ran.0.round() as i32),
        "numNodes": resources.len(),
        "resources": resources,
        "statistics": {},
        "metaData": {},
    });
    let small = |count: u32| i64::from(count).min(i32::MAX.into());
    for (key, number) in [
        ("arrayJobId", job.array.map(|task| (task.parent % MOST_NUMBER).cast_signed())),
        ("submitTime", job.submit.map(|at| at.as_second())),
        ("walltime", job.allocated.time_limit.map(|limit| limit.0 as i64)),
        ("numHwthreads", job.allocated.cpus.map(small)),
        ("numAcc", job.allocated.gpus.map(small)),
        ("requestedMemory", job.allocated.mem.map(|mem| (mem.0 / Bytes::MIB.0).cast_signed())),
    ] {
        if let Some(number @ 1..) = number {
            meta[key] = number.into();
        }
    }
    if let Some(name) = &job.name {
        meta["metaData"]["jobName"] = json!(name);
    }
    meta
}

pub fn archived(entry: &Entry, number: u64, data: &Data) -> Value {
    let Entry { evidence, node, script, tags } = entry;
    let mut meta = listed(&evidence.job, &kind_name(node));
    meta["jobId"] = number.into();
    meta["statistics"] = json!(data.statistics());
    meta["tags"] = tags.iter().map(|one| tag(one)).collect();
    if evidence.job.id != number.to_string() {
        meta["metaData"]["originalJobId"] = json!(evidence.job.id);
    }
    if let Some(script) = script {
        meta["metaData"]["jobScript"] = json!(script);
    }
    meta["resources"] = hosts_of(&evidence.job).iter().map(|it| resource(evidence, it)).collect();
    meta
}

/// With the cores and GPUs that were measured as the job's own on a node that it shared.
fn resource(evidence: &Evidence, host: &str) -> Value {
    let ids = |metric: &Metric, scope| -> Vec<&Text> {
        let own = evidence.timeline(metric, scope).filter(|it| it.describes == Describes::Job);
        let here = own.into_iter().flat_map(|line| &line.series).filter(|it| it.host == host);
        here.filter_map(|series| series.id.as_ref()).collect()
    };
    let mut resource = json!({ "hostname": host });
    let cores = [Scope::Hwthread, Scope::Core].map(|scope| ids(&Metric::CpuBusy, scope));
    let cores = cores.into_iter().find(|ids| !ids.is_empty());
    if let Some(cores) = cores.filter(|_| evidence.job.request.exclusive != Some(true)) {
        resource["hwthreads"] = cores.iter().filter_map(|id| id.parse::<u16>().ok()).collect();
    }
    let gpus = ids(&Metric::GpuBusy, Scope::Accelerator);
    if !gpus.is_empty() {
        resource["accelerators"] = json!(gpus);
    }
    resource
}

fn tag(tag: &str) -> Value {
    let is_whole = |part: &str| !part.is_empty() && part.trim() == part;
    let parts = tag.split_once(':').filter(|(kind, name)| is_whole(kind) && is_whole(name));
    let (kind, name) = parts.filter(|(kind, _)| *kind != PLAIN_TAG).unwrap_or((PLAIN_TAG, tag));
    json!({ "type": kind, "name": name, "scope": "global" })
}

fn state_name(state: State) -> String {
    match state {
        State::Requeued => State::Preempted.id().into(),
        // As ClusterCockpit does for a job that is stopped with no state.
        State::Unknown => State::Completed.id().into(),
        other => other.id().replace('-', "_"),
    }
}
