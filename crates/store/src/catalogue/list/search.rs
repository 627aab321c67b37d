//! Finds a page's runs.
//!
//! There are two ways to a page. *Walking* reads an index in the list's order and tests each run,
//! which is quick where many match. *Gathering* reads all the runs that one condition lets through
//! and keeps the first, which is quick where few do. The database cannot tell which is the case,
//! and a wrong guess reads the whole table, so the choice is made here, from the count.

use std::ops::ControlFlow::{Break, Continue};

use foldhash::{HashMap, HashSet};

use super::choice::Choice;
use super::conditions::{self, Condition};
use super::filter::{Filter, Lengths, MOST_COUNTED, Matches};
use super::order::{Place, Source};
use super::{Criteria, Listing, Sort, SortKey};
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::Sql;
use crate::{Result, Sight};

/// Gathering a run costs as much as passing over this many in a walk.
const MISSES_A_MATCH: u64 = 3;
/// How many runs a walk may always pass over where more match than were counted.
const MOST_MISSES: u64 = 10 * MOST_COUNTED;

pub(super) struct Search<'a> {
    filter: Filter<'a>,
    /// No condition of its own, but it holds all that match, in the list's order.
    shortcut: Option<Condition>,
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
        sight: &Sight,
        listing: &Listing,
        after: Option<Place>,
    ) -> Result<Self> {
        let criteria = &listing.criteria;
        let mut filter = Filter::new(sql, sight, criteria, Lengths::asked_by(criteria))?;
        let shortcut = match (listing.sort.key, sight) {
            (SortKey::Project, Sight::Own { .. }) => {
                conditions::projects_in(sql, sight, &mut filter.arguments)?
            }
            _ => None,
        };
        Ok(Self {
            filter,
            shortcut,
            sort: listing.sort,
            after,
            folds_arrays: listing.folds_arrays && criteria.ids.is_empty(),
            wanted: listing.limit.saturating_add(1),
        })
    }

    pub fn run(&self) -> Result<Found> {
        let Filter { sql, conditions, lengths, .. } = &self.filter;
        let Matches { cheapest, total, is_total_exact } = self.filter.count()?;
        let is_in_order = |condition: &&Condition| condition.orders.contains(&self.sort.key);
        let places = match cheapest {
            _ if total == 0 => Vec::new(),
            Some(Choice { source, size }) if !is_in_order(&source) => {
                let most_misses =
                    size / 2 + if is_total_exact { MISSES_A_MATCH * total } else { MOST_MISSES };
                let route = conditions.iter().chain(&self.shortcut).find(is_in_order);
                let on_route = match route.and_then(|route| route.size) {
                    None => lengths.rolled_up(sql, &Sight::Everything, &Criteria::default())?,
                    size => size,
                };
                let misses = (self.wanted as u64).saturating_mul(on_route.unwrap_or(0)) / total;
                // Matches come in clumps, so a walk needs room to spare.
                let is_promising = !is_total_exact || misses < most_misses / 2;
                let walked = if is_promising { self.walk(route, most_misses)? } else { None };
                walked.map_or_else(|| self.gather(source), Ok)?
            }
            route => self.walk(route.map(|route| route.source), u64::MAX)?.unwrap_or_default(),
        };
        Ok(Found { places, total, is_total_exact })
    }

    fn gather(&self, source: &Condition) -> Result<Vec<Place>> {
        let (columns, tests) = (self.sort.columns(Source::Runs), self.filter.tests(Some(source)));
        let query = self.filter.unordered(source, &columns, &tests);
        let is_before = |a: &Place, b: &Place| self.sort.compare(a, b).is_lt();
        let is_ahead =
            |place: &Place| self.after.as_ref().is_none_or(|after| is_before(after, place));
        let keep_first = |places: &mut Vec<Place>| {
            places.sort_by(|a, b| self.sort.compare(a, b));
            places.dedup_by_key(|place| place.id);
            places.truncate(self.wanted);
        };
        let (mut places, mut last_kept) = (Vec::new(), None::<Place>);
        let mut arrays = HashMap::<i64, Place>::default();
        self.filter.sql.each(&query, &self.filter.arguments.params(), |cells| {
            let place = Place::read(cells, self.folds_arrays)?;
            match place.family {
                _ if last_kept.as_ref().is_some_and(|last| is_before(last, &place)) => {}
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
                last_kept = places.get(self.wanted - 1).cloned();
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
            self.filter.sql.each(&query, &arguments.params(), |cells| {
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
        let mut arguments = self.filter.arguments.clone();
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
        let (columns, tests) = (self.sort.columns(from), self.filter.tests(route));
        let whole = [key.stretch(from)];
        let mut selects = Vec::new();
        for stretch in route.map_or(&whole[..], |route| &route.stretches) {
            let bounds =
                [bound(&stretch.lower, is_ascending), bound(&stretch.upper, !is_ascending)];
            let terms = stretch.terms.iter().chain(bounds.iter().chain([&after, &known]).flatten());
            let terms: String = terms.map(|term| format!(" AND {term}")).collect();
            selects.extend(self.filter.lengths.values().iter().map(|is_short| {
                format!(
                    "SELECT {columns}, CASE WHEN {tests} THEN 1 ELSE 0 END
                     FROM {} WHERE r.is_short = {is_short}{terms}",
                    stretch.tables
                )
            }));
        }
        let order = self.sort.order_by(are_known);
        Some((self.filter.sql.merged(&selects, &order), arguments))
    }

    /// Whether one of the array's matching tasks is on an earlier page.
    fn was_shown(&self, family: i64) -> Result<bool> {
        let Some(after) = &self.after else { return Ok(false) };
        let mut arguments = self.filter.arguments.clone();
        let (family, beside) =
            (arguments.add(family), self.sort.beside(after, false, Source::Runs, &mut arguments));
        let known = self.sort.key.is_known(true, Source::Runs);
        let query = format!(
            "SELECT 1 FROM runs r INDEXED BY runs_by_family
             WHERE r.family = {family} AND {} AND {} AND ({known} {} {beside})",
            self.filter.lengths.test(),
            self.filter.tests(None),
            if after.is_known() { "AND" } else { "OR" },
        );
        self.filter.sql.exists(&query, &arguments.params())
    }
}
