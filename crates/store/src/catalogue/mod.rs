//! Jobs, verdicts, clusters and accounts, in SQLite or PostgreSQL.

mod accounts;
mod audit;
mod beside_samples;
mod blocks;
mod body;
mod clock;
mod clusters;
mod cockpit;
mod columns;
mod counts;
mod database;
mod desk;
mod fetches;
mod leases;
mod ledger;
mod list;
mod marks;
mod means;
mod names;
mod places;
mod query;
mod runs;
mod save;
mod scripts;
mod slice;
mod sql;
mod stored;
mod tags;
mod tally;
mod task_ranges;
#[cfg(test)]
mod tests;
mod usage;
mod values;
mod waste;

use std::path::Path;

pub use accounts::{
    ADVISED_PASSWORD_CHARS, Account, AccountEdit, AccountSource, ClusterRoster, LinkUse, Member,
    SiteNotice, TokenInfo, Vouched, new_secret, secret_derived_from, secrets_match,
};
pub use audit::{Audit, AuditEntry};
pub(crate) use beside_samples::{Entries, Parcel, Sending};
pub(crate) use body::verify_bodies;
pub use clock::Reckoning;
pub use clusters::Cluster;
pub use cockpit::{Annotation, ImportedFolder, OldId};
pub use counts::StateCounts;
pub use desk::*;
pub use fetches::{Fetch, WantedFetch};
pub use list::{Bounds, Criteria, Listing, Page, Row, RunFigures, Sample, Sort, SortKey};
pub use runs::{ArrayId, Origin, Run, RunId, Saved};
pub use slice::{Grouping, Slice, day_of};
pub use task_ranges::tasks_in;
pub use usage::DayUsage;
pub use waste::causes::{ANY_CAUSE, DISMISSED, NO_FINDING};
pub use waste::dismissals::{Dismissal, Extent};
pub use waste::notes::{MOST_NOTE_CHARACTERS, Note, NoteOn};
pub use waste::{CauseWaste, Recurring, RunningWaste};

use crate::{Address, Engines, Format, Part, Result};
use database::Database;

/// A file's version is how many of these it has had. Once released, an entry never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    include_str!("accounts/schema.sql"),
    include_str!("audit.sql"),
    include_str!("desk/schema.sql"),
    include_str!("ledger/schema.sql"),
    include_str!("waste/schema.sql"),
    include_str!("leases.sql"),
    include_str!("places.sql"),
    include_str!("beside_samples/schema.sql"),
    include_str!("fetches.sql"),
    include_str!("cockpit/schema.sql"),
    include_str!("clock.sql"),
];

#[derive(Clone)]
pub struct Catalogue {
    database: Database,
    tariff: ledger::Tariff,
}

impl Catalogue {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Database::open(path, MIGRATIONS).map(Self::on)
    }

    pub(crate) fn connect(address: &Address) -> Result<Self> {
        Database::connect(address, MIGRATIONS).map(Self::on)
    }

    /// For tests of the file itself, whatever engine the others run on.
    #[cfg(test)]
    fn open_file(path: &Path) -> Self {
        Self::on(Database::open_file(path, MIGRATIONS).unwrap())
    }

    fn on(database: Database) -> Self {
        Self { database, tariff: Default::default() }
    }

    pub(crate) fn of(folder: &Path, engines: &Engines) -> Result<Self> {
        let in_folder = || Self::open(&folder.join(Part::Catalogue.file_name()));
        engines.catalogue.as_ref().map_or_else(in_folder, Self::connect)
    }

    /// Neither its tables are made, nor brought up to date.
    pub(crate) fn as_found(folder: &Path, engines: &Engines) -> Result<Self> {
        let path = folder.join(Part::Catalogue.file_name());
        let catalogue = Self::on(Database::as_found(&path, engines.catalogue.as_ref())?);
        catalogue.format().map(|_| catalogue)
    }

    pub(crate) fn format(&self) -> Result<Format> {
        Ok(match self.database.read(|sql| self.database.lacking(sql, MIGRATIONS))?.len() {
            0 => Format::Current,
            lacking if lacking == MIGRATIONS.len() => Format::Unmade,
            _ => Format::Earlier,
        })
    }

    /// Returns the number of rows.
    pub(crate) fn copy_file(path: &Path, target: &Self, tell: &dyn Fn(&str)) -> Result<u64> {
        Database::open_file(path, MIGRATIONS)?.copy_to(&target.database, tell)
    }

    /// Whether servers on other machines may be using it too.
    pub fn is_shared(&self) -> bool {
        matches!(self.database, Database::Postgres(_))
    }

    /// Spends more memory on saving, for a command that saves many thousands of runs at a time.
    pub fn expect_large_saves(&self) -> Result<()> {
        match &self.database {
            Database::Sqlite(file) => file.widen_cache(),
            Database::Postgres(_) => Ok(()),
        }
    }

    pub(crate) fn name(&self) -> String {
        self.database.name()
    }
}
