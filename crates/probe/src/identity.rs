//! Whose a process is and what it says of itself: `status`, `cmdline`, `environ` and `cwd`.
//!
//! A process can forge its title and its environment, and reading either can hang.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::fields::{cpu_list, values};
use crate::{Pid, Root};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The real one, which a set-uid program does not change.
    pub user: u32,
    pub extra_groups: Vec<u32>,
    /// Where its main thread may run.
    pub hwthreads: Vec<u32>,
}

/// As of its last `exec`. Only root may read that of another user.
pub struct Environment(String);

/// Only root may look into that of another user.
pub struct WorkingFolder<'a>(pub &'a Root, pub Pid);

impl Identity {
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        let text = root.read(format!("proc/{pid}/status"))?;
        let field = |label| values(&text, label).next().unwrap_or_default();
        let ids = |label| field(label).split_ascii_whitespace().filter_map(|id| id.parse().ok());
        Some(Self {
            user: ids("Uid:").next()?,
            extra_groups: ids("Groups:").collect(),
            hwthreads: cpu_list(field("Cpus_allowed_list:")).unwrap_or_default(),
        })
    }
}

/// The real one of this process, whatever root the others are read under.
pub fn own_user() -> u32 {
    rustix::process::getuid().as_raw()
}

/// Its arguments with spaces between them, as `ps` shows them.
pub fn title(root: &Root, pid: Pid) -> Option<String> {
    Some(root.read(format!("proc/{pid}/cmdline"))?.replace('\0', " "))
}

impl Environment {
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        root.read(format!("proc/{pid}/environ")).map(Self)
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.0.split('\0').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }

    /// The variables whose names begin so, each as the rest of its name and its value.
    pub(crate) fn starting_with(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.split('\0').filter_map(move |entry| entry.strip_prefix(prefix)?.split_once('='))
    }
}

impl WorkingFolder<'_> {
    pub fn path(&self) -> Option<PathBuf> {
        self.0.link(format!("proc/{}/cwd", self.1))
    }

    pub fn read(&self, file: &str) -> Option<String> {
        self.0.read(format!("proc/{}/cwd/{file}", self.1))
    }

    pub fn owner_of(&self, file: &str) -> Option<u32> {
        let file = format!("proc/{}/cwd/{file}", self.1);
        self.0.access(file, |path| Some(fs::symlink_metadata(path).ok()?.uid()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn the_real_user_its_groups_and_its_cpus() {
        let status = "Uid:\t1000\t0\t0\t0\nGroups:\t100 65400 \nCpus_allowed_list:\t0-2,8\n";
        let identity = Identity::read(&tree(&[("proc/7/status", status)]).1, Pid(7)).unwrap();
        assert_eq!((identity.user, identity.extra_groups), (1000, vec![100, 65400]));
        assert_eq!(identity.hwthreads, [0, 1, 2, 8]);
    }

    #[test]
    fn a_variable_is_found_by_its_whole_name() {
        let environment = Environment("JOB_IDS=1\0SLURM_JOB_ID=2\0JOB_ID=3\0".into());
        assert_eq!((environment.var("JOB_ID"), environment.var("JOB")), (Some("3"), None));
    }
}
