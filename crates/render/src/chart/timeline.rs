//! One metric over the run: a line for each of a few series, or the spread of many.

use askama::Template;
use jobgauge_model::{Scope, Seconds, Series, Timeline, count};

use super::axis::{self, Scale, Tick};
use super::reading;
use super::spread::Spread;
use super::trace::{self, Frame};

/// The classes of separate lines. With more series than these, their spread is drawn.
const LINES: [&str; 4] = ["line hue-1", "line hue-2", "line hue-3", "line hue-4"];
const MOST_HINTS: usize = 24;

#[derive(Template)]
#[template(path = "chart/timeline.html")]
pub struct TimelineChart {
    description: String,
    value_ticks: Vec<Tick>,
    time_ticks: Vec<Tick>,
    shapes: Vec<Shape>,
    limit: Option<DrawnLimit>,
    hints: Vec<Hint>,
}

/// The most that one series can or should reach.
#[derive(Clone, Copy)]
pub struct Limit {
    pub value: f64,
    pub name: &'static str,
}

struct Shape {
    class: &'static str,
    path: String,
    legend: Option<String>,
}

struct DrawnLimit {
    /// `None` when it is too far above the values to share their scale.
    at: Option<f64>,
    label: String,
}

/// A stretch of time that tells its values when pointed at.
struct Hint {
    from: f64,
    width: f64,
    text: String,
}

impl TimelineChart {
    /// `span` is the length of the time axis. `None` if the timeline has no value.
    pub fn new(timeline: &Timeline, span: Seconds, limit: Option<Limit>) -> Option<Self> {
        let metric = &timeline.metric;
        let spread = Spread::of(&timeline.series);
        let (low, high) = range(&spread.min, &spread.max)?;
        let is_in_view = |limit: &Limit| high <= 0.0 || high >= limit.value / 10.0;
        let top = limit.filter(is_in_view).map_or(high, |limit| limit.value.max(high));
        let (values, value_ticks) = axis::values(low, top, metric.unit());
        let (time, time_ticks) = axis::time(span.max(Seconds(0.001)));
        let frame = Frame { time, values, step: timeline.step };
        let (low, high) = (reading(low, metric), reading(high, metric));
        Some(Self {
            description: format!("{} over {span}, between {low} and {high}", metric.title()),
            value_ticks,
            time_ticks,
            shapes: shapes(timeline, &spread, &frame),
            limit: limit.map(|limit| DrawnLimit {
                at: is_in_view(&limit).then(|| values.down(limit.value)),
                label: format!("{} {}", limit.name, reading(limit.value, metric)),
            }),
            hints: hints(timeline, &spread, time),
        })
    }
}

fn shapes(timeline: &Timeline, spread: &Spread, frame: &Frame) -> Vec<Shape> {
    let shape = |class, path, legend| Shape { class, path, legend };
    let has_one_host = timeline.series.windows(2).all(|pair| pair[0].host == pair[1].host);
    let line = |(series, class): (&Series, &&'static str)| {
        let part = series.id.as_ref().map(|id| format!("{} {id}", noun(timeline.scope)));
        let name = match part {
            Some(part) if has_one_host => part,
            Some(part) => format!("{} {part}", series.host),
            None => series.host.to_string(),
        };
        shape(*class, frame.line(&series.values), Some(name))
    };
    match &timeline.series[..] {
        [only] => vec![
            shape("area", frame.area(&only.values), None),
            shape(LINES[0], frame.line(&only.values), None),
        ],
        few if few.len() <= LINES.len() => few.iter().zip(&LINES).map(line).collect(),
        many => {
            let all = format!("all {}", count(many.len() as u64, noun(timeline.scope)));
            let outliers = spread.outliers(many, (frame.values.high - frame.values.low) / 10.0);
            let together = [
                shape("band", frame.band(&spread.min, &spread.max), Some(all)),
                shape(
                    "band inner",
                    frame.band(&spread.p10, &spread.p90),
                    Some("middle 80 %".into()),
                ),
                shape(LINES[0], frame.line(&spread.median), Some("median".into())),
            ];
            together.into_iter().chain(outliers.into_iter().zip(&LINES[1..]).map(line)).collect()
        }
    }
}

fn hints(timeline: &Timeline, spread: &Spread, time: Scale) -> Vec<Hint> {
    let steps = spread.min.len().div_ceil(MOST_HINTS).max(1);
    let stretches = spread.min.chunks(steps).zip(spread.max.chunks(steps)).enumerate();
    let hint = |(index, (lows, highs)): (usize, (&[_], &[_]))| {
        let from = timeline.step * (index * steps) as f64;
        let to = (from + timeline.step * lows.len() as f64).min(Seconds(time.high)).max(from);
        let ends = range(lows, highs)
            .map(|ends| <[_; 2]>::from(ends).map(|end| reading(end, &timeline.metric)));
        let values = match ends {
            None => "no data".into(),
            Some([low, high]) if low == high => low,
            Some([low, high]) => format!("{low} to {high}"),
        };
        let text = format!("{from} to {to}: {values}");
        Hint { from: time.across(from.0), width: time.across(to.0 - from.0), text }
    };
    stretches.map(hint).collect()
}

fn range(lows: &[Option<f32>], highs: &[Option<f32>]) -> Option<(f64, f64)> {
    let low = lows.iter().flatten().copied().reduce(f32::min)?;
    let high = highs.iter().flatten().copied().reduce(f32::max)?;
    Some((low.into(), high.into()))
}

fn noun(scope: Scope) -> &'static str {
    match scope {
        Scope::Node => "node",
        Scope::Socket => "socket",
        Scope::MemoryDomain => "memory domain",
        Scope::Core => "core",
        Scope::Hwthread => "thread",
        Scope::Accelerator => "GPU",
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Describes, Metric, text};

    use super::*;

    /// Nodes that wobble around 10, except for an idle `n7`.
    fn chart(nodes: usize) -> String {
        let series = (0..nodes).map(|node| {
            let wobble = |step: usize| 10.0 + ((step * 7 + node * 13) % 10) as f32 / 10.0;
            let values = (0..720).map(|step| Some(if node == 7 { 0.0 } else { wobble(step) }));
            Series { host: text!("n{node}"), id: None, values: values.collect() }
        });
        let timeline = Timeline {
            metric: Metric::CpuBusy,
            scope: Scope::Node,
            describes: Describes::Job,
            step: Seconds::MINUTE,
            series: series.collect(),
        };
        TimelineChart::new(&timeline, Seconds::HOUR * 12.0, None).unwrap().to_string()
    }

    #[test]
    fn a_thousand_nodes_cost_no_more_than_sixteen_and_the_odd_one_is_named() {
        let (some, many) = (chart(16), chart(1000));
        assert!(many.len() < some.len() * 5 / 4, "{} against {}", many.len(), some.len());
        assert!(many.contains(">n7<") && many.contains("all 1,000 nodes"));
        assert_eq!(many.matches("hue-3").count(), 0, "no other node strays");
    }
}
