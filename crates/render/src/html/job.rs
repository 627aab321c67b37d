//! All that is shown of one job, in a file or on a served page.

use askama::Template;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Finding, Job, Report, Resources, Seconds, State, Timeline, count};

use super::NodeLink;
use super::charted_job::{ChartedJob, span};
use super::charts::Charts;
use super::choices::{Choices, Controls};
use super::hardware::Hardware;
use super::placement::PlacementView;
use super::programs::Programs;
use super::statistics::Statistics;
use super::verdict::{Tone, VerdictView, state_tone};
use crate::chart::TimeAxis;
use crate::wording;

const LONGEST_HOST_LIST: usize = 60;

#[derive(Template)]
#[template(path = "page/job.html")]
pub struct JobView<'a> {
    pub title: String,
    pub outcome: String,
    pub tone: Tone,
    pub byline: String,
    prefix: String,
    verdict: VerdictView<'a>,
    record: Vec<(&'static str, String)>,
    charts: Option<Charts>,
    /// It has timelines, but the page has no room for them.
    lacks_charts: bool,
    hardware: Option<Hardware>,
    placement: Option<PlacementView<'a>>,
    statistics: Option<Statistics>,
    programs: Option<Programs<'a>>,
}

/// What a served page has, and a file has not.
pub struct Served<'a> {
    pub controls: Controls<'a>,
    pub zone: &'a TimeZone,
    /// The timelines of the zoom at their full resolution, beginning at the job's start.
    pub closer: &'a [Timeline],
    pub node_link: Option<NodeLink<'a>>,
    /// A rule's manual, by its id.
    pub manual: &'a dyn Fn(&str) -> Option<&'static str>,
    /// Markup for the foot of a finding. May be empty.
    pub foot: &'a dyn Fn(&Finding) -> String,
}

impl<'a> JobView<'a> {
    pub fn served(report: &'a Report, served: &Served) -> Self {
        Self::new(report, Some(served), String::new(), true)
    }

    /// `prefix` begins its ids.
    pub(super) fn in_file(report: &'a Report, prefix: String, with_charts: bool) -> Self {
        Self::new(report, None, prefix, with_charts)
    }

    fn new(report: &'a Report, served: Option<&Served>, prefix: String, with_charts: bool) -> Self {
        let (evidence, job) = (report.evidence, &report.evidence.job);
        let place = [&job.user, &job.cluster].into_iter().flatten().map(ToString::to_string);
        let byline = place.chain([wording::allocation(job)]).filter(|part| !part.is_empty());
        let closer = served.map_or(&[][..], |served| served.closer);
        let series = ChartedJob { report, closer, prefix: &prefix };
        let charts = with_charts.then(|| charts(&series, served)).flatten();
        let zone = served.map_or(TimeZone::UTC, |served| served.zone.clone());
        Self {
            title: wording::title(job),
            outcome: wording::outcome(job),
            tone: state_tone(job.state),
            byline: byline.collect::<Vec<_>>().join(" · "),
            verdict: VerdictView::new(report, charts.is_some(), &prefix, served),
            record: record(report, &zone),
            charts,
            lacks_charts: !with_charts && !evidence.timelines.is_empty(),
            hardware: with_charts.then(|| Hardware::new(report, span(evidence))).flatten(),
            placement: with_charts.then(|| PlacementView::new(report)).flatten(),
            statistics: Statistics::new(&series, served.and_then(|served| served.node_link)),
            programs: Programs::new(evidence),
            prefix,
        }
    }

    pub fn has_charts(&self) -> bool {
        self.charts.is_some()
    }

    /// The ids and titles of those after the verdict.
    pub fn sections(&self) -> Vec<(&'static str, &'static str)> {
        let sections = [
            (!self.record.is_empty()).then_some(("resources", "Resources")),
            self.charts.as_ref().and(Some(("over-time", "Over time"))),
            self.hardware.as_ref().and(Some(("hardware", "Hardware"))),
            self.placement.as_ref().and(Some(("placement", "Placement"))),
            self.statistics.as_ref().and(Some(("statistics", "Statistics"))),
            self.programs.as_ref().and(Some(("programs", "Programs"))),
        ];
        sections.into_iter().flatten().collect()
    }
}

fn charts(series: &ChartedJob, served: Option<&Served>) -> Option<Charts> {
    let evidence = series.report.evidence;
    let Some(Served { controls, zone, .. }) = served else {
        return Charts::new(series, &TimeAxis::elapsed(None, span(evidence)), None, series.prefix);
    };
    let origin = evidence.job.start.map(|start| start.to_zoned_datetime((*zone).clone()));
    let whole = TimeAxis::elapsed(origin, span(evidence));
    let zoomed = controls.choices.zoom.and_then(|(from, to)| whole.zoomed(from, to));
    // A zoom that takes in the whole run, or none of it, is no zoom.
    let zoom = zoomed.as_ref().and(controls.choices.zoom);
    let choices = Choices { zoom, ..controls.choices.clone() };
    let controls = Controls { choices: &choices, link: controls.link };
    Charts::new(series, &zoomed.unwrap_or(whole), Some(controls), series.prefix)
}

/// What is known of the job beyond its gauges.
fn record(report: &Report, zone: &TimeZone) -> Vec<(&'static str, String)> {
    let (job, node) = (&report.evidence.job, report.evidence.node.as_deref());
    let time =
        |at: Timestamp| at.to_zoned_datetime(zone.clone()).strftime("%F %H:%M %Z").to_string();
    let text = |text: &Option<_>| text.as_ref().map(ToString::to_string);
    let waited = job.submit.zip(job.start).and_then(|(from, to)| Seconds::between(from, to));
    let exclusive = job.request.exclusive.map(|own| if own { "yes" } else { "no" }.into());
    let given = Resources { gpus: job.allocated.gpus.filter(|gpus| *gpus > 0), ..job.allocated };
    let entries = [
        (
            if job.has_run() { "Allocation" } else { "Request" },
            Some(wording::resources(&given)).filter(|text| !text.is_empty()),
        ),
        (
            "Occupied",
            job.core_hours().filter(|hours| *hours > 0.0).map(|h| wording::hours(h, "core")),
        ),
        ("Project", text(&job.project)),
        ("Partition", text(&job.partition)),
        ("Submitted", job.submit.filter(|_| job.start.is_none()).map(time)),
        ("Waited", waited.map(|waited| waited.to_string())),
        ("Started", job.start.map(time)),
        ("Ended", job.end.map(time)),
        ("Exit code", job.ending.exit_code.map(|code| code.to_string())),
        ("Signal", job.ending.signal.map(|signal| signal.to_string())),
        ("Hosts", hosts(job)),
        ("Whole nodes reserved", exclusive),
        ("Processor", node.and_then(|node| text(&node.processor))),
    ];
    let known = entries.into_iter().filter_map(|(label, value)| Some((label, value?)));
    let mut usage = wording::other_usage(report);
    // Why it waits has a place of its own.
    usage.retain(|_| job.state != State::Pending);
    known.chain(usage).collect()
}

fn hosts(job: &Job) -> Option<String> {
    let hosts = job.hosts.as_ref()?;
    let written = hosts.to_string();
    if written.len() <= LONGEST_HOST_LIST || hosts.count() == 1 {
        return Some(written);
    }
    Some(format!("{} and {}", hosts.names().next()?, count(hosts.count() - 1, "other")))
}
