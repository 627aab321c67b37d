//! Follows all threads of a job. Those that sleep are read in turns, so they cost little.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::mem::take;
use std::time::Duration;

use jobgauge_model::Thread;
use jobgauge_probe::{Pid, Root, Stat, Task};

use super::LISTED;
use super::labels::Labels;
use super::thread::{Followed, NOTABLE};
use crate::processes::{Key, Member};

/// Of one process. Further ones are not seen.
const MOST_FOLLOWED: usize = 8192;
/// Of one process at one look, unless it used more time than its other threads account for.
const DORMANT_READS: usize = 8;
/// A process's time is rounded to ticks of 10 ms, and that of a running thread lags as much.
const ROUNDING: Duration = Duration::from_millis(30);

#[derive(Clone, Default)]
pub struct Threads {
    processes: HashMap<Key, Process>,
    /// The busiest of those that have ended.
    ended: Vec<Followed>,
    /// When the job's oldest process started, in ticks since boot.
    origin: Option<u64>,
    looked_at: Duration,
    waited: Option<Duration>,
    blocked: Option<Duration>,
    runnable: Vec<Runnable>,
}

/// A thread that runs or waits to.
#[derive(Clone, Copy)]
pub struct Runnable {
    pub process: Pid,
    pub hwthread: Option<u32>,
}

#[derive(Clone, Default)]
struct Process {
    cpu: Duration,
    threads: Vec<Followed>,
}

impl Threads {
    pub fn update(&mut self, root: &Root, members: &[Member], age: Duration, labels: &Labels) {
        self.origin = self.origin.or(members.iter().map(|member| member.stat.started).min());
        self.runnable.clear();
        let mut gone = take(&mut self.processes);
        for member in members {
            let mut process = gone.remove(&member.key()).unwrap_or_default();
            self.follow(root, member, &mut process, age);
            let part = labels.part_of(member.key());
            for thread in &mut process.threads {
                thread.program.clone_from(&member.stat.name);
                (thread.part, thread.last_seen) = (part, age);
            }
            self.processes.insert(member.key(), process);
        }
        self.ended.extend(gone.into_values().flat_map(|process| process.threads));
        self.ended.retain(|thread| thread.cpu >= NOTABLE);
        if self.ended.len() > 2 * LISTED.1 {
            self.ended.sort_by_key(|thread| Reverse(thread.cpu));
            self.ended.truncate(LISTED.1);
        }
        self.looked_at = age;
    }

    /// By all threads together, for a core.
    pub fn waited(&self) -> Option<Duration> {
        self.waited
    }

    /// By all threads together, in the kernel: mostly for storage.
    pub fn blocked(&self) -> Option<Duration> {
        self.blocked
    }

    pub fn runnable(&self) -> &[Runnable] {
        &self.runnable
    }

    /// `allowed` are the job's hardware threads.
    pub fn busiest(&self, count: usize, allowed: &[u32]) -> Vec<Thread> {
        let alive = self.processes.values().flat_map(|process| &process.threads);
        let mut all: Vec<_> = alive.chain(&self.ended).filter(|it| it.cpu >= NOTABLE).collect();
        all.sort_by_key(|thread| (Reverse(thread.cpu), thread.task.thread));
        all.into_iter().take(count).map(|thread| thread.report(allowed)).collect()
    }

    fn follow(&mut self, root: &Root, member: &Member, process: &mut Process, age: Duration) {
        let cpu = member.stat.own.cpu();
        let gained = cpu.saturating_sub(std::mem::replace(&mut process.cpu, cpu));
        let mut known = take(&mut process.threads);
        let has_changed = known.len() != member.stat.threads as usize;
        if let [only] = &mut known[..]
            && !has_changed
            && only.is_dormant
            && (gained.is_zero() && member.stat.state == 'S')
        {
            only.read_at = age;
            process.threads = known;
            return;
        }

        known.sort_by_key(|thread| (thread.is_dormant, thread.read_at));
        let awake = known.partition_point(|thread| !thread.is_dormant);
        let mut rest = known.split_off(known.len().min(awake + DORMANT_READS));
        let count = known.len();
        let explained = self.read_all(root, member, &mut known, age);
        let is_unexplained = gained > explained + explained / 10 + ROUNDING;
        let may_have_more = has_changed || is_unexplained || known.len() < count;
        if is_unexplained {
            self.read_all(root, member, &mut rest, age);
        }
        known.append(&mut rest);
        if may_have_more {
            self.add_new(root, member, &mut known, age);
        }
        process.threads = known;
    }

    /// Drops those that have ended, and gives the CPU time that the others gained.
    fn read_all(
        &mut self,
        root: &Root,
        member: &Member,
        threads: &mut Vec<Followed>,
        age: Duration,
    ) -> Duration {
        let mut gained = Duration::ZERO;
        for mut thread in take(threads) {
            match stat_of(root, member, thread.task).filter(|it| it.started == thread.started) {
                Some(stat) => {
                    gained += self.count(root, &mut thread, &stat, age);
                    threads.push(thread);
                }
                None => self.ended.push(thread),
            }
        }
        gained
    }

    fn add_new(&mut self, root: &Root, member: &Member, known: &mut Vec<Followed>, age: Duration) {
        let tasks: Vec<_> = match member.stat.threads {
            1 => vec![Task { process: member.pid, thread: member.pid }],
            _ => Task::all_of(root, member.pid).take(MOST_FOLLOWED).collect(),
        };
        let mut gone: HashMap<_, _> = known.drain(..).map(|it| (it.task.thread, it)).collect();
        for task in tasks {
            let new = || {
                let stat = stat_of(root, member, task)?;
                let born = Stat::since_boot(stat.started.saturating_sub(self.origin?)).min(age);
                let mut thread = Followed::new(task, stat.started, born, self.looked_at);
                self.count(root, &mut thread, &stat, age);
                Some(thread)
            };
            known.extend(gone.remove(&task.thread).or_else(new));
        }
        self.ended.extend(gone.into_values());
    }

    fn count(
        &mut self,
        root: &Root,
        thread: &mut Followed,
        stat: &Stat,
        age: Duration,
    ) -> Duration {
        if thread.is_dormant {
            // Nothing says that it woke before the last look.
            thread.read_at = self.looked_at;
        }
        let gain = thread.advance(root, stat, age);
        if let Some(waited) = gain.waited {
            *self.waited.get_or_insert_default() += waited;
        }
        *self.blocked.get_or_insert_default() += gain.blocked;
        if stat.state == 'R' {
            self.runnable.push(Runnable { process: thread.task.process, hwthread: stat.hwthread });
        }
        gain.cpu
    }
}

fn stat_of(root: &Root, member: &Member, task: Task) -> Option<Stat> {
    let is_alone = member.stat.threads == 1 && task.thread == member.pid;
    if is_alone { Some(member.stat.clone()) } else { task.stat(root) }
}
