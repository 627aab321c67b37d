//! `sacct -P` escapes nothing, so a name with a delimiter in it makes a row too long, and one with
//! a line break makes it too short. The shapes of the other values show which cells belong together.

use super::cells::Cells;
use super::columns::Shape;

/// Bounds the work on a line that is nothing but delimiters.
const MOST_CELLS: usize = 10_000;
/// A state or number in its column outweighs any guess at which text holds the extra delimiters.
const TELLING_VALUE: u32 = 100;

/// Joins cells until there is one for each column. False, with nothing changed, if no way fits.
pub fn realign(cells: &mut Cells, shapes: &[Shape], delimiter: &str) -> bool {
    let ways = Ways::find(cells, shapes, delimiter);
    let mut spans = Vec::with_capacity(shapes.len());
    let mut end = cells.count();
    for column in (0..shapes.len()).rev() {
        let Some(way) = ways.ending_at(column, end) else { return false };
        spans.push(cells.spans[way.first_cell].start..cells.spans[end - 1].end);
        end = way.first_cell;
    }
    spans.reverse();
    cells.spans = spans;
    true
}

/// Whether the cells can be the start of a row that breaks off within a user's text.
pub fn can_go_on(cells: &Cells, shapes: &[Shape], delimiter: &str) -> bool {
    let ways = Ways::find(cells, shapes, delimiter);
    let mut texts = shapes.iter().enumerate().filter(|(_, shape)| shape.is_free_text());
    texts.any(|(column, _)| ways.ending_at(column, cells.count()).is_some())
}

/// For each column and number of cells, the likeliest way for the columns up to it to take them.
struct Ways(Vec<Vec<Option<Way>>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    likelihood: u32,
    /// Of the last column.
    first_cell: usize,
}

impl Ways {
    fn find(cells: &Cells, shapes: &[Shape], delimiter: &str) -> Self {
        let mut ways = Self(Vec::with_capacity(shapes.len()));
        for (column, shape) in shapes.iter().enumerate() {
            let mut row: Vec<Option<Way>> = vec![None];
            for cell in 0..cells.count().min(MOST_CELLS) {
                let before = match column.checked_sub(1) {
                    Some(previous) => ways.ending_at(previous, cell).map(|way| way.likelihood),
                    None => (cell == 0).then_some(0),
                };
                let starting = before.filter(|_| shape.fits(cells.get(cell)));
                let gain = if shape.is_told_by(cells.get(cell)) { TELLING_VALUE } else { 0 };
                let starting =
                    starting.map(|so_far| Way { likelihood: so_far + gain, first_cell: cell });
                let going_on = row[cell].and_then(|way| {
                    let gain = shape.goes_on(cells.get(cell - 1), delimiter, cells.get(cell))?;
                    Some(Way { likelihood: way.likelihood + gain, ..way })
                });
                row.push(starting.max(going_on));
            }
            ways.0.push(row);
        }
        ways
    }

    fn ending_at(&self, column: usize, cells_taken: usize) -> Option<Way> {
        *self.0.get(column)?.get(cells_taken)?
    }
}
