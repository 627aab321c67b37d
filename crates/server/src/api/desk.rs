//! The outbox, what came of it, and the audit log. For staff.

use axum::Json;
use axum::extract::{Path, Query, State};
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use super::desk_json::{AuditLog, EffectList, MessageInFull, Outbox};
use crate::desk::{AuditQuery, OutboxQuery, Staff, given, message_with_id, rows_wanted};
use crate::{App, Failure};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EffectsQuery {
    /// Only this user.
    user: Option<String>,
    /// From 1 to 1,000; 50 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

/// List the outbox
///
/// The messages that wait, were sent or were refused, the newest first. For staff.
#[utoipa::path(get, path = "/api/v1/outbox", tag = "desk", operation_id = "list_outbox",
    params(OutboxQuery), responses((status = 200, description = "A page of it", body = Outbox)))]
pub async fn outbox(
    State(app): State<App>,
    _: Staff,
    Query(query): Query<OutboxQuery>,
) -> Result<Json<Outbox>, Failure> {
    app.blocking(move |monitor| {
        let (rows, next) = query.page(monitor)?;
        Ok(Json(Outbox::new(&monitor.store.catalogue.backlog()?, rows, next)))
    })
    .await
}

/// Get one message
///
/// With its text and the jobs that it told of. For staff.
#[utoipa::path(get, path = "/api/v1/outbox/{message}", tag = "desk", operation_id = "get_message",
    params(("message" = i64, Path, description = "Its `id` in the outbox")),
    responses((status = 200, description = "The message", body = MessageInFull)))]
pub async fn message(
    State(app): State<App>,
    _: Staff,
    Path(id): Path<i64>,
) -> Result<Json<MessageInFull>, Failure> {
    app.blocking(move |monitor| {
        let (row, written, jobs) = message_with_id(monitor, id)?;
        Ok(Json(MessageInFull::new(row, written, jobs)))
    })
    .await
}

/// Waste before and after a mail
///
/// For each user who was sent a digest or a mail by hand, the latest first. For staff.
#[utoipa::path(get, path = "/api/v1/effects", tag = "desk", operation_id = "list_effects",
    params(EffectsQuery), responses((status = 200, description = "The users", body = EffectList)))]
pub async fn effects(
    State(app): State<App>,
    Staff(visitor): Staff,
    Query(query): Query<EffectsQuery>,
) -> Result<Json<EffectList>, Failure> {
    app.blocking(move |monitor| {
        let (sight, most) = (visitor.principal.sight(), rows_wanted(query.limit)?);
        let effects = monitor.effects(&sight, given(&query.user), most, Timestamp::now())?;
        Ok(Json(EffectList::new(&effects)))
    })
    .await
}

/// Read the audit log
///
/// The newest first. For staff.
#[utoipa::path(get, path = "/api/v1/audit", tag = "desk", operation_id = "list_audit",
    params(AuditQuery), responses((status = 200, description = "A page of it", body = AuditLog)))]
pub async fn audit(
    State(app): State<App>,
    _: Staff,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditLog>, Failure> {
    app.blocking(move |monitor| {
        query.page(monitor).map(|(rows, next)| Json(AuditLog::new(rows, next)))
    })
    .await
}
