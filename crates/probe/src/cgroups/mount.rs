//! Where the hierarchies of cgroups are mounted: `/proc/self/mountinfo`.

use std::path::PathBuf;

use crate::Root;

pub struct Mount {
    /// Below the root.
    pub folder: PathBuf,
    /// The cgroup that shows there. A container mounts only part of a hierarchy.
    pub top: PathBuf,
    /// With commas between them, among other options. `None` under version 2.
    pub controllers: Option<String>,
}

impl Mount {
    pub fn all(root: &Root) -> Option<Vec<Self>> {
        Some(root.read("proc/self/mountinfo")?.lines().filter_map(Self::parse).collect())
    }

    fn parse(line: &str) -> Option<Self> {
        let (mount, source) = line.split_once(" - ")?;
        let controllers = match source.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => None,
            ["cgroup", _, options] => Some(options.into()),
            ["cpuset", ..] => Some("cpuset".into()),
            _ => return None,
        };
        let mut paths = mount.split(' ').skip(3);
        let (top, folder) = (paths.next()?.into(), paths.next()?.strip_prefix('/')?.into());
        Some(Self { folder, top, controllers })
    }
}
