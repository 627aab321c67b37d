//! The grants that administrators have entered. The configuration may have more.

use jobgauge_ledger::{Covers, Grant};

use super::{date_of, day_number};
use crate::catalogue::Catalogue;
use crate::catalogue::sql::Cells;
use crate::{Error, Result};

const COLUMNS: &str = "project, service_units, first_day, last_day, cluster, covers, note";

impl Catalogue {
    /// Returns its id.
    pub fn add_grant(&self, grant: &Grant) -> Result<i64> {
        grant.fault().map_or(Ok(()), |fault| Err(Error::Refused(fault)))?;
        let Grant { project, service_units, from, to, cluster, covers, note } = grant;
        let [first, last] = [*from, *to].map(day_number);
        self.database.write(|sql| {
            sql.insert(
                &format!("INSERT INTO grants ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"),
                &[project, service_units, &first, &last, cluster, &covers.id(), note],
            )
        })
    }

    /// With their ids, by project and first day.
    pub fn grants(&self) -> Result<Vec<(i64, Grant)>> {
        let query = format!("SELECT {COLUMNS}, id FROM grants ORDER BY project, first_day, id");
        self.database.read(|sql| sql.rows(&query, &[], |cells| Ok((cells.get(7)?, grant(cells)?))))
    }

    /// Returns it, if it was there.
    pub fn remove_grant(&self, id: i64) -> Result<Option<Grant>> {
        self.database.write(|sql| {
            let found =
                sql.row(&format!("SELECT {COLUMNS} FROM grants WHERE id = ?1"), &[&id], grant)?;
            sql.execute("DELETE FROM grants WHERE id = ?1", &[&id]).map(|_| found)
        })
    }
}

fn grant(cells: &Cells) -> Result<Grant> {
    let damaged =
        || Error::Damaged { what: "a grant".into(), cause: "it has no such day or nodes".into() };
    Ok(Grant {
        project: cells.get(0)?,
        service_units: cells.get(1)?,
        from: date_of(cells.get(2)?).ok_or_else(damaged)?,
        to: date_of(cells.get(3)?).ok_or_else(damaged)?,
        cluster: cells.get(4)?,
        covers: Covers::from_id(&cells.get::<String>(5)?).ok_or_else(damaged)?,
        note: cells.get(6)?,
    })
}
