//! The summaries that Princeton's Jobstats leaves in `AdminComment`: `JS1:` and then JSON,
//! gzipped and in Base64.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;
use jobgauge_model::{
    Bytes, GpuUsage, HostList, Job, MemKind, NodeUsage, Reading, Resources, Scheduler, Seconds,
    Source, Text, text,
};
use serde::Deserialize;

use crate::{Input, Reader};

const PREFIX: &str = "JS1:";
/// Room for tens of thousands of nodes, but not for a decompression bomb.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot read the Jobstats summary in AdminComment: {0}")]
pub struct BadSummary(String);

/// Adds the summary's figures to the job, if `admin_comment` is one. They replace Slurm's own,
/// because they cover all of the job's processes and leave out the page cache.
pub fn apply(admin_comment: &str, job: &mut Job) -> Result<(), BadSummary> {
    match admin_comment.trim().strip_prefix(PREFIX) {
        None | Some("Short" | "None") => Ok(()),
        Some(payload) => decode(payload).map(|summary| summary.describe(job)),
    }
}

fn decode(payload: &str) -> Result<Summary, BadSummary> {
    let bad = |error: &dyn std::error::Error| BadSummary(error.to_string());
    let packed = STANDARD.decode(payload).map_err(|error| bad(&error))?;
    let mut json = Vec::new();
    let unpacked = GzDecoder::new(&packed[..]).take(MOST_BYTES + 1).read_to_end(&mut json);
    if unpacked.map_err(|error| bad(&error))? as u64 > MOST_BYTES {
        return Err(BadSummary(format!("it unpacks to more than {}", Bytes(MOST_BYTES))));
    }
    serde_json::from_slice(&json).map_err(|error| bad(&error))
}

#[derive(Deserialize)]
struct Summary {
    /// Elapsed.
    total_time: Option<f64>,
    gpus: Option<u32>,
    nodes: BTreeMap<Text, Node>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    /// CPU time.
    total_time: Option<f64>,
    cpus: Option<f64>,
    used_memory: Option<f64>,
    total_memory: Option<f64>,
    gpu_utilization: BTreeMap<Text, Option<f64>>,
    gpu_used_memory: BTreeMap<Text, Option<f64>>,
}

impl Summary {
    fn describe(self, job: &mut Job) {
        let nodes: Vec<_> = self.nodes.into_iter().map(|(host, node)| node.usage(host)).collect();
        job.elapsed = job.elapsed.or(self.total_time.and_then(seconds));
        // Totals over some of the nodes would understate the job.
        if nodes.is_empty() || job.allocated.nodes.is_some_and(|all| nodes.len() < all as usize) {
            return;
        }
        let names = nodes.iter().map(|node| node.host.as_str());
        job.hosts = job.hosts.take().or_else(|| HostList::from_names(names));
        job.allocated = job.allocated.or(Resources {
            nodes: nodes.len().try_into().ok(),
            cpus: nodes.iter().try_fold(0u32, |sum, node| sum.checked_add(node.cpus?)),
            gpus: self.gpus,
            mem: nodes.iter().map(|node| node.mem_limit).sum(),
            time_limit: None,
        });
        let cpu = nodes.iter().map(|node| node.cpu).sum::<Option<Seconds>>();
        let mem_peak = nodes.iter().map(|node| node.mem_peak).sum::<Option<Bytes>>();
        let gpus = || nodes.iter().flat_map(|node| &node.gpus);
        let used = &mut job.used;
        if gpus().count() > 0 {
            let busy = gpus().map(|gpu| gpu.busy).sum::<Option<f64>>();
            used.gpu_busy = busy.map(|busy| busy / gpus().count() as f64);
            used.gpu_mem_peak = gpus().map(|gpu| gpu.mem_peak).sum();
        }
        if cpu.is_some() && mem_peak.is_some() {
            (used.source, used.mem_kind) = (Some(Source::Jobstats), MemKind::Resident);
        }
        (used.cpu, used.mem_peak) = (cpu.or(used.cpu), mem_peak.or(used.mem_peak));
        used.nodes = nodes;
    }
}

impl Node {
    fn usage(mut self, host: Text) -> NodeUsage {
        // MIG slices have memory but no utilisation.
        for id in self.gpu_used_memory.keys() {
            self.gpu_utilization.entry(id.clone()).or_default();
        }
        let gpus = self.gpu_utilization.into_iter().map(|(id, percent)| GpuUsage {
            busy: percent.filter(|percent| (0.0..=100.0).contains(percent)).map(|p| p / 100.0),
            mem_peak: self.gpu_used_memory.get(&id).and_then(|size| bytes((*size)?)),
            id,
        });
        NodeUsage {
            host,
            cpus: self.cpus.filter(|cpus| *cpus >= 1.0).map(|cpus| cpus as u32),
            cpu: self.total_time.and_then(seconds),
            mem_peak: self.used_memory.and_then(bytes),
            mem_limit: self.total_memory.and_then(bytes).and_then(Bytes::nonzero),
            gpus: gpus.collect(),
        }
    }
}

/// Also leaves out the near 2^63 bytes of a cgroup with no limit.
const PLAUSIBLE: std::ops::Range<f64> = 0.0..1e18;

fn seconds(value: f64) -> Option<Seconds> {
    PLAUSIBLE.contains(&value).then_some(Seconds(value))
}

fn bytes(value: f64) -> Option<Bytes> {
    PLAUSIBLE.contains(&value).then_some(Bytes(value as u64))
}

pub fn recognises(head: &str) -> bool {
    head.lines().any(|line| line.trim_start().starts_with(PREFIX))
}

/// Reads summaries that stand alone, one a line. They name no job, so they are numbered.
#[derive(Default)]
pub struct SummaryReader {
    count: u64,
}

impl Reader for SummaryReader {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        while let Some(line) = input.next_line() {
            let summary = line.text.trim().trim_end_matches('|');
            if !summary.starts_with(PREFIX) {
                continue;
            }
            self.count += 1;
            let mut job = Job {
                id: text!("jobstats-{}", self.count),
                scheduler: Some(Scheduler::Slurm),
                source: Source::Jobstats,
                ..Job::default()
            };
            match apply(summary, &mut job) {
                Err(error) => reading.skip(line.source, line.number, error),
                Ok(()) if job.used.nodes.is_empty() => {
                    reading.skip(line.source, line.number, "Jobstats has no figures for this job");
                }
                Ok(()) => reading.push(job),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;
    use crate::testing::{jobs, read};

    /// Invented.
    const TWO_NODES: &str = r#"{"gpus": 2, "total_time": 600, "nodes": {
        "g1": {"cpus": 4, "total_time": 2000.5, "used_memory": 3000, "total_memory": 8000,
               "gpu_utilization": {"0": 90.0}, "gpu_used_memory": {"0": 500}},
        "g2": {"cpus": 4, "total_time": 10, "used_memory": 100, "total_memory": 8000,
               "gpu_utilization": {"3": 0}, "gpu_used_memory": {"3": 1}}}}"#;

    fn summary(json: &str) -> String {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(json.as_bytes()).unwrap();
        format!("{PREFIX}{}", STANDARD.encode(encoder.finish().unwrap()))
    }

    #[test]
    fn a_summary_alone_describes_a_job() {
        let summary = summary(TWO_NODES);
        for text in [format!("{summary}\n"), format!("JobID|AdminComment\n7|{summary}\n7.0|\n")] {
            let job = jobs(&text).remove(0);
            let given = job.allocated;
            assert_eq!((given.nodes, given.cpus, given.gpus), (Some(2), Some(8), Some(2)));
            assert_eq!((job.elapsed, job.used.cpu), (Some(Seconds(600.0)), Some(Seconds(2010.5))));
            assert_eq!((given.mem, job.used.mem_peak), (Some(Bytes(16000)), Some(Bytes(3100))));
            assert_eq!(job.used.gpu_busy, Some(0.45));
            let idle = GpuUsage { id: "3".into(), busy: Some(0.0), mem_peak: Some(Bytes(1)) };
            assert_eq!(job.used.nodes[1].gpus, [idle]);
        }
    }

    #[test]
    fn it_replaces_slurms_figures_only_if_it_saw_every_node() {
        let peak = |nodes, comment: &str| {
            let rows = format!("7|{nodes}||{comment}\n7.batch|1|9000|");
            let used = jobs(&format!("JobID|NNodes|MaxRSS|AdminComment\n{rows}")).remove(0).used;
            (used.mem_peak.unwrap().0, used.source)
        };
        assert_eq!(peak(2, &summary(TWO_NODES)), (3100, Some(Source::Jobstats)));
        assert_eq!(peak(3, &summary(TWO_NODES)), (9000, None));
        assert_eq!(peak(2, "JS1:Short"), (9000, None));
    }

    #[test]
    fn a_bad_summary_is_listed_and_its_job_kept() {
        let bomb = summary(&" ".repeat(MOST_BYTES as usize + 1));
        let reading = read(&format!("JobID|AdminComment\n7|JS1:H4sI\n8|{bomb}\n"));
        assert_eq!((reading.runs.len(), reading.skipped.len()), (2, 2));
        assert!(reading.skipped[1].reason.contains("more than 16 MiB"));
    }
}
