//! Following Slurm: the controller for the queue and the nodes, and `sacct` for what has ended.

mod scripts;
#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, NodeStatus, Reading, Seconds, State, Text};

use super::ask::{self, with_plain_output};
use super::sacct::TableReader;
use super::scontrol::ShowJobReader;
use super::settings::{self, Settings};
use super::{nodes, page_cache, partitions};
use crate::{AskError, Ended, Host, Input, Reader, ScriptOf, Shortfall, Survey, Watch};

/// With these, `sacct` selects by the time of the end, and leaves out the jobs that still run.
const END_STATES: &str = "--state=CD,F,CA,TO,OOM,NF,PR,RQ,BF,DL,RS,RV";
/// A record reaches the database some time after the end that it states.
const OVERLAP: SignedDuration = SignedDuration::from_mins(5);
/// How much one `sacct` covers. A database that cannot answer is asked for less.
const WIDEST: SignedDuration = SignedDuration::from_hours(24);
const NARROWEST: SignedDuration = SignedDuration::from_mins(15);
/// After an outage of slurmdbd, the controller takes a while to hand over what it kept.
const RECOVERY: SignedDuration = SignedDuration::from_mins(10);

pub struct SlurmWatch {
    settings: Option<Settings>,
    /// The columns that this release knows.
    fields: Vec<&'static str>,
    window: SignedDuration,
    failed: Option<Timestamp>,
}

impl Default for SlurmWatch {
    fn default() -> Self {
        Self { settings: None, fields: ask::sacct_fields(), window: WIDEST, failed: None }
    }
}

impl Watch for SlurmWatch {
    fn cluster_name(&mut self, host: &Host) -> Result<Option<Text>, AskError> {
        match self.settings(host) {
            Ok(settings) => Ok(settings.get("ClusterName").map(Text::from)),
            Err(error) => settings::configured_name(host).map(Some).ok_or(error),
        }
    }

    fn queue(&mut self, host: &Host) -> Result<Reading, AskError> {
        let (mut output, mut reading) = (show("job", host)?, Reading::default());
        ShowJobReader::new(&host.zone).read(&mut output, &mut reading);
        output.whole()?;
        reading.runs.iter_mut().for_each(|run| note_requeue(&mut run.job));
        // Needed later, when the controller may no longer answer. Its absence harms no job.
        let _ = self.settings(host);
        Ok(reading)
    }

    fn nodes(&mut self, host: &Host) -> Result<Vec<NodeStatus>, AskError> {
        Ok(nodes::parse(&show("node", host)?.into_text()?))
    }

    fn ended(&mut self, cursor: Timestamp, host: &Host) -> Result<Ended, AskError> {
        let until = cursor.saturating_add(self.window).unwrap_or(host.now).min(host.now);
        let since = cursor.min(until).saturating_sub(OVERLAP).unwrap_or(cursor);
        match self.ended_between(since, until, host) {
            Ok(mut reading) => {
                self.window = (self.window * 2).min(WIDEST);
                let has_more = until < host.now;
                let is_recovering =
                    self.failed.is_some_and(|at| host.now.duration_since(at) < RECOVERY);
                let is_final = has_more || !is_recovering;
                // The next poll covers these again.
                let is_fresh = |end| !is_final || host.now.duration_since(end) < OVERLAP / 2;
                reading
                    .runs
                    .retain(|run| !(is_stub(&run.job) && run.job.end.is_some_and(is_fresh)));
                let cursor = is_final.then_some(until);
                Ok(Ended { reading, cursor, has_more, shortfall: None })
            }
            Err(error) if has_no_accounting(&error) => {
                let shortfall = Shortfall {
                    what: "Slurm keeps no accounting, so finished jobs have only the usage that agents measure".into(),
                    remedy: "run slurmdbd, or an agent on each node; keep MinJobAge above the interval of the polls",
                };
                Ok(Ended { shortfall: Some(shortfall), ..Ended::default() })
            }
            Err(error) => {
                (self.window, self.failed) = ((self.window / 4).max(NARROWEST), Some(host.now));
                Err(error)
            }
        }
    }

    fn scripts(&mut self, wanted: &[ScriptOf], host: &Host) -> Vec<Option<String>> {
        let is_stored = |settings: &Settings| settings.lists("AccountingStoreFlags", "job_script");
        scripts::fetch(wanted, self.settings.as_ref().is_some_and(is_stored), host)
    }

    fn survey(&mut self, host: &Host) -> Result<Survey, AskError> {
        let settings = self.settings(host)?;
        let privacy = settings.lists("PrivateData", "jobs").then(|| Shortfall {
            what: "PrivateData=jobs hides other users' jobs from all but operators".into(),
            remedy: "run as root or SlurmUser, or: sacctmgr modify user NAME set AdminLevel=Operator",
        });
        let default_mem = settings.get("DefMemPerCPU").unwrap_or_default();
        let partitions = partitions::parse(&show("partition", host)?.into_text()?, default_mem);
        Ok(Survey { partitions, clock: controller_clock(host), privacy })
    }
}

impl SlurmWatch {
    fn settings(&mut self, host: &Host) -> Result<&Settings, AskError> {
        let settings = match self.settings.take() {
            Some(settings) => settings,
            None => Settings(show("config", host)?.into_text()?),
        };
        Ok(self.settings.insert(settings))
    }

    fn ended_between(
        &mut self,
        since: Timestamp,
        until: Timestamp,
        host: &Host,
    ) -> Result<Reading, AskError> {
        let option = |name, at: Timestamp| format!("--{name}={}", at.strftime("%Y-%m-%dT%H:%M:%S"));
        let selection = [
            "--allusers".into(),
            END_STATES.into(),
            option("starttime", since),
            option("endtime", until),
        ];
        let mut reading = self.ask_sacct(&selection, host)?;
        ask::complete_cut_runs(&mut reading.runs, Some(since), None, |ids| {
            self.ask_sacct(ids, host)
        })?;
        Ok(reading)
    }

    fn ask_sacct(&mut self, selection: &[String], host: &Host) -> Result<Reading, AskError> {
        // In a zone with daylight saving, one hour of each year has no name of its own.
        let in_utc = with_plain_output(host).in_utc();
        let mut output = ask::run_sacct(selection, &mut self.fields, &in_utc)?;
        let (mut table, mut reading) = (TableReader::new(&host.zone), Reading::default());
        table.read(&mut output, &mut reading);
        output.whole()?;
        table.finish(&mut reading);
        if self.settings.as_ref().is_some_and(page_cache::is_counted) {
            page_cache::mark(&mut reading.runs);
        }
        Ok(reading)
    }
}

pub fn show(what: &str, host: &Host) -> Result<Input, AskError> {
    let mut host = with_plain_output(host);
    // Hidden partitions too.
    host.env.insert("SCONTROL_ALL".into(), "1".into());
    let answer = host.run("scontrol", &["show", what]);
    answer.map_err(|error| error.not_set_up_if(&["Could not establish a configuration source"]))
}

fn has_no_accounting(error: &AskError) -> bool {
    match error {
        AskError::Start { error, .. } => error.kind() == std::io::ErrorKind::NotFound,
        _ => error.to_string().contains("accounting storage is disabled"),
    }
}

/// A short job's end can reach slurmdbd some seconds before its start. Until then its record has
/// no name of its own, and an array task goes by its plain number.
pub fn is_stub(job: &Job) -> bool {
    job.name.as_deref() == Some("allocation") && job.partition.is_none()
}

/// The controller has one record for a job, so one that was requeued is one that waits.
fn note_requeue(job: &mut Job) {
    let is_between_runs = job.state == State::Running && job.start.is_none();
    if job.state == State::Requeued || is_between_runs {
        let hold = job.ending.remark.take().filter(|remark| remark.contains("held"));
        (job.state, job.ending) = (State::Pending, Default::default());
        job.ending.remark = hold;
        (job.start, job.end, job.hosts, job.elapsed) = (None, None, None, Some(Seconds::ZERO));
    }
}

/// From `sdiag output at Fri Dec 25 15:20:22 2026 (1798212022)`.
fn controller_clock(host: &Host) -> Option<Timestamp> {
    let printed = host.run("sdiag", &[""; 0]).ok()?;
    let line = printed.head().lines().find(|line| line.starts_with("sdiag output at"))?;
    Timestamp::from_second(line.rsplit_once('(')?.1.trim_end_matches(')').parse().ok()?).ok()
}
