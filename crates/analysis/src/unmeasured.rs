//! Why something was not measured, and what would enable it.

use jobgauge_model::{Evidence, NotChecked, Obstacle, Sensor, Source, Unmeasured};

use crate::case::{Case, Missing};
use crate::ceilings::flops;

impl Missing {
    /// One sentence for every rule that needs more than accounting, so that they share a line.
    pub const SERIES: Self =
        Self("the job was not watched as it ran; `jobgauge run` or the node agent does that");

    pub fn hindered(sensor: Sensor, obstacle: Obstacle) -> Self {
        Self(hindered(sensor, obstacle))
    }
}

impl Case<'_> {
    /// No rule needs energy, so a watched run says by itself why its processors' is left out.
    pub fn unmeasured_energy(&self) -> Option<NotChecked> {
        let note = notes(self.evidence).find(|note| note.sensor == Sensor::Energy)?;
        Some(NotChecked { rule: "energy", reason: hindered(note.sensor, note.obstacle) })
    }

    /// For a rule that lacks this sensor's figures.
    pub fn unmeasured(&self, sensor: Sensor) -> Missing {
        unmeasured(self.evidence, sensor)
    }

    /// Memory traffic that no counter saw can only be the program's own count.
    pub fn is_traffic_reported(&self) -> bool {
        let mut of_memory =
            notes(self.evidence).filter(|note| note.sensor == Sensor::MemoryCounters);
        of_memory.any(|note| matches!(note.obstacle, Obstacle::Absent | Obstacle::Forbidden))
    }
}

pub fn unmeasured(evidence: &Evidence, sensor: Sensor) -> Missing {
    let source = evidence.job.used.source.unwrap_or(evidence.job.source);
    let is_watched = matches!(source, Source::Recording | Source::Agent);
    match evidence.detail.as_ref().and_then(|detail| note_on(sensor, &detail.unmeasured)) {
        // It has its FLOP/s, so there is no need to say how else to get them.
        Some(note) if sensor == Sensor::VectorCounters && flops(evidence).is_some() => {
            Missing(hindered(sensor, note.obstacle))
        }
        Some(note) => Missing(hindered(note.sensor, note.obstacle)),
        None if evidence.timelines.is_empty() && !is_watched => Missing::SERIES,
        None => Missing(not_recorded(sensor)),
    }
}

/// Without any counters, there are none of a special kind either.
fn note_on(sensor: Sensor, notes: &[Unmeasured]) -> Option<&Unmeasured> {
    let on = |wanted: Sensor| notes.iter().find(|note| note.sensor == wanted);
    let general = match sensor {
        Sensor::VectorCounters => on(Sensor::Counters).or(on(Sensor::FlopCounters)),
        Sensor::FlopCounters => on(Sensor::Counters),
        Sensor::MemoryCounters => {
            on(Sensor::Counters).filter(|note| note.obstacle == Obstacle::Absent)
        }
        _ => None,
    };
    general.or(on(sensor))
}

fn notes(evidence: &Evidence) -> impl Iterator<Item = &Unmeasured> {
    evidence.detail.iter().flat_map(|detail| &detail.unmeasured)
}

fn hindered(sensor: Sensor, obstacle: Obstacle) -> &'static str {
    use Obstacle::*;
    use Sensor::*;
    match (sensor, obstacle) {
        (RunQueue, Forbidden) => "its threads may not be read; run as their owner or as root",
        (RunQueue, _) => {
            "the kernel does not report waiting for a core; it needs CONFIG_SCHED_INFO"
        }
        (Numa, Forbidden) => "its memory map may not be read; run as its owner or as root",
        (Numa, _) => "the kernel does not say where its memory is; it needs CONFIG_NUMA",
        (Gpus, Absent) => "no GPU driver was found; it takes libnvidia-ml.so.1 or amdgpu",
        (Gpus, Forbidden) => "the GPUs may not be read; it takes access to their files in /dev",
        (Gpus, Unsupported) => {
            "these GPUs do not report their use, as with MIG slices; it takes a whole GPU"
        }
        (Gpus, Shared) => "its GPUs also served other jobs; it takes GPUs of its own",
        (Gpus, Hung) => "the GPU driver failed or did not answer; tell the administrators",
        (Counters | FlopCounters | VectorCounters, Forbidden) => {
            "hardware counters are forbidden; they need kernel.perf_event_paranoid at 2 or less, \
             and the agent CAP_PERFMON"
        }
        (Counters, Absent) => {
            "the node has no hardware counters; a virtual machine needs its PMU passed through. For \
             a roofline, the program can write its FLOPs and bytes to $JOBGAUGE_METRICS"
        }
        (Counters, Unsupported) => {
            "jobgauge cannot read this processor's counters, as where it has two kinds of core. \
             For a roofline, the program can write its FLOPs and bytes to $JOBGAUGE_METRICS"
        }
        (Counters | FlopCounters | VectorCounters, Shared) => {
            "the hardware counters also covered other jobs; it takes cores of its own"
        }
        (Counters | FlopCounters | VectorCounters | MemoryCounters, Hung) => {
            "the hardware counters did not answer; another profiler may hold them"
        }
        (FlopCounters, _) => {
            "no FLOP counters are known for this processor. For a roofline, the program can write \
             its FLOPs to $JOBGAUGE_METRICS"
        }
        (VectorCounters, Absent) => {
            "the node has no hardware counters; a virtual machine needs its PMU passed through"
        }
        (VectorCounters, _) => {
            "this processor's counters cannot tell scalar from vector operations"
        }
        (MemoryCounters, Forbidden) => {
            "memory bandwidth may not be read; it needs kernel.perf_event_paranoid at 0 or less, \
             or CAP_PERFMON"
        }
        (MemoryCounters, Shared) => {
            "memory bandwidth is counted for whole sockets; it takes a node of its own"
        }
        (MemoryCounters, _) => {
            "the node has no counters of memory bandwidth that jobgauge knows; the program can \
             write the bytes that it moves to $JOBGAUGE_METRICS"
        }
        (Energy, Forbidden) => {
            "the processors' energy (RAPL) can be read only by root, such as the node agent"
        }
        (Energy, Shared) => "the energy counters also covered other jobs",
        (Energy, _) => {
            "the processors have no energy counters; it takes RAPL, which virtual machines lack"
        }
        (Interconnect, Shared) => {
            "the network is counted for whole nodes; it takes nodes of its own"
        }
        (Interconnect, Forbidden) => "the counters in /sys/class/infiniband may not be read",
        (Interconnect, Absent) => "the node has no InfiniBand; the node agent also counts Ethernet",
        (Interconnect, _) => "the InfiniBand counters are stuck or fail; tell the administrators",
        (FileSystems, Shared) => {
            "shared file systems are counted for whole nodes; it takes nodes of its own"
        }
        (FileSystems, Forbidden) => {
            "the file system's counters can be read only by root, such as the node agent"
        }
        (FileSystems, Hung) => "a shared file system did not answer; tell the administrators",
        (FileSystems, _) => "the node has no Lustre, NFS or GPFS counters",
    }
}

/// Nothing says what stood in the way.
fn not_recorded(sensor: Sensor) -> &'static str {
    use Sensor::*;
    match sensor {
        RunQueue => "its threads were not watched; `jobgauge run` or the node agent does that",
        Numa => "where its memory lay was not recorded; `jobgauge run` or the node agent does that",
        Gpus => "the use of its GPUs was not recorded",
        Counters | FlopCounters | VectorCounters | MemoryCounters => {
            "the hardware counters for this were not recorded"
        }
        Energy => "its energy was not recorded",
        Interconnect => "its network traffic was not recorded",
        FileSystems => "its traffic to shared file systems was not recorded",
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Unmeasured;

    use super::*;
    use crate::siblings::Siblings;
    use crate::testing::run;

    fn reason(notes: &[(Sensor, Obstacle)], sensor: Sensor) -> Missing {
        let mut run = run();
        let notes = notes.iter().map(|&(sensor, obstacle)| Unmeasured { sensor, obstacle });
        run.evidence.detail.get_or_insert_default().unmeasured.extend(notes);
        let alone = Siblings::of([&run.evidence].into_iter(), &crate::Policy::default());
        Case::new(&run.evidence, &run.settings, &alone, None, true).unmeasured(sensor)
    }

    #[test]
    fn accounting_has_one_reason_for_every_sensor() {
        assert_eq!([Sensor::Numa, Sensor::Counters].map(|s| reason(&[], s)), [Missing::SERIES; 2]);
    }

    #[test]
    fn forbidden_counters_explain_each_kind_and_name_the_setting() {
        let forbidden = [(Sensor::Counters, Obstacle::Forbidden)];
        assert!(reason(&forbidden, Sensor::VectorCounters).0.contains("perf_event_paranoid at 2"));
        assert_eq!(reason(&forbidden, Sensor::Numa), Missing::SERIES);
    }

    #[test]
    fn memory_counters_have_a_reason_of_their_own_unless_the_node_has_no_counters_at_all() {
        let with = |obstacle| {
            let notes = [Sensor::Counters, Sensor::MemoryCounters].map(|sensor| (sensor, obstacle));
            reason(&notes, Sensor::MemoryCounters).0
        };
        assert!(with(Obstacle::Forbidden).contains("perf_event_paranoid at 0"));
        assert!(with(Obstacle::Absent).contains("virtual machine"));
    }
}
