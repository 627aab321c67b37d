//! Which scheduler a command is to talk to.

use jobgauge_model::Scheduler;
use jobgauge_schedulers::{Host, batch_system};
use jobgauge_site::Config;

/// The configured one, or else one that works here. `hint` is the one that a script is written for.
pub fn choose(config: &Config, host: &Host, hint: Option<Scheduler>) -> Result<Scheduler, String> {
    if let Some(scheduler) = config.scheduler {
        return Ok(scheduler);
    }
    let mut installed = Scheduler::ALL.to_vec();
    installed.retain(|scheduler| batch_system(*scheduler).is_installed(host));
    installed.sort_by_key(|scheduler| Some(*scheduler) != hint);
    // A host can have the commands of a scheduler that belong to no cluster.
    let has_cluster = |scheduler: &Scheduler| {
        let name = || batch_system(*scheduler).watch().cluster_name(host);
        installed.len() == 1 || !name().is_err_and(|error| error.is_not_set_up())
    };
    let working = installed.iter().copied().find(has_cluster);
    working.or(hint).or(installed.first().copied()).ok_or_else(|| {
        "no scheduler found: none of scontrol, qacct and qstat is on the PATH; \
         --scheduler names one, such as for --dry-run"
            .into()
    })
}

pub fn is_any_installed(host: &Host) -> bool {
    Scheduler::ALL.into_iter().any(|scheduler| batch_system(scheduler).is_installed(host))
}
