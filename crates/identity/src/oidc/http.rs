//! Requests to the provider, whose answers are JSON.

use std::time::Duration;

use jobgauge_site::OidcConfig;
use serde::de::DeserializeOwned;
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{Fault, trust};

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REPLY_BYTES: u64 = 1 << 20;

pub struct Http(ureq::Agent);

impl Http {
    pub fn new(config: &OidcConfig) -> Result<Self, Fault> {
        let roots = match &config.ca_file {
            Some(file) => {
                let all = trust::certificates("oidc.ca_file", file)?;
                let all = all.iter().map(|der| Certificate::from_der(der).to_owned());
                RootCerts::new_with_certs(&all.collect::<Vec<_>>())
            }
            None => RootCerts::PlatformVerifier,
        };
        let mut agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .max_redirects(0)
            .max_idle_connections(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        if OidcConfig::is_local_url(&config.issuer) {
            agent = agent.proxy(None);
        }
        Ok(Self(agent.build().into()))
    }

    pub fn get<T: DeserializeOwned>(&self, url: &str, token: Option<&str>) -> Result<T, Fault> {
        check_url(url)?;
        let mut request = self.0.get(url).header("Accept", "application/json");
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        read(url, request.call())
    }

    pub fn post<T: DeserializeOwned>(
        &self,
        url: &str,
        authorization: Option<String>,
        form: &[(&str, &str)],
    ) -> Result<T, Fault> {
        check_url(url)?;
        let mut request = self.0.post(url).header("Accept", "application/json");
        if let Some(authorization) = authorization {
            request = request.header("Authorization", authorization);
        }
        read(url, request.send_form(form.iter().copied()))
    }
}

pub fn check_url(url: &str) -> Result<(), Fault> {
    let is_fit = OidcConfig::is_safe_url(url) && url.bytes().all(|byte| byte.is_ascii_graphic());
    is_fit
        .then_some(())
        .ok_or_else(|| Fault(format!("the provider names {url:?}, which is not https")))
}

/// Nothing of a good answer goes into a fault, since it may hold tokens.
fn read<T: DeserializeOwned>(
    url: &str,
    sent: Result<Response<ureq::Body>, ureq::Error>,
) -> Result<T, Fault> {
    let unreachable = |cause: ureq::Error| Fault(format!("cannot reach {url}: {cause}"));
    let mut response = sent.map_err(unreachable)?;
    let body = response.body_mut().with_config().limit(MOST_REPLY_BYTES).read_to_vec();
    let (body, status) = (body.map_err(unreachable)?, response.status());
    if !status.is_success() {
        let json = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
        let error = json["error"].as_str().unwrap_or_default();
        return Err(Fault(format!("{url} answered {status} {error:.100}").trim_end().into()));
    }
    serde_json::from_slice(&body)
        .map_err(|_| Fault(format!("{url} did not answer as OpenID Connect has it")))
}
