//! Logging in through the site's OpenID provider.
//!
//! No server remembers a login that is under way. The browser keeps a secret in a cookie, and the
//! state's seal, the nonce and the PKCE verifier are derived from it, so only that browser can end
//! the login, on any server.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::HOST;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use jobgauge_identity::{Attempt, Provider};
use jobgauge_store::{AccountSource, new_secret, secret_derived_from, secrets_match};
use serde::Deserialize;

use super::cookie::SIGN_ON;
use super::login;
use super::passwords::Client;
use super::sources::{self, Source};
use crate::{App, Failure};

/// Providers limit the length of the state.
const MOST_NEXT_BYTES: usize = 1500;
const UNREACHABLE: &str = "Single sign-on cannot be reached just now. Try again in a few minutes.";
const FAILED: &str = "Single sign-on did not confirm who you are. Try again, and then ask the help \
    desk: the server's log says why.";

#[derive(Deserialize)]
pub struct Departure {
    #[serde(default)]
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Return {
    state: String,
    code: Option<String>,
    error: Option<String>,
}

pub async fn begin(
    State(app): State<App>,
    Query(Departure { next }): Query<Departure>,
    head: Parts,
) -> Result<Response, Failure> {
    let Some(provider) = &app.sources.provider else { return Ok(to_the_form(&app)) };
    // Kept, so that a login in another tab stays good.
    let secret = SIGN_ON.read(&head.headers).map_or_else(new_secret, |kept| Ok(kept.into()))?;
    let ends = Timestamp::now().as_second() + SIGN_ON.lifetime.as_secs();
    let wanted = if next.len() > MOST_NEXT_BYTES { "" } else { &next };
    let attempt = attempt(&app, &head, &secret, &format!("{ends}.{}.{wanted}", new_secret()?));
    match provider.ask(UNREACHABLE, move |provider| provider.begin(&attempt)).await {
        Ok(url) => {
            Ok((SIGN_ON.set(&secret, &app, &head.headers), Redirect::to(&url)).into_response())
        }
        Err(failure) => login::form(&app, &head.headers, &next, "", Some(failure.into())).await,
    }
}

pub async fn finish(
    State(app): State<App>,
    Client(client): Client,
    Query(back): Query<Return>,
    head: Parts,
) -> Result<Response, Failure> {
    let Some(provider) = &app.sources.provider else { return Ok(to_the_form(&app)) };
    let next = back.state.splitn(4, '.').nth(3).unwrap_or_default().to_owned();
    match session(&app, provider, &head, back).await {
        Ok((name, session)) => {
            tracing::info!(user = name, %client, "logged in by single sign-on");
            Ok(login::enter(&app, &head.headers, &session, &next))
        }
        Err(failure) => {
            app.metrics.failed_logins.inc();
            login::form(&app, &head.headers, &next, "", Some(failure.into())).await
        }
    }
}

/// The person's name, and the new session's secret.
async fn session(
    app: &App,
    provider: &Source<Provider>,
    head: &Parts,
    Return { state, code, error }: Return,
) -> Result<(String, String), Failure> {
    let sealed = state.split_once('.').unwrap_or_default().1;
    let ends = sealed.split('.').next().and_then(|ends| ends.parse().ok());
    let attempt = SIGN_ON.read(&head.headers).map(|secret| attempt(app, head, secret, sealed));
    let is_ours = |attempt: &Attempt| {
        secrets_match(&attempt.state, &state) && ends > Some(Timestamp::now().as_second())
    };
    let attempt = attempt.filter(is_ours).ok_or_else(|| {
        Failure::forbidden("This login began in another browser, or too long ago. Try again.")
    })?;
    let code = code.ok_or_else(|| {
        let error = error.unwrap_or_default();
        Failure::forbidden(format!("Single sign-on did not log you in ({error:.60})."))
    })?;
    let person = provider.ask(FAILED, move |provider| provider.finish(&attempt, &code)).await;
    let person =
        person.map_err(|failure| Failure { status: StatusCode::UNAUTHORIZED, ..failure })?;
    let name = person.name.to_string();
    Ok((name, sources::let_in(app, AccountSource::Oidc, person).await?))
}

/// `sealed` is when it ends, a random word and the page that was asked for, with dots between.
fn attempt(app: &App, head: &Parts, secret: &str, sealed: &str) -> Attempt {
    let derived = |what: &str| secret_derived_from(&format!("{what} {sealed} {secret}"));
    Attempt {
        redirect_uri: format!("{}{}/login/oidc/callback", origin(app, head), app.base),
        state: format!("{}.{sealed}", derived("state")),
        nonce: derived("nonce"),
        verifier: derived("verifier"),
    }
}

/// A false `Host` gains nothing, since a provider takes only the addresses registered with it.
fn origin(app: &App, head: &Parts) -> String {
    app.place.origin.clone().unwrap_or_else(|| {
        let host = head.headers.get(HOST).and_then(|host| host.to_str().ok());
        let host = host.or(head.uri.authority().map(|host| host.as_str())).unwrap_or_default();
        format!("{}://{host}", if app.place.is_https(&head.headers) { "https" } else { "http" })
    })
}

fn to_the_form(app: &App) -> Response {
    Redirect::to(&format!("{}/login", app.base)).into_response()
}
