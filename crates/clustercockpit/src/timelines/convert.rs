//! One written metric as timelines: in base units, and always with a series for each node.

use std::collections::BTreeMap;

use jobgauge_model::{Describes, Metric, Scope, Seconds, Series, Text, Timeline, Unit, text};
use serde_json::Value;

use super::{Scoped, WrittenSeries, scope_named};
use crate::allocation::Allocation;
use crate::cluster::{ABOUT_ONE, MetricConfig};
use crate::names;
use crate::series::{Aggregation, scale, sort, with_nodes};
use crate::unit::WrittenUnit;

/// A metric under its site's name, without its silent series.
pub struct Source<'a> {
    name: Text,
    config: Option<&'a MetricConfig>,
    allocation: &'a Allocation,
    /// The scope at which it was measured.
    native: Scope,
    /// The coarsest first; never empty.
    levels: Vec<Level>,
}

struct Level {
    scope: Scope,
    unit: WrittenUnit,
    step: Seconds,
    series: Vec<Series>,
}

impl<'a> Source<'a> {
    /// `None` if it holds no value at all.
    pub fn new(
        name: &str,
        scopes: BTreeMap<Scope, Scoped>,
        config: Option<&'a MetricConfig>,
        allocation: &'a Allocation,
    ) -> Result<Option<Self>, &'static str> {
        let mut levels = Vec::new();
        for (scope, Scoped { unit, timestep, series }) in scopes {
            let series = series.into_iter().flatten();
            let mut series: Vec<_> =
                series.filter_map(|one| tidy(one, scope, allocation)).collect();
            if series.is_empty() {
                continue;
            }
            sort(&mut series);
            let mut steps = timestep.into_iter().chain(config.and_then(|config| config.timestep));
            let step = steps.find(|step| (1.0..=Seconds::DAY.0).contains(step));
            let step = Seconds(step.ok_or("timestep is not between a second and a day")?);
            let configured = config.filter(|_| unit.0.is_empty()).map(|config| config.unit.clone());
            levels.push(Level { scope, unit: configured.unwrap_or(unit), step, series });
        }
        let Some(finest) = levels.last().map(|level| level.scope) else { return Ok(None) };
        let configured = config.and_then(|config| scope_named(config.scope.as_deref()?));
        let native = finest.max(configured.unwrap_or(Scope::Node));
        Ok(Some(Self { name: name.into(), config, allocation, native, levels }))
    }

    /// `None` if the values cannot be put into the metric's unit.
    pub fn as_metric(&self, metric: &Metric) -> Option<Vec<Timeline>> {
        let unit = metric.unit();
        let aggregation = Aggregation::of(metric);
        let mut timelines = Vec::new();
        for level in &self.levels {
            let factor = match unit {
                Unit::Cores | Unit::Fraction => self.share_factor(&level.unit),
                _ => level.unit.factor_to(unit)?,
            };
            let mut timeline = self.timeline(metric, level);
            timeline.series.iter_mut().for_each(|series| scale(series, factor));
            timelines.push(timeline);
        }
        // A site's node series may be a sum of percentages or clock rates; the parts say more.
        let is_summed = self.aggregation() == Some(Aggregation::Sum) && self.native != Scope::Node;
        if is_summed && aggregation == Aggregation::Mean && timelines.len() > 1 {
            timelines.retain(|timeline| timeline.scope != Scope::Node);
        }
        let has_nodes = timelines.first()?.scope == Scope::Node;
        if unit == Unit::Cores && !(has_nodes && is_summed) {
            return self.count_cores(timelines);
        }
        Some(with_nodes(timelines, aggregation))
    }

    pub fn as_written(&self) -> Vec<Timeline> {
        let Some(Level { unit, .. }) = self.levels.first() else { return Vec::new() };
        let metric = Metric::Other { name: self.name.clone(), unit: unit.0.clone() };
        let timelines = self.levels.iter().map(|level| self.timeline(&metric, level)).collect();
        with_nodes(timelines, self.aggregation().unwrap_or(Aggregation::of(&metric)))
    }

    fn timeline(&self, metric: &Metric, level: &Level) -> Timeline {
        Timeline {
            metric: metric.clone(),
            scope: level.scope,
            describes: self.describes(),
            step: level.step,
            series: level.series.clone(),
        }
    }

    fn describes(&self) -> Describes {
        self.allocation.describes(self.native)
    }

    fn aggregation(&self) -> Option<Aggregation> {
        self.config?.aggregation()
    }

    /// Percentages and fractions both come with an empty unit. In doubt a job is taken to have been
    /// busy, as a false accusation costs more than a miss.
    fn share_factor(&self, unit: &WrittenUnit) -> f64 {
        let finest = self.levels.last().into_iter().flat_map(|level| &level.series);
        let stays_low = finest.flat_map(Series::known).all(|value| value <= ABOUT_ONE);
        let is_fraction = match self.config.and_then(MetricConfig::peaks_at_one) {
            _ if unit.is_percent() || unit.is_fraction() => unit.is_fraction(),
            Some(peaks_at_one) => peaks_at_one && stays_low,
            None => self.name == names::ALL_CPU && stays_low,
        };
        if is_fraction { 1.0 } else { 0.01 }
    }

    /// Turns each node's busy share into a number of CPUs. `None` if no node's size is known.
    fn count_cores(&self, shares: Vec<Timeline>) -> Option<Vec<Timeline>> {
        let mut timelines = with_nodes(shares, Aggregation::Mean);
        let nodes = &mut timelines.first_mut()?.series;
        nodes.retain_mut(|series| {
            let part = self.allocation.part(&series.host);
            let threads = part.and_then(|part| self.allocation.threads_measured(part, self.native));
            threads.map(|threads| scale(series, threads.into())).is_some()
        });
        if nodes.is_empty() {
            return None;
        }
        timelines.retain(|line| matches!(line.scope, Scope::Node | Scope::Core | Scope::Hwthread));
        Some(timelines)
    }
}

/// `None` for a series with no value.
fn tidy(written: WrittenSeries, scope: Scope, allocation: &Allocation) -> Option<Series> {
    let mut values = written.data?;
    values.iter_mut().for_each(|value| *value = value.filter(|value| value.is_finite()));
    let id = written.id.filter(|_| scope != Scope::Node).map(|id| match id {
        Value::String(id) => id.into(),
        other => text!("{other}"),
    });
    let host =
        allocation.part(&written.hostname).map_or(written.hostname, |part| part.host.clone());
    values.iter().any(Option::is_some).then_some(Series { host, id, values })
}
