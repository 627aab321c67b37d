//! The job catalogue, the nodes' samples and the jobs' archives: each in the data folder, or on a
//! server of its own.
//!
//! Every call blocks, and a write that returns `Ok` is on disk. Several processes may have one
//! store open.

mod access;
mod archive;
mod backup;
mod catalogue;
mod damage;
mod engines;
mod error;
mod inspection;
mod moving;
mod pack;
mod places;
mod samples;
mod selection;
#[cfg(test)]
mod testing;

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use jobgauge_model::lock;

pub use access::{Principal, Role, Sight};
pub use archive::{Archives, JobSeries};
pub use backup::{Backup, DamagedFile, back_up};
pub use catalogue::*;
pub use damage::{damage_count, with_damage};
pub use engines::{Address, Engines, Part};
pub use error::{Error, Result};
pub use inspection::{Format, Inspection};
pub use moving::{Moved, move_next_part};
pub use samples::{Samples, Subject};
pub use selection::Selection;

const SERVER_LOCK: &str = "serve.lock";

pub struct Store {
    pub folder: PathBuf,
    pub catalogue: Catalogue,
    pub samples: Samples,
    pub archives: Archives,
}

impl Store {
    /// With all three parts in the folder.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_on(folder, &Engines::default())
    }

    /// Creates the folder if need be, for its owner's eyes only. Of the engines, only the
    /// catalogue's must answer now.
    pub fn open_on(folder: &Path, engines: &Engines) -> Result<Self> {
        Self::open_parts(folder, engines)
            .map_err(|error| error.given_room(folder, error::room_in(folder)))
    }

    /// `None` for a part that is in the folder.
    pub fn engine_of(&self, part: Part) -> Option<String> {
        match part {
            Part::Catalogue => self.catalogue.is_shared().then(|| self.catalogue.name()),
            Part::Archives => self.archives.engine().map(Into::into),
            Part::Samples => self.samples.engine().map(Into::into),
        }
    }

    /// Whether a part's engine answers, and lets us in.
    pub fn check(&self, part: Part) -> Result<()> {
        match part {
            Part::Catalogue => self.catalogue.format().map(drop),
            Part::Archives => self.archives.check(),
            Part::Samples => self.samples.check(),
        }
    }

    fn open_parts(folder: &Path, engines: &Engines) -> Result<Self> {
        make_private_folder(folder)?;
        places::check_folder(folder, engines)?;
        let store = Self::assemble(folder, engines)?;
        store.check_places().map(|()| store)
    }

    fn assemble(folder: &Path, engines: &Engines) -> Result<Self> {
        Self::around(Catalogue::of(folder, engines)?, folder, engines, |_| folder)
    }

    fn around<'a>(
        catalogue: Catalogue,
        folder: &Path,
        engines: &Engines,
        home_of: impl Fn(Part) -> &'a Path,
    ) -> Result<Self> {
        let path_of = |part: Part| home_of(part).join(part.file_name());
        let samples = match &engines.samples {
            Some(address) => Samples::connect(address, engines, catalogue.clone())?,
            None => Samples::open(&path_of(Part::Samples))?,
        };
        let archives = match &engines.archives {
            Some(address) => Archives::connect(address)?,
            None => Archives::open(&path_of(Part::Archives))?,
        };
        Ok(Self { folder: folder.into(), catalogue, samples, archives })
    }
}

/// For a server or a move, of which a folder has one at a time: `None` if it has one already. The
/// kernel lets go of it however the process ends.
pub fn lock_folder(folder: &Path) -> Result<Option<File>> {
    let path = folder.join(SERVER_LOCK);
    File::create(&path).and_then(lock_file).map_err(Error::at(&path))
}

/// `None` if somebody else holds its lock.
fn lock_file(file: File) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// For its owner's eyes only, unless it is there already.
fn make_private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::at(folder))
}
