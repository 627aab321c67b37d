//! The flags of the commands that work on a data folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jobgauge_monitor::Monitor;
use jobgauge_site::Config;
use jobgauge_store::Store;

use crate::folders;
use crate::host::is_root;

#[derive(clap::Args)]
pub struct Data {
    /// The data folder [default: server.data in the configuration, or else /var/lib/jobgauge for
    /// root and ~/.local/share/jobgauge for others]
    #[arg(long, value_name = "DIR", env = "JOBGAUGE_DATA", global = true)]
    data: Option<PathBuf>,
}

impl Data {
    pub fn is_given(&self) -> bool {
        self.data.is_some()
    }

    pub fn folder(&self, config: &Config) -> PathBuf {
        self.data.clone().or_else(|| config.server.data.clone()).unwrap_or_else(folders::data)
    }

    /// For the commands that add files.
    pub fn open(&self, config: Config) -> Result<Monitor, String> {
        let folder = self.folder(&config);
        if is_root() {
            must_be_roots(&folder)?;
        }
        Ok(Monitor::new(open_store(&folder, &config)?, config))
    }

    pub fn open_existing(&self, config: Config) -> Result<Monitor, String> {
        let folder = self.folder(&config);
        must_exist(&folder)?;
        Ok(Monitor::new(open_store(&folder, &config)?, config))
    }
}

/// For the commands that take nothing else from the configuration.
#[derive(clap::Args)]
pub struct DataAndConfig {
    #[command(flatten)]
    data: Data,

    /// The configuration that names the data folder and the engines [default:
    /// ~/.config/jobgauge/config.toml, or else /etc/jobgauge/config.toml]
    #[arg(long, value_name = "FILE", env = "JOBGAUGE_CONFIG", global = true)]
    config: Option<PathBuf>,
}

impl DataAndConfig {
    pub fn load(&self) -> Result<(PathBuf, Config), String> {
        let config = Config::load(self.config.as_deref()).map_err(|error| error.to_string())?;
        Ok((self.data.folder(&config), config))
    }
}

/// For the commands that start no site, since a mistyped folder would look like an empty one.
pub fn must_exist(folder: &Path) -> Result<(), String> {
    match folder.is_dir() {
        true => Ok(()),
        false => Err(format!("{}: there is no such data folder", folder.display())),
    }
}

/// Files that root adds to another user's site are closed to that user's server.
fn must_be_roots(folder: &Path) -> Result<(), String> {
    let owner = folder.join("samples").metadata().or_else(|_| folder.join("serve.lock").metadata());
    match owner.map_or(0, |about| about.uid()) {
        0 => Ok(()),
        owner => Err(format!(
            "{} is the site of user {owner}, who could not read what root adds; run this as that \
             user, with sudo -u '#{owner}'",
            folder.display()
        )),
    }
}

pub fn open_store(folder: &Path, config: &Config) -> Result<Store, String> {
    let opened =
        jobgauge_monitor::engines(config).and_then(|engines| Store::open_on(folder, &engines));
    opened.map_err(|error| error.to_string())
}

#[test]
fn root_may_start_a_site_and_not_add_to_another_users() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(must_be_roots(folder.path()), Ok(()));
    let samples = folder.path().join("samples");
    std::fs::create_dir(&samples).unwrap();
    if is_root() {
        assert_eq!(must_be_roots(folder.path()), Ok(()));
        std::os::unix::fs::chown(&samples, Some(65534), None).unwrap();
    }
    assert!(must_be_roots(folder.path()).unwrap_err().contains("sudo -u '#"));
}
