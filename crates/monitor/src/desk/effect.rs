//! Whether a user wastes less since they were told.

use jiff::{SignedDuration, Timestamp};
use jobgauge_notify::Kind;
use jobgauge_store::{Habits, Notified, Sight};

use crate::{Monitor, Result};

/// Whole weeks, so that both sides have the same days of the week.
pub const EFFECT_WINDOW: SignedDuration = SignedDuration::from_hours(14 * 24);
/// One or two jobs are as likely a test as a habit.
const LEAST_JOBS: u64 = 3;
/// Of the hours before. A few small jobs say nothing about the large ones.
const LEAST_SHARE_OF_USE: f64 = 0.1;
/// In points of a share. Less is within what one week differs from the next.
const LEAST_CHANGE: f64 = 0.1;

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub notified: Notified,
    /// The runs that ended in the window before the latest letter.
    pub before: Habits,
    /// Those that began and ended in the window after it. One that was under way could not change.
    pub after: Habits,
    /// Whether that window is over.
    pub is_final: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    TooLittle,
    Better,
    Unchanged,
    Mixed,
    Worse,
}

impl Monitor {
    /// Of the users who were told last, or of one user.
    pub fn effects(
        &self,
        sight: &Sight,
        user: Option<&str>,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<Effect>> {
        let catalogue = &self.store.catalogue;
        let effect = |notified: Notified| {
            let (user, at) = (&notified.user, notified.at);
            let (first, last) = (at - EFFECT_WINDOW, at + EFFECT_WINDOW);
            Ok(Effect {
                before: catalogue.habits(sight, user, Timestamp::MIN, first..at)?,
                after: catalogue.habits(sight, user, at, at..last)?,
                is_final: now >= last,
                notified,
            })
        };
        let kinds = [Kind::Digest, Kind::Job].map(Kind::id);
        catalogue.notified(&kinds, user, most)?.into_iter().map(effect).collect()
    }
}

impl Effect {
    pub fn outcome(&self) -> Outcome {
        let (before, after) = (&self.before, &self.after);
        let is_enough =
            |hours: fn(&Habits) -> f64| hours(after) >= hours(before) * LEAST_SHARE_OF_USE;
        let (cores, gpus) = (is_enough(|side| side.core_hours), is_enough(|side| side.gpu_hours));
        let shares = [
            (cores, before.cores_wasted, after.cores_wasted),
            (gpus, before.gpus_idle, after.gpus_idle),
            (cores, before.memory_unused, after.memory_unused),
        ];
        let changes: Vec<_> = (shares.into_iter().filter(|(is_enough, ..)| *is_enough))
            .filter_map(|(_, before, after)| Some(after? - before?))
            .collect();
        if after.jobs < LEAST_JOBS || changes.is_empty() {
            return Outcome::TooLittle;
        }
        let has = |sign: f64| changes.iter().any(|change| change * sign >= LEAST_CHANGE);
        match (has(-1.0), has(1.0)) {
            (true, false) => Outcome::Better,
            (false, true) => Outcome::Worse,
            (true, true) => Outcome::Mixed,
            (false, false) => Outcome::Unchanged,
        }
    }
}

impl Outcome {
    pub fn id(self) -> &'static str {
        match self {
            Self::TooLittle => "too-little",
            Self::Better => "better",
            Self::Unchanged => "unchanged",
            Self::Mixed => "mixed",
            Self::Worse => "worse",
        }
    }
}

#[test]
fn a_change_counts_only_on_enough_jobs_and_hours() {
    let side = |jobs, core_hours, wasted| Habits {
        jobs,
        core_hours,
        cores_wasted: wasted,
        ..Habits::default()
    };
    for (after, outcome) in [
        (side(3, 100.0, Some(0.1)), Outcome::Better),
        (side(3, 100.0, Some(0.65)), Outcome::Unchanged),
        (side(3, 100.0, Some(0.9)), Outcome::Worse),
        (side(2, 900.0, Some(0.1)), Outcome::TooLittle),
        (side(9, 20.0, Some(0.1)), Outcome::TooLittle),
        (side(9, 900.0, None), Outcome::TooLittle),
    ] {
        let notified = Notified { user: "ann".into(), at: Timestamp::UNIX_EPOCH, letters: 1 };
        let effect = Effect { notified, before: side(5, 500.0, Some(0.7)), after, is_final: true };
        assert_eq!(effect.outcome(), outcome, "{:?}", effect.after);
    }
}
