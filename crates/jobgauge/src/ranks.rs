//! `srun jobgauge run` and `mpirun jobgauge run`: the last rank to end gives one verdict for all.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use jobgauge_agent::{Meeting, Seat};
use jobgauge_model::Reading;

/// `$TMPDIR` is often a shared file system.
const ON_NODE: &str = "/tmp";

/// The nodes meet in the folder of `result`, or else in the working one.
pub fn join(seat: Seat, result: Option<&Path>) -> Result<(Meeting, File), String> {
    let result = result.filter(|path| !path.starts_with("/dev"));
    let shared = result.and_then(Path::parent).unwrap_or(Path::new(""));
    Meeting::join(seat, Path::new(ON_NODE), shared)
        .map_err(|error| format!("the ranks cannot meet in {ON_NODE}: {error}; try --alone"))
}

/// The joined run, for the last rank alone. `output` gets the recordings of all.
pub fn leave(
    meeting: Meeting,
    has_failed: bool,
    output: Option<&Path>,
) -> Result<Option<Reading>, String> {
    let left = meeting
        .leave(has_failed)
        .map_err(|error| format!("cannot hand over this node's ranks: {error}"));
    let Some(mut gathered) = left? else { return Ok(None) };
    let mut reading = Reading::default();
    jobgauge_recording::read("the ranks", BufReader::new(&mut gathered), &mut reading);
    gathered.rewind();
    let save = |path| io::copy(&mut gathered, &mut File::create(path)?);
    match output.zip(output.map(save).and_then(Result::err)) {
        Some((path, error)) => crate::console::complain(&format!(
            "cannot write {}: {error}; the recordings stay in {}",
            path.display(),
            gathered.folder().display()
        )),
        None => gathered.remove(),
    }
    Ok(Some(reading))
}
