//! Paths as scripts and schedulers write them, which need not exist here.

/// What follows the last slash: a program's name without its folder.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[test]
fn a_folder_has_no_base_name() {
    assert_eq!(["/usr/bin/srun", "srun", "bin/", ""].map(base_name), ["srun", "srun", "", ""]);
}
