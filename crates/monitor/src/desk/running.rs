//! Warns the owners of running jobs that can still be saved, once for each run and rule.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use jobgauge_analysis::is_still_going_wrong;
use jobgauge_model::{Finding, Fix, Report, Seconds, Severity, Text, Verdict, Waste};
use jobgauge_notify::{IDLE_GPU, Kind, Running};
use jobgauge_store::{Audit, Posting, Run, Topic};

use super::gpus::GpuUse;
use super::terms::Terms;
use super::{ACTOR, Desk, report_of, span};
use crate::Result;
use crate::nodes::cluster_of;

/// After this, a run that a scheduler has not spoken of may well have ended.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_mins(15);

/// What one run's owner has yet to hear.
struct Warning<'a> {
    report: Report<'a>,
    topics: Vec<Topic>,
    /// The plain warning of idle GPUs, which one that announces a cancellation stands in for.
    besides: Option<Topic>,
    terms: Option<Terms>,
}

impl Desk {
    pub(super) fn watch_running(&self, now: Timestamp) -> Result<()> {
        let Some(running) = &self.config().running else { return Ok(()) };
        self.put_terms_in_force(now)?;
        let terms = self.terms()?;
        let mut clusters = self.catalogue().clusters()?;
        clusters.retain(|cluster| {
            cluster.heard.is_some_and(|at| now.duration_since(at) < LONGEST_SILENCE)
        });
        let mut runs = self.catalogue().running_at_risk()?;
        runs.retain(|run| clusters.iter().any(|cluster| cluster.name == cluster_of(&run.record)));
        // Those that announce a cancellation are a letter of their own.
        let mut letters = BTreeMap::<(&Text, bool), Vec<Warning>>::new();
        for run in &runs {
            let Some(user) = &run.record.user else { continue };
            match self.warning_for(run, running, terms) {
                Ok(None) => {}
                Ok(Some(warning)) => {
                    letters.entry((user, warning.terms.is_none())).or_default().push(warning);
                }
                Err(error) => tracing::warn!(job = run.record.key(), %error, "cannot watch a job"),
            }
        }
        letters.into_iter().try_for_each(|((user, _), warnings)| self.warn(user, warnings, running))
    }

    /// Also carries on with a run that has had its last warning.
    fn warning_for<'a>(
        &self,
        run: &'a Run,
        running: &Running,
        mut terms: Option<Terms>,
    ) -> Result<Option<Warning<'a>>> {
        let (catalogue, now) = (self.catalogue(), Timestamp::now());
        let is_covered = running.covers(&run.record) && !self.config().is_exempt(&run.record);
        let watched_since = now - span(running.idle_for());
        let watches_gpus = is_covered
            && run.record.start.is_some_and(|at| at <= watched_since)
            && self.watches_gpus(run, running)?;
        if let Some(terms) = &terms
            && self.is_pending(run, terms)?
            && (watches_gpus || self.protection(run)?.is_some())
        {
            self.follow_up(run, terms)?;
        }
        if !is_covered {
            return Ok(None);
        }
        let is_open_to_cancelling = terms.is_some()
            && watches_gpus
            && self.protection(run)?.is_none()
            && self.reach_of(run).is_some();
        terms = terms.filter(|_| is_open_to_cancelling);
        let (mut findings, mut topics, mut besides) = (Vec::new(), Vec::new(), None);
        let idle = terms.map_or_else(|| topic(run, IDLE_GPU), |terms| terms.warned(run));
        if watches_gpus
            && !catalogue.is_told(&idle)?
            && self.monitor.gpu_use(run, watched_since, now)? == GpuUse::Idle
        {
            findings.push(all_idle(run, running.idle_for()));
            topics.push(idle);
            besides = Some(topic(run, IDLE_GPU));
        } else {
            terms = None;
        }
        for finding in report_of(run).verdict.findings {
            let is_due = match finding.rule {
                IDLE_GPU => watches_gpus && besides.is_none(),
                rule => running.warns_of(rule) && is_still_going_wrong(&finding),
            };
            let topic = topic(run, finding.rule);
            if is_due && !catalogue.is_told(&topic)? {
                findings.push(finding);
                topics.push(topic);
            }
        }
        Ok((!findings.is_empty()).then(|| {
            let verdict = Verdict { findings, ..run.verdict.clone() };
            Warning { report: Report { evidence: &run.evidence, verdict }, topics, besides, terms }
        }))
    }

    fn watches_gpus(&self, run: &Run, running: &Running) -> Result<bool> {
        let job = &run.record;
        let settings = self.monitor.config.policy.settings(job);
        Ok(running.warns_of(IDLE_GPU)
            && job.allocated.gpus > Some(0)
            && settings.rules.disabled.iter().all(|id| id != IDLE_GPU)
            && !self.catalogue().is_set_aside(run, IDLE_GPU)?)
    }

    fn warn(&self, user: &str, warnings: Vec<Warning>, running: &Running) -> Result<()> {
        let now = Timestamp::now();
        let last = self.catalogue().last_letter(user, self.kind_in_outbox(Kind::Warning))?;
        if last.is_some_and(|last| now.duration_since(last) < span(running.cool_down())) {
            return Ok(());
        }
        let threat =
            warnings.first().and_then(|first| first.terms).filter(|terms| !terms.is_dry_run);
        let (mut reports, mut topics, mut besides) = (Vec::new(), Vec::new(), Vec::new());
        for warning in warnings {
            reports.push(warning.report);
            topics.extend(warning.topics);
            besides.extend(warning.besides);
        }
        let mut letter = self.notifier.about_all(Kind::Warning, user, &reports);
        letter.cancel_at = threat.map(|terms| {
            let at = (now + span(terms.grace)).to_zoned_datetime(self.monitor.config.zone.clone());
            at.strftime("%H:%M %Z on %-d %B").to_string()
        });
        letter.cancel_ids = threat.map_or_else(Vec::new, |_| ids(&reports));
        let detail = letter
            .cancel_at
            .as_ref()
            .map(|at| format!("not before {at}: {}", letter.keys.join(", ")));
        let letter = self.sealed(&self.notifier.write(&letter, now), None)?;
        let audit = (detail.as_deref()).map(|detail| Audit {
            actor: ACTOR,
            action: "cancel-announced",
            subject: user,
            detail,
        });
        let posting = Posting { topics: &topics, besides: &besides, letter: Some(&letter), audit };
        self.catalogue().post(&posting, now).map(drop)
    }
}

fn ids(reports: &[Report]) -> Vec<String> {
    reports.iter().map(|report| report.evidence.job.id.to_string()).collect()
}

/// With the run's start, so that nothing carries over to another run of the same job.
pub(super) fn topic(run: &Run, name: &str) -> Topic {
    let start = run.record.start.map_or(0, Timestamp::as_second);
    Topic::of_run(run, format!("{start}/{name}"))
}

/// The rule only knows GPUs that were never used, and these may have worked earlier.
pub(super) fn all_idle(run: &Run, idle_for: Seconds) -> Finding {
    let gpus = run.record.allocated.gpus.unwrap_or(1);
    let which = if gpus == 1 { "its GPU has".into() } else { format!("its {gpus} GPUs have") };
    let summary = format!("{which} done nothing for the last {idle_for}");
    if let Some(never_used) = run.verdict.findings.iter().find(|finding| finding.rule == IDLE_GPU) {
        return Finding { summary, ..never_used.clone() };
    }
    let advice = "End the job if its work on the GPU is over, and run the rest without one.";
    Finding {
        rule: IDLE_GPU,
        severity: Severity::Warning,
        summary,
        why: "".into(),
        quote: None,
        facts: Vec::new(),
        waste: Waste { gpu_hours: Some(f64::from(gpus) * idle_for.hours()), ..Waste::default() },
        other_cost: "",
        fix: Fix { advice: advice.into(), ..Fix::default() },
        place: None,
    }
}
