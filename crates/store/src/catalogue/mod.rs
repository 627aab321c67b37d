//! Jobs, verdicts, clusters and accounts, in one SQLite database.

mod accounts;
mod audit;
mod body;
mod clusters;
mod columns;
mod database;
mod desk;
mod ledger;
mod list;
mod marks;
mod means;
mod query;
mod runs;
mod save;
mod scripts;
mod slice;
mod sql;
mod stored;
mod summary;
mod tags;
mod tally;
mod task_ranges;
#[cfg(test)]
mod tests;
mod waste;

use std::path::Path;

pub use accounts::{
    ADVISED_PASSWORD_CHARS, Account, AccountEdit, AccountSource, ClusterRoster, LinkUse, Member,
    SiteNotice, TokenInfo, Vouched, new_secret, secret_derived_from, secrets_match,
};
pub use audit::{Audit, AuditEntry};
pub use clusters::Cluster;
pub use desk::*;
pub use list::{Bounds, Criteria, Listing, Page, Row, RunFigures, Sample, Sort, SortKey};
pub use runs::{Origin, Run, RunId, Saved};
pub use slice::{Grouping, Slice};
pub use summary::{DayUsage, StateCounts};
pub use task_ranges::tasks_in;
pub use waste::causes::{ANY_CAUSE, DISMISSED, NO_FINDING, is_ranked};
pub use waste::dismissals::{Dismissal, Extent};
pub use waste::notes::{MOST_NOTE_CHARACTERS, Note, NoteOn};
pub use waste::{CauseWaste, Recurring, RunningWaste};

use crate::Result;
use database::Database;

/// A file's version is how many of these it has had. Once released, an entry never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    include_str!("accounts/schema.sql"),
    include_str!("audit.sql"),
    include_str!("desk/schema.sql"),
    include_str!("ledger/schema.sql"),
    include_str!("waste/schema.sql"),
];

pub struct Catalogue {
    database: Database,
    tariff: ledger::Tariff,
}

impl Catalogue {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Ok(Self { database: Database::open(path, MIGRATIONS)?, tariff: Default::default() })
    }
}
