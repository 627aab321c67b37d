//! The site's directory and provider, and who is let in on their word.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use jobgauge_identity::{Directory, Fault, Person, Provider};
use jobgauge_monitor::Monitor;
use jobgauge_site::LoginConfig;
use jobgauge_store::{AccountSource, Catalogue, Error, Role};
use tokio::sync::Semaphore;

use crate::{App, Failure, people};

/// A source that hangs must not take the threads that pages and local logins need.
const MOST_QUESTIONS_AT_ONCE: usize = 32;
const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_secs(10);
/// Where a source can only be asked at a login, this is how long its word holds.
const SHORT_SESSION: SignedDuration = SignedDuration::from_hours(12);

#[derive(Clone, Default)]
pub struct Sources {
    pub directory: Option<Source<Directory>>,
    pub provider: Option<Source<Provider>>,
}

pub struct Source<T> {
    pub inner: Arc<T>,
    turns: Arc<Semaphore>,
}

impl Sources {
    pub fn new(config: &LoginConfig) -> Result<Self, Fault> {
        Ok(Self {
            directory: config.ldap.as_ref().map(Directory::new).transpose()?.map(Source::new),
            provider: config.oidc.as_ref().map(Provider::new).transpose()?.map(Source::new),
        })
    }
}

impl<T: Send + Sync + 'static> Source<T> {
    fn new(inner: T) -> Self {
        Self { inner: inner.into(), turns: Semaphore::new(MOST_QUESTIONS_AT_ONCE).into() }
    }

    /// After a fault, the visitor reads `apology` and the log has the cause.
    pub async fn ask<Answer: Send + 'static>(
        &self,
        apology: &'static str,
        question: impl FnOnce(&T) -> Result<Answer, Fault> + Send + 'static,
    ) -> Result<Answer, Failure> {
        let sorry = |cause: String| {
            tracing::error!(cause, "the directory or provider failed a login");
            Failure::new(StatusCode::SERVICE_UNAVAILABLE, apology)
        };
        let turn = tokio::time::timeout(LONGEST_WAIT_FOR_TURN, self.turns.clone().acquire_owned());
        let turn = turn.await.map_err(|_| sorry("too many are waiting for it".into()))?;
        let inner = Arc::clone(&self.inner);
        let answer = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            question(&inner)
        });
        answer.await.map_err(Failure::internal)?.map_err(|fault| sorry(fault.to_string()))
    }
}

impl<T> Clone for Source<T> {
    fn clone(&self) -> Self {
        Self { inner: Arc::clone(&self.inner), turns: Arc::clone(&self.turns) }
    }
}

/// Returns the new session's secret.
pub async fn let_in(app: &App, source: AccountSource, person: Person) -> Result<String, Failure> {
    let is_kept_fresh = source == AccountSource::Ldap
        && app.sources.directory.as_ref().is_some_and(|directory| directory.inner.can_look_up());
    let lifetime = if is_kept_fresh { Catalogue::SESSION_LIFETIME } else { SHORT_SESSION };
    let name = person.name.clone();
    let session = app.blocking(move |monitor| {
        let (catalogue, name) = (&monitor.store.catalogue, person.name.clone());
        let subject = person.subject.clone();
        let Some(person) = people::vouched(source, person, &monitor.config.login) else {
            catalogue.withdraw_person(source, &name, subject.as_deref())?;
            return Err(Failure::forbidden("You are in no group that may log in here."));
        };
        if person.role == Role::User {
            let given = catalogue.account(&name)?.map(|account| account.principal.role);
            check_submitter(monitor, &name, given.unwrap_or(Role::User))?;
        }
        catalogue.log_in_vouched(&person, Timestamp::now(), lifetime).map_err(forbidding)
    });
    session.await.inspect_err(|failure| {
        tracing::warn!(
            user = &*name,
            source = source.id(),
            cause = failure.message,
            "login refused"
        );
    })
}

/// Where the site lets in only those who may submit jobs. Staff and machines need not.
pub fn check_submitter(monitor: &Monitor, name: &str, role: Role) -> Result<(), Failure> {
    if !monitor.config.login.only_submitters || !matches!(role, Role::User | Role::Lead) {
        return Ok(());
    }
    match monitor.store.catalogue.may_submit(name)? {
        Some(true) => Ok(()),
        Some(false) => Err(Failure::forbidden(format!(
            "This site is for people who may submit jobs, and the scheduler takes none of {name}."
        ))),
        None => Err(Failure::forbidden(
            "This site is for people who may submit jobs, and the scheduler has not yet said who \
             they are. Try again later.",
        )),
    }
}

/// For a login that is right, and refused all the same.
pub fn forbidding(error: Error) -> Failure {
    match error {
        Error::Refused(cause) => Failure::forbidden(cause),
        other => other.into(),
    }
}
