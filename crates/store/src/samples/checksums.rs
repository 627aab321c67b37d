//! Tells a day's damaged rows and blocks from the sound ones.

use std::path::Path;

use jobgauge_model::Millis;
use rusqlite::{Connection, Row};
use serde::de::IgnoredAny;

use super::days::VERSION;
use crate::{damage, pack};

/// Of a row's subject, time, layout and numbers.
pub fn checksum(keys: [i64; 3], numbers: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(keys.map(i64::to_le_bytes).as_flattened());
    hasher.update(numbers);
    hasher.finalize()
}

/// The time, layout and numbers of a row whose columns from the second on are `at, layout, numbers,
/// checksum`. `None` if it is damaged.
pub fn sound_frame<'a>(row: &'a Row<'_>, subject: i64) -> Option<(Millis, i64, &'a [u8])> {
    let (at, layout): (Millis, i64) = (row.get(1).ok()?, row.get(2).ok()?);
    let numbers = row.get_ref(3).ok()?.as_blob().ok()?;
    let stored: u32 = row.get(4).ok()?;
    (stored == checksum([subject, at, layout], numbers)).then_some((at, layout, numbers))
}

/// In the same words for all of a day's rows, so that it is logged once.
pub fn report_row(path: &Path) {
    damage::report(format_args!("{}: a row's checksum is wrong", path.display()));
}

/// Reads all in a day that has a checksum, and reports what is damaged as that of `path`.
pub fn verify_day(day: &Connection, path: &Path) -> rusqlite::Result<()> {
    let version: u32 = day.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > VERSION {
        damage::report(format_args!("{}: its format, {version}, is not known", path.display()));
        return Ok(());
    }
    let mut packed = day.prepare(
        "SELECT channels FROM layouts UNION ALL SELECT snapshot FROM job_snapshots
         UNION ALL SELECT hwthreads FROM node_snapshots",
    )?;
    for bytes in packed.query_map((), |row| row.get::<_, Vec<u8>>(0))? {
        let read = pack::json::decompress::<IgnoredAny>(&bytes?);
        damage::unless_damaged(format_args!("{}: a layout or snapshot", path.display()), read);
    }
    let mut blocks = day.prepare("SELECT series FROM blocks")?;
    for block in blocks.query_map((), |row| row.get::<_, Vec<u8>>(0))? {
        pack::verify(&block?, path);
    }
    let mut frames = day.prepare("SELECT subject, at, layout, numbers, checksum FROM frames")?;
    let mut rows = frames.query(())?;
    while let Some(row) = rows.next()? {
        if sound_frame(row, row.get(0).unwrap_or_default()).is_none() {
            report_row(path);
        }
    }
    Ok(())
}
