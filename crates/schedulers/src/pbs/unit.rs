//! Resizing a `nodes`, `select` or `-L` request without losing its other parts.

use std::fmt::Display;

use jobgauge_model::{Job, Resources};

use super::attributes::{size, spell_size};
use super::layout::{Group, Layout, NODES, Syntax};

/// The one node, chunk or task that a request repeats.
pub struct Unit {
    syntax: &'static Syntax,
    /// 0 where a host's name stands in its place.
    count: u32,
    cpus: u32,
    /// Without the count.
    parts: Vec<String>,
    /// Torque's `#excl`.
    suffix: String,
}

impl Unit {
    /// `None` for a request of unlike groups, where a change has no one place to go.
    pub fn of(job: &Job, syntax: &'static Syntax, layout: Option<Layout>) -> Option<Self> {
        let nodes = job.allocated.nodes.unwrap_or(1).to_string();
        let whole = layout.map_or(&*nodes, |layout| layout.written);
        let (group, suffix) = whole.split_at(whole.find('#').unwrap_or(whole.len()));
        let group = Some(Group(group)).filter(|group| !group.0.contains('+'))?;
        let count = group.count()?.max(1);
        let stated = group.get(syntax.cpus).and_then(|cpus| cpus.parse().ok());
        let cpus =
            stated.or(job.allocated.cpus.map(|cpus| cpus.div_ceil(count))).unwrap_or(1).max(1);
        let has_count = group.parts().next().is_some_and(|head| head.parse::<u32>().is_ok());
        let parts = group.parts().skip(has_count.into()).map(String::from).collect();
        let mut unit = Self { syntax, count, cpus, parts, suffix: suffix.into() };
        if layout.is_none() {
            unit.set(syntax.cpus, cpus);
            if let Some(gpus) =
                job.allocated.gpus.filter(|gpus| *gpus > 0 && job.request.wording.is_none())
            {
                unit.set(syntax.gpus, gpus.div_ceil(count));
            }
        } else if !has_count && *syntax == NODES {
            unit.count = 0;
        }
        Some(unit)
    }

    /// The new value, and the CPUs that it adds up to.
    pub fn changed(mut self, job: &Job, change: &Resources) -> (String, u32) {
        let old_count = self.count.max(1);
        // Small units may have been packed on fewer hosts, and a change of nodes counts hosts.
        let packed = old_count.div_ceil(job.allocated.nodes.unwrap_or(old_count).max(1));
        let merged = if change.nodes.is_some() { packed } else { 1 };
        let keeps_size = packed > 1 || (self.cpus == 1 && old_count > 1);
        let count = match (change.nodes, change.cpus) {
            (Some(nodes), _) => nodes.max(1),
            (None, Some(cpus)) if keeps_size => cpus.div_ceil(self.cpus).max(1),
            (None, Some(cpus)) => cpus.clamp(1, old_count),
            (None, None) => old_count,
        };
        let cpus =
            change.cpus.map_or(self.cpus.saturating_mul(merged), |all| all.div_ceil(count)).max(1);
        if cpus != self.cpus {
            self.set(self.syntax.cpus, cpus);
            self.fit_processes(cpus, merged);
        }
        let merged_gpus = self.number(self.syntax.gpus).map(|gpus| gpus.saturating_mul(merged));
        match change.gpus.map(|all| all.div_ceil(count)).or(merged_gpus) {
            Some(0) if change.gpus.is_some() => self.drop_gpus(),
            Some(gpus) => self.set(self.syntax.gpus, gpus),
            None => {}
        }
        if let Some(name) = self.syntax.mem {
            let merged_mem =
                self.get(name).filter(|_| merged > 1).and_then(size).map(|mem| mem.times(merged));
            if let Some(mem) = change.mem.map(|all| all.share(count)).or(merged_mem) {
                self.set(name, spell_size(mem));
            }
        }
        if self.count > 0 || count > 1 {
            self.parts.insert(0, count.to_string());
        }
        (self.parts.join(":") + &self.suffix, count.saturating_mul(cpus))
    }

    /// Keeps PBS Pro's MPI processes and OpenMP threads in step with the CPUs.
    fn fit_processes(&mut self, cpus: u32, merged: u32) {
        let mut room = cpus;
        if let Some(old) = self.number("mpiprocs") {
            let ranks = if old == self.cpus { cpus } else { old.saturating_mul(merged).min(cpus) };
            self.set("mpiprocs", ranks);
            room /= ranks.max(1);
        }
        if let Some(old) = self.number("ompthreads") {
            self.set("ompthreads", if old == self.cpus { room } else { old.min(room) });
        }
    }

    /// Torque's GPU modes mean nothing without GPUs.
    fn drop_gpus(&mut self) {
        let of_gpus =
            [self.syntax.gpus, "default", "exclusive_process", "exclusive_thread", "reseterr"];
        self.parts.retain(|part| !of_gpus.contains(&name_of(part)));
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.parts.iter().find_map(|part| Group(part).get(name))
    }

    fn number(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }

    fn set(&mut self, name: &str, value: impl Display) {
        let new = format!("{name}={value}");
        match self.parts.iter_mut().find(|part| name_of(part) == name) {
            Some(part) => *part = new,
            None => self.parts.push(new),
        }
    }
}

fn name_of(part: &str) -> &str {
    part.split_once('=').map_or(part, |(name, _)| name)
}
