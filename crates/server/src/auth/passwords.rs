//! Checks passwords, at a pace that suits neither a guesser nor a flood.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::header::RETRY_AFTER;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use jobgauge_model::{count, lock};
use jobgauge_monitor::Monitor;
use jobgauge_store::AccountSource;
use tokio::sync::Semaphore;

use super::sources;
use super::throttle::Throttle;
use crate::{App, Failure};

/// Each takes a core and 19 MiB.
const MOST_HASHES_AT_ONCE: usize = 2;
const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_secs(20);
const DIRECTORY_IS_DOWN: &str = "The site's directory cannot be asked just now, so your password \
    was not checked. Try again in a few minutes.";

pub struct Passwords {
    throttle: Mutex<Throttle>,
    epoch: Instant,
    turns: Arc<Semaphore>,
}

/// The client's address, as far as trusted proxies tell it.
#[derive(Clone, Copy)]
pub struct Client(pub IpAddr);

/// Why a form is shown again.
pub struct Refusal {
    pub failure: Failure,
    pub headers: HeaderMap,
}

/// Returns the new session's secret, or `None` for a wrong name or password.
pub async fn log_in(
    app: &App,
    Client(client): Client,
    name: &str,
    password: &str,
) -> Result<Option<String>, Refusal> {
    let passwords = &app.passwords;
    // A directory takes a name in any case and spacing, and each must not be a new allowance.
    let counted = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    passwords.throttle().attempt(&counted, client, passwords.epoch.elapsed()).map_err(too_many)?;
    match check(app, name.into(), password.into()).await {
        Ok((None, has_account)) => {
            app.metrics.failed_logins.inc();
            // Any other name may be a password in the wrong field.
            tracing::warn!(user = has_account.then_some(name), %client, "login failed");
            Ok(None)
        }
        other => {
            passwords.throttle().refund(&counted, client);
            Ok(other?.0)
        }
    }
}

/// Also tells whether the name has an account. A local account's password never leaves the server.
async fn check(
    app: &App,
    name: String,
    password: String,
) -> Result<(Option<String>, bool), Failure> {
    let asked = name.clone();
    let account = app.blocking(move |m| Ok(m.store.catalogue.account(&asked)?)).await?;
    let has_account = account.is_some();
    let is_local = account.as_ref().is_some_and(|account| account.source == AccountSource::Local);
    if let Some(directory) = app.sources.directory.as_ref().filter(|_| !is_local) {
        let person =
            directory.ask(DIRECTORY_IS_DOWN, move |it| it.log_in(&name, &password)).await?;
        let Some(person) = person else { return Ok((None, has_account)) };
        return Ok((Some(sources::let_in(app, AccountSource::Ldap, person).await?), true));
    }
    let session = hashing(app, move |monitor| {
        let session = monitor.store.catalogue.log_in(&name, &password, Timestamp::now());
        let session = session.map_err(sources::forbidding)?;
        if let Some(account) = account.filter(|_| session.is_some()) {
            sources::check_submitter(monitor, &name, account.role())?;
        }
        Ok(session)
    });
    Ok((session.await?, has_account))
}

/// For whatever hashes a password.
pub async fn hashing<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&Monitor) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let turn = Arc::clone(&app.passwords.turns).acquire_owned();
    let turn = tokio::time::timeout(LONGEST_WAIT_FOR_TURN, turn).await.map_err(|_| {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "Too many people are logging in. Try again.")
    })?;
    // The thread holds the turn, since it goes on even if the client hangs up.
    let work = app.blocking(move |monitor| {
        let _turn = turn;
        work(monitor)
    });
    work.await
}

fn too_many(wait: Duration) -> Refusal {
    let seconds = wait.as_secs() + 1;
    let message = format!("Too many failed attempts. Try again in {}.", count(seconds, "second"));
    Refusal {
        failure: Failure::new(StatusCode::TOO_MANY_REQUESTS, message),
        headers: HeaderMap::from_iter([(RETRY_AFTER, seconds.into())]),
    }
}

impl Passwords {
    fn throttle(&self) -> MutexGuard<'_, Throttle> {
        lock(&self.throttle)
    }
}

impl Default for Passwords {
    fn default() -> Self {
        let turns = Arc::new(Semaphore::new(MOST_HASHES_AT_ONCE));
        Self { throttle: Mutex::default(), epoch: Instant::now(), turns }
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { failure, headers: HeaderMap::new() }
    }
}

impl FromRequestParts<App> for Client {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Failure> {
        let peer = ConnectInfo::<SocketAddr>::from_request_parts(head, app).await;
        Ok(Self(app.place.client(peer.map_err(Failure::internal)?.ip(), &head.headers)))
    }
}
