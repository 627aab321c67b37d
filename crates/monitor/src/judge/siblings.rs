//! The runs that bear on a verdict, and whether their own advice still holds.

use std::mem;

use jiff::{SignedDuration, Timestamp};
use jobgauge_analysis::Analysis;
use jobgauge_model::{Evidence, State, Verdict};
use jobgauge_store::Run;

use super::policy::stable_hash;
use crate::{Monitor, Result};

/// A new run can change the verdicts of the siblings that ended up to this long before it began.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST: usize = 1000;
/// A running job is judged again and again, and its advice is not final.
const MOST_WHILE_ACTIVE: usize = 100;

pub struct Sibling {
    pub run: Run,
    /// Whether an end of the runs in hand can change its verdict.
    pub is_concerned: bool,
}

impl Monitor {
    /// The nearest in time first.
    pub(super) fn siblings_of(&self, runs: &[Run], now: Timestamp) -> Result<Vec<Sibling>> {
        let mut past_the_queue = runs.iter().filter(|run| run.record.state != State::Pending);
        let Some(first @ Run { kin: Some(kin), .. }) = past_the_queue.next() else {
            return Ok(Vec::new());
        };
        let most = if runs.iter().all(is_active) { MOST_WHILE_ACTIVE } else { MOST };
        let time_of = |run: &Run| run.record.start.or(run.record.submit).unwrap_or(now);
        let mut kin = self.store.catalogue.kin(*kin, time_of(first), most)?;
        let distance = |run: &Run| time_of(run).duration_since(time_of(first)).abs();
        // Those in the farther half of a larger family have other runs for their nearest.
        let reach = kin.get(most - 1).map_or(SignedDuration::MAX, |edge| distance(edge) / 2);
        let id = |run: &Run| run.saved.map(|saved| saved.id);
        kin.retain(|sibling| runs.iter().all(|run| id(run) != id(sibling)));
        let first_start = runs.iter().filter_map(|run| run.record.start).min().unwrap_or(now);
        let sibling = |run: Run| {
            let is_recent =
                run.record.end.is_some_and(|end| first_start.duration_since(end) < RECENT);
            Sibling { is_concerned: is_recent && run.due.is_none() && distance(&run) <= reach, run }
        };
        Ok(kin.into_iter().map(sibling).collect())
    }

    /// The advice of the chosen runs as siblings see it, who do not load each other's series.
    pub(super) fn plain_advice(
        &self,
        runs: &mut [Evidence],
        chosen: impl Fn(usize) -> bool,
    ) -> Vec<Option<i64>> {
        let take = |run: &mut Evidence| (mem::take(&mut run.timelines), run.detail.take());
        let series: Vec<_> = runs.iter_mut().map(take).collect();
        let (mut analysis, bare) = (None, &*runs);
        let mut of = |run| {
            let analysis = analysis.get_or_insert_with(|| Analysis::new(bare, &self.config.policy));
            advice_in(&analysis.outline(run).verdict)
        };
        let advice = (0..bare.len()).map(|run| chosen(run).then(|| of(run))).collect();
        for (run, series) in runs.iter_mut().zip(series) {
            (run.timelines, run.detail) = series;
        }
        advice
    }
}

pub fn is_active(run: &Run) -> bool {
    run.record.state.is_active()
}

/// Leaves out the cores, since advice on them rests on series.
pub fn advice_in(verdict: &Verdict) -> i64 {
    let findings = verdict.findings.iter().map(|finding| (finding, finding.fix.request));
    let advice = findings.map(|(it, fix)| (it.rule, it.severity, fix.mem, fix.time_limit));
    stable_hash(&format!("{:?}", advice.collect::<Vec<_>>()))
}
