//! Names and ids inside an address.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// As one segment of a URL's path, or one value of its query.
pub fn encoded(text: &str) -> impl Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

#[test]
fn a_plain_name_stays_readable_and_no_other_leaves_its_segment() {
    assert_eq!(encoded("gpu-a100_2.x").to_string(), "gpu-a100_2.x");
    assert_eq!(encoded("a/b c?d&e=%ä").to_string(), "a%2Fb%20c%3Fd%26e%3D%25%C3%A4");
}
