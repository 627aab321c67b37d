//! How a NATS server is reached: secrets, TLS, and the pauses between tries.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_nats::ConnectOptions;
use jobgauge_clustercockpit::Nats;
use jobgauge_model::{read_secret, read_settings};
use rustls_platform_verifier::BuilderVerifierExt;

/// Of one subject. Later ones are dropped.
const MOST_WAITING: usize = 1 << 16;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub fn options(config: &Nats) -> Result<ConnectOptions, String> {
    let named = |path: &Path, cause: std::io::Error| format!("{}: {cause}", path.display());
    let secret = |path: &PathBuf| read_secret(path).map_err(|error| error.to_string());
    let mut options = ConnectOptions::new()
        .name("jobgauge")
        .subscription_capacity(MOST_WAITING)
        .retry_on_initial_connect()
        .max_reconnects(None)
        .reconnect_delay_callback(|tries| {
            (Duration::from_millis(250) * tries.saturating_sub(1).min(100) as u32)
                .min(LONGEST_PAUSE)
        })
        .tls_optional()
        .tls_client_config(tls().map_err(|cause| format!("TLS for NATS: {cause}"))?);
    match (config.user.clone(), config.password_file.as_ref().map(secret).transpose()?) {
        (Some(user), Some(password)) => options = options.user_and_password(user, password),
        (None, Some(token)) => options = options.token(token),
        (Some(_), None) => return Err("clustercockpit.nats: user needs a password_file".into()),
        (None, None) => {}
    }
    if let Some(path) = &config.nkey_file {
        options = options.nkey(secret(path)?.trim().into());
    }
    if let Some(path) = &config.credentials_file {
        let text = File::open(path).and_then(read_settings).map_err(|cause| named(path, cause))?;
        let text = text.trim_start_matches('\u{feff}').trim().to_owned() + "\n";
        options = options.credentials(&text).map_err(|cause| named(path, cause))?;
    }
    Ok(options)
}

/// A machine with no certificates can still use NATS without TLS.
fn tls() -> Result<rustls::ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?;
    let trusting = builder.clone().with_platform_verifier();
    let trusting =
        trusting.unwrap_or_else(|_| builder.with_root_certificates(rustls::RootCertStore::empty()));
    Ok(trusting.with_no_client_auth())
}
