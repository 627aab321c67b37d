//! Job scripts. They can hold secrets, and job numbers repeat, so each is tied to one submission.

use jiff::Timestamp;
use jobgauge_model::{Job, Text, text};
use sha2::{Digest, Sha256};

use super::Catalogue;
use super::body::{Packer, Unpacker};
use super::columns::NEVER;
use super::marks::Kind;
use super::sql::Sql;
use super::stored::packing_failed;
use crate::Result;
use crate::damage::unless_damaged;

/// A scheduler's formats round a time differently.
const ROUNDING_MILLIS: i64 = 2000;

impl Catalogue {
    /// Keeps each script for the submission that its job belongs to: the job's cluster, user,
    /// time of submission and id. For an array that is the parent's number, so any one task or row
    /// of waiting tasks will do for all. Equal scripts are stored once.
    pub fn save_scripts(&self, scripts: &[(&Job, &str)]) -> Result<()> {
        let mut packer = Packer::new().map_err(packing_failed)?;
        self.database.write(|sql| {
            for (job, script) in scripts {
                let digest = Sha256::digest(script).to_vec();
                let Submission { cluster, job_id, user, submit } = Submission::of(job);
                let added = sql.execute(
                    "INSERT INTO submissions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
                    &[&cluster, &job_id, &user, &submit, &digest],
                )?;
                if added > 0
                    && !sql.exists("SELECT 1 FROM scripts WHERE digest = ?1", &[&digest])?
                {
                    let packed = packer.bytes(script.as_bytes()).map_err(packing_failed)?;
                    sql.execute("INSERT INTO scripts VALUES (?1, ?2)", &[&digest, &packed])?;
                }
            }
            Ok(())
        })
    }

    /// For [`crate::Principal::is_owner_or_staff`] only.
    pub fn script(&self, job: &Job) -> Result<Option<String>> {
        // Slurm gives a job a new time of submission when it is requeued.
        const QUERY: &str = "
            SELECT packed FROM submissions s JOIN scripts ON digest = script
            WHERE cluster = ?1 AND job_id = ?2 AND user_name = ?3 AND submit <= ?4 + ?5
              AND (submit >= ?4 - ?5 OR EXISTS (
                SELECT 1 FROM runs r INDEXED BY runs_by_key
                WHERE r.job_id = ?6 AND r.cluster = ?1 AND r.user_name = ?3
                  AND r.at BETWEEN s.submit - ?5 AND ?4
                  AND r.state IN ('requeued', 'preempted', 'node-fail')))
            ORDER BY submit DESC";
        let Submission { cluster, job_id, user, submit } = Submission::of(job);
        let packed: Option<Vec<u8>> = self.database.read(|sql| {
            sql.value(QUERY, &[&cluster, &job_id, &user, &submit, &ROUNDING_MILLIS, &job.id])
        })?;
        let Some(packed) = packed else { return Ok(None) };
        let plain = Unpacker::new().and_then(|mut unpacker| unpacker.bytes(&packed));
        let plain = unless_damaged(format_args!("the script of job {cluster}/{job_id}"), plain);
        Ok(plain.and_then(|plain| String::from_utf8(plain).ok()))
    }
}

struct Submission<'a> {
    cluster: &'a str,
    job_id: Text,
    user: &'a str,
    submit: i64,
}

impl<'a> Submission<'a> {
    fn of(job: &'a Job) -> Self {
        Self {
            cluster: job.cluster.as_deref().unwrap_or_default(),
            job_id: job.array.map_or_else(|| job.id.clone(), |task| text!("{}", task.parent)),
            user: job.user.as_deref().unwrap_or_default(),
            submit: job.submit.or(job.start).map_or(NEVER, Timestamp::as_millisecond),
        }
    }
}

/// Drops the scripts, submitted up to this time, of which no run is left.
pub(super) fn drop_orphans(sql: &Sql, until: i64) -> Result<()> {
    let digests: Vec<Vec<u8>> = sql.values(
        "DELETE FROM submissions AS s WHERE submit <= ?1 + ?2 AND NOT EXISTS (
            SELECT 1 FROM marks m CROSS JOIN runs r ON r.id = m.id
            WHERE m.mark IN (?3 || s.job_id, ?4 || s.job_id) AND r.cluster = s.cluster
              AND coalesce(r.user_name, '') = s.user_name)
         RETURNING script",
        &[&until, &ROUNDING_MILLIS, &Kind::Id.mark(""), &Kind::DottedId.mark("")],
    )?;
    for digest in digests {
        sql.execute(
            "DELETE FROM scripts
             WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM submissions WHERE script = ?1)",
            &[&digest],
        )?;
    }
    Ok(())
}
