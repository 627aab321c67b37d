//! Where files are kept if nothing names a place, after the XDG specification.

use std::path::PathBuf;

use crate::host::is_root;

pub fn own_config() -> Option<PathBuf> {
    own("XDG_CONFIG_HOME", ".config")
}

pub fn own_state() -> Option<PathBuf> {
    own("XDG_STATE_HOME", ".local/state")
}

pub fn state() -> PathBuf {
    or_the_systems(own_state())
}

#[cfg(feature = "server")]
pub fn data() -> PathBuf {
    or_the_systems(own("XDG_DATA_HOME", ".local/share"))
}

fn own(variable: &str, in_home: &str) -> Option<PathBuf> {
    let var =
        |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    var(variable).or_else(|| Some(var("HOME")?.join(in_home))).map(|base| base.join("jobgauge"))
}

/// For root, and for whoever has no home.
fn or_the_systems(own: Option<PathBuf>) -> PathBuf {
    own.filter(|_| !is_root()).unwrap_or_else(|| "/var/lib/jobgauge".into())
}
