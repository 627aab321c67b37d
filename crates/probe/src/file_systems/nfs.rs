//! NFS mounts in `/proc/self/mountstats`.

use std::collections::{BTreeMap, HashMap};

use jobgauge_model::Obstacle;

use super::MountUse;
use crate::Root;
use crate::fields::values;

/// Of `bytes:`, those that went from and to the server, which leaves out the page cache.
const READ: [usize; 1] = [4];
const WRITTEN: [usize; 1] = [5];
/// Of `events:`: attributes fetched, opens, look-ups, listings and attributes set.
const METADATA: [usize; 5] = [0, 4, 5, 12, 13];

pub fn read(root: &Root) -> Result<Vec<MountUse>, Obstacle> {
    // A captured tree has no `self`.
    let of_any = || root.processes().find_map(|pid| root.read(format!("proc/{pid}/mountstats")));
    let stats = root.read("proc/self/mountstats").or_else(of_any).unwrap_or_default();
    if !stats.contains(" with fstype nfs") {
        return Err(Obstacle::Absent);
    }
    // Mounts of one export, and bind mounts, share a device number and repeat its counters.
    let table = root.read("proc/self/mountinfo").unwrap_or_default();
    let devices: HashMap<_, _> = table.lines().filter_map(place_and_device).collect();
    let mounts = stats.split("\ndevice ").filter_map(|entry| mount(entry, &devices));
    let mounts: BTreeMap<_, _> = mounts.map(|used| (used.mount.clone(), used)).collect();
    if mounts.is_empty() { Err(Obstacle::Absent) } else { Ok(mounts.into_values().collect()) }
}

fn place_and_device(line: &str) -> Option<(&str, &str)> {
    let mut fields = line.split(' ');
    let device = fields.nth(2)?;
    Some((fields.nth(1)?, device))
}

fn mount(entry: &str, devices: &HashMap<&str, &str>) -> Option<MountUse> {
    let (export, rest) = entry.lines().next()?.split_once(" mounted on ")?;
    let (place, _) = rest.split_once(" with fstype nfs")?;
    let sum = |label: &str, columns: &[usize]| {
        let fields: Vec<_> = values(entry, label).next()?.split_ascii_whitespace().collect();
        let add = |sum: u64, column: &usize| sum.checked_add(fields.get(*column)?.parse().ok()?);
        columns.iter().try_fold(0, add)
    };
    Some(MountUse {
        mount: devices.get(place).copied().unwrap_or(export.trim_start_matches("device ")).into(),
        bytes_read: sum("\tbytes:", &READ)?,
        bytes_written: sum("\tbytes:", &WRITTEN)?,
        metadata_calls: sum("\tevents:", &METADATA)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file_systems::figures;
    use crate::testing::{captured_tree, tree};

    #[test]
    fn a_captured_mount() {
        let Some((_folder, root)) = captured_tree("proc-nfs") else { return };
        assert_eq!(figures(&read(&root).unwrap()), [[1210214218, 0, 52 + 1 + 13]]);
    }

    #[test]
    fn an_export_that_is_mounted_twice_counts_once() {
        let entry = |(export, place)| {
            format!(
                "device srv:{export} mounted on {place} with fstype nfs statvers=1.1\n\
                 \tevents:\t1 0 0 0 2 3 0 0 0 0 0 0 4 5 0\n\tbytes:\t9 9 9 9 70 80 1 1\n"
            )
        };
        let stats = [("/home", "/home"), ("/home/al", "/al"), ("/sw", "/sw")].map(entry).concat();
        let table = "1 0 0:51 / /home rw\n2 0 0:51 /al /al rw\n3 0 0:52 / /sw rw\n";
        let files = [("proc/self/mountstats", &*stats), ("proc/self/mountinfo", table)];
        assert_eq!(figures(&read(&tree(&files).1).unwrap()), [[70, 80, 15]; 2]);
    }

    #[test]
    fn a_server_is_no_client() {
        let stats = "device nfsd mounted on /proc/fs/nfsd with fstype nfsd\n";
        assert_eq!(read(&tree(&[("proc/self/mountstats", stats)]).1), Err(Obstacle::Absent));
    }
}
