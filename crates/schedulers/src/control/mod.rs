//! Submitting, listing and cancelling jobs in one vocabulary, which each scheduler translates.

mod array;
mod invocation;
mod job_ref;
pub(crate) mod qsub;
mod submission;
#[cfg(test)]
mod tests;
mod waiting;

use jobgauge_model::{Job, Offer, Queued, Skipped, Text};

pub use self::array::Array;
pub(crate) use self::array::TaskRange;
pub use self::invocation::{Invocation, Printed, end_marker, quoted};
pub use self::job_ref::JobRef;
pub(crate) use self::job_ref::Part;
pub(crate) use self::submission::Shape;
pub use self::submission::{Dependency, Mail, Options, Submission, Work};
pub use self::waiting::{Outcome, await_end};
use crate::{AskError, Host};

/// Handing jobs in, and taking them back.
pub trait Submit: Sync {
    /// The native command. It changes nothing, and works where the scheduler is not installed.
    fn submission(&self, submission: &Submission, host: &Host) -> Result<Invocation, Unsupported>;

    /// The id of the new job, in what the native command printed.
    fn new_id(&self, printed: &str) -> Option<Text>;

    fn cancellation(&self, jobs: &[JobRef], host: &Host) -> Invocation;

    /// A refusal has the scheduler's own words.
    fn submit(&self, submission: &Submission, host: &Host) -> Result<Submitted, SubmitError> {
        let invocation = self.submission(submission, host)?;
        let Printed { output, remarks } = invocation.run(host).map_err(|error| match error {
            AskError::Timeout { .. } => SubmitError::Unsure(error.to_string()),
            error => SubmitError::Refused(error),
        })?;
        match self.new_id(&output) {
            Some(id) => Ok(Submitted { id, remarks }),
            None => {
                let words = [output.trim(), &remarks].join("\n");
                let program = invocation.program;
                Err(SubmitError::Unsure(format!("{program} named no job: {}", words.trim())))
            }
        }
    }
}

/// What the queue and the nodes hold at present.
pub trait Inspect: Sync {
    /// The jobs of these users, or of all, that run or wait.
    fn queue(&self, users: &[String], host: &Host) -> Result<Listing, AskError>;

    /// What is left in the queue of one job or array, with less detail.
    fn remainder(&self, job: &JobRef, host: &Host) -> Result<Vec<Queued>, AskError>;

    fn nodes(&self, host: &Host) -> Result<Vec<Offer>, AskError>;

    /// False for an ended job's record that the scheduler has yet to complete.
    fn is_final(&self, _job: &Job) -> bool {
        true
    }

    /// The command that [`Self::queue`] starts from, to be shown.
    fn queue_command(&self, users: &[String]) -> Invocation;

    fn nodes_command(&self) -> Invocation;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submitted {
    /// As `report` takes it: `4711`, or `4711[]` for an array of PBS.
    pub id: Text,
    /// The scheduler's warnings; mostly empty.
    pub remarks: String,
}

#[derive(Debug, thiserror::Error)]
pub enum SubmitError {
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    Refused(AskError),
    #[error("{0}\nThe job may have been submitted all the same; `jobgauge queue` shows it.")]
    Unsure(String),
}

/// What this scheduler has no way to say, and what to do instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub(crate) String);

#[derive(Debug, Default)]
pub struct Listing {
    pub jobs: Vec<Queued>,
    pub skipped: Vec<Skipped>,
}
