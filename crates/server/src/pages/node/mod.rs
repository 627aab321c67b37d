//! One node: its state, its agent, and its metrics with its jobs marked.

mod facts;
mod series;

use askama::Template;
use axum::Router;
use axum::extract::{Path, RawQuery, State};
use axum::response::Html;
use axum::routing::get;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Seconds, short_host};
use jobgauge_monitor::Monitor;
use jobgauge_render::chart::TimeAxis;
use jobgauge_render::html::{Charts, Choices, Controls};
use jobgauge_store::{Principal, Selection, Subject};

use super::clock::Clock;
use super::cluster::nodes::state_name;
use super::login_nodes::Processes;
use super::stay::{Stay, Stays};
use super::view::View;
use super::{Section, Shell};
use crate::login_nodes::Watched;
use crate::{App, Failure, Visitor};
use facts::Facts;
use series::NodeSeries;

/// How far back the charts can reach, in the URL and in seconds.
const SPANS: [(&str, i64); 6] = [
    ("10m", 600),
    ("1h", 3600),
    ("6h", 6 * 3600),
    ("24h", 86_400),
    ("7d", 7 * 86_400),
    ("30d", LONGEST_SPAN),
];
const USUAL_SPAN: &str = "1h";
const LONGEST_SPAN: i64 = 30 * 86_400;
const MOST_JOBS: usize = 200;

pub fn routes() -> Router<App> {
    Router::new().route("/nodes/{cluster}/{host}", get(show))
}

#[derive(Template)]
#[template(path = "node.html")]
struct NodePage<'a> {
    shell: Shell,
    clock: Clock,
    node: Subject<'a>,
    view: &'a View,
    facts: Facts,
    stretch: String,
    charts: Option<Charts>,
    /// When it was last measured, if the charts' time has nothing.
    latest: Option<Timestamp>,
    jobs: Stays,
    login: Option<Processes>,
}

async fn show(
    State(app): State<App>,
    visitor: Visitor,
    Path((cluster, host)): Path<(String, String)>,
    RawQuery(query): RawQuery,
) -> Result<Html<String>, Failure> {
    if !visitor.principal.is_staff() {
        let cause = "a node's page shows everybody's jobs, so it is for support staff only";
        return Err(Failure::forbidden(cause));
    }
    let (view, host) = (View::parse(query.as_deref(), "span")?, short_host(&host).to_owned());
    Shell::around(
        &app,
        visitor,
        Section::Clusters,
        host.clone(),
        move |monitor, principal, shell| {
            let node = Subject { cluster: &cluster, host: &host, job: None };
            Ok(Html(NodePage::new(monitor, principal, shell, node, &view)?.render()?))
        },
    )
    .await
}

impl<'a> NodePage<'a> {
    fn new(
        monitor: &Monitor,
        principal: &Principal,
        shell: Shell,
        node: Subject<'a>,
        view: &'a View,
    ) -> Result<Self, Failure> {
        let (Subject { cluster, host, .. }, clock) = (node, Clock::of(monitor));
        let (catalogue, samples) = (&monitor.store.catalogue, &monitor.store.samples);
        let (from, to) = stretch(view, clock.now)?;
        let status = catalogue.nodes(cluster)?.into_iter().find(|node| node.host == host);
        let status = status
            .ok_or_else(|| Failure::not_found(format!("cluster {cluster} has no node {host}")))?;
        let latest = samples.latest(node, &Selection::default())?;
        let agent = latest.map(|at| samples.node_snapshot(cluster, host, at)).transpose()?;
        let facts = Facts { status, agent: agent.flatten() };

        let runs = catalogue.runs_on(&principal.sight(), cluster, host, (from, to), MOST_JOBS)?;
        let rows: Vec<_> =
            runs.into_iter().filter_map(|run| Stay::new(run, &shell.links, &clock)).collect();
        let series = NodeSeries::read(monitor, node, (from, to), &facts, &rows)?;
        let span = Seconds(to.duration_since(from).as_secs_f64());
        let axis = TimeAxis::clock(from.to_zoned_datetime(clock.zone.clone()), span);
        let link =
            |choices: &Choices| shell.links.node(cluster, host) + &view.with(choices).to_string();
        let controls = Controls { choices: &view.choices, link: &link };
        let login = facts.agent.as_ref().and_then(|agent| Watched::new(cluster, agent, clock.now));
        Ok(Self {
            login: login.map(|node| Processes::new(node, &clock)),
            charts: Charts::new(&series, &axis, Some(controls), ""),
            stretch: axis.describe(),
            latest: latest.and_then(|at| Timestamp::from_millisecond(at).ok()),
            jobs: Stays { rows },
            shell,
            clock,
            node,
            view,
            facts,
        })
    }

    /// Each span's name and link, and whether it is the one shown.
    fn spans(&self) -> [(&'static str, String, bool); SPANS.len()] {
        SPANS.map(|(name, _)| {
            let mut view = self.view.with(&Choices { zoom: None, ..self.view.choices.clone() });
            view.value = Some(name.into());
            let is_chosen = self.view.value.as_deref().unwrap_or(USUAL_SPAN) == name;
            (name, self.link(&view), is_chosen && self.view.choices.zoom.is_none())
        })
    }

    fn link_to_day_before(&self, at: &Timestamp) -> String {
        let zoom = Some((at.as_second() - 86_400, at.as_second() + 1));
        self.link(&self.view.with(&Choices { zoom, ..Choices::default() }))
    }

    fn link(&self, view: &View) -> String {
        format!("{}{view}", self.shell.links.node(self.node.cluster, self.node.host))
    }
}

/// The zoom, or else the span up to now.
fn stretch(view: &View, now: Timestamp) -> Result<(Timestamp, Timestamp), Failure> {
    let name = view.value.as_deref().unwrap_or(USUAL_SPAN);
    let Some((_, span)) = SPANS.into_iter().find(|span| span.0 == name) else {
        let known = SPANS.map(|(name, _)| name).join(", ");
        return Err(Failure::bad_request(format!("parameter span: {name:?} is none of {known}")));
    };
    let (from, to) = view.choices.zoom.unwrap_or((now.as_second() - span, now.as_second()));
    if to - from > LONGEST_SPAN {
        return Err(Failure::bad_request("a node's charts show 30 days at most"));
    }
    let at = |seconds| Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds);
    Ok((at(from), at(to)))
}
