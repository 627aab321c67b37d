//! Bytes to lines of text, the same way for every format.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use jobgauge_model::Reading;

use crate::AskError;
use crate::gzip::Unpacked;

/// What format detection sees: enough to get past a long preamble.
const HEAD_BYTES: u64 = 256 << 10;
/// JSON and XML may come as one line, so this bounds a whole document too.
const MOST_BYTES_AT_ONCE: u64 = 2 << 30;
const MOST_BYTES_A_LINE: u64 = 16 << 20;
/// Ten million jobs with their steps.
pub const MOST_INPUT_BYTES: u64 = 16 << 30;
const MOST_LINES: u64 = 100_000_000;

/// Text as people save or paste it, made clean: gzip, a BOM, UTF-16, CRLF, mail quoting (`> `),
/// no-break spaces and colour codes are gone, and bytes that are not UTF-8 become U+FFFD.
///
/// A read error ends the text early, so that what came before it is kept. [`Input::close`]
/// reports it.
pub struct Input {
    name: Arc<str>,
    head: String,
    rest: Box<dyn BufRead>,
    line_end: u8,
    buffer: Vec<u8>,
    repaired: String,
    line_number: u64,
    bytes_read: u64,
    has_length_limit: bool,
    error: Option<io::Error>,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub source: &'a str,
    pub number: u64,
    pub text: &'a str,
    /// False for a last line with no line end, which may have been cut.
    pub has_end: bool,
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&path.to_string_lossy(), Self::file(path)?))
    }

    /// Refuses at once a file whose end would not be reached.
    pub fn file(path: &Path) -> io::Result<File> {
        let file = File::open(path)?;
        if file.metadata()?.len() > MOST_INPUT_BYTES { Err(too_long()) } else { Ok(file) }
    }

    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(name, Cursor::new(bytes.into()))
    }

    pub fn new(name: &str, source: impl Read + 'static) -> Self {
        let (magic, source) = peek(Box::new(source), 2);
        let bytes = match magic[..] {
            [0x1f, 0x8b] => Box::new(Unpacked::new(source)),
            _ => source,
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let (head, text) = peek(Box::new(text), HEAD_BYTES);
        let has_bare_returns = head.contains(&b'\r') && !head.trim_ascii_end().contains(&b'\n');
        let line_end = if has_bare_returns { b'\r' } else { b'\n' };
        let head_lines = head.split_inclusive(|byte| *byte == line_end);
        Self {
            name: name.into(),
            head: head_lines.map(|line| [trim(&repair(line)), "\n"].concat()).collect(),
            line_end,
            rest: Box::new(BufReader::with_capacity(64 << 10, text)),
            buffer: Vec::new(),
            repaired: String::new(),
            line_number: 0,
            bytes_read: 0,
            has_length_limit: true,
            error: None,
        }
    }

    /// For a scheduler's own log, which may never have been rotated, and of which little is kept.
    pub(crate) fn of_any_length(self) -> Self {
        Self { has_length_limit: false, ..self }
    }

    pub fn name(&self) -> Arc<str> {
        Arc::clone(&self.name)
    }

    /// The start of the text, whose last line may be cut short. Reading does not change it.
    pub fn head(&self) -> &str {
        &self.head
    }

    pub fn next_line(&mut self) -> Option<Line<'_>> {
        self.next_line_within(MOST_BYTES_A_LINE)
    }

    /// All that is left, with its line breaks where they were.
    pub fn read_to_end(&mut self) -> String {
        let mut text = String::new();
        let room = |text: &str| MOST_BYTES_AT_ONCE.saturating_sub(text.len() as u64);
        while let Some(line) = self.next_line_within(room(&text)) {
            text.extend([line.text, "\n"]);
        }
        text
    }

    /// Lists what stopped the reading, if it was not the end of the text.
    pub fn close(self, reading: &mut Reading) {
        if let Some(error) = self.error {
            reading.skip(&self.name, self.line_number + 1, format!("stopped reading: {error}"));
        }
    }

    /// Fails if the reading stopped before the end of the text.
    pub(crate) fn whole(self) -> Result<(), AskError> {
        let source = format_args!("the answer of {}", self.name);
        self.error.map_or(Ok(()), |error| Err(AskError::unreadable(source, error)))
    }

    pub(crate) fn into_text(mut self) -> Result<String, AskError> {
        let text = self.read_to_end();
        self.whole().map(|()| text)
    }

    fn next_line_within(&mut self, limit: u64) -> Option<Line<'_>> {
        if self.error.is_some() {
            return None;
        }
        self.buffer.clear();
        self.error =
            match self.rest.by_ref().take(limit + 1).read_until(self.line_end, &mut self.buffer) {
                Ok(0) => return None,
                Ok(length) if length as u64 <= limit => {
                    self.bytes_read += length as u64;
                    let is_past =
                        self.bytes_read > MOST_INPUT_BYTES || self.line_number == MOST_LINES;
                    (is_past && self.has_length_limit).then(too_long)
                }
                Ok(_) => Some(io::Error::other(format!(
                    "past the limit of {} MiB for a line, or {} GiB for a JSON or XML file",
                    MOST_BYTES_A_LINE >> 20,
                    MOST_BYTES_AT_ONCE >> 30
                ))),
                Err(error) => Some(error),
            };
        if self.error.is_some() {
            return None;
        }
        self.line_number += 1;
        let has_end = matches!(self.buffer.last(), Some(b'\n' | b'\r'));
        let text = trim(match repair(&self.buffer) {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => {
                self.repaired = text;
                &self.repaired
            }
        });
        Some(Line { source: &self.name, number: self.line_number, text, has_end })
    }
}

fn too_long() -> io::Error {
    let (gib, millions) = (MOST_INPUT_BYTES >> 30, MOST_LINES / 1_000_000);
    io::Error::other(format!("past the limit of {gib} GiB or {millions} million lines; split it"))
}

/// The first bytes, and a reader that still starts with them. An error is kept for its turn.
fn peek(mut source: Box<dyn Read>, length: u64) -> (Vec<u8>, Box<dyn Read>) {
    let mut start = Vec::new();
    if let Err(error) = source.by_ref().take(length).read_to_end(&mut start) {
        source = Box::new(Failing(Some(error)));
    }
    (start.clone(), Box::new(Cursor::new(start).chain(source)))
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn repair(line: &[u8]) -> Cow<'_, str> {
    // The escape character, and the first byte of a no-break space.
    let is_suspect = memchr::memchr2(0x1b, 0xc2, line).is_some();
    if let (false, Ok(text)) = (is_suspect, std::str::from_utf8(line)) {
        return text.into();
    }
    let text = String::from_utf8_lossy(line).replace('\u{a0}', " ");
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
            .strip_prefix(['m', 'K'])
        {
            Some(after_colour) => plain.push_str(after_colour),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain.into()
}

/// Drops the line's end and its quoting, and the BOM that joining two files leaves in the middle.
fn trim(line: &str) -> &str {
    let line = line.trim_end_matches(['\n', '\r']);
    let mut line = line.strip_prefix('\u{feff}').unwrap_or(line);
    while let Some(rest) = line.strip_prefix('>') {
        line = rest.strip_prefix(' ').unwrap_or(rest);
    }
    line
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    fn problems(input: Input) -> Vec<String> {
        let mut reading = Reading::default();
        input.close(&mut reading);
        reading.skipped.into_iter().map(|skipped| skipped.reason).collect()
    }

    #[test]
    fn a_saved_or_pasted_file_reads_like_a_clean_one() {
        let clean = "größe|1\n indented\n";
        let utf16 = "\u{feff}größe|1\r\n indented\r\n".encode_utf16();
        for bytes in [
            "\u{feff}größe|1\r\n indented".into(),
            "größe|1\r\u{a0}indented\r".into(),
            "\x1b[01;31m\x1b[Kgröße\x1b[m|1\n indented\n".into(),
            "> größe|1\n> >  indented\n".into(),
            utf16.clone().flat_map(u16::to_le_bytes).collect(),
            utf16.flat_map(u16::to_be_bytes).collect(),
            gzip(clean.as_bytes()),
        ] {
            let mut input = Input::from_bytes("test", bytes);
            assert_eq!(input.head(), clean);
            assert_eq!(input.read_to_end(), clean);
            assert_eq!(problems(input), [""; 0]);
        }
    }

    #[test]
    fn a_stray_byte_costs_only_itself() {
        let mut input = Input::from_bytes("test", b"gr\xf6\xdfe|1\n");
        assert_eq!(input.read_to_end(), "gr\u{fffd}\u{fffd}e|1\n");
    }

    #[test]
    fn a_cut_gzip_file_keeps_its_start_and_says_so() {
        let bytes = gzip((0..9000).map(|n| format!("{n}\n")).collect::<String>().as_bytes());
        let mut input = Input::from_bytes("test", &bytes[..bytes.len() / 2]);
        assert!(input.read_to_end().starts_with("0\n1\n2\n"));
        assert!(problems(input)[0].starts_with("stopped reading"));
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut input = Input::new("test", io::repeat(b'x'));
        assert!(input.next_line().is_none());
        assert!(problems(input)[0].contains("16 MiB"));
    }

    #[test]
    fn endless_lines_are_read_up_to_the_limits() {
        let endless = || Input::new("test", io::repeat(b'\n'));
        for mut input in [
            Input { line_number: MOST_LINES - 3, ..endless() },
            Input { bytes_read: MOST_INPUT_BYTES - 3, ..endless() },
        ] {
            assert_eq!(input.read_to_end(), "\n\n\n");
            assert!(problems(input)[0].contains("16 GiB or 100 million lines"));
        }
        let mut log = Input { bytes_read: MOST_INPUT_BYTES, ..endless() }.of_any_length();
        assert!(log.next_line().is_some());
    }
}
