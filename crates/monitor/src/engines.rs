//! The store's engines, as the configuration names them.

use std::path::PathBuf;

use jobgauge_model::read_secret;
use jobgauge_site::Config;
use jobgauge_store::{Address, Engines};

use crate::{Error, Result};

pub fn engines(config: &Config) -> Result<Engines> {
    let storage = &config.storage;
    if storage.samples.is_none() && storage.samples_read.is_some() {
        return Err(Error::Refused("storage.samples_read needs storage.samples beside it".into()));
    }
    Ok(Engines {
        catalogue: address(&storage.catalogue, &storage.catalogue_password_file)?,
        samples: address(&storage.samples, &storage.samples_password_file)?,
        samples_read: address(&storage.samples_read, &storage.samples_password_file)?,
        archives: address(&storage.archives, &storage.archives_password_file)?,
    })
}

fn address(url: &Option<String>, password_file: &Option<PathBuf>) -> Result<Option<Address>> {
    let Some(url) = url.clone() else { return Ok(None) };
    let read = |path: &PathBuf| read_secret(path).map_err(|it| Error::Refused(it.to_string()));
    Ok(Some(Address { url, password: password_file.as_ref().map(read).transpose()? }))
}
