//! Browser sessions, opened by a password or by a login link.

use jiff::{SignedDuration, Timestamp};

use super::secret::{digest, new_secret};
use super::{existing, members, password, principal_in, projects_of};
use crate::catalogue::sql::Sql;
use crate::{Catalogue, Error, Principal, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkUse {
    Once,
    UntilExpiry,
}

impl Catalogue {
    pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(14 * 24);

    /// Returns the new session's secret, or `None` for a wrong name or password.
    pub fn log_in(&self, name: &str, password: &str, now: Timestamp) -> Result<Option<String>> {
        let query = "SELECT password FROM accounts WHERE name = ?1 AND source = 'local'";
        let hash: Option<String> = self.database.read(|sql| sql.value(query, &[&name]))?;
        if !password::matches(password, hash.as_deref()) {
            return Ok(None);
        }
        // The account may have changed while the password was hashed.
        let query = "SELECT 1 FROM accounts WHERE name = ?1 AND password = ?2";
        self.database.write(|sql| {
            let is_unchanged = sql.exists(query, &[&name, &hash])?;
            is_unchanged.then(|| open_account(sql, name, now, Self::SESSION_LIFETIME)).transpose()
        })
    }

    /// Returns a code that logs in without an account. It replaces earlier ones for this name.
    pub fn create_login_link(
        &self,
        who: &Principal,
        link_use: LinkUse,
        expires: Timestamp,
    ) -> Result<String> {
        let (code, is_reusable) = (new_secret()?, link_use == LinkUse::UntilExpiry);
        self.database.write(|sql| {
            sql.execute("DELETE FROM login_links WHERE name = ?1", &[&who.name])?;
            sql.execute(
                "INSERT INTO login_links VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                &[
                    &digest(&code),
                    &who.name,
                    &who.role.id(),
                    &projects_of(who),
                    &expires,
                    &is_reusable,
                ],
            )
        })?;
        Ok(code)
    }

    /// Returns the new session's secret, or `None` for a code that is wrong, used or expired.
    pub fn log_in_by_link(&self, code: &str, now: Timestamp) -> Result<Option<String>> {
        let query =
            "SELECT name, role, projects FROM login_links WHERE digest = ?1 AND expires > ?2";
        let code = digest(code);
        let find = |sql: &Sql| sql.row(query, &[&code, &now], principal_in);
        // Anybody can send a code, and a wrong one must not hold up the writers.
        if self.database.read(find)?.is_none() {
            return Ok(None);
        }
        self.database.write(|sql| {
            let who = find(sql)?;
            sql.execute("DELETE FROM login_links WHERE digest = ?1 AND is_reusable = 0", &[&code])?;
            who.map(|who| open(sql, &who, now, Self::SESSION_LIFETIME)).transpose()
        })
    }

    pub fn authenticate_session(&self, secret: &str, now: Timestamp) -> Result<Option<Principal>> {
        let query = "SELECT name, role, projects FROM sessions WHERE digest = ?1 AND expires > ?2";
        self.database.read(|sql| {
            let who = sql.row(query, &[&digest(secret), &now], principal_in)?;
            who.map(|who| members::with_leadership(sql, who)).transpose()
        })
    }

    pub fn log_out(&self, secret: &str) -> Result<()> {
        let statement = "DELETE FROM sessions WHERE digest = ?1";
        self.database.write(|sql| sql.execute(statement, &[&digest(secret)]).map(drop))
    }
}

pub(super) fn open_account(
    sql: &Sql,
    name: &str,
    now: Timestamp,
    lifetime: SignedDuration,
) -> Result<String> {
    let account = existing(sql, name)?;
    if account.is_disabled {
        return Err(Error::Refused("This account is disabled. Ask the help desk.".into()));
    }
    open(sql, &account.acting(), now, lifetime)
}

fn open(sql: &Sql, who: &Principal, now: Timestamp, lifetime: SignedDuration) -> Result<String> {
    let (secret, expires) = (new_secret()?, now + lifetime);
    sql.execute("DELETE FROM sessions WHERE expires <= ?1", &[&now])?;
    sql.execute(
        "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5)",
        &[&digest(&secret), &who.name, &who.role.id(), &projects_of(who), &expires],
    )?;
    Ok(secret)
}

/// Login links too, which would open new ones.
pub(super) fn end_all(sql: &Sql, name: &str) -> Result<()> {
    sql.execute("DELETE FROM sessions WHERE name = ?1", &[&name])?;
    sql.execute("DELETE FROM login_links WHERE name = ?1", &[&name]).map(drop)
}
