//! Arithmetic on series and timelines.

use std::collections::BTreeMap;

use jobgauge_model::{Metric, Scope, Series, Text, Timeline, Unit, short_host};

use crate::unit::WrittenUnit;

/// Keeps a long timeline from being put on a far finer grid in full.
const MOST_STEPS: usize = 200_000;

/// How the parts of a node make up its figure.
#[derive(Clone, Copy, PartialEq)]
pub enum Aggregation {
    Sum,
    Mean,
}

impl Aggregation {
    pub fn of(metric: &Metric) -> Self {
        let is_additive = match metric {
            Metric::Other { unit, .. } => WrittenUnit(unit.clone()).is_additive(),
            _ => !matches!(metric.unit(), Unit::Count | Unit::Cores | Unit::Fraction | Unit::Hertz),
        };
        if is_additive { Self::Sum } else { Self::Mean }
    }
}

/// A negative value of a catalogued metric is a counter that wrapped, and becomes a gap.
pub fn scale(series: &mut Series, factor: f64) {
    for value in &mut series.values {
        let scaled = value.map(|value| (f64::from(value) * factor) as f32);
        *value = scaled.filter(|value| value.is_finite() && *value >= 0.0);
    }
}

/// Puts a timeline of nodes first, if there is none, made from the coarsest one.
pub fn with_nodes(mut timelines: Vec<Timeline>, aggregation: Aggregation) -> Vec<Timeline> {
    if let Some(parts) = timelines.first().filter(|coarsest| coarsest.scope != Scope::Node) {
        let hosts = parts.series.chunk_by(|a, b| a.host == b.host);
        let series = hosts.map(|parts| aggregate(parts, aggregation)).collect();
        let nodes = Timeline { metric: parts.metric.clone(), scope: Scope::Node, series, ..*parts };
        timelines.insert(0, nodes);
    }
    timelines
}

/// A gap in any part is a gap in the whole.
pub fn aggregate(parts: &[Series], aggregation: Aggregation) -> Series {
    let length = parts.iter().map(|part| part.values.len()).max().unwrap_or(0);
    let divisor = if aggregation == Aggregation::Mean { parts.len() as f32 } else { 1.0 };
    let sum_at = |step| parts.iter().map(|part| *part.values.get(step)?).sum::<Option<f32>>();
    let values = (0..length).map(|step| sum_at(step).filter(|sum| sum.is_finite()));
    let values = values.map(|sum| sum.map(|sum| sum / divisor)).collect();
    Series { host: parts[0].host.clone(), id: None, values }
}

/// By host, and then by number.
pub fn sort(series: &mut [Series]) {
    series.sort_by_cached_key(|one| {
        (one.host.clone(), one.id.as_ref().map(Text::len), one.id.clone())
    });
}

/// Whether they tell of the same parts of a node, and of the same owner.
pub fn are_alike(a: &Timeline, b: &Timeline) -> bool {
    (a.scope, a.describes) == (b.scope, b.describes)
}

/// Gives `line` the values and the series that only `other` has.
pub fn fill_in(line: &mut Timeline, other: &Timeline) {
    join(line, other, |own, other| own.or(Some(other)));
}

/// Lets `combine` decide each step for which `other` has a value. The steps stay those of `line`.
pub fn join(
    line: &mut Timeline,
    other: &Timeline,
    combine: impl Fn(Option<f32>, f32) -> Option<f32>,
) {
    let key = |one: &Series| (Text::from(short_host(&one.host)), one.id.clone());
    let positions: BTreeMap<_, usize> = line.series.iter().map(key).zip(0..).collect();
    let pace = line.step / other.step;
    for theirs in &other.series {
        let position = positions.get(&key(theirs)).copied().unwrap_or(line.series.len());
        if position == line.series.len() {
            let (host, id) = (theirs.host.clone(), theirs.id.clone());
            line.series.push(Series { host, id, values: Vec::new() });
        }
        let values = &mut line.series[position].values;
        let steps = ((theirs.values.len() as f64 / pace).ceil() as usize).min(MOST_STEPS);
        values.resize(steps.max(values.len()), None);
        for (step, own) in values.iter_mut().enumerate() {
            let [from, to] = [step, step + 1].map(|step| (step as f64 * pace) as usize);
            let meanwhile = (from..to.max(from + 1)).map_while(|step| theirs.values.get(step));
            if let Some(value) = meanwhile.flatten().next() {
                *own = combine(*own, *value).filter(|value| value.is_finite());
            }
        }
    }
    line.series.retain(|series| series.known().next().is_some());
    sort(&mut line.series);
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Describes, Seconds};

    use super::*;

    fn line(step: f64, series: &[(&str, &[Option<f32>])]) -> Timeline {
        let series = series.iter().map(|(host, values)| Series {
            host: (*host).into(),
            id: None,
            values: values.to_vec(),
        });
        Timeline {
            metric: Metric::MemUsed,
            scope: Scope::Node,
            describes: Describes::Job,
            step: Seconds(step),
            series: series.collect(),
        }
    }

    #[test]
    fn gaps_are_filled_by_time_whatever_the_steps() {
        let (a, b, c) = (Some(1.0), Some(2.0), Some(3.0));
        let fine = || line(30.0, &[("n2", &[a, None, None, c])]);
        let coarse = || line(60.0, &[("n1", &[c]), ("n2.example", &[b, None, b])]);
        let filled = |mut line, other| {
            fill_in(&mut line, &other);
            line
        };
        let expected = line(30.0, &[("n1", &[c, c]), ("n2", &[a, b, None, c, b, b])]);
        assert_eq!(filled(fine(), coarse()), expected);
        let expected = line(60.0, &[("n1", &[c]), ("n2.example", &[b, c, b])]);
        assert_eq!(filled(coarse(), fine()), expected);
    }
}
