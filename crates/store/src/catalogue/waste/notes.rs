//! What staff write down for each other about a job, a user or a project.

use jiff::Timestamp;
use jobgauge_model::{Text, text};

use crate::catalogue::sql::Sql;
use crate::catalogue::{Catalogue, RunId};
use crate::{Error, Result};

pub const MOST_NOTE_CHARACTERS: usize = 2000;
const MOST_NOTES: usize = 500;
const MOST_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoteOn {
    Run(RunId),
    User(Text),
    Project(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub id: i64,
    pub author: Text,
    pub words: String,
    pub at: Timestamp,
}

impl NoteOn {
    fn columns(&self) -> (&'static str, Text) {
        match self {
            Self::Run(run) => ("job", text!("{}", run.0)),
            Self::User(name) => ("user", name.clone()),
            Self::Project(name) => ("project", name.clone()),
        }
    }
}

impl Catalogue {
    pub fn add_note(
        &self,
        topic: &NoteOn,
        author: &str,
        words: &str,
        now: Timestamp,
    ) -> Result<()> {
        let ((about, subject), words) = (topic.columns(), checked("a note", words)?);
        if subject.len() > MOST_NAME_BYTES {
            return Err(Error::Refused(format!("a name has {MOST_NAME_BYTES} bytes at most")));
        }
        self.database.write(|sql| {
            let count = "SELECT count(*) FROM notes WHERE about = ?1 AND subject = ?2";
            if sql.value::<usize>(count, &[&about, &subject])?.unwrap_or(0) >= MOST_NOTES {
                return Err(Error::Refused(format!("a {about} has {MOST_NOTES} notes at most")));
            }
            let insert = "INSERT INTO notes (about, subject, author, words, at)
                VALUES (?1, ?2, ?3, ?4, ?5)";
            sql.execute(insert, &[&about, &subject, &author, &words, &now]).map(drop)
        })
    }

    /// Doing it twice is harmless.
    pub fn remove_note(&self, topic: &NoteOn, id: i64) -> Result<()> {
        let (about, subject) = topic.columns();
        let delete = "DELETE FROM notes WHERE about = ?1 AND subject = ?2 AND id = ?3";
        self.database.write(|sql| sql.execute(delete, &[&about, &subject, &id])).map(drop)
    }

    /// The latest first. They are for staff alone, who see everything.
    pub fn notes(&self, topic: &NoteOn) -> Result<Vec<Note>> {
        let (about, subject) = topic.columns();
        let query = "SELECT id, author, words, at FROM notes WHERE about = ?1 AND subject = ?2
            ORDER BY id DESC";
        self.database.read(|sql| {
            sql.rows(query, &[&about, &subject], |cells| {
                let (id, author) = (cells.get(0)?, cells.get(1)?);
                Ok(Note { id, author, words: cells.get(2)?, at: cells.get(3)? })
            })
        })
    }
}

pub fn forget(sql: &Sql, run: RunId) -> Result<()> {
    let (about, subject) = NoteOn::Run(run).columns();
    sql.execute("DELETE FROM notes WHERE about = ?1 AND subject = ?2", &[&about, &subject])?;
    Ok(())
}

/// Without the space around them, and with a browser's line ends made plain.
pub(super) fn checked(what: &str, words: &str) -> Result<String> {
    let words = words.trim().replace("\r\n", "\n");
    let is_odd = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if !(1..=MOST_NOTE_CHARACTERS).contains(&words.chars().count()) || words.contains(is_odd) {
        return Err(Error::Refused(format!(
            "{what} has 1 to {MOST_NOTE_CHARACTERS} characters, and no control character"
        )));
    }
    Ok(words)
}
