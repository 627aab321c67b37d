//! Whether the last value of a file with no final line end is whole.

use super::columns::Column::{self, *};
use super::columns::Shape;
use super::header::Header;
use super::row::Row;
use crate::cut::{Cut, Whole, bare_size};

/// The columns whose values are still readable, and wrong, when cut.
#[rustfmt::skip]
const AT_RISK: [Column; 15] = [
    MaxRSS, AveRSS, ReqMem, AllocTRES, ReqTRES, TRESUsageInTot, TRESUsageInAve, TRESUsageInMax,
    Elapsed, Timelimit, TotalCPU, UserCPU, SystemCPU, AveCPU, CPUTime,
];

#[derive(Default)]
pub struct LastCell {
    column: Option<Column>,
    /// The column's latest value, which shows how this table writes them.
    above: String,
}

impl LastCell {
    pub fn of(header: &Header) -> Self {
        let place = header.shapes.iter().rposition(|shape| *shape != Shape::Blank);
        let column = AT_RISK.into_iter().find(|column| header.place(*column) == place);
        Self { column, above: String::new() }
    }

    pub fn note(&mut self, row: &Row) {
        let value = self.column.map_or("", |column| row.text(column));
        if !matches!(value, "" | "0") {
            value.clone_into(&mut self.above);
        }
    }

    /// `line` is the row's text, which had no line end.
    pub fn check(&self, row: &Row, line: &str) -> Result<(), Cut> {
        let Some(column) = self.column else { return Ok(()) };
        let value = row.text(column);
        match line.ends_with(value) && looks_cut(column, value, &self.above) {
            true => Err(Cut::new(column.name(), value)),
            false => Ok(()),
        }
    }
}

fn looks_cut(column: Column, value: &str, above: &str) -> bool {
    let breaks = |whole: Whole| whole.rules_out(value) && !whole.rules_out(above);
    let is_odd = |size| bare_size(size).is_some_and(|bytes| bytes % 1024.0 != 0.0);
    match column {
        // With `--noconvert`, a step that did nothing can have a few bare KiB.
        MaxRSS | AveRSS if bare_size(above).is_some() => {
            is_odd(value) && (Whole::Size.rules_out(value) || column == MaxRSS && !is_odd(above))
        }
        MaxRSS if !above.is_empty() => bare_size(value).is_some(),
        MaxRSS => breaks(Whole::Peak),
        // A mean that is no whole number of KiB is printed in bytes.
        AveRSS => breaks(Whole::Size),
        ReqMem => {
            let lost_basis = above.ends_with(['c', 'n']) && value.ends_with(['M', 'G', 'T']);
            lost_basis || bare_size(value).is_some() && bare_size(above).is_none()
        }
        AllocTRES | ReqTRES | TRESUsageInTot | TRESUsageInAve | TRESUsageInMax => {
            let last = value.rsplit(',').next().and_then(|entry| entry.split_once('='));
            let Some((name @ ("cpu" | "mem"), amount)) = last else { return false };
            let mut followed = above.rsplit(',').skip(1).filter_map(|entry| entry.split_once('='));
            followed.any(|(other, _)| other == name)
                || name == "mem" && Whole::Size.rules_out(amount)
        }
        _ => breaks(Whole::Clock),
    }
}
