//! The account page: one's own password and tokens.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::Text;
use jobgauge_store::{
    ADVISED_PASSWORD_CHARS, Account, AccountSource, Catalogue, Principal, Role, TokenInfo,
};
use serde::Deserialize;

use super::cookie::SESSION;
use super::passwords::{self, Client, Refusal};
use crate::pages::Shell;
use crate::{App, Failure, Visitor};

const MOST_TOKENS: usize = 100;

#[derive(Template)]
#[template(path = "account.html")]
struct Page {
    shell: Shell,
    /// Not so after a login link, until a password is set.
    has_account: bool,
    /// Who checks the password, if not this server.
    keeper: Option<&'static str>,
    projects: Vec<Text>,
    tokens: Vec<TokenInfo>,
    news: News,
}

/// What the last form brought about.
enum News {
    Nothing,
    Done(&'static str),
    Token(String),
    Problem(String),
}

#[derive(Deserialize)]
pub struct Arrival {
    done: Option<String>,
}

#[derive(Deserialize)]
pub struct NewPassword {
    #[serde(default)]
    current: String,
    password: String,
    repeated: String,
}

#[derive(Deserialize)]
pub struct NewToken {
    #[serde(default)]
    label: String,
    /// 0 for no end.
    #[serde(default)]
    days: u16,
}

pub async fn show(
    State(app): State<App>,
    visitor: Visitor,
    Query(Arrival { done }): Query<Arrival>,
) -> Result<Html<String>, Failure> {
    let news = match done.as_deref() {
        Some("password") => News::Done("The password is set, and your other sessions have ended."),
        Some("revoked") => News::Done("The token is revoked."),
        _ => News::Nothing,
    };
    page(&app, visitor, news).await
}

pub async fn set_password(
    State(app): State<App>,
    visitor: Visitor,
    client: Client,
    headers: HeaderMap,
    Form(form): Form<NewPassword>,
) -> Result<Response, Failure> {
    let who = in_person(&visitor)?;
    match replace_password(&app, client, who, form).await {
        Ok(session) => {
            tracing::info!(user = &*visitor.principal.name, "password set");
            let cookie = SESSION.set(&session.unwrap_or_default(), &app, &headers);
            Ok((cookie, back(&app, "password")).into_response())
        }
        Err(refusal) => again(&app, visitor, refusal).await,
    }
}

pub async fn create_token(
    State(app): State<App>,
    visitor: Visitor,
    Form(NewToken { label, days }): Form<NewToken>,
) -> Result<Response, Failure> {
    // With no projects of its own, a lead's token follows the account.
    let who = Principal { projects: Vec::new(), ..in_person(&visitor)? };
    let now = Timestamp::now();
    let expires = (days > 0).then(|| now + SignedDuration::from_hours(24 * i64::from(days)));
    let created = app.blocking(move |monitor| {
        let catalogue = &monitor.store.catalogue;
        if own_tokens(catalogue, &who)?.len() >= MOST_TOKENS {
            return Err(Failure::bad_request(format!(
                "You have {MOST_TOKENS} tokens. Revoke one."
            )));
        }
        // Somebody who leads only on another source's word gets a token that does so too.
        let role = catalogue.account(&who.name)?.map_or(who.role, |account| account.role());
        let who = Principal { role, ..who };
        let token = catalogue.create_token(&who, label.trim(), expires, now)?;
        tracing::info!(user = &*who.name, "token created");
        Ok(token)
    });
    match created.await {
        Ok(token) => Ok(page(&app, visitor, News::Token(token)).await?.into_response()),
        Err(failure) => again(&app, visitor, failure.into()).await,
    }
}

pub async fn revoke_token(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<i64>,
) -> Result<Redirect, Failure> {
    let who = in_person(&visitor)?;
    let revoked = app.blocking(move |monitor| {
        let catalogue = &monitor.store.catalogue;
        if !own_tokens(catalogue, &who)?.iter().any(|token| token.id == id) {
            return Err(Failure::not_found("you have no such token"));
        }
        catalogue.revoke_token(id)?;
        tracing::info!(user = &*who.name, id, "token revoked");
        Ok(())
    });
    revoked.await.map(|()| back(&app, "revoked"))
}

/// Returns a new session, since the change ends all the old ones.
async fn replace_password(
    app: &App,
    client: Client,
    who: Principal,
    NewPassword { current, password, repeated }: NewPassword,
) -> Result<Option<String>, Refusal> {
    if password != repeated {
        return Err(Failure::bad_request("The two new passwords differ.").into());
    }
    let name = who.name.clone();
    let account = app.blocking(move |m| Ok(m.store.catalogue.account(&name)?)).await?;
    if let Some(keeper) = keeper(account.as_ref()) {
        return Err(Failure::forbidden(format!("Your password is kept by {keeper}.")).into());
    }
    let has_account = account.is_some();
    if has_account && passwords::log_in(app, client, &who.name, &current).await?.is_none() {
        return Err(Failure::forbidden("The current password is wrong.").into());
    }
    let session = passwords::hashing(app, move |monitor| {
        let (catalogue, now) = (&monitor.store.catalogue, Timestamp::now());
        if has_account {
            catalogue.set_password(&who.name, &password)?;
        } else {
            catalogue.add_account(&who, &password, now)?;
        }
        Ok(catalogue.log_in(&who.name, &password, now)?)
    });
    Ok(session.await?)
}

/// Otherwise a token that is to expire could make itself a lasting one, or an account.
fn in_person(visitor: &Visitor) -> Result<Principal, Failure> {
    let refusal = || Failure::forbidden("a token cannot change an account; log in");
    visitor.has_session().then(|| visitor.principal.clone()).ok_or_else(refusal)
}

/// Not, say, a node's token that an administrator has made under the same name.
fn own_tokens(catalogue: &Catalogue, who: &Principal) -> jobgauge_store::Result<Vec<TokenInfo>> {
    let mut tokens = catalogue.tokens(Some(&who.name))?;
    let is_own = |role| match role {
        Role::User | Role::Lead => true,
        other => other == who.role || (other == Role::Support && who.role == Role::Admin),
    };
    tokens.retain(|token| is_own(token.principal.role));
    Ok(tokens)
}

fn keeper(account: Option<&Account>) -> Option<&'static str> {
    Some(account?.source)
        .filter(|source| *source != AccountSource::Local)
        .map(AccountSource::keeper)
}

fn back(app: &App, done: &str) -> Redirect {
    Redirect::to(&format!("{}/account?done={done}", app.base))
}

async fn again(app: &App, visitor: Visitor, refusal: Refusal) -> Result<Response, Failure> {
    let Refusal { failure: Failure { status, message }, headers } = refusal;
    let page = page(app, visitor, News::Problem(message)).await?;
    Ok((status, headers, page).into_response())
}

async fn page(app: &App, visitor: Visitor, news: News) -> Result<Html<String>, Failure> {
    let (base, Visitor { principal, csrf }) = (app.base.clone(), visitor);
    let page = app.blocking(move |monitor| {
        let catalogue = &monitor.store.catalogue;
        let account = catalogue.account(&principal.name)?;
        let page = Page {
            shell: Shell::new(monitor, &base, &principal, &csrf, "Account")?,
            has_account: account.is_some(),
            keeper: keeper(account.as_ref()),
            projects: catalogue.projects_of(&principal)?,
            tokens: own_tokens(catalogue, &principal)?,
            news,
        };
        Ok(Html(page.render()?))
    });
    page.await
}
