//! The runs that bear on a verdict, and whether their own advice still holds.

use std::mem;

use jiff::{SignedDuration, Timestamp};
use jobgauge_analysis::Analysis;
use jobgauge_model::{Evidence, State, Verdict};
use jobgauge_store::{ArrayId, Origin, Run};

use super::policy::{UNJUDGED, stable_hash};
use crate::nodes::cluster_of;
use crate::{Monitor, Result};

/// A new run can change the verdicts of the siblings that ended up to this long before it began.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST: usize = 1000;
/// A running job is judged again and again, and its advice is not final.
const MOST_WHILE_ACTIVE: usize = 100;

pub struct Sibling {
    pub run: Run,
    /// Whether the runs that were fetched are its nearest too, so that it can be judged on them.
    pub is_near: bool,
    /// Whether an end of the runs in hand can change its verdict.
    pub is_concerned: bool,
}

/// A family's runs around one time, the nearest first.
pub struct Nearest {
    runs: Vec<Run>,
    centre: Timestamp,
    /// Those in the farther half of a larger family have other runs for their nearest.
    reach: SignedDuration,
    now: Timestamp,
}

impl Nearest {
    pub fn reaches(&self, run: &Run) -> bool {
        time_of(run, self.now).duration_since(self.centre).abs() <= self.reach
    }

    /// The siblings that began within it, ends excluded, hear of an end at its centre. It is empty
    /// if more began at that instant than were fetched.
    pub fn earshot(&self) -> (Timestamp, Timestamp) {
        let moved = |by| self.centre.saturating_add(by).unwrap_or(self.centre);
        (moved(-self.reach.min(RECENT)), moved(self.reach))
    }

    pub fn into_siblings_of(mut self, runs: &[Run]) -> Vec<Sibling> {
        let id = |run: &Run| run.saved.map(|saved| saved.id);
        let mut kin = mem::take(&mut self.runs);
        kin.retain(|sibling| runs.iter().all(|run| id(run) != id(sibling)));
        let first_start = runs.iter().filter_map(|run| run.record.start).min().unwrap_or(self.now);
        let sibling = |run: Run| {
            let is_recent =
                run.record.end.is_some_and(|end| first_start.duration_since(end) < RECENT);
            let is_near = self.reaches(&run);
            Sibling { is_near, is_concerned: is_near && is_recent && run.due.is_none(), run }
        };
        kin.into_iter().map(sibling).collect()
    }
}

impl Monitor {
    /// Around the first of these runs, which are of one kin, that is past the queue.
    pub(super) fn nearest_to(&self, runs: &[Run], now: Timestamp) -> Result<Nearest> {
        let all = Nearest { runs: Vec::new(), centre: now, reach: SignedDuration::MAX, now };
        let mut past_the_queue = runs.iter().filter(|run| run.record.state != State::Pending);
        let Some(first @ Run { kin: Some(kin), .. }) = past_the_queue.next() else {
            return Ok(all);
        };
        let most = if runs.iter().all(is_active) { MOST_WHILE_ACTIVE } else { MOST };
        let centre = time_of(first, now);
        let mut runs = self.store.catalogue.kin(*kin, centre, most + 1)?;
        let beyond = if runs.len() > most { runs.pop() } else { None };
        let half_way_to = |run| time_of(&run, now).duration_since(centre).abs() / 2;
        Ok(Nearest { runs, centre, reach: beyond.map_or(all.reach, half_way_to), now })
    }

    /// The array of a task that has ended since its last verdict. Only a follower knows whether
    /// more tasks wait.
    pub(super) fn array_perhaps_ended_by(
        &self,
        run: &Run,
        now: Timestamp,
    ) -> Result<Option<ArrayId>> {
        let is_news = run.origin == Origin::Followed && run.policy == UNJUDGED && !is_active(run);
        match ArrayId::of(&run.record).filter(|_| is_news) {
            Some(array) if self.is_followed(cluster_of(&run.record), now)? => Ok(Some(array)),
            _ => Ok(None),
        }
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

fn time_of(run: &Run, now: Timestamp) -> Timestamp {
    run.record.start.or(run.record.submit).unwrap_or(now)
}

pub fn advice_in(verdict: &Verdict) -> i64 {
    let advice = verdict.findings.iter().map(|it| (it.rule, it.severity, it.fix.request));
    stable_hash(&format!("{:?}", advice.collect::<Vec<_>>()))
}
