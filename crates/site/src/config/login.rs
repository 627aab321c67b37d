//! The `[login]` table. docs/login.md describes its keys.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use jobgauge_model::Text;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::follow::interval;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoginConfig {
    /// Whether only staff and those who may submit jobs get in.
    pub only_submitters: bool,
    /// Whether the schedulers say who belongs to a project, and who leads it.
    pub scheduler_projects: bool,
    /// How often the directory and the schedulers are asked about people.
    #[serde(deserialize_with = "interval")]
    pub refresh: Duration,
    pub groups: GroupRules,
    pub projects: BTreeMap<Text, ProjectConfig>,
    #[serde(deserialize_with = "ldap")]
    pub ldap: Option<LdapConfig>,
    pub oidc: Option<OidcConfig>,
}

/// What the groups of a directory or a provider give.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroupRules {
    /// Where there are any, only staff and their members get in.
    pub allow: Vec<String>,
    pub admin: Vec<String>,
    pub support: Vec<String>,
    pub member: Vec<ProjectPattern>,
    pub lead: Vec<ProjectPattern>,
}

/// A group's name with `{project}` in it, cut there.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ProjectPattern {
    pub before: String,
    pub after: String,
}

/// Each entry is a user's name, or `@` and a group's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectConfig {
    pub members: Vec<Text>,
    pub leads: Vec<Text>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LdapConfig {
    /// Tried in turn.
    #[serde(rename = "url", deserialize_with = "ldap_urls")]
    pub urls: Vec<String>,
    /// For `ldap://`.
    pub start_tls: bool,
    pub ca_file: Option<PathBuf>,
    pub bind_dn: Option<String>,
    pub bind_password_file: Option<PathBuf>,
    pub user_base: Option<String>,
    #[serde(deserialize_with = "user_filter")]
    pub user_filter: String,
    /// For a direct bind.
    #[serde(deserialize_with = "user_dn")]
    pub user_dn: Option<String>,
    pub name_attribute: String,
    pub mail_attribute: String,
    pub group_base: Option<String>,
    #[serde(deserialize_with = "filter")]
    pub group_filter: String,
    #[serde(deserialize_with = "interval")]
    pub timeout: Duration,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcConfig {
    #[serde(deserialize_with = "issuer")]
    pub issuer: String,
    pub client_id: String,
    pub client_secret_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// On the login page's button.
    pub label: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub name_claim: Option<String>,
    /// A name must end in it, and loses it.
    pub name_suffix: Option<String>,
    pub groups_claim: Option<String>,
}

impl LoginConfig {
    /// How often the schedulers are asked about people, if anything depends on it.
    pub fn roster_interval(&self) -> Option<Duration> {
        (self.only_submitters || self.scheduler_projects).then_some(self.refresh)
    }
}

impl ProjectConfig {
    /// Each entry, with whether it is a lead's.
    pub fn entries(&self) -> impl Iterator<Item = (&Text, bool)> {
        let members = self.members.iter().map(|entry| (entry, false));
        members.chain(self.leads.iter().map(|entry| (entry, true)))
    }
}

impl OidcConfig {
    /// Whether nobody on the way can read or change what is sent there.
    pub fn is_safe_url(url: &str) -> bool {
        url.starts_with("https://") || (url.starts_with("http://") && Self::is_local_url(url))
    }

    pub fn is_local_url(url: &str) -> bool {
        let authority = url.split(['/', '?', '#']).nth(2).unwrap_or_default();
        let host = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let host = host.map_or(authority, |(host, _)| host).trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }
}

impl Default for LoginConfig {
    fn default() -> Self {
        Self {
            only_submitters: false,
            scheduler_projects: false,
            refresh: Duration::from_secs(600),
            groups: GroupRules::default(),
            projects: BTreeMap::new(),
            ldap: None,
            oidc: None,
        }
    }
}

impl Default for LdapConfig {
    fn default() -> Self {
        Self {
            urls: Vec::new(),
            start_tls: true,
            ca_file: None,
            bind_dn: None,
            bind_password_file: None,
            user_base: None,
            user_filter: "(uid={user})".into(),
            user_dn: None,
            name_attribute: "uid".into(),
            mail_attribute: "mail".into(),
            group_base: None,
            group_filter: "(|(member={dn})(uniqueMember={dn})(memberUid={user}))".into(),
            timeout: Duration::from_secs(5),
        }
    }
}

impl TryFrom<String> for ProjectPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split("{project}").collect::<Vec<_>>()[..] {
            [before, after] => Ok(Self { before: before.into(), after: after.into() }),
            _ => Err(format!("{text:?} needs {{project}} once, as in \"hpc-{{project}}\"")),
        }
    }
}

fn ldap<'de, D: Deserializer<'de>>(from: D) -> Result<Option<LdapConfig>, D::Error> {
    let ldap = LdapConfig::deserialize(from)?;
    let fault = if ldap.urls.is_empty() {
        "[login.ldap] needs a url, like \"ldaps://ldap.example.org\""
    } else if ldap.user_base.is_none() && ldap.user_dn.is_none() {
        "[login.ldap] needs user_base to search for people, or user_dn to bind directly"
    } else if ldap.bind_password_file.is_some() && ldap.bind_dn.is_none() {
        "[login.ldap] has a bind_password_file, but no bind_dn"
    } else {
        return Ok(Some(ldap));
    };
    Err(Error::custom(fault))
}

fn ldap_urls<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let is_sound = |url: &&str| {
        let host = url.strip_prefix("ldaps://").or(url.strip_prefix("ldap://")).unwrap_or_default();
        let host = host.strip_suffix('/').unwrap_or(host);
        !host.is_empty() && !host.starts_with(':') && !host.contains(['/', '@', '?', '#'])
    };
    let urls = String::deserialize(from)?;
    match urls.split_whitespace().find(|url| !is_sound(url)) {
        Some(_) => Err(Error::custom("write the url like \"ldaps://ldap.example.org:636\"")),
        None => Ok(urls.split_whitespace().map(Into::into).collect()),
    }
}

fn filter<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    let is_closed = text.matches('(').count() == text.matches(')').count();
    if !(text.starts_with('(') && text.ends_with(')') && is_closed) {
        return Err(Error::custom(format!("the brackets of the filter {text:?} do not close")));
    }
    // Without a blank it would find the same entries for everybody.
    if text.contains("{dn}") { Ok(text) } else { with_user(text) }
}

fn user_filter<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    with_user(filter(from)?)
}

fn user_dn<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    with_user(String::deserialize(from)?).map(Some)
}

fn with_user<E: Error>(text: String) -> Result<String, E> {
    if !text.contains("{user}") {
        return Err(E::custom(format!("{text:?} needs {{user}} where the name goes")));
    }
    Ok(text)
}

fn issuer<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let url = Some(String::deserialize(from)?).filter(|url| OidcConfig::is_safe_url(url));
    url.ok_or_else(|| Error::custom("the issuer is an https:// URL, or http:// on loopback"))
}

#[test]
fn plain_http_is_for_loopback_alone() {
    for url in ["https://a.example", "http://127.0.0.1:80/a", "http://[::1]", "http://localhost"] {
        assert!(OidcConfig::is_safe_url(url), "{url}");
    }
    for url in
        ["http://a.example", "http://localhost:1@a.example", "http://localhost.a", "file:///"]
    {
        assert!(!OidcConfig::is_safe_url(url), "{url}");
    }
}
