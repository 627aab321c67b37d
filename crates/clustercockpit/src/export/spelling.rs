//! The name and unit in which a metric is exported: the site's, or else the usual ones.

use jobgauge_model::{Metric, Text, Unit};

use crate::cluster::Cluster;
use crate::names::{CGROUP_MEMORY, Names, names_of};
use crate::series::Aggregation;
use crate::unit::SplitUnit;

pub struct Spelling {
    pub name: Text,
    pub unit: SplitUnit,
    /// Takes our values to that unit.
    pub factor: f64,
    /// A node's busy cores are the sum of its threads' shares, and not their mean.
    pub is_summed: bool,
}

/// What the site has said of one cluster.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub names: &'a Names,
    pub cluster: Option<&'a Cluster>,
}

impl Site<'_> {
    /// Those that its `cluster.json` has, the best first.
    pub fn spellings(&self, metric: &Metric) -> Vec<Spelling> {
        let listed = |name: &str| {
            let config = self.cluster?.metric(name)?;
            let unit = self.names.unit_of(name).unwrap_or(&config.unit);
            let is_fraction =
                unit.is_fraction() || !unit.is_percent() && config.peaks_at_one() == Some(true);
            let factor = match metric.unit() {
                Unit::Cores | Unit::Fraction if is_fraction => 1.0,
                Unit::Cores | Unit::Fraction => 100.0,
                ours => unit.factor_to(ours)?.recip(),
            };
            let is_summed = config.aggregation() == Some(Aggregation::Sum)
                && config.scope.as_deref().is_some_and(|scope| !["", "node"].contains(&scope));
            Some(Spelling { name: name.into(), unit: SplitUnit::of(&unit.0), factor, is_summed })
        };
        let mut spellings: Vec<_> = self.names.of(metric).filter_map(listed).collect();
        // Most memory was not measured in a cgroup.
        spellings.sort_by_key(|it| it.name == CGROUP_MEMORY);
        spellings
    }
}

impl Spelling {
    /// Percentages have no unit.
    pub fn usual(metric: &Metric) -> Self {
        let (unit, factor) = match (metric, metric.unit()) {
            (Metric::Other { unit, .. }, _) => (unit.as_str(), 1.0),
            (Metric::MemBandwidth, _) => ("GB/s", 1e-9),
            (Metric::Ipc, _) => ("IPC", 1.0),
            (_, Unit::Bytes) => ("GB", 1e-9),
            (_, Unit::BytesPerSecond) => ("B/s", 1.0),
            (_, Unit::Flops) => ("GF/s", 1e-9),
            (_, Unit::Hertz) => ("MHz", 1e-6),
            (_, Unit::Watts) => ("W", 1.0),
            (_, Unit::Cores | Unit::Fraction) => ("", 100.0),
            (_, Unit::Count | Unit::PerSecond | Unit::Seconds) => ("", 1.0),
        };
        let name = names_of(metric).iter().copied().find(|name| *name != CGROUP_MEMORY);
        let name = name.unwrap_or(metric.id()).into();
        Self { name, unit: SplitUnit::of(unit), factor, is_summed: false }
    }
}
