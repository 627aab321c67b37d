//! The queue and the nodes, from `qstat` and `pbsnodes`.

use jobgauge_model::{Offer, Queued, Standing};

use super::ask::Server;
use super::job_id::JobId;
use super::{Pbs, nodes, submit, waiting};
use crate::control::{Inspect, Invocation, JobRef, Listing};
use crate::{AskError, Host};

impl Inspect for Pbs {
    fn queue(&self, users: &[String], host: &Host) -> Result<Listing, AskError> {
        let mut server = Server::new(host, false);
        server.jobs_of(users)?;
        let mut listing = listing(server);
        let is_wanted = |user: &str| users.iter().any(|wanted| wanted == user);
        listing.jobs.retain(|it| users.is_empty() || it.job.user.as_deref().is_some_and(is_wanted));
        waiting::ask_maui(&mut listing.jobs, host);
        Ok(listing)
    }

    fn remainder(&self, job: &JobRef, host: &Host) -> Result<Vec<Queued>, AskError> {
        let (mut server, written) = (Server::new(host, false), submit::id(job));
        let id = JobId::parse(&written).map(|id| (id, written.as_str()));
        server.jobs_by_id(id.as_slice())?;
        let mut left = listing(server).jobs;
        left.retain(|part| job.is_family_of(&part.job));
        Ok(left)
    }

    fn queue_command(&self, _: &[String]) -> Invocation {
        Invocation::with_args("qstat", &["-f", "-t"])
    }

    fn nodes_command(&self) -> Invocation {
        Invocation::with_args("pbsnodes", &["-a"])
    }

    fn nodes(&self, host: &Host) -> Result<Vec<Offer>, AskError> {
        Ok(nodes::offers(&nodes::ask(host)?))
    }
}

fn listing(Server { reading, mut outlooks, .. }: Server) -> Listing {
    let active = reading.runs.into_iter().map(|run| run.job).filter(|job| job.state.is_active());
    let jobs = active.map(|job| match outlooks.remove(&job.id) {
        Some(outlook) => outlook.of(job),
        None => Queued::new(job, Standing::Waiting),
    });
    Listing { jobs: jobs.collect(), skipped: reading.skipped }
}
