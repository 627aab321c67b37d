//! Trees of `proc` and `sys` for tests: invented ones, and other people's captures, which are not
//! part of the project.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::Root;

/// Each file is its path and its text.
pub fn tree(files: &[(&str, &str)]) -> (TempDir, Root) {
    let folder = tempfile::tempdir().unwrap();
    let root = Root::new(folder.path());
    for (name, text) in files {
        fs::create_dir_all(root.path(name).parent().unwrap()).unwrap();
        fs::write(root.path(name), text).unwrap();
    }
    (folder, root)
}

/// Unpacked. `None`, and a notice, where the public data is not at hand.
pub fn captured_tree(name: &str) -> Option<(TempDir, Root)> {
    let (archive, folder) =
        (captured_file(&format!("{name}.tar.gz"))?, tempfile::tempdir().unwrap());
    let tar = Command::new("tar").arg("xzf").arg(archive).current_dir(&folder).status();
    assert!(tar.unwrap().success());
    let root = Root::new(folder.path());
    Some((folder, root))
}

pub fn captured_file(name: &str) -> Option<PathBuf> {
    let usual = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/public");
    let data = std::env::var_os("JOBGAUGE_PUBLIC_DATA").map_or(usual, PathBuf::from);
    let file = data.join("trees").join(name).canonicalize().ok();
    if file.is_none() {
        // Past the test harness's capture, so that the skip shows.
        let notice = b"skipped: no public data; set JOBGAUGE_PUBLIC_DATA\n";
        std::io::stderr().write_all(notice).unwrap();
    }
    file
}
