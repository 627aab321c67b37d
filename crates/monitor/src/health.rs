//! Whether the storage works. Kept in memory, as a full disk could not hold the answer.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use jobgauge_store::Part;

use crate::{Error, Monitor, Result, lock};

/// A problem stands at least this long, so that it does not flicker between two writes.
const QUIET: Duration = Duration::from_secs(3);
const PROBE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Health {
    failed_write: Mutex<Option<(String, Instant)>>,
    /// Each part that has an engine, with what was wrong when that was last asked.
    engines: Mutex<Vec<(Part, Option<String>)>>,
}

impl Monitor {
    /// Why writes fail, while they do.
    pub fn storage_problem(&self) -> Option<String> {
        let of_engine = self.engine_problems().into_iter().find_map(|(_, problem)| problem);
        of_engine.or_else(|| self.health.problem().as_ref().map(|(problem, _)| problem.clone()))
    }

    /// Each part that has an engine, as [`Self::check_storage`] found it.
    pub fn engine_problems(&self) -> Vec<(Part, Option<String>)> {
        lock(&self.health.engines).clone()
    }

    /// Notices faults and their end, even if nobody is sending or reading anything.
    pub fn check_storage(&self) {
        let (before, mut found) = (self.engine_problems(), Vec::new());
        for part in Part::ALL {
            let Some(engine) = self.store.engine_of(part) else { continue };
            let problem = self.store.check(part).err().map(|error| error.to_string());
            let had_one = before.iter().any(|(of, problem)| *of == part && problem.is_some());
            match &problem {
                Some(cause) if !had_one => tracing::error!(cause, "an engine is down"),
                None if had_one => tracing::info!(engine, "an engine answers again"),
                _ => {}
            }
            found.push((part, problem));
        }
        *lock(&self.health.engines) = found;
        self.health.probe(&self.store.folder);
    }

    /// Passes on the outcome of a write, and takes note if the storage was at fault.
    pub(crate) fn watched<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Some(error) =
            outcome.as_ref().err().filter(|error| !matches!(error, Error::Refused(_)))
        {
            *self.health.problem() = Some((error.to_string(), Instant::now()));
        }
        outcome
    }
}

impl Health {
    /// Ends a problem once the folder has room again.
    fn probe(&self, folder: &Path) {
        if self.problem().as_ref().is_none_or(|(_, since)| since.elapsed() < QUIET) {
            return;
        }
        let path = folder.join("probe.tmp");
        let written = File::create(&path).and_then(|mut file| {
            file.write_all(&vec![1; PROBE_BYTES])?;
            file.sync_all()
        });
        if written.and(fs::remove_file(&path)).is_ok() {
            tracing::info!("writes no longer fail");
            self.problem().take_if(|(_, since)| since.elapsed() >= QUIET);
        }
    }

    fn problem(&self) -> MutexGuard<'_, Option<(String, Instant)>> {
        lock(&self.failed_write)
    }
}
