//! Floods of tiny reads and writes, and of opens.
//!
//! The kernel counts calls to files, pipes and terminals as one. So a process that makes very many
//! has its descriptors looked at, and its calls count only if those point to a file.

use std::collections::HashMap;
use std::mem::take;
use std::time::Duration;

use jobgauge_probe::{Descriptor, Effort, Io, Root};

use super::opens::Opens;
use crate::processes::{Key, Member};

/// Ticks of system time say little over less.
const SHORTEST_SPAN: Duration = Duration::from_millis(100);
/// Bytes a call. Buffered streams move 4 KiB and more.
const TINY: u64 = 1024;
/// Calls a second and at one look, of one process.
const MANY: f64 = 100.0;
/// The system time, as shares of the time and of its CPU time, from which a process may be opening
/// files without pause.
const IN_KERNEL: (f64, f64) = (0.05, 0.25);
/// Any program opens many files in so much CPU time at its start.
const START_UP: Duration = Duration::from_millis(200);
/// Processes at one look. The others are taken to go on as when it was last their turn.
const INSPECTED: usize = 3;
/// A file that was seen in use counts for so many inspections, since positions can come full circle.
const RECALL: u8 = 3;

#[derive(Clone, Default)]
pub struct Files {
    processes: HashMap<Key, Process>,
    looked_at: Duration,
    tiny_calls: Option<u64>,
    opens: Option<f64>,
}

#[derive(Clone, Default)]
struct Process {
    io: Io,
    effort: Effort,
    inspection: Inspection,
}

#[derive(Clone, Default)]
struct Inspection {
    at: Duration,
    io: Io,
    reaped_minor_faults: u64,
    descriptors: Vec<Descriptor>,
    /// For reading and for writing: above zero if that goes to files.
    on_files: [u8; 2],
    opens: Opens,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Read,
    Write,
}

/// A process with a flood of one kind or the other since the last look.
struct Suspect<'a> {
    member: &'a Member,
    process: Process,
    tiny_calls: [u64; 2],
    is_in_kernel: bool,
}

impl Files {
    pub fn update(&mut self, root: &Root, members: &[Member], age: Duration) {
        let span = age.saturating_sub(self.looked_at);
        if span < SHORTEST_SPAN {
            return;
        }
        let (mut known, mut suspects) = (take(&mut self.processes), Vec::new());
        for member in members {
            let Some(io) = member.io else { continue };
            let before = known.remove(&member.key()).unwrap_or_default();
            let effort = member.stat.own;
            let is_in_kernel = is_in_kernel(before.effort, effort, span);
            let tiny_calls = [Way::Read, Way::Write].map(|way| {
                let (calls, bytes) = way.gain(before.io, io);
                let is_many = calls as f64 >= MANY * span.as_secs_f64().max(1.0);
                if is_many && bytes / calls <= TINY { calls } else { 0 }
            });
            let process = Process { io, effort, ..before };
            if is_in_kernel || tiny_calls != [0, 0] {
                suspects.push(Suspect { member, process, tiny_calls, is_in_kernel });
            } else {
                self.processes.insert(member.key(), process);
            }
            (self.tiny_calls, self.opens) = (self.tiny_calls.or(Some(0)), self.opens.or(Some(0.0)));
        }

        suspects.sort_by_key(|suspect| suspect.process.inspection.at);
        suspects.iter_mut().take(INSPECTED).for_each(|suspect| suspect.inspect(root, age));
        for Suspect { member, process, tiny_calls, is_in_kernel } in suspects {
            let Inspection { on_files, opens, .. } = process.inspection;
            let counted = tiny_calls.into_iter().zip(on_files).filter(|(_, on)| *on > 0);
            let calls = counted.fold(0, |sum, (calls, _)| calls.saturating_add(sum));
            let opens = if is_in_kernel { opens.a_second() * span.as_secs_f64() } else { 0.0 };
            self.tiny_calls = self.tiny_calls.map(|total| total.saturating_add(calls));
            self.opens = self.opens.map(|total| total + opens);
            self.processes.insert(member.key(), process);
        }
        self.looked_at = age;
    }

    pub fn tiny_calls(&self) -> Option<u64> {
        self.tiny_calls
    }

    pub fn opens(&self) -> Option<u64> {
        self.opens.map(|opens| opens as u64)
    }
}

fn is_in_kernel(before: Effort, now: Effort, span: Duration) -> bool {
    let system = now.system.saturating_sub(before.system);
    let cpu = system + now.user.saturating_sub(before.user);
    now.cpu() >= START_UP && system >= span.mul_f64(IN_KERNEL.0).max(cpu.mul_f64(IN_KERNEL.1))
}

impl Suspect<'_> {
    fn inspect(&mut self, root: &Root, age: Duration) {
        let (pid, before) = (self.member.live_thread, take(&mut self.process.inspection));
        let mut now = Inspection {
            at: age,
            io: self.process.io,
            reaped_minor_faults: self.member.stat.reaped_minor_faults,
            descriptors: Descriptor::all_of(root, pid),
            ..Inspection::default()
        };
        if self.is_in_kernel {
            now.opens = before.opens.and_watch(root, pid, &before.descriptors, &now.descriptors);
        }
        // What it merely has from its parent is taken to be unused.
        let is_inherited = |open: &Descriptor| {
            Descriptor::target_of(root, self.member.stat.parent, open.number).as_ref()
                == Some(&open.target)
        };
        for way in [Way::Read, Way::Write] {
            let is_on_files = self.tiny_calls[way as usize] > 0
                && (now.has_moved_in_files(&before, way)
                    || now.has_only_files(&before, way, is_inherited));
            let recalled = before.on_files[way as usize].saturating_sub(1);
            now.on_files[way as usize] = if is_on_files { RECALL } else { recalled };
        }
        self.process.inspection = now;
    }
}

impl Inspection {
    /// Whether its files changed by about as much as its calls moved.
    fn has_moved_in_files(&self, before: &Self, way: Way) -> bool {
        let (_, bytes) = way.gain(before.io, self.io);
        let moved = |file: &Descriptor| {
            match before.descriptors.iter().find(|earlier| earlier.target == file.target) {
                Some(earlier) if earlier.position > file.position => bytes,
                Some(earlier) => file.position - earlier.position,
                // More is the work of those from which it inherited the file.
                None if file.position / 2 > bytes => 0,
                None => file.position,
            }
        };
        let moved = self.files(way).map(moved).fold(0, u64::saturating_add);
        moved > bytes / 2 || self.opens.a_second() >= MANY
    }

    /// Calls such as `pread` move no position, so it is enough that they have nowhere else to go.
    fn has_only_files(
        &self,
        before: &Self,
        way: Way,
        is_inherited: impl Fn(&Descriptor) -> bool,
    ) -> bool {
        // The calls of a child are added to its parent's when it is reaped.
        let are_its_own = self.reaped_minor_faults == before.reaped_minor_faults;
        let is_candidate = |file: &Descriptor| match way {
            Way::Read => file.number > 2,
            // A log that grows by itself is no reason to blame it for what it prints.
            Way::Write => file.number > 2 && self.io.dirtied.0 > 0 && file.position <= TINY,
        };
        let mut others = self.descriptors.iter().filter(|it| !Descriptor::is_stored(&it.target));
        let is_unused = |other: &Descriptor| {
            !way.suits(other)
                || way == Way::Read && other.target.ends_with("null")
                || is_inherited(other)
        };
        are_its_own
            && self.files(way).any(|file| is_candidate(file) && !is_inherited(file))
            && others.all(is_unused)
    }

    fn files(&self, way: Way) -> impl Iterator<Item = &Descriptor> {
        self.descriptors.iter().filter(move |it| way.suits(it) && Descriptor::is_stored(&it.target))
    }
}

impl Way {
    /// In calls and in bytes.
    fn gain(self, before: Io, now: Io) -> (u64, u64) {
        let [before, now] = [before, now].map(|io| match self {
            Self::Read => (io.read_calls, io.read.0),
            Self::Write => (io.write_calls, io.written.0),
        });
        (now.0.saturating_sub(before.0), now.1.saturating_sub(before.1))
    }

    fn suits(self, descriptor: &Descriptor) -> bool {
        match self {
            // A terminal is open both ways under each of the three streams.
            Self::Read => descriptor.can_read && !matches!(descriptor.number, 1 | 2),
            Self::Write => descriptor.can_write && descriptor.number != 0,
        }
    }
}
