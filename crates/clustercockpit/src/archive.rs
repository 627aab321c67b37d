//! Reads job archives. The versions differ in the shape of a few fields, and every shape is accepted
//! everywhere, so a job folder reads the same with or without its archive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jobgauge_model::{Evidence, Job, Reading, Text, lock};

use crate::allocation::Allocation;
use crate::cluster::Cluster;
use crate::meta::{Extras, Meta};
use crate::names::Names;
use crate::supplement::{self, Supplement};
use crate::{file, timelines, usage};

pub const META_FILE: &str = "meta.json";
/// The first wins.
pub const DATA_FILES: [&str; 2] = ["data.json.gz", "data.json"];
pub const CLUSTER_FILE: &str = "cluster.json";

/// Whether it is named like a part of a job's folder.
pub fn is_job_file(path: &Path) -> bool {
    [META_FILE, supplement::FILE].iter().chain(&DATA_FILES).any(|name| path.ends_with(name))
}

pub fn is_cluster_file(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name == CLUSTER_FILE || name.starts_with("cluster-") && name.ends_with(".json")
}

/// Other programs write a `meta.json` too. A damaged one counts if its series lie beside it, and a
/// lost one if these are in a folder that is named for a start.
pub fn is_job_folder(path: &Path) -> bool {
    let meta = path.join(META_FILE);
    if !meta.is_file() {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        return name.len() == 10 && name.parse::<u64>().is_ok() && data_file(path).is_some();
    }
    let text = || file::read_text(&meta, &mut Reading::default());
    data_file(path).is_some() || text().is_some_and(|text| is_meta(&text))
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

/// A job's folder, of which all but the series has been read.
pub struct JobFolder {
    path: PathBuf,
    meta: Meta,
    supplement: Option<Supplement>,
    cluster: Option<Arc<Cluster>>,
    /// Changes with `meta.json`, with the size of the series' file, and with what gives them their
    /// meaning: the cluster's description and the site's names.
    pub fingerprint: i64,
}

impl JobFolder {
    /// Enough of the job to tell it from others.
    pub fn outline(&self) -> Job {
        match &self.supplement {
            Some(supplement) => supplement.job.clone(),
            None => self.meta.job(&Allocation::new(&self.meta, None)),
        }
    }

    pub fn extras(&self) -> Extras {
        self.meta.extras()
    }
}

/// Reads job folders, and each `cluster.json` only once. Threads can share it.
#[derive(Default)]
pub struct Archive {
    names: Names,
    /// For the folders that have no `cluster.json` near them.
    known_clusters: Vec<Arc<Cluster>>,
    /// `None` for a file that could not be read.
    clusters: Mutex<HashMap<PathBuf, Option<Arc<Cluster>>>>,
}

impl Archive {
    pub fn new(names: &Names, known_clusters: Vec<Cluster>) -> Self {
        let known_clusters = known_clusters.into_iter().map(Arc::new).collect();
        Self { names: names.clone(), known_clusters, ..Self::default() }
    }

    /// Adds the folder's job to `reading`, and lists whatever could not be read.
    pub fn read_job(&self, folder: &Path, reading: &mut Reading) {
        if let Some(folder) = self.open(folder, reading) {
            let (run, _) = self.evidence(folder, reading);
            reading.push(run);
        }
    }

    pub fn open(&self, path: &Path, reading: &mut Reading) -> Option<JobFolder> {
        let meta_file = path.join(META_FILE);
        let text = file::read_text(&meta_file, reading)?;
        let meta: Meta = file::parse(&text, &meta_file, reading)?;
        let supplement = Supplement::read(path, reading);
        let mut checksum = flate2::Crc::new();
        checksum.update(text.as_bytes());
        let mut cluster = None;
        if supplement.is_none() {
            let name = meta.cluster.as_deref();
            let known = || self.known_clusters.iter().find(|it| Some(&*it.name) == name).cloned();
            cluster = self.cluster_near(path, name, reading).or_else(known);
            checksum.update(cluster.as_ref().map_or("", |it| &it.text).as_bytes());
            checksum.update(format!("{:?}", self.names).as_bytes());
        }
        let size = data_file(path).and_then(|data| data.metadata().ok()).map_or(0, |it| it.len());
        let fingerprint = (size << 32 | u64::from(checksum.sum())).cast_signed();
        Some(JobFolder { path: path.into(), meta, supplement, cluster, fingerprint })
    }

    /// Also gives the names of the written metrics that have become ours.
    pub fn evidence(&self, folder: JobFolder, reading: &mut Reading) -> (Evidence, Vec<Text>) {
        let JobFolder { path, meta, supplement, cluster, .. } = folder;
        let data = data_file(&path);
        if let Some(supplement) = supplement {
            let converted = supplement.converted();
            return (supplement.into_evidence(data.as_deref(), reading), converted);
        }
        let hardware = cluster.as_ref().and_then(|cluster| cluster.hardware_of(&meta));
        let allocation = Allocation::new(&meta, hardware);
        let read = |data: PathBuf| {
            timelines::read(&data, &self.names, cluster.as_deref(), &allocation, reading)
        };
        let picked = data.map(read).unwrap_or_default();
        let mut job = meta.job(&allocation);
        if let Some(elapsed) = job.elapsed {
            job.used = usage::derive(&picked.timelines, picked.mem_kind(), &allocation, elapsed);
        }
        let node = hardware.map(|hardware| Arc::clone(&hardware.kind.spec));
        (Evidence { job, node, timelines: picked.timelines, ..Evidence::default() }, picked.names)
    }

    /// The nearest description, in `folder` or above it, that is not of another cluster.
    fn cluster_near(
        &self,
        folder: &Path,
        name: Option<&str>,
        reading: &mut Reading,
    ) -> Option<Arc<Cluster>> {
        let folder = folder.canonicalize().ok()?;
        let named = name.filter(|name| !name.contains(std::path::is_separator));
        let named = named.map(|name| format!("cluster-{name}.json"));
        let file_names = [CLUSTER_FILE].into_iter().chain(named.as_deref());
        folder
            .ancestors()
            .flat_map(|place| file_names.clone().map(|file_name| place.join(file_name)))
            .filter(|path| path.is_file())
            .filter_map(|path| {
                let read = |path: &PathBuf| Cluster::read(path, reading).map(Arc::new);
                let mut clusters = lock(&self.clusters);
                clusters.entry(path).or_insert_with_key(read).clone()
            })
            .find(|cluster| name.is_none_or(|name| cluster.name == name))
    }
}

fn data_file(folder: &Path) -> Option<PathBuf> {
    DATA_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}
