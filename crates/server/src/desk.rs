//! Who may ask the support desk, and for which rows, on the pages and in the API alike.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::stored_message;
use jobgauge_notify::Message;
use jobgauge_store::{AuditEntry, Outgoing, OutgoingState};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{App, Failure, Visitor};

const USUAL_ROWS: usize = 50;
const MOST_ROWS: usize = 1000;

/// A visitor with the role support or admin.
pub struct Staff(pub Visitor);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OutboxQuery {
    /// Only this user's messages.
    pub user: Option<String>,
    /// `waiting`, `sent` or `refused`.
    pub state: Option<String>,
    /// The `next` of the page before.
    after: Option<i64>,
    /// From 1 to 1,000; 50 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// The `next` of the page before.
    after: Option<i64>,
    /// From 1 to 1,000; 50 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

impl FromRequestParts<App> for Staff {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Failure> {
        match Visitor::from_request_parts(head, app).await? {
            visitor if visitor.principal.is_staff() => Ok(Self(visitor)),
            _ => Err(Failure::forbidden("the desk is for the roles support and admin")),
        }
    }
}

impl OutboxQuery {
    /// The rows, and where the next page begins.
    pub fn page(&self, monitor: &Monitor) -> Result<(Vec<Outgoing>, Option<i64>), Failure> {
        let unknown = || Failure::bad_request("parameter state is waiting, sent or refused");
        let state = given(&self.state).map(|id| OutgoingState::from_id(id).ok_or_else(unknown));
        let (user, most) = (given(&self.user), rows_wanted(self.limit)?);
        let rows =
            monitor.store.catalogue.outbox(user, state.transpose()?, self.after, most + 1)?;
        Ok(cut(rows, most, |row| row.id))
    }
}

/// A form sends the fields that were left empty too.
pub fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().filter(|value| !value.is_empty())
}

impl AuditQuery {
    pub fn page(&self, monitor: &Monitor) -> Result<(Vec<AuditEntry>, Option<i64>), Failure> {
        let most = rows_wanted(self.limit)?;
        Ok(cut(monitor.store.catalogue.audit_log(self.after, most + 1)?, most, |row| row.id))
    }
}

/// With its text, unless a later jobgauge wrote that, and its jobs' keys.
pub fn message_with_id(
    monitor: &Monitor,
    id: i64,
) -> Result<(Outgoing, Option<Message>, Vec<String>), Failure> {
    let catalogue = &monitor.store.catalogue;
    let found = catalogue.outgoing(id)?;
    let (row, body) = found.ok_or_else(|| Failure::not_found("there is no such message"))?;
    let jobs = catalogue.jobs_in(&row.letter, MOST_ROWS)?;
    Ok((row, stored_message(&body).ok(), jobs))
}

pub fn rows_wanted(limit: Option<usize>) -> Result<usize, Failure> {
    match limit.unwrap_or(USUAL_ROWS) {
        rows @ 1..=MOST_ROWS => Ok(rows),
        _ => Err(Failure::bad_request(format!("parameter limit is from 1 to {MOST_ROWS}"))),
    }
}

fn cut<T>(mut rows: Vec<T>, most: usize, id: fn(&T) -> i64) -> (Vec<T>, Option<i64>) {
    let has_more = rows.len() > most;
    rows.truncate(most);
    let next = rows.last().filter(|_| has_more).map(id);
    (rows, next)
}
