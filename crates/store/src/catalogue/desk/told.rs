//! Deciding to tell somebody something, once.

use jiff::Timestamp;
use jobgauge_model::{State, Text};

use crate::Result;
use crate::catalogue::sql::Sql;
use crate::catalogue::stored::load;
use crate::catalogue::{Audit, Catalogue, Run, audit};

pub(super) const NO_RUN: i64 = 0;
/// The ended runs `r` since `?2` that have a finding, and of which the topic `?1` is untold.
const UNTOLD: &str = "r.is_short IN (0, 1) AND r.ended >= ?2 AND r.gravity > 0 AND r.policy <> 0
    AND r.cluster NOT IN (SELECT name FROM clusters WHERE is_simulated = 1)
    AND NOT EXISTS (SELECT 1 FROM told t WHERE t.run = r.id AND t.topic = ?1)";

/// All of it is written in one transaction, or none.
#[derive(Clone, Copy, Default)]
pub struct Posting<'a> {
    /// If one of these has been told before, nothing is written.
    pub topics: &'a [Topic],
    /// These count as told from now on, whether or not they were.
    pub besides: &'a [Topic],
    pub letter: Option<&'a Letter>,
    pub audit: Option<Audit<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    name: String,
    run: i64,
    job_key: Option<String>,
}

/// A finished message for one user.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Letter {
    /// Unique.
    pub id: String,
    pub channels: Vec<&'static str>,
    pub user: Text,
    pub kind: &'static str,
    pub author: Option<Text>,
    pub subject: String,
    /// In whatever form its sender reads.
    pub body: String,
    /// It is not sent before then, unless [`Catalogue::release`] lets it go.
    pub held_until: Option<Timestamp>,
}

/// A user who has ended runs with findings that no message has named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Untold {
    pub user: Text,
    /// Changes when those runs or their verdicts do.
    pub version: [i64; 3],
}

impl Topic {
    pub fn of_run(run: &Run, name: impl Into<String>) -> Self {
        let id = run.saved.map_or(NO_RUN, |saved| saved.id.0);
        Self { name: name.into(), run: id, job_key: Some(run.record.key()) }
    }

    pub fn general(name: impl Into<String>) -> Self {
        Self { name: name.into(), run: NO_RUN, job_key: None }
    }
}

impl Catalogue {
    /// False if somebody else was quicker with one of its topics, or its letter.
    pub fn post(&self, posting: &Posting, now: Timestamp) -> Result<bool> {
        let id = posting.letter.map(|letter| letter.id.as_str());
        self.database.write(|sql| {
            for topic in posting.topics {
                if is_told(sql, topic)? {
                    return Ok(false);
                }
            }
            if let Some(letter) = posting.letter {
                if sql.exists("SELECT 1 FROM outbox WHERE letter = ?1", &[&letter.id])? {
                    return Ok(false);
                }
                enqueue(sql, letter, now)?;
            }
            for Topic { name, run, job_key } in posting.topics.iter().chain(posting.besides) {
                let insert = "INSERT INTO told VALUES (?1, ?2, ?3, ?4, ?5)
                    ON CONFLICT (run, topic) DO NOTHING";
                sql.execute(insert, &[run, name, job_key, &id, &now])?;
            }
            posting.audit.iter().try_for_each(|entry| audit::write(sql, entry, now))?;
            Ok(true)
        })
    }

    pub fn is_told(&self, topic: &Topic) -> Result<bool> {
        self.database.read(|sql| is_told(sql, topic))
    }

    /// When the letter that told of it was written, and when it was accepted on this channel.
    pub fn delivered(
        &self,
        topic: &Topic,
        channel: &str,
    ) -> Result<Option<(Timestamp, Timestamp)>> {
        const QUERY: &str = "SELECT o.created, o.finished
            FROM told t JOIN outbox o ON o.letter = t.letter
            WHERE t.run = ?1 AND t.topic = ?2 AND o.channel = ?3 AND o.state = 'sent'";
        self.database.read(|sql| {
            sql.row(QUERY, &[&topic.run, &topic.name, &channel], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })
        })
    }

    /// When the user's latest letter of this kind was written.
    pub fn last_letter(&self, user: &str, kind: &str) -> Result<Option<Timestamp>> {
        const QUERY: &str = "SELECT created FROM outbox WHERE user_name = ?1 AND kind = ?2
            ORDER BY created DESC LIMIT 1";
        self.database.read(|sql| sql.value(QUERY, &[&user, &kind]))
    }

    /// Whether this letter told of runs, and all of them have ended since.
    pub fn has_outlived_its_runs(&self, letter: &str) -> Result<bool> {
        const QUERY: &str = "SELECT DISTINCT r.state FROM told t JOIN runs r ON r.id = t.run
            WHERE t.letter = ?1";
        let states: Vec<State> = self.database.read(|sql| sql.values(QUERY, &[&letter]))?;
        Ok(!states.is_empty() && !states.into_iter().any(State::is_active))
    }

    /// By name. Simulated clusters are left out.
    pub fn untold_users(&self, topic: &str, since: Timestamp) -> Result<Vec<Untold>> {
        let query = format!(
            "SELECT user_name, count(*), max(id), CAST(sum(revision) AS BIGINT)
             FROM runs r INDEXED BY runs_by_ended WHERE {UNTOLD} AND user_name IS NOT NULL
             GROUP BY user_name ORDER BY user_name"
        );
        self.database.read(|sql| {
            sql.rows(&query, &[&topic, &since], |cells| {
                let version = [cells.get(1)?, cells.get(2)?, cells.get(3)?];
                Ok(Untold { user: cells.get(0)?, version })
            })
        })
    }

    /// That user's part of them. Of more than `most`, the longest.
    pub fn untold_runs(
        &self,
        topic: &str,
        since: Timestamp,
        user: &str,
        most: usize,
    ) -> Result<Vec<Run>> {
        let query = format!(
            "SELECT id FROM runs r INDEXED BY runs_by_user_name WHERE {UNTOLD} AND user_name = ?3
             ORDER BY coalesce(elapsed, 0) DESC, id LIMIT ?4"
        );
        self.database.read(|sql| load(sql, sql.values(&query, &[&topic, &since, &user, &most])?))
    }

    /// The followed runs of real clusters that run now, and have a GPU or a warning.
    pub fn running_at_risk(&self) -> Result<Vec<Run>> {
        const QUERY: &str = "SELECT id FROM runs INDEXED BY runs_by_state
            WHERE is_short IN (0, 1) AND state = 'running' AND is_imported = 0
              AND (gpus > 0 OR gravity > 1)
              AND cluster NOT IN (SELECT name FROM clusters WHERE is_simulated = 1)
            ORDER BY id";
        self.database.read(|sql| load(sql, sql.values(QUERY, &[])?))
    }
}

fn is_told(sql: &Sql, topic: &Topic) -> Result<bool> {
    sql.exists("SELECT 1 FROM told WHERE run = ?1 AND topic = ?2", &[&topic.run, &topic.name])
}

fn enqueue(sql: &Sql, letter: &Letter, now: Timestamp) -> Result<()> {
    const INSERT: &str = "INSERT INTO outbox (letter, channel, user_name, kind, author, subject,
            body, created, state, attempts, next_try, held_until)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 'waiting', 0, ?8, ?9)";
    let Letter { id, channels, user, kind, author, subject, body, held_until } = letter;
    let held_until = held_until.unwrap_or(Timestamp::UNIX_EPOCH);
    channels.iter().try_for_each(|channel| {
        sql.execute(INSERT, &[id, channel, user, kind, author, subject, body, &now, &held_until])
            .map(drop)
    })
}
