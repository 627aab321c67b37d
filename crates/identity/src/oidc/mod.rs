//! An OpenID Connect provider, asked by the code flow with PKCE.

mod claims;
mod http;
mod id_token;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jobgauge_model::{encoded, lock};
use jobgauge_site::OidcConfig;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Fault, Person, trust};
use http::Http;
use id_token::{Expected, Keys};

const USUAL_SCOPES: &str = "openid profile email";
/// Anybody can begin a login, and must not be able to make us pester the provider.
const REDISCOVER_AFTER: Duration = Duration::from_secs(300);

pub struct Provider {
    config: OidcConfig,
    secret: Option<String>,
    http: Http,
    discovered: Mutex<Option<(Instant, Arc<Metadata>)>>,
}

/// What must be the same when a login begins and when it ends.
pub struct Attempt {
    pub redirect_uri: String,
    pub state: String,
    pub nonce: String,
    /// PKCE's: 43 to 128 characters that need no quoting in a URL.
    pub verifier: String,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

impl Provider {
    /// Reads the files, and asks nothing yet.
    pub fn new(config: &OidcConfig) -> Result<Self, Fault> {
        let file = config.client_secret_file.as_deref();
        Ok(Self {
            secret: trust::secret("oidc.client_secret_file", file, "JOBGAUGE_OIDC_SECRET")?,
            http: Http::new(config)?,
            config: config.clone(),
            discovered: Mutex::default(),
        })
    }

    /// Where the browser is to go.
    pub fn begin(&self, attempt: &Attempt) -> Result<String, Fault> {
        let endpoint = &self.metadata()?.authorization_endpoint;
        let scopes = self.config.scopes.as_ref().map_or(USUAL_SCOPES.into(), |scopes| {
            let others = scopes.iter().filter(|scope| *scope != "openid");
            others.fold("openid".to_owned(), |all, scope| format!("{all} {scope}"))
        });
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier));
        let query = [
            ("response_type", "code"),
            ("client_id", &self.config.client_id),
            ("redirect_uri", &attempt.redirect_uri),
            ("scope", &scopes),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let query = query.map(|(name, value)| format!("{name}={}", encoded(value))).join("&");
        Ok(format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' }))
    }

    /// Trades the code that the browser has brought back for the person.
    pub fn finish(&self, attempt: &Attempt, code: &str) -> Result<Person, Fault> {
        let metadata = self.metadata()?;
        let tokens = self.redeem(&metadata, attempt, code)?;
        // Logins are rare, and fresh keys are right through any rotation.
        let keys: Keys = self.http.get(&metadata.jwks_uri, None)?;
        let (issuer, client) = (&metadata.issuer, &self.config.client_id);
        let mut claims =
            keys.verify(&tokens.id_token, &Expected { issuer, client, nonce: &attempt.nonce })?;
        if let Some(endpoint) = &metadata.userinfo_endpoint
            && !claims::are_complete(&claims, &self.config)
        {
            claims::add(&mut claims, self.http.get(endpoint, Some(&tokens.access_token))?)?;
        }
        claims::person(&claims, &self.config)
    }

    /// How many keys it signs with.
    pub fn check(&self) -> Result<usize, Fault> {
        let uri = &self.metadata()?.jwks_uri;
        match self.http.get::<Keys>(uri, None)?.usable().count() {
            0 => Err(Fault(format!("{uri} has no RSA, EC or EdDSA key for signatures"))),
            count => Ok(count),
        }
    }

    fn redeem(&self, metadata: &Metadata, attempt: &Attempt, code: &str) -> Result<Tokens, Fault> {
        let client = &*self.config.client_id;
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &attempt.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
        let methods = &metadata.token_endpoint_auth_methods_supported;
        let takes_basic =
            methods.is_empty() || methods.iter().any(|it| it == "client_secret_basic");
        let mut authorization = None;
        match self.secret.as_deref() {
            Some(secret) if takes_basic => {
                let pair = format!("{}:{}", encoded(client), encoded(secret));
                authorization = Some(format!("Basic {}", STANDARD.encode(pair)));
            }
            Some(secret) => form.extend([("client_id", client), ("client_secret", secret)]),
            None => form.push(("client_id", client)),
        }
        self.http.post(&metadata.token_endpoint, authorization, &form)
    }

    fn metadata(&self) -> Result<Arc<Metadata>, Fault> {
        let kept = || lock(&self.discovered);
        if let Some((_, fresh)) = kept().clone().filter(|(at, _)| at.elapsed() < REDISCOVER_AFTER) {
            return Ok(fresh);
        }
        let issuer = self.config.issuer.trim_end_matches('/');
        let metadata: Metadata =
            self.http.get(&format!("{issuer}/.well-known/openid-configuration"), None)?;
        if metadata.issuer.trim_end_matches('/') != issuer {
            return Err(Fault(format!("{issuer} says that its issuer is {:?}", metadata.issuer)));
        }
        http::check_url(&metadata.authorization_endpoint)?;
        let metadata = Arc::new(metadata);
        *kept() = Some((Instant::now(), Arc::clone(&metadata)));
        Ok(metadata)
    }
}
