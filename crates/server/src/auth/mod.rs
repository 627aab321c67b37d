//! Who is asking. One gate stands before every route, so that none can forget to ask.

mod account;
mod cookie;
mod csrf;
mod login;
mod oidc;
mod passwords;
mod sources;
mod throttle;
mod writers;

use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jiff::Timestamp;
use jobgauge_model::Text;
use jobgauge_store::{Principal, Role, secret_derived_from};

use crate::api::body::refuse;
use crate::cockpit::tokens;
use crate::limits::{Caller, MOST_REQUESTS_AT_ONCE, Turn};
use crate::pages::links::encoded;
use crate::{App, Failure, api};
use passwords::Client;
pub use passwords::{Passwords, hashing};
pub use sources::Sources;
pub use writers::Writers;

const WRITE_ROUTES: [&str; 2] = ["/api/write", "/api/v1/samples"];

/// Somebody who has shown a session cookie or a token.
#[derive(Clone, Debug)]
pub struct Visitor {
    pub principal: Principal,
    /// What a form sends back in the field `csrf`, and a script in the header `X-CSRF-Token`.
    /// Empty for a token, which no other site can make a browser send.
    pub csrf: String,
}

impl Visitor {
    pub fn has_session(&self) -> bool {
        !self.csrf.is_empty()
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Failure> {
        head.extensions.get().cloned().ok_or_else(unknown)
    }
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/login", get(login::arrive).post(login::submit))
        .route("/login/oidc", get(oidc::begin))
        .route("/login/oidc/callback", get(oidc::finish))
        .route("/logout", post(login::leave))
        .route("/account", get(account::show))
        .route("/account/password", post(account::set_password))
        .route("/account/tokens", post(account::create_token))
        .route("/account/tokens/{token}/revoke", post(account::revoke_token))
}

pub async fn gate(State(app): State<App>, request: Request, next: Next) -> Response {
    let (mut head, mut body) = request.into_parts();
    let is_public = is_public(head.uri.path());
    let identified = if is_public { Ok(None) } else { identify(&app, &head).await };
    let Ok(Some(visitor)) = identified else {
        let refusal = match admit_stranger(&app, &mut head).await.and(identified) {
            Ok(_) if is_public => return next.run(Request::from_parts(head, body)).await,
            Ok(_) => ask_to_log_in(&app, &head),
            Err(failure) => failure.into_response(),
        };
        return refuse(body, refusal).await;
    };
    let mut response = match admit(&app, &visitor, &head, &mut body).await {
        Ok(_turn) => {
            head.extensions.insert(visitor.clone());
            next.run(Request::from_parts(head, body)).await
        }
        Err(failure) => refuse(body, failure.into_response()).await,
    };
    response.extensions_mut().insert(visitor);
    response
}

fn is_public(path: &str) -> bool {
    matches!(path, "/healthz" | "/login" | "/login/oidc" | "/login/oidc/callback" | "/favicon.ico")
        || path.starts_with("/static/")
}

fn writes_samples(path: &str) -> bool {
    WRITE_ROUTES.contains(&path.trim_end_matches('/'))
}

async fn identify(app: &App, head: &Parts) -> Result<Option<Visitor>, Failure> {
    let (now, headers, is_write) =
        (Timestamp::now(), &head.headers, writes_samples(head.uri.path()));
    let basic = || tokens::basic_password(headers).filter(|_| is_write);
    if let Some(token) = token(headers).map(String::from).or_else(basic) {
        let principal = match is_write {
            true => writer_with(app, token).await?,
            false => holder_of(app, token, false).await?,
        };
        return Ok(Some(Visitor { principal, csrf: String::new() }));
    }
    let Some(secret) = cookie::SESSION.read(headers).map(String::from) else { return Ok(None) };
    let csrf = secret_derived_from(&secret);
    let found = app.blocking(move |monitor| {
        let found = monitor.store.catalogue.authenticate_session(&secret, now)?;
        // The login form then tells them why.
        Ok(found.filter(|who| sources::check_submitter(monitor, &who.name, who.role).is_ok()))
    });
    Ok(found.await?.map(|principal| Visitor { principal, csrf }))
}

async fn writer_with(app: &App, token: String) -> Result<Principal, Failure> {
    let now = Instant::now();
    if let Some(known) = app.writers.recall(&token, now) {
        return Ok(known);
    }
    let holder = holder_of(app, token.clone(), true).await?;
    app.writers.remember(token, holder.clone(), now);
    Ok(holder)
}

async fn holder_of(app: &App, token: String, is_write: bool) -> Result<Principal, Failure> {
    let found = app.blocking(move |monitor| {
        let (key, now) = (monitor.config.clustercockpit.jwt_public_key.as_ref(), Timestamp::now());
        let found = match key.and_then(|key| tokens::verify(&token, key, is_write)) {
            None => monitor.store.catalogue.authenticate_token(&token, now)?,
            Some(who) => monitor.store.catalogue.admit_signed(who, now)?,
        };
        let check = |who: &Principal| sources::check_submitter(monitor, &who.name, who.role);
        found.iter().try_for_each(check).map(|()| found)
    });
    let cause = "the token is wrong, revoked or expired, or its account is closed";
    found.await?.ok_or(Failure::new(StatusCode::UNAUTHORIZED, cause))
}

/// Any other `Authorization` is left alone, since a proxy may ask for its own.
fn token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(AUTHORIZATION).and_then(|line| line.to_str().ok());
    let bearer = authorization
        .and_then(|line| line.split_once(' '))
        .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then_some(token));
    bearer.or_else(|| headers.get("x-auth-token")?.to_str().ok()).map(str::trim)
}

/// A proxy's check of the server's health must not fail for the sake of those behind it.
async fn admit_stranger(app: &App, head: &mut Parts) -> Result<(), Failure> {
    if head.uri.path() == "/healthz" {
        return Ok(());
    }
    let Client(address) = Client::from_request_parts(head, app).await?;
    app.rates.admit(Caller::Stranger(address), Instant::now())
}

/// Keeps machines to their routes. Which jobs a person sees is decided by [`Principal::sight`].
async fn admit(
    app: &App,
    visitor: &Visitor,
    head: &Parts,
    body: &mut Body,
) -> Result<Option<Turn<Text>>, Failure> {
    let (path, name) = (head.uri.path(), &visitor.principal.name);
    let is_write = writes_samples(path);
    let caller = if is_write { Caller::Writer(name) } else { Caller::Person(name) };
    app.rates.admit(caller, Instant::now())?;
    match visitor.principal.role {
        _ if path == "/logout" => {}
        Role::Node if !is_write => {
            return Err(Failure::forbidden("the role node writes samples, and nothing else"));
        }
        Role::Scheduler if !api::owns(path) => {
            return Err(Failure::forbidden("the role scheduler is for the API alone"));
        }
        _ => {}
    }
    // All the nodes may share one token, and the memory of their bodies is bounded instead.
    let turn = (!is_write).then(|| take_turn(app, &visitor.principal)).transpose()?;
    if visitor.has_session() && !head.method.is_safe() {
        csrf::check_origin(app, head)?;
        csrf::check_token(&visitor.csrf, head, body).await?;
    }
    Ok(turn)
}

fn take_turn(app: &App, who: &Principal) -> Result<Turn<Text>, Failure> {
    app.requests.take(&who.name, MOST_REQUESTS_AT_ONCE, usize::MAX).ok_or_else(|| {
        let cause =
            format!("{MOST_REQUESTS_AT_ONCE} of your requests are under way; wait for them");
        Failure::new(StatusCode::TOO_MANY_REQUESTS, cause)
    })
}

fn ask_to_log_in(app: &App, head: &Parts) -> Response {
    // A script that refreshes part of a page has no use for the login form.
    let is_script = head.headers.get("sec-fetch-dest").is_some_and(|dest| dest == "empty");
    if api::owns(head.uri.path()) || is_script {
        return unknown().into_response();
    }
    let wanted = head.uri.path_and_query().filter(|at| head.method == Method::GET && **at != *"/");
    let next = wanted.map(|at| format!("?next={}", encoded(at.as_str())));
    Redirect::to(&format!("{}/login{}", app.base, next.unwrap_or_default())).into_response()
}

fn unknown() -> Failure {
    let cause = "log in, or send a token in Authorization: Bearer or X-Auth-Token";
    Failure::new(StatusCode::UNAUTHORIZED, cause)
}
