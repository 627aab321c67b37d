//! Everybody's tokens.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use jiff::Timestamp;
use jobgauge_model::short_host;
use jobgauge_store::{Principal, Role, TokenInfo};
use serde::Deserialize;

use super::{Admin, Arrival, Frame, back, days_from_now, listed, rights_in_words, role};
use crate::pages::Shell;
use crate::{App, Failure};

#[derive(Template)]
#[template(path = "admin/tokens.html")]
struct Page {
    shell: Shell,
    frame: Frame,
    rows: Vec<TokenInfo>,
    more: usize,
    form: NewToken,
    created: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NewToken {
    name: String,
    role: String,
    projects: String,
    host: String,
    label: String,
    days: u16,
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Failure> {
    page(&app, admin, Frame::of("Tokens", arrival), NewToken::default(), None).await
}

pub(super) async fn create(
    State(app): State<App>,
    admin: Admin,
    Form(form): Form<NewToken>,
) -> Result<Response, Failure> {
    admin.in_person()?;
    let (actor, asked) = (admin.clone(), form.clone());
    let created = app.blocking(move |monitor| {
        let who = Principal {
            name: asked.name.trim().into(),
            role: role(&asked.role, &Role::ALL)?,
            projects: listed(&asked.projects),
            host: Some(asked.host.trim())
                .filter(|it| !it.is_empty())
                .map(|it| short_host(it).into()),
        };
        if who.host.is_some() && who.role != Role::Node {
            return Err(Failure::bad_request("only a node's token can be bound to a host"));
        }
        let (label, expires) = (asked.label.trim(), days_from_now(asked.days));
        let token = monitor.store.catalogue.create_token(&who, label, expires, Timestamp::now())?;
        actor.audit(monitor, "token-created", &who.name, &in_words(&who, label))?;
        Ok(token)
    });
    match created.await {
        Ok(token) => {
            let frame = Frame::of("Tokens", Arrival::default());
            page(&app, admin, frame, NewToken::default(), Some(token)).await
        }
        Err(problem) => page(&app, admin, Frame::refused("Tokens", problem), form, None).await,
    }
}

pub(super) async fn revoke(
    State(app): State<App>,
    admin: Admin,
    Path(number): Path<i64>,
) -> Result<Response, Failure> {
    admin.in_person()?;
    let revoked = app.blocking(move |monitor| {
        let catalogue = &monitor.store.catalogue;
        let found = catalogue.tokens(None)?.into_iter().find(|token| token.id == number);
        let Some(TokenInfo { principal: who, label, .. }) = found else { return Ok(()) };
        catalogue.revoke_token(number)?;
        admin.audit(monitor, "token-revoked", &who.name, &in_words(&who, &label))
    });
    revoked.await.map(|()| back(&app, "/admin/tokens?done=revoked"))
}

fn in_words(who: &Principal, label: &str) -> String {
    let rights = rights_in_words(who.role, &who.projects);
    if label.is_empty() { rights } else { format!("{rights}: {label}") }
}

async fn page(
    app: &App,
    admin: Admin,
    frame: Frame,
    form: NewToken,
    created: Option<String>,
) -> Result<Response, Failure> {
    let page = admin.page(app, frame, move |monitor, shell, frame| {
        let newest_first = monitor.store.catalogue.tokens(None)?.into_iter().rev().collect();
        let (rows, more) =
            frame.narrow(newest_first, |TokenInfo { principal: who, label, .. }| {
                let host = who.host.as_deref().unwrap_or_default();
                format!("{} {} {host} {label}", who.name, who.role.id())
            });
        Ok(Page { shell, frame, rows, more, form, created })
    });
    page.await
}
