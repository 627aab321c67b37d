//! Logging in, by password or by link, and logging out.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::http::header::ORIGIN;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::Timestamp;
use jobgauge_store::{new_secret, secrets_match};
use serde::Deserialize;

use super::cookie::{LOGIN, SESSION};
use super::passwords::{self, Client, Refusal};
use super::{csrf, identify};
use crate::pages::Shell;
use crate::pages::links::encoded;
use crate::{App, Failure};

#[derive(Template)]
#[template(path = "login.html")]
struct Page<'a> {
    shell: Shell,
    csrf: &'a str,
    next: &'a str,
    username: &'a str,
    problem: Option<&'a str>,
    has_accounts: bool,
    /// The label of the provider's button, and where it leads.
    sign_on: Option<(&'a str, String)>,
}

#[derive(Deserialize)]
pub struct Arrival {
    #[serde(default)]
    next: String,
    /// A login link's.
    code: Option<String>,
}

#[derive(Deserialize)]
pub struct Credentials {
    username: String,
    password: String,
    #[serde(default)]
    csrf: String,
    #[serde(default)]
    next: String,
}

pub async fn arrive(
    State(app): State<App>,
    Client(client): Client,
    Query(Arrival { next, code }): Query<Arrival>,
    head: Parts,
) -> Result<Response, Failure> {
    let mut refusal = None;
    // A link checker's HEAD must not use the link up.
    if let Some(code) = code.filter(|_| head.method == Method::GET) {
        let now = Timestamp::now();
        let session = app.blocking(move |m| Ok(m.store.catalogue.log_in_by_link(&code, now)?));
        if let Some(session) = session.await? {
            tracing::info!(%client, "logged in by link");
            return Ok(enter(&app, &head.headers, &session, &next));
        }
        let message = "This link has been used, or has expired.";
        refusal = Some(Failure::new(StatusCode::UNAUTHORIZED, message).into());
    }
    if matches!(identify(&app, &head).await, Ok(Some(visitor)) if visitor.has_session()) {
        return Ok(onward(&app, &next).into_response());
    }
    form(&app, &head.headers, &next, "", refusal).await
}

pub async fn submit(
    State(app): State<App>,
    client: Client,
    head: Parts,
    Form(given): Form<Credentials>,
) -> Result<Response, Failure> {
    csrf::check_origin(&app, &head)?;
    let name = given.username.trim();
    let refusal = if !is_from_our_form(&head.headers, &given.csrf) {
        Failure::forbidden("The form has expired, or cookies are blocked. Try again.").into()
    } else {
        match passwords::log_in(&app, client, name, &given.password).await {
            Ok(Some(session)) => {
                tracing::info!(user = name, client = %client.0, "logged in");
                return Ok(enter(&app, &head.headers, &session, &given.next));
            }
            Ok(None) => Failure::new(StatusCode::UNAUTHORIZED, "Wrong name or password.").into(),
            Err(refusal) => refusal,
        }
    };
    form(&app, &head.headers, &given.next, name, Some(refusal)).await
}

pub async fn leave(State(app): State<App>, headers: HeaderMap) -> Result<Response, Failure> {
    if let Some(session) = SESSION.read(&headers).map(String::from) {
        app.blocking(move |monitor| Ok(monitor.store.catalogue.log_out(&session)?)).await?;
    }
    Ok((SESSION.set("", &app, &headers), onward(&app, "/login")).into_response())
}

/// A script need not fetch the form first: browsers give themselves away on every POST, and only
/// they can be misled by another site.
fn is_from_our_form(headers: &HeaderMap, token: &str) -> bool {
    match LOGIN.read(headers) {
        Some(expected) => secrets_match(token, expected),
        None => !headers.contains_key(ORIGIN) && !headers.contains_key("sec-fetch-site"),
    }
}

pub async fn form(
    app: &App,
    headers: &HeaderMap,
    next: &str,
    username: &str,
    refusal: Option<Refusal>,
) -> Result<Response, Failure> {
    // Kept, so that a form in another tab stays good.
    let csrf = &LOGIN.read(headers).map_or_else(new_secret, |kept| Ok(kept.into()))?;
    let stored = app.blocking(|monitor| {
        let catalogue = &monitor.store.catalogue;
        Ok((catalogue.has_accounts()?, catalogue.site_notice(Timestamp::now())?))
    });
    let ((has_accounts, notice), config) = (stored.await?, &app.monitor.config.login);
    let has_accounts = has_accounts || config.ldap.is_some() || config.oidc.is_some();
    let sign_on = config.oidc.as_ref().map(|oidc| {
        let label = oidc.label.as_deref().unwrap_or("single sign-on");
        (label, format!("{}/login/oidc?next={}", app.base, encoded(next)))
    });
    let (failure, extra) = refusal.map(|refusal| (refusal.failure, refusal.headers)).unzip();
    let problem = failure.as_ref().map(|failure| failure.message.as_str());
    let banners = notice.into_iter().map(Into::into).collect();
    let shell = Shell { banners, ..Shell::anonymous(&app.base, "Log in") };
    let page = Page { shell, csrf, next, username, problem, has_accounts, sign_on }.render()?;
    let status = failure.map_or(StatusCode::OK, |failure| failure.status);
    Ok((status, extra, LOGIN.set(csrf, app, headers), Html(page)).into_response())
}

pub fn enter(app: &App, headers: &HeaderMap, session: &str, next: &str) -> Response {
    (SESSION.set(session, app, headers), onward(app, next)).into_response()
}

fn onward(app: &App, next: &str) -> Redirect {
    Redirect::to(&format!("{}{}", app.base, if stays_here(next) { next } else { "/" }))
}

/// Browsers read `//host` and `/\host` as another site, and `..` would leave the sub-path.
fn stays_here(next: &str) -> bool {
    let path = next.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    next.starts_with('/')
        && !next.starts_with("//")
        && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        && path.replace("%2e", ".").split('/').all(|step| !matches!(step, "." | ".."))
}

#[test]
fn a_login_leads_only_to_our_own_pages() {
    for ours in ["/", "/jobs?name=a%20b&next=//x", "/jobs/alpha/4711.3"] {
        assert!(stays_here(ours), "{ours}");
    }
    for other in ["", "jobs", "https://a", "//a", "/\\a", "/\t/a", "/../a", "/%2E./a", "/.//a"] {
        assert!(!stays_here(other), "{other}");
    }
}
