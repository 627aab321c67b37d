//! One digest for each user whose ended runs a policy concerns.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jobgauge_model::{Seconds, Text};
use jobgauge_notify::{Kind, Message};
use jobgauge_store::{Posting, Topic, Untold};

use super::{Desk, report_of, span};
use crate::{Result, lock};

const SETTING: &str = "digests";
const ON: &str = "on";
/// Of a run that a digest, or a mail from staff, has told of.
pub(super) const TOPIC: &str = "verdict";
/// The rest wait for the next digest.
const MOST_RUNS: usize = 20_000;

/// For each user, the state of their runs and cool-downs that last made no digest. It only saves
/// reading the same runs again.
pub(super) type Weighed = Mutex<HashMap<Text, ([i64; 3], usize)>>;

/// One that is due, and not yet in the outbox.
pub struct Digest {
    pub message: Message,
    topics: Vec<Topic>,
    first_end: Option<Timestamp>,
}

/// Which digests to write.
#[derive(Default)]
pub struct Round<'a> {
    /// Runs that ended before this are left out, even within the look-back.
    pub floor: Timestamp,
    /// In place of the look-back.
    pub since: Option<Timestamp>,
    /// Empty for all.
    pub users: &'a [String],
    /// As if nobody had been told anything yet.
    pub is_preview: bool,
}

impl Desk {
    pub fn due_digests(&self, round: &Round, now: Timestamp) -> Result<Vec<Digest>> {
        let (config, catalogue) = (self.config(), self.catalogue());
        let mut weighed = lock(&self.weighed);
        let mut digests = Vec::new();
        let topic = if round.is_preview { "" } else { TOPIC };
        let bounded = |usual| round.since.unwrap_or(usual).max(round.floor);
        let mut users = catalogue.untold_users(topic, bounded(config.horizon(now)))?;
        users.retain(|one| {
            round.users.is_empty() || round.users.iter().any(|user| one.user == user)
        });
        for Untold { user, version } in users {
            let last = catalogue.last_letter(&user, self.kind_in_outbox(Kind::Digest))?;
            let last = last.filter(|_| !round.is_preview);
            let quiet_for = last.map(|last| Seconds::between(last, now).unwrap_or_default());
            let state = (version, config.policies_due(quiet_for));
            if state.1 == 0 || weighed.get(&user) == Some(&state) {
                continue;
            }
            let since = bounded(config.since(now, last));
            let runs = catalogue.untold_runs(topic, since, &user, MOST_RUNS)?;
            let reports: Vec<_> = runs.iter().map(report_of).collect();
            let Some(letter) = self.notifier.digest(&user, &reports, last, now) else {
                weighed.insert(user, state);
                continue;
            };
            let keys: HashSet<_> = letter.keys.iter().collect();
            let told = || runs.iter().filter(|run| keys.contains(&run.evidence.job.key()));
            let address = catalogue.address_of(&user)?;
            digests.push(Digest {
                message: Message { address, ..self.notifier.write(&letter, now) },
                topics: told().map(|run| Topic::of_run(run, TOPIC)).collect(),
                first_end: told().filter_map(|run| run.evidence.job.end).min(),
            });
        }
        Ok(digests)
    }

    /// False if another process has told of one of its runs meanwhile.
    pub fn post_digest(&self, digest: &Digest, now: Timestamp) -> Result<bool> {
        let (topics, letter) = (&digest.topics[..], self.sealed(&digest.message, None)?);
        self.catalogue().post(&Posting { topics, letter: Some(&letter), ..Posting::default() }, now)
    }

    /// Jobs that have ended by now are not mailed unasked if this turns digests on.
    pub(super) fn note_whether_digests_are_on(&self, now: Timestamp) -> Result<()> {
        self.catalogue().note_setting(SETTING, self.has_digests().then_some(ON), now)
    }

    fn has_digests(&self) -> bool {
        self.config().is_on() && self.config().has_policies()
    }

    pub(super) fn post_due_digests(&self, now: Timestamp) -> Result<()> {
        if !self.has_digests() || !self.config().is_digest_day(now, &self.monitor.config.zone) {
            return Ok(());
        }
        // The start may have met a full disk.
        self.note_whether_digests_are_on(now)?;
        let turned_on = self.catalogue().setting_since(SETTING, ON)?.unwrap_or(now);
        // Schedulers cut times to whole seconds.
        let floor = Timestamp::from_second(turned_on.as_second()).unwrap_or(turned_on);
        let ripe = Some(now - span(self.config().gather()));
        let digests = self.due_digests(&Round { floor, ..Round::default() }, now)?;
        let mut digests = digests.iter().filter(|digest| digest.first_end <= ripe);
        digests.try_for_each(|digest| self.post_digest(digest, now).map(drop))
    }
}
