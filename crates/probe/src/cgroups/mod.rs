//! The node's cgroups, version 1 and 2. They are only ever read.

mod mount;
mod own;
mod usage;

use std::path::{Path, PathBuf};

use self::mount::Mount;
pub use self::own::MemoryCgroup;
pub use self::usage::CgroupUsage;
use crate::{Pid, Root};

const USUAL_PLACE: &str = "sys/fs/cgroup";
/// Those of version 1 that have figures, and the one by which Slurm tracks processes.
const CONTROLLERS: [&str; 4] = ["cpuacct", "memory", "cpuset", "freezer"];
/// A user who is given a cgroup can nest others in it without end.
const MOST_LEVELS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cgroup {
    folder: PathBuf,
    /// `None` under version 2.
    controllers: Option<Vec<&'static str>>,
}

impl Cgroup {
    /// The top of each hierarchy that is of use, those of version 1 first.
    pub fn mounted(root: &Root) -> Vec<Self> {
        let mut tops: Vec<_> = match Mount::all(root) {
            Some(mounts) => mounts.into_iter().filter_map(Self::of_mount).collect(),
            // A captured tree has no table of mounts.
            None => {
                let top = Self { folder: USUAL_PLACE.into(), controllers: None };
                let named = |name: String| Self::version_1(&top.folder.join(&name), &name);
                let mut tops: Vec<_> = root.names_in(USUAL_PLACE).filter_map(named).collect();
                tops.push(top);
                tops
            }
        };
        tops.sort_by_key(|top| top.controllers.is_none());
        tops
    }

    /// Below the root; `None` under version 1.
    pub fn unified_folder(&self) -> Option<&Path> {
        self.controllers.is_none().then_some(&self.folder)
    }

    pub fn name(&self) -> &str {
        self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn child(&self, name: &str) -> Self {
        Self { folder: self.folder.join(name), controllers: self.controllers.clone() }
    }

    pub fn children(&self, root: &Root) -> Vec<Self> {
        root.list(&self.folder, |entry| {
            entry.file_type().ok().filter(|kind| kind.is_dir())?;
            Some(self.child(entry.file_name().to_str()?))
        })
    }

    /// With those in the cgroups below it.
    pub fn processes(&self, root: &Root) -> Vec<Pid> {
        let (mut pids, mut level) = (Vec::new(), vec![self.clone()]);
        for _ in 0..MOST_LEVELS {
            for cgroup in &level {
                let listed = cgroup.read(root, "cgroup.procs").unwrap_or_default();
                pids.extend(listed.lines().filter_map(|pid| pid.parse::<Pid>().ok()));
            }
            level = level.iter().flat_map(|cgroup| cgroup.children(root)).collect();
        }
        pids
    }

    fn read(&self, root: &Root, file: &str) -> Option<String> {
        root.read(self.folder.join(file))
    }

    fn of_mount(mount: Mount) -> Option<Self> {
        match mount.controllers {
            Some(controllers) => Self::version_1(&mount.folder, &controllers),
            None => Some(Self { folder: mount.folder, controllers: None }),
        }
    }

    fn version_1(folder: &Path, names: &str) -> Option<Self> {
        let is_named = |controller: &&str| names.split(',').any(|name| name == *controller);
        let controllers: Vec<_> = CONTROLLERS.into_iter().filter(is_named).collect();
        (!controllers.is_empty())
            .then(|| Self { folder: folder.into(), controllers: Some(controllers) })
    }
}
