//! Runs, and finding those that need attention.

use jiff::Timestamp;
use jobgauge_model::{Evidence, Job, Spark, Text, Verdict, text};

use super::Catalogue;
use super::columns::{FOREVER, NEVER, family};
use super::marks::{self, Kind, USUAL_STAY};
use super::query::Arguments;
use super::sql::Params;
use super::stored::load;
use crate::{Result, Sight};

/// One run with its verdict. It always has a cluster, and [`Job::key`] of its record is unique.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// `None` until it is saved.
    pub saved: Option<Saved>,
    /// As the scheduler or the imported file told it.
    pub record: Job,
    /// The record with what was measured and concluded: what lists show, filter and sort by.
    /// Its timelines and output are not stored here.
    pub evidence: Evidence,
    pub verdict: Verdict,
    /// A hash of the advice that it would get without its series, where that is not its verdict's.
    pub plain_advice: Option<i64>,
    pub sparks: Vec<Spark>,
    pub origin: Origin,
    /// Equal for runs that may be siblings.
    pub kin: Option<i64>,
    /// It has ended, and was too short to be listed unasked.
    pub is_short: bool,
    pub has_archive: bool,
    /// When it is to be judged again.
    pub due: Option<Timestamp>,
    /// Stands for the thresholds and the version that it was judged with.
    pub policy: i64,
    /// Sorted. Changed by [`Catalogue::tag`] alone.
    pub tags: Vec<Text>,
    /// The rules of the findings that staff have dismissed. Changed by [`Catalogue::dismiss`].
    pub dismissed: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub i64);

/// Equal for the tasks of one array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ArrayId(i64);

impl ArrayId {
    pub fn of(task: &Job) -> Option<Self> {
        family(task).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Saved {
    pub id: RunId,
    /// Raised by every change, so that a writer cannot undo one that it has not seen.
    pub revision: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Followed,
    Imported,
}

impl Catalogue {
    /// The run as it is now. `None` if it is gone.
    pub fn run(&self, id: RunId) -> Result<Option<Run>> {
        self.database.read(|sql| Ok(load(sql, [id.0])?.pop()))
    }

    /// The runs with this id, the latest first. A waiting one counts as the latest.
    pub fn runs_of(&self, sight: &Sight, cluster: &str, id: &str) -> Result<Vec<Run>> {
        let mut arguments = Arguments::default();
        let (id, cluster, in_sight) =
            (arguments.add(id), arguments.add(cluster), arguments.in_sight(sight));
        let query = format!(
            "SELECT id FROM runs r INDEXED BY runs_by_key
             WHERE job_id = {id} AND cluster = {cluster} AND {in_sight}
             ORDER BY state = 'pending' DESC, at DESC, id DESC"
        );
        self.select(&query, &arguments.params())
    }

    /// The rows that stand for several tasks of an array: those that wait, then the latest to end.
    pub fn rows_of_array(&self, cluster: &str, parent: u64) -> Result<Vec<Run>> {
        self.select(
            "SELECT r.id FROM marks m CROSS JOIN runs r ON r.id = m.id
             WHERE mark = ?1 AND cluster = ?2 ORDER BY r.last_seen DESC, r.id DESC",
            &[&Kind::WaitingTasksOf.mark(&text!("{parent}")), &cluster],
        )
    }

    /// Those that wait or run.
    pub fn active(&self, cluster: &str) -> Result<Vec<Run>> {
        self.select(
            "SELECT id FROM runs INDEXED BY runs_by_state
             WHERE is_short IN (0, 1) AND state IN ('pending', 'running', 'suspended')
               AND cluster = ?1",
            &[&cluster],
        )
    }

    /// Those that are due, the longest overdue first.
    pub fn due(&self, now: Timestamp, most: usize) -> Result<Vec<Run>> {
        self.select("SELECT id FROM runs WHERE due <= ?1 ORDER BY due, id LIMIT ?2", &[&now, &most])
    }

    /// Some of those that were judged under another policy, the newest first.
    pub fn judged_otherwise(&self, policy: i64, most: usize) -> Result<Vec<Run>> {
        // Two ranges of an index, where `<>` would read all of it.
        self.select(
            "SELECT id FROM (
                SELECT * FROM (SELECT id, at FROM runs WHERE policy < ?1
                               ORDER BY policy DESC, at DESC LIMIT ?2) AS below
                UNION ALL
                SELECT * FROM (SELECT id, at FROM runs WHERE policy > ?1
                               ORDER BY policy DESC, at DESC LIMIT ?2) AS above
             ) AS others ORDER BY at DESC LIMIT ?2",
            &[&policy, &most],
        )
    }

    /// The runs of a kin that were submitted or started nearest to `near`.
    pub fn kin(&self, kin: i64, near: Timestamp, most: usize) -> Result<Vec<Run>> {
        self.select(
            "SELECT id FROM (
                SELECT * FROM (SELECT id, at FROM runs WHERE kin = ?1 AND at <= ?2
                               ORDER BY at DESC LIMIT ?3) AS earlier
                UNION ALL
                SELECT * FROM (SELECT id, at FROM runs WHERE kin = ?1 AND at > ?2
                               ORDER BY at LIMIT ?3) AS later
             ) AS near ORDER BY abs(at - ?2), id LIMIT ?3",
            &[&kin, &near, &most],
        )
    }

    /// Gives `policy` to an array's tasks that did not begin strictly within `spared`, unless some task is still
    /// active or has the policy `unjudged`.
    pub fn set_policy_if_over(
        &self,
        ArrayId(array): ArrayId,
        spared: (Timestamp, Timestamp),
        unjudged: i64,
        policy: i64,
    ) -> Result<()> {
        const OUTSIDE: &str = "WHERE family = ?1 AND (at <= ?2 OR at >= ?3)";
        let (first, last) = spared;
        // Mostly there is nothing to do, and then no need to wait for a writer.
        let is_needed = self.database.read(|sql| {
            let open = "SELECT 1 FROM runs INDEXED BY runs_by_family
                        WHERE family = ?1 AND (last_seen = ?2 OR policy = ?3)";
            Ok(!sql.exists(open, &[&array, &FOREVER, &unjudged])?
                && sql
                    .exists(&format!("SELECT 1 FROM runs {OUTSIDE}"), &[&array, &first, &last])?)
        })?;
        if !is_needed {
            return Ok(());
        }
        let update = format!("UPDATE runs SET policy = ?4 {OUTSIDE} AND policy <> ?5");
        let params: Params = &[&array, &first, &last, &policy, &unjudged];
        self.database.write(|sql| sql.execute(&update, params).map(drop))
    }

    /// Makes the runs that were on any of these hosts in its span due by `due` at the latest.
    pub fn mark_due_on(
        &self,
        cluster: &str,
        spans: &[(&str, (Timestamp, Timestamp))],
        due: Timestamp,
    ) -> Result<()> {
        // Samples that are back-filled mostly concern no run, and then need not wait for a writer.
        let mut updates = Vec::new();
        self.database.read(|sql| {
            for (host, span) in spans {
                let mut arguments = Arguments::default();
                let runs = on_host(&mut arguments, cluster, host, *span);
                if sql.exists(&format!("SELECT 1 {runs}"), &arguments.params())? {
                    let due = arguments.add(due);
                    // An ended run gets a new revision even if it is due already: it may be being
                    // judged just now, without what has arrived, and for the last time.
                    let update = format!(
                        "UPDATE runs SET due = CASE WHEN due < {due} THEN due ELSE {due} END,
                                         revision = revision + 1
                         WHERE id IN (SELECT r.id {runs})
                           AND (due IS NULL OR due > {due} OR last_seen < {FOREVER})"
                    );
                    updates.push((update, arguments));
                }
            }
            Ok(())
        })?;
        if updates.is_empty() {
            return Ok(());
        }
        self.database.write(|sql| {
            let mut each = updates.iter();
            each.try_for_each(|(update, its)| sql.execute(update, &its.params()).map(drop))
        })
    }

    /// The runs that were on this host at some time in the span, the latest first.
    pub fn runs_on(
        &self,
        sight: &Sight,
        cluster: &str,
        host: &str,
        span: (Timestamp, Timestamp),
        most: usize,
    ) -> Result<Vec<Run>> {
        let mut arguments = Arguments::default();
        let runs = on_host(&mut arguments, cluster, host, span);
        let (in_sight, most) = (arguments.in_sight(sight), arguments.add(most));
        let query =
            format!("SELECT r.id {runs} AND {in_sight} ORDER BY r.at DESC, r.id DESC LIMIT {most}");
        self.select(&query, &arguments.params())
    }

    /// Some of the runs of this origin that ended before the time; with `archived_only`, of those
    /// that have an archive.
    pub fn ended_before(
        &self,
        origin: Origin,
        before: Timestamp,
        archived_only: bool,
        most: usize,
    ) -> Result<Vec<Run>> {
        self.select(
            "SELECT id FROM runs INDEXED BY runs_by_age
             WHERE is_imported = ?1 AND has_archive IN (?2, 1) AND last_seen > ?3 AND last_seen < ?4
             LIMIT ?5",
            &[&(origin == Origin::Imported), &archived_only, &NEVER, &before, &most],
        )
    }

    /// The runs whose ids the query gives.
    fn select(&self, query: &str, params: Params) -> Result<Vec<Run>> {
        self.database.read(|sql| load(sql, sql.values(query, params)?))
    }
}

/// The rest of a query for the runs `r` that were on a host at some time in a span.
fn on_host(
    arguments: &mut Arguments,
    cluster: &str,
    host: &str,
    (from, to): (Timestamp, Timestamp),
) -> String {
    let [usual, long] = marks::of_host(host).map(|mark| arguments.add(mark));
    let (cluster, from, to) = (arguments.add(cluster), arguments.add(from), arguments.add(to));
    let stays = format!(
        "SELECT id FROM marks WHERE is_short IN (0, 1) AND at <= {to} AND last_seen >= {from}"
    );
    format!(
        "FROM ({stays} AND mark = {usual} AND at >= {from} - {USUAL_STAY}
               UNION ALL {stays} AND mark = {long}) AS stay
         CROSS JOIN runs r ON r.id = stay.id WHERE r.cluster = {cluster} AND r.state <> 'pending'"
    )
}
