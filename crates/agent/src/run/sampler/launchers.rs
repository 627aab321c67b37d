//! Notices programs that have their work done outside our tree, where we cannot measure it.

use std::collections::HashMap;
use std::time::Duration;

use crate::processes::Member;

/// What these start descends from a daemon, even on this node.
const REMOTE: [&str; 11] = [
    "srun",
    "qrsh",
    "pbsdsh",
    "pbs_tmrsh",
    "aprun",
    "ssh",
    "rsh",
    "pdsh",
    "clush",
    "docker",
    "docker-compose",
];
/// MPI launchers and their helpers. They start this node's ranks themselves, or through the above.
const MPI: [&str; 9] = [
    "mpirun",
    "mpiexec",
    "orterun",
    "prterun",
    "prte",
    "orted",
    "prted",
    "hydra_pmi_proxy",
    "hydra_bstrap_pr",
];
/// A launcher's scripts and probes use less CPU time than this, and a rank soon uses more.
const RANK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Launchers {
    job_has_other_nodes: bool,
    /// Started by the command itself, not by an MPI launcher.
    remote: Option<&'static str>,
    mpi: Option<&'static str>,
    remote_below_mpi: bool,
    local_ranks: bool,
}

#[derive(Clone, Copy)]
enum Ancestry {
    Plain,
    Mpi,
    Remote,
}

impl Launchers {
    pub fn new(job_has_other_nodes: bool) -> Self {
        Self { job_has_other_nodes, ..Self::default() }
    }

    /// Parents must come before their children.
    pub fn update(&mut self, members: &[Member]) {
        let mut ancestries = HashMap::new();
        for Member { pid, stat, .. } in members {
            // Debian's are `mpirun.openmpi` and the like, and Intel's is `mpiexec.hydra`.
            let stem = stat.name.split('.').next();
            let remote = REMOTE.into_iter().find(|&name| name == stat.name);
            let mpi = MPI.into_iter().find(|&name| Some(name) == stem);
            let above = ancestries.get(&stat.parent).copied().unwrap_or(Ancestry::Plain);
            let ancestry = match (above, remote, mpi) {
                (Ancestry::Plain, Some(_), _) => {
                    self.remote = self.remote.or(remote);
                    Ancestry::Remote
                }
                (Ancestry::Plain, None, Some(_)) => {
                    self.mpi = self.mpi.or(mpi);
                    Ancestry::Mpi
                }
                (Ancestry::Mpi, Some(_), _) => {
                    self.remote_below_mpi = true;
                    Ancestry::Remote
                }
                (Ancestry::Mpi, None, None) => {
                    self.local_ranks |= stat.own.cpu() >= RANK;
                    Ancestry::Mpi
                }
                _ => above,
            };
            ancestries.insert(*pid, ancestry);
        }
    }

    /// The launcher because of which the figures miss work of the allocation that is judged.
    pub fn unseen_work(&self) -> Option<&'static str> {
        // In a job of several nodes only this node's part is judged, and local ranks are all of that.
        let mpi_hides_work =
            if self.job_has_other_nodes { !self.local_ranks } else { self.remote_below_mpi };
        self.remote.or(self.mpi.filter(|_| mpi_hides_work))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::processes::testing::member;

    /// Each process is its name and its parent's place in the list, counted from 1.
    fn unseen(job_has_other_nodes: bool, tree: &[(&str, i32)]) -> Option<&'static str> {
        let members =
            (1..).zip(tree).map(|(pid, &(name, parent))| member(pid, parent).named(name).ran(1));
        let mut launchers = Launchers::new(job_has_other_nodes);
        launchers.update(&members.collect::<Vec<_>>());
        launchers.update(&[]);
        launchers.unseen_work()
    }

    #[test]
    fn a_remote_launcher_hides_work_even_on_one_node() {
        assert_eq!(unseen(false, &[("sh", 0), ("srun", 1)]), Some("srun"));
        assert_eq!(unseen(false, &[("sh", 0), ("sshfs", 1), ("srun.py", 1)]), None);
    }

    #[test]
    fn mpi_with_its_local_ranks_below_us_hides_nothing_of_this_node() {
        assert_eq!(unseen(false, &[("mpirun", 0), ("md", 1)]), None);
        assert_eq!(unseen(true, &[("mpirun", 0), ("srun", 1), ("md", 1)]), None);
    }

    #[test]
    fn mpi_whose_ranks_are_elsewhere_hides_work() {
        assert_eq!(unseen(true, &[("mpirun.openmpi", 0)]), Some("mpirun"));
        assert_eq!(
            unseen(false, &[("mpiexec.hydra", 0), ("srun", 1), ("srun", 2)]),
            Some("mpiexec")
        );
    }
}
