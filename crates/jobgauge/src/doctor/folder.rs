//! Whether the data folder, or the place where it will be, is fit for databases.

use std::path::{Path, PathBuf};

use jobgauge_model::Bytes;
use rustix::fs::{Access, access, statfs, statvfs};

use super::Checks;

/// By the magic numbers of statfs(2). SQLite's shared memory and locks need a local one.
const NETWORK_FILE_SYSTEMS: [(u32, &str); 11] = [
    (0x6969, "NFS"),
    (0x0BD0_0BD0, "Lustre"),
    (0x4750_4653, "GPFS"),
    (0x1983_0326, "BeeGFS"),
    (0x00C3_6400, "CephFS"),
    (0xFF53_4D42, "CIFS"),
    (0xFE53_4D42, "SMB"),
    (0x517B, "SMB"),
    (0xAAD7_AAEA, "PanFS"),
    (0x5346_414F, "AFS"),
    (0x6B41_4653, "AFS"),
];
const TMPFS: u32 = 0x0102_1994;
const FULL: Bytes = Bytes(100 << 20);
const SCARCE: Bytes = Bytes(2 << 30);
pub const MOVE_IT: &str = "put it on a local disk, with --data or server.data";

/// The kind of network file system that the folder is on, or will be.
pub fn network_file_system(folder: &Path) -> Option<&'static str> {
    let magic = magic(&nearest_existing(folder))?;
    NETWORK_FILE_SYSTEMS.iter().find(|(known, _)| *known == magic).map(|(_, name)| *name)
}

/// Says whether it can be opened.
pub(super) fn check(folder: &Path, checks: &mut Checks) -> bool {
    let (place, shown) = (nearest_existing(folder), folder.display());
    let is_writable = access(&place, Access::WRITE_OK | Access::EXEC_OK).is_ok();
    let network = network_file_system(folder);
    if !place.is_dir() {
        checks.fail("data", format!("{} is not a folder", place.display()), "give another --data");
    } else if let Some(kind) = network {
        checks.fail(
            "data",
            format!("{shown} is on {kind}, where its databases can be damaged"),
            MOVE_IT,
        );
    } else if !is_writable {
        let remedy = "run as the folder's owner, or give another --data";
        checks.fail("data", format!("this user cannot write to {}", place.display()), remedy);
    } else if magic(&place) == Some(TMPFS) {
        checks.warn("data", format!("{shown} is in memory, and is lost at a reboot"), MOVE_IT);
    } else {
        let state = if folder.exists() { "is writable" } else { "can be created" };
        checks.pass("data", format!("{shown} {state}, on a local file system"));
    }
    if let Ok(disk) = statvfs(&place) {
        let remedy = "free some space, or shorten server.keep_series";
        match Bytes(disk.f_bavail.saturating_mul(disk.f_frsize)) {
            free if free < FULL => checks.fail("disk", format!("only {free} is free"), remedy),
            free if free < SCARCE => checks.warn("disk", format!("only {free} is free"), remedy),
            free => checks.pass("disk", format!("{free} is free")),
        }
    }
    place.is_dir() && is_writable && network.is_none()
}

fn nearest_existing(folder: &Path) -> PathBuf {
    let absolute = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    absolute.ancestors().find(|path| path.exists()).unwrap_or(&absolute).into()
}

/// The field's width and sign differ between platforms, but every magic number has 32 bits.
fn magic(path: &Path) -> Option<u32> {
    statfs(path).ok().map(|file_system| file_system.f_type as u32)
}
