//! Reads files, folders and standard input, whatever their format.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jobgauge_clustercockpit::{
    Archive, is_cluster_file, is_job_file, is_job_folder, is_meta, read_meta,
};
use jobgauge_model::{Evidence, Reading, Scheduler};
use jobgauge_schedulers::{Format, Input, Reader, batch_system};
use walkdir::{DirEntry, WalkDir};

use crate::Config;

/// Hears how far the reading has come, in bytes.
pub trait Progress {
    fn expect(&self, bytes: u64);
    fn advance(&self, bytes: u64);
    fn watch(&self, source: Box<dyn Read>) -> Box<dyn Read>;
}

/// For a reading that nobody waits for.
pub struct Unwatched;

impl Progress for Unwatched {
    fn expect(&self, _: u64) {}
    fn advance(&self, _: u64) {}
    fn watch(&self, source: Box<dyn Read>) -> Box<dyn Read> {
        source
    }
}

pub struct Files<'a> {
    zone: &'a TimeZone,
    /// Given each run of an archive as soon as it is read, to take or drop its large series.
    on_series: &'a mut dyn FnMut(&mut Evidence),
    progress: &'a dyn Progress,
    readers: Vec<(&'static Format, Box<dyn Reader>)>,
    archive: Archive,
    is_any_recognised: bool,
    reading: Reading,
}

/// The parts of ClusterCockpit archives, for whoever reads them in a way of their own.
#[derive(Default)]
pub struct Archived {
    pub job_folders: Vec<PathBuf>,
    pub cluster_files: Vec<PathBuf>,
}

enum Item {
    Stdin,
    /// `is_named` unless it was only found in a folder, where other files are to be expected.
    File {
        path: PathBuf,
        is_named: bool,
    },
    JobFolder(PathBuf),
}

/// What a job folder counts for in the progress: a typical compressed `data.json`.
const JOB_FOLDER_BYTES: u64 = 100_000;

impl<'a> Files<'a> {
    pub fn new(
        config: &'a Config,
        progress: &'a dyn Progress,
        on_series: &'a mut dyn FnMut(&mut Evidence),
    ) -> Self {
        Self {
            zone: &config.zone,
            on_series,
            progress,
            readers: Vec::new(),
            archive: Archive::new(&config.clustercockpit.metrics, Vec::new()),
            is_any_recognised: false,
            reading: Reading::default(),
        }
    }

    /// Also says whether any input was in a known format, even if it held no job.
    pub fn read(mut self, paths: &[PathBuf], aside: Option<&mut Archived>) -> (Reading, bool) {
        let mut items: Vec<_> = paths.iter().flat_map(|path| self.list(path)).collect();
        if let Some(aside) = aside {
            items.retain(|item| !aside.take(item));
        }
        self.progress.expect(items.iter().map(size).sum());
        for item in items {
            match item {
                Item::Stdin => self.read_text("standard input", Box::new(io::stdin()), true),
                Item::File { path, is_named } => match Input::file(&path) {
                    Ok(file) => self.read_text(&path.to_string_lossy(), Box::new(file), is_named),
                    Err(error) => self.reading.skip(&path.to_string_lossy(), None, error),
                },
                Item::JobFolder(folder) => self.read_job_folder(&folder),
            }
        }
        for (_, reader) in &mut self.readers {
            reader.finish(&mut self.reading);
        }
        for run in &mut self.reading.runs {
            crate::repeated_hour::settle(&mut run.job, self.zone);
        }
        (self.reading, self.is_any_recognised)
    }

    /// Reads only the archives' jobs, for `on_series` alone, and keeps nothing.
    pub fn revisit_archives(mut self, paths: &[PathBuf]) {
        let mut items: Vec<_> = paths.iter().flat_map(|path| self.list(path)).collect();
        items.retain(|item| matches!(item, Item::JobFolder(_)));
        self.progress.expect(items.iter().map(size).sum());
        for item in items {
            if let Item::JobFolder(folder) = item {
                self.read_job_folder(&folder);
                self.reading = Reading::default();
            }
        }
    }

    fn list(&mut self, path: &Path) -> Vec<Item> {
        if path == "-" {
            return vec![Item::Stdin];
        }
        if !path.is_dir() {
            let folder = Path::new(".").join(path.parent().unwrap_or(path));
            return vec![match is_job_file(path) && is_job_folder(&folder) {
                true => Item::JobFolder(folder),
                false => Item::File { path: path.into(), is_named: true },
            }];
        }
        let is_visible = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        let mut items = Vec::new();
        for entry in walk.filter_entry(is_visible) {
            match entry.map(|entry| (entry.file_type(), entry.into_path())) {
                Ok((kind, path)) if kind.is_dir() && is_job_folder(&path) => {
                    items.push(Item::JobFolder(path))
                }
                Ok((kind, path)) if kind.is_file() && !is_job_file(&path) => {
                    items.push(Item::File { path, is_named: false });
                }
                Ok(_) => {}
                Err(error) => self.reading.skip(&path.to_string_lossy(), None, error),
            }
        }
        items
    }

    fn read_text(&mut self, name: &str, source: Box<dyn Read>, is_named: bool) {
        let mut input = Input::new(name, self.progress.watch(source));
        let schedulers = Scheduler::ALL.into_iter().map(batch_system);
        let formats = schedulers.flat_map(|scheduler| scheduler.formats());
        let formats: Vec<_> = formats.filter(|format| (format.recognises)(input.head())).collect();
        match formats[..] {
            _ if jobgauge_recording::recognises(input.head().as_bytes()) => {
                jobgauge_recording::read(name, input.read_to_end().as_bytes(), &mut self.reading);
            }
            _ if is_meta(input.head()) => read_meta(name, &input.read_to_end(), &mut self.reading),
            [] => return self.refuse(input, is_named),
            [format] => self.read_as(format, &mut input),
            // A ticket may hold the output of several commands.
            _ => {
                let text = input.read_to_end();
                for format in formats {
                    self.read_as(format, &mut Input::from_bytes(name, &*text));
                }
            }
        }
        self.is_any_recognised = true;
        input.close(&mut self.reading);
    }

    fn read_as(&mut self, format: &'static Format, input: &mut Input) {
        let known = self.readers.iter().position(|(known, _)| std::ptr::eq(*known, format));
        let position = known.unwrap_or_else(|| {
            self.readers.push((format, (format.reader)(self.zone)));
            self.readers.len() - 1
        });
        self.readers[position].1.read(input, &mut self.reading);
    }

    fn refuse(&mut self, mut input: Input, is_named: bool) {
        let (name, is_empty) = (input.name(), input.head().trim().is_empty());
        let errors_before = self.reading.skipped.len();
        if is_empty {
            // A damaged gzip file looks empty until it is read.
            input.next_line();
            input.close(&mut self.reading);
        }
        if is_named && self.reading.skipped.len() == errors_before {
            let reason =
                if is_empty { "it is empty" } else { "not in a format that jobgauge reads" };
            self.reading.skip(&name, None, reason);
        }
    }

    fn read_job_folder(&mut self, folder: &Path) {
        let before = self.reading.runs.len();
        self.archive.read_job(folder, &mut self.reading);
        self.reading.runs[before..].iter_mut().for_each(&mut *self.on_series);
        self.is_any_recognised = true;
        self.progress.advance(JOB_FOLDER_BYTES);
    }
}

impl Archived {
    pub fn is_empty(&self) -> bool {
        self.job_folders.is_empty() && self.cluster_files.is_empty()
    }

    fn take(&mut self, item: &Item) -> bool {
        match item {
            Item::JobFolder(path) => self.job_folders.push(path.clone()),
            Item::File { path, .. } if is_cluster_file(path) => {
                self.cluster_files.push(path.clone())
            }
            _ => return false,
        }
        true
    }
}

fn size(item: &Item) -> u64 {
    match item {
        Item::Stdin => 0,
        Item::File { path, .. } => path.metadata().map_or(0, |file| file.len()),
        Item::JobFolder(_) => JOB_FOLDER_BYTES,
    }
}
