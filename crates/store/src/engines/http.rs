//! Requests to VictoriaMetrics and S3.

use std::io::Read;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use ureq::http::{Request, Response, request};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{AsSendBody, Body};
use url::{Host, Url};

use super::{Address, Breaker, ON_PASSWORDS};
use crate::{Error, Result};

const PROBE_TIMEOUT: Duration = Duration::from_secs(8);
const MOST_COMPLAINT_BYTES: u64 = 400;

pub struct Http {
    /// Holds no password.
    pub name: String,
    agent: ureq::Agent,
    breaker: Breaker,
}

impl Http {
    pub fn new(name: String, url: &Url) -> Self {
        let seconds = |count| Some(Duration::from_secs(count));
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections_per_host(10)
            .timeout_connect(seconds(5))
            .timeout_recv_response(seconds(45))
            .timeout_global(seconds(240));
        // A proxy named in the environment would take this for its own loopback.
        let config = if is_loopback(url) { config.proxy(None) } else { config };
        Self { name, agent: config.build().into(), breaker: Breaker::default() }
    }

    /// Any status will do.
    pub fn send(&self, head: request::Builder, body: impl AsSendBody) -> Result<Response<Body>> {
        self.run(head.body(body).map_err(|cause| self.error(cause))?)
    }

    /// As above, with little patience, so that a server that hangs soon shows as down.
    pub fn probe(&self, head: request::Builder, body: impl AsSendBody) -> Result<Response<Body>> {
        let request = head.body(body).map_err(|cause| self.error(cause))?;
        self.run(self.agent.configure_request(request).timeout_global(Some(PROBE_TIMEOUT)).build())
    }

    fn run(&self, request: Request<impl AsSendBody>) -> Result<Response<Body>> {
        self.breaker.guard(&self.name, || self.agent.run(request).map_err(|it| it.to_string()))
    }

    pub fn successful(&self, response: Response<Body>) -> Result<Body> {
        let (status, body) = (response.status(), response.into_body());
        if status.is_success() {
            return Ok(body);
        }
        Err(self.error(format!("it answered {status} {}", Self::complaint(body)).trim_end()))
    }

    /// The start of an error's body, on one line.
    pub fn complaint(body: Body) -> String {
        let mut start = Vec::new();
        _ = body.into_reader().take(MOST_COMPLAINT_BYTES).read_to_end(&mut start);
        String::from_utf8_lossy(&start).replace(char::is_control, " ")
    }

    pub fn error(&self, cause: impl ToString) -> Error {
        Error::engine(&self.name, cause)
    }
}

impl Address {
    /// The URL without its user and password, and these. `key` names it in an error.
    pub(crate) fn split(&self, key: &str) -> Result<(Url, Option<String>, Option<String>)> {
        let wrong = |cause| Error::engine(key, format!("{cause}; {ON_PASSWORDS}"));
        let mut url = Url::parse(&self.url).map_err(wrong)?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = Some(decoded(url.username())).filter(|user| !user.is_empty());
        let password = url.password().map(decoded).or_else(|| self.password.clone());
        _ = url.set_password(None).and(url.set_username(""));
        Ok((url, user, password))
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
