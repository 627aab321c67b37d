//! The job list: filters, order and pages.

mod choice;
mod conditions;
mod filter;
mod order;
mod sample;
mod search;

use jiff::Timestamp;
use jobgauge_model::{State, Text};

use self::filter::{Filter, Lengths, Matches};
use self::order::Place;
pub use self::sample::{RunFigures, Sample};
use self::search::{Found, Search};
use super::counts::array_counts;
use super::stored::load;
use super::{Catalogue, Run, StateCounts};
use crate::{Result, Sight};

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub criteria: Criteria,
    pub sort: Sort,
    pub limit: usize,
    /// The `next` of the page before.
    pub after: Option<String>,
    /// Shows each array as one row, unless ids are asked for.
    pub folds_arrays: bool,
}

/// All must hold. An empty list lets everything through; otherwise any of its entries will do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Criteria {
    /// An array's number names all of its tasks. Short runs are found too.
    pub ids: Vec<Text>,
    pub clusters: Vec<Text>,
    pub users: Vec<Text>,
    pub projects: Vec<Text>,
    /// Only runs whose record names none.
    pub lacks_user: bool,
    pub lacks_project: bool,
    pub partitions: Vec<Text>,
    /// `*` stands for any text.
    pub names: Vec<Text>,
    pub states: Vec<State>,
    pub hosts: Vec<Text>,
    pub rules: Vec<Text>,
    /// As in the sums of waste: errors and warnings that are not dismissed, or [`super::ANY_CAUSE`].
    pub causes: Vec<Text>,
    /// The runs of a [`super::Recurring`] job whose waste is ranked.
    pub kin: Option<i64>,
    pub tags: Vec<Text>,
    /// Only runs with an error or a warning.
    pub has_problem: bool,
    /// As in `report`: it ran at or after `since`, and started before `until`.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Either leaves out the runs that have not ended.
    pub ended_since: Option<Timestamp>,
    pub ended_before: Option<Timestamp>,
    pub elapsed_s: Bounds,
    pub nodes: Bounds,
    pub cpus: Bounds,
    pub gpus: Bounds,
    pub cpu_efficiency: Bounds,
    pub mem_efficiency: Bounds,
    pub gpu_efficiency: Bounds,
    pub includes_short: bool,
}

/// Both included. A run whose figure is unknown passes only if there is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    pub least: Option<f64>,
    pub most: Option<f64>,
}

/// Runs whose figure is unknown come last, either way. The default is the newest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sort {
    pub key: SortKey,
    pub is_ascending: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SortKey {
    /// Or, until it starts, its submission.
    #[default]
    Start,
    Submit,
    End,
    /// By number.
    Id,
    Name,
    User,
    Project,
    Cluster,
    Partition,
    State,
    Elapsed,
    Nodes,
    Cpus,
    Gpus,
    CpuEfficiency,
    MemEfficiency,
    TimeEfficiency,
    GpuEfficiency,
    /// Wasted core-hours.
    Waste,
    /// How grave its worst finding is.
    Verdict,
    /// Made by [`Self::mean_of`].
    Mean(i64),
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub rows: Vec<Row>,
    pub next: Option<String>,
    /// Runs, not rows.
    pub total: u64,
    /// False where counting stopped at 10,000 runs, and `total` is a lower bound.
    pub is_total_exact: bool,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// For a folded array, the first of its matching tasks in the list's order.
    pub run: Run,
    /// All the tasks of a folded array.
    pub array: Option<StateCounts>,
}

impl Catalogue {
    pub fn list(&self, sight: &Sight, listing: &Listing) -> Result<Page> {
        let after = listing.after.as_deref().map(|cursor| Place::from_cursor(cursor, listing.sort));
        let after = after.transpose()?;
        if *sight == Sight::Nothing {
            return Ok(Page { is_total_exact: true, ..Page::default() });
        }
        self.database.read(|sql| {
            let search = Search::new(sql, sight, listing, after)?;
            let Found { mut places, total, is_total_exact } = search.run()?;
            let has_more = places.len() > listing.limit;
            places.truncate(listing.limit);
            let next = places.last().filter(|_| has_more).map(|last| last.to_cursor(listing.sort));
            let runs = load(sql, places.iter().map(|place| place.id))?;
            let rows = runs.into_iter().zip(places).map(|(run, place)| {
                let array = (place.family.zip(run.evidence.job.array))
                    .map(|(family, task)| array_counts(sql, family, task.parent))
                    .transpose()?;
                Ok(Row { run, array: array.filter(|tasks| tasks.runs() > 1) })
            });
            Ok(Page { rows: rows.collect::<Result<_>>()?, next, total, is_total_exact })
        })
    }

    /// How many short runs meet the criteria. `None` if there are too many to count.
    pub fn count_short(&self, sight: &Sight, criteria: &Criteria) -> Result<Option<u64>> {
        if *sight == Sight::Nothing {
            return Ok(Some(0));
        }
        self.database.read(|sql| {
            let Matches { total, is_total_exact, .. } =
                Filter::new(sql, sight, criteria, Lengths::Short)?.count()?;
            Ok(is_total_exact.then_some(total))
        })
    }
}
