//! The projects' grants.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use jobgauge_ledger::{Covers, Grant, parse_day};
use jobgauge_model::Text;
use serde::Deserialize;

use super::{Admin, Arrival, Frame, back};
use crate::pages::Shell;
use crate::{App, Failure};

#[derive(Template)]
#[template(path = "admin/grants.html")]
struct Page {
    shell: Shell,
    frame: Frame,
    /// Those of the configuration have no number, and cannot be removed here.
    rows: Vec<(Option<i64>, Grant)>,
    more: usize,
    form: NewGrant,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NewGrant {
    project: String,
    service_units: String,
    from: String,
    to: String,
    cluster: String,
    covers: String,
    note: String,
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Failure> {
    page(&app, admin, Frame::of("Grants", arrival), NewGrant::default()).await
}

pub(super) async fn add(
    State(app): State<App>,
    admin: Admin,
    Form(form): Form<NewGrant>,
) -> Result<Response, Failure> {
    let (actor, grant) = (admin.clone(), form.grant());
    let added = app.blocking(move |monitor| {
        let grant = grant.map_err(Failure::bad_request)?;
        monitor.store.catalogue.add_grant(&grant)?;
        actor.audit(monitor, "grant-added", &grant.project, &in_words(&grant))
    });
    match added.await {
        Ok(()) => Ok(back(&app, "/admin/grants?done=added")),
        Err(problem) => page(&app, admin, Frame::refused("Grants", problem), form).await,
    }
}

pub(super) async fn remove(
    State(app): State<App>,
    admin: Admin,
    Path(number): Path<i64>,
) -> Result<Response, Failure> {
    let removed = app.blocking(move |monitor| {
        let Some(grant) = monitor.store.catalogue.remove_grant(number)? else { return Ok(()) };
        admin.audit(monitor, "grant-removed", &grant.project, &in_words(&grant))
    });
    removed.await.map(|()| back(&app, "/admin/grants?done=removed"))
}

impl NewGrant {
    fn grant(&self) -> Result<Grant, String> {
        let given = |text: &str| Some(Text::from(text.trim())).filter(|text| !text.is_empty());
        let (units, covers) = (self.service_units.trim(), given(&self.covers));
        let covers = covers.map_or(Some(Covers::default()), |id| Covers::from_id(&id));
        Ok(Grant {
            project: self.project.trim().into(),
            service_units: units.parse().map_err(|_| format!("{units:?} is no number"))?,
            from: parse_day(self.from.trim())?,
            to: parse_day(self.to.trim())?,
            cluster: given(&self.cluster),
            covers: covers.ok_or("a grant covers shared, buy-in or all nodes")?,
            note: given(&self.note),
        })
    }
}

fn in_words(Grant { service_units, from, to, cluster, covers, .. }: &Grant) -> String {
    let (nodes, cluster) = (covers.id(), cluster.as_deref().unwrap_or("every cluster"));
    format!("{service_units} service units from {from} to {to}, on {nodes} nodes of {cluster}")
}

async fn page(app: &App, admin: Admin, frame: Frame, form: NewGrant) -> Result<Response, Failure> {
    let page = admin.page(app, frame, move |monitor, shell, frame| {
        let stored = monitor.store.catalogue.grants()?.into_iter().map(|(id, it)| (Some(id), it));
        let configured = monitor.config.accounting.grants.iter().map(|it| (None, it.clone()));
        let mut all: Vec<_> = stored.chain(configured).collect();
        all.sort_by_key(|(_, grant)| (grant.project.clone(), grant.from));
        let (rows, more) = frame.narrow(all, |(_, grant)| {
            format!("{} {} {}", grant.project, in_words(grant), grant.note.as_deref().unwrap_or(""))
        });
        Ok(Page { shell, frame, rows, more, form })
    });
    page.await
}
