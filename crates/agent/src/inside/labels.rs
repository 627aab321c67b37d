//! What busy processes say of themselves: their parts in the job, and the libraries that they have loaded.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::mem::take;
use std::time::Duration;

use jobgauge_model::Text;
use jobgauge_probe::{Descriptor, Environment, Root, libraries};

use crate::processes::{Key, Member};

/// A process that has used less is not worth a read.
const BUSY: Duration = Duration::from_millis(50);
/// A program loads libraries as it goes, so they are read again when its time has grown so much.
const GROWTH: u32 = 3;
const MOST_LIBRARIES: usize = 200;
const MOST_PROGRAMS: usize = 50;
/// Open MPI, PMIx, MPICH and Intel MPI, MVAPICH, and HPE's PALS.
const MPI_RANKS: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID"];

#[derive(Clone, Default)]
pub struct Labels {
    /// With the program that it ran then, since `exec` brings a new environment.
    parts: HashMap<Key, (Text, Part)>,
    /// The CPU time of the process from which each program's libraries were last read.
    read_at: HashMap<Text, Duration>,
    libraries: BTreeSet<Text>,
}

/// What tells a process from others of the same program.
#[derive(Clone, Copy, Default)]
pub struct Part {
    pub rank: Option<u32>,
    pub input_pipe: Option<u64>,
}

impl Labels {
    pub fn update(&mut self, root: &Root, members: &[Member]) {
        let mut known = take(&mut self.parts);
        let outputs = LazyCell::new(|| {
            let pipes = members.iter().filter_map(|it| Descriptor::pipe(root, it.live_thread, 1));
            pipes.collect::<BTreeSet<_>>()
        });
        for member in members {
            let (name, cpu) = (&member.stat.name, member.stat.own.cpu());
            if cpu < BUSY {
                continue;
            }
            let read = || {
                let environment = Environment::read(root, member.live_thread);
                let input = Descriptor::pipe(root, member.live_thread, 0);
                let input_pipe = input.filter(|pipe| outputs.contains(pipe));
                (name.clone(), Part { rank: environment.as_ref().and_then(rank_in), input_pipe })
            };
            let part = known.remove(&member.key()).filter(|(program, _)| program == name);
            self.parts.insert(member.key(), part.unwrap_or_else(read));

            let has_room = self.read_at.len() < MOST_PROGRAMS;
            if self.read_at.get(name).map_or(has_room, |at| cpu >= at.saturating_mul(GROWTH)) {
                self.read_at.insert(name.clone(), cpu);
                self.add_libraries(libraries(root, member.live_thread));
            }
        }
    }

    pub fn part_of(&self, process: Key) -> Part {
        self.parts.get(&process).map(|(_, part)| *part).unwrap_or_default()
    }

    pub fn libraries(&self) -> Vec<Text> {
        self.libraries.iter().cloned().collect()
    }

    /// An interpreter's many modules give way to libraries proper.
    fn add_libraries(&mut self, more: BTreeSet<Text>) {
        let mut all: Vec<_> = self.libraries.union(&more).cloned().collect();
        all.sort_by_key(|name| !name.starts_with("lib"));
        self.libraries = all.into_iter().take(MOST_LIBRARIES).collect();
    }
}

/// The rank that a launcher gave to the process with this environment.
pub fn rank_in(environment: &Environment) -> Option<u32> {
    let number = |name: &str| environment.var(name)?.parse::<u32>().ok();
    let of_torchrun = || number("LOCAL_RANK").and(number("RANK"));
    // A batch script has a task's id too, but is no step.
    let of_srun = || number("SLURM_STEP_NUM_TASKS").and(number("SLURM_PROCID"));
    of_torchrun().or_else(|| MPI_RANKS.into_iter().find_map(number)).or_else(of_srun)
}
