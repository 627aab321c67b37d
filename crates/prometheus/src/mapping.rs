//! Which query gives which of our metrics.

use std::sync::LazyLock;

use jobgauge_model::{Metric, Scope, Text};
use serde::Deserialize;

use crate::promql::{Label, Template};

/// The most exact first.
const READY_MADE: [&str; 5] = [
    include_str!("../mappings/jobgauge.toml"),
    include_str!("../mappings/jobstats.toml"),
    include_str!("../mappings/ceems.toml"),
    include_str!("../mappings/dcgm-exporter.toml"),
    include_str!("../mappings/node_exporter.toml"),
];

/// The series of one exporter.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    pub name: Text,
    /// A selector that shows whether the exporter is there, and how often it is scraped.
    pub probe: Option<Template>,
    pub series: Vec<Mapped>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Mapped {
    pub metric: Metric,
    pub query: Template,
    /// Tells a node's GPUs apart.
    pub gpu_label: Option<Label>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    metric: Text,
    unit: Option<Text>,
    query: Template,
    gpu_label: Option<Label>,
}

impl Mapped {
    pub fn scope(&self) -> Scope {
        if self.gpu_label.is_some() { Scope::Accelerator } else { Scope::Node }
    }
}

impl TryFrom<Written> for Mapped {
    type Error = String;

    fn try_from(Written { metric: name, unit, query, gpu_label }: Written) -> Result<Self, String> {
        let metric = match (Metric::KNOWN.into_iter().find(|known| known.id() == name), unit) {
            (Some(known), Some(unit)) if unit != known.unit_id() => {
                return Err(format!("{name} is in {}; convert it in the query", known.unit_id()));
            }
            (Some(known), _) => known,
            (None, Some(unit)) => Metric::Other { name, unit },
            (None, None) => {
                return Err(format!("{name:?} is not one of our metrics, so it needs a unit"));
            }
        };
        let is_of_gpus = matches!(metric, Metric::GpuBusy | Metric::GpuMemUsed | Metric::GpuPower);
        if is_of_gpus && gpu_label.is_none() {
            return Err(format!("{} needs a gpu_label", metric.id()));
        }
        Ok(Self { metric, query, gpu_label })
    }
}

/// Each file is a piece of a site's configuration, so that it can be pasted there and changed.
pub fn ready_made() -> &'static [Mapping] {
    #[derive(Deserialize)]
    struct File {
        prometheus: Table,
    }
    #[derive(Deserialize)]
    struct Table {
        mapping: Vec<Mapping>,
    }
    static ALL: LazyLock<Vec<Mapping>> = LazyLock::new(|| {
        let parse = |text| toml::from_str::<File>(text).expect("the tests read each file");
        READY_MADE.into_iter().flat_map(|text| parse(text).prometheus.mapping).collect()
    });
    &ALL
}
