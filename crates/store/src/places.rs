//! Keeps processes from looking for a part of the store where it is not: a site must never seem
//! empty because of a configuration.

use std::fs;
use std::path::Path;

use crate::backup::UNFINISHED;
use crate::{Archives, Engines, Error, Part, Result, Store};

/// Stands in a folder whose catalogue is in PostgreSQL.
pub(crate) const SIGNPOST: &str = "catalogue.elsewhere";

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
    if engines.catalogue.is_none() && has_lost_its_catalogue(folder) {
        tracing::warn!(
            folder = %folder.display(),
            "the catalogue is gone or empty though there are series, so the site starts without \
             its jobs and accounts; to get them back, stop it and restore a backup"
        );
    }
    Ok(())
}

fn has_lost_its_catalogue(folder: &Path) -> bool {
    let size = folder.join(Part::Catalogue.file_name()).metadata().map_or(0, |about| about.len());
    size == 0 && (holds(folder, Part::Samples) || holds(folder, Part::Archives))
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

    pub(crate) fn places(&self) -> [(Part, Option<String>); 2] {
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
    assert!(crate::move_next_part(folder.path(), &engines("b"), false, &|_| ()).unwrap().is_none());
    assert_eq!(refusal(engines("b")), None);
}

#[test]
fn series_without_a_catalogue_are_a_loss_and_a_new_folder_is_none() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    assert!(!has_lost_its_catalogue(folder));
    drop(Store::open(folder).unwrap());
    fs::write(folder.join("samples/2025-06-15.sqlite"), "").unwrap();
    assert!(!has_lost_its_catalogue(folder));
    fs::write(folder.join(Part::Catalogue.file_name()), "").unwrap();
    assert!(has_lost_its_catalogue(folder));
}
