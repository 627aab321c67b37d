//! One account.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use jobgauge_monitor::Monitor;
use jobgauge_store::{Account, AccountEdit, AccountSource, Member, Role};
use serde::Deserialize;

use super::{Admin, Arrival, Frame, PEOPLES_ROLES, back, listed, rights_in_words, role};
use crate::auth::hashing;
use crate::pages::Shell;
use crate::pages::links::encoded;
use crate::{App, Failure};

#[derive(Template)]
#[template(path = "admin/user.html")]
struct Page {
    shell: Shell,
    frame: Frame,
    account: Account,
    address: String,
    /// Each with its source.
    memberships: Vec<(Member, String)>,
    is_local: bool,
    has_group_role: bool,
}

/// In the query, since browsers would take a name like `..` out of a path.
#[derive(Deserialize)]
pub struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum Change {
    Rights { role: String, projects: String },
    Address { address: String },
    Password { password: String },
    Disable,
    Enable,
    Remove,
}

pub fn path(name: &str) -> String {
    format!("/admin/user?name={}", encoded(name))
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Query(Named { name }): Query<Named>,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Failure> {
    page(&app, admin, Frame::of("Users", arrival), name).await
}

pub(super) async fn change(
    State(app): State<App>,
    admin: Admin,
    Query(Named { name }): Query<Named>,
    Form(change): Form<Change>,
) -> Result<Response, Failure> {
    admin.in_person()?;
    let onward = match change {
        Change::Remove => "/admin?done=removed".into(),
        _ => format!("{}&done=saved", path(&name)),
    };
    let (actor, subject) = (admin.clone(), name.clone());
    let changed = hashing(&app, move |monitor| {
        let (action, detail) = apply(monitor, &subject, change)?;
        actor.audit(monitor, action, &subject, &detail)
    });
    match changed.await {
        Ok(()) => Ok(back(&app, &onward)),
        Err(problem) => page(&app, admin, Frame::refused("Users", problem), name).await,
    }
}

/// Returns the audit log's action and detail.
fn apply(monitor: &Monitor, name: &str, change: Change) -> Result<(&'static str, String), Failure> {
    let catalogue = &monitor.store.catalogue;
    let edit = |edit, action| catalogue.edit_account(name, edit).map(|()| (action, String::new()));
    existing(monitor, name)?;
    Ok(match change {
        Change::Rights { role: id, projects } => {
            let (role, projects) = (role(&id, &PEOPLES_ROLES)?, listed(&projects));
            let detail = rights_in_words(role, &projects);
            (edit(AccountEdit::Rights { role, projects }, "user-changed")?.0, detail)
        }
        Change::Address { address } => {
            catalogue.set_address(name, address.trim())?;
            ("address-set", address)
        }
        Change::Password { password } => {
            catalogue.set_password(name, &password)?;
            ("password-set", String::new())
        }
        Change::Disable => edit(AccountEdit::Disable(true), "user-disabled")?,
        Change::Enable => edit(AccountEdit::Disable(false), "user-enabled")?,
        Change::Remove => edit(AccountEdit::Remove, "user-removed")?,
    })
}

fn existing(monitor: &Monitor, name: &str) -> Result<Account, Failure> {
    let account = monitor.store.catalogue.account(name)?;
    account.ok_or_else(|| Failure::not_found("there is no account of that name"))
}

async fn page(app: &App, admin: Admin, frame: Frame, name: String) -> Result<Response, Failure> {
    let page = admin.page(app, frame, move |monitor, shell, frame| {
        let (catalogue, account) = (&monitor.store.catalogue, existing(monitor, &name)?);
        Ok(Page {
            shell,
            frame,
            address: catalogue.address_of(&name)?.unwrap_or_default(),
            memberships: catalogue.memberships(Some(&name))?,
            is_local: account.source == AccountSource::Local,
            has_group_role: account.group_role != Role::User,
            account,
        })
    });
    page.await
}
