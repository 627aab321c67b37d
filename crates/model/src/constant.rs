//! Text that is a constant in the code, read back from a file or a database.
//!
//! Judging a million jobs must not allocate for rule ids and reasons. There are only a few, so each
//! one that is read is kept for good.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::lock;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// An alias, because serde would borrow a plain `&'static str` from its input.
pub type Constant = &'static str;

/// The name of a resource or launcher. These are printed unescaped, so only plain words pass.
pub fn intern_word(word: &str) -> Option<Constant> {
    static WORDS: Pool = Pool::new(256);
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    WORDS.keep(Some(word).filter(|word| is_plain && (1..=32).contains(&word.len()))?)
}

pub(crate) fn word<'de, D: Deserializer<'de>>(from: D) -> Result<Constant, D::Error> {
    intern_word(&Cow::<str>::deserialize(from)?).ok_or(D::Error::custom("not a plain word"))
}

pub(crate) fn word_if_any<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Constant>, D::Error> {
    Ok(Option::<Cow<str>>::deserialize(from)?.as_deref().and_then(intern_word))
}

/// Part of a verdict. Only jobgauge writes those, so no outsider can fill this pool.
pub(crate) fn phrase<'de, D: Deserializer<'de>>(from: D) -> Result<Constant, D::Error> {
    static PHRASES: Pool = Pool::new(10_000);
    let phrase = Cow::<str>::deserialize(from)?;
    PHRASES.keep(&phrase).ok_or_else(|| D::Error::custom("too many different phrases"))
}

struct Pool {
    kept: Mutex<BTreeSet<Constant>>,
    most: usize,
}

impl Pool {
    const fn new(most: usize) -> Self {
        Self { kept: Mutex::new(BTreeSet::new()), most }
    }

    fn keep(&self, text: &str) -> Option<Constant> {
        let mut kept = lock(&self.kept);
        if let Some(known) = kept.get(text) {
            return Some(known);
        }
        let new: Constant = (kept.len() < self.most).then(|| String::from(text).leak())?;
        kept.insert(new);
        Some(new)
    }
}
