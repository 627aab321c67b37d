//! Moves the parts of a data folder to their engines.

use std::fs;
use std::path::{Path, PathBuf};

use crate::places::{check_folder, holds};
use crate::{Archives, Catalogue, Engines, Error, Part, Result, Samples, Store, lock_folder};

/// Where the originals are left.
const MOVED: &str = "moved";

/// A part that has been copied and read back.
pub struct Moved {
    pub part: Part,
    pub engine: String,
    /// Of rows, archives or samples.
    pub count: u64,
    /// Those of them that did not come back as they were.
    pub lost: u64,
    pub original: PathBuf,
}

/// Moves the next part that has an engine and is still in the folder. If there is none, the site's
/// parts are where `engines` says from now on. A move that was cut off goes on where it stopped.
/// `tell` hears what is being copied.
pub fn move_next_part(
    folder: &Path,
    engines: &Engines,
    accepts_loss: bool,
    tell: &dyn Fn(&str),
) -> Result<Option<Moved>> {
    let taken = || Error::Refused(format!("a server is using {}; stop it first", folder.display()));
    let _lock = lock_folder(folder)?.ok_or_else(taken)?;
    for part in Part::ALL {
        let Some(address) = engines.of(part).filter(|_| holds(folder, part)) else { continue };
        let [here, original] = [folder, &folder.join(MOVED)].map(|it| it.join(part.file_name()));
        if original.exists() {
            let (here, original) = (here.display(), original.display());
            let cause = format!("{here} is newer than the move of {original}; remove one");
            return Err(Error::Refused(cause));
        }
        let (engine, count, lost) = match part {
            Part::Catalogue => {
                let target = Catalogue::connect(address)?;
                (target.name(), Catalogue::copy_file(&here, &target, tell)?, 0)
            }
            Part::Archives => {
                let (engine, count) = Archives::connect(address)?.take_over(&here, tell)?;
                (engine, count, 0)
            }
            Part::Samples => Samples::connect(address, engines, Catalogue::of(folder, engines)?)?
                .take_over(&here, accepts_loss, tell)?,
        };
        let put_aside =
            fs::create_dir_all(folder.join(MOVED)).and_then(|()| fs::rename(&here, &original));
        put_aside.map_err(Error::at(&here))?;
        return Ok(Some(Moved { part, engine, count, lost, original }));
    }
    check_folder(folder, engines)?;
    let store = Store::assemble(folder, engines)?;
    for (part, place) in store.places() {
        store.catalogue.set_place(part, place.as_deref())?;
    }
    store.check_places().map(|()| None)
}
