//! What is kept for a site that comes from ClusterCockpit.

mod old_ids;

use jiff::Timestamp;
use jobgauge_model::{Text, text};

pub use self::old_ids::OldId;
use super::marks::Kind;
use super::query::Arguments;
use super::sql::Sql;
use super::stored::load;
use super::{Catalogue, Run, RunId, tags};
use crate::{Error, Result, Sight};

/// The queue and accounting can differ by this on a job's start.
const START_SLACK_MILLIS: i64 = 300_000;

/// What ClusterCockpit adds to a run, once that is there.
pub struct Annotation {
    pub run: RunId,
    pub folder: Option<ImportedFolder>,
    pub tags: Vec<Text>,
}

/// The job folder that a run was imported from.
pub struct ImportedFolder {
    pub fingerprint: i64,
    /// The names whose series have become metrics of ours.
    pub converted: Vec<Text>,
}

impl Catalogue {
    pub fn describe_cluster(&self, cluster: &str, description: &str) -> Result<()> {
        const UPSERT: &str = "INSERT INTO cluster_descriptions VALUES (?1, ?2)
            ON CONFLICT (cluster) DO UPDATE SET description = excluded.description";
        self.database.write(|sql| sql.execute(UPSERT, &[&cluster, &description]).map(drop))
    }

    pub fn cluster_description(&self, cluster: &str) -> Result<Option<String>> {
        const QUERY: &str = "SELECT description FROM cluster_descriptions WHERE cluster = ?1";
        self.database.read(|sql| sql.value(QUERY, &[&cluster]))
    }

    pub fn cluster_descriptions(&self) -> Result<Vec<String>> {
        const QUERY: &str = "SELECT description FROM cluster_descriptions ORDER BY cluster";
        self.database.read(|sql| sql.values(QUERY, &[]))
    }

    /// Says whether it is the first for this start.
    pub fn save_placement(
        &self,
        cluster: &str,
        number: u64,
        start: Timestamp,
        placement: &str,
    ) -> Result<bool> {
        const INSERT: &str =
            "INSERT INTO placements VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
        self.database
            .write(|sql| Ok(sql.execute(INSERT, &[&cluster, &number, &start, &placement])? > 0))
    }

    /// That of the nearest start or, with none given, of the latest.
    pub fn placement(
        &self,
        cluster: &str,
        number: u64,
        start: Option<Timestamp>,
    ) -> Result<Option<String>> {
        const QUERY: &str = "SELECT started, placement FROM placements
            WHERE cluster = ?1 AND job_number = ?2 ORDER BY started DESC";
        let rows: Vec<(i64, String)> = self.database.read(|sql| {
            sql.rows(QUERY, &[&cluster, &number], |cells| Ok((cells.get(0)?, cells.get(1)?)))
        })?;
        let distance = |at: i64| start.map_or(0, |start| (start.as_millisecond() - at).abs());
        let near = rows.into_iter().filter(|(at, _)| distance(*at) <= START_SLACK_MILLIS);
        Ok(near.min_by_key(|(at, _)| distance(*at)).map(|(_, placement)| placement))
    }

    pub fn expire_placements(&self, started_before: Timestamp) -> Result<()> {
        const DELETE: &str = "DELETE FROM placements WHERE started < ?1";
        self.database.write(|sql| sql.execute(DELETE, &[&started_before]).map(drop))
    }

    /// The runs that go by this number, the latest first. An array's number names all its tasks.
    pub fn runs_numbered(&self, sight: &Sight, cluster: &str, number: u64) -> Result<Vec<Run>> {
        let mut arguments = Arguments::default();
        let marks = [Kind::Id, Kind::DottedId].map(|kind| kind.mark(&text!("{number}")));
        let marks = arguments.add_each(&marks).join(", ");
        let (cluster, in_sight) = (arguments.add(cluster), arguments.in_sight(sight));
        let query = format!(
            "SELECT r.id FROM marks m CROSS JOIN runs r ON r.id = m.id
             WHERE m.mark IN ({marks}) AND r.cluster = {cluster} AND {in_sight}
             ORDER BY m.at DESC, m.id DESC"
        );
        self.database.read(|sql| load(sql, sql.values(&query, &arguments.params())?))
    }

    pub fn imported_folder(&self, RunId(run): RunId) -> Result<Option<ImportedFolder>> {
        const QUERY: &str = "SELECT fingerprint, converted FROM imported_folders WHERE run_id = ?1";
        self.database.read(|sql| {
            sql.row(QUERY, &[&run], |cells| {
                let converted = serde_json::from_str(&cells.get::<String>(1)?).unwrap_or_default();
                Ok(ImportedFolder { fingerprint: cells.get(0)?, converted })
            })
        })
    }

    /// Returns the tags that were refused: the position of the annotation, the tag and the cause.
    pub fn annotate(&self, annotations: &[Annotation]) -> Result<Vec<(usize, Text, String)>> {
        const UPSERT: &str = "INSERT INTO imported_folders VALUES (?1, ?2, ?3)
            ON CONFLICT (run_id)
            DO UPDATE SET fingerprint = excluded.fingerprint, converted = excluded.converted";
        self.database.write(|sql| {
            let mut refused = Vec::new();
            for (position, Annotation { run, folder, tags }) in annotations.iter().enumerate() {
                for tag in tags {
                    match tags::change(sql, *run, tag, true) {
                        Err(Error::Refused(cause)) => refused.push((position, tag.clone(), cause)),
                        other => other?,
                    }
                }
                if let Some(ImportedFolder { fingerprint, converted }) = folder {
                    let converted = serde_json::json!(converted).to_string();
                    sql.execute(UPSERT, &[&run.0, fingerprint, &converted.as_str()])?;
                }
            }
            Ok(refused)
        })
    }
}

pub(super) fn forget(sql: &Sql, run: RunId) -> Result<()> {
    sql.execute("DELETE FROM imported_folders WHERE run_id = ?1", &[&run.0]).map(drop)
}
