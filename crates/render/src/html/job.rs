//! All that is shown of one job.

use askama::Template;
use jiff::Timestamp;
use jobgauge_model::{
    Job, NodeSpec, NodeUsage, Process, Report, Resources, Seconds, count, decimal, percent,
};

use super::measurements::Measurements;
use super::verdict::{Tone, VerdictView, state_tone};
use super::{Capped, Share, or_dash};
use crate::wording;

const MOST_NODES: usize = 64;
const MOST_PROGRAMS: usize = 20;
const LONGEST_HOST_LIST: usize = 60;

#[derive(Template)]
#[template(path = "page/job.html")]
pub struct JobView<'a> {
    pub title: String,
    pub outcome: String,
    pub tone: Tone,
    pub byline: String,
    verdict: VerdictView<'a>,
    record: Vec<(&'static str, String)>,
    measurements: Option<Measurements>,
    /// It has timelines, but the page has no room for them.
    lacks_charts: bool,
    nodes: Capped<NodeRow<'a>>,
    programs: Vec<ProgramRow<'a>>,
}

struct NodeRow<'a> {
    host: &'a str,
    cpu: Option<Share>,
    cores: String,
    memory: String,
    gpus: String,
}

struct ProgramRow<'a> {
    process: &'a Process,
    share: Option<Share>,
    memory: String,
    threads: String,
}

impl<'a> JobView<'a> {
    pub fn new(report: &'a Report, with_charts: bool) -> Self {
        let (evidence, job) = (report.evidence, &report.evidence.job);
        let place = [&job.user, &job.cluster].into_iter().flatten().map(ToString::to_string);
        let byline = place.chain([wording::allocation(job)]).filter(|part| !part.is_empty());

        // The idlest first, and the silent ones last.
        let mut nodes: Vec<_> = job.used.nodes.iter().collect();
        let cpu = |node: &NodeUsage| node.cpu.map_or(f64::INFINITY, |cpu| cpu.0);
        nodes.sort_by(|a, b| cpu(a).total_cmp(&cpu(b)));
        let program = |process: &'a Process| ProgramRow {
            process,
            share: job.used.cpu.and_then(Seconds::nonzero).map(|all| Share::new(process.cpu / all)),
            memory: or_dash(process.mem_peak),
            threads: or_dash(process.threads),
        };
        Self {
            title: wording::title(job),
            outcome: wording::outcome(job),
            tone: state_tone(job.state),
            byline: byline.collect::<Vec<_>>().join(" · "),
            verdict: VerdictView::new(report),
            record: record(job, evidence.node.as_deref()),
            measurements: with_charts.then(|| Measurements::new(report)).flatten(),
            lacks_charts: !with_charts && !evidence.timelines.is_empty(),
            nodes: Capped::new(nodes.into_iter().map(|node| NodeRow::new(node, job)), MOST_NODES),
            programs: evidence.processes.iter().take(MOST_PROGRAMS).map(program).collect(),
        }
    }

    fn has_gpus(&self) -> bool {
        self.nodes.shown.iter().any(|node| !node.gpus.is_empty())
    }
}

impl<'a> NodeRow<'a> {
    fn new(node: &'a NodeUsage, job: &Job) -> Self {
        let cores =
            node.cpu.zip(job.elapsed.and_then(Seconds::nonzero)).map(|(cpu, ran)| cpu / ran);
        let cpus = node.cpus.filter(|cpus| *cpus > 0);
        let gpus: Vec<_> = node.gpus.iter().map(|gpu| or_dash(gpu.busy.map(percent))).collect();
        Self {
            host: &node.host,
            cpu: cores.zip(cpus).map(|(cores, cpus)| Share::new(cores / f64::from(cpus))),
            cores: or_dash(cores.map(decimal)),
            memory: or_dash(node.mem_peak),
            gpus: gpus.join(", "),
        }
    }
}

/// What is known of the job beyond its gauges.
fn record(job: &Job, node: Option<&NodeSpec>) -> Vec<(&'static str, String)> {
    let time = |at: Timestamp| at.strftime("%Y-%m-%d %H:%M UTC").to_string();
    let text = |text: &Option<_>| text.as_ref().map(ToString::to_string);
    let waited = job.submit.zip(job.start).and_then(|(from, to)| Seconds::between(from, to));
    let sharing = job.request.exclusive.map(|own| if own { "no" } else { "yes" }.into());
    let given = Resources { gpus: job.allocated.gpus.filter(|gpus| *gpus > 0), ..job.allocated };
    let entries = [
        ("Allocation", Some(wording::resources(&given)).filter(|text| !text.is_empty())),
        (
            "Occupied",
            job.core_hours().filter(|hours| *hours > 0.0).map(|h| wording::hours(h, "core")),
        ),
        ("Project", text(&job.project)),
        ("Partition", text(&job.partition)),
        ("Waited", waited.map(|waited| waited.to_string())),
        ("Started", job.start.map(time)),
        ("Ended", job.end.map(time)),
        ("Exit code", job.ending.exit_code.map(|code| code.to_string())),
        ("Signal", job.ending.signal.map(|signal| signal.to_string())),
        ("Hosts", hosts(job)),
        ("Shared its nodes", sharing),
        ("Processor", node.and_then(|node| text(&node.processor))),
    ];
    let known = entries.into_iter().filter_map(|(label, value)| Some((label, value?)));
    known.chain(wording::other_usage(job)).collect()
}

fn hosts(job: &Job) -> Option<String> {
    let hosts = job.hosts.as_ref()?;
    let written = hosts.to_string();
    if written.len() <= LONGEST_HOST_LIST || hosts.count() == 1 {
        return Some(written);
    }
    Some(format!("{} and {}", hosts.names().next()?, count(hosts.count() - 1, "other")))
}
