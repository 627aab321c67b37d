//! Which of a job's written metrics become ours, be they an archive's or a collector's.

use jobgauge_model::{Describes, MemKind, Metric, Text, Timeline};

use crate::names::{CGROUP_MEMORY, NICE_CPU, Names, USER_CPU};
use crate::series;

#[derive(Default)]
pub struct Picked {
    pub timelines: Vec<Timeline>,
    /// The written metrics that have gone into them.
    pub names: Vec<Text>,
}

/// `convert` gives what is written under a name as a metric, if it can.
pub fn pick(names: &Names, convert: impl Fn(&str, &Metric) -> Option<Vec<Timeline>>) -> Picked {
    let mut picked = Picked::default();
    for metric in &Metric::KNOWN {
        let found = names.of(metric).filter_map(|name| Some((name, convert(name, metric)?)));
        // The job's own figures say more than its node's, whatever their name.
        let is_the_nodes = |line: &Timeline| line.describes == Describes::SharedNode;
        if let Some((name, lines)) = found.min_by_key(|(_, lines)| lines.iter().all(is_the_nodes)) {
            picked.names.push(name.into());
            picked.timelines.extend(lines);
        }
    }
    if picked.has(USER_CPU) {
        let nice = convert(NICE_CPU, &Metric::CpuBusy).filter(|_| !names.is_sites(NICE_CPU));
        if picked.add_to_busy(&nice.unwrap_or_default()) {
            picked.names.push(NICE_CPU.into());
        }
        let kernel = picked.timelines.iter().filter(|line| line.metric == Metric::CpuSystem);
        let kernel: Vec<_> = kernel.cloned().collect();
        picked.add_to_busy(&kernel);
    }
    picked
}

impl Picked {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|picked| picked == name)
    }

    pub fn mem_kind(&self) -> MemKind {
        if self.has(CGROUP_MEMORY) { MemKind::WithCache } else { MemKind::Resident }
    }

    /// Says whether any of it was measured as the busy cores were.
    fn add_to_busy(&mut self, more: &[Timeline]) -> bool {
        let mut is_added = false;
        for busy in self.timelines.iter_mut().filter(|line| line.metric == Metric::CpuBusy) {
            if let Some(more) = more.iter().find(|more| series::are_alike(more, busy)) {
                series::join(busy, more, |own, more| Some(own? + more));
                is_added = true;
            }
        }
        is_added
    }
}
