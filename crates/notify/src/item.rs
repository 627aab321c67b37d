//! A job, or the runs of one array or recurring job, as a letter shows it. Users' text is made
//! harmless here, so that it cannot start a line of its own.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_analysis::{kin, weight, workflow_step};
use jobgauge_model::{
    DEFAULT_CLUSTER, Edit, FAULTS_OF_NODES, Finding, GroupKind, Job, Report, Safety, SiteWords,
    Waste, count, encoded, percent,
};
use jobgauge_render::text::harmless;
use jobgauge_render::wording;
use serde::Serialize;

use crate::policy::waste_of;
use crate::{Kind, Letter};

const MOST_ITEMS: usize = 5;
const MOST_JOBS_NAMED: usize = 5;
const MOST_CHARACTERS: usize = 2000;

/// A run, with those of its findings that are to be told.
pub(crate) struct Told<'a> {
    pub report: &'a Report<'a>,
    pub findings: Vec<&'a Finding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    title: String,
    job_count: usize,
    cost: String,
    /// The costliest, which the gauges show.
    job: Run,
    /// The costliest few, each once.
    jobs: Vec<Run>,
    more_jobs: usize,
    gauges: Vec<Gauge>,
    findings: Vec<Advice>,
    /// What to say where there are no findings.
    all_clear: &'static str,
}

#[derive(Clone, Debug, Serialize)]
struct Run {
    key: String,
    id: String,
    /// `7`, or `7 (2 runs)` for one that was requeued.
    label: String,
    name: Option<String>,
    cluster: Option<String>,
    partition: Option<String>,
    project: Option<String>,
    allocation: String,
    outcome: String,
    url: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Gauge {
    label: &'static str,
    percent: String,
    /// Of the bar, from 0 to 100.
    width: u8,
    detail: String,
    flagged: bool,
}

#[derive(Clone, Debug, Serialize)]
struct Advice {
    rule: &'static str,
    severity: &'static str,
    /// The costliest run that it fired on, whose figures these are.
    job_id: String,
    job_count: usize,
    summary: String,
    why: String,
    quote: Option<String>,
    cost: String,
    advice: String,
    edits: Vec<Edit>,
    needs_review: bool,
    /// The site's own words and links for the rule.
    site: SiteWords,
}

impl Letter {
    /// Adds the runs, folded by array, workflow step and recurring name.
    pub(crate) fn with_runs(mut self, mut runs: Vec<Told>) -> Self {
        runs.sort_by(|a, b| weight(b.waste()).total_cmp(&weight(a.waste())));
        let mut families = BTreeMap::<String, Vec<&Told>>::new();
        for run in &runs {
            let family = kin(run.job()).map_or_else(|| run.job().key(), String::from);
            families.entry(family).or_default().push(run);
        }
        let mut families: Vec<_> =
            families.into_values().map(|runs| (total(runs.iter().copied()), runs)).collect();
        families.sort_by(|a, b| weight(b.0).total_cmp(&weight(a.0)));
        let shown = families.iter().take(MOST_ITEMS);
        self.items = shown.map(|(_, runs)| Item::new(runs, &self)).collect();
        self.more_jobs = families.iter().skip(MOST_ITEMS).map(|(_, runs)| runs.len()).sum();
        let rules = runs.iter().flat_map(|run| &run.findings).map(|finding| finding.rule);
        self.rules = rules.collect::<BTreeSet<_>>().into_iter().map(String::from).collect();
        self.keys = runs.iter().map(|run| run.job().key()).collect();
        (self.job_count, self.waste) = (runs.len(), total(runs.iter()));
        self.node_fault_count = runs.iter().filter(|run| run.is_blameless()).count();
        self.cost = wording::waste(&self.waste);
        self
    }
}

impl Told<'_> {
    fn job(&self) -> &Job {
        &self.report.evidence.job
    }

    fn waste(&self) -> Waste {
        waste_of(self.findings.iter().copied().filter(|finding| !is_fault_of_node(finding)))
    }

    fn is_blameless(&self) -> bool {
        !self.findings.is_empty() && self.findings.iter().all(|finding| is_fault_of_node(finding))
    }
}

fn is_fault_of_node(finding: &Finding) -> bool {
    FAULTS_OF_NODES.contains(&finding.rule)
}

fn total<'a>(runs: impl Iterator<Item = &'a Told<'a>>) -> Waste {
    runs.fold(Waste::default(), |sum, run| sum + run.waste())
}

impl Item {
    /// There is at least one run, and the costliest comes first.
    fn new(runs: &[&Told], letter: &Letter) -> Self {
        let mut findings: Vec<Advice> = Vec::new();
        for (run, finding) in runs.iter().flat_map(|run| run.findings.iter().map(move |f| (run, f)))
        {
            if findings.iter().all(|advice| advice.rule != finding.rule) {
                findings.push(Advice::new(run.job(), finding, runs));
            }
        }
        let gauges = wording::gauges(runs[0].report).into_iter().filter_map(|gauge| {
            Some(Gauge {
                label: gauge.label,
                percent: percent(gauge.share?).to_string(),
                width: (gauge.share?.clamp(0.0, 1.0) * 100.0).round() as u8,
                detail: plain(&gauge.detail),
                flagged: gauge.is_flagged,
            })
        });
        let named = named(runs);
        Self {
            title: plain(&title(runs)),
            job_count: runs.len(),
            cost: wording::waste(&total(runs.iter().copied())),
            job: Run::new(runs[0].job(), 1, letter),
            jobs: named.iter().map(|(job, times)| Run::new(job, *times, letter)).collect(),
            more_jobs: runs.len() - named.iter().map(|(_, times)| times).sum::<usize>(),
            gauges: gauges.collect(),
            findings,
            all_clear: wording::all_clear(runs[0].report),
        }
    }
}

/// The first few jobs, each with the number of its runs.
fn named<'a>(runs: &[&'a Told]) -> Vec<(&'a Job, usize)> {
    let mut named = Vec::<(&Job, usize)>::new();
    for job in runs.iter().map(|run| run.job()) {
        match named.iter().position(|(it, _)| it.id == job.id && it.cluster == job.cluster) {
            Some(place) => named[place].1 += 1,
            None if named.len() < MOST_JOBS_NAMED => named.push((job, 1)),
            None => {}
        }
    }
    named
}

fn title(runs: &[&Told]) -> String {
    let (job, number) = (runs[0].job(), runs.len() as u64);
    let name = job.name.as_deref().unwrap_or_default();
    let array = job.array.map(|task| task.parent).filter(|parent| {
        runs.iter().all(|run| run.job().array.is_some_and(|task| task.parent == *parent))
    });
    match (workflow_step(job), array) {
        _ if number == 1 => wording::title(job),
        (Some((GroupKind::SnakemakeRule, rule)), _) => {
            format!("{} of Snakemake rule {rule}", count(number, "job"))
        }
        (Some((_, process)), _) => {
            format!("{} of Nextflow process {process}", count(number, "job"))
        }
        (_, Some(parent)) => format!("{} of array {parent} \"{name}\"", count(number, "task")),
        _ if runs.iter().all(|run| run.job().name == job.name) => {
            format!("{} named \"{name}\"", count(number, "job"))
        }
        _ => format!("{} named like \"{name}\"", count(number, "job")),
    }
}

impl Run {
    fn new(job: &Job, runs: usize, letter: &Letter) -> Self {
        let [cluster, id] =
            [job.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER), &job.id].map(encoded);
        // A hook may only guess the start, and its run is the latest anyway.
        let start = job.start.filter(|_| letter.kind != Kind::EndOfJob);
        let start = start.map(|at| format!("?start={}", at.as_second())).unwrap_or_default();
        Self {
            key: plain(&job.key()),
            id: plain(&job.id),
            label: plain(&job.id)
                + &if runs > 1 { format!(" ({runs} runs)") } else { String::new() },
            name: job.name.as_deref().map(plain),
            cluster: job.cluster.as_deref().map(plain),
            partition: job.partition.as_deref().map(plain),
            project: job.project.as_deref().map(plain),
            allocation: wording::allocation(job),
            outcome: wording::outcome(job),
            url: letter.url.as_ref().map(|url| format!("{url}/jobs/{cluster}/{id}{start}")),
        }
    }
}

impl Advice {
    fn new(job: &Job, finding: &Finding, family: &[&Told]) -> Self {
        let alike =
            || family.iter().filter_map(|run| run.findings.iter().find(|f| f.rule == finding.rule));
        let waste = alike().fold(Waste::default(), |sum, finding| sum + finding.waste);
        let edit = |edit: &Edit| Edit {
            old: edit.old.as_deref().map(plain),
            new: edit.new.as_deref().map(plain),
        };
        Self {
            rule: finding.rule,
            severity: finding.severity.id(),
            job_id: plain(&job.id),
            job_count: alike().count(),
            summary: plain(&finding.summary),
            why: plain(&finding.why),
            quote: finding.quote.as_deref().map(plain),
            cost: wording::cost(&Finding { waste, ..finding.clone() }),
            advice: plain(&finding.fix.advice),
            edits: finding.fix.edits.iter().map(edit).collect(),
            needs_review: finding.fix.safety == Safety::Review,
            site: finding.fix.site.as_deref().cloned().unwrap_or_default(),
        }
    }
}

/// One line of bounded length.
pub(crate) fn plain(text: &str) -> String {
    let is_break = |c: char| matches!(c, '\u{2028}' | '\u{2029}');
    harmless(text)
        .chars()
        .take(MOST_CHARACTERS)
        .map(|c| if is_break(c) { ' ' } else { c })
        .collect()
}
