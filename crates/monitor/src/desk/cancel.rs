//! Cancels a job whose GPUs stay idle after its owner was warned. Any doubt spares it.

use jiff::Timestamp;
use jobgauge_model::{Report, Seconds, State, Verdict};
use jobgauge_notify::{Channel, Kind};
use jobgauge_store::{Audit, Letter, Posting, Run, Topic};

use super::gpus::{Doubt, GpuUse};
use super::reach::Reach;
use super::running::{all_idle, topic};
use super::terms::Terms;
use super::{ACTOR, Desk, span};
use crate::Result;

/// The topic of a run that the scheduler has cancelled on our order.
const CANCELLED: &str = "cancelled";

/// What a job's page has to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    /// The grace has not begun until the warning is delivered.
    Announced {
        not_before: Option<Timestamp>,
    },
    Done,
}

impl Desk {
    pub fn cancellation_of(&self, run: &Run) -> Result<Option<Cancellation>> {
        let catalogue = self.catalogue();
        if run.record.allocated.gpus <= Some(0) {
            return Ok(None);
        }
        if run.record.state.is_active() {
            let Some(terms) = self.terms()?.filter(|it| !it.is_dry_run) else { return Ok(None) };
            if !self.is_pending(run, &terms)? || self.protection(run)?.is_some() {
                return Ok(None);
            }
            let delivery = catalogue.delivered(&terms.warned(run), Channel::Mail.id())?;
            let not_before = delivery.map(|(_, delivered)| delivered + span(terms.grace));
            return Ok(Some(Cancellation::Announced { not_before }));
        }
        Ok(catalogue.is_told(&topic(run, CANCELLED))?.then_some(Cancellation::Done))
    }

    /// Its owner has been warned under these terms, and its fate is open.
    pub(super) fn is_pending(&self, run: &Run, terms: &Terms) -> Result<bool> {
        let catalogue = self.catalogue();
        Ok(catalogue.is_told(&terms.warned(run))? && !catalogue.is_told(&terms.decided(run))?)
    }

    /// For a run that is pending.
    pub(super) fn follow_up(&self, run: &Run, terms: &Terms) -> Result<()> {
        let catalogue = self.catalogue();
        if let Some(cause) = self.protection(run)? {
            return self.log_once(run, &terms.decided(run), "job-spared", cause);
        }
        let Some((written, delivered)) =
            catalogue.delivered(&terms.warned(run), Channel::Mail.id())?
        else {
            return Ok(());
        };
        let (idle_since, deadline) =
            (written - span(terms.idle_for), delivered + span(terms.grace));
        if Timestamp::now() < deadline {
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
        let is_as_it_was = match latest.filter(|it| it.record.start == run.record.start) {
            Some(latest) => self.protection(&latest)?.is_none(),
            None => false,
        };
        if !(is_as_it_was && self.has_stayed_idle(run, terms, idle_since)?) {
            return Ok(());
        }

        let (now, user) = (Timestamp::now(), run.record.user.as_deref().unwrap_or_default());
        let grounds = format!(
            "{command}: the GPUs have been idle since {idle_since:.0}, and {user} was warned at {delivered:.0}"
        );
        let decided = terms.decided(run);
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
        catalogue.release(&letter.id, failure.is_none(), &outcome, Timestamp::now())?;
        let topics = &Vec::from_iter(failure.is_none().then(|| topic(run, CANCELLED)));
        catalogue.post(&Posting { topics, ..Posting::default() }, now).map(drop)
    }

    /// Work or a gap spares it for good. Data that is only late may still come.
    fn has_stayed_idle(&self, run: &Run, terms: &Terms, since: Timestamp) -> Result<bool> {
        let (once, action, cause) = match self.monitor.gpu_use(run, since, Timestamp::now())? {
            GpuUse::Idle => return Ok(true),
            GpuUse::Worked => {
                (terms.decided(run), "job-spared", "a GPU has worked since the warning")
            }
            GpuUse::Unknown(Doubt::Gap) => {
                (terms.decided(run), "job-spared", "the GPUs' measurements have a gap")
            }
            GpuUse::Unknown(Doubt::Stale | Doubt::Unmeasured) => {
                let cause = "the GPUs' measurements have stopped coming";
                (terms.step(run, "unmeasured"), "cancel-postponed", cause)
            }
        };
        self.log_once(run, &once, action, cause).map(|()| false)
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

    pub(super) fn reach_of(&self, run: &Run) -> Option<&Reach> {
        self.reaches.iter().find(|reach| reach.has(&run.record))
    }
}
