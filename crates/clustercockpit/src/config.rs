//! The `[clustercockpit]` table.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jobgauge_model::Text;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::Names;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub jwt_public_key: Option<PublicKey>,
    pub metrics: Names,
    /// False where the adapter's numbers for a job's cores are not the kernel's.
    pub use_hwthreads: bool,
    pub nats: Option<Nats>,
}

impl Default for Config {
    fn default() -> Self {
        Self { jwt_public_key: None, metrics: Names::default(), use_hwthreads: true, nats: None }
    }
}

/// An Ed25519 key, written as in ClusterCockpit's `JWT_PUBLIC_KEY`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicKey(pub [u8; 32]);

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    /// The error does not quote it, since it may be the private key.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = STANDARD.decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or("this is not JWT_PUBLIC_KEY, which is 32 bytes in base64")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nats {
    #[serde(deserialize_with = "servers")]
    pub url: Vec<String>,
    pub user: Option<String>,
    /// With no `user`, it holds a token.
    pub password_file: Option<PathBuf>,
    pub credentials_file: Option<PathBuf>,
    pub nkey_file: Option<PathBuf>,
    /// The servers of one group share the messages between them.
    #[serde(default, deserialize_with = "word")]
    pub group: Option<String>,
    #[serde(default)]
    pub metrics: Vec<Subscription>,
    #[serde(default, deserialize_with = "word")]
    pub jobs: Option<String>,
    #[serde(default, deserialize_with = "word")]
    pub node_states: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    #[serde(deserialize_with = "subject")]
    pub subject: String,
    /// For the lines that have no `cluster` tag.
    #[serde(default)]
    pub cluster: Text,
}

fn servers<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let checked = |url: &str| {
        let address = ["nats://", "tls://"].iter().find_map(|scheme| url.strip_prefix(scheme));
        match address.filter(|address| !address.is_empty()) {
            None => Err(Error::custom("a NATS server is nats://HOST:PORT or tls://HOST:PORT")),
            Some(address) if address.contains('@') => {
                Err(Error::custom("give user and password_file, and no password in the URL"))
            }
            Some(_) => Ok(url.to_owned()),
        }
    };
    String::deserialize(from)?.split(',').map(str::trim).map(checked).collect()
}

fn subject<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let subject = String::deserialize(from)?;
    let is_fit = |part: &str| {
        !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || c.is_control())
    };
    match subject.split('.').all(is_fit) {
        true => Ok(subject),
        false => Err(Error::custom(format!("{subject:?} is not words with dots between them"))),
    }
}

fn word<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    subject(from).map(Some)
}
