//! The verdicts on the chosen runs, with each fix in the words of its job's scheduler.

use jobgauge_analysis::{Analysis, Policy};
use jobgauge_ledger::Accounting;
use jobgauge_model::{Edit, Evidence, Job, Overview, Report, Resources, Verdict};
use jobgauge_schedulers::batch_system;

use crate::{Dialects, QuotaReader};

pub struct Reports<'a> {
    runs: &'a [Evidence],
    analysis: Analysis<'a>,
    chosen: Vec<usize>,
    dialects: Option<Dialects<'a>>,
    accounting: Option<&'a Accounting>,
    quotas: Option<QuotaReader>,
}

impl<'a> Reports<'a> {
    pub fn new(runs: &'a [Evidence], chosen: Vec<usize>, policy: &'a Policy) -> Self {
        Self {
            runs,
            analysis: Analysis::new(runs, policy),
            chosen,
            dialects: None,
            accounting: None,
            quotas: None,
        }
    }

    /// Fixes are then also worded in the site's own parallel environment and node classes.
    pub fn in_dialects(self, dialects: Dialects<'a>) -> Self {
        Self { dialects: Some(dialects), ..self }
    }

    /// Adds each run's energy with its cost, unless a server has.
    pub fn with_energy(self, accounting: &'a Accounting) -> Self {
        Self { accounting: Some(accounting), ..self }
    }

    /// `disk-full` then says which quota is full today.
    pub fn with_quotas(self, quotas: QuotaReader) -> Self {
        Self { quotas: Some(quotas), ..self }
    }

    /// All of `runs`, each with the verdict that it was given before.
    pub fn stored(runs: &'a [Evidence], verdicts: &'a [Verdict], policy: &'a Policy) -> Self {
        Self::new(runs, (0..runs.len()).collect(), policy).with_verdicts(verdicts)
    }

    /// None, or one for each of the runs.
    pub fn with_verdicts(self, verdicts: &'a [Verdict]) -> Self {
        Self { analysis: self.analysis.with_verdicts(verdicts), ..self }
    }

    /// Keeps the runs that any of these rules fires on; all of them if none is given.
    pub fn keep_rules(&mut self, rules: &[impl AsRef<str>]) {
        let rules: Vec<&str> = rules.iter().map(AsRef::as_ref).collect();
        let fires = |run| {
            self.analysis.outline(run).verdict.findings.iter().any(|f| rules.contains(&f.rule))
        };
        self.chosen.retain(|run| rules.is_empty() || fires(*run));
    }

    pub fn jobs(&self) -> impl ExactSizeIterator<Item = &'a Job> {
        self.chosen.iter().map(|run| &self.runs[*run].job)
    }

    pub fn get(&self, position: usize) -> Report<'a> {
        let mut report = self.analysis.report(self.chosen[position]);
        for fix in report.verdict.findings.iter_mut().map(|finding| &mut finding.fix) {
            fix.edits = self.spell(&report.evidence.job, &fix.request);
        }
        if let Some(accounting) = self.accounting.filter(|_| report.verdict.energy.is_none()) {
            report.verdict.energy = accounting.energy(&report.evidence.job).map(Box::new);
        }
        if let Some(quotas) = &self.quotas {
            quotas.explain(&report.evidence.job, &mut report.verdict);
        }
        report
    }

    pub fn iter(&self) -> impl Iterator<Item = Report<'a>> {
        (0..self.chosen.len()).map(|position| self.get(position))
    }

    /// For formats that show no words and no fix.
    pub fn outlines(&self) -> impl Iterator<Item = Report<'a>> {
        self.chosen.iter().map(|run| self.analysis.outline(*run))
    }

    pub fn overview(&self) -> Overview {
        let mut overview = self.analysis.overview(&self.chosen);
        let job = |position: usize| &self.runs[self.chosen[position]].job;
        for group in &mut overview.groups {
            let first = job(group.members[0]);
            group.edits = self.spell(first, &group.request);
            if let Some(scheduler) = first.scheduler {
                group.rerun = batch_system(scheduler).array_options(first, &group.rerun_tasks);
            }
        }
        for saving in &mut overview.savings {
            saving.edits = self.spell(job(saving.example), &saving.request);
        }
        overview
    }

    fn spell(&self, job: &Job, change: &Resources) -> Vec<Edit> {
        match (&self.dialects, job.scheduler) {
            (_, None) => Vec::new(),
            _ if change.is_empty() => Vec::new(),
            (Some(dialects), _) => dialects.spell(job, change),
            (None, Some(scheduler)) => batch_system(scheduler).spell(job, change),
        }
    }
}
