//! Brings the ranks' recordings together. Whoever ends last takes them, so no rank waits for another.
//!
//! Each records in a folder on its own node. The last one there writes one file to a shared folder,
//! and the last node takes those. Renaming a folder decides between two that end at once.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Read, Take};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jobgauge_probe::{Root, host_name, own_user};

use super::Seat;

/// For a rank that has not started when all others have ended. It may run no `jobgauge` at all.
const LATECOMERS: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(20);
const WHOLE: &str = "jsonl";

pub struct Meeting {
    seat: Seat,
    on_node: PathBuf,
    shared: PathBuf,
}

/// The files of a folder that is ours alone, read one after the other.
pub struct Gathered {
    folder: PathBuf,
    /// With their lengths when it became ours, since a rank may still be writing.
    files: Vec<(PathBuf, u64)>,
    opened: usize,
    open: Option<Take<File>>,
}

impl Meeting {
    /// All nodes must see `shared`. The file is for this rank's recording, and marks it as running.
    pub fn join(seat: Seat, local: &Path, shared: &Path) -> io::Result<(Self, File)> {
        let name = format!("jobgauge-{}", seat.rank.launch);
        let host = host_name(&Root::new("/")).unwrap_or_default();
        let user = own_user();
        let on_node = local.join(format!("{name}-{user}-{host}"));
        make_private(&on_node)?;
        let unlocked = on_node.join(seat.rank.number.to_string());
        let file = File::create(&unlocked)?;
        file.lock()?;
        fs::rename(&unlocked, unlocked.with_extension(WHOLE))?;
        Ok((Self { seat, on_node, shared: shared.join(name) }, file))
    }

    /// Once the file has been closed. Only the last rank of all gets the recordings, or the first
    /// to fail where the others are about to be killed.
    pub fn leave(self, has_failed: bool) -> io::Result<Option<Gathered>> {
        if has_failed && self.seat.launcher_aborts {
            return Ok(self.is_first_node_to_fail().then(|| self.claim(&self.on_node)).flatten());
        }
        let Some(mut of_node) = self.gather_node() else { return Ok(None) };
        let Seat { rank, local_size, .. } = &self.seat;
        if *local_size >= rank.of {
            return Ok(Some(of_node));
        }
        let at = |error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {error}", self.shared.display()))
        };
        make_private(&self.shared).map_err(at)?;
        let part = self.shared.join(format!("{}+{local_size}", rank.number));
        let mut file = File::create(&part).map_err(at)?;
        io::copy(&mut of_node, &mut file).and_then(|_| file.sync_all()).map_err(at)?;
        fs::rename(&part, part.with_extension(WHOLE)).map_err(at)?;
        of_node.remove();

        let ranks_in =
            |file: &PathBuf| file.file_stem()?.to_str()?.split_once('+')?.1.parse::<u64>().ok();
        let arrived: u64 = whole_files(&self.shared).iter().filter_map(ranks_in).sum();
        Ok((arrived >= rank.of.into()).then(|| self.claim(&self.shared)).flatten())
    }

    fn is_first_node_to_fail(&self) -> bool {
        let mark = || make_private(&self.shared).and(File::create_new(self.shared.join("failed")));
        self.seat.local_size >= self.seat.rank.of
            || !mark().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    }

    fn gather_node(&self) -> Option<Gathered> {
        let began = Instant::now();
        loop {
            let files = whole_files(&self.on_node);
            if files.is_empty() || files.iter().any(|file| is_running(file)) {
                return None;
            }
            if files.len() >= self.seat.local_size as usize || began.elapsed() > LATECOMERS {
                return self.claim(&self.on_node);
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    fn claim(&self, folder: &Path) -> Option<Gathered> {
        let mut ours = folder.as_os_str().to_owned();
        ours.push(format!("-{}", self.seat.rank.number));
        let ours = PathBuf::from(ours);
        fs::rename(folder, &ours).ok()?;
        let sized = |file: PathBuf| Some((file.clone(), file.metadata().ok()?.len()));
        let files = whole_files(&ours).into_iter().filter_map(sized).collect();
        Some(Gathered { folder: ours, files, opened: 0, open: None })
    }
}

impl Gathered {
    /// Not done on drop: after an error, the recordings are still there for `report --from`.
    pub fn remove(self) {
        // What is left behind does no harm.
        let _ = fs::remove_dir_all(&self.folder);
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn rewind(&mut self) {
        (self.opened, self.open) = (0, None);
    }
}

impl Read for Gathered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let (None, Some((path, length))) = (&self.open, self.files.get(self.opened)) {
            self.opened += 1;
            self.open = Some(File::open(path)?.take(*length));
        }
        let (Some(file), [first, ..]) = (&mut self.open, &mut *buffer) else { return Ok(0) };
        // The recording of a rank that was killed can end in mid-line.
        *first = b'\n';
        let length = file.read(buffer)?;
        self.open.take_if(|_| length == 0);
        Ok(length.max(1))
    }
}

/// Others can guess its name.
fn make_private(folder: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let found = fs::symlink_metadata(folder)?;
            let is_ours = found.is_dir() && found.uid() == own_user();
            is_ours.then_some(()).ok_or(error)
        }
        made => made,
    }
}

/// None once another has claimed the folder.
fn whole_files(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|it| it.extension().is_some_and(|it| it == WHOLE)).collect();
    files.sort_unstable();
    files
}

/// A lock ends with its process, however that ends.
fn is_running(recording: &Path) -> bool {
    File::open(recording)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::sync::Barrier;

    use jobgauge_recording::Rank;

    use super::*;

    #[test]
    fn of_ranks_that_end_at_once_exactly_one_gets_all_and_nothing_is_left() {
        let (nodes, each) = (4, 8);
        let folders: Vec<_> = (0..=nodes).map(|_| tempfile::tempdir().unwrap()).collect();
        let all_started = Barrier::new((nodes * each) as usize);
        let rank = |number: u32| {
            let rank = Rank { launch: "a".into(), number, of: nodes * each };
            let (local, shared) = (&folders[(number % nodes) as usize], &folders[nodes as usize]);
            let seat = Seat { rank, local_size: each, launcher_aborts: true };
            let (meeting, mut file) = Meeting::join(seat, local.path(), shared.path()).unwrap();
            write!(file, "{number}").unwrap();
            all_started.wait();
            drop(file);
            let mut gathered = meeting.leave(false).unwrap()?;
            let text = io::read_to_string(&mut gathered).unwrap();
            gathered.remove();
            Some(text.split_whitespace().count())
        };
        let taken: Vec<_> = std::thread::scope(|scope| {
            let ranks: Vec<_> = (0..nodes * each).map(|n| scope.spawn(move || rank(n))).collect();
            ranks.into_iter().filter_map(|rank| rank.join().unwrap()).collect()
        });
        assert_eq!(taken, [32]);
        assert!(folders.iter().all(|folder| folder.path().read_dir().unwrap().next().is_none()));
    }

    #[test]
    fn a_link_in_place_of_the_folder_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(folder.path(), folder.path().join("link")).unwrap();
        assert!(make_private(&folder.path().join("link")).is_err());
    }
}
