//! Finds a page's runs, and counts all that match.
//!
//! There are two ways to a page. *Walking* reads an index in the list's order and tests each run,
//! which is quick where many match. *Gathering* reads all the runs that one condition lets through
//! and keeps the first, which is quick where few do. The database cannot tell which is the case,
//! and a wrong guess reads the whole table, so the choice is made here, from the count.

use std::ops::ControlFlow::{Break, Continue};

use foldhash::{HashMap, HashSet};

use super::conditions::{self, Condition, Stretch};
use super::order::{Place, Source};
use super::{Criteria, Listing, Sort, SortKey};
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::Sql;
use crate::catalogue::summary;
use crate::{Result, Sight};

/// Where runs have to be counted one by one, that stops beyond this.
const MOST_COUNTED: u64 = 10_000;
/// A condition that lets no more through is narrow enough; no other is tried.
const NARROW: u64 = 500;
/// How many runs a walk may pass over where more match than were counted.
const MOST_MISSES: u64 = 5 * MOST_COUNTED;

pub(super) struct Search<'a> {
    sql: &'a Sql<'a>,
    sight: &'a Sight,
    conditions: Vec<Condition>,
    /// The number of matches, where the roll-ups have it.
    rolled_up: Option<u64>,
    includes_short: bool,
    arguments: Arguments,
    sort: Sort,
    after: Option<Place>,
    folds_arrays: bool,
    /// One more than a page, to tell whether another follows.
    wanted: usize,
}

pub(super) struct Found {
    pub places: Vec<Place>,
    pub total: u64,
    pub is_total_exact: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        sql: &'a Sql,
        sight: &'a Sight,
        listing: &Listing,
        after: Option<Place>,
    ) -> Result<Self> {
        let (criteria, mut arguments) = (&listing.criteria, Arguments::default());
        let filters = conditions::of_criteria(sql, criteria, &mut arguments)?;
        Ok(Self {
            sql,
            sight,
            rolled_up: summary::total(sql, sight, criteria)?,
            conditions: conditions::of_sight(sight, &mut arguments)
                .into_iter()
                .chain(filters)
                .collect(),
            includes_short: criteria.includes_short || !criteria.ids.is_empty(),
            arguments,
            sort: listing.sort,
            after,
            folds_arrays: listing.folds_arrays && criteria.ids.is_empty(),
            wanted: listing.limit.saturating_add(1),
        })
    }

    pub fn run(&self) -> Result<Found> {
        let (narrowest, size) = self.narrowest()?;
        let (total, is_total_exact) = match narrowest {
            Some(narrowest) if self.rolled_up.is_none() => {
                let counted =
                    self.count(narrowest, &self.tests(Some(narrowest)), MOST_COUNTED + 1)?;
                (counted.min(MOST_COUNTED), counted <= MOST_COUNTED)
            }
            _ => (self.rolled_up.unwrap_or(0), true),
        };
        let is_in_order = |condition: &&Condition| condition.orders.contains(&self.sort.key);
        let places = match narrowest {
            _ if total == 0 => Vec::new(),
            Some(narrowest) if !is_in_order(&narrowest) => {
                let most_misses = if is_total_exact { size.max(total) / 2 } else { MOST_MISSES };
                let misses =
                    (self.wanted as u64).saturating_mul(self.listed(&Sight::Everything)?) / total;
                let route = self.conditions.iter().find(is_in_order);
                let is_promising = !is_total_exact || misses < most_misses;
                let walked = if is_promising { self.walk(route, most_misses)? } else { None };
                walked.map_or_else(|| self.gather(narrowest), Ok)?
            }
            route => self.walk(route, u64::MAX)?.unwrap_or_default(),
        };
        Ok(Found { places, total, is_total_exact })
    }

    /// The condition that lets the fewest runs through and, where there was a choice, how many.
    fn narrowest(&self) -> Result<(Option<&Condition>, u64)> {
        let mut best = self.conditions.first();
        if self.conditions.len() < 2 {
            return Ok((best, 0));
        }
        let mut fewest = 2 * MOST_COUNTED;
        for (position, condition) in self.conditions.iter().enumerate() {
            let is_own = position == 0 && *self.sight != Sight::Everything;
            let size = if is_own {
                self.listed(self.sight)?
            } else {
                self.count(condition, "TRUE", fewest)?
            };
            if size < fewest {
                (best, fewest) = (Some(condition), size);
            }
            if fewest <= NARROW {
                break;
            }
        }
        Ok((best, fewest))
    }

    /// How many runs the unfiltered list has.
    fn listed(&self, sight: &Sight) -> Result<u64> {
        let criteria = Criteria { includes_short: self.includes_short, ..Criteria::default() };
        Ok(summary::total(self.sql, sight, &criteria)?.unwrap_or(0))
    }

    fn count(&self, source: &Condition, test: &str, most: u64) -> Result<u64> {
        let mut runs = self.unordered(source, if source.overlaps { "r.id" } else { "1" }, test);
        if source.overlaps {
            runs = format!("SELECT DISTINCT id FROM ({runs}) AS repeated");
        }
        let mut arguments = self.arguments.clone();
        let query =
            format!("SELECT count(*) FROM ({runs} LIMIT {}) AS counted", arguments.add(most));
        Ok(self.sql.value(&query, &arguments.params())?.unwrap_or(0))
    }

    fn gather(&self, source: &Condition) -> Result<Vec<Place>> {
        let query =
            self.unordered(source, &self.sort.columns(Source::Runs), &self.tests(Some(source)));
        let is_before = |a: &Place, b: &Place| self.sort.compare(a, b).is_lt();
        let is_ahead =
            |place: &Place| self.after.as_ref().is_none_or(|after| is_before(after, place));
        let keep_first = |places: &mut Vec<Place>| {
            places.sort_by(|a, b| self.sort.compare(a, b));
            places.dedup_by_key(|place| place.id);
            places.truncate(self.wanted);
        };
        let mut places = Vec::new();
        let mut arrays = HashMap::<i64, Place>::default();
        self.sql.each(&query, &self.arguments.params(), |cells| {
            let place = Place::read(cells, self.folds_arrays)?;
            match place.family {
                Some(family)
                    if arrays.get(&family).is_none_or(|first| is_before(&place, first)) =>
                {
                    arrays.insert(family, place);
                }
                None if is_ahead(&place) => places.push(place),
                _ => {}
            }
            if places.len() / 4 > self.wanted {
                keep_first(&mut places);
            }
            Ok(Continue(()))
        })?;
        places.extend(arrays.into_values().filter(is_ahead));
        keep_first(&mut places);
        Ok(places)
    }

    /// Along a condition's stretches, or else the order's own index. `None` if it gave up.
    fn walk(&self, route: Option<&Condition>, most_misses: u64) -> Result<Option<Vec<Place>>> {
        let (mut places, mut arrays, mut misses) = (Vec::new(), HashSet::default(), 0);
        let mut previous = None;
        for are_known in [true, false] {
            let Some((query, arguments)) = self.ordered(route, are_known) else { continue };
            self.sql.each(&query, &arguments.params(), |cells| {
                if !cells.get::<bool>(4)? {
                    misses += 1;
                    return Ok(if misses > most_misses { Break(()) } else { Continue(()) });
                }
                let place = Place::read(cells, self.folds_arrays)?;
                let is_new = previous.replace(place.id) != Some(place.id)
                    && match place.family {
                        Some(family) => arrays.insert(family) && !self.was_shown(family)?,
                        None => true,
                    };
                places.extend(is_new.then_some(place));
                Ok(if places.len() < self.wanted { Continue(()) } else { Break(()) })
            })?;
            if misses > most_misses {
                return Ok(None);
            }
            if places.len() == self.wanted {
                break;
            }
        }
        Ok(Some(places))
    }

    /// The query for the part of a walk in which keys are known, or for the other, if it has that.
    /// After the places' columns comes whether the run matches.
    fn ordered(&self, route: Option<&Condition>, are_known: bool) -> Option<(String, Arguments)> {
        let Sort { key, is_ascending } = self.sort;
        // A condition on a column lets no unknown value of it through.
        let is_all_known = route.is_some() && key != SortKey::Start;
        let has_left_known = self.after.as_ref().is_some_and(|after| !after.is_known());
        if if are_known { has_left_known } else { is_all_known } {
            return None;
        }
        let from = if are_known { Source::KnownKeys } else { Source::Runs };
        let mut arguments = self.arguments.clone();
        let after = self.after.as_ref().filter(|after| after.is_known() == are_known);
        let after = after.map(|after| self.sort.beside(after, true, from, &mut arguments));
        // Of two bounds on one side, the database starts at either, but not at one with a sign.
        let bound = |bound: &Option<String>, is_behind: bool| {
            let sign = if is_behind && after.is_some() { "+" } else { "" };
            bound.as_ref().map(|bound| format!("{sign}{bound}"))
        };
        // A cursor whose key is known excludes the unknown ones, which indexes hold lowest.
        let is_implied = are_known && is_ascending && after.is_some();
        let known = (!is_all_known && !is_implied).then(|| key.is_known(are_known, from));
        let (columns, tests) = (self.sort.columns(from), self.tests(route));
        let whole = [key.stretch(from)];
        let mut selects = Vec::new();
        for stretch in route.map_or(&whole[..], |route| &route.stretches) {
            let bounds =
                [bound(&stretch.lower, is_ascending), bound(&stretch.upper, !is_ascending)];
            let terms = stretch.terms.iter().chain(bounds.iter().chain([&after, &known]).flatten());
            let terms: String = terms.map(|term| format!(" AND {term}")).collect();
            selects.extend((0..=u8::from(self.includes_short)).map(|is_short| {
                format!(
                    "SELECT {columns}, CASE WHEN {tests} THEN 1 ELSE 0 END
                     FROM {} WHERE r.is_short = {is_short}{terms}",
                    stretch.tables
                )
            }));
        }
        let order = self.sort.order_by(are_known);
        Some((self.sql.merged(&selects, &order), arguments))
    }

    /// Whether one of the array's matching tasks is on an earlier page.
    fn was_shown(&self, family: i64) -> Result<bool> {
        let Some(after) = &self.after else { return Ok(false) };
        let mut arguments = self.arguments.clone();
        let (family, beside) =
            (arguments.add(family), self.sort.beside(after, false, Source::Runs, &mut arguments));
        let known = self.sort.key.is_known(true, Source::Runs);
        let query = format!(
            "SELECT 1 FROM runs r INDEXED BY runs_by_family
             WHERE r.family = {family} AND {} AND {} AND ({known} {} {beside})",
            self.lengths(),
            self.tests(None),
            if after.is_known() { "AND" } else { "OR" },
        );
        self.sql.exists(&query, &arguments.params())
    }

    /// A query for the runs that a condition lets through and that pass a test.
    fn unordered(&self, source: &Condition, columns: &str, test: &str) -> String {
        let select = |Stretch { tables, terms, lower, upper }: &Stretch| {
            let terms: String =
                terms.iter().chain(lower).chain(upper).map(|term| format!("{term} AND ")).collect();
            // Tests are kept from the planner, which might prefer one of them to the stretch.
            format!(
                "SELECT {columns} FROM {tables}
                 WHERE {} AND {terms}CASE WHEN {test} THEN 1 ELSE 0 END = 1",
                self.lengths()
            )
        };
        source.stretches.iter().map(select).collect::<Vec<_>>().join(" UNION ALL ")
    }

    /// All the conditions' tests, but for the one whose stretches are being read.
    fn tests(&self, source: Option<&Condition>) -> String {
        let is_other = |other: &&Condition| source.is_none_or(|own| !std::ptr::eq(own, *other));
        let tests = self.conditions.iter().filter(is_other).map(|other| other.test.as_str());
        tests.chain(["TRUE"]).collect::<Vec<_>>().join(" AND ")
    }

    fn lengths(&self) -> &'static str {
        if self.includes_short { "r.is_short IN (0, 1)" } else { "r.is_short = 0" }
    }
}
