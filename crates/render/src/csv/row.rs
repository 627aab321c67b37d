//! Cells as text that a spreadsheet reads safely.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

use crate::text::harmless;

/// Written by hand: through the `csv` crate, writing took a fifth of a whole report's time.
#[derive(Default)]
pub struct Row(pub String);

impl Row {
    pub fn cells<T, const N: usize>(
        &mut self,
        values: [Option<T>; N],
        write: impl Fn(&mut Self, T),
    ) {
        for value in values {
            if let Some(value) = value {
                write(self, value);
            }
            self.0.push(',');
        }
    }

    /// The line's end takes the place of the last cell's comma.
    pub fn end(&mut self) {
        self.0.pop();
        self.0.push('\n');
    }

    /// One of our own words, which need no care.
    pub fn word(&mut self, word: &str) {
        self.0.push_str(word);
    }

    pub fn text(&mut self, text: &str) {
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'/' | b'.');
        if text.bytes().all(is_plain) {
            return self.word(text);
        }
        let text = harmless(text);
        // A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        // In some locales, a spreadsheet splits at semicolons.
        if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'"')) {
            self.0.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
        } else {
            self.0.extend([guard, &text]);
        }
    }

    pub fn flag(&mut self, is_set: bool) {
        self.word(if is_set { "true" } else { "false" });
    }

    pub fn whole(&mut self, number: impl itoa::Integer) {
        self.0.push_str(itoa::Buffer::new().format(number));
    }

    /// To a millionth, as in the JSON. None of these figures can be negative.
    pub fn decimal(&mut self, number: f64) {
        const MILLION: u64 = 1_000_000;
        if number >= u64::MAX as f64 {
            return self.0.push_str(&number.to_string());
        }
        let whole = number as u64;
        let millionths = ((number - whole as f64) * MILLION as f64 + 0.5) as u64;
        self.whole(whole.saturating_add(millionths / MILLION));
        if !millionths.is_multiple_of(MILLION) {
            let mut digits = itoa::Buffer::new();
            self.0.extend([".", digits.format(MILLION + millionths)[1..].trim_end_matches('0')]);
        }
    }

    pub fn time(&mut self, at: Timestamp) {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(0));
        // Writing to a string cannot fail.
        let _ = PRINTER.print_timestamp(&at, &mut self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_cell_and_no_formula() {
        let mut row = Row::default();
        row.cells(["=1+1", "\t-2", "a=b", "a,\"b\"", "x;=y\nz"].map(Some), Row::text);
        assert_eq!(row.0, r#"'=1+1,' -2,a=b,"a,""b""","x;=y z","#);
    }

    #[test]
    fn decimals_are_rounded_to_a_millionth() {
        let mut row = Row::default();
        row.cells([0.0, 0.05, 1.999_999_9, 78.974, 1e-6, 3e12, 4e19].map(Some), Row::decimal);
        assert_eq!(row.0, "0,0.05,2,78.974,0.000001,3000000000000,40000000000000000000,");
    }
}
