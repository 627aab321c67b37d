//! Measures the tree of processes below this one.

mod backstop;
mod cores;
mod launchers;
mod oom;
mod programs;
mod tree;

use std::time::Duration;

use jobgauge_model::{Bytes, Detail};
use jobgauge_probe::{CpuTimes, Pid, Root, node_shared_memory};
use jobgauge_recording::{Exit, Sample, Summary};

use self::backstop::Backstop;
use self::launchers::Launchers;
use self::oom::OomWatch;
use self::programs::Programs;
use self::tree::Tree;
use super::gauges::Subject;
use super::pace::Activity;
use crate::command::Reaped;
use crate::cost::own_cpu_time;
use crate::inside::{Inside, Topology, Whereabouts};
use crate::processes::{Ledger, Member, Memory, microseconds};

/// Memory that moves by less than this part stands still.
const STEADY: f64 = 0.02;

pub struct Sampler {
    root: Root,
    tree: Tree,
    ledger: Ledger,
    backstop: Backstop,
    memory: Memory,
    programs: Programs,
    launchers: Launchers,
    inside: Inside,
    topology: Topology,
    allowed: Option<Vec<u32>>,
    oom: Option<OomWatch>,
    latest: Option<Sample>,
    is_calm: bool,
    cost: Duration,
}

impl Sampler {
    /// Must be made before the command starts.
    pub fn new(root: &Root, job_has_other_nodes: bool, node_memory: Option<Bytes>) -> Self {
        let mut inside = Inside::default();
        if let Some(times) = CpuTimes::read(root) {
            inside.count_neighbours(times, 0, Duration::ZERO);
        }
        Self {
            root: root.clone(),
            tree: Tree::new(root),
            ledger: Ledger::default(),
            backstop: Backstop::new(root),
            memory: Memory::new(root),
            programs: Programs::default(),
            launchers: Launchers::new(job_has_other_nodes),
            inside,
            topology: Topology::read(root),
            allowed: cores::allowed_hwthreads(root),
            oom: OomWatch::start(root, node_memory),
            latest: None,
            is_calm: false,
            cost: Duration::ZERO,
        }
    }

    pub fn count_reaped(&mut self, child: &Reaped) {
        self.ledger.count_reaped(child.total);
        self.memory.count_high_water(child.high_water);
    }

    /// `strangers` are children of ours that are not to be measured.
    pub fn sample(&mut self, now: Duration, strangers: &[Pid]) -> (Sample, Summary) {
        let cost_before = self.unbudgeted_cost();
        let known: Vec<_> = self.tree.members().iter().map(Member::key).collect();
        let members = self.tree.scan(strangers);
        let mut total = self.ledger.update(members);
        if self.ledger.has_leak() {
            let missing_us = self.backstop.missing_us(total.cpu_us(), members);
            total.user_us += missing_us.unwrap_or(self.ledger.likely_leak_us());
        } else {
            self.backstop.is_not_needed_at(now);
        }
        total += self.inside.look(&self.root, members, now);
        let written = Bytes(total.written.unwrap_or(0));
        let level = self.memory.measure(members, written, node_shared_memory(&self.root), now);
        self.programs.update(members, &level.of_each);
        self.launchers.update(members);
        let memory = Whereabouts::Processes { members, resident: level.now, clock: now };
        self.inside.locate_memory(&self.root, &self.topology, memory);

        let sample = Sample {
            at_us: microseconds(now),
            total: total.max(self.latest.unwrap_or_default().total),
            mem: level.highest.0,
            swap: level.swap.0,
            threads: Some(members.iter().map(|member| member.stat.threads).sum()),
        };
        let summary = Summary {
            programs: self.programs.busiest(),
            launcher: self.launchers.unseen_work().map(Into::into),
            oom_kill: self.oom.as_ref().is_some_and(|oom| oom.struck_us(self.memory.peak())),
            mem_peak: self.memory.peak().0,
            mem_peak_is_floor: self.memory.peak_is_floor(),
        };
        self.is_calm = members.iter().map(Member::key).eq(known)
            && self.latest.is_some_and(|before| is_alike(before, sample));
        self.cost = self.unbudgeted_cost().saturating_sub(cost_before);
        (*self.latest.insert(sample), summary)
    }

    /// Once the command has been reaped.
    pub fn last_sample(
        &mut self,
        now: Duration,
        strangers: &[Pid],
        exit: &Exit,
    ) -> (Sample, Summary) {
        let before = self.latest;
        let (mut sample, mut summary) = self.sample(now, strangers);
        // Its memory is gone by now, but was there for the time that this sample covers.
        sample.mem = sample.mem.max(before.map_or(summary.mem_peak, |before| before.mem));
        sample.swap = sample.swap.max(before.unwrap_or_default().swap);
        sample.threads = sample.threads.max(before.and_then(|before| before.threads));
        summary.oom_kill |= self.oom.as_ref().is_some_and(|oom| oom.explains(exit));
        (sample, summary)
    }

    /// As of the latest sample.
    pub fn subject(&self) -> Subject {
        let latest = self.latest.unwrap_or_default();
        let pids = self.tree.members().iter().map(|member| member.pid).collect();
        Subject { at: Duration::from_micros(latest.at_us), pids, cpu_us: latest.total.cpu_us() }
    }

    /// The CPU time that the latest sample took, without the part that has a budget of its own.
    pub fn cost(&self) -> Duration {
        self.cost
    }

    /// As of the latest sample.
    pub fn detail(&mut self, host: &str) -> Detail {
        if let Some((times, latest)) = CpuTimes::read(&self.root).zip(self.latest) {
            let age = Duration::from_micros(latest.at_us);
            self.inside.count_neighbours(times, latest.total.cpu_us(), age);
        }
        self.inside.detail(host, &self.topology, self.allowed.as_deref())
    }

    pub fn activity(&self) -> Activity {
        match (self.ledger.has_leak() && !self.backstop.is_counting(), self.is_calm) {
            (true, _) => Activity::LosingTime,
            (false, true) => Activity::Calm,
            (false, false) => Activity::Changing,
        }
    }

    fn unbudgeted_cost(&self) -> Duration {
        own_cpu_time().saturating_sub(self.memory.share_cost() + self.inside.locating_cost())
    }
}

/// In all that counts only if a sample happens to see it.
fn is_alike(before: Sample, now: Sample) -> bool {
    let glimpsed =
        |it: Sample| (it.threads, it.swap, it.total.blocked_us, it.total.opens.unwrap_or(0));
    glimpsed(before) == glimpsed(now)
        && before.mem.abs_diff(now.mem) as f64 <= now.mem as f64 * STEADY
}
