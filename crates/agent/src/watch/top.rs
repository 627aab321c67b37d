//! The processes of a job that used most, so that nobody needs ssh and `top`.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::time::Duration;

use jobgauge_model::{Bytes, ProcessSnapshot, Seconds, Unit};

use super::moment::Moment;
use super::values::rounded;
use crate::inside::Runnable;
use crate::processes::{Key, Member, seconds};

const BY_CPU: usize = 12;
const BY_MEMORY: usize = 4;
/// One that ends below both is forgotten.
const NOTABLE: (Seconds, Bytes) = (Seconds(1.0), Bytes(64 << 20));

#[derive(Clone, Default)]
pub struct Top {
    at: Duration,
    alive: HashMap<Key, ProcessSnapshot>,
    ended: Vec<ProcessSnapshot>,
}

impl Top {
    /// `sizes` are each member's.
    pub fn update(
        &mut self,
        members: &[Member],
        sizes: &[Bytes],
        runnable: &[Runnable],
        now: &Moment,
    ) {
        let mut gone = take(&mut self.alive);
        let running: HashSet<_> = runnable.iter().map(|thread| thread.process).collect();
        for (member, &size) in members.iter().zip(sizes) {
            let (stat, before) = (&member.stat, gone.remove(&member.key()));
            let cpu = seconds(stat.own.cpu());
            let (gain, span) = match &before {
                Some(before) => {
                    (cpu.saturating_sub(before.cpu), Some(now.at.saturating_sub(self.at)))
                }
                None => (cpu, now.age_of(stat.started)),
            };
            let span = span.filter(|&span| span >= now.shortest_span);

            let process = ProcessSnapshot {
                pid: member.pid.0.cast_unsigned(),
                program: stat.name.clone(),
                state: Some(if running.contains(&member.pid) { 'R' } else { stat.state }),
                threads: stat.threads,
                cpu,
                busy_cores: span.map(|span| rounded(gain.0 / span.as_secs_f64(), Unit::Cores)),
                mem: Some(size),
                mem_peak: before.and_then(|before| before.mem_peak).max(Some(size)),
            };
            self.alive.insert(member.key(), process);
        }
        let notable =
            gone.into_values().filter(|it| it.cpu >= NOTABLE.0 || it.mem_peak >= Some(NOTABLE.1));
        self.ended.extend(notable.map(|it| ProcessSnapshot { state: None, mem: None, ..it }));
        (self.ended, self.at) = (first(&self.ended), now.at);
    }

    /// Those that run now are never crowded out by those that have ended.
    pub fn list(&self) -> Vec<ProcessSnapshot> {
        let mut list = first(self.alive.values());
        list.extend(
            first(list.iter().chain(&self.ended)).into_iter().filter(|it| it.state.is_none()),
        );
        list.sort_by(|a, b| b.cpu.0.total_cmp(&a.cpu.0));
        list
    }
}

fn first<'a>(processes: impl IntoIterator<Item = &'a ProcessSnapshot>) -> Vec<ProcessSnapshot> {
    let mut all: Vec<_> = processes.into_iter().collect();
    all.sort_by(|a, b| b.cpu.0.total_cmp(&a.cpu.0).then(a.pid.cmp(&b.pid)));
    if let Some(rest) = all.get_mut(BY_CPU..) {
        rest.sort_by_key(|process| Reverse(process.mem_peak));
    }
    all.into_iter().take(BY_CPU + BY_MEMORY).cloned().collect()
}
