//! One metric over time: a line for each of a few series, or the spread of many.

use askama::Template;
use jobgauge_model::{Timeline, count};

use super::axis::{self, Scale, Tick};
use super::cut::Cut;
use super::marks::Marks;
use super::readings::{Hint, Kind, Line, Readings, hints};
use super::spread::Spread;
use super::trace::{self, Frame};
use super::{Setting, noun, reading};

/// With more series than this, their spread is drawn.
pub const MOST_LINES: usize = 4;
const HUES: [&str; MOST_LINES] = ["hue-1", "hue-2", "hue-3", "hue-4"];

#[derive(Template)]
#[template(path = "chart/timeline.html")]
pub struct TimelineChart {
    description: String,
    value_ticks: Vec<Tick>,
    time_ticks: Vec<Tick>,
    shapes: Vec<Shape>,
    limit: Option<DrawnLimit>,
    marks: Marks,
    /// A chart has either these or hints.
    readings: Option<String>,
    hints: Vec<Hint>,
}

struct Shape {
    class: String,
    path: String,
    legend: Option<String>,
}

struct DrawnLimit {
    /// `None` when it is too far above the values to share their scale.
    at: Option<f64>,
    label: String,
}

/// The scales of a chart that is being drawn.
struct Canvas<'a> {
    setting: &'a Setting<'a>,
    range: (f64, f64),
    values: Scale,
    value_ticks: Vec<Tick>,
}

impl TimelineChart {
    /// `None` if no value lies on the axis.
    pub fn new(timeline: &Timeline, setting: &Setting) -> Option<Self> {
        let cut = Cut::new(timeline, setting.axis)?;
        let canvas = Canvas::new(std::slice::from_ref(&cut), setting)?;
        if cut.strands.len() > MOST_LINES {
            return canvas.spread(&cut);
        }
        let lines: Vec<_> =
            (0..cut.strands.len()).zip(HUES).map(|(at, hue)| strand(&cut, at, hue)).collect();
        // One that is alone only in this zoom still needs its name.
        let is_only = timeline.series.len() == 1;
        let area = lines.iter().take(is_only.into()).map(|line| canvas.area(line));
        let shapes = area.chain(lines.iter().map(|line| canvas.line(line, !is_only))).collect();
        canvas.finish(shapes, &lines)
    }

    /// Up to four metrics of one unit, each with one series, under their titles. The first is
    /// filled. `None` if no value lies on the axis.
    pub fn together(timelines: &[&Timeline], setting: &Setting) -> Option<Self> {
        let cuts: Vec<_> = timelines.iter().filter_map(|one| Cut::new(one, setting.axis)).collect();
        let canvas = Canvas::new(&cuts, setting)?;
        let lines: Vec<_> = (cuts.iter().zip(HUES))
            .map(|(cut, hue)| Line {
                name: cut.timeline.metric.title().into(),
                ..strand(cut, 0, hue)
            })
            .collect();
        let area = lines.iter().take(1).map(|line| canvas.area(line));
        let shapes = area.chain(lines.iter().map(|line| canvas.line(line, true))).collect();
        canvas.finish(shapes, &lines)
    }

    /// The pixels that the value labels need beside the plot.
    fn margin(&self) -> usize {
        axis::margin(&self.value_ticks)
    }
}

fn strand<'a>(cut: &'a Cut, index: usize, tone: &'static str) -> Line<'a> {
    Line { name: cut.name(index), tone, cut, values: cut.strands[index].values, kind: Kind::Plain }
}

impl<'a> Canvas<'a> {
    fn new(cuts: &[Cut], setting: &'a Setting) -> Option<Self> {
        let (low, high) =
            cuts.iter().map(Cut::range).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let limit = setting.limit.filter(|limit| limit.is_in_view(high));
        let top = limit.map_or(high, |limit| limit.value.max(high));
        let (values, value_ticks) = axis::values(low, top, cuts.first()?.timeline.metric.unit());
        Some(Self { setting, range: (low, high), values, value_ticks })
    }

    fn frame(&self, cut: &Cut) -> Frame {
        Frame { time: self.setting.axis.scale, values: self.values, grid: cut.grid }
    }

    fn line(&self, line: &Line, is_named: bool) -> Shape {
        let path = self.frame(line.cut).line(line.values);
        let legend = is_named.then(|| line.name.clone());
        Shape { class: format!("line {}", line.tone), path, legend }
    }

    fn area(&self, line: &Line) -> Shape {
        Shape { class: "area".into(), path: self.frame(line.cut).area(line.values), legend: None }
    }

    fn spread(self, cut: &Cut) -> Option<TimelineChart> {
        let spread = Spread::of(cut);
        let noticeable = (self.values.high - self.values.low) / 10.0;
        let odd_ones = spread.odd_ones(cut, self.setting.hosts, noticeable);
        let line =
            |name: &str, tone, values, kind| Line { name: name.into(), tone, cut, values, kind };
        let mut lines = vec![
            line("highest", "plain", &spread.max[..], Kind::Highest(&spread.highest)),
            line("median", HUES[0], &spread.median[..], Kind::Plain),
            line("lowest", "plain", &spread.min[..], Kind::Lowest(&spread.lowest)),
        ];
        lines.extend(odd_ones.into_iter().zip(&HUES[1..]).map(|(at, hue)| strand(cut, at, hue)));

        let band = |class: &str, low, high, legend| Shape {
            class: class.into(),
            path: self.frame(cut).band(low, high),
            legend: Some(legend),
        };
        let all = format!("all {}", count(cut.strands.len() as u64, noun(cut.timeline.scope)));
        let mut shapes = vec![
            band("band", &spread.min[..], &spread.max[..], all),
            band("band inner", &spread.p10[..], &spread.p90[..], "middle 80 %".into()),
        ];
        let drawn = lines.iter().filter(|line| matches!(line.kind, Kind::Plain));
        shapes.extend(drawn.map(|line| self.line(line, true)));
        self.finish(shapes, &lines)
    }

    fn finish(self, shapes: Vec<Shape>, lines: &[Line]) -> Option<TimelineChart> {
        let Setting { axis, limit, marks, is_scripted, .. } = *self.setting;
        let metric = &lines.first()?.cut.timeline.metric;
        let readings = is_scripted.then(|| {
            let mut readings = Readings::new(metric, axis, Some(self.values));
            lines.iter().for_each(|line| readings.add_line(line));
            readings.to_json()
        });
        let [low, high] = [self.range.0, self.range.1].map(|end| reading(end, metric));
        let (title, when) = (metric.title(), axis.describe());
        Some(TimelineChart {
            description: format!("{title} from {when}, between {low} and {high}"),
            time_ticks: axis.ticks(),
            shapes,
            limit: limit.map(|limit| DrawnLimit {
                at: limit.is_in_view(self.range.1).then(|| self.values.down(limit.value)),
                label: format!("{} {}", limit.name, reading(limit.value, metric)),
            }),
            marks: Marks::new(marks, axis),
            hints: if is_scripted { Vec::new() } else { hints(lines, axis) },
            readings,
            value_ticks: self.value_ticks,
        })
    }
}

#[cfg(test)]
pub mod tests {
    use jobgauge_model::{Describes, Metric, Scope, Seconds, Series, text};
    use serde_json::Value;

    use super::*;
    use crate::chart::TimeAxis;

    /// Twelve hours of nodes that wobble around 10, except for an idle `n7`.
    pub fn timeline(nodes: usize) -> Timeline {
        let series = (0..nodes).map(|node| {
            let wobble = |step: usize| 10.0 + ((step * 7 + node * 13) % 10) as f32 / 10.0;
            let values = (0..720).map(|step| Some(if node == 7 { 0.0 } else { wobble(step) }));
            Series { host: text!("n{node}"), id: None, values: values.collect() }
        });
        Timeline {
            metric: Metric::CpuBusy,
            scope: Scope::Node,
            describes: Describes::Job,
            step: Seconds::MINUTE,
            series: series.collect(),
        }
    }

    pub fn whole() -> TimeAxis {
        TimeAxis::elapsed(None, Seconds::HOUR * 12.0)
    }

    /// What the pointer shows of a row at a time: the value, and whose it is.
    fn read(chart: &TimelineChart, row: usize, at: f64) -> (String, Value) {
        let readings: Value = serde_json::from_str(chart.readings.as_ref().unwrap()).unwrap();
        let row = &readings["rows"][row];
        let column =
            ((at - row["from"].as_f64().unwrap()) / row["step"].as_f64().unwrap()) as usize;
        let who = row["who"][column].as_u64().map(|at| &readings["names"][at as usize]);
        let value = row["values"].as_str().unwrap().split(',').nth(column).unwrap();
        (value.into(), who.unwrap_or(&row["name"]).clone())
    }

    #[test]
    fn a_thousand_nodes_cost_no_more_than_sixteen_and_the_odd_one_is_named() {
        let [some, many] = [16, 1000].map(|nodes| {
            TimelineChart::new(&timeline(nodes), &Setting::new(&whole())).unwrap().to_string()
        });
        assert!(many.len() < some.len() * 5 / 4, "{} against {}", many.len(), some.len());
        assert!(many.contains(">n7<") && many.contains("all 1,000 nodes"));
        assert_eq!(many.matches("hue-3").count(), 0, "no other node strays");
    }

    #[test]
    fn a_spike_of_one_sample_can_be_read_with_its_node() {
        let mut timeline = timeline(50);
        timeline.series[33].values[401] = Some(99.0);
        let chart = TimelineChart::new(&timeline, &Setting::new(&whole())).unwrap();
        assert_eq!(read(&chart, 0, 400.0 * 60.0), ("99".into(), "n33".into()));
        assert_eq!(read(&chart, 2, 400.0 * 60.0), ("0".into(), "n7".into()));

        let zoom = whole().zoomed(390 * 60 + 30, 410 * 60).unwrap();
        let chart = TimelineChart::new(&timeline, &Setting::new(&zoom)).unwrap();
        assert_eq!(read(&chart, 0, 400.0 * 60.0).0, "10.9");
        assert_eq!(read(&chart, 0, 401.0 * 60.0).0, "99");
    }

    #[test]
    fn the_hosts_of_a_finding_are_named_first() {
        let (axis, hosts) = (whole(), ["n3".into()]);
        let setting = Setting { hosts: &hosts, ..Setting::new(&axis) };
        let chart = TimelineChart::new(&timeline(16), &setting).unwrap();
        let legend: Vec<_> = chart.shapes.iter().filter_map(|one| one.legend.as_deref()).collect();
        assert_eq!(legend, ["all 16 nodes", "middle 80 %", "median", "n3", "n7"]);
    }

    #[test]
    fn metrics_with_different_steps_share_a_chart() {
        let allocated =
            Timeline { metric: Metric::CpuAllocated, step: Seconds::HOUR, ..timeline(1) };
        let chart = TimelineChart::together(&[&timeline(1), &allocated], &Setting::new(&whole()));
        assert_eq!(read(&chart.unwrap(), 1, 3600.0), ("10.7".into(), "Allocated cores".into()));
    }
}
