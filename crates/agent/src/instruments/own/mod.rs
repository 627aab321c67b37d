//! A program's own metrics: lines in the file that `JOBGAUGE_METRICS` names.

mod tally;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use jobgauge_model::Text;
use jobgauge_probe::{Appended, Environment, Flood, Identity, Pid, Root};

use self::tally::Tally;
pub use self::tally::Told;
use super::{Instrument, Kind, Readings, Scene, Tenant, Watcher};

pub const VARIABLE: &str = "JOBGAUGE_METRICS";
/// Of each job at one reading, since an environment is dear to read.
const MOST_PROCESSES_ASKED: usize = 8;

/// `run` knows the file, and keeps a [`Journal`] itself.
pub const KIND: Kind = Kind {
    sensors: &[],
    find: |root, watcher| match watcher {
        Watcher::Agent => Ok(Box::new(Journals { root: root.clone(), jobs: BTreeMap::new() })),
        Watcher::Run => Err(jobgauge_model::Obstacle::Absent),
    },
    is_inherited: false,
};

pub struct Journal {
    file: Appended,
    tally: Tally,
}

impl Journal {
    pub fn new(file: Appended, now: Duration) -> Self {
        Self { file, tally: Tally::new(now) }
    }

    pub fn read(&mut self, now: Duration) -> Vec<Told> {
        let lines = self.file.new_lines().unwrap_or_else(|Flood| {
            let problem = self.tally.problem.take();
            self.tally = Tally::new(now);
            self.tally.problem = problem.or(Some("over 4 MiB came between two readings".into()));
            String::new()
        });
        self.tally.add(&lines, now)
    }

    /// The first thing that was left out.
    pub fn problem(self) -> Option<String> {
        self.tally.problem
    }
}

struct Journals {
    root: Root,
    jobs: BTreeMap<Text, Search>,
}

#[derive(Default)]
struct Search {
    asked: HashSet<Pid>,
    /// The file is reached through that process, and only while it lives.
    found: Option<(Pid, Journal)>,
}

impl Instrument for Journals {
    fn read(&mut self, scene: &Scene) -> Readings {
        let (mut before, mut readings) = (std::mem::take(&mut self.jobs), Readings::default());
        for job in &scene.jobs {
            let mut search = before.remove(&job.id).unwrap_or_default();
            if let Some(journal) = search.journal(&self.root, job, scene.at) {
                let told = journal.read(scene.at).into_iter().map(|it| (it.channel, it.value));
                readings.jobs.insert(job.id.clone(), told.collect());
            }
            self.jobs.insert(job.id.clone(), search);
        }
        readings
    }
}

impl Search {
    fn journal(&mut self, root: &Root, job: &Tenant, now: Duration) -> Option<&mut Journal> {
        if self.found.take_if(|(pid, _)| !job.pids.contains(pid)).is_some() {
            self.asked.clear();
        }
        if self.found.is_none() {
            let living: HashSet<_> = job.pids.iter().collect();
            self.asked.retain(|pid| living.contains(pid));
            let unasked = job.pids.iter().filter(|&&pid| self.asked.insert(pid));
            self.found = unasked.take(MOST_PROCESSES_ASKED).find_map(|&pid| {
                let environment = Environment::read(root, pid)?;
                let path = Path::new(environment.var(VARIABLE)?);
                // A helper of root's can carry a user's variables.
                let owner = Identity::read(root, pid)?.user;
                let is_ours = Identity::read(root, *job.pids.last()?)?.user == owner;
                let file = is_ours.then(|| Appended::of_process(root, pid, path, owner))?;
                Some((pid, Journal::new(file, now)))
            });
        }
        self.found.as_mut().map(|(_, journal)| journal)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_agent_finds_the_file_in_the_environment_of_a_jobs_process() {
        let (tree, user) = (tempfile::tempdir().unwrap(), jobgauge_probe::own_user());
        let write = |path: &str, text: &str| {
            let path = tree.path().join("proc").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        for (pid, environment) in [(7, "HOME=/\0"), (8, "JOBGAUGE_METRICS=/tmp/m\0")] {
            write(&format!("{pid}/environ"), environment);
            write(&format!("{pid}/status"), &format!("Uid:\t{user}\n"));
        }
        let mut journals = (KIND.find)(&Root::new(tree.path()), Watcher::Agent).unwrap();
        let mut read = |at_s| {
            let job = Tenant { id: "1".into(), pids: vec![Pid(7), Pid(8)], ..Tenant::default() };
            let scene =
                Scene { at: Duration::from_secs(at_s), jobs: vec![job], ..Scene::default() };
            journals.read(&scene).jobs["1"].clone()
        };
        assert_eq!(read(100), []);
        write("8/root/tmp/m", "steps 30\n");
        let told = read(115);
        assert_eq!((told[0].0.name.as_str(), told[0].1), ("own_steps", 2.0));
    }
}
