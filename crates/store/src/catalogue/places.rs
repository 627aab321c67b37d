//! Where the site's samples and archives are, so that no process looks for them elsewhere.

use super::Catalogue;
use crate::{Part, Result};

impl Catalogue {
    /// `None` for the data folder.
    pub(crate) fn place_of(&self, part: Part) -> Result<Option<String>> {
        let query = "SELECT place FROM places WHERE part = ?1";
        self.database.read(|sql| sql.value(query, &[&part.id()]))
    }

    pub(crate) fn set_place(&self, part: Part, place: Option<&str>) -> Result<()> {
        self.database.write(|sql| {
            sql.execute("DELETE FROM places WHERE part = ?1", &[&part.id()])?;
            let add =
                |place| sql.execute("INSERT INTO places VALUES (?1, ?2)", &[&part.id(), &place]);
            place.map(add).transpose().map(drop)
        })
    }
}
