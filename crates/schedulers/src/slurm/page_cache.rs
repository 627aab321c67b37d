//! Whether Slurm's memory peaks include the page cache, which only its configuration tells.

use jobgauge_model::{Evidence, Job, MemKind};

use super::settings::Settings;
use crate::Host;

/// Asks the controller, but only if some run has such a peak.
pub fn mark_if_counted(runs: &mut [Evidence], host: &Host) {
    if runs.iter().any(|run| has_slurms_peak(&run.job))
        && let Ok(mut config) = host.run("scontrol", &["show", "config"])
        && is_counted(&Settings(config.read_to_end()))
    {
        mark(runs);
    }
}

pub fn mark(runs: &mut [Evidence]) {
    for run in runs.iter_mut().filter(|run| has_slurms_peak(&run.job)) {
        run.job.used.mem_kind = MemKind::WithCache;
    }
}

/// From 23.02, cgroup v2 gathering reads `memory.current`, unless the site turned that off.
pub fn is_counted(settings: &Settings) -> bool {
    let setting = |name| settings.get(name).map(str::to_lowercase);
    setting("JobAcctGatherType").is_some_and(|plugin| plugin.contains("cgroup"))
        && setting("JobAcctGatherParams").is_none_or(|params| !params.contains("no_file_cache"))
        && setting("CgroupPlugin").is_none_or(|plugin| plugin != "cgroup/v1")
        && settings.get("SLURM_VERSION").is_none_or(|version| version >= "23.02")
}

fn has_slurms_peak(job: &Job) -> bool {
    job.used.mem_peak.is_some() && job.used.source.is_none()
}
