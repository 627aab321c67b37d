//! The flags of the commands that work on a data folder.

use std::path::{Path, PathBuf};

use jobgauge_monitor::Monitor;
use jobgauge_site::Config;
use jobgauge_store::Store;

use crate::folders;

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

    pub fn open(&self, config: Config) -> Result<Monitor, String> {
        Ok(Monitor::new(open_store(&self.folder(&config), &config)?, config))
    }

    pub fn open_existing(&self, config: Config) -> Result<Monitor, String> {
        must_exist(&self.folder(&config))?;
        self.open(config)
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

pub fn open_store(folder: &Path, config: &Config) -> Result<Store, String> {
    let opened =
        jobgauge_monitor::engines(config).and_then(|engines| Store::open_on(folder, &engines));
    opened.map_err(|error| error.to_string())
}
