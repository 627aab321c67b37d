//! The charts over time of a job or a node: a panel for each metric, and a heat map.

use askama::Template;
use jobgauge_model::{Metric, Scope, Text, Timeline};

use super::Capped;
use super::choices::{Controls, Switch};
use super::measured::{Measured, anchor, explain};
use super::verdict::Tone;
use crate::chart::{HeatMap, Limit, MOST_LINES, Mark, Setting, TimeAxis, TimelineChart, noun};

const MOST_SITE_METRICS: usize = 120;
/// What a request is made of. The other metrics explain these.
const MAIN_METRICS: [Metric; 4] =
    [Metric::CpuBusy, Metric::MemUsed, Metric::GpuBusy, Metric::GpuMemUsed];

/// What the charts are about.
pub trait Subject {
    fn timelines(&self) -> &[Timeline];

    /// The same series in more detail, where that is at hand for a zoom.
    fn closer<'a>(&'a self, timeline: &'a Timeline) -> &'a Timeline {
        timeline
    }

    fn limit(&self, timeline: &Timeline) -> Option<Limit>;

    fn marks(&self, metric: &Metric) -> Vec<Mark>;

    /// The hosts that findings about this metric point at, if there are such findings.
    fn concern(&self, _metric: &Metric) -> Option<Vec<Text>> {
        None
    }

    /// Whose figures they are.
    fn whose(&self, timeline: &Timeline) -> (Tone, &'static str);
}

#[derive(Template)]
#[template(path = "page/charts.html")]
pub struct Charts {
    /// Begins each id, so that a page can hold several jobs.
    prefix: String,
    is_scripted: bool,
    /// What is shown, and the link back to the whole.
    zoom: Option<(String, String)>,
    main: Vec<Panel>,
    map: Option<Panel>,
    others: Vec<Panel>,
    /// The metrics that get no chart, because it would be empty.
    always_zero: String,
    site_panels: Capped<Panel>,
}

#[derive(Template)]
#[template(path = "page/panel.html")]
struct Panel {
    id: String,
    title: String,
    meaning: String,
    whose: (Tone, &'static str),
    /// Its scopes or, for the heat map, its metrics.
    switches: Vec<Switch>,
    is_map: bool,
    /// As markup; `None` where a zoom leaves no value.
    chart: Option<String>,
}

struct Painter<'a> {
    subject: &'a dyn Subject,
    axis: &'a TimeAxis,
    controls: Option<Controls<'a>>,
    prefix: &'a str,
}

impl Charts {
    /// `None` if nothing was measured. Without controls, the charts need no script or server.
    pub fn new(
        subject: &dyn Subject,
        axis: &TimeAxis,
        controls: Option<Controls>,
        prefix: &str,
    ) -> Option<Self> {
        let all = Measured::all(subject.timelines());
        let painter = Painter { subject, axis, controls, prefix };
        let has_busy_cores = *all.first()?.metric == Metric::CpuBusy;
        let is_concern = |one: &Measured| subject.concern(one.metric).is_some();
        let (own, known): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.is_sites_own());
        let (zero, known): (Vec<_>, Vec<_>) =
            known.into_iter().partition(|one| one.is_dull() && !is_concern(one));
        let (main, others): (Vec<&Measured>, Vec<_>) = known.iter().partition(|one| {
            let stands_in = *one.metric == Metric::CpuLoad && !has_busy_cores;
            MAIN_METRICS.contains(one.metric) || stands_in || is_concern(one)
        });
        let panel = |one: &&Measured| painter.panel(one);
        let zero: Vec<_> = zero.iter().map(|one| one.metric.title()).collect();
        let zoomed = controls.filter(|controls| controls.choices.zoom.is_some());
        Some(Self {
            prefix: prefix.into(),
            is_scripted: controls.is_some(),
            zoom: zoomed.map(|controls| (axis.describe(), controls.link_to_whole())),
            main: main.iter().map(panel).collect(),
            map: painter.map(&known),
            others: others.iter().map(panel).collect(),
            always_zero: zero.join(" · "),
            site_panels: Capped::new(own.iter().map(panel), MOST_SITE_METRICS),
        })
    }
}

impl Painter<'_> {
    fn panel(&self, measured: &Measured) -> Panel {
        let (metric, timeline, usual) = (measured.metric, self.chosen(measured), measured.usual());
        let switch = |other: &&Timeline| {
            let scope = Some(other.scope).filter(|scope| *scope != usual.scope);
            Some(Switch {
                label: capitalised(noun(other.scope)),
                hint: explain(other.scope),
                link: self.controls?.link_to_scope(metric, scope),
                is_current: other.scope == timeline.scope,
            })
        };
        Panel {
            id: format!("{}{}", self.prefix, anchor(metric)),
            title: match metric {
                Metric::Other { name, unit } if !unit.is_empty() => format!("{name}, in {unit}"),
                _ => metric.title().into(),
            },
            meaning: meaning(timeline),
            whose: self.subject.whose(timeline),
            switches: measured.timelines.iter().filter_map(switch).collect(),
            is_map: false,
            chart: self.draw(timeline, TimelineChart::new),
        }
    }

    /// Of the metric that was chosen, or else of one that a finding is about, or else the first.
    fn map(&self, metrics: &[&Measured]) -> Option<Panel> {
        let crowded: Vec<_> = (metrics.iter())
            .filter_map(|one| {
                let finer =
                    one.timelines.iter().filter(|line| line.scope >= self.chosen(one).scope);
                finer.copied().find(|line| line.series.len() > MOST_LINES)
            })
            .collect();
        let wanted = self.controls.and_then(|controls| controls.choices.map.as_deref());
        let timeline = (crowded.iter().find(|line| Some(line.metric.id()) == wanted))
            .or_else(|| crowded.iter().find(|line| self.subject.concern(&line.metric).is_some()))
            .or(crowded.first())?;
        let switch = |other: &&Timeline| {
            Some(Switch {
                label: other.metric.title().into(),
                hint: "",
                link: self.controls?.link_to_map(&other.metric),
                is_current: other.metric == timeline.metric,
            })
        };
        let each = noun(timeline.scope);
        Some(Panel {
            id: format!("{}heat-map", self.prefix),
            title: format!("{}, {each} by {each}", timeline.metric.title()),
            meaning: format!(
                "{} A stronger colour means more, so a row that differs from the others stands out.",
                meaning(timeline)
            ),
            whose: self.subject.whose(timeline),
            switches: crowded.iter().filter_map(switch).collect(),
            is_map: true,
            chart: self.draw(timeline, HeatMap::new),
        })
    }

    fn chosen<'t>(&self, measured: &Measured<'t>) -> &'t Timeline {
        let scope = self.controls.and_then(|controls| controls.scope_of(measured.metric));
        scope.and_then(|scope| measured.at(scope)).unwrap_or(measured.usual())
    }

    fn draw<Chart: ToString>(
        &self,
        timeline: &Timeline,
        chart: fn(&Timeline, &Setting) -> Option<Chart>,
    ) -> Option<String> {
        let setting = Setting {
            axis: self.axis,
            limit: self.subject.limit(timeline),
            marks: &self.subject.marks(&timeline.metric),
            hosts: &self.subject.concern(&timeline.metric).unwrap_or_default(),
            is_scripted: self.controls.is_some(),
        };
        Some(chart(self.subject.closer(timeline), &setting)?.to_string())
    }
}

fn meaning(Timeline { metric, scope, .. }: &Timeline) -> String {
    match (metric, *scope) {
        (_, Scope::Node | Scope::Accelerator) => metric.meaning().into(),
        (Metric::CpuBusy, Scope::Core | Scope::Hwthread) => {
            format!("How busy each {} was, from 0 to 1. {}", noun(*scope), explain(*scope))
        }
        _ => format!("{} {}", metric.meaning(), explain(*scope)),
    }
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
