//! Removes the jobs and series that are older than the site keeps them.

use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::Seconds;
use jobgauge_store::{Origin, Run};

use crate::{Monitor, Result};

const USUAL_DAYS_OF_JOBS: f64 = 180.0;
const USUAL_DAYS_OF_SERIES: f64 = 90.0;
const BATCH: usize = 500;
const PAUSE_S: i64 = 3600;

/// The next time to look, in Unix seconds.
#[derive(Default)]
pub struct Schedule(AtomicI64);

impl Monitor {
    /// Says whether there is more to remove.
    pub(crate) fn expire(&self, now: Timestamp) -> Result<bool> {
        // Any longer wait is that of a clock which has been set back since.
        let wait = self.next_expiry.0.load(Ordering::Relaxed) - now.as_second();
        if (1..=PAUSE_S).contains(&wait) {
            return Ok(false);
        }
        let (server, reached) = (&self.config.server, self.surely_reached(now)?);
        let before = |kept: Seconds| {
            let kept = SignedDuration::from_secs(kept.0 as i64);
            reached.checked_sub(kept).unwrap_or(Timestamp::MIN)
        };
        let jobs = server.keep_jobs.unwrap_or(Seconds::DAY * USUAL_DAYS_OF_JOBS);
        let series = server.keep_series.unwrap_or(Seconds::DAY * USUAL_DAYS_OF_SERIES);
        let first_kept = before(series).as_millisecond();
        match server.keep_series {
            Some(_) => self.store.samples.expire(first_kept)?,
            None => self.store.samples.expire_untouched(first_kept)?,
        }

        // A run is judged on samples for as long as it is kept, however long it ran.
        self.store.catalogue.expire_placements(before(jobs.max(series) + Seconds::DAY * 365.0))?;

        let mut has_more = false;
        let by_origin = [
            (Origin::Followed, Some(jobs), Some(series)),
            (Origin::Imported, server.keep_jobs, server.keep_series),
        ];
        for (origin, jobs, series) in by_origin {
            if let Some(kept) = series {
                has_more |= self.expire_series(origin, before(kept))?;
            }
            if let Some(kept) = jobs {
                has_more |= self.expire_jobs(origin, before(kept))?;
            }
        }
        if !has_more {
            self.next_expiry.0.store(now.as_second() + PAUSE_S, Ordering::Relaxed);
        }
        Ok(has_more)
    }

    fn expire_series(&self, origin: Origin, before: Timestamp) -> Result<bool> {
        let runs = self.store.catalogue.ended_before(origin, before, true, BATCH)?;
        self.remove_archives(&runs)?;
        let runs: Vec<_> = runs.into_iter().map(|run| Run { has_archive: false, ..run }).collect();
        self.store.catalogue.save(&runs, &[])?;
        Ok(runs.len() == BATCH)
    }

    fn expire_jobs(&self, origin: Origin, before: Timestamp) -> Result<bool> {
        let runs = self.store.catalogue.ended_before(origin, before, false, BATCH)?;
        self.remove_archives(&runs)?;
        let ids: Vec<_> = runs.iter().filter_map(|run| Some(run.saved?.id)).collect();
        self.store.catalogue.expire(&ids)?;
        Ok(runs.len() == BATCH)
    }

    /// Before their rows: a crash then leaves a row without an archive, and no file that nothing names.
    fn remove_archives(&self, runs: &[Run]) -> Result<()> {
        let mut archived = runs.iter().filter(|run| run.has_archive);
        archived.try_for_each(|run| self.store.archives.remove(&run.record))
    }
}
