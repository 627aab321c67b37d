//! Who wasted what, and why: sums by cause, and what staff have said of them.

pub(super) mod causes;
pub(super) mod dismissals;
pub(super) mod notes;

use jobgauge_model::{Seconds, Text, Waste};

use self::causes::{Causes, DISMISSED, hours, is_ranked};
use super::query::Arguments;
use super::sql::{Cells, Sql};
use super::tally::WASTE;
use super::values::FromCell;
use super::{Catalogue, Grouping, RunId, Slice, blocks};
use crate::{Result, Sight};

/// The waste of one cause: a rule's id, [`DISMISSED`] or [`causes::NO_FINDING`]. The causes of a
/// run add up to its waste.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CauseWaste {
    pub cause: Text,
    /// The runs that have this cause.
    pub findings: u64,
    /// Summed over all causes, the runs that have any that is ranked.
    pub jobs: u64,
    pub waste: Waste,
    /// The runs that its core-, GPU- and GiB-hours come from.
    pub sources: [u64; 3],
}

impl CauseWaste {
    pub fn is_ranked(&self) -> bool {
        is_ranked(&self.cause)
    }
}

/// One user's runs of one recurring job, or those of theirs that belong to none.
#[derive(Clone, Debug, PartialEq)]
pub struct Recurring {
    pub user: Option<Text>,
    /// For [`super::Criteria::kin`].
    pub kin: i64,
}

/// A job under way, with its waste so far.
#[derive(Clone, Debug, PartialEq)]
pub struct RunningWaste {
    pub run: RunId,
    pub cluster: Text,
    pub job_id: Text,
    /// The end of its key.
    pub key_second: i64,
    pub name: Option<Text>,
    pub user: Option<Text>,
    pub project: Option<Text>,
    pub elapsed: Option<Seconds>,
    pub cpus: Option<u32>,
    pub gpus: Option<u32>,
    pub cpu_efficiency: Option<f64>,
    pub causes: Vec<CauseWaste>,
}

impl Catalogue {
    /// For each user or project, in the order of their names.
    pub fn waste_by(
        &self,
        sight: &Sight,
        slice: &Slice,
        grouping: Grouping,
    ) -> Result<Vec<(Option<Text>, CauseWaste)>> {
        self.database.read(|sql| {
            let mut arguments = Arguments::default();
            let rows = format!(
                "{} CROSS JOIN owners o ON o.id = r.owner WHERE {}",
                blocks::rows_of(sql, "waste", slice, &mut arguments)?,
                slice.on_any_day(sight, &mut arguments)
            );
            sums(sql, &rows, &arguments, &[grouping.column()], first)
        })
    }

    /// For each `step` days of the slice, which are numbered from 0.
    pub fn waste_over_time(
        &self,
        sight: &Sight,
        slice: &Slice,
        step: i64,
    ) -> Result<Vec<(i64, CauseWaste)>> {
        let mut arguments = Arguments::default();
        let number = slice.step_number(step, &mut arguments);
        let owners = slice.summed_up(sight, &mut arguments);
        let rows = format!("waste r WHERE {owners} AND {}", slice.days(&mut arguments));
        self.database.read(|sql| sums(sql, &rows, &arguments, &[&number], first))
    }

    pub fn waste_by_recurring_job(
        &self,
        sight: &Sight,
        slice: &Slice,
    ) -> Result<Vec<(Recurring, CauseWaste)>> {
        let mut arguments = Arguments::default();
        // A dismissal changes the runs that are still kept. The join is for those that are not.
        let rows = format!(
            "(SELECT o.user_name, r.kin,
                     CASE WHEN d.id IS NULL THEN r.cause ELSE '{DISMISSED}' END AS cause,
                     CASE WHEN d.id IS NULL THEN firsts ELSE 0 END AS firsts,
                     runs, cores, gpus, memory, with_cores, with_gpus, with_memory
              FROM kin_waste r JOIN owners o ON o.id = r.owner
              LEFT JOIN dismissals d ON d.kin = r.kin AND d.cause = r.cause WHERE {}) AS told",
            slice.test(sight, &mut arguments)
        );
        let job = |cells: &Cells| Ok(Recurring { user: cells.get(0)?, kin: cells.get(1)? });
        self.database.read(|sql| sums(sql, &rows, &arguments, &["user_name", "kin"], job))
    }

    /// The slice's days do not matter.
    pub fn waste_of_running(&self, sight: &Sight, slice: &Slice) -> Result<Vec<RunningWaste>> {
        let mut arguments = Arguments::default();
        let query = format!(
            "SELECT id, cluster, job_id, key_second, name, user_name, project, elapsed, cpus, gpus,
                    cpu_efficiency, causes
             FROM runs r INDEXED BY runs_by_state
             WHERE is_short = 0 AND state IN ('running', 'suspended') AND {} ORDER BY id",
            slice.on_any_day(sight, &mut arguments)
        );
        self.database.read(|sql| sql.rows(&query, &arguments.params(), running))
    }
}

/// `rows` is a query from its table on. `read` gets the cells of `keys` first.
fn sums<Key>(
    sql: &Sql,
    rows: &str,
    arguments: &Arguments,
    keys: &[&str],
    read: impl Fn(&Cells) -> Result<Key>,
) -> Result<Vec<(Key, CauseWaste)>> {
    let groups: Vec<_> = (1..=keys.len() + 1).map(|place| place.to_string()).collect();
    let groups = groups.join(", ");
    let query = format!(
        "SELECT {}, cause, {} FROM {rows} GROUP BY {groups} ORDER BY {groups}",
        keys.join(", "),
        WASTE.map(|column| format!("sum({column})")).join(", ")
    );
    sql.rows(&query, &arguments.params(), |cells| {
        let sum = |place: usize| cells.get::<f64>(keys.len() + place);
        let sums = CauseWaste {
            cause: cells.get(keys.len())?,
            findings: sum(1)? as u64,
            jobs: sum(2)? as u64,
            waste: hours([sum(3)?, sum(4)?, sum(5)?]),
            sources: [sum(6)?, sum(7)?, sum(8)?].map(|runs| runs as u64),
        };
        Ok((read(cells)?, sums))
    })
}

fn first<T: FromCell>(cells: &Cells) -> Result<T> {
    cells.get(0)
}

fn running(cells: &Cells) -> Result<RunningWaste> {
    let causes = Causes::read(&cells.get::<String>(11)?);
    let shares = causes.shares().into_iter().map(|share| CauseWaste {
        cause: share.cause.into(),
        findings: 1,
        jobs: share.is_first.into(),
        waste: hours(share.millis.map(|millis| millis as f64)),
        sources: share.kinds(),
    });
    Ok(RunningWaste {
        run: RunId(cells.get(0)?),
        cluster: cells.get(1)?,
        job_id: cells.get(2)?,
        key_second: cells.get(3)?,
        name: cells.get(4)?,
        user: cells.get(5)?,
        project: cells.get(6)?,
        elapsed: cells.get::<Option<f64>>(7)?.map(Seconds),
        cpus: cells.get(8)?,
        gpus: cells.get(9)?,
        cpu_efficiency: cells.get(10)?,
        causes: shares.collect(),
    })
}
