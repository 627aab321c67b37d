//! Staff write to a job's owner: the same mail as a digest, with a few words of their own.

use askama::Template;
use axum::extract::{Form, Query, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::MOST_NOTE_CHARS;
use jobgauge_notify::Message;
use jobgauge_store::{Outgoing, Principal, Run, new_secret};
use serde::Deserialize;

use crate::desk::Staff;
use crate::pages::clock::Clock;
use crate::pages::links::encoded;
use crate::pages::{Section, Shell};
use crate::runs::no_such_job;
use crate::{App, Failure, Visitor};

const MOST_EARLIER: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// A run's key.
    job: String,
    note: String,
    /// The same in a form that is sent twice, which then makes one mail.
    once: String,
    send: Option<String>,
}

#[derive(Template)]
#[template(path = "desk/mail.html")]
struct MailPage {
    shell: Shell,
    clock: Clock,
    run: Run,
    draft: Draft,
    written: Message,
    /// Why it cannot be sent.
    obstacle: Option<&'static str>,
    earlier: Vec<Outgoing>,
}

pub async fn show(
    State(app): State<App>,
    Staff(visitor): Staff,
    Query(draft): Query<Draft>,
) -> Result<Response, Failure> {
    answer(&app, visitor, Draft { job: draft.job, ..Draft::default() }).await
}

pub async fn submit(
    State(app): State<App>,
    Staff(visitor): Staff,
    Form(draft): Form<Draft>,
) -> Result<Response, Failure> {
    answer(&app, visitor, draft).await
}

async fn answer(app: &App, visitor: Visitor, mut draft: Draft) -> Result<Response, Failure> {
    let desk = app.desk.clone();
    Shell::around(app, visitor, Section::Desk, "Write to a user", move |monitor, staff, shell| {
        let (run, clock) = (find(monitor, staff, &draft.job)?, Clock::of(monitor));
        let (note, user) = (draft.note.replace("\r\n", "\n"), run.record.user.as_deref());
        if note.chars().count() > MOST_NOTE_CHARS {
            let cause = format!("a note has {MOST_NOTE_CHARS} characters at most");
            return Err(Failure::bad_request(cause));
        }
        if draft.once.is_empty() {
            draft.once = new_secret()?;
        }
        if draft.send.is_some() {
            desk.send_by_hand(&run, &staff.name, &note, &draft.once, clock.now)?;
            let outbox =
                format!("{}/desk?user={}", shell.links.base, encoded(user.unwrap_or_default()));
            return Ok(Redirect::to(&outbox).into_response());
        }
        let written = desk.draft_by_hand(&run, &note, clock.now);
        let obstacle = desk.obstacle_to_writing(&run)?;
        let earlier = match user {
            Some(user) => monitor.store.catalogue.outbox(Some(user), None, None, MOST_EARLIER)?,
            None => Vec::new(),
        };
        let page = MailPage { shell, clock, run, draft, written, obstacle, earlier };
        Ok(Html(page.render()?).into_response())
    })
    .await
}

fn find(monitor: &Monitor, staff: &Principal, key: &str) -> Result<Run, Failure> {
    let malformed = || Failure::bad_request("job must be a run's key, like alpha/4711/1750000000");
    let (rest, _) = key.rsplit_once('/').ok_or_else(malformed)?;
    let (cluster, id) = rest.split_once('/').ok_or_else(malformed)?;
    let runs = monitor.store.catalogue.runs_of(&staff.sight(), cluster, id)?;
    let run = runs.into_iter().find(|run| run.record.key() == key);
    run.ok_or_else(no_such_job)
}
