//! Findings that staff have set aside, for one run or for all the runs of a recurring job.

use std::ops::ControlFlow::Continue;

use jiff::Timestamp;
use jobgauge_model::Text;

use super::causes::{Causes, DISMISSED};
use super::notes::checked;
use crate::catalogue::columns::Columns;
use crate::catalogue::marks::{self, Marks};
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::{Cells, Sql};
use crate::catalogue::tally::{Tally, WASTE};
use crate::catalogue::{Audit, Catalogue, Run, RunId, Slice, audit};
use crate::{Error, Result, Sight};

const SELECT: &str = "SELECT r.id, r.cause, r.kin, r.cluster, r.job_id, r.key_second, r.job_name,
    o.user_name, r.author, r.reason, r.at FROM dismissals r JOIN owners o ON o.id = r.owner";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    OneRun,
    /// Every run of its kin: past, present and future.
    Recurring,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dismissal {
    pub id: i64,
    pub rule: Text,
    pub extent: Extent,
    /// This and the next four are of the run that it was made on.
    pub cluster: Text,
    pub job_id: Text,
    pub key_second: i64,
    pub job_name: Option<Text>,
    pub user: Option<Text>,
    pub author: Text,
    pub reason: String,
    pub at: Timestamp,
}

impl Extent {
    fn in_log(self) -> &'static str {
        if self == Self::Recurring { ", for the recurring job" } else { "" }
    }
}

impl Run {
    /// As it was when the run was read.
    pub fn is_dismissed(&self, rule: &str) -> bool {
        self.dismissed.iter().any(|dismissed| dismissed == rule)
    }
}

impl Catalogue {
    /// Takes the finding out of the roll-ups. Dismissing it again replaces the author and reason.
    pub fn dismiss(
        &self,
        (run, rule): (RunId, &str),
        extent: Extent,
        (author, reason): (&str, &str),
        now: Timestamp,
    ) -> Result<()> {
        let reason = checked("a reason", reason)?;
        let refused = |cause: &str| Error::Refused(cause.into());
        self.database.write(|sql| {
            let row = columns_of(sql, run)?.ok_or_else(|| refused("that job is no longer kept"))?;
            // A run is warned of things that its verdict may not have yet.
            if !(row.state.is_active() || Causes::read(&row.causes).has(rule)) {
                return Err(refused("the job has no such finding"));
            }
            let (key, run, kin) = match (extent, row.kin) {
                (Extent::OneRun, _) => ("run", Some(run.0), None),
                (Extent::Recurring, Some(kin)) => ("kin", None, Some(kin)),
                (Extent::Recurring, None) => {
                    return Err(refused("this job has no name by which to know its other runs"));
                }
            };
            let Columns { owner, cluster, job_id, key_second, name, .. } = &row;
            let is_repeat = sql
                .exists("SELECT 1 FROM dismissals WHERE kin = ?1 AND cause = ?2", &[&kin, &rule])?;
            let statement = format!(
                "INSERT INTO dismissals (run, kin, cause, owner, cluster, job_id, key_second,
                                         job_name, author, reason, at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                 ON CONFLICT ({key}, cause) DO UPDATE
                 SET author = excluded.author, reason = excluded.reason, at = excluded.at"
            );
            sql.execute(
                &statement,
                &[
                    &run, &kin, &rule, owner, cluster, job_id, key_second, name, &author, &reason,
                    &now,
                ],
            )?;
            let subject = format!("{cluster}/{job_id}/{key_second}");
            let detail = format!("{rule}{}: {reason}", extent.in_log());
            let entry = Audit {
                actor: author,
                action: "finding-dismissed",
                subject: &subject,
                detail: &detail,
            };
            audit::write(sql, &entry, now)?;
            apply_to_runs(sql, run, kin)?;
            match kin {
                Some(kin) if !is_repeat => set_expired_aside(sql, (&row.user_name, kin), rule, 1.0),
                _ => Ok(()),
            }
        })
    }

    /// Doing it twice is harmless.
    pub fn undo_dismissal(&self, id: i64, actor: &str, now: Timestamp) -> Result<()> {
        self.database.write(|sql| {
            let undone = sql.row(&format!("{SELECT} WHERE r.id = ?1"), &[&id], dismissal)?;
            let reach =
                sql.row("SELECT run, kin FROM dismissals WHERE id = ?1", &[&id], |cells| {
                    Ok((cells.get(0)?, cells.get(1)?))
                })?;
            let Some((it, (run, kin))) = undone.zip(reach) else { return Ok(()) };
            sql.execute("DELETE FROM dismissals WHERE id = ?1", &[&id])?;
            if let Some(kin) = kin {
                set_expired_aside(sql, (&it.user, kin), &it.rule, -1.0)?;
            }
            let subject = format!("{}/{}/{}", it.cluster, it.job_id, it.key_second);
            let detail = format!("{}{}", it.rule, it.extent.in_log());
            let entry =
                Audit { actor, action: "dismissal-undone", subject: &subject, detail: &detail };
            audit::write(sql, &entry, now)?;
            apply_to_runs(sql, run, kin)
        })
    }

    /// Those that hold for a run's findings, the oldest first.
    pub fn dismissals_of(&self, run: &Run) -> Result<Vec<Dismissal>> {
        let Some(saved) = run.saved.filter(|_| !run.dismissed.is_empty()) else {
            return Ok(Vec::new());
        };
        let query = format!("{SELECT} WHERE r.run = ?1 OR r.kin = ?2 ORDER BY r.id");
        let mut all =
            self.database.read(|sql| sql.rows(&query, &[&saved.id.0, &run.kin], dismissal))?;
        all.retain(|dismissal| run.is_dismissed(&dismissal.rule));
        Ok(all)
    }

    /// Whether a dismissal would hold for this finding, also if the run's verdict lacks it.
    pub fn is_set_aside(&self, run: &Run, rule: &str) -> Result<bool> {
        let query = "SELECT 1 FROM dismissals WHERE (run = ?1 OR kin = ?2) AND cause = ?3";
        let id = run.saved.map(|saved| saved.id.0);
        self.database.read(|sql| sql.exists(query, &[&id, &run.kin, &rule]))
    }

    /// The latest first, whatever the slice's days.
    pub fn dismissals(&self, sight: &Sight, slice: &Slice, most: usize) -> Result<Vec<Dismissal>> {
        let mut arguments = Arguments::default();
        let (test, most) = (slice.on_any_day(sight, &mut arguments), arguments.add(most));
        let query = format!("{SELECT} WHERE {test} ORDER BY r.id DESC LIMIT {most}");
        self.database.read(|sql| sql.rows(&query, &arguments.params(), dismissal))
    }
}

/// Marks those of a run's findings that are dismissed now. A new run has no id yet.
pub fn apply(sql: &Sql, run: Option<RunId>, row: &mut Columns) -> Result<()> {
    let mut causes = Causes::read(&row.causes);
    if causes.has_findings() {
        let rules: Vec<Text> = sql.values(
            "SELECT cause FROM dismissals WHERE run = ?1 OR kin = ?2",
            &[&run.map(|run| run.0), &row.kin],
        )?;
        causes.dismiss_only(&rules);
        row.causes = causes.to_column();
    }
    Ok(())
}

pub fn forget(sql: &Sql, run: RunId) -> Result<()> {
    sql.execute("DELETE FROM dismissals WHERE run = ?1", &[&run.0]).map(drop)
}

/// It raises no revision: whoever saves one of these runs applies the dismissals anew.
fn apply_to_runs(sql: &Sql, run: Option<i64>, kin: Option<i64>) -> Result<()> {
    let of_kin: Vec<i64> = sql.values("SELECT id FROM runs WHERE kin = ?1", &[&kin])?;
    let (mut tally, no_marks) = (Tally::default(), Marks::default());
    for id in of_kin.into_iter().chain(run).map(RunId) {
        let Some(old) = columns_of(sql, id)? else { continue };
        let mut new = old.clone();
        apply(sql, Some(id), &mut new)?;
        if new.causes != old.causes {
            sql.execute("UPDATE runs SET causes = ?2 WHERE id = ?1", &[&id.0, &new.causes])?;
            marks::rewrite(sql, id, Some((&no_marks, &old)), Some((&no_marks, &new)))?;
            tally.blame(&old, -1.0);
            tally.blame(&new, 1.0);
        }
    }
    tally.write(sql)
}

/// While a kin's cause is dismissed, all that `kin_waste` has of it is of runs that have expired.
/// Counts that as dismissed in `waste` or, -1 times, as the cause's again.
fn set_expired_aside(
    sql: &Sql,
    (user, kin): (&Option<Text>, i64),
    cause: &str,
    times: f64,
) -> Result<()> {
    let query = format!(
        "SELECT {}, owner, day, cluster FROM kin_waste WHERE kin = ?1 AND cause = ?2
           AND owner IN (SELECT id FROM owners WHERE user_name IS NOT DISTINCT FROM ?3)",
        WASTE.join(", ")
    );
    let mut tally = Tally::default();
    sql.each(&query, &[&kin, &cause, user], |cells| {
        let mut sums = [0.0; WASTE.len()];
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum = cells.get::<f64>(column)? * times;
        }
        let cluster = cells.get(WASTE.len() + 2)?;
        let key = (cells.get(WASTE.len())?, cells.get(WASTE.len() + 1)?, &cluster);
        tally.add_waste(key, cause, sums.map(|sum| -sum));
        let [_, firsts, ..] = &mut sums;
        *firsts = 0.0;
        tally.add_waste(key, DISMISSED, sums);
        Ok(Continue(()))
    })?;
    tally.write(sql)
}

fn columns_of(sql: &Sql, run: RunId) -> Result<Option<Columns>> {
    let query = format!("SELECT {} FROM runs WHERE id = ?1", Columns::NAMES.join(", "));
    sql.row(&query, &[&run.0], |cells| Columns::read(cells, 0))
}

fn dismissal(cells: &Cells) -> Result<Dismissal> {
    Ok(Dismissal {
        id: cells.get(0)?,
        rule: cells.get(1)?,
        extent: cells.get::<Option<i64>>(2)?.map_or(Extent::OneRun, |_| Extent::Recurring),
        cluster: cells.get(3)?,
        job_id: cells.get(4)?,
        key_second: cells.get(5)?,
        job_name: cells.get(6)?,
        user: cells.get(7)?,
        author: cells.get(8)?,
        reason: cells.get(9)?,
        at: cells.get(10)?,
    })
}
