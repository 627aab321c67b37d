//! Judges the runs that are due, and archives the series of those that have ended.

mod evidence;
mod news;
mod policy;
mod schedule;

use std::collections::BTreeMap;
use std::mem;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Evidence, Job, Seconds, State, Verdict};
use jobgauge_site::{Dialects, Reports, prepare};
use jobgauge_store::Run;

use self::evidence::is_from_series;
pub use self::evidence::start_of;
use self::news::outdated_by;
use self::policy::stable_hash;
pub use self::policy::{UNJUDGED, fingerprint};
pub use self::schedule::{LATE, Turns, is_followed_now};
use self::schedule::{RETRY, next_due};
use crate::sparks::sparks;
use crate::{Monitor, Result, parallel};

/// A new run can change the verdicts of the siblings that ended up to this long before it began.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
const BATCH: usize = 200;
/// The runs of one kin are in memory together with their timelines.
const MOST_NODES_AT_ONCE: u32 = 1000;
const MOST_SIBLINGS: usize = 1000;
/// A running job is judged again and again, and its advice is not final.
const MOST_SIBLINGS_WHILE_RUNNING: usize = 100;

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
        let mut judged = Vec::new();
        for mut kin in by_kin.into_values() {
            while !kin.is_empty() {
                let widths = kin.iter().scan(0, |sum: &mut u32, run| {
                    Some(mem::replace(
                        sum,
                        sum.saturating_add(run.record.allocated.nodes.unwrap_or(1)),
                    ))
                });
                let fit = widths.take_while(|before| *before < MOST_NODES_AT_ONCE).count();
                judged.extend(self.judge_kin(kin.drain(..fit).collect(), now)?);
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
        Ok(())
    }

    /// Returns the runs with their new verdicts, and the siblings that these have outdated.
    fn judge_kin(&self, mut runs: Vec<Run>, now: Timestamp) -> Result<Vec<Run>> {
        let first_start = runs.iter().filter_map(|run| run.record.start).min().unwrap_or(now);
        let asked = runs.len();
        let are_active = runs.iter().all(|run| run.record.state.is_active());
        let most = if are_active { MOST_SIBLINGS_WHILE_RUNNING } else { MOST_SIBLINGS };
        let mut siblings = self.siblings_of(&runs, most, now)?;
        // They are at hand now, and fetching them for each other again would be quadratic.
        runs.extend(siblings.extract_if(.., |run| {
            !are_active && run.policy != self.policy && !run.has_archive && run.due.is_none()
        }));
        let (mut refreshed, mut news) = (Vec::new(), Vec::new());
        for (position, run) in runs.iter_mut().enumerate() {
            let used = run.evidence.job.used.clone();
            refreshed.push(self.watched(self.refresh(run, now)));
            let has_changed = run.policy == UNJUDGED || run.evidence.job.used != used;
            if has_changed && position < asked && !run.record.state.is_active() {
                news.push(position);
            }
        }
        let take = |run: &mut Run| mem::take(&mut run.evidence);
        let mut evidence: Vec<_> = runs.iter_mut().chain(&mut siblings).map(take).collect();
        let verdicts = self.verdicts(&evidence, runs.len());
        let open = (runs.len()..).zip(&siblings).filter(|(_, sibling)| {
            let is_recent = |end| first_start.duration_since(end) < RECENT;
            sibling.due.is_none() && sibling.record.end.is_some_and(is_recent)
        });
        let stored = open.map(|(position, sibling)| (position, &sibling.verdict));
        let outdated = outdated_by(&news, &mut evidence, stored, &self.config.policy);
        let siblings_each = siblings.len() / runs.len().max(1);
        let of_siblings = (runs.len()..).zip(siblings).zip(evidence.split_off(runs.len()));
        for ((run, refreshed), (evidence, verdict)) in
            runs.iter_mut().zip(refreshed).zip(evidence.into_iter().zip(verdicts))
        {
            let is_as_good = *refreshed.as_ref().unwrap_or(&(run.policy == UNJUDGED));
            let verdict = if is_as_good { verdict } else { mem::take(&mut run.verdict) };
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
        for ((position, sibling), evidence) in of_siblings {
            if outdated.contains(&position) {
                runs.push(Run { evidence, due: Some(now), ..sibling });
            }
        }
        Ok(runs)
    }

    fn siblings_of(&self, runs: &[Run], most: usize, now: Timestamp) -> Result<Vec<Run>> {
        let mut past_the_queue = runs.iter().filter(|run| run.record.state != State::Pending);
        let Some(Run { kin: Some(kin), record, .. }) = past_the_queue.next() else {
            return Ok(Vec::new());
        };
        let near = record.start.or(record.submit).unwrap_or(now);
        let mut siblings = self.store.catalogue.kin(*kin, near, most)?;
        let id = |run: &Run| run.saved.map(|saved| saved.id);
        siblings.retain(|sibling| runs.iter().all(|run| id(run) != id(sibling)));
        Ok(siblings)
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
