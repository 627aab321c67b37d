//! The terms under which a cancellation is announced, and the runs that they hold for.

use jiff::Timestamp;
use jobgauge_model::{Seconds, State};
use jobgauge_notify::{CancelMode, IDLE_GPU};
use jobgauge_store::{Run, Topic};

use super::Desk;
use super::reach::alone;
use super::running::topic;
use crate::Result;

const SETTING: &str = "cancelling";

/// A warning counts only under the terms that it was given under, and only while they have held
/// without a break. So no cancellation follows a dry run's warning, or one that a later mail replaced.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub is_dry_run: bool,
    pub grace: Seconds,
    pub idle_for: Seconds,
    since: Timestamp,
}

impl Terms {
    pub fn warned(&self, run: &Run) -> Topic {
        self.step(run, "warned")
    }

    /// Told once the run is cancelled, or spared for good.
    pub fn decided(&self, run: &Run) -> Topic {
        self.step(run, "decided")
    }

    pub fn step(&self, run: &Run, step: &str) -> Topic {
        topic(run, &format!("{}/{}/{step}", self.value(), self.since.as_millisecond()))
    }

    fn value(&self) -> String {
        let mode = if self.is_dry_run { "dry-run" } else { "cancel" };
        format!("{mode}/{}/{}", self.idle_for.0, self.grace.0)
    }
}

impl Desk {
    /// Ends any other terms, and with them their warnings.
    pub(super) fn put_terms_in_force(&self, now: Timestamp) -> Result<()> {
        let value = self.configured_terms().map(|terms| terms.value());
        self.catalogue().note_setting(SETTING, value.as_deref(), now)
    }

    /// `None` if cancelling is off, or another server's terms are in force.
    pub(super) fn terms(&self) -> Result<Option<Terms>> {
        let Some(terms) = self.configured_terms() else { return Ok(None) };
        let since = self.catalogue().setting_since(SETTING, &terms.value())?;
        Ok(since.map(|since| Terms { since, ..terms }))
    }

    fn configured_terms(&self) -> Option<Terms> {
        let config = self.config();
        let (running, cancel) = (config.running.as_ref()?, config.cancel.as_ref()?.get_ref());
        (cancel.mode != CancelMode::Off).then(|| Terms {
            is_dry_run: cancel.mode != CancelMode::On || self.is_trial(),
            grace: cancel.grace(),
            idle_for: running.idle_for(),
            since: Timestamp::UNIX_EPOCH,
        })
    }

    /// Why this run is not one to cancel, however idle its GPUs are.
    pub(super) fn protection(&self, run: &Run) -> Result<Option<&'static str>> {
        let (job, config) = (&run.record, self.config());
        let is_covered = config.running.as_ref().is_some_and(|running| running.covers(job))
            && config.cancel.as_ref().is_some_and(|it| it.get_ref().covers(job, &run.tags))
            && !config.is_exempt(job)
            && job.scheduler.and_then(|scheduler| alone(job, scheduler)).is_some();
        Ok(if job.state != State::Running || job.suspended.is_some_and(|time| time.0 > 0.0) {
            // It is not its owner's fault that a job did nothing meanwhile.
            Some("it has not run without a break")
        } else if !is_covered {
            Some("it is exempt")
        } else if self.catalogue().is_set_aside(run, IDLE_GPU)? {
            Some("staff have dismissed the finding")
        } else {
            None
        })
    }
}
