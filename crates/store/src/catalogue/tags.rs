//! The tags that people put on runs.

use super::sql::Sql;
use super::stored::Stored;
use super::{Catalogue, RunId, marks};
use crate::{Error, Result};

const MOST_CHARACTERS: usize = 64;
const MOST_TAGS: usize = 20;

impl Catalogue {
    /// Adds or removes a tag. Doing either twice is harmless.
    pub fn tag(&self, run: RunId, tag: &str, is_set: bool) -> Result<()> {
        self.database.write(|sql| change(sql, run, tag, is_set))
    }
}

/// A refusal comes before anything is written.
pub(super) fn change(sql: &Sql, run: RunId, tag: &str, is_set: bool) -> Result<()> {
    if is_set && !is_fit(tag) {
        return Err(Error::Refused(format!(
            "a tag has 1 to {MOST_CHARACTERS} characters, no comma or control character, \
             and no space at either end"
        )));
    }
    let gone = || Error::Refused("that job is no longer kept".into());
    let Stored { marks: old, columns, .. } = Stored::find(sql, run)?.ok_or_else(gone)?;
    let mut new = old.clone();
    let is_news = if is_set { new.tags.insert(tag.into()) } else { new.tags.remove(tag) };
    if !is_news {
        return Ok(());
    }
    if new.tags.len() > MOST_TAGS {
        return Err(Error::Refused(format!("a job has {MOST_TAGS} tags at most")));
    }
    sql.execute("UPDATE bodies SET marks = ?2 WHERE id = ?1", &[&run.0, &new.to_json()])?;
    marks::rewrite(sql, run, Some((&old, &columns)), Some((&new, &columns)))
}

/// Fit for a filter's list, and for the last part of a URL's path.
fn is_fit(tag: &str) -> bool {
    (1..=MOST_CHARACTERS).contains(&tag.chars().count())
        && !tag.contains(|c: char| c == ',' || c.is_control())
        && !matches!(tag, "." | "..")
        && tag.trim() == tag
}
