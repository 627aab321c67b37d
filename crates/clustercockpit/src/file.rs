//! An archive's JSON files, gzipped or not.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use jobgauge_model::Reading;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// After decompression. A day on 1,000 nodes with 30 metrics takes about a quarter of this.
const MOST_BYTES: u64 = 1 << 30;

pub fn read_json<T: DeserializeOwned>(path: &Path, reading: &mut Reading) -> Option<T> {
    parse(&read_text(path, reading)?, path, reading)
}

pub fn read_text(path: &Path, reading: &mut Reading) -> Option<String> {
    let text = File::open(path).and_then(|file| decode(file, MOST_BYTES));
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

fn decode(source: impl Read, limit: u64) -> io::Result<String> {
    let mut source = BufReader::new(source);
    let mut bytes = Vec::new();
    if source.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        MultiGzDecoder::new(source).take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        source.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("holds more than the limit of {} MiB", limit >> 20)));
    }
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
        let error = decode(endless, 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "holds more than the limit of 1 MiB");
    }

    #[test]
    fn a_byte_order_mark_is_undone() {
        assert_eq!(decode(&b"\xef\xbb\xbf{}"[..], 99).unwrap(), "{}");
        assert_eq!(decode(&b"\xff\xfe{\0}\0"[..], 99).unwrap(), "{}");
    }
}
