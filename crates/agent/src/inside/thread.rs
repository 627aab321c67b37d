//! One thread, from one look to the next.

use std::sync::Arc;
use std::time::Duration;

use jobgauge_model::{Text, Thread};
use jobgauge_probe::{Root, Stat, Task};

use super::labels::Part;
use crate::processes::seconds;

/// A thread that has used less is neither listed nor asked for its binding.
pub const NOTABLE: Duration = Duration::from_millis(20);
/// Its binding is read again when its CPU time has grown by this factor.
const GROWTH: f64 = 1.5;
/// A thread that is found running is taken to sleep as it did at most so many looks ago.
const RECALL: u8 = 8;
/// The share of the time from which a thread wants a core. The short waits of many that mostly
/// sleep add up, and hold up nothing.
const RESTLESS: f64 = 0.33;
/// A thread's start is known in ticks, and ours is taken from the job's first process.
const BIRTH_UNCERTAIN: Duration = Duration::from_millis(20);
const PLACES_LISTED: usize = 4;
const PLACES_KEPT: usize = 32;

#[derive(Clone)]
pub struct Followed {
    pub task: Task,
    /// In ticks since boot.
    pub started: u64,
    pub program: Text,
    pub part: Part,
    pub cpu: Duration,
    pub last_seen: Duration,
    pub read_at: Duration,
    /// It slept through the time before it was last read.
    pub is_dormant: bool,
    first_seen: Duration,
    waited: Option<Duration>,
    io_delay: Duration,
    is_new: bool,
    /// When it cannot be interrupted, as far as the kernel last said.
    waits_for_storage: bool,
    /// For how many more looks its time off the cores counts as blocked.
    blocked_for: u8,
    /// With its CPU time when that was read.
    binding: Option<(Arc<[u32]>, Duration)>,
    /// The time that it gained before each look goes to the hardware thread where it was then.
    ran_on: Vec<(u32, Duration)>,
}

/// What one thread adds to the job's totals.
pub struct Gain {
    pub cpu: Duration,
    pub waited: Option<Duration>,
    pub blocked: Duration,
}

impl Followed {
    /// `born` is after the job's start, and `last_look` the one that did not find it yet.
    pub fn new(task: Task, started: u64, born: Duration, last_look: Duration) -> Self {
        Self {
            task,
            started,
            program: Text::default(),
            part: Part::default(),
            cpu: Duration::ZERO,
            last_seen: born,
            read_at: last_look,
            is_dormant: false,
            first_seen: born,
            waited: None,
            io_delay: Duration::ZERO,
            is_new: true,
            waits_for_storage: true,
            blocked_for: 0,
            binding: None,
            ran_on: Vec::new(),
        }
    }

    pub fn advance(&mut self, root: &Root, stat: &Stat, age: Duration) -> Gain {
        let schedule = self.task.schedule(root);
        let cpu = schedule.map_or(stat.own.cpu(), |schedule| schedule.ran);
        let waited = schedule.map(|schedule| schedule.waited);
        let span = age.saturating_sub(self.read_at);
        let mut gain = Gain {
            cpu: cpu.saturating_sub(self.cpu),
            waited: waited.map(|now| now.saturating_sub(self.waited.unwrap_or_default())),
            blocked: Duration::ZERO,
        };
        // Lustre's waits are of the kind that shows as `I`.
        let is_stuck = matches!(stat.state, 'D' | 'I');
        if let Some(reason) = is_stuck.then(|| self.task.may_wait_for_storage(root)).flatten() {
            self.waits_for_storage = reason;
        }
        let is_blocked = is_stuck && self.waits_for_storage;
        self.blocked_for = match stat.state {
            'R' => self.blocked_for.saturating_sub(1),
            _ => RECALL * u8::from(is_blocked),
        };
        let wanted = gain.cpu + gain.waited.unwrap_or_default();
        if wanted < span.mul_f64(RESTLESS) {
            gain.waited = gain.waited.map(|_| Duration::ZERO);
        }
        if std::mem::take(&mut self.is_new) {
            // It stands in for the short-lived threads that no look finds.
            let life = age.saturating_sub(self.first_seen).saturating_sub(BIRTH_UNCERTAIN);
            if stat.state == 'R' && wanted > life.mul_f64(RESTLESS) {
                gain.waited = waited.map(|waited| span.mul_f64(waited.div_duration_f64(wanted)));
            }
            gain.blocked = if is_blocked { span } else { Duration::ZERO };
        } else {
            let off = span.saturating_sub(wanted);
            // Delay accounting is exact, but mostly switched off, and blind to file servers.
            let delay = stat.io_delay.saturating_sub(self.io_delay);
            gain.blocked = if self.blocked_for > 0 { off } else { delay.min(off) };
        }
        self.is_dormant = stat.state == 'S' && gain.cpu.is_zero();
        (self.cpu, self.waited) = (cpu.max(self.cpu), waited.or(self.waited));
        (self.io_delay, self.read_at, self.last_seen) = (stat.io_delay, age, age);
        if let Some(hwthread) = stat.hwthread.filter(|_| !gain.cpu.is_zero()) {
            self.place(root, hwthread, gain.cpu);
        }
        gain
    }

    /// `allowed` are the job's hardware threads.
    pub fn report(&self, allowed: &[u32]) -> Thread {
        let binding = self.binding.as_ref().map(|(binding, _)| binding);
        let is_narrow =
            |binding: &&Arc<[u32]>| allowed.iter().any(|id| binding.binary_search(id).is_err());
        let share = |time: Duration| (time.div_duration_f32(self.cpu) * 100.0).round() / 100.0;
        let places = self.ran_on.iter().map(|&(hwthread, time)| (hwthread, share(time)));
        Thread {
            pid: self.task.process.0.cast_unsigned(),
            tid: self.task.thread.0.cast_unsigned(),
            program: self.program.clone(),
            rank: self.part.rank,
            input_pipe: self.part.input_pipe,
            first_seen: seconds(self.first_seen),
            last_seen: seconds(self.last_seen),
            cpu: seconds(self.cpu),
            waited: self.waited.map(seconds),
            bound_to: binding.filter(is_narrow).map(|binding| binding.to_vec()),
            ran_on: places.filter(|(_, share)| *share > 0.0).take(PLACES_LISTED).collect(),
        }
    }

    fn place(&mut self, root: &Root, hwthread: u32, time: Duration) {
        match self.ran_on.iter_mut().find(|(known, _)| *known == hwthread) {
            Some((_, total)) => *total += time,
            None => {
                self.ran_on.truncate(PLACES_KEPT - 1);
                self.ran_on.push((hwthread, time));
            }
        }
        self.ran_on.sort_by_key(|&(_, time)| std::cmp::Reverse(time));

        let is_stale = self.binding.as_ref().is_none_or(|(binding, at)| {
            self.cpu.div_duration_f64(*at) >= GROWTH || binding.binary_search(&hwthread).is_err()
        });
        if is_stale
            && self.cpu >= NOTABLE
            && let Some(binding) = self.task.allowed_hwthreads(root)
        {
            self.binding = Some((binding.into(), self.cpu));
        }
    }
}
