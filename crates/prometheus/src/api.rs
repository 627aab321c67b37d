//! Asks the query API over HTTP.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jobgauge_model::{Bytes, MOST_SETTINGS, Millis, read_at_most};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::reply::Reply;
use crate::{Error, Fault, PrometheusConfig, Url};

const MOST_REPLY: Bytes = Bytes(32 << 20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A glance is cheap, so a server that takes longer over one hangs.
const GLANCE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Api {
    agent: ureq::Agent,
    authorization: Option<String>,
    timeout: Duration,
}

impl Api {
    pub fn new(config: &PrometheusConfig) -> Result<Self, String> {
        let roots = config.ca_file.as_deref().map(authorities).transpose()?;
        let tls = TlsConfig::builder().root_certs(roots.unwrap_or(RootCerts::PlatformVerifier));
        // It is inside the site, where a proxy from a user's environment does not lead.
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .tls_config(tls.build())
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("jobgauge/", env!("CARGO_PKG_VERSION")));
        let timeout = Duration::from_secs_f64(config.timeout.0);
        Ok(Self { agent: agent.build().into(), authorization: authorization(config)?, timeout })
    }

    /// A small query, at one instant.
    pub fn glance(&self, url: &Url, query: &str, at: Millis) -> Result<Reply, Error> {
        self.ask(url, "query", query, &[("time", at)], self.timeout.min(GLANCE_TIMEOUT))
    }

    pub fn range(
        &self,
        url: &Url,
        query: &str,
        [start, end, step]: [Millis; 3],
    ) -> Result<Reply, Error> {
        let times = [("start", start), ("end", end), ("step", step)];
        self.ask(url, "query_range", query, &times, self.timeout)
    }

    /// By POST, since the hosts of a wide job do not fit into an address.
    fn ask(
        &self,
        url: &Url,
        path: &str,
        query: &str,
        times: &[(&str, Millis)],
        timeout: Duration,
    ) -> Result<Reply, Error> {
        // It is to give up first, and say so. With its cache, VictoriaMetrics moves the instants.
        let patience = (timeout.as_secs_f64() * 0.9).to_string();
        let mut form =
            vec![("query", query.into()), ("timeout", patience), ("nocache", "1".into())];
        form.extend(times.iter().map(|(name, at)| (*name, (*at as f64 / 1e3).to_string())));
        let request = self.agent.post(format!("{url}/api/v1/{path}"));
        let mut request = request.config().timeout_global(Some(timeout)).build();
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let unreachable = |cause| Error::Unreachable { url: url.clone(), cause };
        let mut response = request.send_form(form).map_err(|it| unreachable(it.to_string()))?;
        let reply = match read_at_most(response.body_mut().as_reader(), MOST_REPLY) {
            Ok(body) => Reply::parse(response.status().as_u16(), &body),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Err(Fault::TooLarge(format!("its reply has over {MOST_REPLY}")))
            }
            Err(error) => return Err(unreachable(error.to_string())),
        };
        reply.map_err(|fault| Error::Reply { url: url.clone(), fault })
    }
}

fn authorization(config: &PrometheusConfig) -> Result<Option<String>, String> {
    let token = secret(config.token_file.as_deref(), "JOBGAUGE_PROMETHEUS_TOKEN")?;
    let password = secret(config.password_file.as_deref(), "JOBGAUGE_PROMETHEUS_PASSWORD")?;
    let name = config.username.clone().or(env::var("JOBGAUGE_PROMETHEUS_USERNAME").ok());
    match (token.as_deref().map(str::trim), name, password) {
        (None, None, None) => Ok(None),
        (Some(token), None, None) if token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok(Some(format!("Bearer {token}")))
        }
        (Some(_), None, None) => Err("the token must be one word of ASCII".into()),
        (None, Some(name), Some(password)) => {
            Ok(Some(format!("Basic {}", STANDARD.encode(format!("{name}:{password}")))))
        }
        _ => Err("give either a token, or both a username and a password".into()),
    }
}

fn secret(file: Option<&Path>, variable: &str) -> Result<Option<String>, String> {
    jobgauge_model::find_secret(file, variable).map_err(|error| error.to_string())
}

fn authorities(file: &Path) -> Result<RootCerts, String> {
    let certificate = |item| match item {
        PemItem::Certificate(certificate) => Some(certificate),
        _ => None,
    };
    let pem = read(file)?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    let certificates: Vec<_> =
        parse_pem(pem).map_while(Result::ok).filter_map(certificate).collect();
    match certificates[..] {
        [] => Err(format!("{} holds no certificate in PEM form", file.display())),
        _ => Ok(RootCerts::new_with_certs(&certificates)),
    }
}

fn read(file: &Path) -> Result<Vec<u8>, String> {
    let bytes = fs::File::open(file).and_then(|file| read_at_most(file, MOST_SETTINGS));
    bytes.map_err(|error| format!("{}: {error}", file.display()))
}

#[test]
fn a_byte_order_mark_does_not_hide_the_first_authority() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let pem = "-----BEGIN CERTIFICATE-----\r\nAQID\r\n-----END CERTIFICATE-----\r\n";
    fs::write(&file, format!("\u{feff}{pem}{pem}")).unwrap();
    let Ok(RootCerts::Specific(found)) = authorities(file.path()) else { panic!() };
    assert_eq!(found.iter().map(|it| it.der()).collect::<Vec<_>>(), [[1, 2, 3]; 2]);
}
