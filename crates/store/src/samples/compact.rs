//! Turns settled rows into blocks. Packing holds no lock; the exchange is one transaction.

use jobgauge_model::Millis;
use rusqlite::{Connection, OptionalExtension};

use super::days::Day;
use super::gathered::{Gathered, RowsRead};
use super::layout::Layouts;
use super::{DayFiles, PERIOD, block};
use crate::{Error, Result, Selection};

/// After its end, a period waits this long for stragglers.
const GRACE: Millis = 10 * 60_000;
/// While a backlog is still coming in, packing it would make many small blocks.
const QUIET: Millis = 30_000;
/// A block ends at either. Reading one subject unpacks its neighbours too.
const BLOCK_SUBJECTS: usize = 32;
const BLOCK_SAMPLES: usize = 1 << 17;
/// What one call takes on.
const STEP_SUBJECTS: i64 = 512;
const STEP_SAMPLES: usize = 1 << 20;
const STEP_PAGES: usize = 4096;

struct Block {
    period: i64,
    subjects: Vec<(i64, RowsRead)>,
    bytes: Vec<u8>,
}

enum Progress {
    MoreNow,
    MoreLater,
    Finished,
}

impl DayFiles {
    /// Packs some of the rows that have settled into blocks. Says whether more are waiting.
    pub fn compact(&self, now: Millis) -> Result<bool> {
        let unsettled = self.days.unsettled().clone();
        let mut first_error = None;
        for day in unsettled.into_iter().take_while(|day| day.start() < now) {
            // Taken off first, so that a write in the meantime puts it back for good.
            self.days.unsettled().remove(&day);
            let progress = self.compact_day(day, now);
            if !matches!(progress, Ok(Progress::Finished)) {
                self.days.unsettled().insert(day);
            }
            match progress {
                Ok(Progress::MoreNow) => return Ok(true),
                Ok(Progress::MoreLater) => {}
                Ok(Progress::Finished) => self.days.put_away(day),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(false), Err)
    }

    fn compact_day(&self, day: Day, now: Millis) -> Result<Progress> {
        let found = self.days.read(day, |file| {
            let has_rows = file.prepare_cached("SELECT 1 FROM waiting")?.exists(())?;
            let has_free_pages =
                file.pragma_query_value(None, "freelist_count", |row| row.get(0))?;
            Ok((self.pack_settled(file, day, now)?, has_rows, has_free_pages))
        })?;
        let Some((blocks, has_rows, has_free_pages)) = found else { return Ok(Progress::Finished) };
        if !blocks.is_empty() {
            self.days.tidy(day, |file| blocks.iter().try_for_each(|block| block.exchange(file)))?;
            Ok(Progress::MoreNow)
        } else if has_rows || now < day.end() {
            // New rows will use the free pages.
            Ok(Progress::MoreLater)
        } else if has_free_pages {
            self.days.tidy(day, |file| {
                let mut vacuum =
                    file.prepare(&format!("PRAGMA incremental_vacuum({STEP_PAGES})"))?;
                // Each step of the statement returns one page.
                Ok(vacuum.query_map((), |_| Ok(()))?.collect::<Result<(), _>>()?)
            })?;
            Ok(Progress::MoreNow)
        } else {
            Ok(Progress::Finished)
        }
    }

    fn pack_settled(&self, file: &Connection, day: Day, now: Millis) -> Result<Vec<Block>> {
        let Some((period, subjects)) = settled(file, now)? else { return Ok(Vec::new()) };
        let (from, to) = (Some(period * PERIOD), Some((period + 1) * PERIOD - 1));
        let whole_period = Selection { from, to, ..Selection::default() };
        let (mut subjects, mut layouts) = (subjects.into_iter().peekable(), Layouts::of(file));
        let (mut blocks, mut step_samples) = (Vec::new(), 0);
        while step_samples < STEP_SAMPLES && subjects.peek().is_some() {
            let (mut members, mut series, mut samples) = (Vec::new(), Vec::new(), 0);
            while members.len() < BLOCK_SUBJECTS
                && samples < BLOCK_SAMPLES
                && let Some(subject) = subjects.next()
            {
                let mut one = Gathered::default();
                let rows =
                    one.add_rows(file, &mut layouts, subject, &whole_period, STEP_SAMPLES)?;
                samples += one.samples;
                members.push((subject, rows));
                series.push((subject, one.into_points()));
            }
            let bytes = block::pack(series.into_iter())
                .map_err(|cause| Error::File { path: self.days.path(day), cause })?;
            blocks.push(Block { period, subjects: members, bytes });
            step_samples += samples;
        }
        Ok(blocks)
    }
}

/// The first period with settled rows, and whose they are. By name, so that the nodes of one job
/// come to share blocks.
fn settled(day: &Connection, now: Millis) -> Result<Option<(i64, Vec<i64>)>> {
    let current = now.saturating_sub(GRACE) / PERIOD;
    // The distance counts either way, because a clock can be put back.
    let mut first = day.prepare_cached(
        "SELECT period FROM waiting WHERE period < ? AND abs(? - written) >= ? ORDER BY period",
    )?;
    let Some(period) = first.query_row((current, now, QUIET), |row| row.get(0)).optional()? else {
        return Ok(None);
    };
    let mut find = day.prepare_cached(
        "SELECT id FROM waiting CROSS JOIN subjects ON id = subject
         WHERE period = ? AND abs(? - written) >= ? ORDER BY cluster, job, host LIMIT ?",
    )?;
    let subjects = find.query_map((period, now, QUIET, STEP_SUBJECTS), |row| row.get(0))?;
    Ok(Some((period, subjects.collect::<Result<_, _>>()?)))
}

impl Block {
    /// Puts the block in the place of its rows, unless somebody else has packed some of them.
    fn exchange(&self, day: &Connection) -> Result<()> {
        const ITS_ROWS: &str = "FROM frames WHERE subject = ? AND period = ? AND id <= ?";
        let mut count = day.prepare_cached(&format!("SELECT count(*) {ITS_ROWS}"))?;
        for (subject, rows) in &self.subjects {
            let left: i64 = count.query_row((subject, self.period, rows.last_id), |r| r.get(0))?;
            if left != rows.count as i64 {
                return Ok(());
            }
        }
        let id =
            day.prepare_cached("INSERT INTO blocks (series) VALUES (?)")?.insert([&self.bytes])?;
        let mut delete = day.prepare_cached(&format!("DELETE {ITS_ROWS}"))?;
        let mut list = day.prepare_cached("INSERT INTO subject_blocks VALUES (?, ?, ?)")?;
        let mut unmark = day.prepare_cached(
            "DELETE FROM waiting WHERE subject = ?1 AND period = ?2
             AND NOT EXISTS (SELECT 1 FROM frames WHERE subject = ?1 AND period = ?2)",
        )?;
        for (subject, rows) in &self.subjects {
            delete.execute((subject, self.period, rows.last_id))?;
            list.execute((subject, self.period, id))?;
            unmark.execute((subject, self.period))?;
        }
        Ok(())
    }
}
