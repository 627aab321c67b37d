//! One run of a job: its page, the same as a file, its tags, notes and dismissals.

mod address;
mod neighbours;
mod page;
mod processes;

use axum::Router;
use axum::extract::{Form, State};
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jiff::Timestamp;
use jobgauge_model::{Overview, Report};
use jobgauge_monitor::Monitor;
use jobgauge_render::html;
use jobgauge_store::{Criteria, Listing, NoteOn, Principal, Run};
use serde::Deserialize;

use super::dismissals::DismissalForm;
use super::links::{Links, encoded};
use super::notes::NoteForm;
use super::{Section, Shell};
use crate::runs::no_such_job;
use crate::{App, Failure, Visitor};
use address::Address;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/jobs/{cluster}/{id}", get(show))
        .route("/jobs/{cluster}/{id}/download", get(download))
        .route("/jobs/{cluster}/{id}/tags", post(tag))
        .route("/jobs/{cluster}/{id}/notes", post(note))
        .route("/jobs/{cluster}/{id}/dismissals", post(dismiss))
}

#[derive(Deserialize)]
struct TagForm {
    add: Option<String>,
    remove: Option<String>,
}

async fn show(
    State(app): State<App>,
    visitor: Visitor,
    address: Address,
) -> Result<Response, Failure> {
    let desk = app.desk.clone();
    Shell::around(&app, visitor, Section::Jobs, "", move |monitor, principal, shell| {
        let Some((run, others)) = address.find(monitor, principal)? else {
            return Ok(to_tasks(monitor, principal, &shell.links, &address)?.into_response());
        };
        let page = page::render((monitor, &desk), principal, shell, &address, run, &others)?;
        Ok(Html(page).into_response())
    })
    .await
}

/// An array's number names no run, and leads to its tasks.
fn to_tasks(
    monitor: &Monitor,
    principal: &Principal,
    links: &Links,
    address: &Address,
) -> Result<Redirect, Failure> {
    let Address { cluster, id, end_of_key: None, .. } = address else { return Err(no_such_job()) };
    let (ids, clusters) = (vec![id.into()], vec![cluster.into()]);
    let criteria = Criteria { ids, clusters, ..Criteria::default() };
    let listing = Listing { criteria, limit: 1, ..Listing::default() };
    if monitor.store.catalogue.list(&principal.sight(), &listing)?.rows.is_empty() {
        return Err(no_such_job());
    }
    Ok(Redirect::to(&format!("{}&cluster={}", links.jobs_with("id", id), encoded(cluster))))
}

async fn download(
    State(app): State<App>,
    visitor: Visitor,
    address: Address,
) -> Result<Response, Failure> {
    app.blocking(move |monitor| {
        let (mut run, _) = address.find(monitor, &visitor.principal)?.ok_or_else(no_such_job)?;
        monitor.add_series(&mut run, Timestamp::now())?;
        let clusters = monitor.store.catalogue.clusters()?;
        if clusters.iter().any(|known| known.name == address.cluster && known.is_simulated) {
            run.evidence.job.cluster = Some(format!("{} (simulated)", address.cluster).into());
        }
        let (reports, mut file) =
            ([Report { evidence: &run.evidence, verdict: run.verdict }], vec![]);
        html::write(&mut file, &reports, &Overview::default(), &[]).map_err(Failure::internal)?;
        let name = format!("job-{}-{}", address.cluster, address.id);
        let name =
            name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
        let disposition = format!("attachment; filename=\"{name}.html\"");
        Ok(([(CONTENT_DISPOSITION, disposition)], Html(file)).into_response())
    })
    .await
}

async fn tag(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    address: Address,
    Form(form): Form<TagForm>,
) -> Result<Redirect, Failure> {
    change(app, principal, address, move |monitor, principal, run| {
        if !principal.is_owner_or_staff(&run.record) {
            return Err(Failure::forbidden("only a job's owner and staff may change its tags"));
        }
        let (tag, is_set) = match (&form.add, &form.remove) {
            (Some(tag), None) => (tag.trim(), true),
            (None, Some(tag)) => (tag.as_str(), false),
            _ => return Err(Failure::bad_request("the form must name one tag to add or remove")),
        };
        Ok(monitor.store.catalogue.tag(run.saved.ok_or_else(no_such_job)?.id, tag, is_set)?)
    })
    .await
}

async fn note(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    address: Address,
    Form(form): Form<NoteForm>,
) -> Result<Redirect, Failure> {
    change(app, principal, address, |monitor, principal, run| {
        form.carry_out(monitor, principal, &NoteOn::Run(run.saved.ok_or_else(no_such_job)?.id))
    })
    .await
}

async fn dismiss(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    address: Address,
    Form(form): Form<DismissalForm>,
) -> Result<Redirect, Failure> {
    change(app, principal, address, |monitor, principal, run| {
        form.carry_out(monitor, principal, Some(run))
    })
    .await
}

/// Does what a form of the page asks for, and leads back to the page.
async fn change(
    app: App,
    principal: Principal,
    address: Address,
    carry_out: impl FnOnce(&Monitor, &Principal, &Run) -> Result<(), Failure> + Send + 'static,
) -> Result<Redirect, Failure> {
    let links = app.links();
    app.blocking(move |monitor| {
        let (run, _) = address.find(monitor, &principal)?.ok_or_else(no_such_job)?;
        carry_out(monitor, &principal, &run)?;
        Ok(Redirect::to(&format!("{}{}", address.path(&links), address.view)))
    })
    .await
}
