//! The form that nearly every line of a collector has, which can be taken apart without its grammar.

use jobgauge_model::short_host;
use memchr::{memchr, memchr_iter, memchr2};

use super::syntax::{MOST_NAME_BYTES, number};

/// `measurement,tags value=number timestamp`, with nothing escaped.
pub struct Plain<'a> {
    /// The measurement and tags, before and after the host's name. They are unchecked.
    pub around_host: [&'a str; 2],
    pub host: &'a str,
    pub value: f64,
    pub timestamp: i64,
}

impl<'a> Plain<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let (head, rest) = line.split_at(memchr2(b' ', b'\\', line.as_bytes())?);
        let rest = rest.strip_prefix(" value=").filter(|_| head.len() <= MOST_NAME_BYTES)?;
        let (value, timestamp) = rest.split_at(memchr(b' ', rest.as_bytes())?);
        let start = end_of(",hostname=", head).or_else(|| end_of(",host=", head))?;
        let (before, rest) = head.split_at(start);
        let (host, after) = rest.split_at(memchr(b',', rest.as_bytes()).unwrap_or(rest.len()));
        Some(Self {
            around_host: [before, after],
            host: Some(short_host(host)).filter(|host| !host.is_empty())?,
            value: number(value).filter(|value| value.is_finite())?,
            timestamp: timestamp[1..].parse().ok()?,
        })
    }
}

#[inline]
fn end_of(key: &str, head: &str) -> Option<usize> {
    let mut commas = memchr_iter(b',', head.as_bytes());
    commas.find(|comma| head[*comma..].starts_with(key)).map(|comma| comma + key.len())
}
