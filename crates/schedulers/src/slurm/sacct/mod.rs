//! The tables of `sacct` and `sstat`, with any columns, delimited or of fixed width.

mod cells;
mod columns;
mod header;
mod last_cell;
mod realign;
mod row;
mod runs;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use jobgauge_model::{Evidence, Reading, Text};

use self::cells::{Cells, Layout};
use self::columns::{Column, Shape};
use self::header::Header;
use self::last_cell::LastCell;
use self::row::Row;
use self::runs::Runs;
use super::id::Id;
use super::{field, jobstats};
use crate::{Input, Line, Reader, starts_any_part};

/// The longest text that is taken for one row with line breaks in it.
const MOST_BYTES_A_ROW: usize = 128 << 10;

pub fn recognises(head: &str) -> bool {
    head.lines().any(|line| Header::parse(line).is_some())
}

pub struct TableReader {
    zone: TimeZone,
    header: Option<Header>,
    /// False above the header and below the start of another format, until a row comes.
    is_in_table: bool,
    cells: Cells,
    last_cell: LastCell,
    unfinished: Option<Unfinished>,
    runs: Runs,
}

/// Lines that are no row, unless the next ones complete them.
struct Unfinished {
    text: String,
    line_number: u64,
    id: Text,
    /// Its first line has fewer cells than the header.
    is_short: bool,
    /// What to report if they do not. `None` for what never looked like a row.
    fault: Option<String>,
}

impl Unfinished {
    fn give_up(self, source: &str, runs: &mut Runs, reading: &mut Reading) {
        if let Some(fault) = self.fault {
            runs.lose_row(&self.id);
            reading.skip(source, self.line_number, fault);
        }
    }
}

impl Reader for TableReader {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        // `sort` puts the header last.
        self.set_header(input.head().lines().find_map(Header::parse));
        self.is_in_table = false;
        while let Some(line) = input.next_line() {
            self.read_line(line, reading);
        }
        self.give_up_on_unfinished(&input.name(), reading);
    }

    fn finish(&mut self, reading: &mut Reading) {
        self.runs.finish(reading);
    }
}

impl TableReader {
    pub fn new(zone: &TimeZone) -> Self {
        let (cells, last_cell, runs) = Default::default();
        Self {
            zone: zone.clone(),
            header: None,
            is_in_table: false,
            cells,
            last_cell,
            unfinished: None,
            runs,
        }
    }

    /// The runs read so far. Those that are under way still wait for their steps.
    pub fn runs(&mut self) -> &mut Vec<Evidence> {
        self.runs.closed()
    }

    fn set_header(&mut self, header: Option<Header>) {
        self.last_cell = header.as_ref().map(LastCell::of).unwrap_or_default();
        self.header = header;
    }

    fn read_line(&mut self, line: Line, reading: &mut Reading) {
        if let (false, Some(header)) = (self.is_in_table, &self.header) {
            self.cells.split(line.text, &header.layout);
            self.is_in_table = is_surely_row(header, &self.cells);
        }
        let fault = match self.is_in_table.then(|| self.read_row(line, reading)) {
            Some(Ok(())) => return,
            Some(Err(fault)) => Some(fault),
            None => None,
        };
        if let Some(header) = Header::parse(line.text) {
            self.give_up_on_unfinished(line.source, reading);
            self.set_header(Some(header));
            self.is_in_table = true;
            return;
        }
        let Some(header) = &mut self.header else { return };
        if let Some(layout) = Layout::ruled(line.text, header.shapes.len()) {
            header.layout = layout;
            return;
        }
        let Some(fault) = fault else { return };
        let is_within_row = self.unfinished.as_ref().is_some_and(|row| row.fault.is_some());
        if !is_within_row && starts_any_part(line.text) {
            self.is_in_table = false;
            return;
        }
        self.cells.split(line.text, &header.layout);
        let fault = resembles_row(header, &self.cells).then_some(fault);
        let can_go_on = match &header.layout {
            Layout::Delimited { delimiter, .. } if self.cells.count() > 1 => {
                realign::can_go_on(&self.cells, &header.shapes, delimiter)
            }
            _ => false,
        };
        let id = id_cell(header, &self.cells).into();
        let is_short = self.cells.count() < header.shapes.len();
        // Two bad rows of full length must not be taken for one with a very long name.
        let follows_short = self.unfinished.as_ref().is_some_and(|row| row.is_short);
        let may_continue = is_short || (follows_short && !has_id(header, &self.cells));
        if may_continue && self.continue_unfinished(line, fault.is_some() && can_go_on, reading) {
            return;
        }
        self.give_up_on_unfinished(line.source, reading);
        let (text, line_number) = (line.text.into(), line.number);
        self.unfinished = Some(Unfinished { text, line_number, id, is_short, fault });
        if !can_go_on {
            self.give_up_on_unfinished(line.source, reading);
        }
    }

    /// Whether the line was taken as more of the unfinished row.
    fn continue_unfinished(&mut self, line: Line, starts_row: bool, reading: &mut Reading) -> bool {
        let Some(mut row) = self.unfinished.take() else { return false };
        row.text.extend(["\n", line.text]);
        let joined = Line { text: &row.text, number: row.line_number, ..line };
        if self.cells.count() > 1 && self.read_row(joined, reading).is_ok() {
            return true;
        }
        let goes_on = !starts_row && row.text.len() <= MOST_BYTES_A_ROW;
        self.unfinished = Some(row);
        goes_on
    }

    fn give_up_on_unfinished(&mut self, source: &str, reading: &mut Reading) {
        if let Some(row) = self.unfinished.take() {
            row.give_up(source, &mut self.runs, reading);
        }
    }

    /// The error says why the line is no whole row.
    fn read_row(&mut self, line: Line, reading: &mut Reading) -> Result<(), String> {
        let Some(header) = &self.header else { return Err(String::new()) };
        split_to_fit(&mut self.cells, line.text, header)?;
        if let Some(row) = self.unfinished.take_if(|_| has_id(header, &self.cells)) {
            row.give_up(line.source, &mut self.runs, reading);
        }
        let row = Row { header, cells: &self.cells, zone: &self.zone };
        if !line.has_end {
            self.last_cell.check(&row, line.text).map_err(|cut| cut.to_string())?;
        }
        let new_job = self.runs.add(&row).map_err(|error| error.to_string())?;
        self.last_cell.note(&row);
        let admin_comment = row.text(Column::AdminComment);
        let is_cut = matches!(header.layout, Layout::Fixed(_)) && field::is_cut(admin_comment);
        if let Some(job) = new_job.filter(|_| !is_cut)
            && let Err(error) = jobstats::apply(admin_comment, job)
        {
            reading.skip(
                line.source,
                line.number,
                format!("{error}; job {} is read without it", job.id),
            );
        }
        Ok(())
    }
}

/// Leaves one cell for each column.
fn split_to_fit(cells: &mut Cells, line: &str, header: &Header) -> Result<(), String> {
    cells.split(line, &header.layout);
    let (found, wanted) = (cells.count(), header.shapes.len());
    let fits = match &header.layout {
        Layout::Delimited { .. } if found == wanted => true,
        Layout::Delimited { .. } if found < wanted => {
            header.shapes[found..].iter().all(|shape| *shape == Shape::Blank)
        }
        Layout::Delimited { delimiter, .. } => {
            realign::realign(cells, &header.shapes, delimiter)
                || (wanted..found).all(|place| cells.get(place).is_empty())
        }
        Layout::Fixed(_) | Layout::Spaced(_) => {
            if !has_id(header, cells) {
                cells.split_words(line);
            }
            cells.count() == wanted
        }
    };
    let found = cells.count();
    fits.then_some(()).ok_or_else(|| format!("the row has {found} fields, but the header {wanted}"))
}

fn has_id(header: &Header, cells: &Cells) -> bool {
    Id::parse(id_cell(header, cells)).is_some()
}

fn id_cell<'a>(header: &Header, cells: &'a Cells) -> &'a str {
    header.place(header.id_column()).map_or("", |place| cells.get(place))
}

/// Tells a damaged row from a prompt, a title or other text around the table.
fn resembles_row(header: &Header, cells: &Cells) -> bool {
    let starts_with_id = header.place(header.id_column()) == Some(0)
        && cells.get(0).split(' ').next().and_then(Id::parse).is_some();
    has_id(header, cells) || starts_with_id || has_telling_values(header, cells)
}

/// Tells a row from the lines of any other listing. Between spaces, those too can start with an id.
fn is_surely_row(header: &Header, cells: &Cells) -> bool {
    let all_fit = || header.shapes.iter().enumerate().all(|(at, shape)| shape.fits(cells.get(at)));
    has_id(header, cells)
        && match &header.layout {
            Layout::Delimited { delimiter, .. } if delimiter != " " => cells.count() > 1,
            _ => all_fit() && has_telling_values(header, cells),
        }
}

fn has_telling_values(header: &Header, cells: &Cells) -> bool {
    let shapes = header.shapes.iter().enumerate();
    let telling = shapes.filter(|(place, shape)| shape.is_told_by(cells.get(*place)));
    telling.count() >= header.shapes.len().min(4) / 2
}
