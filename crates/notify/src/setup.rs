//! Reads the files that the configuration names.

use std::fs::File;
use std::path::Path;

use jobgauge_model::{MOST_SETTINGS, read_at_most};

/// A file that cannot be used. It names the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

impl SetupError {
    pub(crate) fn new(path: &Path, line: Option<usize>, cause: impl std::fmt::Display) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Self(format!("{}{line}: {cause}", path.display()))
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, SetupError> {
    let read = File::open(path).and_then(|file| read_at_most(file, MOST_SETTINGS));
    let bytes = read.map_err(|error| SetupError::new(path, None, error))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) fn secret(file: Option<&Path>, variable: &str) -> Result<Option<String>, SetupError> {
    jobgauge_model::find_secret(file, variable).map_err(|error| SetupError(error.to_string()))
}

pub(crate) fn certificates(
    path: &Path,
) -> Result<Vec<ureq::tls::Certificate<'static>>, SetupError> {
    let pem = read_text(path)?;
    let found = ureq::tls::parse_pem(pem.as_bytes()).map_while(Result::ok).filter_map(|item| {
        if let ureq::tls::PemItem::Certificate(certificate) = item {
            Some(certificate)
        } else {
            None
        }
    });
    Some(found.collect::<Vec<_>>())
        .filter(|found| !found.is_empty())
        .ok_or_else(|| SetupError::new(path, None, "it holds no certificate in PEM form"))
}
