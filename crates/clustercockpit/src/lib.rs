//! Reads ClusterCockpit job archives. The versions differ in the shape of a few fields, and every
//! shape is accepted everywhere, so a job folder reads the same with or without its archive.

mod allocation;
mod catalogue;
mod cluster;
mod file;
mod meta;
mod timelines;
mod unit;
mod usage;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jobgauge_model::{Evidence, Reading};

use crate::allocation::Allocation;
use crate::cluster::Cluster;
use crate::meta::Meta;

/// The files that a job's folder consists of.
pub const JOB_FILES: [&str; 3] = ["meta.json", "data.json.gz", "data.json"];

/// Other programs write a `meta.json` too. A damaged one counts if its series lie beside it.
pub fn is_job_folder(path: &Path) -> bool {
    let [meta, series @ ..] = JOB_FILES.map(|name| path.join(name));
    let text = || file::read_text(&meta, &mut Reading::default());
    meta.is_file()
        && (series.iter().any(|file| file.is_file()) || text().is_some_and(|text| is_meta(&text)))
}

pub fn is_meta(head: &str) -> bool {
    head.trim_start().starts_with('{')
        && ["\"jobId\"", "\"numNodes\""].iter().all(|key| head.contains(key))
}

/// Reads a `meta.json` that comes without its folder, and so without series or hardware.
pub fn read_meta(source: &str, text: &str, reading: &mut Reading) {
    if let Some(meta) = file::parse::<Meta>(text, Path::new(source), reading) {
        reading.push(meta.job(&Allocation::new(&meta, None)));
    }
}

/// Reads job folders, and each `cluster.json` only once.
#[derive(Default)]
pub struct Archive {
    /// `None` for a file that could not be read.
    clusters: HashMap<PathBuf, Option<Arc<Cluster>>>,
}

impl Archive {
    /// Adds the folder's job to `reading`, and lists whatever could not be read.
    pub fn read_job(&mut self, folder: &Path, reading: &mut Reading) {
        let [meta, data @ ..] = JOB_FILES.map(|name| folder.join(name));
        let Some(meta) = file::read_json::<Meta>(&meta, reading) else { return };
        let cluster = self.cluster_of(folder, meta.cluster.as_deref(), reading);
        let hardware = cluster.as_ref().and_then(|cluster| cluster.hardware_of(&meta));
        let allocation = Allocation::new(&meta, hardware);
        let measured = match data.iter().find(|path| path.is_file()) {
            Some(path) => timelines::read(path, cluster.as_deref(), &allocation, reading),
            None => timelines::Measured::default(),
        };
        let mut job = meta.job(&allocation);
        if let Some(elapsed) = job.elapsed {
            job.used = usage::derive(&measured, &allocation, elapsed);
        }
        let node = hardware.map(|hardware| Arc::clone(&hardware.kind.spec));
        reading.push(Evidence { job, node, timelines: measured.timelines, ..Evidence::default() });
    }

    /// The nearest description, in `folder` or above it, that is not of another cluster.
    fn cluster_of(
        &mut self,
        folder: &Path,
        name: Option<&str>,
        reading: &mut Reading,
    ) -> Option<Arc<Cluster>> {
        let folder = folder.canonicalize().ok()?;
        let named = name.filter(|name| !name.contains(std::path::is_separator));
        let named = named.map(|name| format!("cluster-{name}.json"));
        let file_names = ["cluster.json"].into_iter().chain(named.as_deref());
        folder
            .ancestors()
            .flat_map(|place| file_names.clone().map(|file_name| place.join(file_name)))
            .filter(|path| path.is_file())
            .filter_map(|path| {
                let read = |path: &PathBuf| Cluster::read(path, reading).map(Arc::new);
                self.clusters.entry(path).or_insert_with_key(read).clone()
            })
            .find(|cluster| name.is_none_or(|name| cluster.name == name))
    }
}
