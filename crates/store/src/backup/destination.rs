//! The folder of a backup. A new one is made beside it, and takes its name once it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{copy, make_parent, with_suffix};
use crate::{Error, Result, SERVER_LOCK};

/// Stands in a folder while it is filled or emptied, and keeps it from being opened.
pub const UNFINISHED: &str = "backup.unfinished";
/// Takes its place at the end.
const LABEL: &str = "backup.json";

#[derive(Default, Serialize, Deserialize)]
struct Label {
    finished: Timestamp,
    damaged: Vec<String>,
}

pub struct Destination {
    /// It may be absent or empty.
    pub old: PathBuf,
    pub new: PathBuf,
    pub damaged_in_old: Vec<String>,
}

impl Destination {
    pub fn prepare(path: &Path, data: &Path) -> Result<Self> {
        let (old, data) = (resolve(path)?, resolve(data)?);
        let refuse = |cause: &str| Err(Error::Refused(format!("{} {cause}", path.display())));
        let [new, replaced] = [".partial", ".replaced"].map(|suffix| with_suffix(&old, suffix));
        if [&old, &new, &replaced].iter().any(|it| it.starts_with(&data) || data.starts_with(it)) {
            return refuse("and the data folder overlap; give a place outside it");
        }
        // The last run may have been cut off between its two renames.
        if !old.exists() && replaced.join(LABEL).exists() {
            fs::rename(&replaced, &old).map_err(Error::at(&old))?;
        }
        let device = |path: &Path| path.metadata().map(|about| about.dev()).ok();
        if old.join(SERVER_LOCK).exists() {
            return refuse("has been used by a server, so it is not replaced; give another place");
        } else if !is_empty(&old)? && !old.join(LABEL).exists() {
            return refuse("is neither empty nor a backup; give a new folder");
        } else if old.exists() && device(&old) != old.parent().and_then(device) {
            return refuse("is a mount point, which cannot be replaced; give a new folder in it");
        }
        discard(&replaced)?;
        discard(&new)?;
        make_parent(&new.join(UNFINISHED))?;
        copy::create(&new.join(UNFINISHED))?;
        let label = fs::read(old.join(LABEL)).unwrap_or_default();
        let label: Label = serde_json::from_slice(&label).unwrap_or_default();
        Ok(Self { old, new, damaged_in_old: label.damaged })
    }

    pub fn finish(self, damaged: Vec<String>) -> Result<()> {
        let Self { old, new, .. } = &self;
        let (label, replaced) =
            (Label { finished: Timestamp::now(), damaged }, with_suffix(old, ".replaced"));
        let mut file = copy::create(&new.join(UNFINISHED))?;
        let mut put_in_place = || {
            file.write_all(&serde_json::to_vec_pretty(&label)?)?;
            // Far quicker than one call for each of a million archives.
            rustix::fs::syncfs(&file)?;
            fs::rename(new.join(UNFINISHED), new.join(LABEL))?;
            File::open(new)?.sync_all()?;
            // Network file systems cannot exchange two names in one step.
            if old.exists() {
                fs::rename(old, &replaced)?;
            }
            fs::rename(new, old)?;
            File::open(old.parent().unwrap_or(old))?.sync_all()
        };
        put_in_place().map_err(Error::at(old))?;
        discard(&replaced)
    }

    /// Gives the space back. What is left, the next run removes.
    pub fn abandon(&self) {
        _ = discard(&self.new);
    }
}

/// Removes what a backup has made, and nothing else.
fn discard(folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let (label, mark) = (folder.join(LABEL), folder.join(UNFINISHED));
    let is_ours = label.exists() || mark.exists() || is_empty(folder)?;
    if !is_ours || folder.join(SERVER_LOCK).exists() {
        return Err(Error::Refused(format!("{} is in the way; move it", folder.display())));
    }
    let remove = || -> io::Result<()> {
        if label.exists() {
            fs::rename(&label, &mark)?;
        }
        for entry in folder.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else if entry.path() != mark {
                fs::remove_file(entry.path())?;
            }
        }
        fs::remove_dir_all(folder)
    };
    remove().map_err(Error::at(folder))
}

fn is_empty(folder: &Path) -> Result<bool> {
    Ok(!folder.exists() || folder.read_dir().map_err(Error::at(folder))?.next().is_none())
}

/// With no links in it, as far as it exists.
fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map_err(Error::at(path))?;
    let resolved = absolute.ancestors().find_map(|start| {
        let (known, rest) = (start.canonicalize().ok()?, absolute.strip_prefix(start).ok()?);
        Some(known.components().chain(rest.components()).collect())
    });
    Ok(resolved.unwrap_or(absolute))
}
