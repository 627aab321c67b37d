//! An archive's JSON files, gzipped or not.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use jobgauge_model::{Bytes, Reading, read_at_most};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// After decompression. A day on 1,000 nodes with 30 metrics takes about a quarter of this.
const MOST_BYTES: u64 = 1 << 30;
/// Series pack to a tenth or a hundredth, and a run of one byte to a thousandth.
const MOST_GROWTH: u64 = 500;
const HARMLESS_BYTES: u64 = 64 << 20;

pub fn read_json<T: DeserializeOwned>(path: &Path, reading: &mut Reading) -> Option<T> {
    parse(&read_text(path, reading)?, path, reading)
}

pub fn read_text(path: &Path, reading: &mut Reading) -> Option<String> {
    let text = File::open(path).and_then(|file| match file.metadata()?.len() {
        size if size > MOST_BYTES => {
            Err(io::Error::other(format!("it is over the limit of {}", Bytes(MOST_BYTES))))
        }
        size => decode(file, Bytes((size * MOST_GROWTH).clamp(HARMLESS_BYTES, MOST_BYTES))),
    });
    text.map_err(|error| reading.skip(&path.to_string_lossy(), None, error)).ok()
}

/// A fault is listed with its line and the field that holds it.
pub fn parse<'a, T: Deserialize<'a>>(
    text: &'a str,
    path: &Path,
    reading: &mut Reading,
) -> Option<T> {
    let parsed = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text));
    let line = |error: &serde_json::Error| error.line().max(1) as u64;
    parsed.map_err(|error| reading.skip(&path.to_string_lossy(), line(error.inner()), error)).ok()
}

fn decode(source: impl Read, limit: Bytes) -> io::Result<String> {
    let mut source = BufReader::new(source);
    let bytes = match source.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => read_at_most(MultiGzDecoder::new(source), limit)?,
        false => read_at_most(source, limit)?,
    };
    match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => Ok(text),
        other => {
            let bytes = other.map_or_else(|error| error.into_bytes(), String::into_bytes);
            Ok(Cow::into_owned(encoding_rs::UTF_8.decode(&bytes).0))
        }
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::GzEncoder;

    use super::*;

    #[test]
    fn decompression_stops_at_the_limit() {
        let endless = GzEncoder::new(io::repeat(b' '), Compression::fast());
        let error = decode(endless, Bytes::MIB).unwrap_err();
        assert_eq!(error.to_string(), "it is over the limit of 1 MiB");
    }

    #[test]
    fn a_byte_order_mark_is_undone() {
        assert_eq!(decode(&b"\xef\xbb\xbf{}"[..], Bytes(99)).unwrap(), "{}");
        assert_eq!(decode(&b"\xff\xfe{\0}\0"[..], Bytes(99)).unwrap(), "{}");
    }
}
