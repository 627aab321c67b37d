//! Keeps the catalogue in step with the schedulers, and judges and archives the jobs. No HTTP.
//!
//! Every call blocks. Those that depend on the time are given it.

mod clock;
mod clusters;
mod collected;
pub mod desk;
mod engines;
mod export;
mod fetch;
mod health;
mod import;
mod ingest;
mod judge;
mod nodes;
mod parallel;
mod record;
mod retention;
mod series;
mod sparks;
mod timelines;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jobgauge_model::lock;
use jobgauge_site::{Config, QuotaReader};
use jobgauge_store::Store;

pub use engines::engines;
pub use export::ExportError;
pub use import::{ImportError, Imported};
pub use jobgauge_model::DEFAULT_CLUSTER;
pub use jobgauge_store::{Error, Result};
pub use record::{Load, Stopped, is_fresh};
pub use series::DAMAGED_TAG;
pub use timelines::timelines;

pub struct Monitor {
    pub store: Store,
    pub config: Config,
    pub quotas: QuotaReader,
    /// See [`jobgauge_store::Run::policy`].
    policy: i64,
    health: health::Health,
    known_hosts: ingest::KnownHosts,
    turns: judge::Turns,
    last_note: clock::LastNote,
    next_expiry: retention::Schedule,
    absences: Mutex<record::Absences>,
}

impl Monitor {
    pub fn new(mut store: Store, config: Config) -> Self {
        store.catalogue.charge_by(config.accounting.clone(), config.zone.clone());
        Self {
            policy: judge::fingerprint(&config),
            quotas: QuotaReader::for_pages(&config),
            store,
            config,
            health: Default::default(),
            known_hosts: Default::default(),
            turns: Default::default(),
            last_note: Default::default(),
            next_expiry: Default::default(),
            absences: Default::default(),
        }
    }

    /// Does some of what is due: judging, archiving, compacting, expiring. Says whether there is more.
    pub fn work(&self, now: Timestamp) -> Result<bool> {
        let began = Instant::now();
        // Each goes ahead whatever became of the others: expiry is what mends a full disk.
        let more = [
            self.expire(now),
            self.judge_due(now),
            self.judge_outdated(now),
            self.compact_for(began.elapsed(), now),
        ];
        self.watched(more.into_iter().try_fold(false, |any, more| Ok(any | more?)))
    }

    /// A server that is behind gives it as much time as the verdicts, or the rows would pile up.
    fn compact_for(&self, time: Duration, now: Timestamp) -> Result<bool> {
        let began = Instant::now();
        loop {
            let has_more = self.store.samples.compact(now.as_millisecond())?;
            if !has_more || began.elapsed() >= time {
                return Ok(has_more);
            }
        }
    }
}
