//! What an hour costs, and since when.

use jiff::civil::Date;
use jobgauge_model::{Job, Scheduler};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::checked::{self, Check};

/// Service units for an hour of one allocated core, GPU and GiB. The three add up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub core: f64,
    pub gpu: f64,
    pub gib: f64,
}

impl Default for Rate {
    fn default() -> Self {
        Self { core: 1.0, gpu: 0.0, gib: 0.0 }
    }
}

impl Rate {
    /// With those of the changes that are in force on the day. An unknown day has the undated.
    pub(crate) fn after(self, changes: &[Change], day: Option<Date>) -> Self {
        changes.iter().take_while(|change| change.from <= day).fold(self, |rate, change| Self {
            core: change.core.unwrap_or(rate.core),
            gpu: change.gpu.unwrap_or(rate.gpu),
            gib: change.gib.unwrap_or(rate.gib),
        })
    }

    /// Whether the record lacks something that has a price.
    pub(crate) fn misses_part_of(self, job: &Job) -> bool {
        // These name GPUs only where a job has some.
        let has_no_gpus = matches!(job.scheduler, Some(Scheduler::Pbs | Scheduler::GridEngine));
        let given = &job.allocated;
        let known = [
            (self.core, given.cpus.is_some()),
            (self.gpu, given.gpus.is_some() || has_no_gpus),
            (self.gib, given.mem.is_some()),
        ];
        known
            .into_iter()
            .any(|(price, is_known)| price > 0.0 && !(is_known && job.elapsed.is_some()))
    }

    /// GPUs and memory that are not known cost nothing. Cores that are not known make the whole
    /// unknown.
    pub(crate) fn service_units(self, job: &Job) -> Option<f64> {
        let cpus = job.allocated.cpus.or((self.core == 0.0).then_some(0))?;
        let (gpus, mem) = (job.allocated.gpus.unwrap_or(0), job.allocated.mem.unwrap_or_default());
        let hourly =
            self.core * f64::from(cpus) + self.gpu * f64::from(gpus) + self.gib * mem.gib();
        Some(hourly * job.elapsed?.hours())
    }
}

/// One entry of `rates`. What it leaves out stays as it was.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Change {
    #[serde(deserialize_with = "checked::some_day")]
    from: Option<Date>,
    #[serde(deserialize_with = "checked::amount")]
    core: Option<f64>,
    #[serde(deserialize_with = "checked::amount")]
    gpu: Option<f64>,
    #[serde(deserialize_with = "checked::amount")]
    gib: Option<f64>,
}

impl Check for Change {
    const MOST: usize = 1000;

    fn check(&self) -> Result<(), String> {
        self.core.or(self.gpu).or(self.gib).map(drop).ok_or("a rate needs core, gpu or gib".into())
    }
}

/// The oldest first.
pub(crate) fn changes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Change>, D::Error> {
    let mut changes: Vec<Change> = checked::tables(from)?;
    changes.sort_by_key(|change| change.from);
    if changes.windows(2).any(|pair| pair[0].from == pair[1].from) {
        return Err(Error::custom("two rates begin together; give each its own `from`"));
    }
    Ok(changes)
}
