//! Who works in which project, and who leads it. Each source has rows of its own, and they add up.

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::Text;

use super::{account_in, find, is_sound};
use crate::catalogue::sql::{Cells, Sql};
use crate::{Catalogue, Principal, Result, Role};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub name: Text,
    pub project: Text,
    pub is_lead: bool,
}

impl Catalogue {
    /// Those that somebody works in or leads, by name. They may see their balances; whose jobs they
    /// see is up to [`Principal::sight`].
    pub fn projects_of(&self, who: &Principal) -> Result<Vec<Text>> {
        if matches!(who.role, Role::Node | Role::Scheduler) {
            return Ok(Vec::new());
        }
        self.database.read(|sql| {
            let query = "SELECT project FROM members WHERE name = ?1";
            let mut all = BTreeSet::from_iter(sql.values::<Text>(query, &[&who.name])?);
            all.extend(find(sql, &who.name)?.into_iter().flat_map(|its| its.principal.projects));
            all.extend(who.projects.iter().cloned());
            Ok(Vec::from_iter(all))
        })
    }

    /// By name, without those who are disabled or have left.
    pub fn leads_of(&self, project: &str) -> Result<Vec<Text>> {
        self.database.read(|sql| {
            let query = "SELECT name FROM members WHERE project = ?1 AND is_lead = 1";
            let mut leads = BTreeSet::from_iter(sql.values::<Text>(query, &[&project])?);
            let query = format!(
                "SELECT {} FROM accounts
                 WHERE role = 'lead' OR is_disabled = 1 OR (source <> 'local' AND confirmed IS NULL)",
                super::COLUMNS
            );
            for account in sql.rows(&query, &[], account_in)? {
                if account.is_disabled || account.has_left() {
                    leads.remove(&account.principal.name);
                } else if account.principal.projects.iter().any(|led| led == project) {
                    leads.insert(account.principal.name);
                }
            }
            Ok(Vec::from_iter(leads))
        })
    }

    /// What the sources say of one name, or of all. Each comes with its source, such as `ldap`.
    pub fn memberships(&self, name: Option<&str>) -> Result<Vec<(Member, String)>> {
        let condition = if name.is_some() { "WHERE name = ?1" } else { "" };
        let query = format!(
            "SELECT name, project, is_lead, source FROM members {condition}
             ORDER BY name, project, source"
        );
        let read = |cells: &Cells| Ok((member_in(cells)?, cells.get(3)?));
        self.database.read(|sql| sql.rows(&query, &[&name], read))
    }

    /// Replaces what the configuration said before.
    pub fn set_configured_members(&self, members: &[Member]) -> Result<()> {
        self.database.write(|sql| replace(sql, "config", None, members))
    }
}

/// A user who leads a project anywhere acts as its lead.
pub(super) fn with_leadership(sql: &Sql, mut who: Principal) -> Result<Principal> {
    if !matches!(who.role, Role::User | Role::Lead) {
        return Ok(who);
    }
    let query = "SELECT project FROM members WHERE name = ?1 AND is_lead = 1";
    let mut led = BTreeSet::from_iter(sql.values::<Text>(query, &[&who.name])?);
    if !led.is_empty() {
        // A user's own projects are ones that they merely work in.
        if who.role == Role::Lead {
            led.extend(who.projects);
        }
        (who.role, who.projects) = (Role::Lead, Vec::from_iter(led));
    }
    Ok(who)
}

/// All of a source's rows, or those of one name. It writes only what differs, mostly nothing.
pub(super) fn replace(sql: &Sql, source: &str, of: Option<&str>, members: &[Member]) -> Result<()> {
    let mut wanted = BTreeMap::<(Text, Text), bool>::new();
    for member in members.iter().filter(|one| is_sound(&one.name) && is_sound(&one.project)) {
        *wanted.entry((member.name.clone(), member.project.clone())).or_default() |= member.is_lead;
    }
    let condition = if of.is_some() { "AND name = ?2" } else { "" };
    let query = format!("SELECT name, project, is_lead FROM members WHERE source = ?1 {condition}");
    for Member { name, project, is_lead } in sql.rows(&query, &[&source, &of], member_in)? {
        let key = (name, project);
        if wanted.get(&key) == Some(&is_lead) {
            wanted.remove(&key);
        } else {
            let statement = "DELETE FROM members WHERE name = ?1 AND source = ?2 AND project = ?3";
            sql.execute(statement, &[&key.0, &source, &key.1])?;
        }
    }
    wanted.iter().try_for_each(|((name, project), is_lead)| {
        let statement = "INSERT INTO members VALUES (?1, ?2, ?3, ?4)";
        sql.execute(statement, &[name, &source, project, is_lead]).map(drop)
    })
}

fn member_in(cells: &Cells) -> Result<Member> {
    Ok(Member { name: cells.get(0)?, project: cells.get(1)?, is_lead: cells.get(2)? })
}
