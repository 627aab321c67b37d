//! Service units, energy and balances.

use axum::Json;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use jobgauge_ledger::{By, Question};
use jobgauge_model::Text;
use jobgauge_render::csv;
use jobgauge_render::json::{Balances, Usage};
use jobgauge_site::{PeriodWords, ServedUsage};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;

use crate::download::csv_file;
use crate::{App, Failure, Visitor};

const MOST_NAMES: usize = 200;

/// Lists may be repeated, or have commas between their values.
#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// What each row stands for: user, project, cluster, partition, class, ownership, day, week,
    /// month, quarter or year.
    by: Vec<String>,
    /// Such as yesterday, last month, last 30 days, 2026 or 2026-03. The default is all time.
    period: Option<String>,
    /// From the day of this time on: 2026-03-01, RFC 3339, or 7d for 7 days ago.
    since: Option<String>,
    /// Before this time.
    until: Option<String>,
    user: Vec<String>,
    project: Vec<String>,
    cluster: Vec<String>,
    /// json, csv, or statement for jobgauge's own versioned format.
    format: Option<String>,
}

/// Service units and energy
///
/// What `usage --format json` prints, for the jobs that the caller may see, in whole days.
#[utoipa::path(get, path = "/api/v1/usage", tag = "usage", params(UsageQuery),
    responses((status = 200, description = "The usage, with its balances", body = Usage)))]
pub async fn usage(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let (now, query) = (Timestamp::now(), UsageQuery::parse(query)?);
    let question = query.question(&app, now)?;
    app.blocking(move |monitor| {
        let mut statement =
            monitor.store.catalogue.usage_for(&visitor.principal, &question, now)?;
        if query.format.as_deref() != Some("csv") {
            statement.quotas = crate::quotas::of(monitor, &visitor.principal, &question)?;
        }
        match query.format.as_deref() {
            None | Some("json") => Ok(Json(Usage::new(&statement, &[])).into_response()),
            Some("statement") => Ok(Json(ServedUsage::new(statement)).into_response()),
            Some("csv") => {
                let mut text = Vec::new();
                csv::write_usage(&mut text, &statement).map_err(Failure::internal)?;
                Ok(csv_file("usage", text))
            }
            Some(_) => Err(Failure::bad_request("parameter format: use json, csv or statement")),
        }
    })
    .await
}

/// Describes the answers that `format` chooses, beside the usual one.
pub fn add_formats(response: &mut Value) {
    let schema = &mut response["content"]["application/json"]["schema"];
    let statement = json!({ "type": "object", "required": ["version", "statement"] });
    *schema = json!({ "anyOf": [schema.take(), statement] });
    response["content"]["text/csv"] = json!({ "schema": { "type": "string" } });
}

/// Balances
///
/// Of the caller's projects, or of all for staff. `project`, `user`, `cluster` and the period
/// narrow them.
#[utoipa::path(get, path = "/api/v1/balances", tag = "usage", params(UsageQuery),
    responses((status = 200, description = "What is left of each grant", body = Balances)))]
pub async fn balances(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let now = Timestamp::now();
    let question = UsageQuery::parse(query)?.question(&app, now)?;
    app.blocking(move |monitor| {
        let all = monitor.store.catalogue.balances_for(&visitor.principal, &question, now)?;
        Ok(Json(Balances::new(&all)).into_response())
    })
    .await
}

impl UsageQuery {
    fn parse(query: Option<String>) -> Result<Self, Failure> {
        serde_html_form::from_str(&query.unwrap_or_default())
            .map_err(|error| Failure::bad_request(format!("parameters: {error}")))
    }

    fn question(&self, app: &App, now: Timestamp) -> Result<Question, Failure> {
        let [name, since, until] = [&self.period, &self.since, &self.until]
            .map(|words| words.as_deref().filter(|words| !words.is_empty()));
        let period = PeriodWords { name, since, until }.read(now, &app.monitor.config.zone);
        let known = |id: Text| {
            By::from_id(&id).ok_or_else(|| {
                let ids = By::ALL.map(By::id).join(", ");
                Failure::bad_request(format!("parameter by: {id:?} is none of {ids}"))
            })
        };
        let by = names("by", &self.by)?.into_iter().map(known).collect::<Result<Vec<_>, _>>()?;
        let question = Question {
            by: Vec::new(),
            period: period.map_err(Failure::bad_request)?,
            users: names("user", &self.user)?,
            projects: names("project", &self.project)?,
            clusters: names("cluster", &self.cluster)?,
        };
        Ok(question.by(&by))
    }
}

fn names(parameter: &str, values: &[String]) -> Result<Vec<Text>, Failure> {
    let names = values
        .iter()
        .flat_map(|value| crate::query::values_of(value))
        .filter(|name| !name.is_empty());
    let names: Vec<_> = names.map(Text::from).collect();
    if names.len() > MOST_NAMES {
        return Err(Failure::bad_request(format!(
            "parameter {parameter}: at most {MOST_NAMES} values"
        )));
    }
    Ok(names)
}
