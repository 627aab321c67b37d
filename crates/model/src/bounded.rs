//! Takes all of a source, unless that is too much. What the source is, is the caller's business.

use std::io::{self, ErrorKind, Read};

use crate::Bytes;

/// Of the configuration and each file that it or a flag names: templates, certificates, secrets.
pub const MOST_SETTINGS: Bytes = Bytes(16 << 20);

/// Fails with [`ErrorKind::FileTooLarge`] if there is more.
pub fn read_at_most(source: impl Read, most: Bytes) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(most.0 + 1).read_to_end(&mut bytes)? as u64 > most.0 {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it is over the limit of {most}"),
        ));
    }
    Ok(bytes)
}

pub fn read_settings(source: impl Read) -> io::Result<String> {
    String::from_utf8(read_at_most(source, MOST_SETTINGS)?)
        .map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not UTF-8 text"))
}

#[test]
fn the_limit_itself_is_allowed() {
    assert_eq!(read_at_most(&b"abc"[..], Bytes(3)).unwrap(), b"abc");
    let refusal = read_at_most(io::repeat(0), Bytes::MIB).unwrap_err();
    assert_eq!(refusal.to_string(), "it is over the limit of 1 MiB");
}
