//! Objects as files in the data folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Where an object is written before it gets its name.
const INCOMING: &str = "incoming";
/// Whoever began an object this long ago has crashed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(INCOMING);
        let begun = fs::create_dir_all(&path).and_then(|()| path.read_dir());
        for file in begun.map_err(Error::at(&path))?.flatten() {
            let written = file.metadata().and_then(|about| about.modified());
            if written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                _ = fs::remove_file(file.path());
            }
        }
        Ok(Self(folder.into()))
    }

    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        self.replace(&path, bytes).map_err(Error::at(&path))
    }

    pub fn get(&self, name: &str) -> Result<Option<File>> {
        self.unless_absent(name, |path| File::open(path))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.unless_absent(name, |path| fs::remove_file(path)).map(drop)
    }

    /// Of all the objects, a subfolder at a time.
    pub fn names(self) -> Result<impl Iterator<Item = Result<String>>> {
        let mut subfolders = self.names_in("")?;
        subfolders.retain(|name| name != INCOMING && self.0.join(name).is_dir());
        Ok(subfolders.into_iter().flat_map(move |subfolder| match self.names_in(&subfolder) {
            Ok(names) => names.iter().map(|name| Ok(format!("{subfolder}/{name}"))).collect(),
            Err(error) => vec![Err(error)],
        }))
    }

    fn names_in(&self, subfolder: &str) -> Result<Vec<String>> {
        let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().display().to_string());
        let names = self.unless_absent(subfolder, |path| path.read_dir()?.map(name).collect());
        Ok(names?.unwrap_or_default())
    }

    fn unless_absent<T>(
        &self,
        name: &str,
        work: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<Option<T>> {
        let path = self.0.join(name);
        match work(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            done => done.map(Some).map_err(Error::at(&path)),
        }
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.0.join(INCOMING))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        let folder = path.parent().unwrap_or(&self.0);
        if !folder.is_dir() {
            fs::create_dir_all(folder)?;
            File::open(&self.0)?.sync_all()?;
        }
        file.persist(path)?;
        File::open(folder)?.sync_all()
    }
}
