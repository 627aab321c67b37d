//! A site's words and links, as its configuration has them.

use jobgauge_model::{SiteLink, SiteWords};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const LONGEST_TEXT: usize = 2000;
const MOST_LINKS: usize = 10;
/// Nothing that a browser would run.
const SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

/// One `[words.RULE]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    #[serde(default, deserialize_with = "text")]
    text: String,
    #[serde(default, deserialize_with = "links")]
    links: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    #[serde(deserialize_with = "text")]
    title: String,
    #[serde(deserialize_with = "url")]
    url: String,
}

impl From<Words> for SiteWords {
    fn from(Words { text, links }: Words) -> Self {
        let link = |Link { title, url }| SiteLink { title, url };
        Self { text, links: links.into_iter().map(link).collect() }
    }
}

/// Each format breaks its own lines.
pub fn on_one_line(text: &str) -> Result<String, String> {
    if text.len() > LONGEST_TEXT {
        return Err(format!("it is longer than {LONGEST_TEXT} bytes"));
    }
    Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    on_one_line(&String::deserialize(from)?).map_err(Error::custom)
}

fn links<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Link>, D::Error> {
    let links = Some(Vec::deserialize(from)?).filter(|links| links.len() <= MOST_LINKS);
    links.ok_or_else(|| Error::custom(format!("a rule has at most {MOST_LINKS} links")))
}

fn url<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let url = text(from)?;
    let is_fit = SCHEMES.iter().any(|scheme| url.starts_with(scheme))
        && !url.contains(|c: char| c == ' ' || c.is_control());
    is_fit.then_some(url).ok_or_else(|| {
        Error::custom("a link begins with https://, http:// or mailto:, and has no spaces")
    })
}
