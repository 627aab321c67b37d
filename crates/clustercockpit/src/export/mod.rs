//! Writes a job archive of version 3, for jobs from any source.

mod cluster;
mod data;
mod meta;
mod spelling;

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use flate2::Compression;
use flate2::write::GzEncoder;
use jobgauge_model::{DEFAULT_CLUSTER, Evidence, NodeSpec, Text, lock};
use serde::Serialize;

use self::cluster::Seen;
pub use self::cluster::sites_own;
use self::data::Data;
pub use self::meta::{listed, number_of};
use self::spelling::Site;
use crate::archive::{CLUSTER_FILE, DATA_FILES, META_FILE};
use crate::cluster::Cluster;
use crate::names::Names;
use crate::supplement::{self, Supplement};

/// Moves a job's number past all real ones, where another job has that number and start.
const DISPLACEMENT: u64 = 1 << 40;

/// An archive that is being written. Threads can share it.
pub struct Export {
    root: PathBuf,
    names: Names,
    originals: Vec<Cluster>,
    clusters: Mutex<BTreeMap<Text, Seen>>,
}

/// One run that has ended.
pub struct Entry {
    pub evidence: Evidence,
    /// With what the site's configuration adds.
    pub node: NodeSpec,
    pub script: Option<String>,
    pub tags: Vec<Text>,
}

impl Entry {
    /// A job from another source belongs to the subcluster that lists its first host.
    fn place_in(&mut self, cluster: &Cluster) {
        let is_placed = self.node.name.as_ref().is_some_and(|it| cluster.kind_named(it).is_some());
        let host = self.evidence.job.hosts.as_ref().and_then(|hosts| hosts.names().next());
        if let Some(spec) = host.and_then(|host| cluster.spec_of(&host)).filter(|_| !is_placed) {
            self.node = spec.or(&self.node);
        }
    }
}

impl Export {
    /// `originals` are the `cluster.json` files that were imported. A new folder is for its owner
    /// alone, since job scripts can hold secrets.
    pub fn begin(root: &Path, names: &Names, originals: Vec<Cluster>) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(root).map_err(at(root))?;
        if root.read_dir().map_err(at(root))?.next().is_some() {
            return Err(at(root)(io::Error::other("it is not empty; name a new folder")));
        }
        let unseen = originals.iter().map(|cluster| (cluster.name.clone(), Seen::default()));
        let clusters = Mutex::new(unseen.collect());
        Ok(Self { root: root.into(), names: names.clone(), originals, clusters })
    }

    pub fn add(&self, mut entry: Entry) -> io::Result<()> {
        let job = &entry.evidence.job;
        let cluster = Text::from(job.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER));
        let (folder, number) =
            self.new_folder(&cluster, meta::export_number(job), meta::start_of(job))?;
        let original = self.originals.iter().find(|original| original.name == cluster);
        original.inspect(|original| entry.place_in(original));
        let (data, timelines) = Data::of(&entry, Site { names: &self.names, cluster: original });
        let meta = meta::archived(&entry, number, &data);
        let mut clusters = lock(&self.clusters);
        clusters.entry(cluster).or_default().add(&entry, &data);
        drop(clusters);

        let Evidence { job, node, processes, detail, .. } = entry.evidence;
        let version = supplement::VERSION;
        let supplement = Supplement { version, job, node, processes, detail, timelines };
        write(&folder.join(DATA_FILES[0]), &data)?;
        write(&folder.join(supplement::FILE), &supplement)?;
        write(&folder.join(META_FILE), &meta)
    }

    /// ClusterCockpit opens the archive only after this.
    pub fn finish(self) -> io::Result<()> {
        for (name, seen) in self.clusters.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let original = self.originals.iter().find(|original| original.name == name);
            let folder = self.root.join(&name);
            fs::create_dir_all(&folder).map_err(at(&folder))?;
            write(&folder.join(CLUSTER_FILE), &seen.describe(&name, original))?;
        }
        let version = self.root.join("version.txt");
        fs::write(&version, "3\n").map_err(at(&version))
    }

    fn new_folder(&self, cluster: &str, mut number: u64, start: i64) -> io::Result<(PathBuf, u64)> {
        loop {
            let runs = self.root.join(format!("{cluster}/{}/{:03}", number / 1000, number % 1000));
            let folder = runs.join(start.to_string());
            fs::create_dir_all(&runs).map_err(at(&runs))?;
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += DISPLACEMENT,
                made => return made.map_err(at(&folder)).map(|()| (folder, number)),
            }
        }
    }
}

fn write(path: &Path, json: &impl Serialize) -> io::Result<()> {
    let write = || {
        let mut file = File::create(path)?;
        if path.extension().is_none_or(|extension| extension != "gz") {
            return file.write_all(&serde_json::to_vec(json)?);
        }
        let mut packed = BufWriter::new(GzEncoder::new(file, Compression::fast()));
        serde_json::to_writer(&mut packed, json)?;
        packed.into_inner().map_err(|error| error.into_error())?.finish().map(drop)
    };
    write().map_err(at(path))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error + use<> {
    let path = path.to_owned();
    move |cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}
