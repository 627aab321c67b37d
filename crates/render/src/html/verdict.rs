//! The top of a job's page: its gauges, its findings and what was not checked.

use std::borrow::Cow;

use askama::Template;
use jobgauge_model::{
    Edit, Finding, Metric, Report, Resources, Safety, Severity, SiteWords, State, Timeline,
};

use super::job::Served;
use super::measured::anchor;
use super::waiting::Waiting;
use super::{Share, without_flags};
use crate::wording;

const MOST_TILES: usize = 4;

#[derive(Template)]
#[template(path = "page/verdict.html")]
pub struct VerdictView<'a> {
    prefix: String,
    is_scripted: bool,
    waiting: Option<Waiting<'a>>,
    limit: &'a str,
    next_step: &'a str,
    gauges: Vec<Tile>,
    all_clear: Option<(Tone, &'static str)>,
    findings: Vec<FindingView<'a>>,
    not_checked: Vec<(String, Cow<'static, str>)>,
}

/// A stylesheet class that colours an element.
pub type Tone = &'static str;

/// A headline figure, in a ring if it is a share.
#[derive(Template)]
#[template(path = "page/tile.html")]
pub struct Tile {
    pub label: &'static str,
    pub share: Option<Share>,
    pub detail: String,
    pub tone: Tone,
}

struct FindingView<'a> {
    finding: &'a Finding,
    summary: Cow<'a, str>,
    why: Cow<'a, str>,
    cost: String,
    facts: Vec<(&'a str, String)>,
    fix: FixView<'a>,
    needs_review: bool,
    seen: Option<String>,
    /// The id of the chart that shows it.
    chart: Option<String>,
    manual: Option<Cow<'static, str>>,
    foot: String,
}

/// A change as a diff of directives or, with no scheduler to spell them, in words.
#[derive(Template)]
#[template(path = "page/fix.html")]
pub struct FixView<'a> {
    edits: &'a [Edit],
    request: String,
    advice: Cow<'a, str>,
    site: Option<&'a SiteWords>,
}

impl<'a> VerdictView<'a> {
    pub fn new(
        report: &'a Report,
        has_charts: bool,
        prefix: &str,
        served: Option<&Served>,
    ) -> Self {
        let (job, verdict) = (&report.evidence.job, &report.verdict);
        let gauges = wording::gauges(report).into_iter().map(|gauge| Tile {
            label: gauge.label,
            share: gauge.share.map(Share::new),
            detail: gauge.detail,
            tone: if gauge.is_flagged { Severity::Warning.id() } else { "" },
        });
        let tone = if job.used.cpu.is_some() { "good" } else { "plain" };
        let waiting = Waiting::new(job);
        let is_clear = verdict.problems().next().is_none() && waiting.is_none();
        let timelines = if has_charts { &report.evidence.timelines[..] } else { &[] };
        let unchecked = if waiting.is_some() { &[] } else { &verdict.not_checked[..] };
        let not_checked = wording::not_checked(unchecked).into_iter();
        let diagnosis = verdict.diagnosis.as_deref();
        Self {
            prefix: prefix.into(),
            is_scripted: served.is_some(),
            waiting,
            limit: diagnosis.map_or("", |diagnosis| &diagnosis.summary),
            next_step: diagnosis.map_or("", |diagnosis| &diagnosis.next_step),
            gauges: gauges.chain(counter_tiles(report)).take(MOST_TILES).collect(),
            all_clear: is_clear.then(|| (tone, wording::all_clear(report))),
            findings: verdict
                .findings
                .iter()
                .map(|one| FindingView::new(one, timelines, served))
                .collect(),
            not_checked: not_checked.map(|(rules, why)| (rules, as_shown(why, served))).collect(),
        }
    }
}

impl<'a> FindingView<'a> {
    fn new(finding: &'a Finding, timelines: &[Timeline], served: Option<&Served>) -> Self {
        let (facts, fix) = (finding.facts.iter(), &finding.fix);
        let is_charted = |metric: &&Metric| timelines.iter().any(|line| line.metric == **metric);
        let words = |text: &'a str| as_shown(text, served);
        Self {
            finding,
            summary: words(&finding.summary),
            why: words(&finding.why),
            cost: wording::cost(finding),
            facts: facts
                .map(|fact| (&*fact.label, wording::quantity(fact.value, fact.unit)))
                .collect(),
            fix: FixView::new(&fix.edits, &fix.request, words(&fix.advice)).at_site(finding),
            manual: served.and_then(|served| (served.manual)(finding.rule)).map(without_flags),
            foot: served.map(|served| (served.foot)(finding)).unwrap_or_default(),
            needs_review: fix.safety == Safety::Review && !fix.request.is_empty(),
            seen: finding.place.as_deref().map(wording::when_and_where),
            chart: finding.place.as_ref().map(|place| &place.metric).filter(is_charted).map(anchor),
        }
    }
}

impl<'a> FixView<'a> {
    pub fn new(edits: &'a [Edit], request: &Resources, advice: Cow<'a, str>) -> Self {
        Self { edits, request: wording::resources(request), advice, site: None }
    }

    /// With the site's words on the finding's rule.
    pub fn at_site(self, finding: &'a Finding) -> Self {
        Self { site: finding.fix.site.as_deref(), ..self }
    }

    /// The directives to put into the script, a line each.
    fn new_lines(&self) -> String {
        self.edits.iter().filter_map(|edit| edit.new.as_deref()).collect::<Vec<_>>().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
            && self.request.is_empty()
            && self.advice.is_empty()
            && self.site.is_none()
    }
}

fn as_shown<'a>(text: &'a str, served: Option<&Served>) -> Cow<'a, str> {
    if served.is_some() { without_flags(text) } else { text.into() }
}

/// Where gauges are lacking, what the nodes' counters show takes their place.
fn counter_tiles(report: &Report) -> impl Iterator<Item = Tile> {
    let axes = report.verdict.footprint.iter().flat_map(|footprint| &footprint.axes);
    axes.rev().filter_map(|axis| {
        let label = match axis.metric {
            Metric::FlopsAny | Metric::FlopsDouble => "Computing",
            Metric::MemBandwidth => "Memory bandwidth",
            Metric::CpuLoad if report.evidence.job.used.cpu.is_none() => "CPU load",
            _ => return None,
        };
        let mean = wording::quantity(axis.mean?, axis.metric.unit());
        Some(Tile { label, share: None, detail: format!("{mean}, on an average node"), tone: "" })
    })
}

pub fn state_tone(state: State) -> Tone {
    match state {
        State::Completed => "good",
        State::Running => "note",
        _ if state.is_failure() => "error",
        _ => "plain",
    }
}
