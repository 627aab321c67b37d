//! Moves the parts of a data folder to their engines, and keeps processes from looking for a part
//! where it is not: a site must never seem empty because of a configuration.

use std::fs;
use std::path::{Path, PathBuf};

use crate::backup::UNFINISHED;
use crate::{Archives, Catalogue, Engines, Error, Part, Result, Samples, Store, lock_folder};

/// Where the originals are left.
const MOVED: &str = "moved";
/// Stands in a folder whose catalogue is in PostgreSQL.
pub(crate) const SIGNPOST: &str = "catalogue.elsewhere";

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

pub(crate) fn check_folder(folder: &Path, engines: &Engines) -> Result<()> {
    if folder.join(UNFINISHED).exists() {
        return Err(Error::Refused(format!("{} is an unfinished backup", folder.display())));
    }
    let is_unmoved = |part: &Part| engines.of(*part).is_some() && holds(folder, *part);
    if let Some(part) = Part::ALL.into_iter().find(is_unmoved) {
        return Err(Error::Refused(format!(
            "storage.{} is set, but {} has not been moved there; run `jobgauge migrate`, or remove \
             it to start afresh",
            part.id(),
            folder.join(part.file_name()).display()
        )));
    }
    if engines.catalogue.is_none() && folder.join(SIGNPOST).exists() {
        return Err(Error::Refused(format!(
            "this site's catalogue is in PostgreSQL, but storage.catalogue is not set; give the \
             site's --config, or remove {} to do without it",
            folder.join(SIGNPOST).display()
        )));
    }
    Ok(())
}

impl Store {
    /// The first to use an engine notes it down, and all later ones must agree.
    pub(crate) fn check_places(&self) -> Result<()> {
        for (part, ours) in self.unnoted_places()? {
            self.catalogue.set_place(part, ours.as_deref())?;
        }
        let path = self.folder.join(SIGNPOST);
        if self.catalogue.is_shared() && !path.exists() {
            fs::write(&path, "").map_err(Error::at(&path))?;
        }
        Ok(())
    }

    /// Fails if the catalogue has noted another place.
    pub(crate) fn unnoted_places(&self) -> Result<Vec<(Part, Option<String>)>> {
        let mut unnoted = Vec::new();
        for (part, ours) in self.places() {
            match self.catalogue.place_of(part)? {
                noted if noted == ours => {}
                None => unnoted.push((part, ours)),
                Some(noted) => {
                    let (key, ours) = (part.id(), ours.as_deref().unwrap_or("the data folder"));
                    return Err(Error::Refused(format!(
                        "this site's {key} are in {noted}, but storage.{key} means {ours}; correct \
                         it, or run `jobgauge migrate` if they are to be there from now on"
                    )));
                }
            }
        }
        Ok(unnoted)
    }

    fn places(&self) -> [(Part, Option<String>); 2] {
        [(Part::Archives, self.archives.place()), (Part::Samples, self.samples.place())]
    }
}

pub(crate) fn holds(folder: &Path, part: Part) -> bool {
    let path = folder.join(part.file_name());
    match part {
        Part::Catalogue => path.exists(),
        Part::Archives => Archives::are_in(&path),
        Part::Samples => path.read_dir().is_ok_and(|mut files| files.next().is_some()),
    }
}

#[test]
fn a_process_that_would_look_elsewhere_is_refused_until_the_site_is_migrated() {
    let folder = tempfile::tempdir().unwrap();
    // Opening a store asks neither engine, so none listens here.
    let engines = |prefix: &str| {
        let url = format!("http://id:secret@127.0.0.1:9/bucket/{prefix}");
        Engines { archives: Some(crate::Address { url, password: None }), ..Engines::default() }
    };
    let refusal = |engines| Store::open_on(folder.path(), &engines).err().map(|it| it.to_string());
    assert_eq!([refusal(Engines::default()), refusal(engines("a"))], [None, None]);
    assert!(refusal(engines("b")).unwrap().contains("are in S3 under bucket/a/, but"));
    assert!(refusal(Engines::default()).unwrap().contains("means the data folder"));
    assert!(move_next_part(folder.path(), &engines("b"), false, &|_| ()).unwrap().is_none());
    assert_eq!(refusal(engines("b")), None);
}
