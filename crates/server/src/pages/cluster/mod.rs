//! The clusters: how much of each is allocated and really used, its nodes and its queue.

pub(super) mod nodes;
mod usage;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use jiff::SignedDuration;
use jobgauge_model::{Metric, NodeState, Seconds, State as JobState, count, decimal};
use jobgauge_monitor::{Monitor, timelines};
use jobgauge_render::chart::{Setting, TimeAxis, TimelineChart};
use jobgauge_store::{Cluster, Criteria, Listing, Page, Principal, Selection, Sort};
use serde::Deserialize;

use super::clock::Clock;
use super::list::row::{RowView, why_it_waits};
use super::{Section, Shell};
use crate::query::Terms;
use crate::{App, Failure, Visitor};
use nodes::Grid;
use usage::Usage;

/// How far back the charts may go: each span's name in the URL, its label and its hours.
const SPANS: [(&str, &str, i64); 4] =
    [("1h", "Hour", 1), ("24h", "Day", 24), ("7d", "Week", 7 * 24), ("30d", "Month", 30 * 24)];
const USUAL_SPAN: &str = "24h";
const MOST_WAITING: usize = 15;

pub fn routes() -> Router<App> {
    Router::new().route("/clusters", get(show_all)).route("/clusters/{cluster}", get(show_one))
}

#[derive(Template)]
#[template(path = "cluster/all.html")]
struct ClustersPage<'a> {
    shell: Shell,
    principal: &'a Principal,
    clusters: Vec<Usage>,
}

#[derive(Template)]
#[template(path = "cluster/one.html")]
struct ClusterPage<'a> {
    shell: Shell,
    clock: Clock,
    principal: &'a Principal,
    view: View,
    usage: &'a Usage,
    grid: Grid<'a>,
    cores_chart: Option<TimelineChart>,
    queue_chart: Option<TimelineChart>,
    queue: Page,
}

#[derive(Clone, Deserialize)]
struct View {
    span: Option<String>,
    /// Only the nodes in this state.
    state: Option<NodeState>,
}

async fn show_all(State(app): State<App>, visitor: Visitor) -> Result<Response, Failure> {
    let draw = |monitor: &Monitor, principal: &Principal, shell: Shell| {
        if let [only] = &shell.clusters[..] {
            return Ok(Redirect::to(&shell.links.cluster(&only.name)).into_response());
        }
        let usage = |cluster| Usage::read(monitor, principal, cluster, Clock::of(monitor).now);
        let clusters = shell.clusters.iter().map(usage).collect::<Result<_, _>>()?;
        Ok(Html(ClustersPage { shell, principal, clusters }.render()?).into_response())
    };
    Shell::around(&app, visitor, Section::Clusters, "Clusters", draw).await
}

async fn show_one(
    State(app): State<App>,
    visitor: Visitor,
    Path(name): Path<String>,
    Query(view): Query<View>,
) -> Result<Html<String>, Failure> {
    let span = SPANS.iter().find(|span| span.0 == view.span()).ok_or_else(|| {
        Failure::bad_request(format!(
            "parameter span: use one of {}",
            SPANS.map(|s| s.0).join(", ")
        ))
    })?;
    let title = name.clone();
    let draw = move |monitor: &Monitor, principal: &Principal, shell: Shell| {
        let cluster = shell.clusters.iter().find(|cluster| cluster.name == name);
        let cluster =
            cluster.ok_or_else(|| Failure::not_found(format!("there is no cluster {name:?}")))?;
        let clock = Clock::of(monitor);
        let usage = Usage::read(monitor, principal, cluster, clock.now)?;
        let [cores_chart, queue_chart] = charts(monitor, cluster, &clock, span.2)?;
        let criteria = Criteria {
            clusters: vec![cluster.name.clone()],
            states: vec![JobState::Pending],
            ..Criteria::default()
        };
        let sort = Sort { is_ascending: true, ..Sort::default() };
        let oldest =
            Listing { criteria, sort, limit: MOST_WAITING, after: None, folds_arrays: true };
        let queue = monitor.store.catalogue.list(&principal.sight(), &oldest)?;
        let grid =
            Grid::new(&usage, view.state, principal.is_staff().then_some(&shell.links), &clock);
        let usage = &usage;
        let page = ClusterPage {
            shell,
            clock,
            principal,
            view,
            usage,
            grid,
            cores_chart,
            queue_chart,
            queue,
        };
        Ok(Html(page.render()?))
    };
    Shell::around(&app, visitor, Section::Clusters, title, draw).await
}

/// Of the cores and, if there was one, of the queue.
fn charts(
    monitor: &Monitor,
    cluster: &Cluster,
    clock: &Clock,
    hours: i64,
) -> Result<[Option<TimelineChart>; 2], Failure> {
    let (from, to) = (clock.now - SignedDuration::from_hours(hours), clock.now.as_millisecond());
    let selection =
        Selection { from: Some(from.as_millisecond()), to: Some(to), ..Selection::default() };
    let tracks = monitor.node_series(&cluster.name, "", &selection)?;
    // On a server's first day, the little that is known fills the chart.
    let Some(first) = tracks.iter().map(|track| track.start).min() else { return Ok([None, None]) };
    let start =
        jiff::Timestamp::from_millisecond(first.min(to - 600_000)).map_err(Failure::internal)?;
    let timelines = timelines(&tracks, start.as_millisecond());
    let span = Seconds::between(start, clock.now).unwrap_or_default();
    let axis = TimeAxis::clock(start.to_zoned_datetime(clock.zone.clone()), span);
    let chart = |metrics: &[Metric]| {
        let of = |metric: &Metric| timelines.iter().find(|timeline| timeline.metric == *metric);
        TimelineChart::together(
            &metrics.iter().filter_map(of).collect::<Vec<_>>(),
            &Setting::new(&axis),
        )
    };
    let has_waited = tracks.iter().any(|track| {
        track.channel.metric() == Metric::JobsPending && track.values.iter().any(|n| *n > Some(0.0))
    });
    Ok([
        chart(&[Metric::CpuBusy, Metric::CpuAllocated, Metric::CpuTotal]),
        chart(&[Metric::JobsPending]).filter(|_| has_waited),
    ])
}

impl View {
    fn span(&self) -> &str {
        self.span.as_deref().unwrap_or(USUAL_SPAN)
    }
}

impl ClusterPage<'_> {
    /// This page with another span or other nodes.
    fn link(&self, span: &str, state: Option<&NodeState>) -> String {
        let state = state.map(|state| format!("&state={}", state.id())).unwrap_or_default();
        format!("{}?span={span}{state}", self.shell.links.cluster(&self.usage.cluster.name))
    }

    /// What goes between a number of jobs and their state.
    fn whose(&self) -> &'static str {
        if self.principal.is_staff() { "" } else { "of yours " }
    }

    fn jobs(&self) -> Terms {
        Terms::default().with("cluster", &self.usage.cluster.name)
    }
}
