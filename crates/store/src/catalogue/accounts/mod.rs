//! Accounts, sessions, tokens, membership and preferences. No secret is stored as it is.

mod addresses;
mod members;
mod notice;
mod password;
mod preferences;
mod rosters;
mod secret;
mod sessions;
#[cfg(test)]
mod tests;
mod tokens;
mod vouched;

use jiff::Timestamp;
use jobgauge_model::Text;

use super::Catalogue;
use super::sql::{Cells, Sql};
use crate::{Error, Principal, Result, Role};
pub use members::Member;
pub use notice::SiteNotice;
pub use password::ADVISED_PASSWORD_CHARS;
pub use rosters::ClusterRoster;
pub use secret::{new_secret, secret_derived_from, secrets_match};
pub use sessions::LinkUse;
pub use tokens::TokenInfo;
pub use vouched::{AccountSource, Vouched};

const MOST_NAME_CHARS: usize = 128;
const COLUMNS: &str = "name, role, projects, created, source, group_role, confirmed, is_disabled";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// With the role and the projects that an administrator gave it.
    pub principal: Principal,
    pub created: Timestamp,
    pub source: AccountSource,
    pub group_role: Role,
    /// When a directory or a provider last vouched for it. `None` once that has stopped.
    pub confirmed: Option<Timestamp>,
    pub is_disabled: bool,
}

/// A change to an account.
pub enum AccountEdit {
    Rights { role: Role, projects: Vec<Text> },
    Disable(bool),
    Remove,
}

impl Account {
    /// The higher of what it was given and what its groups give.
    pub fn role(&self) -> Role {
        match (self.principal.role, self.group_role) {
            (Role::Admin, _) | (_, Role::Admin) => Role::Admin,
            (_, Role::Support) => Role::Support,
            (given, _) => given,
        }
    }

    /// The directory no longer has the person, or no longer lets them in.
    pub fn has_left(&self) -> bool {
        self.source != AccountSource::Local && self.confirmed.is_none()
    }

    /// Such as `active`.
    pub fn standing(&self) -> &'static str {
        match (self.is_disabled, self.has_left()) {
            (true, _) => "disabled",
            (_, true) => "left",
            _ => "active",
        }
    }

    fn acting(&self) -> Principal {
        Principal { role: self.role(), ..self.principal.clone() }
    }
}

impl Catalogue {
    /// Ends the sessions that a login link has opened under this name.
    pub fn add_account(&self, who: &Principal, password: &str, now: Timestamp) -> Result<()> {
        check_names(who)?;
        let hash = password::hash(password)?;
        self.database.write(|sql| {
            let added = sql.execute(
                "INSERT INTO accounts (name, role, projects, created, source, password)
                 VALUES (?1, ?2, ?3, ?4, 'local', ?5) ON CONFLICT DO NOTHING",
                &[&who.name, &who.role.id(), &projects_of(who), &now, &hash],
            )?;
            if added == 0 {
                return Err(Error::Refused(format!("{:?} has an account already", who.name)));
            }
            vouched::forget(sql, &who.name)?;
            sessions::end_all(sql, &who.name)
        })
    }

    /// By name.
    pub fn accounts(&self) -> Result<Vec<Account>> {
        let query = format!("SELECT {COLUMNS} FROM accounts ORDER BY name");
        self.database.read(|sql| sql.rows(&query, &[], account_in))
    }

    /// Whether anybody has set the site up. The directory's plain users may come before that.
    pub fn has_accounts(&self) -> Result<bool> {
        let query = "SELECT 1 FROM accounts
            WHERE source = 'local' OR role = 'admin' OR group_role = 'admin' LIMIT 1";
        self.database.read(|sql| sql.exists(query, &[]))
    }

    pub fn account(&self, name: &str) -> Result<Option<Account>> {
        self.database.read(|sql| find(sql, name))
    }

    /// Gives an account another role or other projects. Ends its sessions, and revokes the tokens
    /// with the role that it has lost.
    pub fn change_account(&self, who: &Principal) -> Result<()> {
        let edit = AccountEdit::Rights { role: who.role, projects: who.projects.clone() };
        self.database.write(|sql| apply(sql, &who.name, edit))
    }

    /// Ends its sessions. Its tokens are kept, and refused while it is disabled.
    pub fn disable_account(&self, name: &str, is_disabled: bool) -> Result<()> {
        self.database.write(|sql| apply(sql, name, AccountEdit::Disable(is_disabled)))
    }

    /// With its sessions, tokens and preferences.
    pub fn remove_account(&self, name: &str) -> Result<()> {
        self.database.write(|sql| apply(sql, name, AccountEdit::Remove))
    }

    /// For those who have no shell to repair it from: refuses to take the last administrator away.
    pub fn edit_account(&self, name: &str, edit: AccountEdit) -> Result<()> {
        let query = "SELECT 1 FROM accounts WHERE (role = 'admin' OR group_role = 'admin')
            AND is_disabled = 0 AND (source = 'local' OR confirmed IS NOT NULL) LIMIT 1";
        self.database.write(|sql| {
            let had_one = sql.exists(query, &[])?;
            apply(sql, name, edit)?;
            if had_one && !sql.exists(query, &[])? {
                let cause = format!("{name:?} is the last administrator; make another one first");
                return Err(Error::Refused(cause));
            }
            Ok(())
        })
    }

    /// Ends the account's sessions.
    pub fn set_password(&self, name: &str, password: &str) -> Result<()> {
        let hash = password::hash(password)?;
        self.database.write(|sql| {
            let source = existing(sql, name)?.source;
            if source != AccountSource::Local {
                let cause = format!("the password of {name:?} is kept by {}", source.keeper());
                return Err(Error::Refused(cause));
            }
            sql.execute("UPDATE accounts SET password = ?2 WHERE name = ?1", &[&name, &hash])?;
            sessions::end_all(sql, name)
        })
    }
}

fn apply(sql: &Sql, name: &str, edit: AccountEdit) -> Result<()> {
    let before = existing(sql, name)?;
    match edit {
        AccountEdit::Rights { role, projects } => {
            let who = Principal { role, projects, ..before.principal.clone() };
            check_names(&who)?;
            sql.execute(
                "UPDATE accounts SET role = ?2, projects = ?3 WHERE name = ?1",
                &[&name, &role.id(), &projects_of(&who)],
            )?;
            if existing(sql, name)?.role() != before.role() {
                tokens::revoke_role(sql, name, before.role())?;
            }
        }
        AccountEdit::Disable(is_disabled) => {
            let statement = "UPDATE accounts SET is_disabled = ?2 WHERE name = ?1";
            sql.execute(statement, &[&name, &is_disabled])?;
        }
        AccountEdit::Remove => {
            for table in ["accounts", "tokens", "preferences"] {
                sql.execute(&format!("DELETE FROM {table} WHERE name = ?1"), &[&name])?;
            }
            vouched::forget(sql, name)?;
        }
    }
    sessions::end_all(sql, name)
}

fn find(sql: &Sql, name: &str) -> Result<Option<Account>> {
    sql.row(&format!("SELECT {COLUMNS} FROM accounts WHERE name = ?1"), &[&name], account_in)
}

fn existing(sql: &Sql, name: &str) -> Result<Account> {
    find(sql, name)?.ok_or_else(|| Error::Refused(format!("{name:?} has no account")))
}

fn account_in(cells: &Cells) -> Result<Account> {
    let source: String = cells.get(4)?;
    Ok(Account {
        principal: principal_in(cells)?,
        created: cells.get(3)?,
        source: AccountSource::from_id(&source)
            .ok_or_else(|| damaged(format!("{source:?} is no source")))?,
        group_role: role_in(cells, 5)?,
        confirmed: cells.get(6)?,
        is_disabled: cells.get(7)?,
    })
}

fn role_in(cells: &Cells, column: usize) -> Result<Role> {
    let role: String = cells.get(column)?;
    Role::from_id(&role).ok_or_else(|| damaged(format!("{role:?} is no role")))
}

fn damaged(cause: String) -> Error {
    Error::Damaged { what: "an account or a token".into(), cause }
}

/// From a row that begins with `name, role, projects`.
fn principal_in(cells: &Cells) -> Result<Principal> {
    let projects: String = cells.get(2)?;
    Ok(Principal {
        name: cells.get(0)?,
        role: role_in(cells, 1)?,
        projects: serde_json::from_str(&projects).map_err(|error| damaged(error.to_string()))?,
        host: None,
    })
}

fn projects_of(who: &Principal) -> String {
    serde_json::Value::from_iter(who.projects.iter().map(|project| project.as_str())).to_string()
}

fn check_names(who: &Principal) -> Result<()> {
    let mut names = [&who.name].into_iter().chain(&who.projects).chain(&who.host);
    names.find(|name| !is_sound(name)).map_or(Ok(()), |name| {
        Err(Error::Refused(format!(
            "{name:?} cannot be a name: it takes 1 to {MOST_NAME_CHARS} printable characters, \
             with no space at either end"
        )))
    })
}

fn is_sound(name: &str) -> bool {
    (1..=MOST_NAME_CHARS).contains(&name.chars().count())
        && name.trim() == name
        && !name.contains(char::is_control)
}
