//! Keeps a wrong clock from doing what cannot be undone.
//!
//! The site counts the time itself, by the monotonic clock while a server runs. Where the machine's
//! clock is far from that count, nothing expires by it. An outage looks the same as a jump ahead,
//! so the clock is believed again once it has held for long enough that somebody would have noticed.

use std::sync::Mutex;
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use jobgauge_store::Reckoning;

use crate::{Monitor, Result, lock};

const TOLERANCE: SignedDuration = SignedDuration::from_hours(24);
const PROBATION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Between two notes in the catalogue, and the least step that counts as a jump.
const PACE: SignedDuration = SignedDuration::from_mins(1);
/// After a longer pause, another server has been counting.
const LONGEST_STEP: SignedDuration = SignedDuration::from_mins(10);

/// When this process last noted the time, by both clocks.
#[derive(Default)]
pub struct LastNote(Mutex<Option<(Instant, Timestamp)>>);

impl Monitor {
    /// For a server, every second or so.
    pub fn keep_time(&self, now: Timestamp) -> Result<()> {
        let mut last = lock(&self.last_note.0);
        let passed = last.and_then(|(at, _)| SignedDuration::try_from(at.elapsed()).ok());
        let passed = passed.unwrap_or_default().min(LONGEST_STEP);
        if passed < PACE && last.is_some_and(|(_, shown)| now.duration_since(shown).abs() < PACE) {
            return Ok(());
        }
        let catalogue = &self.store.catalogue;
        let before = catalogue.reckoning()?;
        if before.is_some_and(|before| before.shown.duration_since(now) >= PACE) {
            tracing::warn!("the clock has been set back");
            self.turns.start_afresh();
            catalogue.hurry_runs(now)?;
            catalogue.hurry_outbox(now)?;
        }
        let after = reckon(before, passed, now);
        let was_told = last.and(before).is_some_and(|before| before.believed != before.shown);
        if after.believed != now && !was_told {
            tracing::warn!(
                clock = %now,
                expected = %after.believed,
                "the clock has jumped, or the server was down; nothing expires by the new time \
                 until it has held for a week"
            );
        }
        self.watched(catalogue.save_reckoning(&after))?;
        *last = Some((Instant::now(), now));
        Ok(())
    }

    /// The clock's time, or the site's own count where the two are far apart.
    pub(crate) fn believed_time(&self, now: Timestamp) -> Result<Timestamp> {
        Ok(reckon(self.store.catalogue.reckoning()?, SignedDuration::ZERO, now).believed)
    }

    /// By this, things are removed.
    pub fn surely_reached(&self, now: Timestamp) -> Result<Timestamp> {
        Ok(self.believed_time(now)?.min(now))
    }
}

fn reckon(before: Option<Reckoning>, passed: SignedDuration, now: Timestamp) -> Reckoning {
    let counted = before.and_then(|Reckoning { believed, doubted, .. }| {
        let believed = believed.checked_add(passed).ok()?;
        Some(Reckoning { shown: now, believed, doubted: doubted.saturating_add(passed) })
    });
    counted
        .filter(|it| now.duration_since(it.believed).abs() > TOLERANCE && it.doubted < PROBATION)
        .unwrap_or(Reckoning { shown: now, believed: now, doubted: SignedDuration::ZERO })
}

#[test]
fn a_clock_that_jumps_is_believed_when_it_is_back_or_has_held_for_a_week() {
    let hours = SignedDuration::from_hours;
    let at = |hour| Timestamp::UNIX_EPOCH + hours(hour);
    // An hour passes before each of these times is shown.
    let believed = |shown: &[i64]| {
        let step = |before, hour: &i64| Some(reckon(before, hours(1), at(*hour)));
        shown.iter().fold(None, step).unwrap().believed
    };
    assert_eq!(believed(&[100, 120]), at(120));
    assert_eq!(believed(&[100, 50_000, 50_001]), at(102));
    assert_eq!(believed(&[100, 50_000, 103]), at(103));
    assert_eq!(believed(&[50_000, 0, 50_002]), at(50_002));
    let held: Vec<_> = [100].into_iter().chain(50_001..=50_168).collect();
    assert_eq!(believed(&held[..168]), at(267));
    assert_eq!(believed(&held), at(50_168));
}
