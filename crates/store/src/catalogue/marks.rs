//! What a run has several of and is found by: ids, hosts, rules, causes and tags.

use std::collections::BTreeSet;

use jobgauge_model::{HostList, Job, Scheduler, Text, short_host, text};
use serde::{Deserialize, Serialize};

use super::columns::{Columns, HOUR};
use super::sql::Sql;
use super::task_ranges::lists_task;
use super::waste::causes;
use super::{Run, RunId};
use crate::Result;

/// A run is found by this many of its hosts. Each costs a row, and a list is short to write.
const MOST_HOSTS: usize = 20_000;
pub(super) const USUAL_STAY: i64 = 48 * HOUR;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Id,
    /// Grid Engine's ids are kept apart, since a dot means something else in them.
    DottedId,
    /// The parent of a row that stands for several waiting tasks.
    WaitingTasksOf,
    Host,
    /// A host of a run that is under way, or took over [`USUAL_STAY`]. The others that were there
    /// at some time cannot have begun long before it.
    LongHeldHost,
    Rule,
    /// A cause under which its waste is summed up.
    Cause,
    /// Only for runs whose waste is ranked.
    Kin,
    Tag,
}

impl Kind {
    pub fn mark(self, name: &str) -> Text {
        let letter = match self {
            Self::Id => 'i',
            Self::DottedId => 'd',
            Self::WaitingTasksOf => 'w',
            Self::Host => 'h',
            Self::LongHeldHost => 'l',
            Self::Rule => 'r',
            Self::Cause => 'c',
            Self::Kin => 'k',
            Self::Tag => 't',
        };
        text!("{letter}{name}")
    }
}

/// Kept beside the run's body, so that its rows can be found again even if that is damaged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Marks {
    hosts: Option<HostList>,
    others: BTreeSet<Text>,
    pub tags: BTreeSet<Text>,
}

impl Marks {
    /// Has no tags.
    pub fn of(run: &Run) -> Self {
        let rules = run.verdict.findings.iter().map(|finding| Kind::Rule.mark(finding.rule));
        let others = id_marks(&run.record).into_iter().chain(rules).collect();
        Self { hosts: run.evidence.job.hosts.clone(), others, tags: BTreeSet::new() }
    }

    pub fn from_json(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn all(&self, row: &Columns) -> BTreeSet<Text> {
        let hosts = self.hosts.iter().flat_map(HostList::names).take(MOST_HOSTS);
        let kind =
            if row.last_seen - row.at > USUAL_STAY { Kind::LongHeldHost } else { Kind::Host };
        (hosts.map(|host| kind.mark(short_host(&host))))
            .chain(self.tags.iter().map(|tag| Kind::Tag.mark(tag)))
            .chain(self.others.iter().cloned())
            .chain(causes::marks(row))
            .collect()
    }
}

/// Brings a run's rows from one state to another, touching only those that differ.
pub(super) fn rewrite(
    sql: &Sql,
    RunId(id): RunId,
    old: Option<(&Marks, &Columns)>,
    new: Option<(&Marks, &Columns)>,
) -> Result<()> {
    let repeated = |row: &Columns| (row.is_short, row.at, row.owner, row.family, row.last_seen);
    let has_moved = old.map(|old| repeated(old.1)) != new.map(|new| repeated(new.1));
    let [was, is] = [old, new].map(|state| state.map(|(marks, row)| (marks, &row.causes, row.kin)));
    if !has_moved && was == is {
        return Ok(());
    }
    let [before, after] = [old, new].map(|state| state.map(|s| s.0.all(s.1)).unwrap_or_default());
    if let Some((_, row)) = old {
        for mark in before.iter().filter(|mark| has_moved || !after.contains(*mark)) {
            sql.execute(
                "DELETE FROM marks WHERE mark = ?1 AND is_short = ?2 AND at = ?3 AND id = ?4",
                &[mark, &row.is_short, &row.at, &id],
            )?;
        }
    }
    if let Some((_, row)) = new {
        for mark in after.iter().filter(|mark| has_moved || !before.contains(*mark)) {
            sql.execute(
                "INSERT INTO marks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING",
                &[mark, &row.is_short, &row.at, &id, &row.owner, &row.family, &row.last_seen],
            )?;
        }
    }
    Ok(())
}

/// A run that was on the host has one of them: that of a usual stay, or of a long one.
pub(super) fn of_host(host: &str) -> [Text; 2] {
    [Kind::Host, Kind::LongHeldHost].map(|kind| kind.mark(short_host(host)))
}

/// An array's or a heterogeneous job's number names all of its parts.
fn id_marks(job: &Job) -> Vec<Text> {
    let is_dotted = job.scheduler == Some(Scheduler::GridEngine);
    let kind = if is_dotted { Kind::DottedId } else { Kind::Id };
    let numbers = [job.raw_id, job.array.map(|task| task.parent)].into_iter().flatten();
    let leader = job.id.split_once('+').map(|(leader, _)| leader.into());
    let names = numbers.map(|number| text!("{number}")).chain(leader).chain([job.id.clone()]);
    let waiting = job.array.filter(|task| task.index.is_none());
    let waiting = waiting.map(|task| Kind::WaitingTasksOf.mark(&text!("{}", task.parent)));
    names.map(|name| kind.mark(&name)).chain(waiting).collect()
}

/// The marks of the runs that somebody means who types this id.
pub(super) fn named_by(sql: &Sql, typed: &str) -> Result<Vec<Text>> {
    // A PBS server or a Slurm step may follow a dot.
    let undotted = typed.split_once('.').map_or(typed, |(bare, _)| bare);
    let mut marks = Vec::new();
    for (kind, id) in [(Kind::Id, undotted), (Kind::DottedId, typed)] {
        let bare = id.strip_suffix("[]").unwrap_or(id);
        let number = bare.parse::<u64>().ok().map(|number| text!("{number}"));
        marks.extend([typed, bare].into_iter().chain(number.as_deref()).map(|id| kind.mark(id)));
    }
    if let Some((parent, task)) = typed.trim_end_matches(']').split_once(['_', '.', '['])
        && let Ok(task) = task.parse()
    {
        let rows: Vec<Text> = sql.values(
            "SELECT job_id FROM marks m CROSS JOIN runs r ON r.id = m.id WHERE mark = ?1",
            &[&Kind::WaitingTasksOf.mark(parent)],
        )?;
        let holding = rows.iter().filter(|id| lists_task(id, task));
        marks.extend(holding.flat_map(|id| [Kind::Id.mark(id), Kind::DottedId.mark(id)]));
    }
    Ok(marks)
}
