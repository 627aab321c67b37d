//! Sizes and spans of time.

mod bytes;
mod seconds;

pub use self::bytes::Bytes;
pub use self::seconds::Seconds;

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum UnitError {
    #[error("{0:?} is not a size; write it like 500M or 16G")]
    Size(String),
    #[error("{0:?} is not a duration; write it like 200ms, 90s, 2h or 1-12:00:00")]
    Duration(String),
}

/// Splits a plain decimal off the front. `f64`'s own parser would also take signs, `inf` and
/// `NaN`, and 30 digits keep every product finite.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let length = text.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count();
    let (digits, rest) = text.split_at(length);
    Some((digits.parse().ok().filter(|_| length <= 30)?, rest))
}
