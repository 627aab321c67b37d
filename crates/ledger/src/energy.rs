//! A run's electricity, measured or else estimated, and what it cost.

use jobgauge_model::{Energy, Job, Text};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::{Accounting, checked};

/// Green Algorithms' figure for memory, which draws power whether it is used or not.
const USUAL_GIB_WATTS: f64 = 0.3725;

/// The `[accounting.energy]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Factors {
    #[serde(deserialize_with = "checked::amount")]
    price_per_kwh: Option<f64>,
    currency: Option<Text>,
    #[serde(deserialize_with = "checked::amount")]
    co2e_g_per_kwh: Option<f64>,
    /// What the building draws, over what its computers draw.
    #[serde(deserialize_with = "pue")]
    pue: Option<f64>,
    #[serde(deserialize_with = "checked::amount")]
    core_watts: Option<f64>,
    #[serde(deserialize_with = "checked::amount")]
    gpu_watts: Option<f64>,
    #[serde(deserialize_with = "checked::amount")]
    gib_watts: Option<f64>,
}

impl Accounting {
    /// `None` if it was not measured, and the site's watts or the record allow no estimate.
    pub fn energy(&self, job: &Job) -> Option<Energy> {
        if let Some(kwh) = measured_kwh(job) {
            return Some(self.priced(kwh, false));
        }
        let parts = self.parts(job).into_iter();
        let each = parts.map(|part| Some(self.estimated_kwh(job, &part.class)? * part.share));
        each.sum::<Option<f64>>().map(|kwh| self.priced(kwh, true))
    }

    pub(crate) fn priced(&self, kwh: f64, is_estimated: bool) -> Energy {
        let Factors { price_per_kwh, currency, co2e_g_per_kwh, pue, .. } = &self.energy;
        let drawn = kwh * pue.unwrap_or(1.0);
        Energy {
            kwh,
            is_estimated,
            cost: price_per_kwh.map(|price| drawn * price),
            currency: price_per_kwh.and(currency.clone()),
            co2e_kg: co2e_g_per_kwh.map(|grams| drawn * grams / 1000.0),
        }
    }

    /// Green Algorithms' model, as if all of the run had been on this class: busy cores, and all
    /// the GPUs and memory that it held.
    pub(crate) fn estimated_kwh(&self, job: &Job, class: &str) -> Option<f64> {
        let (site, class) = (&self.energy, self.class(class));
        let core_watts = class.and_then(|class| class.core_watts).or(site.core_watts)?;
        let gpus = match job.allocated.gpus.unwrap_or(0) {
            0 => 0.0,
            gpus => f64::from(gpus) * class.and_then(|class| class.gpu_watts).or(site.gpu_watts)?,
        };
        let memory =
            job.allocated.mem.unwrap_or_default().gib() * site.gib_watts.unwrap_or(USUAL_GIB_WATTS);
        let cpu = job.used.cpu.filter(|_| job.has_run() && job.used.blind_spot.is_none())?;
        Some((cpu.hours() * core_watts + job.elapsed?.hours() * (gpus + memory)) / 1000.0)
    }
}

pub(crate) fn measured_kwh(job: &Job) -> Option<f64> {
    job.used.energy_joules.map(|joules| joules / Energy::JOULES_A_KWH)
}

fn pue<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match checked::amount(from)? {
        Some(..1.0) => Err(Error::custom("pue is at least 1, which means no overhead")),
        pue => Ok(pue),
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Bytes, Seconds};

    use crate::testing::{accounting, job};

    const SITE: &str = "class = [{ name = 'big', partitions = ['gpu'], gpu_watts = 300 }]
        energy = { price_per_kwh = 0.25, co2e_g_per_kwh = 400, pue = 2, core_watts = 10, gib_watts = 0.5 }";

    #[test]
    fn a_measurement_is_priced_with_the_buildings_overhead() {
        let mut job = job("2026-03-01T00:00Z", 1.0);
        job.used.energy_joules = Some(7.2e6);
        let energy = accounting(SITE).energy(&job).unwrap();
        assert_eq!(
            (energy.kwh, energy.is_estimated, energy.cost, energy.co2e_kg),
            (2.0, false, Some(1.0), Some(1.6))
        );
        assert_eq!(accounting("").energy(&job).map(|bare| bare.cost), Some(None));
    }

    #[test]
    fn an_estimate_needs_cpu_time_and_the_watts_of_all_that_was_held() {
        let estimate =
            |site, job: &_| accounting(site).energy(job).map(|e| (e.kwh, e.is_estimated));
        let mut job = job("2026-03-01T00:00Z", 10.0);
        assert_eq!(estimate(SITE, &job), None);
        (job.used.cpu, job.allocated.mem) =
            (Some(Seconds::HOUR * 20.0), Some(Bytes::GIB.times(60u32)));
        assert_eq!([estimate(SITE, &job), estimate("", &job)], [Some((0.5, true)), None]);
        job.allocated.gpus = Some(2);
        assert_eq!(estimate(SITE, &job), None);
        job.partition = Some("gpu".into());
        assert_eq!(estimate(SITE, &job), Some((6.5, true)));
    }
}
