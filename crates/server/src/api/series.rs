//! The series of a job or a node.

use axum::extract::{Path, State};
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use jobgauge_model::{Channel, Describes, Millis, Scope, Track, short_host};
use jobgauge_monitor::Monitor;
use jobgauge_store::{Selection, Subject};
use serde::{Serialize, Serializer};
use utoipa::{IntoParams, ToSchema};

use crate::runs::find_run;
use crate::{App, Failure, Visitor};

const MOST_POINTS_A_SERIES: usize = 1000;
const MOST_SERIES: usize = 100_000;
const MOST_POINTS: usize = 20_000_000;
/// Samples in a day.
const LITTLE: usize = 1000;
const DAY: Millis = 86_400_000;

/// A job's series
///
/// Its own where an agent measured them, and otherwise its nodes', over the whole run by default.
#[utoipa::path(get, path = "/api/v1/jobs/{cluster}/{id}/series", tag = "series",
    params(("cluster" = String, Path), ("id" = String, Path), SeriesQuery,
        ("start" = Option<String>, Query,
            description = "The last part of a run's key, for another than the latest.")),
    responses((status = 200, description = "Those selected", body = SeriesList)))]
pub async fn of_job(
    State(app): State<App>,
    visitor: Visitor,
    Path((cluster, id)): Path<(String, String)>,
    uri: Uri,
) -> Result<Response, Failure> {
    let mut terms = terms(&uri)?;
    let start = terms.extract_if(.., |(name, _)| name == "start").last().map(|(_, start)| start);
    let selection = SeriesQuery::of(terms)?.into_selection();
    app.blocking(move |monitor| {
        let run = find_run(monitor, &visitor, (&cluster, &id), start.as_deref())?;
        answer(monitor.job_series(&run, &selection, Timestamp::now())?.tracks)
    })
    .await
}

/// A node's series
///
/// For support staff and administrators. Without `from`, its latest day of data, however old.
#[utoipa::path(get, path = "/api/v1/nodes/{cluster}/{host}/series", tag = "series",
    params(("cluster" = String, Path), ("host" = String, Path), SeriesQuery),
    responses((status = 200, description = "Those selected", body = SeriesList)))]
pub async fn of_node(
    State(app): State<App>,
    visitor: Visitor,
    Path((cluster, host)): Path<(String, String)>,
    uri: Uri,
) -> Result<Response, Failure> {
    if !visitor.principal.is_staff() {
        return Err(Failure::forbidden("a node's series are for the roles support and admin"));
    }
    let selection = SeriesQuery::of(terms(&uri)?)?.into_selection();
    app.blocking(move |monitor| {
        let node = Subject { cluster: &cluster, host: short_host(&host), job: None };
        let tracks = node_tracks(monitor, node, selection)?;
        let listed = || monitor.store.catalogue.clusters_with(node.host);
        if tracks.is_empty() && !listed()?.iter().any(|known| known == node.cluster) {
            return Err(Failure::not_found(format!("cluster {cluster} has no node {host}")));
        }
        answer(tracks)
    })
    .await
}

/// With no `from`, the latest day of data; and the month before, where that day has little.
fn node_tracks(
    monitor: &Monitor,
    node: Subject,
    selection: Selection,
) -> Result<Vec<Track>, Failure> {
    let since = |from| {
        monitor.node_series(node.cluster, node.host, &Selection { from, ..selection.clone() })
    };
    if selection.from.is_some() {
        return Ok(since(selection.from)?);
    }
    // Of any scope, since cores and sockets may have to be worked out.
    let named = Selection { scopes: Vec::new(), ..selection.clone() };
    let Some(latest) = monitor.store.samples.latest(node, &named)? else { return Ok(Vec::new()) };
    let last = latest.min(selection.to.unwrap_or(Timestamp::now().as_millisecond()));
    let mut tracks = since(Some(last - DAY))?;
    if tracks.iter().map(|track| track.points().count()).sum::<usize>() < LITTLE {
        for longer in since(Some(last - 31 * DAY)).unwrap_or_default() {
            match tracks.iter_mut().find(|track| track.channel == longer.channel) {
                Some(track) if track.step == longer.step || track.values.len() == 1 => {
                    *track = longer
                }
                Some(_) => {}
                None => tracks.push(longer),
            }
        }
        tracks.sort_by(|a, b| a.channel.name.cmp(&b.channel.name));
    }
    Ok(tracks)
}

#[derive(Default, IntoParams)]
#[into_params(parameter_in = Query)]
struct SeriesQuery {
    /// Metrics, under the names that they were written with.
    #[param(required = false)]
    metric: Vec<String>,
    /// node, socket, memoryDomain, core, hwthread or accelerator.
    #[param(required = false, value_type = Vec<String>)]
    scope: Vec<Scope>,
    /// The first instant, in Unix seconds.
    #[param(value_type = Option<f64>)]
    from: Option<Millis>,
    /// The last instant, in Unix seconds.
    #[param(value_type = Option<f64>)]
    to: Option<Millis>,
}

impl SeriesQuery {
    fn of(terms: Vec<(String, String)>) -> Result<Self, Failure> {
        let mut query = Self::default();
        for (name, value) in terms {
            let bad = |cause: &str| Failure::bad_request(format!("parameter {name:.40}: {cause}"));
            let no_time = || bad("it is not a time in Unix seconds, from 0 to the year 9999");
            let no_scope =
                || bad(&format!("it is none of {}", Scope::ALL.map(Scope::id).join(", ")));
            match name.as_str() {
                "metric" => query.metric.push(value),
                "scope" => query.scope.push(Scope::from_id(&value).ok_or_else(no_scope)?),
                "from" => query.from = Some(instant(&value).ok_or_else(no_time)?),
                "to" => query.to = Some(instant(&value).ok_or_else(no_time)?),
                _ => return Err(bad("it is none of metric, scope, from and to")),
            }
        }
        if query.from.zip(query.to).is_some_and(|(from, to)| from > to) {
            return Err(Failure::bad_request("parameter from: it is later than to"));
        }
        Ok(query)
    }

    fn into_selection(self) -> Selection {
        let names = self.metric.into_iter().map(Into::into).collect();
        Selection { names, scopes: self.scope, from: self.from, to: self.to }
    }
}

/// Those with a value.
fn terms(uri: &Uri) -> Result<Vec<(String, String)>, Failure> {
    let terms: Vec<(String, String)> =
        serde_html_form::from_str(uri.query().unwrap_or_default())
            .map_err(|cause| Failure::bad_request(format!("the query: {cause}")))?;
    Ok(terms.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

fn instant(seconds: &str) -> Option<Millis> {
    let millis = (seconds.parse::<f64>().ok()? * 1000.0).round();
    (0.0..=Timestamp::MAX.as_millisecond() as f64).contains(&millis).then_some(millis as Millis)
}

#[derive(Serialize, ToSchema)]
struct SeriesList<'a> {
    schema: u32,
    series: Vec<Series<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Series<'a> {
    host: &'a str,
    metric: &'a str,
    scope: &'static str,
    /// The socket, core, hardware thread or GPU.
    id: Option<&'a str>,
    /// The device or whatever else its other tags named, such as `device=sda`.
    part: Option<&'a str>,
    /// As written.
    unit: Option<&'a str>,
    /// `job`, or `shared-node` for figures of the whole node.
    #[schema(value_type = String)]
    describes: Describes,
    /// The time of the first value, in Unix seconds.
    #[serde(serialize_with = "as_seconds")]
    #[schema(value_type = f64)]
    start: Millis,
    #[serde(serialize_with = "as_seconds")]
    #[schema(value_type = f64)]
    step_s: Millis,
    /// Null is a gap. Past 1,000 points, each is the mean of several.
    #[schema(value_type = Vec<Option<f64>>)]
    values: &'a [Option<f64>],
}

impl<'a> From<&'a Track> for Series<'a> {
    fn from(track: &'a Track) -> Self {
        let Channel { name, unit, scope, id, part } = &track.channel;
        Self {
            host: &track.host,
            metric: name,
            scope: scope.id(),
            id: id.as_deref(),
            part: part.as_deref(),
            unit: Some(unit.as_str()).filter(|unit| !unit.is_empty()),
            describes: track.describes,
            start: track.start,
            step_s: track.step,
            values: &track.values,
        }
    }
}

fn answer(tracks: Vec<Track>) -> Result<Response, Failure> {
    let tracks: Vec<_> = tracks.into_iter().map(|it| it.reduced(MOST_POINTS_A_SERIES)).collect();
    let points: usize = tracks.iter().map(|track| track.values.len()).sum();
    if tracks.len() > MOST_SERIES || points > MOST_POINTS {
        return Err(Failure::bad_request(format!(
            "{} series with {points} points are selected, and an answer has at most \
             {MOST_SERIES} with {MOST_POINTS}; give a metric or a scope",
            tracks.len()
        )));
    }
    let series = tracks.iter().map(Series::from).collect();
    Ok(axum::Json(SeriesList { schema: 1, series }).into_response())
}

/// Whole seconds stay integers, for readers that tell them from fractions.
fn as_seconds<S: Serializer>(millis: &Millis, to: S) -> Result<S::Ok, S::Error> {
    match millis % 1000 {
        0 => to.serialize_i64(millis / 1000),
        _ => to.serialize_f64(*millis as f64 / 1000.0),
    }
}
