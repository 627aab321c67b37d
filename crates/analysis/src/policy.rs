//! What a site tells the analysis: its thresholds, its limits and its nodes.

use std::num::NonZeroU32;
use std::sync::Arc;

use jobgauge_model::{Bytes, Job, NodeSpec, Seconds, Source, Text};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::{Programs, SiteRules};

/// The settings of a whole site, and those of its clusters and partitions.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub site: Settings,
    /// The most specific first.
    pub overrides: Vec<Override>,
}

#[derive(Clone, Debug)]
pub struct Override {
    pub cluster: Option<Text>,
    pub partition: Option<Text>,
    pub settings: Settings,
}

impl Policy {
    pub fn settings(&self, job: &Job) -> &Settings {
        let fits = |wanted: &Option<Text>, actual| wanted.is_none() || wanted == actual;
        let mut overrides = self.overrides.iter();
        overrides
            .find(|o| fits(&o.cluster, &job.cluster) && fits(&o.partition, &job.partition))
            .map_or(&self.site, |found| &found.settings)
    }

    /// Knows every rule that a finding can be of.
    pub fn rules(&self) -> &Arc<SiteRules> {
        &self.site.site_rules
    }

    pub fn set_min_runtime(&mut self, min_runtime: Seconds) {
        let overrides = self.overrides.iter_mut().map(|o| &mut o.settings);
        for settings in overrides.chain([&mut self.site]) {
            settings.rules.min_runtime = Some(min_runtime);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub rules: Thresholds,
    pub limits: Limits,
    pub node: NodeSpec,
    pub programs: Programs,
    /// The same for the whole site.
    pub site_rules: Arc<SiteRules>,
}

/// The `[rules]` table. docs/configuration.md says what each key does.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub disabled: Vec<String>,
    /// `None` is two minutes, or none at all for a recording.
    pub min_runtime: Option<Seconds>,
    pub start_up: Seconds,
    pub min_wasted_core_hours: f64,
    #[serde(deserialize_with = "fraction")]
    pub idle_cores_below: f64,
    pub cores_per_gpu: u32,
    #[serde(deserialize_with = "fraction")]
    pub leak_growth_above: f64,
    pub min_leak: Bytes,
    pub stall_after: Seconds,
    #[serde(deserialize_with = "fraction")]
    pub serial_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub imbalance_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub gpu_use_below: f64,
    pub gpu_chosen_for_memory: Bytes,
    #[serde(deserialize_with = "fraction")]
    pub slow_node_below: f64,
    #[serde(deserialize_with = "fraction")]
    pub communication_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub memory_bound_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub vectorised_below: f64,
    #[serde(deserialize_with = "factor")]
    pub oversubscribed_above: f64,
    #[serde(deserialize_with = "factor")]
    pub runnable_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub pinning_loss_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub remote_memory_above: f64,
    pub small_io_above: NonZeroU32,
    #[serde(deserialize_with = "fraction")]
    pub io_wait_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub spinning_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub memory_unused_below: f64,
    pub min_unused_memory: Bytes,
    #[serde(deserialize_with = "fraction")]
    pub memory_pressure_above: f64,
    #[serde(deserialize_with = "factor")]
    pub memory_headroom: f64,
    #[serde(deserialize_with = "fraction")]
    pub time_unused_below: f64,
    pub min_unused_time: Seconds,
    #[serde(deserialize_with = "factor")]
    pub time_headroom: f64,
    pub short_job: Seconds,
    pub short_jobs_a_day: u32,
    #[serde(deserialize_with = "factor")]
    pub slower_than_usual_above: f64,
    #[serde(deserialize_with = "fraction")]
    pub scaling_efficiency_below: f64,
}

impl Thresholds {
    pub fn is_enabled(&self, rule: &str) -> bool {
        self.disabled.iter().all(|id| id != rule)
    }

    pub fn min_runtime_of(&self, job: &Job) -> Seconds {
        let is_recording = job.source == Source::Recording;
        self.min_runtime.unwrap_or(if is_recording { Seconds::ZERO } else { Seconds::MINUTE * 2.0 })
    }
}

impl Default for Thresholds {
    /// Within the range that other tools use, at the end that accuses least.
    fn default() -> Self {
        Self {
            disabled: Vec::new(),
            min_runtime: None,
            start_up: Seconds::MINUTE * 10.0,
            min_wasted_core_hours: 0.5,
            idle_cores_below: 0.6,
            cores_per_gpu: 16,
            leak_growth_above: 0.15,
            min_leak: Bytes(256 << 20),
            stall_after: Seconds::MINUTE * 15.0,
            serial_above: 0.25,
            imbalance_above: 0.2,
            gpu_use_below: 0.2,
            gpu_chosen_for_memory: Bytes::GIB.times(30u32),
            slow_node_below: 0.8,
            communication_above: 0.5,
            memory_bound_above: 0.65,
            vectorised_below: 0.1,
            oversubscribed_above: 1.25,
            runnable_above: 1.75,
            pinning_loss_above: 0.2,
            remote_memory_above: 0.6,
            small_io_above: const { NonZeroU32::new(1000).expect("it is not zero") },
            io_wait_above: 0.5,
            spinning_above: 0.4,
            memory_unused_below: 0.35,
            min_unused_memory: Bytes::GIB.times(4u32),
            memory_pressure_above: 0.9,
            memory_headroom: 1.3,
            time_unused_below: 0.25,
            min_unused_time: Seconds::HOUR * 2.0,
            time_headroom: 2.0,
            short_job: Seconds::MINUTE * 2.0,
            short_jobs_a_day: 100,
            slower_than_usual_above: 2.0,
            scaling_efficiency_below: 0.5,
        }
    }
}

/// The `[limits]` table: what the scheduler enforces but its records do not say.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub default_time: Option<Seconds>,
    pub max_time: Option<Seconds>,
    pub default_mem_per_cpu: Option<Bytes>,
    /// Whether jobs that use more cores than they requested are killed.
    pub kills_oversubscribed: Option<bool>,
}

fn fraction<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    match f64::deserialize(from)? {
        value @ 0.0..=1.0 => Ok(value),
        value => Err(Error::custom(format!("{value} is not a fraction from 0 to 1"))),
    }
}

fn factor<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    match f64::deserialize(from)? {
        value @ 1.0..=1000.0 => Ok(value),
        value => Err(Error::custom(format!("{value} is not a factor from 1 to 1000"))),
    }
}
