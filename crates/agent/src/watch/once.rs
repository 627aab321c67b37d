//! One sample for a person to read, to see what an agent would send.

use std::time::Duration;

use jobgauge_model::{Delivery, Scope, Text};
use serde_json::{Map, Value, json};

use super::surveyor::Surveyor;
use super::ticks::wall_clock;
use super::{Settings, Stop, WatchError};

const LONGEST_SPAN: Duration = Duration::from_secs(1);

/// As indented JSON. Its rates cover a second, or the interval if that is shorter.
pub fn sample_once(settings: &Settings) -> Result<String, WatchError> {
    let mut surveyor = Surveyor::new(settings, &Stop::default());
    surveyor.sample(wall_clock(), None);
    std::thread::sleep(settings.interval.min(LONGEST_SPAN));
    let delivery = surveyor.sample(wall_clock(), None);
    let delivery = delivery.ok_or_else(|| WatchError::Unreadable(settings.root.clone()))?;

    let with_values = |mut snapshot: Value, job| {
        snapshot["values"] = values(&delivery, job).into();
        snapshot
    };
    let jobs: Vec<_> =
        delivery.jobs.iter().map(|it| with_values(json!(it), Some(&it.job))).collect();
    let mut node = with_values(json!(delivery.nodes.first()), None);
    node["unmeasured"] = json!(surveyor.unmeasured());
    Ok(format!("{:#}", json!({"node": node, "jobs": jobs})))
}

fn values(delivery: &Delivery, job: Option<&Text>) -> Map<String, Value> {
    let frames = delivery.frames.iter().filter(|frame| frame.job.as_ref() == job);
    let values = frames.flat_map(|frame| frame.channels.iter().zip(&frame.values));
    let named = values.map(|(channel, &value)| match (channel.scope, &channel.id) {
        (Scope::Node, _) | (_, None) => (channel.name.to_string(), value.into()),
        (scope, Some(id)) => (format!("{} {} {id}", channel.name, scope.id()), value.into()),
    });
    named.collect()
}
