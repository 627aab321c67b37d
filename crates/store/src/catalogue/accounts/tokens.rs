//! Tokens, for agents and scripts. A token acts under a name, and needs no account.

use jiff::{SignedDuration, Timestamp};

use super::secret::{digest, new_secret};
use super::{Account, check_names, find, members, principal_in, projects_of};
use crate::catalogue::sql::{Cells, Sql};
use crate::{Catalogue, Error, Principal, Result, Role};

/// Lets people and secret scanners tell what they have found.
const PREFIX: &str = "jg1_";
const MOST_LABEL_CHARS: usize = 100;
/// A provider is only asked at a login, so it cannot tell us that somebody has left.
const LONGEST_UNCONFIRMED: SignedDuration = SignedDuration::from_hours(30 * 24);
const COLUMNS: &str = "name, role, projects, host, id, label, created, expires";

/// All that is kept of a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenInfo {
    pub id: i64,
    pub principal: Principal,
    /// What it is for.
    pub label: String,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

impl Catalogue {
    /// Returns the token, which cannot be shown again.
    pub fn create_token(
        &self,
        who: &Principal,
        label: &str,
        expires: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<String> {
        check_names(who)?;
        if label.chars().count() > MOST_LABEL_CHARS || label.contains(char::is_control) {
            let cause = format!("a label takes at most {MOST_LABEL_CHARS} printable characters");
            return Err(Error::Refused(cause));
        }
        let token = format!("{PREFIX}{}", new_secret()?);
        let (digest, role, projects) = (digest(&token), who.role.id(), projects_of(who));
        self.database.write(|sql| {
            sql.execute(
                "INSERT INTO tokens (digest, name, role, projects, host, label, created, expires)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                &[&digest, &who.name, &role, &projects, &who.host, &label, &now, &expires],
            )
        })?;
        Ok(token)
    }

    /// A lead's token that names no projects has those that its person leads now.
    pub fn authenticate_token(&self, token: &str, now: Timestamp) -> Result<Option<Principal>> {
        let query = format!(
            "SELECT {COLUMNS} FROM tokens WHERE digest = ?1 AND (expires IS NULL OR expires > ?2)"
        );
        self.database.read(|sql| {
            let found = sql.row(&query, &[&digest(token), &now], token_in)?;
            let Some(TokenInfo { principal: mut who, .. }) = found else { return Ok(None) };
            let account = find(sql, &who.name)?;
            if account.as_ref().is_some_and(|account| stops(account, who.role, now)) {
                return Ok(None);
            }
            if who.role == Role::Lead {
                if !who.projects.is_empty() {
                    return Ok(Some(who));
                }
                who.projects = account.map(|found| found.principal.projects).unwrap_or_default();
            }
            members::with_leadership(sql, who).map(Some)
        })
    }

    /// For a token that another program signed: `None` if the account of its name is closed.
    pub fn admit_signed(&self, who: Principal, now: Timestamp) -> Result<Option<Principal>> {
        let account = self.database.read(|sql| find(sql, &who.name))?;
        Ok(account.is_none_or(|account| !stops(&account, who.role, now)).then_some(who))
    }

    /// Those of one name or of all, the oldest first.
    pub fn tokens(&self, name: Option<&str>) -> Result<Vec<TokenInfo>> {
        let query =
            format!("SELECT {COLUMNS} FROM tokens WHERE ?1 IS NULL OR name = ?1 ORDER BY id");
        self.database.read(|sql| sql.rows(&query, &[&name], token_in))
    }

    /// The number of a token that somebody has in hand.
    pub fn token_id(&self, token: &str) -> Result<Option<i64>> {
        let query = "SELECT id FROM tokens WHERE digest = ?1";
        self.database.read(|sql| sql.value(query, &[&digest(token)]))
    }

    pub fn revoke_token(&self, id: i64) -> Result<()> {
        self.database.write(|sql| sql.execute("DELETE FROM tokens WHERE id = ?1", &[&id]).map(drop))
    }
}

pub(super) fn revoke_role(sql: &Sql, name: &str, role: Role) -> Result<()> {
    sql.execute("DELETE FROM tokens WHERE name = ?1 AND role = ?2", &[&name, &role.id()]).map(drop)
}

/// A machine does not depend on a person in the directory who happens to have its name.
fn stops(account: &Account, role: Role, now: Timestamp) -> bool {
    let is_stale = account.confirmed.is_some_and(|at| now.duration_since(at) > LONGEST_UNCONFIRMED);
    let is_machine = matches!(role, Role::Node | Role::Scheduler);
    account.is_disabled || (!is_machine && (is_stale || account.has_left()))
}

fn token_in(cells: &Cells) -> Result<TokenInfo> {
    Ok(TokenInfo {
        principal: Principal { host: cells.get(3)?, ..principal_in(cells)? },
        id: cells.get(4)?,
        label: cells.get(5)?,
        created: cells.get(6)?,
        expires: cells.get(7)?,
    })
}
