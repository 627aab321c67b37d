//! How each cluster and partition of a site words a request.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use jobgauge_model::{Edit, Job, Resources, Scheduler, Text, lock};
use jobgauge_schedulers::{Host, batch_system, threads_env};
use jobgauge_scripts::{Submission, fix};

use crate::Config;

/// A cluster and a partition.
type Place = (Option<Text>, Option<Text>);

pub struct Dialects<'a> {
    config: &'a Config,
    /// Where the jobs are this host's scheduler's, it is asked what the configuration leaves open.
    host: Option<&'a Host>,
    known: Mutex<HashMap<Place, Arc<Submission>>>,
    threads_env: OnceLock<Option<String>>,
}

impl<'a> Dialects<'a> {
    pub fn new(config: &'a Config, host: Option<&'a Host>) -> Self {
        Self { config, host, known: Mutex::default(), threads_env: OnceLock::new() }
    }

    /// The rules that the job's next submission, with `change`, has to keep.
    pub fn rules(&self, job: &Job, change: &Resources) -> Arc<Submission> {
        let mut known = lock(&self.known);
        let rules =
            known.entry((job.cluster.clone(), job.partition.clone())).or_insert_with(|| {
                self.config.submission(job.cluster.as_deref(), job.partition.as_deref()).into()
            });
        let needs_env = job.scheduler == Some(Scheduler::GridEngine)
            && job.request.parallel_env.is_none()
            && (change.cpus > Some(1) || (change.mem.is_some() && !rules.node_classes.is_empty()));
        if let Some(host) = self.host.filter(|_| needs_env && rules.threads_env.is_none()) {
            let asked = self.threads_env.get_or_init(|| threads_env(host));
            Arc::make_mut(rules).threads_env.clone_from(asked);
        }
        Arc::clone(rules)
    }

    pub(crate) fn spell(&self, job: &Job, change: &Resources) -> Vec<Edit> {
        match job.scheduler {
            // Their directives are the same at every site.
            Some(other @ (Scheduler::Slurm | Scheduler::Pbs)) => {
                batch_system(other).spell(job, change)
            }
            _ => fix::spell(job, change, &self.rules(job, change)),
        }
    }
}
