//! `jobgauge.json`, which `export` puts into each job's folder: what `meta.json` has no place for,
//! and how to read `data.json` back exactly. ClusterCockpit passes it over.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jobgauge_model::{
    Describes, Detail, Evidence, Job, Metric, NodeSpec, Process, Reading, Scope, Seconds, Series,
    Text, Timeline,
};
use serde::{Deserialize, Serialize};

use crate::file;

pub const FILE: &str = "jobgauge.json";
pub const VERSION: u32 = 1;
/// The significant digits that we keep of a value.
const DIGITS: usize = 7;

#[derive(Serialize, Deserialize)]
pub struct Supplement {
    pub version: u32,
    pub job: Job,
    pub node: Option<Arc<NodeSpec>>,
    pub processes: Vec<Process>,
    pub detail: Option<Box<Detail>>,
    pub timelines: Vec<Legend>,
}

/// How one timeline was written.
#[derive(Serialize, Deserialize)]
pub struct Legend {
    pub name: Text,
    pub metric: Metric,
    pub scope: Scope,
    pub describes: Describes,
    /// What its values were multiplied by.
    pub factor: f64,
    /// What each host's were divided by, where busy cores became a share.
    pub threads: BTreeMap<Text, f64>,
}

#[derive(Deserialize)]
struct Scoped {
    timestep: u32,
    series: Vec<WrittenSeries>,
}

#[derive(Deserialize)]
struct WrittenSeries {
    hostname: Text,
    id: Option<Text>,
    data: Vec<Option<f64>>,
}

impl Supplement {
    /// A damaged one is listed, and its folder is then read like any other.
    pub fn read(folder: &Path, reading: &mut Reading) -> Option<Self> {
        let path = Some(folder.join(FILE)).filter(|path| path.is_file())?;
        let read: Self = file::read_json(&path, reading)?;
        if read.version != VERSION {
            reading.skip(&path.to_string_lossy(), None, "it is of a later jobgauge");
            return None;
        }
        Some(read)
    }

    /// The names in `data.json` that stand for our metrics, and for no other.
    pub fn converted(&self) -> Vec<Text> {
        let (others, ours): (Vec<_>, Vec<_>) =
            self.timelines.iter().partition(|it| matches!(it.metric, Metric::Other { .. }));
        let mut names: Vec<_> = ours.iter().map(|legend| legend.name.clone()).collect();
        names.retain(|name| others.iter().all(|other| name != other.metric.id()));
        names.dedup();
        names
    }

    pub fn into_evidence(self, data: Option<&Path>, reading: &mut Reading) -> Evidence {
        let Self { job, node, processes, detail, timelines, .. } = self;
        let mut data: BTreeMap<Text, BTreeMap<Text, Scoped>> =
            data.and_then(|path| file::read_json(path, reading)).unwrap_or_default();
        let timeline = |legend: Legend| {
            let written = data.get_mut(&legend.name)?.remove(legend.scope.id())?;
            Some(Timeline {
                step: Seconds(written.timestep.into()).nonzero()?,
                series: written.series.into_iter().map(|one| legend.read(one)).collect(),
                metric: legend.metric,
                scope: legend.scope,
                describes: legend.describes,
            })
        };
        let timelines = timelines.into_iter().filter_map(timeline).collect();
        Evidence { job, node, timelines, processes, detail, output: None }
    }
}

impl Legend {
    /// With two more digits than we keep, a value survives being divided.
    pub fn write(&self, series: &Series) -> Vec<Option<f64>> {
        let factor = self.factor_on(&series.host);
        let written = |value: f32| shortened(shortened(value.into(), DIGITS) * factor, DIGITS + 2);
        series.values.iter().map(|value| value.map(written)).collect()
    }

    fn read(&self, WrittenSeries { hostname, id, data }: WrittenSeries) -> Series {
        let factor = self.factor_on(&hostname);
        let read = |value: f64| shortened(value / factor, DIGITS) as f32;
        let values = data.into_iter().map(|value| value.map(read).filter(|it| it.is_finite()));
        Series { host: hostname, id, values: values.collect() }
    }

    fn factor_on(&self, host: &str) -> f64 {
        self.factor / self.threads.get(host).copied().unwrap_or(1.0)
    }
}

fn shortened(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn a_value_keeps_its_digits_in_any_unit(
            value in proptest::num::f32::NORMAL,
            factor in prop_oneof![Just(1e-9), Just(100.0)],
            threads in 1..500,
        ) {
            let legend = Legend {
                name: "x".into(),
                metric: Metric::CpuBusy,
                scope: Scope::Node,
                describes: Describes::Job,
                factor,
                threads: [("n1".into(), f64::from(threads))].into(),
            };
            let values = vec![Some(shortened(value.into(), DIGITS) as f32), None, Some(0.0)];
            let series = Series { host: "n1".into(), id: None, values };
            let written = WrittenSeries { hostname: "n1".into(), id: None, data: legend.write(&series) };
            prop_assert_eq!(legend.read(written), series);
        }
    }
}
