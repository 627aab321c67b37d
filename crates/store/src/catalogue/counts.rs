//! How many runs the catalogue has, from roll-ups. Short runs count too.

use jobgauge_model::{State, Text, text};

use super::columns::FOREVER;
use super::marks::Kind;
use super::query::Arguments;
use super::sql::{Params, Sql};
use super::{Catalogue, Criteria, task_ranges};
use crate::{Result, Sight};

const MOST_SUGGESTIONS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StateCounts {
    /// Only the states that occur, in the order of [`State::ALL`].
    pub by_state: Vec<(State, u64)>,
    /// How many of them are short.
    pub short: u64,
    /// How many have an error or a warning.
    pub with_problem: u64,
}

impl StateCounts {
    pub(super) fn runs(&self) -> u64 {
        self.by_state.iter().map(|(_, runs)| runs).sum()
    }

    /// `rows` is a query from its table on.
    fn sum_of(sql: &Sql, rows: &str, params: Params) -> Result<Self> {
        let query = format!(
            "SELECT state, sum(runs), sum(short), sum(with_problem) FROM {rows} GROUP BY state"
        );
        let mut counts = Self::default();
        counts.by_state = sql.rows(&query, params, |cells| {
            counts.short += cells.get::<u64>(2)?;
            counts.with_problem += cells.get::<u64>(3)?;
            Ok((cells.get(0)?, cells.get(1)?))
        })?;
        counts.by_state.sort();
        Ok(counts)
    }
}

impl Catalogue {
    /// Of the runs that are in the catalogue now.
    pub fn counts(&self, sight: &Sight, cluster: Option<&str>) -> Result<StateCounts> {
        let mut arguments = Arguments::default();
        let mut rows = format!("counts r WHERE {}", arguments.rolled_up(sight));
        if let Some(cluster) = cluster {
            rows += &format!(" AND cluster = {}", arguments.add(cluster));
        }
        self.database.read(|sql| StateCounts::sum_of(sql, &rows, &arguments.params()))
    }

    /// The jobs that wait, with each task of an array as one.
    pub fn waiting(&self, sight: &Sight, cluster: &str) -> Result<u64> {
        let counts = self.counts(sight, Some(cluster))?.by_state;
        let rows = counts.iter().find(|own| own.0 == State::Pending).map_or(0, |own| own.1);
        let mut arguments = Arguments::default();
        let [first, last] =
            ["", "\u{10FFFF}"].map(|parent| arguments.add(Kind::WaitingTasksOf.mark(parent)));
        let (cluster, in_sight) = (arguments.add(cluster), arguments.in_sight(sight));
        let query = format!(
            "SELECT job_id FROM runs r NOT INDEXED
             WHERE id IN (SELECT id FROM marks
                          WHERE mark BETWEEN {first} AND {last} AND last_seen = {FOREVER})
               AND state = 'pending' AND cluster = {cluster} AND {in_sight}"
        );
        let ids: Vec<Text> = self.database.read(|sql| sql.values(&query, &arguments.params()))?;
        Ok(rows + ids.iter().map(|id| task_ranges::count(id) - 1).sum::<u64>())
    }

    /// The partitions and the tags of the runs in sight, for a filter's suggestions.
    pub fn suggestions(&self, sight: &Sight) -> Result<(Vec<Text>, Vec<Text>)> {
        let mut arguments = Arguments::default();
        let partitions = format!(
            "SELECT DISTINCT queue FROM counts r WHERE {} AND queue <> ''
             ORDER BY queue LIMIT {MOST_SUGGESTIONS}",
            arguments.rolled_up(sight)
        );
        let [first, last] = ["", "\u{10FFFF}"].map(|tag| arguments.add(Kind::Tag.mark(tag)));
        let in_sight = arguments.in_sight(sight);
        // From each tag to the next, past however many runs have it.
        let after = |tag: &str| {
            format!(
                "SELECT r.mark FROM marks r WHERE r.mark > {tag} AND r.mark < {last} AND {in_sight}
                 ORDER BY r.mark LIMIT 1"
            )
        };
        let tags = format!(
            "WITH RECURSIVE tags (tag) AS (
                SELECT ({}) UNION ALL SELECT ({}) FROM tags WHERE tag IS NOT NULL)
             SELECT substr(tag, 2) FROM tags WHERE tag IS NOT NULL LIMIT {MOST_SUGGESTIONS}",
            after(&first),
            after("tag")
        );
        let params = arguments.params();
        self.database
            .read(|sql| Ok((sql.values(&partitions, &params)?, sql.values(&tags, &params)?)))
    }
}

/// How many runs meet the criteria and how many of those are short, if the roll-ups can tell.
pub(super) fn total(sql: &Sql, sight: &Sight, criteria: &Criteria) -> Result<Option<(u64, u64)>> {
    let Criteria { clusters, users, projects, partitions, states, includes_short, .. } =
        criteria.clone();
    let rest = Criteria::default();
    let told = Criteria { clusters, users, projects, partitions, states, includes_short, ..rest };
    if told != *criteria {
        return Ok(None);
    }
    let mut arguments = Arguments::default();
    let mut tests = Vec::new();
    for (users, projects) in [(&told.users[..], &[][..]), (&[], &told.projects)] {
        if !users.is_empty() || !projects.is_empty() {
            tests.push(arguments.owned_by(users, projects));
        }
    }
    let is_by_owner = !tests.is_empty();
    tests.push(if is_by_owner { arguments.in_sight(sight) } else { arguments.rolled_up(sight) });
    for (column, places) in [
        ("cluster", arguments.add_each(&told.clusters)),
        ("queue", arguments.add_each(&told.partitions)),
        ("state", arguments.add_each(&told.states)),
    ] {
        tests.extend((!places.is_empty()).then(|| format!("{column} IN ({})", places.join(", "))));
    }
    let query = format!(
        "SELECT coalesce(sum(runs), 0), coalesce(sum(short), 0) FROM counts r WHERE {}",
        tests.join(" AND ")
    );
    sql.row(&query, &arguments.params(), |cells| Ok((cells.get(0)?, cells.get(1)?)))
}

/// Counts tasks, of which the roll-up has a whole range as one.
pub(super) fn array_counts(sql: &Sql, family: i64, parent: u64) -> Result<StateCounts> {
    let mut counts = StateCounts::sum_of(sql, "array_counts WHERE family = ?1", &[&family])?;
    let ranges: Vec<(Text, State)> = sql.rows(
        "SELECT job_id, state FROM marks m CROSS JOIN runs r ON r.id = m.id
         WHERE mark = ?1 AND m.family = ?2",
        &[&Kind::WaitingTasksOf.mark(&text!("{parent}")), &family],
        |cells| Ok((cells.get(0)?, cells.get(1)?)),
    )?;
    for (state, tasks) in &mut counts.by_state {
        let own = ranges.iter().filter(|range| range.1 == *state);
        *tasks += own.map(|(id, _)| task_ranges::count(id) - 1).sum::<u64>();
    }
    Ok(counts)
}
