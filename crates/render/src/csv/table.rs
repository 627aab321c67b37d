//! The figures behind a page's table or chart.

use super::Row;

/// Each row has its texts first, and then its numbers.
pub struct Table(Row);

impl Table {
    pub fn new(header: &str) -> Self {
        Self(Row(format!("{header}\n")))
    }

    pub fn add(&mut self, texts: &[Option<&str>], numbers: &[Option<f64>]) {
        let row = &mut self.0;
        texts.iter().for_each(|text| row.cells([*text], Row::text));
        numbers.iter().for_each(|number| row.cells([*number], Row::decimal));
        row.end();
    }

    pub fn into_text(self) -> String {
        self.0.0
    }
}
