//! Imports ClusterCockpit's job folders, a thousand at a time. What is saved stays, and is read again
//! only if it has changed.

use std::path::PathBuf;

use foldhash::HashSet;
use jiff::Timestamp;
use jobgauge_clustercockpit::{Archive, Cluster, Extras, JobFolder, sites_own};
use jobgauge_model::{Evidence, Job, Reading, Skipped, Text};
use jobgauge_schedulers::MOST_SCRIPT_BYTES;
use jobgauge_site::Progress;
use jobgauge_store::{Annotation, ImportedFolder, OldId, Run};

use super::{Imported, fault, is_anothers};
use crate::nodes::cluster_of;
use crate::record::cluster_name;
use crate::{Monitor, Result, parallel};

const BATCH: usize = 1000;
/// The fingerprint of a folder that a repeat is to read again, and so to name its faults again.
const UNFINISHED: i64 = 0;

enum Outcome {
    Unreadable,
    /// Of this cluster.
    AlreadyThere(Text),
    Read(Box<Folder>),
}

/// Its series are in the store already.
struct Folder {
    run: Evidence,
    has_new_series: bool,
    /// It was imported before, and corrects that.
    is_reread: bool,
    extras: Extras,
    noted: ImportedFolder,
}

impl Monitor {
    /// Keeps each `cluster.json` for the jobs and samples that are still to come.
    pub(super) fn import_descriptions(
        &self,
        files: &[PathBuf],
        imported: &mut Imported,
    ) -> Result<()> {
        let mut reading = Reading::default();
        // As the job folders will name them, so that a fault is listed once.
        let files = files.iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
        for cluster in files.filter_map(|path| Cluster::read(&path, &mut reading)) {
            let name = cluster.name.clone();
            if let Some(text) = sites_own(cluster).filter(|_| cluster_name(&name).is_ok()) {
                self.store.catalogue.describe_cluster(&name, &text)?;
                imported.described.insert(name);
            }
        }
        imported.skipped.extend(reading.skipped);
        Ok(())
    }

    pub(super) fn import_folders(
        &self,
        folders: &[PathBuf],
        name_cluster: &(dyn Fn(&mut Job) + Sync),
        progress: &dyn Progress,
        imported: &mut Imported,
        now: Timestamp,
    ) -> Result<()> {
        let archive = Archive::new(&self.config.clustercockpit.metrics, self.descriptions()?);
        progress.expect(folders.len() as u64);
        for batch in folders.chunks(BATCH) {
            let read = |path: &PathBuf| -> Result<(Outcome, Vec<Skipped>)> {
                let mut reading = Reading::default();
                let outcome = match archive.open(path, &mut reading) {
                    Some(folder) => {
                        self.read_folder(&archive, folder, name_cluster, &mut reading)?
                    }
                    None => Outcome::Unreadable,
                };
                Ok((outcome, reading.skipped))
            };
            let paths = batch.iter().collect();
            let outcomes = parallel::map(parallel::threads(), paths, read, || progress.advance(1))?;
            let mut folders = Vec::new();
            for (outcome, skipped) in outcomes {
                let is_news =
                    |skip: &Skipped| !imported.skipped.iter().take(BATCH).any(|it| it == skip);
                let skipped: Vec<_> = skipped.into_iter().filter(is_news).collect();
                imported.skipped.extend(skipped);
                match outcome {
                    Outcome::Unreadable => {}
                    Outcome::AlreadyThere(cluster) => {
                        imported.unchanged += 1;
                        imported.clusters.insert(cluster);
                    }
                    Outcome::Read(folder) => folders.push(*folder),
                }
            }
            self.save_folders(folders, imported, now)?;
        }
        Ok(())
    }

    pub(crate) fn imported_folder(&self, run: &Run) -> Result<Option<ImportedFolder>> {
        run.saved.map_or(Ok(None), |saved| self.store.catalogue.imported_folder(saved.id))
    }

    fn read_folder(
        &self,
        archive: &Archive,
        folder: JobFolder,
        name_cluster: &dyn Fn(&mut Job),
        reading: &mut Reading,
    ) -> Result<Outcome> {
        let (mut outline, fingerprint) = (folder.outline(), folder.fingerprint);
        name_cluster(&mut outline);
        let stored = self.stored_as(&outline)?.filter(|stored| !is_anothers(stored, &outline));
        let earlier = stored.as_ref().map(|run| self.imported_folder(run)).transpose()?.flatten();
        let earlier = stored.zip(earlier);
        if earlier
            .as_ref()
            .is_some_and(|(run, it)| run.has_archive && it.fingerprint == fingerprint)
        {
            return Ok(Outcome::AlreadyThere(cluster_of(&outline).into()));
        }
        let (extras, faults) = (folder.extras(), reading.skipped.len());
        let (mut run, mut converted) = archive.evidence(folder, reading);
        name_cluster(&mut run.job);
        let (is_whole, is_fit) = (reading.skipped.len() == faults, fault(&run.job).is_none());
        let may_correct = |stored: &Run| {
            is_whole && is_fit && !run.job.state.is_active() && stored.record.start == run.job.start
        };
        let (is_reread, has_new_series) = match earlier {
            Some((stored, earlier)) if may_correct(&stored) => {
                (true, self.replace_series(&stored, &mut run, &earlier.converted, &converted)?)
            }
            other => {
                let before = other.into_iter().flat_map(|(_, earlier)| earlier.converted);
                let lost: Vec<_> = before.filter(|name| !converted.contains(name)).collect();
                converted.extend(lost);
                (false, is_fit && !run.timelines.is_empty() && self.archive_imported(&mut run)?)
            }
        };
        let fingerprint = if is_whole { fingerprint } else { UNFINISHED };
        let noted = ImportedFolder { fingerprint, converted };
        Ok(Outcome::Read(Box::new(Folder { run, has_new_series, is_reread, extras, noted })))
    }

    /// The fingerprints come last, so that an interruption leaves no folder half done.
    fn save_folders(
        &self,
        folders: Vec<Folder>,
        imported: &mut Imported,
        now: Timestamp,
    ) -> Result<()> {
        let (mut runs, mut with_series, mut rest) = (Vec::new(), HashSet::default(), Vec::new());
        let mut reread = Vec::new();
        for Folder { run, has_new_series, is_reread, extras, noted } in folders {
            rest.push((run.job.clone(), extras, noted));
            if is_reread {
                reread.push((run, has_new_series));
            } else {
                with_series.extend(has_new_series.then(|| run.job.key()));
                runs.push(run);
            }
        }
        self.save_imported(runs, &with_series, None, imported, now)?;
        self.save_reread(reread, imported, now)?;

        let (mut scripts, mut old_ids, mut done) = (Vec::new(), Vec::new(), Vec::new());
        let mut jobs = Vec::new();
        for (job, extras, noted) in rest {
            let stored = self.stored_as(&job)?.filter(|stored| !is_anothers(stored, &job));
            let Some(Run { saved: Some(saved), record, .. }) = stored else { continue };
            let Extras { number, old_id, script, tags, private_tags } = extras;
            let cluster = Text::from(cluster_of(&job));
            old_ids.extend(old_id.zip(job.start).map(|(id, start)| OldId {
                id,
                cluster,
                number,
                start,
            }));
            match script {
                Some(script) if script.len() <= MOST_SCRIPT_BYTES => scripts.push((record, script)),
                Some(_) => imported.skip(&job, "its script is over 1 MiB, and was left out".into()),
                None => {}
            }
            imported.private_tags += private_tags;
            done.push(Annotation { run: saved.id, folder: Some(noted), tags });
            jobs.push(job);
        }
        let catalogue = &self.store.catalogue;
        let scripts: Vec<_> = scripts.iter().map(|(job, script)| (job, script.as_str())).collect();
        catalogue.save_scripts(&scripts)?;
        catalogue.save_old_ids(&old_ids, false)?;
        for (position, tag, cause) in catalogue.annotate(&done)? {
            imported.skip(&jobs[position], format!("its tag \"{tag:.80}\" was left out: {cause}"));
        }
        Ok(())
    }
}
