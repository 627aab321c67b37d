//! The messages that wait to be sent, and what became of the others. For staff only.

use jiff::Timestamp;
use jobgauge_model::Text;

use crate::Result;
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::{Cells, Sql};
use crate::catalogue::{Audit, Catalogue, audit};

const COLUMNS: &str = "id, letter, channel, user_name, kind, author, subject, created, state,
    attempts, next_try, address, finished, problem";

/// One letter on one channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    pub id: i64,
    pub letter: String,
    pub channel: Text,
    pub user: Text,
    pub kind: Text,
    pub author: Option<Text>,
    pub subject: String,
    pub created: Timestamp,
    pub state: OutgoingState,
    pub attempts: u32,
    pub next_try: Timestamp,
    /// Where it went.
    pub address: Option<String>,
    pub finished: Option<Timestamp>,
    /// Why the latest attempt failed.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutgoingState {
    Waiting,
    Sent,
    /// Trying again would not help, until somebody has mended something.
    Refused,
}

/// How one try went.
#[derive(Clone, Debug, PartialEq)]
pub enum Attempt {
    Sent,
    /// If its channel is down, the channel's other messages wait as long.
    Failed {
        problem: String,
        next_try: Timestamp,
        is_channel_down: bool,
    },
    Refused {
        problem: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backlog {
    pub waiting: u64,
    pub refused: u64,
    /// When the one that has waited longest was written.
    pub oldest: Option<Timestamp>,
    /// Why the oldest that has been tried still waits.
    pub problem: Option<String>,
}

impl OutgoingState {
    pub const ALL: [Self; 3] = [Self::Waiting, Self::Sent, Self::Refused];

    pub fn id(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Sent => "sent",
            Self::Refused => "refused",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.id() == id)
    }
}

impl Catalogue {
    /// Takes the channel's message that is longest overdue, with its body. No other sender gets it
    /// before `until`, by when this one must have settled it or died.
    pub fn claim(
        &self,
        channel: &str,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<(Outgoing, String)>> {
        const NEXT: &str = "SELECT id FROM outbox
            WHERE state = 'waiting' AND channel = ?1 AND next_try <= ?2 AND held_until <= ?2
            ORDER BY next_try, id LIMIT 1";
        // Nearly always there is none, and then no need to wait for a writer.
        if !self.database.read(|sql| sql.exists(NEXT, &[&channel, &now]))? {
            return Ok(None);
        }
        self.database.write(|sql| {
            let Some(id) = sql.value(NEXT, &[&channel, &now])? else { return Ok(None) };
            let hold = "UPDATE outbox SET held_until = ?2, attempts = attempts + 1 WHERE id = ?1";
            sql.execute(hold, &[&id, &until])?;
            with_body(sql, id)
        })
    }

    pub fn settle(
        &self,
        id: i64,
        address: Option<&str>,
        attempt: &Attempt,
        now: Timestamp,
    ) -> Result<()> {
        const UPDATE: &str = "UPDATE outbox
            SET state = ?2, address = ?3, problem = ?4, next_try = ?5, finished = ?6, held_until = 0
            WHERE id = ?1 AND state = 'waiting'";
        const POSTPONE: &str = "UPDATE outbox SET next_try = ?2
            WHERE state = 'waiting' AND next_try < ?2
              AND channel = (SELECT o.channel FROM outbox o WHERE o.id = ?1)";
        let (state, problem, next_try) = match attempt {
            Attempt::Sent => (OutgoingState::Sent, None, now),
            Attempt::Failed { problem, next_try, .. } => {
                (OutgoingState::Waiting, Some(problem), *next_try)
            }
            Attempt::Refused { problem } => (OutgoingState::Refused, Some(problem), now),
        };
        let finished = (state != OutgoingState::Waiting).then_some(now);
        self.database.write(|sql| {
            if let Attempt::Failed { is_channel_down: true, .. } = attempt {
                sql.execute(POSTPONE, &[&id, &next_try])?;
            }
            sql.execute(UPDATE, &[&id, &state.id(), &address, &problem, &next_try, &finished])
                .map(drop)
        })
    }

    /// Ends the hold on a letter: it goes out, or is dropped as if it had never been written.
    pub fn release(&self, letter: &str, is_true: bool, why: &Audit, now: Timestamp) -> Result<()> {
        let change =
            if is_true { "UPDATE outbox SET held_until = 0" } else { "DELETE FROM outbox" };
        self.database.write(|sql| {
            sql.execute(&format!("{change} WHERE letter = ?1 AND attempts = 0"), &[&letter])?;
            audit::write(sql, why, now)
        })
    }

    /// Ends the back-off of all that wait.
    pub fn hurry_outbox(&self, now: Timestamp) -> Result<()> {
        const LATER: &str = "state = 'waiting' AND next_try > ?1";
        let (any, hurry) = (
            format!("SELECT 1 FROM outbox WHERE {LATER}"),
            format!("UPDATE outbox SET next_try = ?1 WHERE {LATER}"),
        );
        if self.database.read(|sql| sql.exists(&any, &[&now]))? {
            self.database.write(|sql| sql.execute(&hurry, &[&now]))?;
        }
        Ok(())
    }

    /// Makes one that waits or was refused due now.
    pub fn try_again(&self, id: i64, who: &Audit, now: Timestamp) -> Result<()> {
        const UPDATE: &str = "UPDATE outbox SET state = 'waiting', next_try = ?2, finished = NULL
            WHERE id = ?1 AND state <> 'sent'";
        self.database.write(|sql| match sql.execute(UPDATE, &[&id, &now])? {
            0 => Ok(()),
            _ => audit::write(sql, who, now),
        })
    }

    /// The newest first, from the one before the id `before`.
    pub fn outbox(
        &self,
        user: Option<&str>,
        state: Option<OutgoingState>,
        before: Option<i64>,
        most: usize,
    ) -> Result<Vec<Outgoing>> {
        let mut arguments = Arguments::default();
        let mut tests = format!("id < {}", arguments.add(before.unwrap_or(i64::MAX)));
        for (column, value) in [("user_name", user), ("state", state.map(OutgoingState::id))] {
            tests.extend(value.map(|value| format!(" AND {column} = {}", arguments.add(value))));
        }
        let most = arguments.add(most);
        let query =
            format!("SELECT {COLUMNS} FROM outbox WHERE {tests} ORDER BY id DESC LIMIT {most}");
        self.database.read(|sql| sql.rows(&query, &arguments.params(), outgoing))
    }

    /// With its body.
    pub fn outgoing(&self, id: i64) -> Result<Option<(Outgoing, String)>> {
        self.database.read(|sql| with_body(sql, id))
    }

    /// The keys of the runs that were first told of in this letter.
    pub fn jobs_in(&self, letter: &str, most: usize) -> Result<Vec<String>> {
        const QUERY: &str = "SELECT DISTINCT job_key FROM told
            WHERE letter = ?1 AND job_key IS NOT NULL ORDER BY job_key LIMIT ?2";
        self.database.read(|sql| sql.values(QUERY, &[&letter, &most]))
    }

    pub fn backlog(&self) -> Result<Backlog> {
        const COUNT: &str = "SELECT count(*) FROM outbox WHERE state = ?1";
        const OLDEST: &str = "SELECT min(created) FROM outbox WHERE state = 'waiting'";
        const PROBLEM: &str = "SELECT problem FROM outbox
            WHERE state = 'waiting' AND problem IS NOT NULL ORDER BY id LIMIT 1";
        self.database.read(|sql| {
            let count = |state: OutgoingState| sql.value::<u64>(COUNT, &[&state.id()]);
            Ok(Backlog {
                waiting: count(OutgoingState::Waiting)?.unwrap_or(0),
                refused: count(OutgoingState::Refused)?.unwrap_or(0),
                oldest: sql.value::<Option<Timestamp>>(OLDEST, &[])?.flatten(),
                problem: sql.value(PROBLEM, &[])?,
            })
        })
    }

    /// Removes the messages that were settled before then, and what was told of runs that are gone.
    pub fn expire_outbox(&self, before: Timestamp) -> Result<()> {
        const SETTLED: &str = "DELETE FROM outbox WHERE state <> 'waiting' AND finished < ?1";
        const ORPHANS: &str = "DELETE FROM told
            WHERE run > 0 AND at < ?1 AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.id = told.run)";
        self.database.write(|sql| {
            [SETTLED, ORPHANS].iter().try_for_each(|rows| sql.execute(rows, &[&before]).map(drop))
        })
    }
}

fn with_body(sql: &Sql, id: i64) -> Result<Option<(Outgoing, String)>> {
    let query = format!("SELECT {COLUMNS}, body FROM outbox WHERE id = ?1");
    sql.row(&query, &[&id], |cells| Ok((outgoing(cells)?, cells.get(14)?)))
}

fn outgoing(cells: &Cells) -> Result<Outgoing> {
    Ok(Outgoing {
        id: cells.get(0)?,
        letter: cells.get(1)?,
        channel: cells.get(2)?,
        user: cells.get(3)?,
        kind: cells.get(4)?,
        author: cells.get(5)?,
        subject: cells.get(6)?,
        created: cells.get(7)?,
        state: OutgoingState::from_id(&cells.get::<Text>(8)?).unwrap_or(OutgoingState::Refused),
        attempts: cells.get(9)?,
        next_try: cells.get(10)?,
        address: cells.get(11)?,
        finished: cells.get(12)?,
        problem: cells.get(13)?,
    })
}
