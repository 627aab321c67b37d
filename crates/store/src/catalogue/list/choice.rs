//! Which of several conditions to read the runs of, and so which to test on each.
//!
//! The database keeps no statistics that could tell, so they are taken here.

use super::conditions::{Condition, Reads};
use crate::Result;
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::Sql;

/// A search in a table costs as much as reading this many entries of an index.
const LOOKUP: u64 = 10;
/// A condition that costs no more is cheap enough; no other is tried.
const CHEAP: u64 = 500;
/// A condition's runs are counted up to this many. Wider ones are compared on a sample.
const WIDE: u64 = 10_000;
const SAMPLED: i64 = 300;

pub(super) struct Choice<'a> {
    pub source: &'a Condition,
    /// About how many runs it lets through.
    pub size: u64,
}

/// `count` gives the number of a condition's runs, up to a limit.
pub(super) fn cheapest<'a>(
    sql: &Sql,
    conditions: &'a [Condition],
    arguments: &Arguments,
    count: impl Fn(&Condition, u64) -> Result<u64>,
) -> Result<Option<Choice<'a>>> {
    if conditions.len() < 2 {
        return Ok(conditions.first().map(|source| Choice { source, size: 0 }));
    }
    let (mut best, mut least) = (None, u64::MAX);
    for source in conditions {
        let others = conditions.iter().filter(|other| !std::ptr::eq(source, *other));
        let cost = 1 + LOOKUP * lookups(source, others);
        let size = match source.size {
            Some(size) => size,
            None => match count(source, WIDE.min(least.div_ceil(cost)))? {
                WIDE => estimate(sql, source, arguments)?.max(WIDE),
                size => size,
            },
        };
        if size * cost < least {
            (best, least) = (Some(Choice { source, size }), size * cost);
        }
        if least <= CHEAP {
            break;
        }
    }
    Ok(best)
}

/// How many it takes to test the others on one of the source's runs.
fn lookups<'a>(source: &Condition, others: impl Iterator<Item = &'a Condition>) -> u64 {
    let (mut of_row, mut of_marks) = (false, 0);
    for other in others {
        of_row |= other.reads == Reads::Row && !source.has_row;
        of_marks += u64::from(other.reads == Reads::Marks);
    }
    u64::from(of_row) + of_marks
}

/// How many runs pass its test, going by some that are spread evenly over all.
fn estimate(sql: &Sql, condition: &Condition, arguments: &Arguments) -> Result<u64> {
    const ENDS: &str = "SELECT (SELECT min(id) FROM runs), (SELECT max(id) FROM runs)";
    let ends = sql.row(ENDS, &[], |cells| Ok((cells.get::<i64>(0)?, cells.get::<i64>(1)?)))?;
    let (first, last) = ends.unwrap_or_default();
    let (mut arguments, step) = (arguments.clone(), (last - first) / SAMPLED + 1);
    let query = format!(
        "WITH RECURSIVE spread (run) AS (
            SELECT {} UNION ALL SELECT run + {} FROM spread WHERE run < {})
         SELECT count(*) FROM spread CROSS JOIN runs r NOT INDEXED ON r.id = spread.run
         WHERE CASE WHEN {} THEN 1 ELSE 0 END = 1",
        arguments.add(first),
        arguments.add(step),
        arguments.add(last),
        condition.test
    );
    let passed: u64 = sql.value(&query, &arguments.params())?.unwrap_or(0);
    Ok(passed * step.unsigned_abs())
}
