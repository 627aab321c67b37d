//! The support desk: decides who is told what, keeps it in the outbox, and sends it.
//!
//! All that it must remember is in the catalogue, so several processes may run it on one folder.

mod by_hand;
mod cancel;
mod digests;
mod effect;
mod gpus;
mod grants;
mod reach;
mod running;
mod send;
mod terms;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Report, Seconds, Text, Verdict};
use jobgauge_notify::{Kind, Message, Notifier, NotifyConfig, SetupError};
use jobgauge_store::{Catalogue, Error, Letter, Run};

pub use self::by_hand::MOST_NOTE_CHARS;
pub use self::cancel::Cancellation;
pub use self::digests::{Digest, Round};
pub use self::effect::{EFFECT_WINDOW, Effect, Outcome};
pub use self::reach::Reach;
pub use self::send::stored_message;
use crate::{Monitor, Result, lock};

/// In the audit log, for what the server does by itself.
const ACTOR: &str = "jobgauge";
/// The kind in the outbox of all that is written while `redirect_to` is set. No user got it.
const TRIAL: &str = "trial";
/// A step rests this many times as long as it worked, so that a large site loses little to it.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(300);
const KEEP_MESSAGES: SignedDuration = SignedDuration::from_hours(180 * 24);

pub struct Desk {
    monitor: Arc<Monitor>,
    pub notifier: Notifier,
    reaches: Vec<Reach>,
    weighed: digests::Weighed,
    /// When each step of [`Self::decide`] is next due.
    turns: Mutex<[Option<Instant>; 4]>,
}

impl Desk {
    /// Links begin with `url`. Only jobs on the schedulers in `reaches` can be cancelled.
    pub fn open(
        monitor: Arc<Monitor>,
        url: Option<&str>,
        reaches: Vec<Reach>,
    ) -> Result<Self, SetupError> {
        let notifier = Notifier::open(&monitor.config.notify, url)?;
        Ok(Self {
            monitor,
            notifier,
            reaches,
            weighed: Default::default(),
            turns: Mutex::default(),
        })
    }

    /// For a server's start. Whoever restarts it may have mended what the outbox waits for.
    pub fn begin(&self, now: Timestamp) -> Result<()> {
        self.note_whether_digests_are_on(now)?;
        self.put_terms_in_force(now)?;
        self.catalogue().hurry_outbox(now)
    }

    /// One round of a server's: writes what is due into the outbox, and cancels what must be.
    pub fn decide(&self) -> Result<()> {
        type Step = fn(&Desk, Timestamp) -> Result<()>;
        let steps: [(Step, Duration); 4] = [
            (Self::watch_running, Duration::ZERO),
            (Self::post_due_digests, Duration::ZERO),
            (Self::alert_leads, Duration::from_secs(5)),
            (Self::tidy, Duration::from_secs(3600)),
        ];
        if !self.config().is_on() {
            return Ok(());
        }
        let mut turns = lock(&self.turns);
        let mut outcome = Ok(());
        for ((step, least_rest), turn) in steps.into_iter().zip(&mut *turns) {
            let began = Instant::now();
            if turn.is_none_or(|due| due <= began) {
                outcome = outcome.and(step(self, Timestamp::now()));
                let rest = (began.elapsed() * REST).min(LONGEST_REST).max(least_rest);
                *turn = Some(Instant::now() + rest);
            }
        }
        outcome
    }

    fn tidy(&self, now: Timestamp) -> Result<()> {
        self.catalogue().expire_outbox(self.monitor.surely_reached(now)? - KEEP_MESSAGES)
    }

    fn config(&self) -> &NotifyConfig {
        &self.monitor.config.notify
    }

    fn catalogue(&self) -> &Catalogue {
        &self.monitor.store.catalogue
    }

    fn is_trial(&self) -> bool {
        self.config().redirect_to.is_some()
    }

    fn kind_in_outbox(&self, kind: Kind) -> &'static str {
        if self.is_trial() { TRIAL } else { kind.id() }
    }

    /// The message for each channel of the outbox.
    fn sealed(&self, message: &Message, author: Option<&Text>) -> Result<Letter> {
        Ok(Letter {
            id: message.id.clone(),
            channels: self.config().channels().into_iter().map(|channel| channel.id()).collect(),
            user: message.user.as_str().into(),
            kind: self.kind_in_outbox(message.kind),
            author: author.cloned(),
            subject: message.subject.clone(),
            body: serde_json::to_string(message)
                .map_err(|error| Error::Refused(error.to_string()))?,
            held_until: None,
        })
    }
}

/// Without the findings that staff have dismissed.
fn report_of(run: &Run) -> Report<'_> {
    let mut verdict: Verdict = run.verdict.clone();
    verdict.findings.retain(|finding| !run.is_dismissed(finding.rule));
    Report { evidence: &run.evidence, verdict }
}

fn span(time: Seconds) -> SignedDuration {
    SignedDuration::from_secs_f64(time.0.clamp(0.0, 3650.0 * Seconds::DAY.0))
}
