//! The cell's accounting file as it grows.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Reading, text};

use crate::follow::{Held, Tail};
use crate::gridengine::accounting::{self, Accounting};
use crate::gridengine::ask::LONGEST_RUN;
use crate::gridengine::{cell, parallel};
use crate::{AskError, Ended, Host, Input, Reader, Shortfall};

/// Records are written some time after the end that they state, by their own host's clock.
const OVERLAP: SignedDuration = SignedDuration::from_mins(30);

#[derive(Default)]
pub struct Journal {
    /// `None` until the cursor has been looked for.
    files: Option<Files>,
    /// Records before the first that ended after this only count as tasks of later jobs.
    news_from: Option<Timestamp>,
    /// The records of parallel jobs.
    held: Held,
}

struct Files {
    /// Those that were rotated away since the cursor, the newest first.
    rotated: Vec<PathBuf>,
    tail: Tail,
}

/// What one call has read.
#[derive(Default)]
struct Batch {
    lines: String,
    latest_end: Option<Timestamp>,
}

impl Journal {
    pub fn read(&mut self, cursor: Timestamp, host: &Host) -> Result<Ended, AskError> {
        let common = cell::common_folder(host);
        let (mut batch, mut reading) = (Batch::default(), Reading::default());
        let has_more = self.read_some(&common, cursor, host, &mut batch).map_err(|error| {
            // Whatever was half read is read again.
            *self = Self::default();
            AskError::unreadable(format_args!("the accounting file in {}", common.display()), error)
        })?;
        if self.files.is_none() && !has_more {
            let shortfall = Shortfall {
                what: format!(
                    "{} has no accounting file, so no job is known to have ended",
                    common.display()
                ),
                remedy: "on a new cell, wait for the first job to end; otherwise run `jobgauge push` on the master's host",
            };
            return Ok(Ended { shortfall: Some(shortfall), ..Ended::default() });
        }
        let changed = self.held.take_changed();
        batch.lines.extend(changed.iter().map(|id| self.held.lines(id)));
        self.held.forget_expired();
        let mut reader = Accounting::new(&host.zone);
        reader.read(&mut Input::from_bytes("accounting", batch.lines), &mut reading);
        reader.finish(&mut reading);
        reading.skipped.retain(|skipped| !skipped.reason.ends_with(parallel::NO_MAIN_RECORD));
        reading.skipped.iter_mut().for_each(|skipped| skipped.line = None);
        let cursor = if has_more { batch.latest_end } else { Some(host.now) };
        Ok(Ended { reading, cursor, has_more, shortfall: None })
    }

    /// Says whether there is more.
    fn read_some(
        &mut self,
        common: &Path,
        cursor: Timestamp,
        host: &Host,
        batch: &mut Batch,
    ) -> io::Result<bool> {
        let mut files = match self.files.take() {
            Some(files) => files,
            None => {
                let since = cursor.saturating_sub(OVERLAP).unwrap_or(cursor);
                self.news_from = Some(since);
                let Some(files) = Files::open(common, since)? else { return Ok(false) };
                files
            }
        };
        if let Some(path) = files.rotated.pop() {
            let mut input = Input::new(&path.to_string_lossy(), File::open(&path)?).of_any_length();
            while let Some(line) = input.next_line() {
                self.take(line.text, host, batch);
            }
            self.files = Some(files);
            return Ok(true);
        }
        let chunk = files.tail.read()?;
        if chunk.was_truncated {
            // The last records may be in the copy that was made of it.
            return Ok(true);
        }
        chunk.text.lines().for_each(|line| self.take(line, host, batch));
        self.news_from = self.news_from.filter(|_| chunk.has_more);
        self.files = Some(files);
        Ok(chunk.has_more)
    }

    fn take(&mut self, line: &str, host: &Host, batch: &mut Batch) {
        let fields = accounting::fields(line.trim()).unwrap_or_default();
        let end = fields.time("end_time", &host.zone).ok().flatten().map(|end| end.min(host.now));
        // A job that failed to start has no end.
        let at = end.or_else(|| fields.time("qsub_time", &host.zone).ok()?);
        self.news_from = self.news_from.filter(|from| at < Some(*from));
        let is_news = self.news_from.is_none();
        if is_news {
            batch.latest_end = end.or(batch.latest_end);
        }
        let (Some(_), Some(end)) = (fields.text("granted_pe"), end) else {
            if is_news {
                batch.lines.extend([line, "\n"]);
            }
            return;
        };
        let [number, task] =
            ["jobnumber", "taskid"].map(|name| fields.text(name).unwrap_or_default());
        let id = text!("{number}.{task}");
        // A task's record can also come just after that of its script.
        let is_task = fields.text("pe_taskid").is_some();
        self.held.add(&id, line, end, if is_task { LONGEST_RUN } else { OVERLAP });
        if is_news {
            self.held.mark_changed(&id);
        }
    }
}

impl Files {
    /// `None` for a new cell, which has no file until its first job has ended.
    fn open(common: &Path, since: Timestamp) -> io::Result<Option<Self>> {
        let mut files: Vec<_> = (common.read_dir()?.flatten())
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("accounting"))
            .filter_map(|entry| {
                let file = entry.path().metadata().ok().filter(|file| file.is_file())?;
                Some((Timestamp::try_from(file.modified().ok()?).ok()?, entry.path()))
            })
            .collect();
        files.sort_by(|a, b| b.cmp(a));
        // A cell that was upgraded to Cluster Scheduler has both, and writes to one.
        let is_live = |path: &Path| {
            ["accounting", "accounting.jsonl"].iter().any(|name| path.ends_with(name))
        };
        let Some(live) = files.iter().position(|(_, path)| is_live(path)) else { return Ok(None) };
        let (_, live) = files.remove(live);
        let tail = Tail::open(&live, cell::offset_of(&live, since.checked_sub(LONGEST_RUN).ok())?)?;
        let recent = files.into_iter().filter(|(changed, _)| *changed >= since);
        Ok(Some(Self { rotated: recent.map(|(_, path)| path).collect(), tail }))
    }
}
