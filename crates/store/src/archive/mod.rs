//! A finished job's series, as one compressed object.

mod bucket;
mod folder;
mod grid;
#[cfg(test)]
mod tests;

use std::io::Cursor;
use std::path::Path;

use jobgauge_model::{Job, JobSnapshot, Track};
use sha2::{Digest, Sha256};

use self::bucket::Bucket;
use self::folder::Folder;
use self::grid::Grid;
use crate::{Address, Error, Result, Selection, pack};

/// All that was measured of one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobSeries {
    pub tracks: Vec<Track>,
    /// The last of each node.
    pub snapshots: Vec<JobSnapshot>,
}

/// A run's object is found by [`Job::key`].
pub struct Archives(Shelf);

enum Shelf {
    Folder(Folder),
    Bucket(Box<Bucket>),
}

impl Archives {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self(Shelf::Folder(Folder::open(folder)?)))
    }

    pub(crate) fn connect(address: &Address) -> Result<Self> {
        Ok(Self(Shelf::Bucket(Bucket::new(address)?.into())))
    }

    /// Replaces the run's object, whole or not at all.
    pub fn put(&self, job: &Job, series: &JobSeries) -> Result<()> {
        let name = name_of(job);
        let packed = pack::pack(series.tracks.iter().map(Grid::column), &series.snapshots);
        self.put_bytes(&name, &packed.map_err(Error::at(Path::new(&name)))?)
    }

    /// Unpacks only what is selected. The tracks of one metric and scope come together, in the
    /// order in which they were put. What is damaged is logged, and counts as absent.
    pub fn get(&self, job: &Job, selection: &Selection) -> Result<Option<JobSeries>> {
        let name = name_of(job);
        let ((from, to), mut tracks) = (selection.times().into_inner(), Vec::new());
        let take = |grid: &Grid, channel, values: &[f64]| {
            tracks.extend(grid.track(channel, values).within(from, to));
        };
        let unpacked = match &self.0 {
            Shelf::Folder(folder) => (folder.get(&name)?)
                .map(|file| pack::unpack(file, &folder.0.join(&name), selection, take)),
            Shelf::Bucket(bucket) => (bucket.get(&name)?)
                .map(|bytes| pack::unpack(Cursor::new(bytes), Path::new(&name), selection, take)),
        };
        match unpacked.transpose() {
            // A catalogue that can be read has no archive of a later jobgauge.
            Err(error @ (Error::Damaged { .. } | Error::TooNew { .. })) => {
                crate::damage::report(error);
                Ok(None)
            }
            snapshots => Ok(snapshots?.map(|snapshots| JobSeries { tracks, snapshots })),
        }
    }

    pub fn remove(&self, job: &Job) -> Result<()> {
        match &self.0 {
            Shelf::Folder(folder) => folder.remove(&name_of(job)),
            Shelf::Bucket(bucket) => bucket.remove(&name_of(job)),
        }
    }

    pub(crate) fn engine(&self) -> Option<&str> {
        self.bucket().map(|bucket| bucket.http.name.as_str())
    }

    pub(crate) fn place(&self) -> Option<String> {
        self.bucket().map(Bucket::place)
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.bucket().map_or(Ok(()), Bucket::check)
    }

    pub(crate) fn are_in(folder: &Path) -> bool {
        Self::names_in(folder).is_ok_and(|mut names| names.next().is_some())
    }

    pub(crate) fn names_in(folder: &Path) -> Result<impl Iterator<Item = Result<String>> + use<>> {
        Folder(folder.into()).names()
    }

    /// Copies a folder's objects into the bucket, and reads each back. Returns the engine's name and
    /// their number.
    pub(crate) fn take_over(&self, folder: &Path, tell: &dyn Fn(&str)) -> Result<(String, u64)> {
        let Some(bucket) = self.bucket() else { return Ok(Default::default()) };
        bucket.check()?;
        let mut count = 0;
        for name in Self::names_in(folder)? {
            let name = name?;
            tell(&name);
            let path = folder.join(&name);
            let bytes = std::fs::read(&path).map_err(Error::at(&path))?;
            let is_there = || Ok::<_, Error>(bucket.get(&name)?.as_ref() == Some(&bytes));
            if !is_there()? && !bucket.put(&name, &bytes).and_then(|()| is_there())? {
                return Err(bucket
                    .http
                    .error(format!("it does not give back {name} as it was put")));
            }
            count += 1;
        }
        Ok((bucket.http.name.clone(), count))
    }

    fn put_bytes(&self, name: &str, bytes: &[u8]) -> Result<()> {
        match &self.0 {
            Shelf::Folder(folder) => folder.put(name, bytes),
            Shelf::Bucket(bucket) => bucket.put(name, bytes),
        }
    }

    fn bucket(&self) -> Option<&Bucket> {
        if let Shelf::Bucket(bucket) = &self.0 { Some(bucket) } else { None }
    }
}

/// A digest is a safe name for any id, and spreads the objects evenly over 4,096 folders.
fn name_of(job: &Job) -> String {
    let digest = Sha256::digest(job.key());
    let name: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{}/{name}.series", &name[..3])
}
