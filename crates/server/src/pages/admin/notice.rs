//! The notice at the top of every page.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use jiff::Timestamp;
use jobgauge_store::SiteNotice;
use serde::Deserialize;

use super::{Admin, Arrival, Frame, back, days_from_now};
use crate::pages::Shell;
use crate::{App, Failure};

#[derive(Template)]
#[template(path = "admin/notice.html")]
struct Page {
    shell: Shell,
    frame: Frame,
    current: Option<SiteNotice>,
    words: String,
    is_warning: bool,
}

#[derive(Deserialize)]
pub struct NewNotice {
    words: String,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    days: u16,
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Failure> {
    page(&app, admin, Frame::of("Notice", arrival), None).await
}

pub(super) async fn set(
    State(app): State<App>,
    admin: Admin,
    Form(NewNotice { words, kind, days }): Form<NewNotice>,
) -> Result<Response, Failure> {
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
    let notice = SiteNotice { words, is_warning: kind == "warning", expires: days_from_now(days) };
    let (actor, wanted) = (admin.clone(), notice.clone());
    let set = app.blocking(move |monitor| {
        monitor.store.catalogue.set_site_notice(&wanted)?;
        let action = if wanted.words.is_empty() { "notice-removed" } else { "notice-set" };
        actor.audit(monitor, action, "", &wanted.words)
    });
    match set.await {
        Ok(()) => Ok(back(&app, "/admin/notice?done=saved")),
        Err(problem) => page(&app, admin, Frame::refused("Notice", problem), Some(notice)).await,
    }
}

async fn page(
    app: &App,
    admin: Admin,
    frame: Frame,
    refused: Option<SiteNotice>,
) -> Result<Response, Failure> {
    let page = admin.page(app, frame, move |monitor, shell, frame| {
        let current = monitor.store.catalogue.site_notice(Timestamp::now())?;
        let draft = refused.or_else(|| current.clone()).map(|it| (it.words, it.is_warning));
        let (words, is_warning) = draft.unwrap_or_default();
        Ok(Page { shell, frame, current, words, is_warning })
    });
    page.await
}
