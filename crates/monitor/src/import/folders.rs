//! Imports ClusterCockpit's job folders, a thousand at a time. What is saved stays, and is not read
//! again.

use std::path::PathBuf;

use foldhash::HashSet;
use jiff::Timestamp;
use jobgauge_clustercockpit::{Archive, Cluster, Extras, JobFolder};
use jobgauge_model::{Evidence, Job, Reading, Skipped, Text};
use jobgauge_schedulers::MOST_SCRIPT_BYTES;
use jobgauge_site::Progress;
use jobgauge_store::{Annotation, OldId, Run};

use super::{Imported, fault, is_anothers};
use crate::nodes::cluster_of;
use crate::record::cluster_name;
use crate::{Monitor, Result, parallel};

const BATCH: usize = 1000;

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
    extras: Extras,
    /// `None` if a part could not be read, which a repeat is to say again.
    fingerprint: Option<i64>,
}

impl Monitor {
    /// Keeps each `cluster.json` for the jobs and samples that are still to come.
    pub(super) fn import_descriptions(
        &self,
        files: &[PathBuf],
        imported: &mut Imported,
    ) -> Result<()> {
        let mut reading = Reading::default();
        for (cluster, text) in files.iter().filter_map(|path| Cluster::read(path, &mut reading)) {
            if !cluster.is_exported && cluster_name(&cluster.name).is_ok() {
                self.store.catalogue.describe_cluster(&cluster.name, &text)?;
                imported.described.insert(cluster.name);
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
        let archive = Archive::new(&self.config.clustercockpit.metrics);
        progress.expect(folders.len() as u64);
        for batch in folders.chunks(BATCH) {
            let read = |path: &PathBuf| -> Result<(Outcome, Vec<Skipped>)> {
                let mut reading = Reading::default();
                let outcome = match JobFolder::open(path, &mut reading) {
                    Some(folder) => {
                        self.read_folder(&archive, folder, name_cluster, &mut reading)?
                    }
                    None => Outcome::Unreadable,
                };
                Ok((outcome, reading.skipped))
            };
            let mut folders = Vec::new();
            for (outcome, skipped) in
                parallel::map(batch.iter().collect(), read, || progress.advance(1))?
            {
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

    fn read_folder(
        &self,
        archive: &Archive,
        folder: JobFolder,
        name_cluster: &dyn Fn(&mut Job),
        reading: &mut Reading,
    ) -> Result<Outcome> {
        let (mut outline, fingerprint) = (folder.outline(), folder.fingerprint);
        name_cluster(&mut outline);
        if let Some(Run { saved: Some(saved), has_archive: true, .. }) = self.stored_as(&outline)?
            && self.store.catalogue.folder_fingerprint(saved.id)? == Some(fingerprint)
        {
            return Ok(Outcome::AlreadyThere(cluster_of(&outline).into()));
        }
        let extras = folder.extras();
        let mut run = archive.evidence(folder, reading);
        name_cluster(&mut run.job);
        let has_series = !run.timelines.is_empty() && fault(&run.job).is_none();
        let has_new_series = has_series && self.archive_imported(&mut run)?;
        let fingerprint = reading.skipped.is_empty().then_some(fingerprint);
        Ok(Outcome::Read(Box::new(Folder { run, has_new_series, extras, fingerprint })))
    }

    /// The fingerprints come last, so that an interruption leaves no folder half done.
    fn save_folders(
        &self,
        folders: Vec<Folder>,
        imported: &mut Imported,
        now: Timestamp,
    ) -> Result<()> {
        let (mut runs, mut with_series, mut rest) = (Vec::new(), HashSet::default(), Vec::new());
        for Folder { run, has_new_series, extras, fingerprint } in folders {
            with_series.extend(has_new_series.then(|| run.job.key()));
            rest.push((run.job.clone(), extras, fingerprint));
            runs.push(run);
        }
        self.save_imported(runs, &with_series, None, imported, now)?;

        let (mut scripts, mut old_ids, mut done) = (Vec::new(), Vec::new(), Vec::new());
        let mut jobs = Vec::new();
        for (job, extras, fingerprint) in rest {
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
            done.push(Annotation { run: saved.id, fingerprint, tags });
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
