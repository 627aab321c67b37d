//! What ties a process to a job where no cgroup does.

use std::collections::HashMap;

use jobgauge_model::Text;
use jobgauge_probe::{Environment, Identity, Pid, Root, Stat, WorkingFolder};

use super::daemons::{Daemon, Kind, named_in, pbs_id};
use super::{Known, ROOT_USER, Role};

/// A process can leave its parent and its session, but cannot enter another job's.
#[derive(Default)]
pub struct Links {
    sessions: HashMap<Pid, Text>,
    /// Each with the start of its shepherd: an earlier job may have left a process with that id.
    groups: HashMap<u32, (Text, u64)>,
    owners: HashMap<Text, u32>,
}

pub struct Link {
    pub job: Text,
    /// It lasts exactly as long as one run of the job.
    pub is_main: bool,
}

impl Links {
    pub fn among(processes: &HashMap<Pid, Known>) -> Self {
        let mut links = Self::default();
        processes.iter().for_each(|(&pid, known)| links.learn(pid, known));
        // A step that was started by hand shares its session with whatever else was.
        links.sessions.retain(|leader, _| {
            let role = processes.get(leader).map(|leader| &leader.role);
            leader.0 != 0 && !matches!(role, Some(Role::Undecided | Role::Stranger))
        });
        links
    }

    pub fn learn(&mut self, pid: Pid, known: &Known) {
        match &known.role {
            Role::Daemon(Daemon { kind: Kind::Step, job: Some(job), .. }) => {
                self.sessions.insert(known.session, job.clone());
            }
            Role::Daemon(Daemon { job: Some(job), group: Some(group), .. }) => {
                let earliest = self.groups.entry(*group).or_insert((job.clone(), known.started));
                earliest.1 = earliest.1.min(known.started);
            }
            Role::Member(member) => {
                if known.session == pid {
                    self.sessions.insert(pid, member.job.clone());
                }
                if let Some(user) = member.user.filter(|&user| user != ROOT_USER) {
                    self.owners.entry(member.job.clone()).or_insert(user);
                }
            }
            _ => {}
        }
    }

    pub fn find(
        &self,
        root: &Root,
        (pid, stat): (Pid, &Stat),
        identity: Option<&Identity>,
        parent: Option<&Role>,
    ) -> Option<Link> {
        let job = match parent {
            Some(Role::Member(parent)) => Some(parent.job.clone()),
            Some(Role::Daemon(Daemon { kind: Kind::ExternStep, .. })) => None,
            Some(Role::Daemon(Daemon { job: Some(job), .. })) => Some(job.clone()),
            Some(Role::Daemon(Daemon { kind: Kind::Mom, .. })) => {
                return self.below_mom(root, pid, stat.parent, identity?.user);
            }
            // Only root can see which job a shepherd has.
            Some(Role::Daemon(Daemon { kind: Kind::Shepherd, .. })) => {
                let user = identity?.user;
                named_in(&Environment::read(root, pid)?).filter(|job| self.may_open(job, user))
            }
            _ => self.of_orphan(root, pid, stat, identity),
        };
        Some(Link { job: job?, is_main: false })
    }

    fn of_orphan(
        &self,
        root: &Root,
        pid: Pid,
        stat: &Stat,
        identity: Option<&Identity>,
    ) -> Option<Text> {
        let by_group = || {
            let mut groups = identity?.extra_groups.iter().filter_map(|id| self.groups.get(id));
            groups.find(|(_, since)| *since <= stat.started).map(|(job, _)| job.clone())
        };
        // Anybody can set the variable, so it only adds to a job of the same user.
        let by_environment = || {
            let user = identity?.user;
            self.owners.values().find(|&&owner| owner == user)?;
            named_in(&Environment::read(root, pid)?)
                .filter(|job| self.owners.get(job) == Some(&user))
        };
        self.sessions.get(&stat.session).cloned().or_else(by_group).or_else(by_environment)
    }

    /// Only the environment says which job a task is of. On a job's first node, the owner of its
    /// script bears that out.
    fn below_mom(&self, root: &Root, pid: Pid, mom: Pid, user: u32) -> Option<Link> {
        let environment = Environment::read(root, pid)?;
        let long_id = environment.var("PBS_JOBID").filter(|id| !id.contains('/'))?;
        let job = pbs_id(long_id)?;
        match WorkingFolder(root, mom).owner_of(&format!("jobs/{long_id}.SC")) {
            Some(owner) if owner != ROOT_USER => {
                (owner == user).then(|| Link { is_main: !self.owners.contains_key(&job), job })
            }
            _ => self.may_open(&job, user).then_some(Link { job, is_main: false }),
        }
    }

    /// Prologues and hooks run as root, with the job's environment.
    fn may_open(&self, job: &Text, user: u32) -> bool {
        user != ROOT_USER && self.owners.get(job).is_none_or(|&owner| owner == user)
    }
}
