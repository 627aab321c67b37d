//! The ranking by waste, as JSON.

use axum::Json;
use axum::extract::{RawQuery, State};
use jobgauge_model::Waste;
use jobgauge_store::CauseWaste;
use serde::Serialize;
use utoipa::ToSchema;

use crate::pages::links::Links;
use crate::query::Terms;
use crate::ranking::{PARAMETERS, Ranked, Ranking, Row};
use crate::{App, Failure, Visitor};

/// Who wastes most
///
/// For support staff and administrators. It counts the waste that errors and warnings explain, once
/// for each job, by the site's day on which the job ended.
#[utoipa::path(get, path = "/api/v1/ranking", tag = "jobs", operation_id = "rank_by_waste",
    params(
        ("of" = Option<String>, Query, description = "users (the default), projects or running."),
        ("by" = Option<String>, Query, description = "core_hours (the default), gpu_hours or gib_hours."),
        ("cause" = Option<String>, Query, description = "Only this rule's waste, or dismissed."),
        ("cluster" = Option<String>, Query, description = "Only this cluster's jobs."),
        ("days" = Option<String>, Query, description = "How many days, up to the last one; or all. The default is 30."),
        ("from" = Option<String>, Query, description = "The first day, such as 2026-03-01."),
        ("to" = Option<String>, Query, description = "The last day, which is included."),
        ("limit" = Option<u32>, Query, description = "The most rows. The default is all.")),
    responses((status = 200, description = "The most wasteful first", body = WasteRanking)))]
pub async fn show(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Json<WasteRanking>, Failure> {
    let terms =
        Terms::of_page(&query.unwrap_or_default(), &PARAMETERS).map_err(Failure::bad_request)?;
    let links = app.links();
    app.blocking(move |monitor| {
        let ranking = Ranking::read(monitor, &visitor.principal, &terms)?;
        let rows = ranking.shown(usize::MAX).iter();
        let [from, to] =
            ranking.period.dates().map(|day| (ranking.of != Ranked::Running).then_some(day));
        Ok(Json(WasteRanking {
            schema: 1,
            of: ranking.of.id(),
            by: ranking.by.id(),
            from,
            to,
            rows: rows.map(|row| RankedRow::new(row, &ranking, &links)).collect(),
            causes: ranking.causes.iter().map(WasteOfCause::from).collect(),
        }))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct WasteRanking {
    schema: u32,
    of: &'static str,
    by: &'static str,
    /// The first day. Null for running jobs, as is the last.
    from: Option<String>,
    to: Option<String>,
    rows: Vec<RankedRow>,
    /// Of everybody, with the causes that are not ranked. They add up to the jobs' waste.
    causes: Vec<WasteOfCause>,
}

#[derive(Serialize, ToSchema)]
struct RankedRow {
    /// The user's or the project's name, or the running job's key.
    key: Option<String>,
    /// A running job's.
    user: Option<String>,
    /// Those with a finding that counts.
    jobs: u64,
    /// Allocated to all of its jobs.
    core_hours: Option<f64>,
    gpu_hours: Option<f64>,
    waste: WastedHours,
    causes: Vec<WasteOfCause>,
    /// The path of the page with just these jobs.
    link: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct WasteOfCause {
    /// A rule's id, `dismissed` or `no-finding`.
    cause: String,
    jobs: u64,
    waste: WastedHours,
}

/// Null where none was found.
#[derive(Serialize, ToSchema)]
struct WastedHours {
    core_hours: Option<f64>,
    gpu_hours: Option<f64>,
    gib_hours: Option<f64>,
}

impl RankedRow {
    fn new(row: &Row, ranking: &Ranking, links: &Links) -> Self {
        let (job, [core_hours, gpu_hours]) = (row.running.as_ref(), row.allocated().map(rounded));
        let key = job.map(|job| format!("{}/{}/{}", job.cluster, job.job_id, job.key_second));
        let page = job.map(|job| links.run(&job.cluster, &job.job_id, job.key_second));
        Self {
            key: key.or_else(|| row.name.as_deref().map(Into::into)),
            user: job.and_then(|job| job.user.as_deref()).map(Into::into),
            jobs: row.jobs,
            core_hours,
            gpu_hours,
            waste: row.waste.into(),
            causes: row.causes.iter().map(WasteOfCause::from).collect(),
            link: page.or_else(|| ranking.filters_of(row, None).map(|terms| links.jobs(&terms))),
        }
    }
}

impl From<&CauseWaste> for WasteOfCause {
    fn from(sum: &CauseWaste) -> Self {
        Self { cause: sum.cause.to_string(), jobs: sum.findings, waste: sum.waste.into() }
    }
}

impl From<Waste> for WastedHours {
    fn from(waste: Waste) -> Self {
        let [core_hours, gpu_hours, gib_hours] =
            [waste.core_hours, waste.gpu_hours, waste.gib_hours].map(rounded);
        Self { core_hours, gpu_hours, gib_hours }
    }
}

/// To a millionth, as a job's figures are.
fn rounded(hours: Option<f64>) -> Option<f64> {
    hours.map(|hours| (hours * 1e6).round() / 1e6)
}
