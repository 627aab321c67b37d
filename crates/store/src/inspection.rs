//! Opens a store to look at it, and leaves it as it is.

use std::path::Path;

use tempfile::TempDir;

use crate::{Catalogue, Engines, Error, Part, Result, Store, places};

pub struct Inspection {
    /// Unless its catalogue is [`Format::Current`], it can only tell whether its engines answer.
    pub store: Store,
    pub format: Format,
    /// Stands in for the parts that have not been made yet.
    _scratch: TempDir,
}

/// Of a catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Unmade,
    /// Whatever else opens it brings it up to date.
    Earlier,
    Current,
}

impl Inspection {
    pub fn of(folder: &Path, engines: &Engines) -> Result<Self> {
        places::check_folder(folder, engines)?;
        let scratch = TempDir::new().map_err(Error::at(&std::env::temp_dir()))?;
        let home_of = |part: Part| match folder.join(part.file_name()).exists() {
            // A folder of archives is tidied when it is opened.
            true if part != Part::Archives => folder,
            _ => scratch.path(),
        };
        let catalogue = Catalogue::as_found(home_of(Part::Catalogue), engines)?;
        let format = catalogue.format()?;
        let store = Store::around(catalogue, folder, engines, home_of)?;
        if format == Format::Current {
            store.unnoted_places()?;
        }
        Ok(Self { store, format, _scratch: scratch })
    }
}
