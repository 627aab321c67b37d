//! A run as its rows hold it, and how it is read back.

use std::sync::LazyLock;

use jiff::Timestamp;
use jobgauge_model::{Job, Seconds, State};

use super::body::Unpacker;
use super::columns::Columns;
use super::marks::Marks;
use super::sql::Sql;
use super::waste::causes::Causes;
use super::{Origin, Run, RunId, Saved};
use crate::{Error, Result, damage};

pub(super) struct Stored {
    pub saved: Saved,
    pub marks: Marks,
    pub body: Vec<u8>,
    pub columns: Columns,
}

impl Stored {
    pub fn find(sql: &Sql, id: RunId) -> Result<Option<Self>> {
        static QUERY: LazyLock<String> = LazyLock::new(|| {
            format!(
                "SELECT revision, marks, body, {} FROM runs r LEFT JOIN bodies b ON b.id = r.id
                 WHERE r.id = ?1",
                Columns::NAMES.join(", ")
            )
        });
        sql.row(&QUERY, &[&id.0], |cells| {
            Ok(Self {
                saved: Saved { id, revision: cells.get(0)? },
                marks: Marks::from_json(&cells.get::<String>(1).unwrap_or_default()),
                body: cells.get(2).unwrap_or_default(),
                columns: Columns::read(cells, 3)?,
            })
        })
    }

    fn into_run(self, unpacker: &mut Unpacker) -> Run {
        let Self { saved, marks, body, columns } = self;
        let run = unpacker.run(&body).unwrap_or_else(|cause| {
            let (cluster, job) = (columns.cluster.as_str(), columns.job_id.as_str());
            damage::report(format_args!("the record of job {cluster}/{job}: {cause}"));
            let record = stand_in(&columns);
            Run { evidence: record.clone().into(), record, ..Run::default() }
        });
        Run {
            saved: Some(saved),
            origin: if columns.is_imported { Origin::Imported } else { Origin::Followed },
            kin: columns.kin,
            is_short: columns.is_short,
            has_archive: columns.has_archive,
            due: columns.due,
            policy: columns.policy,
            tags: marks.tags.into_iter().collect(),
            dismissed: Causes::read(&columns.causes).dismissed(),
            ..run
        }
    }
}

/// In the order of `ids`.
pub(super) fn load(sql: &Sql, ids: impl IntoIterator<Item = i64>) -> Result<Vec<Run>> {
    let (mut ids, mut runs) = (ids.into_iter().peekable(), Vec::new());
    if ids.peek().is_none() {
        return Ok(runs);
    }
    let mut unpacker = Unpacker::new().map_err(packing_failed)?;
    for id in ids {
        runs.extend(Stored::find(sql, RunId(id))?.map(|stored| stored.into_run(&mut unpacker)));
    }
    Ok(runs)
}

pub(super) fn packing_failed(cause: std::io::Error) -> Error {
    Error::Damaged { what: "a job's record or script".into(), cause: cause.to_string() }
}

/// What the columns know of a run whose body is lost. With it the run can still be listed, judged,
/// imported again and expired like any other.
fn stand_in(row: &Columns) -> Job {
    let keyed = Timestamp::from_second(row.key_second).ok();
    let mut job = Job {
        id: row.job_id.clone(),
        cluster: Some(row.cluster.clone()),
        name: row.name.clone(),
        user: row.user_name.clone(),
        project: row.project.clone(),
        partition: row.queue.clone(),
        state: row.state,
        submit: keyed.filter(|_| row.state == State::Pending).or(row.submitted),
        start: keyed.filter(|_| row.state != State::Pending),
        end: row.ended.and_then(|end| Timestamp::from_millisecond(end).ok()),
        elapsed: row.elapsed.map(Seconds),
        ..Job::default()
    };
    (job.allocated.nodes, job.allocated.cpus, job.allocated.gpus) = (row.nodes, row.cpus, row.gpus);
    job.ending.remark = Some("jobgauge's record of this job was damaged".into());
    job
}
