//! Host lists such as `n[001-016,020],gpu1`.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Text, text};

/// Several times the largest machine there is.
const MOST_HOSTS: u64 = 1_000_000;
const MOST_NAME_BYTES: usize = 255;

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum HostListError {
    #[error("is not a host list such as n[01-04],gpu1")]
    Malformed,
    #[error("names more than {MOST_HOSTS} hosts")]
    TooMany,
    #[error("names a host of over {MOST_NAME_BYTES} bytes")]
    TooLong,
}

/// A checked host list. It stays as written, and is expanded only on demand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostList {
    written: Text,
    count: u32,
}

impl HostList {
    pub fn parse(written: &str) -> Result<Self, HostListError> {
        let mut count = 0u64;
        for pattern in patterns(written) {
            let (mut names, mut longest) = (1u64, 0);
            for piece in pieces(pattern) {
                let (spellings, bytes) = piece?.extent()?;
                (names, longest) = (names.saturating_mul(spellings), longest + bytes);
            }
            if longest > MOST_NAME_BYTES {
                return Err(HostListError::TooLong);
            }
            count = count.saturating_add(names);
        }
        match count {
            0 => Err(HostListError::Malformed),
            1..=MOST_HOSTS => Ok(Self { written: written.into(), count: count as u32 }),
            _ => Err(HostListError::TooMany),
        }
    }

    /// The distinct names, in order of first mention. `None` if there are none.
    pub fn from_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut seen = std::collections::HashSet::new();
        let distinct: Vec<_> = names.into_iter().filter(|name| seen.insert(*name)).collect();
        Self::parse(&distinct.join(",")).ok()
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn names(&self) -> impl Iterator<Item = Text> {
        patterns(&self.written).flat_map(|pattern| {
            pieces(pattern).flatten().fold(Piece::Literal("").spellings(), |stems, piece| {
                Box::new(
                    stems.flat_map(move |stem| piece.spellings().map(move |s| stem.clone() + &s)),
                )
            })
        })
    }
}

impl fmt::Display for HostList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl Serialize for HostList {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.written)
    }
}

impl<'de> Deserialize<'de> for HostList {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::parse(&Text::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

/// A host without its domain, which schedulers and collectors add or leave out as they please.
pub fn short_host(host: &str) -> &str {
    let is_address = || host.parse::<std::net::Ipv4Addr>().is_ok();
    host.split_once('.').filter(|_| !is_address()).map_or(host, |(short, _)| short)
}

/// Splits at the commas that are outside brackets.
fn patterns(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let is_separator = move |c| {
        inside = (inside || c == '[') && c != ']';
        c == ',' && !inside
    };
    list.split(is_separator).map(str::trim).filter(|pattern| !pattern.is_empty())
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Literal(&'a str),
    Ranges(&'a str),
}

impl<'a> Piece<'a> {
    /// How many spellings it has, and the bytes of the longest.
    fn extent(self) -> Result<(u64, usize), HostListError> {
        match self {
            Self::Literal(literal) => Ok((1, literal.len())),
            Self::Ranges(ranges) => ranges.split(',').try_fold((0, 0), |(count, bytes), range| {
                let range = Range::parse(range)?;
                let digits = range.last.checked_ilog10().unwrap_or(0) as usize + 1;
                Ok((count + range.len(), range.width.max(digits).max(bytes)))
            }),
        }
    }

    fn spellings(self) -> Box<dyn Iterator<Item = Text> + Send + 'a> {
        match self {
            Self::Literal(literal) => Box::new(std::iter::once(literal.into())),
            Self::Ranges(ranges) => Box::new(ranges.split(',').flat_map(Range::parse).flat_map(
                |Range { first, last, width }| (first..=last).map(move |n| text!("{n:0width$}")),
            )),
        }
    }
}

fn pieces(pattern: &str) -> impl Iterator<Item = Result<Piece<'_>, HostListError>> {
    let mut rest = pattern;
    std::iter::from_fn(move || {
        let whole = std::mem::take(&mut rest);
        let split = match whole.strip_prefix('[') {
            _ if whole.is_empty() => return None,
            Some(after) => after.split_once(']').map(|(inner, tail)| (Piece::Ranges(inner), tail)),
            None => {
                let (literal, tail) = whole.split_at(whole.find('[').unwrap_or(whole.len()));
                let is_name = !literal.contains(|c: char| c == ']' || c.is_whitespace());
                is_name.then_some((Piece::Literal(literal), tail))
            }
        };
        Some(split.ok_or(HostListError::Malformed).map(|(piece, tail)| {
            rest = tail;
            piece
        }))
    })
}

#[derive(Clone, Copy)]
struct Range {
    first: u32,
    last: u32,
    width: usize,
}

impl Range {
    fn parse(text: &str) -> Result<Self, HostListError> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.len(), first.parse(), last.parse()) {
            (width @ ..=10, Ok(first), Ok(last)) if first <= last => {
                Ok(Self { first, last, width })
            }
            _ => Err(HostListError::Malformed),
        }
    }

    fn len(self) -> u64 {
        u64::from(self.last - self.first) + 1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn names(list: &str) -> Vec<Text> {
        HostList::parse(list).unwrap().names().collect()
    }

    #[test]
    fn expands_ranges_with_their_padding() {
        assert_eq!(names("n[008-010,12],g1"), ["n008", "n009", "n010", "n12", "g1"]);
        assert_eq!(names("r[1-2]n[1,3]-ib"), ["r1n1-ib", "r1n3-ib", "r2n1-ib", "r2n3-ib"]);
    }

    #[test]
    fn refuses_what_is_no_list() {
        for list in ["", "None assigned", "n[1-", "n[3-1]", "n]1", "n[a]", "n[01-0+"] {
            assert_eq!(HostList::parse(list), Err(HostListError::Malformed), "{list}");
        }
    }

    #[test]
    fn refuses_a_huge_list_without_expanding_it() {
        let list = "a[0-4000000000]b[0-4000000000]c[0-4000000000]";
        assert_eq!(HostList::parse(list), Err(HostListError::TooMany));
        let long = |stem: usize| HostList::parse(&format!("{}[1-1000]", "n".repeat(stem))).err();
        assert_eq!([251, 252].map(long), [None, Some(HostListError::TooLong)]);
    }

    #[test]
    fn repeated_names_count_once() {
        assert_eq!(HostList::from_names(["b", "a", "b"]).unwrap().to_string(), "b,a");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_count_is_that_of_the_names(list in r"([né]\[[0-3],?-?[2-9]\]?,?){1,4}") {
            if let Ok(hosts) = HostList::parse(&list) {
                prop_assert_eq!(hosts.names().count(), hosts.count() as usize);
            }
        }
    }
}
