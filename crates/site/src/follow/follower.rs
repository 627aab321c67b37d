//! One cluster's polls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Reading, Scheduler, Text, Update};
use jobgauge_schedulers::{AskError, Host, Watch, batch_system};

use super::DEFAULT_CLUSTER;
use super::scripts::Scripts;
use crate::FollowConfig;

/// Where a cluster's history begins when it is first followed.
pub const LOOK_BACK: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Follower {
    pub scheduler: Scheduler,
    pub table: FollowConfig,
    pub host: Host,
    /// `None` until the scheduler has told it.
    pub cluster: Option<Text>,
    /// How often it is asked about people, if at all.
    pub roster_interval: Option<Duration>,
    watch: Box<dyn Watch>,
    scripts: Option<Scripts>,
    guess: Option<Guess>,
    has_answered: bool,
    /// Until the cluster is known, a problem stands under the scheduler's name. An earlier process
    /// may have left one there too.
    may_have_placeholder: bool,
    /// The last that we gave out.
    cursor: Option<Timestamp>,
    is_behind: bool,
    /// When the queue was last asked for, and what went wrong.
    last_look: Option<(Timestamp, Option<String>)>,
    logged: Logged,
}

/// Nobody said that this scheduler is the site's; its commands are merely there.
struct Guess {
    is_sole: bool,
    has_any_answered: Arc<AtomicBool>,
}

/// What lasts is logged only when it changes.
#[derive(Default)]
struct Logged {
    problem: Option<String>,
    shortfall: Option<String>,
    /// By [`Answer`].
    skipped: [Option<String>; 2],
}

#[derive(Clone, Copy)]
enum Answer {
    Queue,
    Accounting,
}

impl Follower {
    pub(super) fn new(scheduler: Scheduler, config: &FollowConfig, host: Host) -> Self {
        Self {
            scheduler,
            table: config.clone(),
            host,
            cluster: config.cluster.clone(),
            roster_interval: None,
            watch: batch_system(scheduler).watch(),
            scripts: config.scripts.then(Scripts::default),
            guess: None,
            has_answered: false,
            may_have_placeholder: true,
            cursor: None,
            is_behind: false,
            last_look: None,
            logged: Logged::default(),
        }
    }

    pub(super) fn guessed(self, is_sole: bool, has_any_answered: Arc<AtomicBool>) -> Self {
        Self { guess: Some(Guess { is_sole, has_any_answered }), ..self }
    }

    pub fn is_guess(&self) -> bool {
        self.guess.is_some()
    }

    /// One that the configuration names always is, so that missing commands show as a problem.
    pub fn is_installed(&self) -> bool {
        !self.is_guess() || batch_system(self.scheduler).is_installed(&self.host)
    }

    /// False for a guess whose commands belong to no cluster.
    pub fn is_set_up(&mut self) -> bool {
        !self.is_guess() || !self.learn_name().is_err_and(|error| error.is_not_set_up())
    }

    /// Its cluster's name or, until that is known, its scheduler's.
    pub fn label(&self) -> &str {
        self.cluster.as_deref().unwrap_or(self.scheduler.id())
    }

    /// The same on every server with this configuration, before and after the name is known.
    pub fn subject(&self) -> &str {
        self.table.cluster.as_deref().unwrap_or(self.scheduler.id())
    }

    /// Its cluster's name, once the scheduler has answered.
    pub(super) fn answering(&self) -> Option<&str> {
        self.cluster.as_deref().filter(|_| self.has_answered)
    }

    /// There are more ended runs to fetch, so the next poll should come soon.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Makes the cluster known ahead of the first poll, which can take long, so that its agents
    /// find it.
    pub fn greeting(&mut self, now: Timestamp) -> Option<Update> {
        self.host.now = now;
        let is_sure = self.is_sure() && self.learn_name().is_ok();
        is_sure.then(|| Update { scheduler: Some(self.scheduler), ..self.blank(self.label()) })
    }

    /// Never fails: trouble is the update's `problem`. Mostly there is one update; there is none
    /// for a guess that is wrong, and an empty one takes back an earlier problem.
    pub fn poll(
        &mut self,
        cursor_of: impl FnOnce(&str) -> Result<Option<Timestamp>, String>,
        now: Timestamp,
    ) -> Vec<Update> {
        self.host.now = now;
        let mut update = self.blank(self.scheduler.id());
        // While catching up, the queue is asked no more often than usual.
        let is_recent = |(at, _): &&(Timestamp, _)| {
            now.duration_since(*at).unsigned_abs() < self.table.interval
        };
        let mut is_set_up = true;
        match self.last_look.as_ref().filter(is_recent).filter(|_| self.is_behind) {
            Some((_, problem)) => update.problem = problem.clone(),
            None => {
                // The queue comes first: a job that ends meanwhile is then in both, not in neither.
                let failure = self.look_at_queue(&mut update).err();
                is_set_up = !failure.as_ref().is_some_and(AskError::is_not_set_up);
                update.problem = failure.map(|error| error.to_string());
                self.last_look = Some((now, update.problem.clone()));
            }
        }
        if self.is_wrong_guess(is_set_up) {
            if self.may_have_placeholder {
                let (scheduler, cause) = (self.scheduler.id(), update.problem);
                tracing::info!(scheduler, cause, "not followed until it answers");
            }
            return Vec::from_iter(self.withdraw_placeholder());
        }
        let Some(cluster) = self.cluster.clone().filter(|_| self.is_sure()) else {
            self.may_have_placeholder = true;
            self.log_problem(&update);
            return vec![update];
        };
        (update.cluster, update.scheduler) = (cluster, Some(self.scheduler));
        self.add_ended(cursor_of(&update.cluster), &mut update);
        if let Some(scripts) = &mut self.scripts {
            scripts.add_to(&mut update, self.watch.as_mut(), &self.host);
        }
        self.log_problem(&update);
        self.withdraw_placeholder().into_iter().chain([update]).collect()
    }

    fn withdraw_placeholder(&mut self) -> Option<Update> {
        std::mem::take(&mut self.may_have_placeholder).then(|| self.blank(self.scheduler.id()))
    }

    fn blank(&self, cluster: &str) -> Update {
        Update { cluster: cluster.into(), at: self.host.now, ..Update::default() }
    }

    fn is_sure(&self) -> bool {
        self.has_answered || self.guess.as_ref().is_none_or(|guess| guess.is_sole)
    }

    /// Many hosts have the commands of a scheduler that the site does not run.
    fn is_wrong_guess(&self, is_set_up: bool) -> bool {
        let is_beaten =
            |guess: &Guess| !is_set_up || guess.has_any_answered.load(Ordering::Relaxed);
        !self.has_answered && self.guess.as_ref().is_some_and(is_beaten)
    }

    fn learn_name(&mut self) -> Result<(), AskError> {
        if self.cluster.is_none() {
            let told = self.watch.cluster_name(&self.host)?;
            let fit = told.and_then(|name| FollowConfig::checked_cluster(&name).ok());
            self.cluster = Some(fit.unwrap_or(DEFAULT_CLUSTER.into()));
        }
        Ok(())
    }

    fn look_at_queue(&mut self, update: &mut Update) -> Result<(), AskError> {
        let queue = self.watch.queue(&self.host);
        // Asked after the queue, so that a scheduler that has just come up is not left nameless.
        let named = self.learn_name();
        let queue = queue?;
        if let Err(error) = named {
            let AskError::Refused { .. } = error else { return Err(error) };
            self.cluster = Some(DEFAULT_CLUSTER.into());
        }
        if !std::mem::replace(&mut self.has_answered, true) {
            tracing::info!(cluster = self.label(), scheduler = self.scheduler.id(), "following");
        }
        if let Some(guess) = &self.guess {
            guess.has_any_answered.store(true, Ordering::Relaxed);
        }
        self.add_jobs(queue, Answer::Queue, update);
        update.has_whole_queue = true;
        update.nodes = Some(self.watch.nodes(&self.host)?);
        Ok(())
    }

    fn add_ended(&mut self, stored: Result<Option<Timestamp>, String>, update: &mut Update) {
        self.is_behind = false;
        // A sink that cannot be asked will not take this update either, and that is logged.
        let Ok(stored) = stored else { return };
        if stored < self.cursor {
            // Its data was lost or restored, so what we remember having sent is no longer there.
            self.watch = batch_system(self.scheduler).watch();
            self.scripts = self.scripts.take().map(|_| Scripts::default());
        }
        let now = self.host.now;
        let cursor =
            stored.unwrap_or_else(|| now.saturating_sub(LOOK_BACK).unwrap_or(now)).min(now);
        self.cursor = stored;
        match self.watch.ended(cursor, &self.host) {
            Ok(mut ended) => {
                if update.has_whole_queue {
                    ended.reading.runs.retain(|run| !run.job.state.is_active());
                }
                self.add_jobs(ended.reading, Answer::Accounting, update);
                // Whole seconds are what every sink gives back unchanged.
                let whole = |at: Timestamp| Timestamp::from_second(at.as_second()).ok();
                update.cursor = ended.cursor.and_then(whole);
                (self.cursor, self.is_behind) = (stored.max(update.cursor), ended.has_more);
                let what = ended.shortfall.as_ref().map(|shortfall| shortfall.what.clone());
                if let Some(shortfall) = ended.shortfall.filter(|_| what != self.logged.shortfall) {
                    tracing::warn!(
                        cluster = self.label(),
                        remedy = shortfall.remedy,
                        "{}",
                        shortfall.what
                    );
                }
                self.logged.shortfall = what;
            }
            Err(error) => drop(update.problem.get_or_insert_with(|| error.to_string())),
        }
    }

    fn add_jobs(&mut self, reading: Reading, answer: Answer, update: &mut Update) {
        update.jobs.extend(reading.runs.into_iter().map(|run| run.job));
        let Some(first) = reading.skipped.first() else { return };
        let logged = &mut self.logged.skipped[answer as usize];
        if logged.replace(first.reason.clone()).as_ref() != Some(&first.reason) {
            let (records, from, cause) =
                (reading.skipped.len(), first.source.as_str(), &first.reason);
            tracing::warn!(cluster = self.label(), records, from, cause, "skipped records");
        }
    }

    fn log_problem(&mut self, update: &Update) {
        let cluster = update.cluster.as_str();
        match &update.problem {
            _ if update.problem == self.logged.problem => {}
            Some(cause) => tracing::warn!(cluster, cause, "the scheduler does not answer in full"),
            None => tracing::info!(cluster, "the scheduler answers again"),
        }
        self.logged.problem = update.problem.clone();
    }
}
