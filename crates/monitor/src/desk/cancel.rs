//! Cancels a job whose GPUs stay idle after its owner was warned. Any doubt spares it.

use jiff::Timestamp;
use jobgauge_model::{Report, Seconds, State, Verdict};
use jobgauge_notify::{CancelMode, Channel, IDLE_GPU, Kind};
use jobgauge_store::{Audit, Letter, Posting, Run, Topic};

use super::gpus::{Doubt, GpuUse};
use super::reach::{Reach, alone};
use super::running::{all_idle, topic};
use super::{ACTOR, Desk, span};
use crate::Result;

/// What a warning is given under. It counts for no other terms, so a dry run's warning or a longer
/// grace is never followed by a cancellation that it did not announce.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub is_dry_run: bool,
    pub grace: Seconds,
    idle_for: Seconds,
}

impl Terms {
    pub fn topic(&self, run: &Run) -> Topic {
        self.step(run, "warned")
    }

    fn step(&self, run: &Run, step: &str) -> Topic {
        let mode = if self.is_dry_run { "dry-run" } else { "cancel" };
        topic(run, &format!("{mode}/{}/{}/{step}", self.idle_for.0, self.grace.0))
    }
}

impl Desk {
    /// `None` if this run is not one to cancel.
    pub(super) fn terms_for(&self, run: &Run) -> Option<Terms> {
        let (job, config) = (&run.record, self.config());
        let (running, cancel) = (config.running.as_ref()?, config.cancel.as_ref()?.get_ref());
        // It is not its owner's fault that a job did nothing while it was suspended.
        let has_run_on =
            job.state == State::Running && job.suspended.is_none_or(|time| time.0 == 0.0);
        if !(has_run_on && cancel.covers(job, &run.tags)) {
            return None;
        }
        alone(job, job.scheduler?).and(self.reach_of(run))?;
        let is_dry_run = cancel.mode != CancelMode::On || self.is_trial();
        Some(Terms { is_dry_run, grace: cancel.grace(), idle_for: running.idle_for() })
    }

    /// For a run whose owner has been warned under these terms.
    pub(super) fn follow_up(&self, run: &Run, terms: &Terms) -> Result<()> {
        let catalogue = self.catalogue();
        let Some((written, delivered)) =
            catalogue.delivered(&terms.topic(run), Channel::Mail.id())?
        else {
            return Ok(());
        };
        let (idle_since, deadline) =
            (written - span(terms.idle_for), delivered + span(terms.grace));
        if Timestamp::now() < deadline || catalogue.is_told(&terms.step(run, "decided"))? {
            return Ok(());
        }
        let Some(reach) = self.reach_of(run) else { return Ok(()) };
        if !self.has_stayed_idle(run, terms, idle_since)? {
            return Ok(());
        }
        let command = match reach.cancellation(&run.record) {
            Ok(command) => command,
            Err(cause) => {
                return self.log_once(
                    run,
                    &terms.step(run, "unconfirmed"),
                    "cancel-postponed",
                    &cause,
                );
            }
        };
        // The scheduler may have taken its time, and staff may have stepped in meanwhile.
        let latest = run.saved.map(|saved| catalogue.run(saved.id)).transpose()?.flatten();
        let is_same =
            |it: &Run| it.record.start == run.record.start && self.terms_for(it).is_some();
        let is_as_it_was =
            latest.as_ref().is_some_and(is_same) && !catalogue.is_set_aside(run, IDLE_GPU)?;
        if !(is_as_it_was && self.has_stayed_idle(run, terms, idle_since)?) {
            return Ok(());
        }

        let (now, user) = (Timestamp::now(), run.record.user.as_deref().unwrap_or_default());
        let grounds = format!(
            "{command}: the GPUs have been idle since {idle_since:.0}, and {user} was warned at {delivered:.0}"
        );
        let decided = terms.step(run, "decided");
        if terms.is_dry_run {
            return self.log_once(run, &decided, "cancel-dry-run", &grounds);
        }
        let letter = self.farewell(run, idle_since, now)?;
        let subject = &run.record.key();
        let entry = Audit { actor: ACTOR, action: "cancel-ordered", subject, detail: &grounds };
        let order =
            Posting { topics: &[decided], besides: &[], letter: Some(&letter), audit: Some(entry) };
        if !catalogue.post(&order, now)? {
            return Ok(());
        }
        let failure = reach.run(&command).err();
        tracing::warn!(
            job = subject,
            user,
            failure,
            "ordered a job with idle GPUs to be cancelled"
        );
        let action = if failure.is_some() { "cancel-failed" } else { "job-cancelled" };
        let outcome = Audit { action, detail: failure.as_deref().unwrap_or_default(), ..entry };
        catalogue.release(&letter.id, failure.is_none(), &outcome, Timestamp::now())
    }

    /// Work or a gap spares it for good. Data that is only late may still come.
    fn has_stayed_idle(&self, run: &Run, terms: &Terms, since: Timestamp) -> Result<bool> {
        let (step, action, cause) = match self.monitor.gpu_use(run, since, Timestamp::now())? {
            GpuUse::Idle => return Ok(true),
            GpuUse::Worked => ("decided", "job-spared", "a GPU has worked since the warning"),
            GpuUse::Unknown(Doubt::Gap) => {
                ("decided", "job-spared", "the GPUs' measurements have a gap")
            }
            GpuUse::Unknown(Doubt::Stale | Doubt::Unmeasured) => {
                ("unmeasured", "cancel-postponed", "the GPUs' measurements have stopped coming")
            }
        };
        self.log_once(run, &terms.step(run, step), action, cause).map(|()| false)
    }

    /// It is written with the order and held until the scheduler has answered, so that a crash
    /// between the two cannot leave the user untold.
    fn farewell(&self, run: &Run, idle_since: Timestamp, now: Timestamp) -> Result<Letter> {
        let idle = all_idle(run, Seconds(now.duration_since(idle_since).as_secs() as f64));
        let verdict = Verdict { findings: vec![idle], ..run.verdict.clone() };
        let mut evidence = run.evidence.clone();
        (evidence.job.state, evidence.job.end) = (State::Cancelled, Some(now));
        let (user, report) = (run.record.user.as_deref(), Report { evidence: &evidence, verdict });
        let letter = self.notifier.about(Kind::Cancelled, user.unwrap_or_default(), &report);
        let held_until = Some(now + self.monitor.config.command_timeout * 2);
        Ok(Letter { held_until, ..self.sealed(&self.notifier.write(&letter, now), None)? })
    }

    fn log_once(&self, run: &Run, once: &Topic, action: &str, detail: &str) -> Result<()> {
        if self.catalogue().is_told(once)? {
            return Ok(());
        }
        let subject = &run.record.key();
        let (topics, audit) =
            (std::slice::from_ref(once), Some(Audit { actor: ACTOR, action, subject, detail }));
        self.catalogue()
            .post(&Posting { topics, audit, ..Posting::default() }, Timestamp::now())
            .map(drop)
    }

    fn reach_of(&self, run: &Run) -> Option<&Reach> {
        self.reaches.iter().find(|reach| reach.has(&run.record))
    }
}
