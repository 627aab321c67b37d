//! The runs in sight that meet the criteria, and their number.

use super::Criteria;
use super::choice::{self, Choice};
use super::conditions::{self, Condition, Stretch};
use crate::catalogue::counts;
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::Sql;
use crate::{Result, Sight};

/// Where runs have to be counted one by one, that stops beyond this.
pub(super) const MOST_COUNTED: u64 = 10_000;

pub(super) struct Filter<'a> {
    pub sql: &'a Sql<'a>,
    pub conditions: Vec<Condition>,
    pub lengths: Lengths,
    pub arguments: Arguments,
    /// The number of matches, where the roll-ups have it.
    rolled_up: Option<u64>,
}

#[derive(Clone, Copy)]
pub(super) enum Lengths {
    Long,
    Short,
    Any,
}

pub(super) struct Matches<'a> {
    /// `None` if there is no condition.
    pub cheapest: Option<Choice<'a>>,
    pub total: u64,
    pub is_total_exact: bool,
}

impl<'a> Filter<'a> {
    pub fn new(sql: &'a Sql, sight: &Sight, criteria: &Criteria, lengths: Lengths) -> Result<Self> {
        let mut arguments = Arguments::default();
        let filters = conditions::of_criteria(sql, criteria, &mut arguments)?;
        let mut own = conditions::of_sight(sight, &mut arguments);
        if let Some(own) = own.as_mut().filter(|_| !filters.is_empty()) {
            own.size = lengths.rolled_up(sql, sight, &Criteria::default())?;
        }
        let rolled_up = lengths.rolled_up(sql, sight, criteria)?;
        let conditions = own.into_iter().chain(filters).collect();
        Ok(Self { sql, conditions, lengths, arguments, rolled_up })
    }

    pub fn count(&self) -> Result<Matches<'_>> {
        let size = |condition: &Condition, most| self.count_in(condition, "TRUE", most);
        let cheapest = choice::cheapest(self.sql, &self.conditions, &self.arguments, size)?;
        let (total, is_total_exact) = match cheapest {
            Some(Choice { source, .. }) if self.rolled_up.is_none() => {
                let counted = self.count_in(source, &self.tests(Some(source)), MOST_COUNTED + 1)?;
                (counted.min(MOST_COUNTED), counted <= MOST_COUNTED)
            }
            _ => (self.rolled_up.unwrap_or(0), true),
        };
        Ok(Matches { cheapest, total, is_total_exact })
    }

    fn count_in(&self, source: &Condition, test: &str, most: u64) -> Result<u64> {
        let mut runs = self.unordered(source, if source.overlaps { "r.id" } else { "1" }, test);
        if source.overlaps {
            runs = format!("SELECT DISTINCT id FROM ({runs}) AS repeated");
        }
        let mut arguments = self.arguments.clone();
        let query =
            format!("SELECT count(*) FROM ({runs} LIMIT {}) AS counted", arguments.add(most));
        Ok(self.sql.value(&query, &arguments.params())?.unwrap_or(0))
    }

    /// A query for the runs that a condition lets through and that pass a test.
    pub fn unordered(&self, source: &Condition, columns: &str, test: &str) -> String {
        let select = |Stretch { tables, terms, lower, upper }: &Stretch| {
            let terms: String =
                terms.iter().chain(lower).chain(upper).map(|term| format!("{term} AND ")).collect();
            // Tests are kept from the planner, which might prefer one of them to the stretch.
            format!(
                "SELECT {columns} FROM {tables}
                 WHERE {} AND {terms}CASE WHEN {test} THEN 1 ELSE 0 END = 1",
                self.lengths.test()
            )
        };
        source.stretches.iter().map(select).collect::<Vec<_>>().join(" UNION ALL ")
    }

    /// All the conditions' tests, but for the one whose stretches are being read.
    pub fn tests(&self, source: Option<&Condition>) -> String {
        let is_other = |other: &&Condition| source.is_none_or(|own| !std::ptr::eq(own, *other));
        let tests = self.conditions.iter().filter(is_other).map(|other| other.test.as_str());
        tests.chain(["TRUE"]).collect::<Vec<_>>().join(" AND ")
    }
}

impl Lengths {
    pub fn asked_by(criteria: &Criteria) -> Self {
        if criteria.includes_short || !criteria.ids.is_empty() { Self::Any } else { Self::Long }
    }

    /// Those of `is_short`.
    pub fn values(self) -> &'static [&'static str] {
        match self {
            Self::Long => &["0"],
            Self::Short => &["1"],
            Self::Any => &["0", "1"],
        }
    }

    pub fn test(self) -> String {
        format!("r.is_short IN ({})", self.values().join(", "))
    }

    /// How many such runs match, if the roll-ups can tell for these criteria.
    pub fn rolled_up(self, sql: &Sql, sight: &Sight, criteria: &Criteria) -> Result<Option<u64>> {
        Ok(counts::total(sql, sight, criteria)?.map(|(runs, short)| match self {
            Self::Long => runs - short,
            Self::Short => short,
            Self::Any => runs,
        }))
    }
}
