//! Judges the runs that are due, and archives the series of those that have ended.

mod evidence;
mod policy;
mod schedule;
mod siblings;

use std::collections::BTreeMap;
use std::mem;

use jiff::Timestamp;
use jobgauge_model::{Evidence, Job, Seconds, Verdict};
use jobgauge_site::{Dialects, Reports, prepare};
use jobgauge_store::Run;

use self::evidence::is_from_series;
pub use self::evidence::start_of;
use self::policy::{OUTDATED, stable_hash};
pub use self::policy::{UNJUDGED, fingerprint};
pub use self::schedule::{LATE, Turns, is_followed_now};
use self::schedule::{RETRY, next_due};
use self::siblings::{Sibling, advice_in, is_active};
use crate::sparks::sparks;
use crate::{Monitor, Result, parallel};

const BATCH: usize = 200;
/// The runs of one kin are in memory together with their timelines.
const MOST_NODES_AT_ONCE: u32 = 1000;

impl Monitor {
    /// Puts a new record into a stored or default run, which is then due.
    pub(crate) fn with_record(&self, mut run: Run, mut record: Job, now: Timestamp) -> Run {
        // An archive is found by its run's start.
        record.start = run.record.start.filter(|_| run.has_archive).or(record.start);
        let measured = mem::take(&mut run.evidence.job.used);
        run.evidence.job = record.clone();
        if is_from_series(&measured) && record.used.cpu.is_none() {
            run.evidence.job.used = measured;
        }
        prepare(&mut run.evidence, &self.config);
        let kin = jobgauge_analysis::kin(&record).map(|kin| stable_hash(&kin));
        Run {
            is_short: self.is_short(&record),
            kin,
            record,
            due: Some(now),
            policy: UNJUDGED,
            ..run
        }
    }

    /// Says whether more are due.
    pub(crate) fn judge_due(&self, now: Timestamp) -> Result<bool> {
        let due = self.store.catalogue.due(now, BATCH)?;
        let is_full = due.len() == BATCH;
        self.judge(due, now).map(|()| is_full)
    }

    /// On several threads, each with whole families.
    pub(crate) fn judge_all_due(&self, on_judged: &dyn Fn(u64), now: Timestamp) -> Result<()> {
        let threads = parallel::threads();
        loop {
            let due = self.store.catalogue.due(now, BATCH * threads)?;
            let (count, mut shares) = (due.len(), vec![Vec::new(); threads]);
            for (position, run) in due.into_iter().enumerate() {
                shares[run.kin.map_or(position, |kin| kin as usize) % threads].push(run);
            }
            parallel::map(threads, shares, |runs| self.judge(runs, now), || {})?;
            on_judged(count as u64);
            if count < BATCH * threads {
                return Ok(());
            }
        }
    }

    /// Judges some of the runs whose thresholds have changed. Says whether there may be more.
    pub(crate) fn judge_outdated(&self, now: Timestamp) -> Result<bool> {
        let outdated = self.store.catalogue.judged_otherwise(self.policy, BATCH)?;
        let is_full = outdated.len() == BATCH;
        self.judge(outdated, now).map(|()| is_full)
    }

    fn judge(&self, runs: Vec<Run>, now: Timestamp) -> Result<()> {
        self.want_series(&runs, now)?;
        let mut by_kin = BTreeMap::<_, Vec<_>>::new();
        for run in runs {
            by_kin.entry(run.kin).or_default().push(run);
        }
        let (mut judged, mut arrays) = (Vec::new(), BTreeMap::new());
        for mut kin in by_kin.into_values() {
            while !kin.is_empty() {
                let widths = kin.iter().scan(0, |sum: &mut u32, run| {
                    Some(mem::replace(
                        sum,
                        sum.saturating_add(run.record.allocated.nodes.unwrap_or(1)),
                    ))
                });
                let fit = widths.take_while(|before| *before < MOST_NODES_AT_ONCE).count();
                let mut runs: Vec<_> = kin.drain(..fit).collect();
                let nearest = self.nearest_to(&runs, now)?;
                kin.extend(runs.extract_if(.., |run| !nearest.reaches(run)));
                for run in &runs {
                    let array = self.array_perhaps_ended_by(run, now)?;
                    arrays.extend(array.map(|array| (array, nearest.earshot())));
                }
                let siblings = nearest.into_siblings_of(&runs);
                judged.extend(self.judge_kin(runs, siblings, now));
            }
        }
        // A sibling that was only made due must not take the place of its own new verdict.
        judged.sort_by_key(|run| {
            (run.saved.map(|saved| saved.id), run.policy != self.policy, run.due)
        });
        judged.dedup_by_key(|run| run.saved);
        if !judged.is_empty() {
            // A run that changed meanwhile is left out, and is still due.
            self.store.catalogue.save(&judged, &[])?;
        }
        // Advice to request less is held back until an array ends, which far tasks do not hear.
        arrays.into_iter().try_for_each(|(array, earshot)| {
            self.store.catalogue.set_policy_if_over(array, earshot, UNJUDGED, OUTDATED)
        })
    }

    /// Returns the runs with their new verdicts, and the siblings that these have outdated.
    fn judge_kin(
        &self,
        mut runs: Vec<Run>,
        mut siblings: Vec<Sibling>,
        now: Timestamp,
    ) -> Vec<Run> {
        if !runs.iter().all(is_active) {
            // They are at hand now, and fetching them for each other again would be quadratic.
            let at_hand = siblings.extract_if(.., |Sibling { run, is_near, .. }| {
                *is_near && run.policy != self.policy && !run.has_archive && run.due.is_none()
            });
            runs.extend(at_hand.map(|sibling| sibling.run));
        }
        let mut has_news = false;
        let refresh = |run: &mut Run| {
            let used = run.evidence.job.used.clone();
            let refreshed = self.watched(self.refresh(run, now));
            let is_changed = run.policy == UNJUDGED || run.evidence.job.used != used;
            has_news |= is_changed && !is_active(run);
            refreshed
        };
        let refreshed: Vec<_> = runs.iter_mut().map(refresh).collect();
        let all = runs.iter_mut().chain(siblings.iter_mut().map(|sibling| &mut sibling.run));
        let mut evidence: Vec<_> = all.map(|run| mem::take(&mut run.evidence)).collect();
        let verdicts = self.verdicts(&evidence, runs.len());
        let advice = self.plain_advice(&mut evidence, |position| match runs.get(position) {
            Some(run) => !is_active(run) && (run.has_archive || !run.sparks.is_empty()),
            None => has_news && siblings[position - runs.len()].is_concerned,
        });
        let siblings_each = siblings.len() / runs.len().max(1);
        let mut outcomes = evidence.into_iter().zip(advice);
        for (((run, refreshed), verdict), (evidence, advice)) in
            runs.iter_mut().zip(refreshed).zip(verdicts).zip(&mut outcomes)
        {
            let is_as_good = *refreshed.as_ref().unwrap_or(&(run.policy == UNJUDGED));
            let verdict = if is_as_good { verdict } else { mem::take(&mut run.verdict) };
            run.plain_advice = advice.filter(|advice| *advice != advice_in(&verdict));
            run.evidence = evidence;
            self.conclude(run, verdict, now);
            if is_followed_now(run) {
                run.due = run.due.max(Some(self.turns.next(&run.record, siblings_each, now)));
            }
            if let Err(error) = refreshed {
                tracing::warn!(job = run.record.key(), %error, "cannot judge a job on its series");
                run.due = Some(now + RETRY);
            }
        }
        for (Sibling { run, .. }, (evidence, advice)) in siblings.into_iter().zip(outcomes) {
            let given = || run.plain_advice.unwrap_or_else(|| advice_in(&run.verdict));
            if advice.is_some_and(|advice| advice != given()) {
                runs.push(Run { evidence, due: Some(now), ..run });
            }
        }
        runs
    }

    /// Of the first `count` runs; the others are their siblings.
    pub(crate) fn verdicts(&self, runs: &[Evidence], count: usize) -> Vec<Verdict> {
        let reports = Reports::new(runs, (0..count).collect(), &self.config.policy)
            .in_dialects(Dialects::new(&self.config, None));
        reports.iter().map(|report| report.verdict).collect()
    }

    pub(crate) fn conclude(&self, run: &mut Run, verdict: Verdict, now: Timestamp) {
        if !run.evidence.timelines.is_empty() {
            run.sparks = sparks(&run.evidence);
        }
        (run.evidence.timelines, run.evidence.detail) = (Vec::new(), None);
        run.verdict = Verdict { footprint: None, roofline: None, ..verdict };
        (run.policy, run.is_short, run.due) =
            (self.policy, self.is_short(&run.record), next_due(run, now));
    }

    fn is_short(&self, job: &Job) -> bool {
        let least = self.config.policy.settings(job).rules.min_runtime_of(job);
        let ran = if job.has_run() { job.elapsed } else { Some(Seconds::ZERO) };
        !job.state.is_active() && ran.is_some_and(|ran| ran < least)
    }
}
