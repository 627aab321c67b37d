//! A baseline against a change.

use std::cmp::Ordering;
use std::io::{self, Write};

use anstyle::Style;
use jobgauge_study::comparison::{Compared, Comparison};

use super::Terminal;
use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED};
use super::table::{self, Column};
use crate::wording::comparison as words;

pub fn write(out: &mut dyn Write, comparison: &Comparison, terminal: Terminal) -> io::Result<()> {
    let page = &mut Page::new(out, terminal);
    let colour = comparison.time().map_or(PLAIN, |time| colour_of(time.shift));
    page.paragraph((PLAIN, ""), (colour.bold(), &words::headline(comparison)))?;
    page.paragraph((PLAIN, ""), (PLAIN, &words::certainty(comparison)))?;
    page.blank()?;
    for (name, side) in words::sides(comparison) {
        page.paragraph((DIM, &format!("{name:10}")), (PLAIN, &side))?;
    }
    page.blank()?;
    let columns = words::HEADINGS.into_iter().zip([6, 4, 4, 5, 2, 1]).enumerate();
    let column = |(place, (title, importance))| Column {
        title,
        is_number: (1..=4).contains(&place),
        narrowest: None,
        importance,
    };
    let row = |compared: &Compared| {
        let styles = [PLAIN, PLAIN, PLAIN, BOLD, DIM, colour_of(compared.shift)];
        styles.into_iter().zip(words::cells(compared, comparison.basis)).collect()
    };
    let rows: Vec<_> = comparison.measures.iter().map(row).collect();
    table::write(page, &columns.map(column).collect::<Vec<_>>(), &rows)?;
    page.paragraph((PLAIN, ""), (DIM, &(words::method(comparison) + ".")))?;
    page.paragraph((DIM, "Not measured: "), (DIM, &words::unmeasured(comparison)))?;
    page.blank()?;
    for (fate, shift, noted) in words::findings(comparison) {
        let finding = format!("{}[{}]: {}", noted.severity.id(), noted.rule, noted.summary);
        page.paragraph((colour_of(shift).bold(), &format!("{fate:8}")), (PLAIN, &finding))?;
    }
    if comparison.came.is_empty() && comparison.went.is_empty() {
        page.line(&[(PLAIN, "No finding came or went.")])?;
    }
    page.cautions(&comparison.cautions)
}

fn colour_of(shift: Ordering) -> Style {
    match shift {
        Ordering::Less => GREEN,
        Ordering::Equal => PLAIN,
        Ordering::Greater => RED,
    }
}
