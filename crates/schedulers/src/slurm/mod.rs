use jobgauge_model::{Edit, Job, Reading, Resources};

use crate::{AskError, BatchSystem, EnclosingJob, Format, Host, Query};

pub struct Slurm;

impl BatchSystem for Slurm {
    fn formats(&self) -> &'static [Format] {
        &[]
    }

    fn is_installed(&self, _: &Host) -> bool {
        false
    }

    fn ask(&self, _: &Query, _: &Host) -> Result<Reading, AskError> {
        Ok(Reading::default())
    }

    fn enclosing_job(&self, _: &Host) -> Option<EnclosingJob> {
        None
    }

    fn spell(&self, _: &Job, _: &Resources) -> Vec<Edit> {
        Vec::new()
    }

    fn array_options(&self, tasks: &[u32]) -> Vec<String> {
        crate::task_list::ranges(tasks).collect()
    }
}
