//! Torque, OpenPBS and PBS Pro.
//!
//! Every format is read into the same `Attributes`, which `record` turns into a job.

mod accounting;
mod ask;
mod attributes;
mod enclosing;
mod ending;
mod exit_status;
mod files;
mod follow;
mod history;
mod inspect;
mod job_id;
mod layout;
mod listing;
mod nodes;
mod placement;
mod qstat;
mod queues;
mod record;
mod request;
mod roster;
mod spell;
mod submit;
#[cfg(test)]
mod testing;
mod unit;
mod usage;
mod waiting;

use jobgauge_model::{Edit, Job, Reading, Resources};

pub use self::attributes::size as pbs_size;
use crate::origin::spooled_script;
use crate::{AskError, BatchSystem, EnclosingJob, Format, Host, Origin, Query, Watch};

pub struct Pbs;

/// The two lines of descent. They share formats, but not options or exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Torque,
    /// PBS Pro and OpenPBS.
    Pro,
}

impl BatchSystem for Pbs {
    fn formats(&self) -> &'static [Format] {
        &[accounting::FORMAT, qstat::TEXT, qstat::XML, qstat::JSON]
    }

    fn is_installed(&self, host: &Host) -> bool {
        ask::installed_dialect(host).is_some()
    }

    fn ask(&self, query: &Query, host: &Host) -> Result<Reading, AskError> {
        ask::ask(query, host)
    }

    fn watch(&self) -> Box<dyn Watch> {
        Box::<follow::PbsWatch>::default()
    }

    fn menu(&self, _wanted: &[&str], host: &Host) -> Result<crate::Menu, AskError> {
        queues::menu(host)
    }

    fn roster(&self, host: &Host) -> Result<crate::Roster, AskError> {
        roster::ask(host)
    }

    fn enclosing_job(&self, host: &Host) -> Option<EnclosingJob> {
        enclosing::enclosing_job(host)
    }

    fn origin(&self, job: &Job, host: &Host) -> Origin {
        Origin { script: spooled_script(self, job, host), arguments: ask::arguments(job, host) }
    }

    fn spell(&self, job: &Job, change: &Resources) -> Vec<Edit> {
        spell::spell(job, change)
    }

    fn array_options(&self, job: &Job, tasks: &[u32]) -> Vec<String> {
        let dialect = if job.request.chunks.is_some() { Dialect::Pro } else { Dialect::Torque };
        spell::array_options(dialect, tasks)
    }
}
