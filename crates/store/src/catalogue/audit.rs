//! The audit log: what staff, or the server in their name, did to other people's jobs and accounts.

use jiff::Timestamp;

use super::Catalogue;
use super::sql::Sql;
use crate::Result;

/// It must hold no secret.
#[derive(Clone, Copy, Debug, Default)]
pub struct Audit<'a> {
    /// A user's name, or `jobgauge`.
    pub actor: &'a str,
    /// Such as `token-created`.
    pub action: &'a str,
    /// What it was done to: a user's name, or a run's key.
    pub subject: &'a str,
    pub detail: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEntry {
    pub id: i64,
    pub at: Timestamp,
    pub actor: String,
    pub action: String,
    pub subject: String,
    pub detail: String,
}

impl Catalogue {
    pub fn audit(&self, entry: &Audit, now: Timestamp) -> Result<()> {
        self.database.write(|sql| write(sql, entry, now))
    }

    /// For staff only. The newest first, from the one before the id `before`.
    pub fn audit_log(&self, before: Option<i64>, most: usize) -> Result<Vec<AuditEntry>> {
        const QUERY: &str = "SELECT id, at, actor, action, subject, detail FROM audit
            WHERE id < ?1 ORDER BY id DESC LIMIT ?2";
        self.database.read(|sql| {
            sql.rows(QUERY, &[&before.unwrap_or(i64::MAX), &most], |cells| {
                Ok(AuditEntry {
                    id: cells.get(0)?,
                    at: cells.get(1)?,
                    actor: cells.get(2)?,
                    action: cells.get(3)?,
                    subject: cells.get(4)?,
                    detail: cells.get(5)?,
                })
            })
        })
    }
}

/// In the transaction of the change that it tells of.
pub(super) fn write(sql: &Sql, entry: &Audit, now: Timestamp) -> Result<()> {
    let Audit { actor, action, subject, detail } = entry;
    let insert =
        "INSERT INTO audit (at, actor, action, subject, detail) VALUES (?1, ?2, ?3, ?4, ?5)";
    sql.execute(insert, &[&now, actor, action, subject, detail]).map(drop)
}
