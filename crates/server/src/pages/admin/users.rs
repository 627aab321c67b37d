//! The list of accounts, and adding one.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use jiff::Timestamp;
use jobgauge_model::Text;
use jobgauge_store::{Account, Principal, Role};
use serde::Deserialize;

use super::{Admin, Arrival, Frame, PEOPLES_ROLES, back, listed, rights_in_words, role, user};
use crate::auth::hashing;
use crate::pages::Shell;
use crate::{App, Failure};

#[derive(Template)]
#[template(path = "admin/users.html")]
struct Page {
    shell: Shell,
    frame: Frame,
    rows: Vec<Row>,
    more: usize,
    form: NewUser,
}

struct Row {
    account: Account,
    path: String,
    role: &'static str,
    projects: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NewUser {
    name: String,
    role: String,
    projects: String,
    password: String,
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Failure> {
    page(&app, admin, Frame::of("Users", arrival), NewUser::default()).await
}

pub(super) async fn add(
    State(app): State<App>,
    admin: Admin,
    Form(form): Form<NewUser>,
) -> Result<Response, Failure> {
    admin.in_person()?;
    let (actor, NewUser { name, role: id, projects, password }) = (admin.clone(), form.clone());
    let added = hashing(&app, move |monitor| {
        let (role, projects) = (role(&id, &PEOPLES_ROLES)?, listed(&projects));
        let who = Principal { name: name.trim().into(), role, projects, host: None };
        monitor.store.catalogue.add_account(&who, &password, Timestamp::now())?;
        actor.audit(monitor, "user-added", &who.name, &rights_in_words(role, &who.projects))
    });
    match added.await {
        Ok(()) => Ok(back(&app, "/admin?done=added")),
        Err(problem) => page(&app, admin, Frame::refused("Users", problem), form).await,
    }
}

async fn page(app: &App, admin: Admin, frame: Frame, form: NewUser) -> Result<Response, Failure> {
    let page = admin.page(app, frame, move |monitor, shell, frame| {
        let catalogue = &monitor.store.catalogue;
        let mut known = BTreeMap::<Text, (bool, BTreeSet<Text>)>::new();
        for (member, _) in catalogue.memberships(None)? {
            let (is_lead, projects) = known.entry(member.name).or_default();
            *is_lead |= member.is_lead;
            projects.insert(member.project);
        }
        let row = |account: Account| {
            let (is_lead, mut projects) = known.remove(&account.principal.name).unwrap_or_default();
            projects.extend(account.principal.projects.iter().cloned());
            let role =
                if is_lead && account.role() == Role::User { Role::Lead } else { account.role() };
            let (path, projects) = (user::path(&account.principal.name), Vec::from_iter(projects));
            Row { account, path, role: role.id(), projects: projects.join(", ") }
        };
        let rows = catalogue.accounts()?.into_iter().map(row).collect();
        let (rows, more) = frame.narrow(rows, |Row { account, role, projects, .. }| {
            let (name, source) = (&account.principal.name, account.source.id());
            format!("{name} {role} {projects} {source} {}", account.standing())
        });
        Ok(Page { shell, frame, rows, more, form })
    });
    page.await
}
