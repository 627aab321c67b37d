//! Which of the node's processes are whose job's.
//!
//! A process is looked into when it is new. After that, one that is of no job costs nothing.

mod cgroups;
mod daemons;
mod links;
mod roll;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::{replace, take};
use std::time::Duration;

use jobgauge_model::Text;
use jobgauge_probe::{Cgroup, Identity, Pid, Root, Stat};

use self::cgroups::Label;
use self::daemons::{Daemon, Kind};
use self::links::{Link, Links};
use self::roll::{Present, Roll};
use super::moment::Moment;
use crate::processes::{Key, Member};

const ROOT_USER: u32 = 0;
/// Until this age a process may yet turn out to be a daemon, or a job's.
const SETTLED: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Census {
    /// Besides root, whose daemons are believed.
    own_user: u32,
    roll: Roll,
    /// Strangers may stay for a while after their end.
    known: HashMap<Pid, Known>,
    claims: HashMap<u32, Text>,
    mains: HashMap<Text, Key>,
}

/// One job, as it is on the node now.
#[derive(Default)]
pub struct Presence {
    /// Ancestors first.
    pub members: Vec<Member>,
    pub cgroups: Vec<Cgroup>,
    pub has_cgroup_processes: bool,
    /// A process that lasts exactly as long as this run. Only its first node has one.
    pub main: Option<Key>,
    /// Of its oldest daemon, in ticks since boot.
    pub daemon_started: Option<u64>,
    /// Where the members that are new may run.
    pub hwthreads: HashSet<u32>,
}

#[derive(Clone)]
struct Known {
    inode: u64,
    started: u64,
    parent: Pid,
    session: Pid,
    role: Role,
}

#[derive(Clone)]
enum Role {
    Undecided,
    Stranger,
    Daemon(Daemon),
    /// For good, so that it stays when its parent ends.
    Member(Box<Membership>),
}

#[derive(Clone)]
struct Membership {
    job: Text,
    is_main: bool,
    user: Option<u32>,
    /// Handed on with its first reading.
    hwthreads: Vec<u32>,
    latest: Option<Member>,
}

type Jobs = BTreeMap<Text, Presence>;

impl Census {
    pub fn new(own_user: u32) -> Self {
        Self { own_user, ..Self::default() }
    }

    /// `None` if the processes cannot be listed just now. `tops` are those of the cgroups.
    pub fn take(
        &mut self,
        root: &Root,
        tops: &[Cgroup],
        claims: &HashMap<u32, Text>,
        now: &Moment,
    ) -> Option<Jobs> {
        if replace(&mut self.claims, claims.clone()) != *claims {
            self.known.retain(|_, known| !known.is_stranger());
            self.roll = Roll::default();
        }
        let wanted = self.known.iter().filter(|(_, known)| !known.is_stranger());
        let present = self.roll.call(root, wanted.map(|(&pid, _)| pid), now.at);
        if present.are_all && present.folders.is_empty() && !self.known.is_empty() {
            return None;
        }
        let undecided = self.look_at_new(root, present);
        let mut jobs = self.of_daemons();
        self.release_what_ended_runs_left(&jobs);
        self.sort_by_cgroup(root, tops, &mut jobs);
        self.sort_by_ancestry(root, undecided, now.uptime);
        self.read_members(root, &mut jobs);
        self.mains = jobs.iter().filter_map(|(id, job)| Some((id.clone(), job.main?))).collect();
        Some(jobs)
    }

    pub fn is_in_job(&self, pid: Pid) -> bool {
        matches!(self.role(pid), Some(Role::Member(_)))
    }

    /// Gives those whose role is open, ancestors first.
    fn look_at_new(&mut self, root: &Root, present: Present) -> Vec<(Pid, Stat)> {
        let was_called = |_: &Pid, known: &mut Known| present.are_all || !known.is_stranger();
        let mut before: HashMap<_, _> = self.known.extract_if(was_called).collect();
        let mut undecided = Vec::new();
        for (pid, inode) in present.folders {
            let before = before.remove(&pid).or_else(|| self.known.remove(&pid));
            let is_decided = before.as_ref().is_some_and(|known| {
                known.inode == inode && matches!(known.role, Role::Stranger | Role::Member(_))
            });
            let Some(stat) = (!is_decided).then(|| Stat::read(root, pid)).flatten() else {
                self.known.extend(before.map(|known| (pid, known)));
                continue;
            };
            let before = before.filter(|known| known.started == stat.started);
            let role = self.role_of(root, pid, &stat, before.map(|known| known.role));
            let Stat { started, parent, session, .. } = stat;
            if matches!(role, Role::Undecided) {
                undecided.push((pid, stat));
            }
            self.known.insert(pid, Known { inode, started, parent, session, role });
        }
        undecided.sort_by_key(|(pid, stat)| (stat.started, *pid));
        undecided
    }

    fn role_of(&self, root: &Root, pid: Pid, stat: &Stat, before: Option<Role>) -> Role {
        let is_believed = || {
            Identity::read(root, pid)
                .is_some_and(|it| [ROOT_USER, self.own_user].contains(&it.user))
        };
        // A daemon's child is one itself until it runs the job's program.
        match (before, Kind::of_program(&stat.name)) {
            (Some(role @ (Role::Stranger | Role::Member(_))), _) => role,
            (Some(Role::Daemon(daemon)), Some(_)) if daemon.has_told_all() => Role::Daemon(daemon),
            (_, Some(kind)) if is_believed() => Role::Daemon(Daemon::read(root, pid, kind)),
            _ if stat.is_kernel_thread => Role::Stranger,
            _ => Role::Undecided,
        }
    }

    fn of_daemons(&self) -> Jobs {
        let mut jobs = Jobs::new();
        for (&pid, known) in &self.known {
            if let Role::Daemon(Daemon { job: Some(job), is_main, .. }) = &known.role {
                let job = jobs.entry(job.clone()).or_default();
                job.daemon_started =
                    Some(job.daemon_started.unwrap_or(u64::MAX).min(known.started));
                let mains = job.main.into_iter().chain(is_main.then_some((pid, known.started)));
                job.main = mains.min_by_key(|&(pid, started)| (started, pid));
            }
        }
        jobs
    }

    /// What outlives a job must not keep it going, nor count for its next run.
    fn release_what_ended_runs_left(&mut self, with_daemons: &Jobs) {
        let has_ended = |(job, (pid, started)): &(&Text, &Key)| {
            self.known.get(pid).is_none_or(|known| known.started != *started)
                && with_daemons.get(*job).is_none_or(|job| job.main.is_some())
        };
        let ended: HashSet<_> = self.mains.iter().filter(has_ended).map(|(job, _)| job).collect();
        for known in self.known.values_mut() {
            if matches!(&known.role, Role::Member(member) if ended.contains(&member.job)) {
                known.role = Role::Stranger;
            }
        }
    }

    fn sort_by_cgroup(&mut self, root: &Root, tops: &[Cgroup], jobs: &mut Jobs) {
        for (label, cgroups) in cgroups::of_jobs(root, tops) {
            let mut lists = cgroups.iter().map(|cgroup| cgroup.processes(root));
            let pids = lists.find(|pids| !pids.is_empty()).unwrap_or_default();
            let id = match label {
                Label::Job(id) => Some(id),
                Label::Sluid(_) => pids.iter().find_map(|pid| self.daemon(*pid)?.job.clone()),
            };
            let Some(id) = id else { continue };
            for &pid in &pids {
                let joins = self.known.get(&pid).is_some_and(|known| match &known.role {
                    Role::Daemon(_) => false,
                    Role::Member(member) => member.job != id,
                    _ => self.daemon(known.parent).is_none_or(|it| it.kind != Kind::ExternStep),
                });
                if joins {
                    self.enrol(
                        pid,
                        Link { job: id.clone(), is_main: false },
                        Identity::read(root, pid),
                    );
                }
            }
            let job = jobs.entry(id).or_default();
            (job.cgroups, job.has_cgroup_processes) = (cgroups, !pids.is_empty());
        }
    }

    fn sort_by_ancestry(
        &mut self,
        root: &Root,
        undecided: Vec<(Pid, Stat)>,
        uptime: Option<Duration>,
    ) {
        let mut links = Links::among(&self.known);
        for (pid, stat) in undecided {
            if !matches!(self.role(pid), Some(Role::Undecided)) {
                continue;
            }
            let (identity, parent) = (Identity::read(root, pid), self.role(stat.parent));
            let claimed = self.claims.get(&pid.0.cast_unsigned());
            let link = claimed.map(|job| Link { job: job.clone(), is_main: true });
            let link = link.or_else(|| links.find(root, (pid, &stat), identity.as_ref(), parent));
            let is_settled = matches!(parent, None | Some(Role::Stranger))
                && uptime.is_some_and(|now| now > Stat::since_boot(stat.started) + SETTLED);
            if let Some(known) = link.and_then(|link| self.enrol(pid, link, identity)) {
                links.learn(pid, known);
            } else if let Some(known) = self.known.get_mut(&pid).filter(|_| is_settled) {
                known.role = Role::Stranger;
            }
        }
    }

    /// Ancestors are read before their descendants, so that no reaped child is counted twice.
    fn read_members(&mut self, root: &Root, jobs: &mut Jobs) {
        let members = self.known.iter_mut().filter_map(|(&pid, known)| match &mut known.role {
            Role::Member(member) => Some((known.started, pid, member)),
            _ => None,
        });
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|(started, pid, _)| (*started, *pid));
        for (started, pid, membership) in members {
            // One that merely does not answer must not seem to end, and then to start again.
            let unanswered = || membership.latest.clone().filter(|_| root.has_process(pid));
            membership.latest = Member::read(root, pid, Some(started)).or_else(unanswered);
            let Some(member) = membership.latest.clone() else { continue };
            let job = jobs.entry(membership.job.clone()).or_default();
            job.main = job.main.or(membership.is_main.then_some(member.key()));
            job.hwthreads.extend(take(&mut membership.hwthreads));
            job.members.push(member);
        }
    }

    fn enrol(
        &mut self,
        pid: Pid,
        Link { job, is_main }: Link,
        identity: Option<Identity>,
    ) -> Option<&Known> {
        let (user, hwthreads) = identity.map(|it| (it.user, it.hwthreads)).unzip();
        let hwthreads = hwthreads.unwrap_or_default();
        let known = self.known.get_mut(&pid)?;
        known.role =
            Role::Member(Box::new(Membership { job, is_main, user, hwthreads, latest: None }));
        Some(known)
    }

    fn role(&self, pid: Pid) -> Option<&Role> {
        Some(&self.known.get(&pid)?.role)
    }

    fn daemon(&self, pid: Pid) -> Option<&Daemon> {
        match self.role(pid)? {
            Role::Daemon(daemon) => Some(daemon),
            _ => None,
        }
    }
}

impl Known {
    fn is_stranger(&self) -> bool {
        matches!(self.role, Role::Stranger)
    }
}
