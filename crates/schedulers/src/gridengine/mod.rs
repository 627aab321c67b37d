//! Sun Grid Engine and its forks: Son of Grid Engine, Univa and Altair, Open and Gridware
//! Cluster Scheduler.
//!
//! Every format is first turned into [`fields::Fields`] under `qacct`'s names, and [`record`]
//! makes a job of those.

mod accounting;
mod ask;
mod cell;
mod command;
mod deletions;
mod enclosing;
mod ending;
mod fields;
mod follow;
mod inspect;
mod mail;
mod menu;
mod nodes;
mod output_files;
mod parallel;
mod qacct;
mod qstat;
mod qstat_xml;
mod record;
mod requests;
mod roster;
mod spell;
mod submit;
#[cfg(test)]
mod tests;

use jobgauge_model::{Edit, Job, Reading, Resources};

pub use self::requests::size as grid_engine_size;
pub use self::spell::UNKNOWN_PARALLEL_ENV;
pub use self::submit::threads_env;
use crate::origin::spooled_script;
use crate::{AskError, BatchSystem, EnclosingJob, Format, Host, Origin, Query, Watch, task_list};

pub struct GridEngine;

impl BatchSystem for GridEngine {
    fn formats(&self) -> &'static [Format] {
        &[accounting::FORMAT, qacct::FORMAT, mail::FORMAT, qstat::FORMAT, qstat_xml::FORMAT]
    }

    /// PBS has no `qacct` beside its `qstat`.
    fn is_installed(&self, host: &Host) -> bool {
        host.find("qstat").is_some_and(|qstat| qstat.with_file_name("qacct").is_file())
    }

    fn ask(&self, query: &Query, host: &Host) -> Result<Reading, AskError> {
        ask::ask(query, host)
    }

    fn watch(&self) -> Box<dyn Watch> {
        Box::<follow::GridEngineWatch>::default()
    }

    fn menu(&self, wanted: &[&str], host: &Host) -> Result<crate::Menu, AskError> {
        menu::ask(wanted, host)
    }

    fn roster(&self, host: &Host) -> Result<crate::Roster, AskError> {
        roster::ask(host)
    }

    fn enclosing_job(&self, host: &Host) -> Option<EnclosingJob> {
        enclosing::enclosing_job(host)
    }

    fn origin(&self, job: &Job, host: &Host) -> Origin {
        Origin { script: spooled_script(self, job, host), arguments: None }
    }

    fn spell(&self, job: &Job, change: &Resources) -> Vec<Edit> {
        spell::spell(job, change)
    }

    /// `-t` takes one range. A stride would need fewer, but scripts size their work by it.
    fn array_options(&self, _: &Job, tasks: &[u32]) -> Vec<String> {
        task_list::ranges(tasks).map(|range| format!("-t {range}")).collect()
    }
}
