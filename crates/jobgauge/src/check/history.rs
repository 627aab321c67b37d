//! The earlier runs of the scripts' jobs.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use jobgauge_model::{Job, State};
use jobgauge_scripts::Script;
use jobgauge_scripts::check::History;
use jobgauge_site::{Config, Filter, Gathered, Order, Reports, gather};

use super::cluster::Clusters;
use crate::console::list_skipped;
use crate::host::this_host;
use crate::lookup::{Server, with_remedy};
use crate::progress::Bar;

const LOOKS_BACK: SignedDuration = SignedDuration::from_hours(30 * 24);

pub struct Past<'a> {
    gathered: Option<Gathered>,
    config: &'a Config,
    user: Option<String>,
}

impl<'a> Past<'a> {
    /// Only a source that the user named has to answer.
    pub fn gather(
        scripts: &[(&Path, Script)],
        from: &[PathBuf],
        server: Option<&Server>,
        clusters: &Clusters<'a>,
    ) -> Result<Self, String> {
        let (config, here) = (clusters.config, this_host(clusters.config));
        let names: Vec<_> = scripts.iter().map(|(path, script)| job_name(path, script)).collect();
        let since = here.now.checked_sub(LOOKS_BACK).ok().filter(|_| from.is_empty());
        let filter = Filter { names, since, ..Filter::default() };
        let order = Order { from: from.into(), filter, ..Order::default() };
        let gather = |host| gather(&order, config, host, &Bar::new("Reading"));
        let gathered = match clusters.host {
            _ if scripts.is_empty() => None,
            _ if !from.is_empty() => Some(gather(&here).map_err(with_remedy)?)
                .inspect(|read| list_skipped(&read.skipped)),
            Some(host) => {
                let served =
                    match server.map(|server| (server, server.gather(&order, config, host))) {
                        Some((server, Err(error))) if server.is_named() => return Err(error),
                        answer => answer.and_then(|(_, served)| served.ok()?),
                    };
                served.or_else(|| clusters.may_answer().then(|| gather(host).ok())?)
            }
            None => None,
        };
        Ok(Self { gathered, config, user: here.var("USER").map(String::from) })
    }

    pub fn of(&self, path: &Path, script: &Script) -> Option<History> {
        let Gathered { runs, chosen, verdicts, .. } = self.gathered.as_ref()?;
        let (name, job) = (job_name(path, script), |run: &usize| &runs[*run].job);
        let has_ended =
            |job: &Job| job.has_run() && !job.state.is_active() && job.state != State::Cancelled;
        let is_same = |run: &usize| job(run).name.as_deref() == Some(&name) && has_ended(job(run));
        let mut same: Vec<_> = chosen.iter().copied().filter(is_same).collect();
        // A file can hold several people's jobs of one name: the user's own count, or the latest's.
        let is_own =
            |run: &usize| self.user.is_some() && job(run).user.as_deref() == self.user.as_deref();
        let latest =
            same.iter().copied().max_by_key(|run| (is_own(run), job(run).end, job(run).start))?;
        same.retain(|run| job(run).user == job(&latest).user);
        let reports = Reports::new(runs, vec![latest], &self.config.policy).with_verdicts(verdicts);
        Some(History {
            runs: same.iter().map(|run| job(run).clone()).collect(),
            latest: job(&latest).clone(),
            findings: reports.get(0).verdict.findings,
        })
    }
}

/// Every scheduler names a job after its script, unless told otherwise.
fn job_name(path: &Path, script: &Script) -> String {
    let file = || path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    script.request().name.map_or_else(file, |name| name.value)
}
