//! Accounts of people whom a directory or a provider vouches for. A name belongs to the source
//! that had it first, so that none can take over another's account.

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::Text;

use super::{Account, Member, addresses, check_names, find, members, sessions, tokens};
use crate::catalogue::sql::Sql;
use crate::{Catalogue, Error, Principal, Result, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccountSource {
    Local,
    Ldap,
    Oidc,
}

#[derive(Clone, Debug)]
pub struct Vouched {
    pub source: AccountSource,
    pub name: Text,
    /// A provider's own name for the person, which never changes and is never given twice.
    pub subject: Option<String>,
    /// `User`, `Support` or `Admin`. Leads are told by their projects.
    pub role: Role,
    /// Each with whether the person leads it.
    pub projects: Vec<(Text, bool)>,
    pub address: Option<String>,
}

impl AccountSource {
    pub fn id(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Ldap => "ldap",
            Self::Oidc => "oidc",
        }
    }

    pub(super) fn from_id(id: &str) -> Option<Self> {
        [Self::Local, Self::Ldap, Self::Oidc].into_iter().find(|source| source.id() == id)
    }

    /// Who checks the password, in words.
    pub fn keeper(self) -> &'static str {
        match self {
            Self::Local => "this server",
            Self::Ldap => "the site's directory",
            Self::Oidc => "the site's single sign-on",
        }
    }
}

impl Catalogue {
    /// Returns the new session's secret. The first login makes the account.
    pub fn log_in_vouched(
        &self,
        person: &Vouched,
        now: Timestamp,
        lifetime: SignedDuration,
    ) -> Result<String> {
        let Vouched { source, name, subject, .. } = person;
        check_names(&Principal {
            name: name.clone(),
            role: Role::User,
            projects: vec![],
            host: None,
        })?;
        self.database.write(|sql| {
            let added = sql.execute(
                "INSERT INTO accounts (name, role, projects, created, source, subject)
                 VALUES (?1, 'user', '[]', ?2, ?3, ?4) ON CONFLICT DO NOTHING",
                &[name, &now, &source.id(), subject],
            )?;
            if added > 0 {
                forget(sql, name)?;
                sessions::end_all(sql, name)?;
            }
            let query = "SELECT subject FROM accounts WHERE name = ?1";
            let cause = match find(sql, name)? {
                None => format!("You have an account here under another name than {name:?}."),
                Some(account) if account.source != *source => {
                    format!("The account {name:?} logs in through {}.", account.source.keeper())
                }
                Some(_) if sql.value::<Option<String>>(query, &[name])?.flatten() != *subject => {
                    format!("The account {name:?} belongs to somebody else.")
                }
                Some(account) => {
                    confirm(sql, person, Some(account), now)?;
                    return sessions::open_account(sql, name, now, lifetime);
                }
            };
            Err(Error::Refused(format!("{cause} Ask the help desk.")))
        })
    }

    /// Those whose rights may depend on the directory: with its accounts or projects, or a token.
    pub fn names_for_directory(&self) -> Result<Vec<Text>> {
        let query = "SELECT name FROM accounts WHERE source = 'ldap'
            UNION SELECT name FROM members WHERE source = 'ldap'
            UNION SELECT name FROM tokens
                WHERE role IN ('user', 'lead') AND name NOT IN (SELECT name FROM accounts)";
        self.database.read(|sql| sql.values(query, &[]))
    }

    /// Takes what the directory says of each name now: `None` for one that it does not let in.
    pub fn update_from_directory(
        &self,
        answers: &[(Text, Option<Vouched>)],
        now: Timestamp,
    ) -> Result<()> {
        self.database.write(|sql| {
            answers.iter().try_for_each(|(name, answer)| match (find(sql, name)?, answer) {
                (Some(account), _) if account.source != AccountSource::Ldap => Ok(()),
                (account, Some(person)) => confirm(sql, person, account, now),
                (_, None) => withdraw(sql, name),
            })
        })
    }

    /// The source no longer lets this person in.
    pub fn withdraw_person(
        &self,
        source: AccountSource,
        name: &str,
        subject: Option<&str>,
    ) -> Result<()> {
        let query = "SELECT 1 FROM accounts
            WHERE name = ?1 AND source = ?2 AND subject IS NOT DISTINCT FROM ?3";
        if !self.database.read(|sql| sql.exists(query, &[&name, &source.id(), &subject]))? {
            return Ok(());
        }
        self.database.write(|sql| withdraw(sql, name))
    }

    /// The site no longer uses this source.
    pub fn withdraw_source(&self, source: AccountSource) -> Result<()> {
        let query = "SELECT name FROM accounts WHERE source = ?1 AND confirmed IS NOT NULL
            UNION SELECT name FROM members WHERE source = ?1";
        let names: Vec<Text> = self.database.read(|sql| sql.values(query, &[&source.id()]))?;
        names.iter().try_for_each(|name| self.database.write(|sql| withdraw(sql, name)))
    }
}

/// Somebody without an account still has projects, for their tokens, and an address.
fn confirm(sql: &Sql, person: &Vouched, account: Option<Account>, now: Timestamp) -> Result<()> {
    let name = &person.name;
    let member = |(project, is_lead): &(Text, bool)| Member {
        name: name.clone(),
        project: project.clone(),
        is_lead: *is_lead,
    };
    let all: Vec<_> = person.projects.iter().map(member).collect();
    members::replace(sql, person.source.id(), Some(name), &all)?;
    if let Some(address) = person.address.as_ref().filter(|it| addresses::is_address(it)) {
        addresses::set(sql, name, address)?;
    }
    let Some(account) = account else { return Ok(()) };
    let statement = "UPDATE accounts SET group_role = ?2, confirmed = ?3 WHERE name = ?1";
    sql.execute(statement, &[name, &person.role.id(), &now])?;
    let (before, after) = (account.role(), Account { group_role: person.role, ..account }.role());
    if before != after {
        sql.execute("UPDATE sessions SET role = ?2 WHERE name = ?1", &[name, &after.id()])?;
        let staff = [Role::Admin, Role::Support].into_iter();
        let mut lost = staff.skip_while(|role| *role != before).take_while(|role| *role != after);
        if after != Role::Admin {
            lost.try_for_each(|role| tokens::revoke_role(sql, name, role))?;
        }
    }
    Ok(())
}

/// The account and its tokens are kept, so that a fault in the directory costs only a new login.
fn withdraw(sql: &Sql, name: &str) -> Result<()> {
    let statement =
        "UPDATE accounts SET confirmed = NULL WHERE name = ?1 AND confirmed IS NOT NULL";
    if sql.execute(statement, &[&name])? > 0 {
        sessions::end_all(sql, name)?;
    }
    forget(sql, name)
}

/// All that a directory or a provider has said of a name.
pub(super) fn forget(sql: &Sql, name: &str) -> Result<()> {
    sql.execute("DELETE FROM members WHERE name = ?1 AND source IN ('ldap', 'oidc')", &[&name])?;
    addresses::set(sql, name, "")
}
