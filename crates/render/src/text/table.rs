//! A table that fits the terminal: columns shrink, and then the least important ones go.

use std::io;

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::harmless;
use super::page::{DIM, PLAIN, Page};

const GAP: &str = "  ";

pub struct Column {
    pub title: &'static str,
    pub is_number: bool,
    /// How narrow it may be cut; `None` for a column that is useless unless whole.
    pub narrowest: Option<usize>,
    /// The lowest is dropped first.
    pub importance: u8,
}

pub type Cell = (Style, String);

/// A plain one, which is empty for an unknown value.
pub fn cell(value: Option<impl ToString>) -> Cell {
    (PLAIN, value.map(|value| value.to_string()).unwrap_or_default())
}

/// Leaves out a column whose cells are all empty.
pub fn write(page: &mut Page, columns: &[Column], rows: &[Vec<Cell>]) -> io::Result<()> {
    let widths = fit(columns, rows, page.terminal.width);
    let titles: Vec<Cell> = columns.iter().map(|column| (DIM, column.title.into())).collect();
    let ellipsis = if page.terminal.unicode { '…' } else { '~' };
    for row in std::iter::once(&titles).chain(rows) {
        let cells: Vec<Cell> = (row.iter().zip(columns).zip(&widths))
            .filter(|(_, width)| **width > 0)
            .map(|(((style, text), column), width)| {
                (*style, pad(&harmless(text), *width, column.is_number, ellipsis))
            })
            .collect();
        let spans: Vec<_> =
            cells.iter().flat_map(|(style, text)| [(*style, &**text), (PLAIN, GAP)]).collect();
        page.line(&spans)?;
    }
    Ok(())
}

/// Each column's width; 0 for one that is left out.
fn fit(columns: &[Column], rows: &[Vec<Cell>], room: usize) -> Vec<usize> {
    let natural = |(index, column): (usize, &Column)| {
        let widest = rows.iter().map(|row| harmless(&row[index].1).width()).max().unwrap_or(0);
        if widest == 0 { 0 } else { widest.max(column.title.len()) }
    };
    let mut widths: Vec<usize> = columns.iter().enumerate().map(natural).collect();
    let narrowest =
        |index: usize, width: usize| columns[index].narrowest.map_or(width, |n| n.min(width));
    let total = |widths: &mut dyn Iterator<Item = usize>| {
        widths.filter(|width| *width > 0).map(|width| width + GAP.len()).sum::<usize>()
    };
    let room = room + GAP.len();
    while total(&mut widths.iter().enumerate().map(|(i, width)| narrowest(i, *width))) > room {
        let shown: Vec<_> = (0..columns.len()).filter(|index| widths[*index] > 0).collect();
        match shown.iter().min_by_key(|index| columns[**index].importance) {
            Some(least) if shown.len() > 1 => widths[*least] = 0,
            _ => break,
        }
    }
    for _ in room..total(&mut widths.iter().copied()) {
        let slack = |index: &usize| widths[*index] - narrowest(*index, widths[*index]);
        let Some(loosest) = (0..columns.len()).filter(|i| slack(i) > 0).max_by_key(slack) else {
            break;
        };
        widths[loosest] -= 1;
    }
    widths
}

fn pad(text: &str, width: usize, is_right_aligned: bool, ellipsis: char) -> String {
    let mut shown = text.to_owned();
    if text.width() > width {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used < width
        };
        shown = text.chars().take_while(fits).chain([ellipsis]).collect();
    }
    let padding = " ".repeat(width.saturating_sub(shown.width()));
    if is_right_aligned { padding + &shown } else { shown + &padding }
}

#[test]
fn wide_characters_are_cut_by_their_width() {
    assert_eq!(pad("測試測試", 6, false, '…'), "測試… ");
    assert_eq!(pad("42", 4, true, '…'), "  42");
}
