//! Finds the processes below this one. As their subreaper we adopt orphans, so none can leave.

use std::collections::{HashSet, VecDeque};

use jobgauge_probe::{Children, Pid, Root};

use crate::processes::Member;

pub struct Tree {
    root: Root,
    top: Option<Pid>,
    members: Vec<Member>,
}

impl Tree {
    pub fn new(root: &Root) -> Self {
        Self { root: root.clone(), top: root.own_pid(), members: Vec::new() }
    }

    /// As of the last scan.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// Ancestors are read, and listed, before their descendants. So a child that is reaped during
    /// the scan may be missing from both its own and its parent's figures, but is never in both.
    pub fn scan(&mut self, strangers: &[Pid]) -> &[Member] {
        let Some(top) = self.top else { return &[] };
        let children = Children::below(&self.root, top);
        // Known members are not looked for again: one that is changing parents is on no list.
        let known = self.members.drain(..).map(|member| (member.pid, Some(member.stat.started)));
        let mut queue: VecDeque<_> = known.collect();
        let mut queued: HashSet<_> = queue.iter().map(|&(pid, _)| pid).collect();
        queued.extend(strangers);
        let mut enqueue = |queue: &mut VecDeque<_>, pids: Vec<Pid>| {
            queue.extend(pids.into_iter().filter(|&pid| queued.insert(pid)).map(|pid| (pid, None)));
        };

        // Only our main thread starts or adopts children.
        enqueue(&mut queue, children.of(top, 1));
        while let Some((pid, started)) = queue.pop_front() {
            let Some(member) = Member::read(&self.root, pid, started) else { continue };
            enqueue(&mut queue, children.of(pid, member.stat.threads));
            self.members.push(member);
        }
        &self.members
    }
}
