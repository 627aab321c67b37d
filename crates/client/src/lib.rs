//! Talks to a jobgauge server: for the agent, `push`, `report` and `doctor`.

mod addresses;

use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::transport::DefaultConnector;

use self::addresses::Addresses;

const MOST_REPLY_BYTES: u64 = 1 << 30;
/// Less goes in TCP's first ten segments, so packing it would cost more time than it saves.
const WORTH_PACKING: usize = 14_000;
/// Longer than an agent's usual intervals, which spares each sample a handshake.
const LONGEST_IDLE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    addresses: Addresses,
    url: String,
    authorization: String,
}

pub struct Reply {
    pub body: Vec<u8>,
    /// The server's clock, as its `Date` header has it.
    pub date: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0:?} is not a server's address; write it like https://gauge.example.org")]
    Address(String),
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: ureq::Error },
    #[error("{url} answered {status}: {cause}")]
    Refused { url: String, status: u16, cause: String },
}

impl Client {
    /// Certificates are checked against the system's, or those in `SSL_CERT_FILE`.
    pub fn new(url: &str, token: &str, timeout: Duration) -> Result<Self, ClientError> {
        let parsed = url.parse::<ureq::http::Uri>().ok();
        if !matches!(parsed.as_ref().and_then(|url| url.scheme_str()), Some("http" | "https")) {
            return Err(ClientError::Address(url.into()));
        }
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        // A redirect would turn a POST into a GET, whose 200 acknowledges nothing.
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .max_redirects(0)
            .max_idle_age(LONGEST_IDLE)
            .http_status_as_error(false)
            .timeout_global(Some(timeout))
            .user_agent(concat!("jobgauge/", env!("CARGO_PKG_VERSION")));
        // A proxy named in the environment would take this for its own loopback.
        let is_local = parsed.as_ref().and_then(|url| url.host()).is_some_and(is_loopback);
        let config = if is_local { config.proxy(None) } else { config };
        let (url, authorization) =
            (url.trim_end_matches('/').into(), format!("Bearer {}", token.trim()));
        let addresses = Addresses::default();
        let agent =
            ureq::Agent::with_parts(config.build(), DefaultConnector::default(), addresses.clone());
        Ok(Self { agent, addresses, url, authorization })
    }

    pub fn get(&self, path: &str, query: &[(&str, String)]) -> Result<Reply, ClientError> {
        let request = self.agent.get(format!("{}{path}", self.url));
        let request =
            request.query_pairs(query.iter().map(|(name, value)| (*name, value.as_str())));
        self.reply(request.header("Authorization", &self.authorization).call())
    }

    pub fn post(&self, path: &str, body: &[u8]) -> Result<Reply, ClientError> {
        let request = self.agent.post(format!("{}{path}", self.url));
        let request = request.header("Authorization", &self.authorization);
        if body.len() < WORTH_PACKING {
            return self.reply(request.send(body));
        }
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        let packed = packer.write_all(body).and_then(|()| packer.finish()).map_err(ureq::Error::Io);
        self.reply(
            packed.and_then(|packed| request.header("Content-Encoding", "gzip").send(packed)),
        )
    }

    fn reply(&self, sent: Result<Response<ureq::Body>, ureq::Error>) -> Result<Reply, ClientError> {
        let unreachable = |cause| {
            // The name may have moved to another server.
            self.addresses.forget();
            ClientError::Unreachable { url: self.url.clone(), cause }
        };
        let mut response = sent.map_err(unreachable)?;
        let body = response
            .body_mut()
            .with_config()
            .limit(MOST_REPLY_BYTES)
            .read_to_vec()
            .map_err(unreachable)?;
        let status = response.status();
        if !status.is_success() {
            let json = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
            let cause = json["error"].as_str().or(status.canonical_reason()).unwrap_or_default();
            return Err(ClientError::Refused {
                url: self.url.clone(),
                status: status.as_u16(),
                cause: cause.into(),
            });
        }
        let date = response.headers().get("date").and_then(|date| Some(date.to_str().ok()?.into()));
        Ok(Reply { body, date })
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
