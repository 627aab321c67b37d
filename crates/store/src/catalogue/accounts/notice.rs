//! What the administrators have to say at the top of every page.

use jiff::Timestamp;

use crate::{Catalogue, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteNotice {
    pub words: String,
    pub is_warning: bool,
    pub expires: Option<Timestamp>,
}

impl SiteNotice {
    pub const MOST_CHARS: usize = 500;
}

impl Catalogue {
    pub fn site_notice(&self, now: Timestamp) -> Result<Option<SiteNotice>> {
        let query = "SELECT words, is_warning, expires FROM site_notice
            WHERE expires IS NULL OR expires > ?1";
        self.database.read(|sql| {
            sql.row(query, &[&now], |cells| {
                let (words, is_warning, expires) = (cells.get(0)?, cells.get(1)?, cells.get(2)?);
                Ok(SiteNotice { words, is_warning, expires })
            })
        })
    }

    /// One without words takes the notice down.
    pub fn set_site_notice(&self, notice: &SiteNotice) -> Result<()> {
        let (SiteNotice { words, is_warning, expires }, most) = (notice, SiteNotice::MOST_CHARS);
        if words.chars().count() > most || words.contains(char::is_control) {
            return Err(Error::Refused(format!(
                "a notice takes at most {most} printable characters"
            )));
        }
        self.database.write(|sql| {
            sql.execute("DELETE FROM site_notice", &[])?;
            if !words.is_empty() {
                let statement = "INSERT INTO site_notice VALUES (?1, ?2, ?3)";
                sql.execute(statement, &[words, is_warning, expires])?;
            }
            Ok(())
        })
    }
}
