//! Cutting a line into cells.

use std::ops::Range;

use memchr::memmem;

pub enum Layout {
    Delimited {
        delimiter: String,
        /// A spreadsheet may have saved it. `sacct` itself never quotes.
        has_quotes: bool,
    },
    /// Each column's bytes, from the dashes below the header.
    Fixed(Vec<Range<usize>>),
    /// Where each heading stands, in a table without dashes, as `column -t` makes.
    Spaced(Vec<Range<usize>>),
}

impl Layout {
    pub fn delimited(delimiter: &str, header_has_quotes: bool) -> Self {
        let has_quotes = header_has_quotes || matches!(delimiter, "," | ";" | "\t");
        Self::Delimited { delimiter: delimiter.into(), has_quotes }
    }

    pub fn spaced(header: &str) -> Self {
        Self::Spaced(words(header).collect())
    }

    /// The layout that a line of dashes gives to a table of `columns` columns.
    pub fn ruled(line: &str, columns: usize) -> Option<Self> {
        let is_rule =
            line.bytes().all(|b| b == b'-' || b == b' ') && words(line).count() == columns;
        is_rule.then(|| Self::Fixed(words(line).collect()))
    }
}

/// One line's cells. It is used again for every line, so that none allocates.
#[derive(Default)]
pub struct Cells {
    text: String,
    pub spans: Vec<Range<usize>>,
}

impl Cells {
    /// A fixed-width line that stops within a value gets too few cells.
    pub fn split(&mut self, line: &str, layout: &Layout) {
        self.text.clear();
        self.spans.clear();
        match layout {
            Layout::Delimited { delimiter, has_quotes: true } if line.contains('"') => {
                return self.split_quoted(line, delimiter);
            }
            Layout::Delimited { delimiter, .. } => self.split_at(line, delimiter),
            Layout::Fixed(columns) => self.split_fixed(line, columns),
            Layout::Spaced(headings) => self.split_spaced(line, headings),
        }
        self.text.push_str(line);
    }

    /// For a fixed-width line whose runs of spaces a mail or web page has squeezed.
    pub fn split_words(&mut self, line: &str) {
        line.clone_into(&mut self.text);
        self.spans.clear();
        self.spans.extend(words(line));
    }

    /// Without padding, and empty if there is no such cell.
    pub fn get(&self, place: usize) -> &str {
        let cell = self.spans.get(place).and_then(|span| self.text.get(span.clone()));
        cell.unwrap_or_default().trim_ascii()
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    fn split_at(&mut self, line: &str, delimiter: &str) {
        let mut start = 0;
        let mut cut = |at| self.spans.push(std::mem::replace(&mut start, at + delimiter.len())..at);
        match delimiter.as_bytes() {
            [byte] => for_each_place_of(*byte, line.as_bytes(), &mut cut),
            bytes => memmem::find_iter(line.as_bytes(), bytes).for_each(&mut cut),
        }
        cut(line.len());
    }

    /// A quote that is never closed takes the rest of the line, which the next may complete.
    fn split_quoted(&mut self, line: &str, delimiter: &str) {
        let mut rest = Some(line);
        while let Some(mut cell) = rest {
            let start = self.text.len();
            let mut inside = cell.trim_start_matches(' ').strip_prefix('"');
            while let Some(quoted) = inside {
                let (text, after) = quoted.split_once('"').unwrap_or((quoted, ""));
                (cell, inside) = (after, after.strip_prefix('"'));
                self.text.extend([text, if inside.is_some() { "\"" } else { "" }]);
            }
            let (text, after) = cell.split_once(delimiter).unzip();
            self.text.push_str(text.unwrap_or(cell));
            self.spans.push(start..self.text.len());
            self.text.push_str(delimiter);
            rest = after;
        }
    }

    fn split_fixed(&mut self, line: &str, columns: &[Range<usize>]) {
        let bytes = line.as_bytes();
        // Durations and numbers are never cut: a long one pushes the rest of the line along.
        let mut shift = 0;
        for column in columns {
            let (start, end) = (column.start + shift, column.end + shift);
            let overflow = bytes.iter().skip(end).take_while(|byte| **byte != b' ').count();
            let span = start.min(line.len())..(end + overflow).min(line.len());
            let is_right_aligned = bytes.get(start) == Some(&b' ');
            if end > line.len() && is_right_aligned && !bytes[span.clone()].trim_ascii().is_empty()
            {
                return;
            }
            self.spans.push(span);
            shift += overflow;
        }
    }

    /// Each word goes to the heading that it is under, or nearest to.
    fn split_spaced(&mut self, line: &str, headings: &[Range<usize>]) {
        self.spans.resize(headings.len(), 0..0);
        let (mut place, mut counted, mut column) = (0, 0, 0);
        for word in words(line) {
            column += line[counted..word.start].chars().count();
            counted = word.start;
            let end = column + line[word.clone()].chars().count();
            while headings.get(place + 1).is_some_and(|next| next.start < end) {
                place += 1;
            }
            if let Some(span) = self.spans.get_mut(place) {
                *span = if span.end == 0 { word } else { span.start..word.end };
            }
        }
    }
}

/// Cells are a few bytes long, too short to start a search for each. This compares a block at a
/// time, which the compiler vectorises.
fn for_each_place_of(wanted: u8, bytes: &[u8], mut found: impl FnMut(usize)) {
    let (blocks, tail) = bytes.as_chunks::<32>();
    let mut last = [!wanted; 32];
    last[..tail.len()].copy_from_slice(tail);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let mut hits = (0..32).fold(0u32, |hits, at| hits | u32::from(block[at] == wanted) << at);
        while hits != 0 {
            found(index * 32 + hits.trailing_zeros() as usize);
            hits &= hits - 1;
        }
    }
}

fn words(line: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let pieces = line.split(' ').map(move |piece| {
        let span = start..start + piece.len();
        start = span.end + 1;
        span
    });
    pieces.filter(|span| !span.is_empty())
}
