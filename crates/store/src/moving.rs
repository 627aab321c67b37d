//! Moves the parts of a data folder to the engines that are to hold them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Archives, Catalogue, Engines, Error, Part, Result, Samples, lock_folder};

/// Where the originals are left.
const MOVED: &str = "moved";

/// A part that has been copied and read back.
pub struct Moved {
    pub part: Part,
    pub engine: String,
    /// Of rows, archives or samples.
    pub count: u64,
    pub original: PathBuf,
}

/// Moves each part that has an engine and is still in the folder, or returns `None` if there is no
/// more. A move that was cut off goes on where it stopped. `tell` hears what is being copied.
pub fn move_next_part(
    folder: &Path,
    engines: &Engines,
    tell: &dyn Fn(&str),
) -> Result<Option<Moved>> {
    let Some(_lock) = lock_folder(folder)? else {
        return Err(Error::Refused(format!(
            "a server is using {}; stop it first",
            folder.display()
        )));
    };
    for part in Part::ALL {
        let Some(address) = engines.of(part).filter(|_| holds(folder, part)) else { continue };
        let (here, original) = (folder.join(part.file_name()), place_after_move(folder, part));
        if original.exists() {
            let (here, original) = (here.display(), original.display());
            return Err(Error::Refused(format!(
                "{here} is newer than the move of {original}; remove one"
            )));
        }
        let (engine, count) = match part {
            Part::Catalogue => {
                let target = Catalogue::connect(address)?;
                (target.name(), Catalogue::copy_file(&here, &target, tell)?)
            }
            Part::Archives => Archives::connect(address)?.take_over(&here, tell)?,
            Part::Samples => Samples::connect(address, engines, Catalogue::of(folder, engines)?)?
                .take_over(&here, tell)?,
        };
        let put_aside =
            fs::create_dir_all(folder.join(MOVED)).and_then(|()| fs::rename(&here, &original));
        put_aside.map_err(|cause| Error::File { path: here, cause })?;
        return Ok(Some(Moved { part, engine, count, original }));
    }
    Ok(None)
}

/// A site must not seem empty because its data is in the other place.
pub(crate) fn check_places(folder: &Path, engines: &Engines) -> Result<()> {
    for part in Part::ALL {
        let (key, here) = (part.id(), folder.join(part.file_name()));
        let (here, moved) = (here.display(), place_after_move(folder, part));
        let cause = match engines.of(part) {
            Some(_) if holds(folder, part) => format!(
                "storage.{key} is set, but {here} has not been moved there; run `jobgauge migrate`, \
                 or remove it to start afresh"
            ),
            None if moved.exists() => format!(
                "{here} has been moved to a server, but storage.{key} is not set; give the site's \
                 --config, or put {} back",
                moved.display()
            ),
            _ => continue,
        };
        return Err(Error::Refused(cause));
    }
    Ok(())
}

fn holds(folder: &Path, part: Part) -> bool {
    let path = folder.join(part.file_name());
    match part {
        Part::Catalogue => path.exists(),
        Part::Archives => Archives::are_in(&path),
        Part::Samples => path.read_dir().is_ok_and(|mut files| files.next().is_some()),
    }
}

fn place_after_move(folder: &Path, part: Part) -> PathBuf {
    folder.join(MOVED).join(part.file_name())
}
