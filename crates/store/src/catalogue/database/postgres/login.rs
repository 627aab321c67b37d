//! From a `postgres://` URL to a connection.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::cause;
use super::link::Trouble;
use crate::engines::ON_PASSWORDS;
use crate::{Address, Error, Result};

/// A server that dies in its turn must give it up. The indexes were made for the queries, so the
/// planner is kept from whole tables, which it prefers while its statistics lag behind an import.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'; SET lock_timeout = '45s';
    SET enable_seqscan = off; SET jit = off; SET cursor_tuple_fraction = 0.0001";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(20);

pub struct Login {
    pub name: String,
    pub schema: Option<String>,
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

impl Login {
    pub fn new(address: &Address) -> Result<Self> {
        let wrong = |cause: String| Error::engine("storage.catalogue", cause);
        let (url, schema) = without_own_parameters(&address.url).map_err(wrong)?;
        let mut config: Config =
            url.parse().map_err(|error| wrong(format!("{}; {ON_PASSWORDS}", cause(&error))))?;
        let password = address.password.clone().or_else(|| std::env::var("PGPASSWORD").ok());
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.application_name("jobgauge").connect_timeout(timeout);
        config.tcp_user_timeout(SILENCE).keepalives_idle(SILENCE / 2);
        config.keepalives_interval(SILENCE / 4);
        // Falling back to plain text would let whoever is in between choose it.
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local = config.get_hosts().iter().all(is_local);
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        let tls = (config.get_ssl_mode() != SslMode::Disable).then(tls).transpose();
        let tls = tls.map_err(|error| wrong(error.to_string()))?;
        Ok(Self { name: name(&config), schema, config, tls })
    }

    /// The connection lives as long as the client and the caller's runtime.
    pub async fn connect(&self) -> Result<Client, Trouble> {
        // The driver's own limit ends with the TCP handshake, which a hung server's kernel makes.
        let each = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let patience = each * (self.config.get_hosts().len() as u32 + 1);
        let hang = || Trouble::Hangs(format!("it gave no answer within {}s", patience.as_secs()));
        let connected = tokio::time::timeout(patience, self.log_in()).await.map_err(|_| hang())?;
        connected.map_err(|error| Trouble::Failed(with_advice(cause(&error))))
    }

    async fn log_in(&self) -> Result<Client, tokio_postgres::Error> {
        let client = match &self.tls {
            Some(tls) => driven(self.config.connect(tls.clone()).await?),
            None => driven(self.config.connect(NoTls).await?),
        };
        let schema = self.schema.as_ref().map(|schema| format!("; SET search_path = \"{schema}\""));
        let settings = [SETTINGS, schema.as_deref().unwrap_or_default()].concat();
        client.batch_execute(&settings).await?;
        Ok(client)
    }
}

fn driven((client, connection): (Client, impl Future<Output: Send> + Send + 'static)) -> Client {
    tokio::spawn(connection);
    client
}

fn with_advice(cause: String) -> String {
    let advice = match &cause {
        it if it.contains("does not support TLS") => "turn it on there, or add sslmode=disable",
        it if it.contains("CaUsedAsEndEntity") => {
            "the server shows an authority's certificate; make its own with basicConstraints=CA:FALSE"
        }
        it if it.contains("UnknownIssuer") => "name its authority's certificate in SSL_CERT_FILE",
        _ => return cause,
    };
    format!("{cause}; {advice}")
}

/// `schema` is ours. The driver lacks libpq's stricter modes, but always verifies the server.
fn without_own_parameters(url: &str) -> Result<(String, Option<String>), String> {
    let (start, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut kept, mut schema) = (Vec::new(), None);
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=') {
            Some(("schema", name)) => schema = Some(name.to_owned()),
            Some(("sslmode", "verify-ca" | "verify-full")) => kept.push("sslmode=require"),
            _ => kept.push(parameter),
        }
    }
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if schema.as_ref().is_some_and(|it| !(1..=63).contains(&it.len()) || !it.chars().all(is_plain))
    {
        return Err("schema takes up to 63 lower-case letters, digits and underscores".into());
    }
    Ok((if kept.is_empty() { start.into() } else { format!("{start}?{}", kept.join("&")) }, schema))
}

fn is_local(host: &Host) -> bool {
    let Host::Tcp(name) = host else { return true };
    name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn tls() -> Result<MakeRustlsConnect, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions()?.with_platform_verifier()?;
    Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
}

fn name(config: &Config) -> String {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name.clone(),
        Some(Host::Unix(folder)) => folder.display().to_string(),
        None => String::new(),
    };
    let port = config.get_ports().first().unwrap_or(&5432);
    format!("PostgreSQL at {host}:{port}/{}", config.get_dbname().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn login(url: &str) -> Result<Login> {
        Login::new(&Address { url: url.into(), password: Some("from a file".into()) })
    }

    #[test]
    fn only_a_server_on_this_machine_goes_without_tls_unasked() {
        for (url, mode) in [
            ("postgres://localhost/db", SslMode::Disable),
            ("postgres:///db?host=/run/postgresql", SslMode::Disable),
            ("postgres://db.invalid/db", SslMode::Require),
            ("postgres://db.invalid/db?sslmode=disable", SslMode::Disable),
            ("postgres://127.0.0.1/db?schema=a&sslmode=verify-full", SslMode::Require),
        ] {
            assert_eq!(login(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn no_message_holds_the_password() {
        let good = login("postgres://u:secret@localhost:5/db").unwrap();
        assert_eq!(good.name, "PostgreSQL at localhost:5/db");
        for bad in ["port", "5/db?schema=a\"b", "5/db?colour=red"] {
            let error = login(&format!("postgres://u:secret@localhost:{bad}")).err().unwrap();
            assert!(!error.to_string().contains("secret"), "{error}");
        }
    }
}
