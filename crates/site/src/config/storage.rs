//! The `[storage]` table. A part with no URL stays in the data folder.

use std::fmt;
use std::path::PathBuf;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// The password files are read by those who open the store, since users read this file too.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageConfig {
    #[serde(deserialize_with = "postgres_url")]
    pub catalogue: Option<String>,
    pub catalogue_password_file: Option<PathBuf>,
    #[serde(deserialize_with = "victoria_url")]
    pub samples: Option<String>,
    /// A cluster's vmselect, where `samples` is its vminsert.
    #[serde(deserialize_with = "victoria_url")]
    pub samples_read: Option<String>,
    pub samples_password_file: Option<PathBuf>,
    #[serde(deserialize_with = "s3_url")]
    pub archives: Option<String>,
    pub archives_password_file: Option<PathBuf>,
}

/// A URL can hold a password.
impl fmt::Debug for StorageConfig {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("StorageConfig").finish_non_exhaustive()
    }
}

fn postgres_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    url(value, &["postgres", "postgresql"], "postgres://jobgauge@db.example.org/jobgauge")
}

fn victoria_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    url(value, &["http", "https"], "http://victoria.example.org:8428")
}

fn s3_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    url(value, &["s3", "http", "https"], "https://s3.example.org/bucket/prefix")
}

fn url<'de, D: Deserializer<'de>>(
    value: D,
    schemes: &[&str],
    example: &str,
) -> Result<Option<String>, D::Error> {
    let url = String::deserialize(value)?;
    match url.split_once("://") {
        Some((scheme, _)) if schemes.contains(&scheme) => Ok(Some(url)),
        _ => Err(D::Error::custom(format!("write this URL like {example}"))),
    }
}
