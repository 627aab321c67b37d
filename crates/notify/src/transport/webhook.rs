//! Posts a message as JSON.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Message, Retry, SendError, SetupError, config, setup};

pub struct Webhook {
    agent: ureq::Agent,
    url: String,
    /// Stands for the URL in errors, since the rest of it is often the secret.
    pub host: String,
    token: Option<String>,
    secret: Option<String>,
}

impl Webhook {
    pub fn open(config: &config::Webhook, timeout: Duration) -> Result<Self, SetupError> {
        let roots = match &config.ca_file {
            Some(path) => RootCerts::new_with_certs(&setup::certificates(path)?),
            None => RootCerts::PlatformVerifier,
        };
        let url = config.url.parse::<Uri>().unwrap_or_default();
        let host = url.host().unwrap_or_default();
        // A redirect would turn the POST into a GET, whose 200 acknowledges nothing.
        let agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(timeout))
            .user_agent(concat!("jobgauge/", env!("CARGO_PKG_VERSION")));
        // A proxy named in the environment would take this for its own loopback.
        let is_local = matches!(host, "localhost" | "127.0.0.1" | "[::1]");
        Ok(Self {
            agent: if is_local { agent.proxy(None) } else { agent }.build().into(),
            url: config.url.clone(),
            host: host.into(),
            token: setup::secret(config.token_file.as_deref(), "JOBGAUGE_WEBHOOK_TOKEN")?,
            secret: setup::secret(config.secret_file.as_deref(), "JOBGAUGE_WEBHOOK_SECRET")?,
        })
    }

    pub fn send(&self, message: &Message) -> Result<(), SendError> {
        let fail = |retry: Retry, cause: String| {
            retry.because(format_args!("webhook at {}: {cause}", self.host))
        };
        let body = serde_json::to_vec(message).map_err(|e| fail(Retry::Never, e.to_string()))?;
        let request = self.agent.post(&self.url).content_type("application/json");
        let mut request = request.header("Idempotency-Key", &message.id);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {}", token.trim()));
        }
        if let Some(signature) = self.secret.as_ref().and_then(|secret| sign(secret, &body)) {
            request = request.header("X-Jobgauge-Signature", signature);
        }
        let answer =
            request.send(&body[..]).map_err(|e| fail(Retry::ChannelDown, e.to_string()))?;
        let retry = match answer.status().as_u16() {
            200..300 => return Ok(()),
            400 | 413 | 422 => Retry::Never,
            500 => Retry::Later,
            _ => Retry::ChannelDown,
        };
        Err(fail(retry, format!("it answered {}", answer.status())))
    }
}

fn sign(secret: &str, body: &[u8]) -> Option<String> {
    let code = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?.chain_update(body);
    let digits: String = code.finalize().into_bytes().iter().map(|b| format!("{b:02x}")).collect();
    Some(format!("sha256={digits}"))
}

#[test]
fn the_signature_is_that_of_rfc_4231() {
    let expected = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    assert_eq!(sign("Jefe", b"what do ya want for nothing?").as_deref(), Some(expected));
}
