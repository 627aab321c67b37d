//! The numbers in ClusterCockpit's links to jobs, which are rows of its database.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use jobgauge_model::Text;
use rusqlite::{Connection, OpenFlags};

use crate::catalogue::Catalogue;
use crate::{Error, Result};

/// Keeps each transaction short enough not to hold up a server.
const BATCH: usize = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub struct OldId {
    pub id: i64,
    pub cluster: Text,
    pub number: u64,
    pub start: Timestamp,
}

impl OldId {
    /// From ClusterCockpit's `job.db`, which is left as it is.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let read = || -> rusqlite::Result<Vec<Option<Self>>> {
            let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let mut query = database.prepare("SELECT id, cluster, job_id, start_time FROM job")?;
            let rows = query.query_map([], |row| {
                let (id, cluster, number): (i64, String, i64) =
                    (row.get(0)?, row.get(1)?, row.get(2)?);
                let (cluster, number) = (cluster.into(), number.cast_unsigned());
                let start = Timestamp::from_second(row.get(3)?).ok();
                Ok(start.map(|start| Self { id, cluster, number, start }))
            })?;
            rows.collect()
        };
        let unreadable = |cause| {
            let cause = io::Error::other(format!("it is not ClusterCockpit's job.db: {cause}"));
            Error::File { path: path.into(), cause }
        };
        Ok(read().map_err(unreadable)?.into_iter().flatten().collect())
    }
}

impl Catalogue {
    /// Unless they `are_certain`, those that are known stand.
    pub fn save_old_ids(&self, ids: &[OldId], are_certain: bool) -> Result<()> {
        const REPLACE: &str = "UPDATE
            SET cluster = excluded.cluster, job_number = excluded.job_number, started = excluded.started";
        let insert = format!(
            "INSERT INTO old_ids VALUES (?1, ?2, ?3, ?4) ON CONFLICT (old_id) DO {}",
            if are_certain { REPLACE } else { "NOTHING" }
        );
        ids.chunks(BATCH).try_for_each(|batch| {
            self.database.write(|sql| {
                batch.iter().try_for_each(|OldId { id, cluster, number, start }| {
                    sql.execute(&insert, &[id, cluster, number, start]).map(drop)
                })
            })
        })
    }

    /// It names a job that need not be in anybody's sight.
    pub fn old_id(&self, id: i64) -> Result<Option<OldId>> {
        const QUERY: &str = "SELECT cluster, job_number, started FROM old_ids WHERE old_id = ?1";
        self.database.read(|sql| {
            sql.row(QUERY, &[&id], |cells| {
                Ok(OldId {
                    id,
                    cluster: cells.get(0)?,
                    number: cells.get(1)?,
                    start: cells.get(2)?,
                })
            })
        })
    }
}
