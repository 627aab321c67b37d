//! The administrators' pages. Each change goes into the audit log.

mod grants;
mod notice;
mod projects;
mod tokens;
mod user;
mod users;

use askama::Template;
use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::Text;
use jobgauge_monitor::Monitor;
use jobgauge_store::{Audit, Role};
use serde::Deserialize;

use super::{Section, Shell};
use crate::{App, Failure, Visitor};

const TABS: [(&str, &str); 5] = [
    ("Users", "/admin"),
    ("Projects", "/admin/projects"),
    ("Tokens", "/admin/tokens"),
    ("Grants", "/admin/grants"),
    ("Notice", "/admin/notice"),
];
const PEOPLES_ROLES: [Role; 4] = [Role::User, Role::Lead, Role::Support, Role::Admin];
/// Of one table. The search finds the rest.
const MOST_ROWS: usize = 200;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/admin", get(users::show))
        .route("/admin/users", post(users::add))
        .route("/admin/user", get(user::show).post(user::change))
        .route("/admin/projects", get(projects::show))
        .route("/admin/tokens", get(tokens::show).post(tokens::create))
        .route("/admin/tokens/{number}/revoke", post(tokens::revoke))
        .route("/admin/grants", get(grants::show).post(grants::add))
        .route("/admin/grants/{number}/remove", post(grants::remove))
        .route("/admin/notice", get(notice::show).post(notice::set))
}

#[derive(Clone)]
struct Admin(Visitor);

/// What `admin/frame.html` needs.
#[derive(Default)]
struct Frame {
    tab: &'static str,
    done: Option<&'static str>,
    problem: Option<Failure>,
    /// What the table is narrowed to.
    search: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arrival {
    done: String,
    q: String,
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, state: &S) -> Result<Self, Failure> {
        let visitor = Visitor::from_request_parts(head, state).await?;
        let refusal = || Failure::forbidden("this is for administrators");
        (visitor.principal.role == Role::Admin).then_some(Self(visitor)).ok_or_else(refusal)
    }
}

impl Admin {
    /// Otherwise a token that is to expire could make itself a lasting one, or an account.
    fn in_person(&self) -> Result<(), Failure> {
        let refusal = || Failure::forbidden("a token cannot change accounts or tokens; log in");
        self.0.has_session().then_some(()).ok_or_else(refusal)
    }

    async fn page<Page: Template>(
        self,
        app: &App,
        frame: Frame,
        draw: impl FnOnce(&Monitor, Shell, Frame) -> Result<Page, Failure> + Send + 'static,
    ) -> Result<Response, Failure> {
        let status = frame.problem.as_ref().map_or(StatusCode::OK, |problem| problem.status);
        let title = format!("{} · Administration", frame.tab);
        let page = Shell::around(app, self.0, Section::Other, title, move |monitor, _, shell| {
            Ok(draw(monitor, shell, frame)?.render()?)
        });
        Ok((status, Html(page.await?)).into_response())
    }

    fn audit(
        &self,
        monitor: &Monitor,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> Result<(), Failure> {
        let actor = &*self.0.principal.name;
        tracing::info!(user = actor, action, subject, "changed by an administrator");
        let entry = Audit { actor, action, subject, detail };
        Ok(monitor.store.catalogue.audit(&entry, Timestamp::now())?)
    }
}

impl Frame {
    fn of(tab: &'static str, Arrival { done, q }: Arrival) -> Self {
        let done = match done.as_str() {
            "added" => Some("Added."),
            "saved" => Some("Saved."),
            "removed" => Some("Removed."),
            "revoked" => Some("The token is revoked."),
            _ => None,
        };
        Self { tab, done, problem: None, search: q.trim().into() }
    }

    fn refused(tab: &'static str, problem: Failure) -> Self {
        Self { tab, problem: Some(problem), ..Self::default() }
    }

    fn tabs(&self) -> [(&'static str, &'static str, bool); 5] {
        TABS.map(|(label, path)| (label, path, label == self.tab))
    }

    /// The rows in which the search finds a word, as many as are shown, and how many more there are.
    fn narrow<Row>(&self, mut rows: Vec<Row>, words: impl Fn(&Row) -> String) -> (Vec<Row>, usize) {
        let wanted = self.search.to_lowercase();
        rows.retain(|row| words(row).to_lowercase().contains(&wanted));
        let more = rows.len().saturating_sub(MOST_ROWS);
        rows.truncate(MOST_ROWS);
        (rows, more)
    }
}

fn back(app: &App, path: &str) -> Response {
    Redirect::to(&format!("{}{path}", app.base)).into_response()
}

fn role(id: &str, among: &[Role]) -> Result<Role, Failure> {
    let role = Role::from_id(id).filter(|role| among.contains(role));
    role.ok_or_else(|| Failure::bad_request(format!("{id:?} is not one of the roles offered")))
}

fn listed(projects: &str) -> Vec<Text> {
    projects.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Text::from).collect()
}

/// `None` for 0, which stands for no end.
fn days_from_now(days: u16) -> Option<Timestamp> {
    (days > 0).then(|| Timestamp::now() + SignedDuration::from_hours(24 * i64::from(days)))
}

fn rights_in_words(role: Role, projects: &[Text]) -> String {
    match projects {
        [] => format!("role {}", role.id()),
        _ => format!("role {}, projects {}", role.id(), projects.join(", ")),
    }
}
