//! What the site knows of the time, apart from its machine's clock.

use jiff::{SignedDuration, Timestamp};

use super::Catalogue;
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reckoning {
    /// By the machine's clock.
    pub shown: Timestamp,
    pub believed: Timestamp,
    /// For how long a server has run with the two apart.
    pub doubted: SignedDuration,
}

impl Catalogue {
    /// `None` until a server has run.
    pub fn reckoning(&self) -> Result<Option<Reckoning>> {
        self.database.read(|sql| {
            sql.row("SELECT shown, believed, doubted_s FROM clock", &[], |cells| {
                let doubted = SignedDuration::from_secs(cells.get(2)?);
                Ok(Reckoning { shown: cells.get(0)?, believed: cells.get(1)?, doubted })
            })
        })
    }

    pub fn save_reckoning(&self, reckoning: &Reckoning) -> Result<()> {
        let Reckoning { shown, believed, doubted } = reckoning;
        self.database.write(|sql| {
            sql.execute("DELETE FROM clock", &[])?;
            let insert = "INSERT INTO clock VALUES (?1, ?2, ?3)";
            sql.execute(insert, &[shown, believed, &doubted.as_secs()]).map(drop)
        })
    }

    /// For a clock that has been set back, since what was put off by it would wait too long.
    pub fn hurry_runs(&self, now: Timestamp) -> Result<()> {
        self.database.write(|sql| {
            for table in ["runs", "fetches"] {
                sql.execute(&format!("UPDATE {table} SET due = ?1 WHERE due > ?1"), &[&now])?;
            }
            Ok(())
        })
    }
}
