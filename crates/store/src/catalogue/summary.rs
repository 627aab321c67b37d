//! Counts and sums, from roll-ups. Short runs count too.

use jiff::Timestamp;
use jobgauge_model::{Seconds, State, Text, text};

use super::columns::{FOREVER, HOUR};
use super::marks::Kind;
use super::query::Arguments;
use super::slice::day_of;
use super::sql::{Cells, Params, Sql};
use super::tally::{DAY, EVERYBODY, USAGE};
use super::{Catalogue, Criteria, Grouping, Slice, blocks, task_ranges};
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

/// The runs that ended on one of the site's days, or in several from that day on. Each share is
/// weighed by the hours of those runs whose share is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DayUsage {
    /// Only its date in UTC has a meaning.
    pub day: Timestamp,
    pub jobs: u64,
    pub failures: u64,
    pub core_hours: f64,
    pub gpu_hours: f64,
    pub wasted_core_hours: Option<f64>,
    pub cpu_efficiency: Option<f64>,
    pub mem_efficiency: Option<f64>,
    pub gpu_efficiency: Option<f64>,
    /// From submission to start.
    pub mean_wait: Option<Seconds>,
}

impl Catalogue {
    /// Of the runs that are in the catalogue now.
    pub fn counts(&self, sight: &Sight, cluster: Option<&str>) -> Result<StateCounts> {
        let mut arguments = Arguments::default();
        let mut rows = format!("counts r WHERE {}", rolled_up(&mut arguments, sight));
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

    /// The oldest first; days without runs are left out. Outlives the runs' retention.
    pub fn usage_by_day(&self, sight: &Sight, since: Timestamp) -> Result<Vec<DayUsage>> {
        let mut arguments = Arguments::default();
        let in_sight = rolled_up(&mut arguments, sight);
        let first = arguments.add(day_of(since, &self.tariff.zone));
        let sums = usage_sums();
        let query = format!(
            "SELECT day * {DAY}, {sums} FROM usage r
             WHERE span = 1 AND {in_sight} AND day >= {first} GROUP BY day ORDER BY day"
        );
        self.database.read(|sql| sql.rows(&query, &arguments.params(), day_usage))
    }

    /// Whether any run that has ended held a GPU.
    pub fn has_used_gpus(&self, sight: &Sight) -> Result<bool> {
        let mut arguments = Arguments::default();
        let (span, in_sight) = (blocks::LONGEST, arguments.in_sight(sight));
        let query =
            format!("SELECT 1 FROM usage r WHERE span = {span} AND gpus > 0 AND {in_sight}");
        self.database.read(|sql| sql.exists(&query, &arguments.params()))
    }

    /// For each `step` days of the slice in which runs ended, the oldest first.
    pub fn usage_over_time(
        &self,
        sight: &Sight,
        slice: &Slice,
        step: i64,
    ) -> Result<Vec<DayUsage>> {
        let mut arguments = Arguments::default();
        let number = slice.step_number(step, &mut arguments);
        let (first, step) = (arguments.add(slice.first_day), arguments.add(step.max(1)));
        let query = format!(
            "SELECT ({first} + {number} * {step}) * {DAY}, {} FROM usage r WHERE {} AND {}
             GROUP BY 1 ORDER BY 1",
            usage_sums(),
            slice.summed_up(sight, &mut arguments),
            slice.days(&mut arguments)
        );
        self.database.read(|sql| sql.rows(&query, &arguments.params(), day_usage))
    }

    /// For each user or project in the slice.
    pub fn usage_of_each(
        &self,
        sight: &Sight,
        slice: &Slice,
        grouping: Grouping,
    ) -> Result<Vec<(Option<Text>, DayUsage)>> {
        let (mut arguments, name) = (Arguments::default(), grouping.column());
        let row = |cells: &Cells| Ok((cells.get(1 + USAGE.len())?, day_usage(cells)?));
        self.database.read(|sql| {
            let query = format!(
                "SELECT {} * {DAY}, {}, {name} FROM {} CROSS JOIN owners o ON o.id = r.owner
                 WHERE {} GROUP BY {name} ORDER BY {name}",
                arguments.add(slice.first_day),
                usage_sums(),
                blocks::rows_of(sql, "usage", slice, &mut arguments)?,
                slice.on_any_day(sight, &mut arguments)
            );
            sql.rows(&query, &arguments.params(), row)
        })
    }

    /// For each partition. It sums up all owners, so it has nothing for a narrower sight or slice.
    pub fn usage_by_partition(
        &self,
        sight: &Sight,
        slice: &Slice,
    ) -> Result<Vec<(Option<Text>, DayUsage)>> {
        if *sight != Sight::Everything || slice.user.is_some() || slice.project.is_some() {
            return Ok(Vec::new());
        }
        let mut arguments = Arguments::default();
        let test = slice.days(&mut arguments) + &slice.on_cluster(&mut arguments);
        let query = format!(
            "SELECT min(day) * {DAY}, {}, nullif(queue, '') FROM partition_usage r WHERE {test}
             GROUP BY queue ORDER BY queue",
            usage_sums()
        );
        let row = |cells: &Cells| Ok((cells.get(1 + USAGE.len())?, day_usage(cells)?));
        self.database.read(|sql| sql.rows(&query, &arguments.params(), row))
    }

    /// The first and the last day on which one of the slice's runs ended, whatever its own days.
    pub fn days_with_usage(&self, sight: &Sight, slice: &Slice) -> Result<Option<(i64, i64)>> {
        let mut arguments = Arguments::default();
        let rows = format!("usage r WHERE {}", slice.summed_up(sight, &mut arguments));
        // Apart, each is one step in an index.
        let query = format!("SELECT (SELECT min(day) FROM {rows}), (SELECT max(day) FROM {rows})");
        let ends =
            |cells: &Cells| Ok(cells.get::<Option<i64>>(0)?.zip(cells.get::<Option<i64>>(1)?));
        Ok(self.database.read(|sql| sql.row(&query, &arguments.params(), ends))?.flatten())
    }

    /// Whether any run of the slice's user or project is in sight, or once was.
    pub fn has_seen(&self, sight: &Sight, slice: &Slice) -> Result<bool> {
        let mut arguments = Arguments::default();
        let test = slice.on_any_day(sight, &mut arguments);
        let query = format!(
            "SELECT 1 FROM counts r WHERE {test}
             UNION ALL SELECT 1 FROM usage r WHERE span = 1 AND {test} LIMIT 1"
        );
        self.database.read(|sql| sql.exists(&query, &arguments.params()))
    }

    /// The partitions and the tags of the runs in sight, for a filter's suggestions.
    pub fn suggestions(&self, sight: &Sight) -> Result<(Vec<Text>, Vec<Text>)> {
        let mut arguments = Arguments::default();
        let partitions = format!(
            "SELECT DISTINCT queue FROM counts r WHERE {} AND queue <> ''
             ORDER BY queue LIMIT {MOST_SUGGESTIONS}",
            rolled_up(&mut arguments, sight)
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
    tests.push(if is_by_owner {
        arguments.in_sight(sight)
    } else {
        rolled_up(&mut arguments, sight)
    });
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

/// Holds for the rows of roll-up `r` that add up to the sight.
fn rolled_up(arguments: &mut Arguments, sight: &Sight) -> String {
    match sight {
        Sight::Everything => format!("r.owner = {EVERYBODY}"),
        _ => arguments.in_sight(sight),
    }
}

fn usage_sums() -> String {
    USAGE.map(|column| format!("sum({column})")).join(", ")
}

fn day_usage(cells: &Cells) -> Result<DayUsage> {
    let sum = |name: &str| {
        cells.get::<f64>(1 + USAGE.iter().take_while(|column| **column != name).count())
    };
    let hours = |name| sum(name).map(|millis| millis / HOUR as f64);
    let share = |used, known| -> Result<_> {
        Ok(Some(sum(used)? / sum(known)?).filter(|share| share.is_finite()))
    };
    Ok(DayUsage {
        day: cells.get(0)?,
        jobs: sum("jobs")? as u64,
        failures: sum("failures")? as u64,
        core_hours: hours("cores")?,
        gpu_hours: hours("gpus")?,
        wasted_core_hours: (sum("jobs_with_waste")? > 0.0).then_some(hours("wasted")?),
        cpu_efficiency: share("cpu_used", "cpu_known")?,
        mem_efficiency: share("mem_used", "mem_known")?,
        gpu_efficiency: share("gpu_used", "gpu_known")?,
        mean_wait: share("waited", "waits")?.map(|millis| Seconds(millis / 1e3)),
    })
}
