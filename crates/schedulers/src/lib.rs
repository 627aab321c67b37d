//! Reads and asks Slurm, PBS and Grid Engine: one folder each, behind [`BatchSystem`].

mod control;
mod cut;
mod follow;
mod gridengine;
mod gzip;
mod host;
mod input;
mod line_counter;
mod menu;
mod origin;
mod pbs;
mod roster;
mod slurm;
mod task_list;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Edit, Job, Reading, Resources, Scheduler};

pub use control::{
    Array, Dependency, Inspect, Invocation, JobRef, Listing, Mail, Options, Outcome, Printed,
    Submission, Submit, SubmitError, Submitted, Unsupported, Work, await_end, end_marker, quoted,
};
pub use follow::{Ended, MOST_SCRIPT_BYTES, Partition, ScriptOf, Shortfall, Survey, Watch};
pub use gridengine::{UNKNOWN_PARALLEL_ENV, grid_engine_size, threads_env};
pub use host::{AskError, Host};
pub use input::{Input, Line};
pub use menu::{Allocation, Menu, QueueLimits};
pub use origin::Origin;
pub use pbs::pbs_size;
pub use roster::{People, Roster, Team};

pub trait BatchSystem: Submit + Inspect {
    fn formats(&self) -> &'static [Format];

    /// Whether its commands are on this host. PBS and Grid Engine both have a `qstat`.
    fn is_installed(&self, host: &Host) -> bool;

    /// Finished, running and waiting jobs. It may return more than was asked for.
    fn ask(&self, query: &Query, host: &Host) -> Result<Reading, AskError>;

    /// For following a cluster.
    fn watch(&self) -> Box<dyn Watch>;

    /// What a job may ask for. Where each takes a call, perhaps only the queues and parallel
    /// environments in `wanted` are described.
    fn menu(&self, wanted: &[&str], host: &Host) -> Result<Menu, AskError>;

    /// Who may submit jobs, and who belongs to which project.
    fn roster(&self, host: &Host) -> Result<Roster, AskError>;

    /// The job that this process runs in, if any.
    fn enclosing_job(&self, host: &Host) -> Option<EnclosingJob>;

    /// Whatever cannot be had is left out.
    fn origin(&self, job: &Job, host: &Host) -> Origin;

    /// The directives that turn the job's request into one with `change`.
    fn spell(&self, job: &Job, change: &Resources) -> Vec<Edit>;

    /// The submit options that run these array tasks (ascending), one for each submission needed.
    fn array_options(&self, job: &Job, tasks: &[u32]) -> Vec<String>;
}

pub fn batch_system(scheduler: Scheduler) -> &'static dyn BatchSystem {
    match scheduler {
        Scheduler::Slurm => &slurm::Slurm,
        Scheduler::Pbs => &pbs::Pbs,
        Scheduler::GridEngine => &gridengine::GridEngine,
    }
}

/// One kind of file that a scheduler writes.
pub struct Format {
    pub name: &'static str,
    /// Given [`Input::head`]. Several formats may claim one file, such as a ticket with the output
    /// of two commands. Each one's reader then takes its own records and passes over the rest.
    pub recognises: fn(head: &str) -> bool,
    /// Whether this format's part of such a file can start with the line.
    starts_part: fn(line: &str) -> bool,
    /// The zone is that of times written without one.
    pub reader: fn(zone: &TimeZone) -> Box<dyn Reader>,
}

fn formats() -> impl Iterator<Item = &'static Format> {
    Scheduler::ALL.into_iter().flat_map(|scheduler| batch_system(scheduler).formats())
}

/// Where a reader's own part of a file ends, if the line is not one of its own.
fn starts_any_part(line: &str) -> bool {
    formats().any(|format| (format.starts_part)(line))
}

/// Reads every file of one format, because a job's records can lie in several.
pub trait Reader {
    /// A bad record goes into `reading.skipped` and costs nothing else.
    fn read(&mut self, input: &mut Input, reading: &mut Reading);

    /// Hands over the runs that were still waiting for more records.
    fn finish(&mut self, _reading: &mut Reading) {}
}

/// Which jobs to ask for. With ids, the other fields do not narrow it.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub ids: Vec<String>,
    /// Empty for everybody's.
    pub users: Vec<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EnclosingJob {
    /// Its identity, request and whole allocation.
    pub job: Job,
    /// The part that this process can use: this node's or, as one task of a step, that task's.
    pub here: Resources,
}
