//! `usage` and `waste` hold sums for blocks of days too, so that any period is a few rows an owner.

use super::Slice;
use super::query::Arguments;
use super::sql::Sql;
use super::tally::EVERYBODY;
use crate::Result;

/// The lengths of blocks, in days. Each divides the next, and a block begins at a multiple of it.
const SPANS: [i64; 5] = [1, 8, 64, 512, LONGEST];
pub(super) const LONGEST: i64 = 4096;

/// The span and the first day of each block that holds this day.
pub(super) fn holding(day: i64) -> [(i64, i64); SPANS.len()] {
    SPANS.map(|span| (span, floor(day, span)))
}

/// A table for `FROM`, with the rows `r` of a roll-up that add up to the slice's days.
pub(super) fn rows_of(
    sql: &Sql,
    rollup: &str,
    slice: &Slice,
    arguments: &mut Arguments,
) -> Result<String> {
    // Where there are no runs beyond it, a period may as well take in the whole block.
    let is_last = |side: &str, day: i64| -> Result<bool> {
        let query =
            format!("SELECT 1 FROM usage WHERE span = 1 AND owner = {EVERYBODY} AND day {side} ?1");
        Ok(!sql.exists(&query, &[&day])?)
    };
    let (first, last) = (slice.first_day, slice.last_day);
    let first = if is_last("<", first)? { floor(first, LONGEST) } else { first };
    let end = if is_last(">", last)? { floor(last, LONGEST) + LONGEST } else { last + 1 };
    let select = |stretch: [i64; 3]| {
        let [span, since, until] = stretch.map(|number| arguments.add(number));
        format!("SELECT {span} AS span, {since} AS since, {until} AS until")
    };
    let stretches: Vec<_> = stretches(first, end).into_iter().map(select).collect();
    Ok(format!(
        "({}) AS days CROSS JOIN {rollup} r
         ON r.span = days.span AND r.day >= days.since AND r.day < days.until",
        stretches.join(" UNION ALL ")
    ))
}

/// The fewest blocks that make up these days, as a span, a first day and an end. Never none.
fn stretches(mut first: i64, mut end: i64) -> Vec<[i64; 3]> {
    let (mut stretches, mut span) = (Vec::new(), SPANS[0]);
    for longer in SPANS.into_iter().skip(1) {
        let (inner_first, inner_end) = (floor(first + longer - 1, longer), floor(end, longer));
        if inner_first >= inner_end {
            break;
        }
        stretches.extend([[span, first, inner_first], [span, inner_end, end]]);
        (span, first, end) = (longer, inner_first, inner_end);
    }
    stretches.retain(|[_, first, end]| first < end);
    stretches.push([span, first, end]);
    stretches
}

fn floor(day: i64, span: i64) -> i64 {
    day - day.rem_euclid(span)
}

#[test]
fn each_day_of_a_period_is_in_one_of_a_few_blocks_and_no_other_day_is() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (first, longest) = (rng.i64(-5000..5000), 1 << rng.u8(..14));
        let days = first..first + rng.i64(0..=longest);
        let stretches = stretches(days.start, days.end);
        let blocks = stretches.iter().map(|[span, first, end]| (end - first) / span);
        assert!(blocks.sum::<i64>() <= 58, "{stretches:?}");
        for day in (0..100).map(|_| rng.i64(days.start - 9..days.end + 9)) {
            let is_read = |(span, block): &(i64, i64)| {
                stretches.iter().any(|it| it[0] == *span && (it[1]..it[2]).contains(block))
            };
            let times = holding(day).into_iter().filter(is_read).count();
            assert_eq!(times, usize::from(days.contains(&day)), "{day} in {stretches:?}");
        }
    }
}
