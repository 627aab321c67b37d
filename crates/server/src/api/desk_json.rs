//! The desk's answers as JSON.

use jobgauge_monitor::desk::{self, EFFECT_WINDOW};
use jobgauge_store::{AuditEntry, Backlog, Habits, Outgoing, OutgoingState};
use serde::Serialize;
use utoipa::ToSchema;

const SCHEMA: u32 = 1;

#[derive(Serialize, ToSchema)]
pub struct Outbox {
    schema: u32,
    /// In the whole outbox, whatever the filters.
    waiting: u64,
    refused: u64,
    messages: Vec<Message>,
    next: Option<i64>,
}

/// A message on one channel. Times are RFC 3339.
#[derive(Serialize, ToSchema)]
pub struct Message {
    id: i64,
    /// The same on each channel and in each attempt.
    message_id: String,
    /// `mail` or `webhook`.
    channel: String,
    user: String,
    address: Option<String>,
    /// `digest`, `job` (from a job's page), `warning`, `cancelled`, `grant` or `trial`.
    kind: String,
    /// Who sent it by hand.
    author: Option<String>,
    subject: String,
    /// `waiting`, `sent` or `refused`.
    state: &'static str,
    attempts: u32,
    created: String,
    next_try: Option<String>,
    finished: Option<String>,
    problem: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct MessageInFull {
    schema: u32,
    message: Message,
    text: Option<String>,
    html: Option<String>,
    /// The keys of up to 1,000 runs.
    jobs: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct EffectList {
    schema: u32,
    /// The length of each side.
    window_s: i64,
    users: Vec<Effect>,
}

#[derive(Serialize, ToSchema)]
struct Effect {
    user: String,
    /// When the latest of their mails was sent.
    notified: String,
    mails: u64,
    before: EffectSide,
    after: EffectSide,
    /// Whether the window after it is over.
    is_final: bool,
    /// `better`, `unchanged`, `mixed`, `worse` or `too-little`.
    outcome: &'static str,
}

#[derive(Serialize, ToSchema)]
struct EffectSide {
    jobs: u64,
    core_hours: f64,
    gpu_hours: f64,
    /// This and the next two are fractions of what was allocated.
    cores_wasted: Option<f64>,
    gpus_idle: Option<f64>,
    memory_unused: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct AuditLog {
    schema: u32,
    entries: Vec<AuditRow>,
    next: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct AuditRow {
    id: i64,
    at: String,
    actor: String,
    action: String,
    subject: String,
    detail: String,
}

impl Outbox {
    pub fn new(backlog: &Backlog, rows: Vec<Outgoing>, next: Option<i64>) -> Self {
        let messages = rows.into_iter().map(Message::from).collect();
        Self { schema: SCHEMA, waiting: backlog.waiting, refused: backlog.refused, messages, next }
    }
}

impl From<Outgoing> for Message {
    fn from(row: Outgoing) -> Self {
        Self {
            id: row.id,
            message_id: row.letter,
            channel: row.channel.into(),
            user: row.user.into(),
            address: row.address,
            kind: row.kind.into(),
            author: row.author.map(Into::into),
            subject: row.subject,
            state: row.state.id(),
            attempts: row.attempts,
            created: row.created.to_string(),
            next_try: (row.state == OutgoingState::Waiting).then(|| row.next_try.to_string()),
            finished: row.finished.map(|at| at.to_string()),
            problem: row.problem,
        }
    }
}

impl MessageInFull {
    pub fn new(
        row: Outgoing,
        written: Option<jobgauge_notify::Message>,
        jobs: Vec<String>,
    ) -> Self {
        let (text, html) = written.map(|written| (written.text, written.html)).unzip();
        Self { schema: SCHEMA, message: row.into(), text, html: html.flatten(), jobs }
    }
}

impl EffectList {
    pub fn new(effects: &[desk::Effect]) -> Self {
        let side = |habits: &Habits| {
            let Habits { jobs, core_hours, gpu_hours, cores_wasted, gpus_idle, memory_unused } =
                *habits;
            EffectSide { jobs, core_hours, gpu_hours, cores_wasted, gpus_idle, memory_unused }
        };
        let users = effects.iter().map(|effect| Effect {
            user: effect.notified.user.to_string(),
            notified: effect.notified.at.to_string(),
            mails: effect.notified.letters,
            before: side(&effect.before),
            after: side(&effect.after),
            is_final: effect.is_final,
            outcome: effect.outcome().id(),
        });
        Self { schema: SCHEMA, window_s: EFFECT_WINDOW.as_secs(), users: users.collect() }
    }
}

impl AuditLog {
    pub fn new(rows: Vec<AuditEntry>, next: Option<i64>) -> Self {
        let row = |AuditEntry { id, at, actor, action, subject, detail }| AuditRow {
            id,
            at: at.to_string(),
            actor,
            action,
            subject,
            detail,
        };
        Self { schema: SCHEMA, entries: rows.into_iter().map(row).collect(), next }
    }
}
