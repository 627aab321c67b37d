//! The usage of the runs that have ended, from the daily roll-ups. Short runs count too.

use jiff::Timestamp;
use jobgauge_model::{Seconds, Text};

use super::columns::HOUR;
use super::query::Arguments;
use super::slice::day_of;
use super::sql::Cells;
use super::tally::{DAY, USAGE};
use super::{Catalogue, Grouping, Slice, blocks};
use crate::{Result, Sight};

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
    /// The oldest first; days without runs are left out. Outlives the runs' retention.
    pub fn usage_by_day(&self, sight: &Sight, since: Timestamp) -> Result<Vec<DayUsage>> {
        let mut arguments = Arguments::default();
        let in_sight = arguments.rolled_up(sight);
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
