//! Whether each scheduler tells this user all that following needs.

use std::collections::HashSet;

use jiff::SignedDuration;
use jobgauge_model::{Job, Scheduler, count};
use jobgauge_schedulers::{Host, ScriptOf, Shortfall, Watch, batch_system};
use jobgauge_site::Config;
use jobgauge_site::follow::{Answers, Probed, probe};

use super::{Checks, MOST_CLOCK_OFFSET_S, SET_CLOCKS, clock_offset};
use crate::host::{is_root, this_host};

const RECENT: SignedDuration = SignedDuration::from_hours(1);
const SCRIPTS_TRIED: usize = 5;

pub fn check(config: &Config, checks: &mut Checks) {
    let probed = probe(config, &this_host(config));
    if probed.is_empty()
        && (config.follow.is_empty() || config.follow.iter().any(|table| table.enabled))
    {
        checks.warn(
            "scheduler",
            "found no Slurm, PBS or Grid Engine on this host",
            "put its commands on PATH or into a [[follow]] table's env, or run `jobgauge push` on its host",
        );
    }
    let mut names = HashSet::new();
    for Probed { scheduler, table, host, mut watch, answers } in probed {
        let answers = match answers {
            Ok(answers) => answers,
            Err(error) => {
                let name = table.cluster.as_deref().unwrap_or(scheduler.id());
                checks.about(name, |checks| {
                    checks.fail("scheduler", error, Remedies::of(scheduler).commands)
                });
                continue;
            }
        };
        checks.about(&answers.cluster, |checks| {
            if !names.insert(answers.cluster.clone()) {
                let remedy = "give each [[follow]] table a `cluster` of its own";
                checks.fail(
                    "scheduler",
                    "two clusters have this name, and would be mixed up",
                    remedy,
                );
            }
            check_queue(scheduler, &answers, &host, checks);
            check_accounting(scheduler, watch.as_mut(), &host, checks);
            check_clock(&answers, checks);
            if config.login.roster_interval().is_some() {
                check_roster(scheduler, &host, checks);
            }
            if table.scripts {
                check_scripts(scheduler, &answers, watch.as_mut(), &host, checks);
            }
        });
    }
}

fn jobs(answers: &Answers) -> impl Iterator<Item = &Job> + Clone {
    answers.queue.runs.iter().map(|run| &run.job)
}

fn is_anothers(job: &Job, host: &Host) -> bool {
    let me = host.login_name();
    job.user.as_deref().zip(me).is_some_and(|(owner, me)| owner != me)
}

fn check_queue(scheduler: Scheduler, answers: &Answers, host: &Host, checks: &mut Checks) {
    let active = jobs(answers).filter(|job| job.state.is_active());
    let users: HashSet<_> = active.clone().map(|job| &job.user).collect();
    let (active, users) = (count(active.count() as u64, "job"), count(users.len() as u64, "user"));
    checks.pass(
        "scheduler",
        format!("{} answers; its queue has {active} of {users}", scheduler.id()),
    );
    if let Some(first) = answers.queue.skipped.first() {
        let summary = format!(
            "cannot read {}: {}",
            count(answers.queue.skipped.len() as u64, "queued job"),
            first.reason
        );
        checks.warn(
            "scheduler",
            summary,
            "report this to jobgauge's maintainers, with the scheduler's version",
        );
    }
    let sees_all = is_root() || jobs(answers).any(|job| is_anothers(job, host));
    let privacy = answers.survey.as_ref().ok().and_then(|survey| survey.privacy.as_ref());
    if let Some(Shortfall { what, remedy }) = privacy.filter(|_| !sees_all) {
        checks.warn("access", format!("no other user's job is to be seen: {what}"), remedy);
    }
    match &answers.nodes {
        Ok(nodes) => {
            checks.pass("nodes", format!("it lists {}", count(nodes.len() as u64, "node")))
        }
        Err(error) => checks.fail("nodes", error, Remedies::of(scheduler).commands),
    }
}

fn check_accounting(scheduler: Scheduler, watch: &mut dyn Watch, host: &Host, checks: &mut Checks) {
    match watch.ended(host.now - RECENT, host).map(|ended| ended.shortfall) {
        Ok(None) => checks.pass("accounting", "finished jobs can be read"),
        Ok(Some(Shortfall { what, remedy })) => checks.warn("accounting", what, remedy),
        Err(error) => checks.fail("accounting", error, Remedies::of(scheduler).accounting),
    }
}

fn check_roster(scheduler: Scheduler, host: &Host, checks: &mut Checks) {
    match batch_system(scheduler).roster(host) {
        Ok(roster) => {
            let users = count(roster.submitters.names.len() as u64, "user");
            let but = if roster.submitters.is_open { "all but " } else { "" };
            let projects = count(roster.projects.len() as u64, "project");
            checks.pass("people", format!("{but}{users} may submit jobs; there are {projects}"));
        }
        Err(error) => checks.fail("people", error, "let this user read its users and projects"),
    }
}

/// Where a scheduler does not tell its time, only a job from the future gives it away.
fn check_clock(answers: &Answers, checks: &mut Checks) {
    let told = answers.survey.as_ref().ok().and_then(|survey| survey.clock);
    let latest = jobs(answers).filter_map(|job| job.start.or(job.submit)).max();
    let Some(clock) = told.or(latest.filter(|latest| *latest > answers.clock)) else { return };
    let offset = clock.duration_since(answers.clock).as_secs_f64();
    if offset.abs() <= MOST_CLOCK_OFFSET_S {
        checks.pass("clock", "the scheduler's clock agrees with this host's");
    } else {
        checks.warn(
            "clock",
            format!("the scheduler's clock is {}", clock_offset(offset)),
            SET_CLOCKS,
        );
    }
}

/// Anybody can read their own, so only other users' show anything.
fn check_scripts(
    scheduler: Scheduler,
    answers: &Answers,
    watch: &mut dyn Watch,
    host: &Host,
    checks: &mut Checks,
) {
    let has_one =
        |job: &&Job| job.state.is_active() && !job.request.interactive && is_anothers(job, host);
    let wanted: Vec<_> =
        jobs(answers).filter(has_one).take(SCRIPTS_TRIED).map(ScriptOf::job).collect();
    if wanted.is_empty() {
        return;
    }
    if watch.scripts(&wanted, host).iter().any(Option::is_some) {
        checks.pass("scripts", "other users' job scripts can be read");
    } else {
        let remedy =
            format!("{}; or set `scripts = false` in [[follow]]", Remedies::of(scheduler).scripts);
        checks.warn(
            "scripts",
            "other users' job scripts cannot be read, so their pages show none",
            &remedy,
        );
    }
}

struct Remedies {
    commands: &'static str,
    accounting: &'static str,
    scripts: &'static str,
}

impl Remedies {
    fn of(scheduler: Scheduler) -> Self {
        match scheduler {
            Scheduler::Slurm => Self {
                commands: "make `scontrol show job` work for this user: is slurmctld up? PATH and SLURM_CONF can be set in a [[follow]] table's env",
                accounting: "make `sacct --allusers` work for this user: is slurmdbd up?",
                scripts: "run as root or SlurmUser, or: sacctmgr modify user NAME set AdminLevel=Operator",
            },
            Scheduler::Pbs => Self {
                commands: "make `qstat -f` and `pbsnodes -a` work for this user: is pbs_server up? PATH and PBS_CONF_FILE can be set in a [[follow]] table's env",
                accounting: "let this user read server_priv/accounting, or run `jobgauge push` as root on the server's host",
                scripts: "run as root on the server's host, where Torque keeps them in server_priv/jobs (PBS Pro does not)",
            },
            Scheduler::GridEngine => Self {
                commands: "make `qstat` and `qhost` work for this user: is sge_qmaster up, and is this a submit or admin host? PATH, SGE_ROOT and SGE_CELL can be set in a [[follow]] table's env",
                accounting: "let this user read $SGE_ROOT/$SGE_CELL/common/accounting, or run `jobgauge push` on the master's host",
                scripts: "run as the cell's administrator on the master's host, with classic spooling",
            },
        }
    }
}
