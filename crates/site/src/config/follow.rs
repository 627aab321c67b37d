//! The `[[follow]]` tables.

use std::collections::BTreeMap;
use std::time::Duration;

use jobgauge_model::{Scheduler, Seconds, Text};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FollowConfig {
    /// Unset, the scheduler is asked.
    #[serde(deserialize_with = "cluster")]
    pub cluster: Option<Text>,
    /// Unset, it is the file's `scheduler`, or else whichever is installed.
    pub scheduler: Option<Scheduler>,
    #[serde(deserialize_with = "interval")]
    pub interval: Duration,
    /// Added to the environment of the scheduler's commands.
    pub env: BTreeMap<String, String>,
    /// Whether job scripts are fetched.
    pub scripts: bool,
    /// False for a server that only takes what is pushed to it.
    pub enabled: bool,
}

impl Default for FollowConfig {
    fn default() -> Self {
        let (interval, env) = (Duration::from_secs(30), BTreeMap::new());
        Self { cluster: None, scheduler: None, interval, env, scripts: true, enabled: true }
    }
}

impl FollowConfig {
    pub fn checked_interval(interval: Seconds) -> Result<Duration, String> {
        match interval.0 {
            0.1..=86_400.0 => Ok(Duration::from_secs_f64(interval.0)),
            _ => Err("an interval is from 100ms to a day".into()),
        }
    }

    pub fn checked_cluster(name: &str) -> Result<Text, String> {
        let is_fit = (1..=255).contains(&name.len())
            && !name.contains(|c: char| c == '/' || c.is_control())
            && !matches!(name, "." | "..");
        let rule = "a cluster's name has 1 to 255 bytes, and no slash or control character";
        is_fit.then(|| name.into()).ok_or_else(|| rule.into())
    }
}

pub(super) fn interval<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    FollowConfig::checked_interval(Seconds::deserialize(from)?).map_err(Error::custom)
}

fn cluster<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Text>, D::Error> {
    FollowConfig::checked_cluster(&String::deserialize(from)?).map(Some).map_err(Error::custom)
}
