//! Reads a table of sizes and run times, as programs write it and as spreadsheets save it.

mod header;
mod numbers;
#[cfg(test)]
mod tests;

use csv::StringRecord;
use jobgauge_model::{Seconds, Skipped, State};

use self::header::{Header, LONGEST_HEADER, MOST_TITLE_LINES};
use self::numbers::DecimalMark;
use crate::scaling::{Run, SizeUnit};

pub const MOST_BYTES: usize = 32 << 20;
const MOST_LINES: usize = 1_000_000;
/// In seconds. Beyond these, a figure is no run time, and the fits would overflow.
const TIMES: std::ops::RangeInclusive<f64> = 1e-9..=1e12;
const SUMMARIES: [&str; 2] = ["total", "sum"];

/// The names of the columns, in any case. Without them, the usual names are looked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    pub size: Option<&'a str>,
    pub time: Option<&'a str>,
    pub by: &'a [String],
}

#[derive(Debug, Default)]
pub struct Table {
    /// Each with its values in the columns `by`.
    pub runs: Vec<(Vec<String>, Run)>,
    pub unit: SizeUnit,
    /// The headings of the size and of the time.
    pub headings: [String; 2],
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum TableError {
    #[error("it is empty")]
    Empty,
    #[error("its first {MOST_TITLE_LINES} lines hold no header of up to {} KiB", LONGEST_HEADER >> 10)]
    NoHeader,
    #[error("it is over the limit of {} MiB or {MOST_LINES} lines for a table", MOST_BYTES >> 20)]
    TooLarge,
    #[error("it has no column {name:?}; name one with {flag}. Line {line} has: {found}")]
    NoColumn { name: String, flag: &'static str, line: usize, found: String },
    #[error("line {line} has two columns {name:?}")]
    Twice { name: String, line: usize },
}

/// Whether the start of a text has a header with these columns.
pub fn has_columns(head: &str, columns: Columns) -> bool {
    Header::find(head, columns).is_ok()
}

/// The text has `\n` for line ends. A bad row costs only itself.
pub fn read(source: &str, text: &str, columns: Columns) -> Result<Table, TableError> {
    if text.len() > MOST_BYTES || text.lines().nth(MOST_LINES).is_some() {
        return Err(TableError::TooLarge);
    }
    let header = Header::find(text, columns)?;
    let body = header.body(text);
    let figures = rows(&body, &header).flat_map(|(_, row)| {
        [header.size, header.time].map(|column| row.get(column).unwrap_or_default().to_owned())
    });
    let mark = DecimalMark::of(figures, header.delimiter);
    let headings = [header.size, header.time].map(|column| header.cells[column].to_owned());
    let mut table = Table { unit: header.unit(), headings, ..Table::default() };
    for (line, row) in rows(&body, &header) {
        let group = header.by.iter().map(|column| row.get(*column).unwrap_or_default().into());
        match run(&row, &header, mark) {
            Ok(run) => table.runs.push((group.collect(), run)),
            Err(reason) => {
                table.skipped.push(Skipped { source: source.into(), line: Some(line), reason })
            }
        }
    }
    Ok(table)
}

/// With their line numbers, and without comments, rules and repeats of the header.
fn rows<'a>(body: &'a str, header: &'a Header) -> impl Iterator<Item = (u64, StringRecord)> + 'a {
    let is_data = |row: &StringRecord| {
        row.iter().any(|cell| cell.contains(char::is_alphanumeric))
            && !row[0].starts_with('#')
            && row.get(header.size) != header.cells.get(header.size)
    };
    header::records(body, header.delimiter).filter(is_data).filter_map(|row| {
        // A record begins where the last one ended, before any empty lines.
        let (line, byte) = row.position().map(|at| (at.line(), at.byte() as usize))?;
        let empty = body.as_bytes().get(byte..)?.iter().take_while(|byte| **byte == b'\n').count();
        Some((header.line as u64 + line + empty as u64, row))
    })
}

fn run(row: &StringRecord, header: &Header, mark: DecimalMark) -> Result<Run, String> {
    let cell = |column| row.get(column).unwrap_or_default();
    let fault = |column: usize, wanted| match cell(column) {
        "" => format!("{} is empty", &header.cells[column]),
        text => format!("{} is \"{text:.40}\", which is not {wanted}", &header.cells[column]),
    };
    if row.iter().skip(header.cells.len()).any(|cell| !cell.is_empty()) {
        return Err(format!("it has {} cells, and the header {}", row.len(), header.cells.len()));
    }
    let swallows_a_row =
        |line: &str| line.split(char::from(header.delimiter)).count() >= header.cells.len();
    if row.iter().any(|cell| cell.lines().skip(1).any(swallows_a_row)) {
        return Err("a quote is not closed, and takes in the lines after it".into());
    }
    if SUMMARIES.iter().any(|word| cell(0).trim_end_matches(':').eq_ignore_ascii_case(word)) {
        return Err("it sums up other rows".into());
    }
    let state = header.state.and_then(|column| State::from_id(&cell(column).to_lowercase()));
    if let Some(state) = state.filter(|state| !matches!(state, State::Completed | State::Unknown)) {
        return Err(format!("it did not complete ({})", state.id()));
    }
    let is_size = |size: &f64| size.fract() == 0.0 && (1.0..=u32::MAX.into()).contains(size);
    let size = mark.number(cell(header.size)).filter(is_size);
    let size = size.ok_or_else(|| fault(header.size, "a whole number above 0"))? as u32;
    let bare = mark.number(cell(header.time)).map(|number| header.time_unit() * number);
    let elapsed = bare.or_else(|| mark.plain(cell(header.time))?.parse::<Seconds>().ok());
    let elapsed = elapsed.filter(|time| TIMES.contains(&time.0));
    Ok(Run {
        size,
        elapsed: elapsed.ok_or_else(|| fault(header.time, "a time above 0"))?,
        energy_joules: header
            .energy
            .and_then(|column| mark.number(cell(column)))
            .filter(|e| *e > 0.0),
    })
}
