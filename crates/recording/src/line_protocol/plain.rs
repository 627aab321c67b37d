//! The form that nearly every line of a collector has, which can be taken apart without its grammar.

use jobgauge_model::short_host;
use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::affix;
use super::syntax::{MOST_NAME_BYTES, number};

/// `measurement,tags value=number timestamp`, with nothing escaped.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    /// The measurement and tags, before and after the host's name. They are unchecked.
    pub around_host: [&'a str; 2],
    pub host: &'a str,
    pub value: f64,
    pub timestamp: i64,
    /// As written: the tags up to the end of the host's name, and that name's length.
    lead: (&'a str, usize),
    /// As written: the timestamp, with its space.
    ending: &'a str,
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
            lead: (&head[memchr(b',', head.as_bytes())?..start + host.len()], host.len()),
            ending: timestamp,
        })
    }

    /// A quicker way for a line with this one's host and time, as nearly all in a body have. It
    /// does not look for spaces and escapes, so it holds only if the line's meaning is known.
    pub fn followed_by(&self, line: &'a str) -> Option<Self> {
        let (lead, host_bytes) = self.lead;
        let rest = affix::before(self.ending, line)?;
        let (head, value) = rest.split_at(memrchr(b'=', rest.as_bytes())? + 1);
        let head = head.strip_suffix(" value=").filter(|head| head.len() <= MOST_NAME_BYTES)?;
        let after = affix::after(lead, &head[memchr(b',', head.as_bytes())?..])?;
        let before = &head[..head.len() - after.len() - host_bytes];
        let value = number(value).filter(|value| value.is_finite())?;
        let is_whole_name = after.is_empty() || after.starts_with(',');
        is_whole_name.then_some(Self { around_host: [before, after], value, ..*self })
    }
}

#[inline]
fn end_of(key: &str, head: &str) -> Option<usize> {
    let mut commas = memchr_iter(b',', head.as_bytes());
    commas.find(|comma| head[*comma..].starts_with(key)).map(|comma| comma + key.len())
}
