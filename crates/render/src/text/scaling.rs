//! Scaling studies.

use std::io::{self, Write};

use jobgauge_study::scaling::{Point, Scaling};

use super::bar::bar;
use super::page::{BOLD, DIM, GREEN, PLAIN, Page, YELLOW};
use super::table::{self, Column};
use super::{Terminal, plot};
use crate::wording::scaling as words;

/// After the efficiency.
const BAR_COLUMN: usize = 6;

/// `source` says what was measured or read.
pub fn write(
    out: &mut dyn Write,
    source: &str,
    scalings: &[Scaling],
    terminal: Terminal,
) -> io::Result<()> {
    let page = &mut Page::new(out, terminal);
    for (number, scaling) in scalings.iter().enumerate() {
        if number > 0 {
            page.blank()?;
        }
        page.paragraph((PLAIN, ""), (BOLD, &page.dotted(&[&words::title(scaling), source])))?;
        page.blank()?;
        write_points(page, scaling)?;
        if let Some((advice, reason)) = words::advice(scaling) {
            page.blank()?;
            plot::write(page, scaling)?;
            page.blank()?;
            for (law, text) in words::laws(scaling) {
                page.paragraph((DIM, &format!("{law:11}")), (PLAIN, &text))?;
            }
            if scaling.fits.iter().any(|fit| fit.serial_fraction.interval.is_some()) {
                page.paragraph(
                    (DIM, &" ".repeat(11)),
                    (DIM, "In brackets: 95 % confidence intervals."),
                )?;
            }
            page.blank()?;
            page.line(&[(GREEN.bold(), &advice)])?;
            page.paragraph((PLAIN, ""), (PLAIN, reason))?;
        }
        page.cautions(&scaling.cautions)?;
    }
    Ok(())
}

fn write_points(page: &mut Page, scaling: &Scaling) -> io::Result<()> {
    let column =
        |(title, importance)| Column { title, is_number: true, narrowest: None, importance };
    let importance = [9, 3, 6, 2, 8, 7, 5, 4];
    let mut columns: Vec<_> =
        words::headings(scaling).into_iter().zip(importance).map(column).collect();
    columns.insert(BAR_COLUMN, column(("", 1)));
    let row = |point: &Point| {
        let style = if words::is_advised(scaling, point) { BOLD } else { PLAIN };
        let mut cells =
            words::cells(point, scaling.question.unit).map(|cell| (style, cell)).to_vec();
        let colour =
            if point.efficiency < scaling.question.least_efficiency { YELLOW } else { GREEN };
        cells.insert(BAR_COLUMN, (colour, bar(point.efficiency, page.terminal.unicode)));
        cells
    };
    let rows: Vec<_> = scaling.points.iter().map(row).collect();
    table::write(page, &columns, &rows)
}
