//! The files of `--from`, which are tables unless they hold jobs' records.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use jobgauge_model::{Reading, Scheduler};
use jobgauge_schedulers::{Input, batch_system};
use jobgauge_study::table::{self, Columns, MOST_BYTES};

use super::{Args, Found};
use crate::console::list_skipped;
use crate::filters::Filters;

const MOST_PIPED_BYTES: u64 = 1 << 30;

pub struct Inputs(Vec<Named>);

struct Named {
    name: String,
    path: PathBuf,
    /// Of a pipe, whose start is looked at before its reader is chosen.
    _copy: Option<File>,
}

impl Inputs {
    pub fn open(paths: &[PathBuf]) -> Result<Self, String> {
        let open = |path: &PathBuf| {
            Named::open(path).map_err(|error| format!("{}: {error}", path.display()))
        };
        paths.iter().map(open).collect::<Result<_, _>>().map(Self)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.0.iter().map(|named| named.path.clone()).collect()
    }

    /// `None` unless they are tables.
    pub fn read(&self, args: &Args) -> Result<Option<Found>, String> {
        let (size, time) = (args.size_column.as_deref(), args.time_column.as_deref());
        let columns = Columns { size, time, by: &args.by };
        if !self.0.first().is_some_and(|first| first.is_table(columns)) {
            return Ok(None);
        }
        if !args.ids.is_empty() || args.filters != Filters::default() {
            return Err(format!(
                "{} is a table, and job ids and filters choose among jobs",
                self.0[0].name
            ));
        }
        let (mut found, mut sources) = (Found::default(), Vec::new());
        for Named { name, path, .. } in &self.0 {
            let text = text_of(name, path)?;
            let table =
                table::read(name, &text, columns).map_err(|error| format!("{name}: {error}"))?;
            if !sources.is_empty() && table.unit != found.unit {
                return Err(format!(
                    "{name} counts {}s, and the table before it {}s",
                    table.unit.noun(),
                    found.unit.noun()
                ));
            }
            sources.push(format!("{name}: {} against {}", table.headings[1], table.headings[0]));
            found.unit = table.unit;
            found.runs.extend(table.runs);
            found.skipped.extend(table.skipped);
        }
        list_skipped(&found.skipped);
        Ok(Some(Found { source: sources.join("; "), ..found }))
    }
}

impl Named {
    fn open(path: &Path) -> io::Result<Self> {
        let (name, pipe): (_, Box<dyn Read>) = if path == "-" {
            ("standard input".into(), Box::new(io::stdin()))
        } else if path.metadata()?.is_file() || path.is_dir() {
            return Ok(Self { name: path.display().to_string(), path: path.into(), _copy: None });
        } else {
            (path.display().to_string(), Box::new(File::open(path)?))
        };
        let mut copy = tempfile::tempfile()?;
        if io::copy(&mut pipe.take(MOST_PIPED_BYTES), &mut copy)? == MOST_PIPED_BYTES {
            return Err(io::Error::other(format!(
                "it is over the limit of {} GiB for a pipe",
                MOST_PIPED_BYTES >> 30
            )));
        }
        Ok(Self {
            name,
            path: format!("/proc/self/fd/{}", copy.as_raw_fd()).into(),
            _copy: Some(copy),
        })
    }

    /// `sacct` prints a table too, but one whose steps must be folded into their jobs.
    fn is_table(&self, columns: Columns) -> bool {
        let Some(input) = Input::open(&self.path).ok().filter(|_| !self.path.is_dir()) else {
            return false;
        };
        let head = input.head();
        let mut formats = Scheduler::ALL.into_iter().flat_map(|one| batch_system(one).formats());
        let holds_records =
            head.trim_start().starts_with('{') || formats.any(|format| (format.recognises)(head));
        // Slurm's own name for the time points to its records, and any other to a table.
        let time = columns.time.filter(|name| !name.eq_ignore_ascii_case("elapsed"));
        !holds_records
            || table::has_columns(
                head,
                Columns { time: time.or(Some("elapsed_s")), by: &[], ..columns },
            )
    }
}

/// It stops just past the limit, which the table's reader then names.
fn text_of(name: &str, path: &Path) -> Result<String, String> {
    let mut input = Input::open(path).map_err(|error| format!("{name}: {error}"))?;
    let (mut text, mut trouble) = (String::new(), Reading::default());
    while let Some(line) = input.next_line().filter(|_| text.len() <= MOST_BYTES) {
        text.extend([line.text, "\n"]);
    }
    input.close(&mut trouble);
    trouble.skipped.pop().map_or(Ok(text), |stop| Err(format!("{name}: {}", stop.reason)))
}
