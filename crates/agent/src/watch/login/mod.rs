//! On a login node, the processes that have used more CPU time than the site allows.

mod names;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jobgauge_model::{LoginNode, LoginProcess, ProcessSnapshot, Seconds, Unit};
use jobgauge_probe::{Identity, Pid, Root, Stat, Status};

pub use self::names::Names;
use super::moment::Moment;
use super::values::rounded;
use crate::processes::{Key, seconds};

/// Between two looks at all processes, only those already over the limit are read.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// What the kernel keeps of a program's name.
const NAME_BYTES: usize = 15;
const NOBODY: u32 = 65_534;

#[derive(Clone, Debug)]
pub struct LoginPolicy {
    pub cpu_limit: Seconds,
    /// Lower user ids are the system's.
    pub first_user_id: u32,
    pub exempt_programs: Vec<String>,
    pub exempt_users: Vec<String>,
}

#[derive(Clone)]
pub struct Watch {
    policy: Arc<LoginPolicy>,
    scanned_at: Option<Duration>,
    /// With the CPU time at the last sample, and when that was.
    over: HashMap<Key, (Seconds, Duration)>,
}

impl Watch {
    pub fn new(policy: LoginPolicy) -> Self {
        Self { policy: policy.into(), scanned_at: None, over: HashMap::new() }
    }

    /// Users go by their numbers, until [`Names::fill_in`].
    pub fn look(
        &mut self,
        root: &Root,
        now: &Moment,
        is_in_job: impl Fn(Pid) -> bool,
    ) -> LoginNode {
        let pause = LONGEST_PAUSE.min(Duration::from_secs_f64(self.policy.cpu_limit.0 / 10.0));
        let pids: Vec<_> = if self.scanned_at.is_none_or(|at| now.at >= at + pause) {
            self.scanned_at = Some(now.at);
            root.processes().collect()
        } else {
            self.over.keys().map(|&(pid, _)| pid).collect()
        };
        let (before, mut over_limit) = (std::mem::take(&mut self.over), Vec::new());
        for pid in pids.into_iter().filter(|&pid| !is_in_job(pid)) {
            let Some((stat, cpu, user)) = self.read_if_over(root, pid) else { continue };
            self.over.insert((pid, stat.started), (cpu, now.at));
            let busy_cores = before.get(&(pid, stat.started)).and_then(|&(earlier, at)| {
                let span = Some(now.at.saturating_sub(at)).filter(|&it| it >= now.shortest_span)?;
                Some(rounded(cpu.saturating_sub(earlier).0 / span.as_secs_f64(), Unit::Cores))
            });
            let memory = Status::read(root, stat.live_thread(root, pid)).map(|it| it.resident);
            over_limit.push(LoginProcess {
                user: user.to_string().into(),
                age: now.age_of(stat.started).map(|age| Seconds(age.as_secs() as f64)),
                process: ProcessSnapshot {
                    pid: pid.0.cast_unsigned(),
                    program: stat.name,
                    state: Some(stat.state),
                    threads: stat.threads,
                    cpu,
                    busy_cores,
                    mem: memory.map(|memory| memory.needed()),
                    mem_peak: None,
                },
            });
        }
        over_limit.sort_by(|a, b| b.process.cpu.0.total_cmp(&a.process.cpu.0));
        LoginNode { cpu_limit: self.policy.cpu_limit, over_limit, left_out: 0 }
    }

    fn read_if_over(&self, root: &Root, pid: Pid) -> Option<(Stat, Seconds, u32)> {
        let (stat, policy) = (Stat::read(root, pid)?, &self.policy);
        let cpu = seconds(stat.own.cpu());
        let is_named = |name: &String| name[..name.floor_char_boundary(NAME_BYTES)] == *stat.name;
        let has_ended = stat.state == 'Z' && !stat.is_leaderless;
        if cpu <= policy.cpu_limit || stat.is_kernel_thread || has_ended {
            return None;
        }
        let user = Identity::read(root, pid)?.user;
        let is_exempt = user < policy.first_user_id
            || user == NOBODY
            || policy.exempt_programs.iter().any(is_named);
        (!is_exempt).then_some((stat, cpu, user))
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{FakeNode, Process};
    use super::*;

    fn policy() -> LoginPolicy {
        LoginPolicy {
            cpu_limit: Seconds::MINUTE * 15.0,
            first_user_id: 1000,
            exempt_programs: vec!["a-very-long-program".into()],
            exempt_users: Vec::new(),
        }
    }

    fn over(node: &mut FakeNode) -> Vec<(u32, Option<f64>)> {
        let login = node.sample().0.nodes.remove(0).login.unwrap();
        login.over_limit.iter().map(|it| (it.process.pid, it.process.busy_cores)).collect()
    }

    #[test]
    fn only_peoples_processes_over_the_limit_are_listed() {
        let mut node = FakeNode::new().for_logins(policy());
        let busy = |pid, cpu| Process { cpu, ..node.process(pid, 1) };
        let (first, late) = (busy(20, 901), busy(21, 900));
        node.put_all([
            first.clone(),
            late.clone(),
            Process { reaped: 5000, ..busy(22, 1) },
            Process { user: 999, ..busy(23, 5000) },
            Process { name: "a-very-long-pro", ..busy(24, 5000) },
            node.daemon(30, "slurmstepd", "slurmstepd: [7.batch]"),
            Process { parent: 30, ..busy(31, 5000) },
        ]);
        assert_eq!(over(&mut node), [(20, None)]);
        node.put_all([Process { cpu: 921, ..first }, Process { cpu: 910, ..late }]);
        assert_eq!(over(&mut node), [(20, Some(2.0))]);
        node.end(20);
        let within_a_minute = (0..6).map(|_| over(&mut node)).last();
        assert_eq!(within_a_minute.unwrap(), [(21, Some(0.0))]);
    }
}
