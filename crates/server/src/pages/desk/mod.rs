//! The support desk: what was sent to whom, whether it helped, and the audit log. For staff.

mod effects;
mod mail;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use jiff::Timestamp;
use jobgauge_notify::Message;
use jobgauge_store::{Audit, AuditEntry, Backlog, Outgoing, OutgoingState};

pub use self::effects::Effects;
use super::clock::Clock;
use super::links::{Links, encoded};
use super::{Section, Shell};
use crate::desk::{AuditQuery, OutboxQuery, Staff, message_with_id};
use crate::{App, Failure};

const MOST_USERS: usize = 100;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/desk", get(outbox))
        .route("/desk/outbox/{message}", get(message))
        .route("/desk/outbox/{message}/retry", post(retry))
        .route("/desk/effects", get(effects))
        .route("/desk/audit", get(audit))
        .route("/desk/mail", get(mail::show).post(mail::submit))
}

#[derive(Template)]
#[template(path = "desk/outbox.html")]
struct OutboxPage {
    shell: Shell,
    clock: Clock,
    is_on: bool,
    backlog: Backlog,
    query: OutboxQuery,
    rows: Vec<Outgoing>,
    next: Option<i64>,
}

#[derive(Template)]
#[template(path = "desk/message.html")]
struct MessagePage {
    shell: Shell,
    clock: Clock,
    row: Outgoing,
    written: Option<Message>,
    jobs: Vec<String>,
}

#[derive(Template)]
#[template(path = "desk/effects.html")]
struct EffectsPage {
    shell: Shell,
    effects: Effects,
}

#[derive(Template)]
#[template(path = "desk/audit.html")]
struct AuditPage {
    shell: Shell,
    clock: Clock,
    rows: Vec<AuditEntry>,
    next: Option<i64>,
}

async fn outbox(
    State(app): State<App>,
    Staff(visitor): Staff,
    Query(query): Query<OutboxQuery>,
) -> Result<Html<String>, Failure> {
    Shell::around(&app, visitor, Section::Desk, "Outbox", move |monitor, _, shell| {
        let ((rows, next), clock) = (query.page(monitor)?, Clock::of(monitor));
        let (backlog, is_on) = (monitor.store.catalogue.backlog()?, monitor.config.notify.is_on());
        Ok(Html(OutboxPage { shell, clock, is_on, backlog, query, rows, next }.render()?))
    })
    .await
}

async fn message(
    State(app): State<App>,
    Staff(visitor): Staff,
    Path(id): Path<i64>,
) -> Result<Html<String>, Failure> {
    Shell::around(&app, visitor, Section::Desk, "Message", move |monitor, _, shell| {
        let ((row, written, jobs), clock) = (message_with_id(monitor, id)?, Clock::of(monitor));
        Ok(Html(MessagePage { shell, clock, row, written, jobs }.render()?))
    })
    .await
}

async fn retry(
    State(app): State<App>,
    Staff(visitor): Staff,
    Path(id): Path<i64>,
) -> Result<Redirect, Failure> {
    let back = Redirect::to(&format!("{}/desk/outbox/{id}", app.base));
    app.blocking(move |monitor| {
        let (Outgoing { user, subject, .. }, ..) = message_with_id(monitor, id)?;
        let actor = &visitor.principal.name;
        let who = Audit { actor, action: "message-retried", subject: &user, detail: &subject };
        monitor.store.catalogue.try_again(id, &who, Timestamp::now())?;
        Ok(back)
    })
    .await
}

async fn effects(State(app): State<App>, Staff(visitor): Staff) -> Result<Html<String>, Failure> {
    Shell::around(&app, visitor, Section::Desk, "Before and after", |monitor, viewer, shell| {
        let effects = Effects::new(monitor, viewer, &shell.links, None, MOST_USERS)?;
        Ok(Html(EffectsPage { shell, effects }.render()?))
    })
    .await
}

async fn audit(
    State(app): State<App>,
    Staff(visitor): Staff,
    Query(query): Query<AuditQuery>,
) -> Result<Html<String>, Failure> {
    Shell::around(&app, visitor, Section::Desk, "Audit log", move |monitor, _, shell| {
        let ((rows, next), clock) = (query.page(monitor)?, Clock::of(monitor));
        Ok(Html(AuditPage { shell, clock, rows, next }.render()?))
    })
    .await
}

impl OutboxPage {
    /// With the same user, if one is chosen.
    fn link(&self, state: Option<&str>, after: Option<i64>) -> String {
        let after = after.map(|id| id.to_string());
        let terms =
            [("user", self.query.user.as_deref()), ("state", state), ("after", after.as_deref())];
        let terms: Vec<_> = terms
            .iter()
            .filter_map(|(name, is)| Some(format!("{name}={}", encoded((*is)?))))
            .collect();
        let mark = if terms.is_empty() { "" } else { "?" };
        format!("{}/desk{mark}{}", self.shell.links.base, terms.join("&"))
    }

    /// Each with its link, and whether it is the one shown.
    fn filters(&self) -> [(&'static str, String, bool); 4] {
        let states = [
            ("All", None),
            ("Waiting", Some("waiting")),
            ("Sent", Some("sent")),
            ("Refused", Some("refused")),
        ];
        states.map(|(label, state)| {
            (label, self.link(state, None), self.query.state.as_deref() == state)
        })
    }

    fn older(&self) -> Option<String> {
        self.next.map(|next| self.link(self.query.state.as_deref(), Some(next)))
    }
}

fn tone(row: &Outgoing) -> &'static str {
    match row.state {
        OutgoingState::Sent => "good",
        OutgoingState::Waiting if row.problem.is_some() => "warning",
        OutgoingState::Waiting => "plain",
        OutgoingState::Refused => "error",
    }
}

/// The page of the run with this key, if it is one.
fn run_link(links: &Links, key: &str) -> Option<String> {
    let (rest, start) = key.rsplit_once('/').filter(|(_, start)| start.parse::<i64>().is_ok())?;
    let (cluster, id) = rest.split_once('/')?;
    Some(format!("{}?start={start}", links.latest_run(cluster, id)))
}

/// Each with its path, and whether it is the one shown.
fn parts(shell: &Shell) -> [(&'static str, &'static str, bool); 3] {
    [("Outbox", "/desk"), ("Before and after", "/desk/effects"), ("Audit log", "/desk/audit")]
        .map(|(title, path)| (title, path, shell.title == title))
}
