//! A Lustre client's `llite/*/stats`.

use std::collections::BTreeSet;

use jobgauge_model::Obstacle;

use super::MountUse;
use crate::Root;

/// From 2.12 the counters are in debugfs, which is root's; the last still shows the mounts.
const FOLDERS: [&str; 3] =
    ["proc/fs/lustre/llite", "sys/kernel/debug/lustre/llite", "sys/fs/lustre/llite"];
const METADATA: [&str; 12] = [
    "open", "getattr", "setattr", "readdir", "create", "mknod", "link", "symlink", "unlink",
    "rename", "mkdir", "rmdir",
];

pub fn read(root: &Root) -> Result<Vec<MountUse>, Obstacle> {
    // A mount is named `FSNAME-ADDRESS`.
    let names = FOLDERS.iter().flat_map(|folder| root.names_in(*folder));
    let mounts: BTreeSet<_> = names.filter(|name| name.contains('-')).collect();
    let of_mount = |mount: &String| {
        let stats = FOLDERS.iter().find_map(|folder| root.read(format!("{folder}/{mount}/stats")));
        // It always has a time stamp. Taken for zeros, an empty one would make the next a spike.
        let stats = Some(stats.ok_or(Obstacle::Forbidden)?).filter(|stats| !stats.is_empty());
        Ok(parse(mount, &stats.ok_or(Obstacle::Hung)?))
    };
    if mounts.is_empty() { Err(Obstacle::Absent) } else { mounts.iter().map(of_mount).collect() }
}

/// Lines are `NAME COUNT samples [UNIT] MIN MAX SUM`. What never happened has none.
fn parse(mount: &str, stats: &str) -> MountUse {
    let sum = |names: &[&str], column: usize| {
        let figure = |line: &str| {
            let mut fields = line.split_ascii_whitespace();
            fields.next().filter(|name| names.contains(name))?;
            fields.nth(column)?.parse::<u64>().ok()
        };
        stats.lines().filter_map(figure).fold(0, u64::saturating_add)
    };
    MountUse {
        mount: mount.into(),
        bytes_read: sum(&["read_bytes"], 5),
        bytes_written: sum(&["write_bytes"], 5),
        metadata_calls: sum(&METADATA, 0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file_systems::figures;
    use crate::testing::{captured_file, captured_tree, tree};

    #[test]
    fn a_captured_client_with_its_counters_in_proc() {
        let Some((_folder, root)) = captured_tree("lustre-client") else { return };
        assert_eq!(figures(&read(&root).unwrap()), [[4194304, 93813797294080, 136 + 12 + 41]]);
    }

    #[test]
    fn a_captured_client_that_times_its_calls() {
        let Some(file) = captured_file("lustre-2.14-lctl-get_param.txt") else { return };
        let text = std::fs::read_to_string(file).unwrap();
        let calls = 35955554 + 60 + 35955647 + 17977752 + 17987059 + 17987079 + 17977752;
        assert_eq!(figures(&[parse("a-1", &text)]), [[0, 0, calls]]);
    }

    #[test]
    fn counters_in_debugfs_are_forbidden_to_those_who_see_only_the_mount() {
        let mount = ("sys/fs/lustre/llite/work-ff01/uuid", "");
        assert_eq!(read(&tree(&[mount]).1), Err(Obstacle::Forbidden));
        assert_eq!(read(&tree(&[]).1), Err(Obstacle::Absent));

        let stats = "read_bytes 2 samples [bytes] 1 8 9 65\nread 2 samples [usecs] 3 4 7 25\n";
        let debugfs = ("sys/kernel/debug/lustre/llite/work-ff01/stats", stats);
        assert_eq!(figures(&read(&tree(&[mount, debugfs]).1).unwrap()), [[9, 0, 0]]);
    }
}
