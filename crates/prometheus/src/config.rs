//! The `[prometheus]` table.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jobgauge_model::{Seconds, Text};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use ureq::http::Uri;

use crate::mapping::{self, Mapping};
use crate::promql::Label;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrometheusConfig {
    pub url: Option<Url>,
    /// For the clusters that have a Prometheus of their own.
    pub cluster_urls: BTreeMap<Text, Url>,
    /// How far back it has series. Older jobs are not asked for by the server.
    pub retention: Seconds,
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) username: Option<String>,
    pub(crate) password_file: Option<PathBuf>,
    pub(crate) ca_file: Option<PathBuf>,
    #[serde(deserialize_with = "timeout")]
    pub(crate) timeout: Seconds,
    pub(crate) host_label: Label,
    pub(crate) cluster_label: Option<Label>,
    /// Which of the ready-made mappings are tried; unset, all.
    #[serde(deserialize_with = "exporters")]
    exporters: Option<Vec<Text>>,
    mapping: Vec<Mapping>,
}

impl Default for PrometheusConfig {
    fn default() -> Self {
        Self {
            url: None,
            cluster_urls: BTreeMap::new(),
            retention: Seconds::DAY * 15.0,
            token_file: None,
            username: None,
            password_file: None,
            ca_file: None,
            timeout: Seconds::MINUTE,
            host_label: Label::instance(),
            cluster_label: None,
            exporters: None,
            mapping: Vec::new(),
        }
    }
}

impl PrometheusConfig {
    pub fn is_set(&self) -> bool {
        self.url.is_some() || !self.cluster_urls.is_empty()
    }

    pub fn url_of(&self, cluster: Option<&str>) -> Option<&Url> {
        cluster.and_then(|cluster| self.cluster_urls.get(cluster)).or(self.url.as_ref())
    }

    /// With this address for all clusters. It does not get the secrets that are meant for another.
    pub fn at(&self, url: Url) -> Self {
        let mut known = self.url.iter().chain(self.cluster_urls.values());
        let is_other = self.is_set() && !known.any(|known| *known == url);
        let mut config = Self { url: Some(url), cluster_urls: BTreeMap::new(), ..self.clone() };
        if is_other {
            (config.token_file, config.username, config.password_file) = (None, None, None);
        }
        config
    }

    /// The site's own come first, and replace ready-made ones of their name.
    pub(crate) fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        let is_wanted = |ready: &&Mapping| {
            self.exporters.as_ref().is_none_or(|names| names.contains(&ready.name))
                && self.mapping.iter().all(|own| own.name != ready.name)
        };
        self.mapping.iter().chain(mapping::ready_made().iter().filter(is_wanted))
    }
}

/// What comes before `/api/v1/query`. It holds no secret, so it may be shown.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Url(String);

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_fit = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.host().is_some_and(|host| !host.is_empty())
                && !text.contains(['?', '#'])
        };
        let url = text.parse().ok().filter(is_fit);
        let url = url.ok_or("write Prometheus's address like http://prometheus:9090")?;
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("a password in the address would be shown; use username and password_file");
        }
        let base = text.trim_end_matches('/');
        Ok(Self(base.strip_suffix("/api/v1").unwrap_or(base).into()))
    }
}

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn timeout<'de, D: Deserializer<'de>>(from: D) -> Result<Seconds, D::Error> {
    let timeout = Some(Seconds::deserialize(from)?).filter(|it| (1.0..=3600.0).contains(&it.0));
    timeout.ok_or_else(|| Error::custom("a timeout is from 1s to 1h"))
}

fn exporters<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<Text>>, D::Error> {
    let names = Vec::<Text>::deserialize(from)?;
    let mut known: Vec<_> = mapping::ready_made().iter().map(|it| it.name.as_str()).collect();
    known.dedup();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(Error::custom(format!("{name:?} is none of {}", known.join(", "))));
    }
    Ok(Some(names))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<PrometheusConfig, String> {
        toml::from_str(text).map_err(|error| error.message().into())
    }

    #[test]
    fn a_mistake_is_named() {
        let series = |keys| format!("[[mapping]]\nname = 'a'\n[[mapping.series]]\n{keys}");
        for (text, expected) in [
            ("url = 'prometheus:9090'".into(), "like http://"),
            ("url = 'http://ann:secret@host'".into(), "use username"),
            ("timeout = '0s'".into(), "from 1s"),
            ("host_label = 'a-b'".into(), "no label"),
            ("exporters = ['node']".into(), "none of jobgauge, jobstats, ceems,"),
            (series("metric = 'cpu_busy'\nquery = 'up'"), "must have $hosts"),
            (series("metric = 'cpu_busy'\nquery = 'up{$hosts}[$widow]'"), "$widow is none of"),
            (series("metric = 'cpu_busy'\nquery = 'up{$hosts} == ${job}'"), "${job} is none of"),
            (series("metric = 'cpu_bussy'\nquery = 'up{$hosts}'"), "needs a unit"),
            (series("metric = 'mem_used'\nunit = 'GB'\nquery = 'up{$hosts}'"), "is in B"),
            (series("metric = 'gpu_busy'\nquery = 'up{$hosts}'"), "needs a gpu_label"),
        ] {
            let error = parse(&text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn secrets_stay_with_their_server() {
        let config = parse("url = 'https://a/prom/api/v1/'\ntoken_file = 'token'").unwrap();
        let token = |url: &str| config.at(url.parse().unwrap()).token_file;
        assert_eq!((token("https://a/prom"), token("https://b")), (Some("token".into()), None));
    }

    #[test]
    fn a_sites_mapping_replaces_its_namesake() {
        let config = "exporters = ['ceems', 'node_exporter']
            mapping = [{ name = 'ceems', series = [] }]";
        let config = parse(config).unwrap();
        let names: Vec<_> = config.mappings().map(|mapping| mapping.name.as_str()).collect();
        assert_eq!(names, ["ceems", "node_exporter"]);
    }
}
