//! Copies a data folder that is in use. The copy is a data folder too.
//!
//! The order makes its parts agree: the catalogue, then archives, then samples. Whatever the
//! catalogue rests on was on disk before it, and so is in the later copies, unless it has expired
//! meanwhile. What those have beyond that is harmless, as it is after a crash.

mod copy;
mod destination;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::copy::Copied;
use self::destination::Destination;
pub(crate) use self::destination::UNFINISHED;
use crate::places::{SIGNPOST, holds};
use crate::{Archives, Catalogue, Engines, Error, Part, Result, lock_file, make_private_folder};

/// Has the last sound copy of each file that has been damaged since, until somebody removes it.
const SOUND: &str = "last-sound";

#[derive(Debug, Default)]
pub struct Backup {
    pub has_catalogue: bool,
    pub archives: u64,
    pub days: u64,
    /// The files that the backup before had already.
    pub unchanged: u64,
    /// The parts that are on engines, and so not in it.
    pub elsewhere: Vec<Part>,
    pub damaged: Vec<DamagedFile>,
}

/// It is in the backup as it is.
#[derive(Debug)]
pub struct DamagedFile {
    /// Within the data folder.
    pub name: String,
    pub cause: String,
    pub sound_copy: Option<PathBuf>,
}

/// The destination is absent, empty or an earlier backup, and stays so until the new one is whole.
/// `tell` hears what is being copied.
pub fn back_up(
    folder: &Path,
    engines: &Engines,
    destination: &Path,
    tell: &dyn Fn(&str),
) -> Result<Backup> {
    let elsewhere = parts_elsewhere(folder, engines)?;
    let (_lock, destination) = (lock(folder)?, Destination::prepare(destination, folder)?);
    let backup = Backup { elsewhere, ..Backup::default() };
    let mut copier = Copier { folder, destination: &destination, tell, backup };
    if let Err(error) = copier.copy_parts() {
        destination.abandon();
        return Err(error);
    }
    let backup = copier.backup;
    destination.finish(backup.damaged.iter().map(|file| file.name.clone()).collect())?;
    Ok(backup)
}

fn parts_elsewhere(folder: &Path, engines: &Engines) -> Result<Vec<Part>> {
    let catalogue = holds(folder, Part::Catalogue)
        .then(|| Catalogue::as_found(folder, &Engines::default()))
        .transpose()?;
    // The folder knows of its engines too, so a forgotten configuration hides none.
    let is_noted = |part| match &catalogue {
        Some(catalogue) => catalogue.place_of(part).is_ok_and(|place| place.is_some()),
        None => part == Part::Catalogue && folder.join(SIGNPOST).exists(),
    };
    let mut elsewhere = Part::ALL.to_vec();
    elsewhere
        .retain(|part| !holds(folder, *part) && (engines.of(*part).is_some() || is_noted(*part)));
    match Part::ALL.into_iter().any(|part| holds(folder, part)) {
        true => Ok(elsewhere),
        false if elsewhere.is_empty() => {
            Err(Error::Refused(format!("there is no data folder at {}", folder.display())))
        }
        false => Err(Error::Refused(format!(
            "{} holds none of the site's data, which is on the engines of [storage]; back those \
             up with their own tools, PostgreSQL first",
            folder.display()
        ))),
    }
}

fn lock(folder: &Path) -> Result<File> {
    let locked = File::open(folder).and_then(lock_file).map_err(Error::at(folder))?;
    locked
        .ok_or_else(|| Error::Refused(format!("another backup of {} is running", folder.display())))
}

struct Copier<'a> {
    folder: &'a Path,
    destination: &'a Destination,
    tell: &'a dyn Fn(&str),
    backup: Backup,
}

impl Copier<'_> {
    fn copy_parts(&mut self) -> Result<()> {
        let catalogue = Part::Catalogue.file_name();
        self.backup.has_catalogue = self.copy(catalogue, copy::catalogue)?;
        let is_lost =
            !self.backup.has_catalogue && !self.backup.elsewhere.contains(&Part::Catalogue);
        if is_lost && self.destination.old.join(catalogue).exists() {
            let what = self.folder.join(catalogue).display().to_string();
            return Err(Error::Damaged { what, cause: "it is missing or empty".into() });
        }
        if self.folder.join(SIGNPOST).exists() {
            copy::create(&self.destination.new.join(SIGNPOST))?;
        }
        for name in archives_in(self.folder)? {
            self.backup.archives += u64::from(self.copy(&name?, copy::archive)?);
        }
        for name in days_in(self.folder)? {
            self.backup.days += u64::from(self.copy(&name, copy::day)?);
        }
        self.carry_sound_copies_over()
    }

    /// False if it is not there, as when it has just expired.
    fn copy(&mut self, name: &str, copy: fn(&Path, &Path) -> Result<Copied>) -> Result<bool> {
        (self.tell)(name);
        let Destination { new, old, damaged_in_old } = self.destination;
        let [source, new, old] = [self.folder, new, old].map(|folder| folder.join(name));
        let (changed, old_is_sound) =
            (last_change(&source), !damaged_in_old.iter().any(|damaged| damaged == name));
        make_parent(&new)?;
        if changed.is_some()
            && old_is_sound
            && changed == last_change(&old)
            && fs::hard_link(&old, &new).is_ok()
        {
            self.backup.unchanged += 1;
            return Ok(true);
        }
        let damage = match copy(&source, &new)? {
            Copied::Gone => return Ok(false),
            Copied::Blank if old.exists() && name != Part::Catalogue.file_name() => {
                Some("it is empty".into())
            }
            Copied::Blank => return fs::remove_file(&new).map(|()| false).map_err(Error::at(&new)),
            Copied::Sound => None,
            Copied::Damaged(cause) => Some(cause),
        };
        if let Some(cause) = damage {
            let sound_copy = self.keep_sound_copy(name, old_is_sound)?;
            self.backup.damaged.push(DamagedFile { name: name.into(), cause, sound_copy });
        }
        let stamp = |changed| File::options().write(true).open(&new)?.set_modified(changed);
        changed.map(stamp).transpose().map_err(Error::at(&new))?;
        Ok(true)
    }

    /// A damaged file is often moved away, or made anew, before anybody has restored it.
    fn carry_sound_copies_over(&self) -> Result<()> {
        let [before, now] = [&self.destination.old, &self.destination.new].map(|it| it.join(SOUND));
        let others = days_in(&before)?.into_iter().chain([Part::Catalogue.file_name().into()]);
        for name in archives_in(&before)?.chain(others.map(Ok)) {
            let name = name?;
            if !now.join(&name).exists() {
                self.keep_sound_copy(&name, false)?;
            }
        }
        Ok(())
    }

    fn keep_sound_copy(&self, name: &str, old_is_sound: bool) -> Result<Option<PathBuf>> {
        let Destination { new, old, .. } = self.destination;
        let [kept, kept_before] = [new, old].map(|folder| folder.join(SOUND).join(name));
        let sound = if old_is_sound { old.join(name) } else { kept_before.clone() };
        if !sound.exists() {
            return Ok(None);
        }
        make_parent(&kept)?;
        let linked = fs::hard_link(&sound, &kept).or_else(|_| fs::copy(&sound, &kept).map(drop));
        linked.map(|()| Some(kept_before)).map_err(Error::at(&kept))
    }
}

/// `None` for a database with commits in its log, which its own time does not show.
fn last_change(path: &Path) -> Option<SystemTime> {
    // The log is asked first, since it may be folded into the file in between.
    let has_log = copy::log_of(path).metadata().is_ok_and(|log| log.len() > 0);
    path.metadata().and_then(|file| file.modified()).ok().filter(|_| !has_log)
}

/// Their paths within a data folder.
fn archives_in(folder: &Path) -> Result<impl Iterator<Item = Result<String>> + use<>> {
    let part = Part::Archives.file_name();
    Ok(Archives::names_in(&folder.join(part))?.map(move |name| Ok(format!("{part}/{}", name?))))
}

/// Their paths within a data folder, in order.
fn days_in(folder: &Path) -> Result<Vec<String>> {
    let part = Part::Samples.file_name();
    let samples = &folder.join(part);
    if !samples.exists() {
        return Ok(Vec::new());
    }
    let name =
        |file: io::Result<fs::DirEntry>| Ok(format!("{part}/{}", file?.file_name().display()));
    let listed = samples.read_dir().and_then(|files| files.map(name).collect());
    let mut names: Vec<String> = listed.map_err(Error::at(samples))?;
    names.retain(|name| name.ends_with(".sqlite"));
    names.sort();
    Ok(names)
}

fn make_parent(path: &Path) -> Result<()> {
    make_private_folder(path.parent().unwrap_or(path))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
