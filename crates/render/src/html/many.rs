//! The page for many jobs. Every list has a cap, so that it stays usable at any number of them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use askama::Template;
use jobgauge_model::{Finding, Group, Job, Overview, Report, Saving, Totals, decimal};

use super::job::JobView;
use super::verdict::{FixView, Tile, Tone, state_tone};
use super::{Capped, Share, counted, or_dash};
use crate::wording;

/// How many jobs get their charts.
pub const MOST_CHARTED: usize = 20;
const MOST_VERDICTS: usize = 200;
const MOST_ROWS: usize = 1000;
const MOST_GROUPS: usize = 20;
const MOST_OUTLIERS: usize = 5;

#[derive(Template)]
#[template(path = "page/many.html")]
pub struct ManyView<'a> {
    pub states: String,
    tiles: Vec<Tile>,
    /// Each state's tone and number of jobs.
    state_bar: Vec<(&'static str, Tone, u64)>,
    rules: Vec<(&'static str, String)>,
    savings: Vec<SavingView<'a>>,
    groups: Capped<GroupView<'a>>,
    rows: Capped<JobRow<'a>>,
    verdicts: Capped<(usize, &'a Report<'a>, JobView<'a>)>,
}

struct SavingView<'a> {
    saving: &'a Saving,
    subject: String,
    /// The job whose verdict it links to.
    link: Option<usize>,
    waste: String,
    fix: FixView<'a>,
}

struct GroupView<'a> {
    group: &'a Group,
    title: String,
    states: String,
    waste: String,
    percentiles: Vec<(&'static str, [String; 5])>,
    failures: Vec<(&'static str, String)>,
    outliers: Vec<String>,
    fix: FixView<'a>,
}

struct JobRow<'a> {
    job: &'a Job,
    link: Option<usize>,
    tone: Tone,
    elapsed: String,
    cpu: Option<Share>,
    memory: Option<Share>,
    waste: String,
    findings: &'a [Finding],
}

impl<'a> ManyView<'a> {
    pub fn new(reports: &'a [Report<'a>], overview: &'a Overview) -> Self {
        let savings = &overview.savings;
        let mut ranked = costliest_first(reports);
        let has_timelines = |index: &&usize| !reports[**index].evidence.timelines.is_empty();
        let charted: BTreeSet<_> = ranked.iter().filter(has_timelines).take(MOST_CHARTED).collect();
        let examples = savings.iter().map(|saving| &saving.example);
        let mut detailed = BTreeSet::new();
        for index in examples.chain(charted.iter().copied()).chain(&ranked) {
            if detailed.len() < MOST_VERDICTS && *index < reports.len() {
                detailed.insert(*index);
            }
        }
        let verdicts = detailed.iter().map(|index| {
            let (report, prefix) = (&reports[*index], format!("job-{index}-"));
            (*index, report, JobView::in_file(report, prefix, charted.contains(index)))
        });
        let verdicts = Capped { shown: verdicts.collect(), total: reports.len() };

        if reports.len() <= MOST_ROWS {
            ranked.sort_unstable();
        }
        let link = |index: usize| detailed.contains(&index).then_some(index);
        let rows = ranked.iter().map(|index| JobRow::new(&reports[*index], link(*index)));
        let saving = |saving: &'a Saving| {
            let group = saving.group.and_then(|group| overview.groups.get(group));
            let alone = || Some(wording::title(&reports.get(saving.example)?.evidence.job));
            let jobs = counted(saving.jobs as usize, "job");
            let together = group.map(|group| format!("{}, {jobs}", wording::group_title(group)));
            let fix = FixView::new(&saving.edits, &saving.request, (*saving.advice).into());
            let example = reports.get(saving.example).map(|report| &report.verdict.findings);
            let finding = example.into_iter().flatten().find(|it| it.rule == saving.rule);
            SavingView {
                saving,
                subject: together.or_else(alone).unwrap_or(jobs),
                link: link(saving.example),
                waste: wording::waste(&saving.waste),
                fix: finding.into_iter().fold(fix, FixView::at_site),
            }
        };
        let mut groups: Vec<_> = overview.groups.iter().collect();
        groups.sort_by_key(|group| Reverse(group.members.len()));

        let totals = &overview.totals;
        let mut rules: Vec<_> = totals.findings.iter().collect();
        rules.sort_by_key(|(_, jobs)| Reverse(**jobs));
        let states = totals.states.iter();
        Self {
            states: wording::states(totals),
            tiles: tiles(totals),
            state_bar: states
                .map(|(state, jobs)| (state.id(), state_tone(*state), *jobs))
                .collect(),
            rules: rules
                .iter()
                .map(|(rule, n)| (**rule, decimal(**n as f64).to_string()))
                .collect(),
            savings: savings.iter().map(saving).collect(),
            groups: Capped::new(groups.into_iter().map(GroupView::new), MOST_GROUPS),
            rows: Capped::new(rows, MOST_ROWS),
            verdicts,
        }
    }
}

/// Jobs with problems come before those without.
fn costliest_first(reports: &[Report]) -> Vec<usize> {
    let mut order: Vec<_> = (0..reports.len()).collect();
    order.sort_by_cached_key(|index| {
        let verdict = &reports[*index].verdict;
        let hours =
            verdict.waste.core_hours.into_iter().chain(verdict.waste.gpu_hours).sum::<f64>();
        Reverse((verdict.problems().next().is_some(), (hours * 3600.0) as u64))
    });
    order
}

fn tiles(totals: &Totals) -> Vec<Tile> {
    let figure = |label, detail: String, tone| {
        (!detail.is_empty()).then_some(Tile { label, share: None, detail, tone })
    };
    let ring = |label, share: Option<f64>| {
        let detail = "of what was allocated".into();
        Some(Tile { label, share: Some(Share::new(share?)), detail, tone: "" })
    };

    let tiles = [
        ring("CPU", totals.cpu_efficiency),
        ring("Memory", totals.mem_efficiency),
        figure("Allocated", wording::waste(&totals.held()), ""),
        figure("Wasted", wording::waste(&totals.waste), "warning"),
    ];
    tiles.into_iter().flatten().collect()
}

impl<'a> GroupView<'a> {
    fn new(group: &'a Group) -> Self {
        let failures = group.failures.iter();
        let outliers = group.outliers.iter().take(MOST_OUTLIERS).map(|far| {
            format!("{}: {} times the median {}", far.id, decimal(far.times_median), far.measure)
        });
        Self {
            group,
            title: wording::group_title(group),
            states: wording::states(&group.totals),
            waste: wording::waste(&group.totals.waste),
            percentiles: wording::percentile_rows(group),
            failures: failures.map(|cause| (cause.rule, wording::some_ids(&cause.ids))).collect(),
            outliers: outliers.collect(),
            fix: FixView::new(&group.edits, &group.request, "".into()),
        }
    }
}

impl<'a> JobRow<'a> {
    fn new(report: &'a Report, link: Option<usize>) -> Self {
        let (job, verdict) = (&report.evidence.job, &report.verdict);
        Self {
            job,
            link,
            tone: state_tone(job.state),
            elapsed: or_dash(job.elapsed.filter(|_| job.has_run())),
            cpu: verdict.efficiency.cpu.map(Share::new),
            memory: verdict.efficiency.mem.map(Share::new),
            waste: or_dash(verdict.waste.core_hours.filter(|hours| *hours > 0.0).map(decimal)),
            findings: &verdict.findings,
        }
    }
}
