//! Reads a few jobs out of the cell's accounting file, which can hold many years of them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::Reading;
use memchr::memmem::Finder;

use super::accounting::{self, Accounting};
use super::ask::Selection;
use crate::{Host, Input, Reader};

/// Debian's commands set `SGE_ROOT` themselves, so its users have none.
const DEBIAN_ROOT: &str = "/var/lib/gridengine";
/// Less than this is read faster than it is searched.
const SEARCH_DOWN_TO: u64 = 64 << 10;

/// `None` if no accounting file can be read from here.
pub fn read(selection: &Selection, host: &Host) -> Option<Reading> {
    let common = common_folder(host);
    let needles = needles(selection);
    let wanted = |line: &str| {
        needles.is_empty() || needles.iter().any(|needle| needle.find(line.as_bytes()).is_some())
    };

    let (mut reader, mut reading) = (Accounting::new(&host.zone), None);
    // A cell that was upgraded to Cluster Scheduler has both.
    for name in ["accounting", "accounting.jsonl"] {
        let Ok((mut input, offset)) = open(&common.join(name), selection.earliest()) else {
            continue;
        };
        let reading: &mut Reading = reading.get_or_insert_default();
        let listed = reading.skipped.len();
        reader.read_only(wanted, &mut input, reading);
        input.close(reading);
        if offset > 0 {
            reading.skipped[listed..].iter_mut().for_each(|skipped| skipped.line = None);
        }
    }
    let mut reading = reading?;
    reader.finish(&mut reading);
    Some(reading)
}

pub fn common_folder(host: &Host) -> PathBuf {
    let root = host.var("SGE_ROOT").unwrap_or(DEBIAN_ROOT);
    PathBuf::from_iter([root, host.var("SGE_CELL").unwrap_or("default"), "common"])
}

/// Text that every wanted line holds. A few other lines will, too.
fn needles(selection: &Selection) -> Vec<Finder<'static>> {
    let numbers = selection.numbers.iter().flat_map(|n| [format!(":{n}:"), format!(":{n},")]);
    let users =
        selection.users.iter().flat_map(|user| [format!(":{user}:"), format!("\"{user}\"")]);
    numbers.chain(users).map(|needle| Finder::new(&needle).into_owned()).collect()
}

/// The file from [`offset_of`] on, and that offset.
fn open(path: &Path, earliest: Option<Timestamp>) -> io::Result<(Input, u64)> {
    let (offset, mut file) = (offset_of(path, earliest)?, File::open(path)?);
    file.seek(SeekFrom::Start(offset))?;
    Ok((Input::new(&path.to_string_lossy(), file).of_any_length(), offset))
}

/// The start of a line about where records end at `earliest`. Records are appended as runs end, so
/// it can be found by bisection.
pub fn offset_of(path: &Path, earliest: Option<Timestamp>) -> io::Result<u64> {
    let mut file = BufReader::new(File::open(path)?);
    let (mut from, mut to) = (0, file.get_ref().metadata()?.len());
    while let Some(earliest) = earliest
        && to - from > SEARCH_DOWN_TO
    {
        let middle = from + (to - from) / 2;
        seek_line(&mut file, middle)?;
        match latest_end(file.by_ref().take(SEARCH_DOWN_TO)) {
            Some(end) if end < earliest => from = middle,
            _ => to = middle,
        }
    }
    seek_line(&mut file, from)?;
    file.stream_position()
}

fn seek_line(file: &mut BufReader<File>, offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    if offset > 0 {
        file.skip_until(b'\n')?;
    }
    Ok(())
}

/// The latest of several, so that one host's wrong clock cannot hide the rest of the file.
fn latest_end(text: impl BufRead) -> Option<Timestamp> {
    let ends = text.split(b'\n').map_while(Result::ok).filter_map(|line| {
        let line = String::from_utf8_lossy(&line);
        accounting::fields(&line).ok()?.time("end_time", &TimeZone::UTC).ok()?
    });
    ends.max()
}
