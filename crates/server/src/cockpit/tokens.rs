//! The tokens that ClusterCockpit signed, and the way in which its collector can send one.

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jobgauge_clustercockpit::PublicKey;
use jobgauge_model::Text;
use jobgauge_store::{Principal, Role};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;

#[derive(Deserialize)]
struct Claims {
    sub: Text,
    roles: Vec<Text>,
}

/// `None` unless this key signed it, it has not expired, and it has a role that we know.
pub fn verify(token: &str, key: &PublicKey, is_writing_samples: bool) -> Option<Principal> {
    let mut validation = Validation::new(Algorithm::EdDSA);
    // Its tokens last for good unless the site gave them an age.
    validation.set_required_spec_claims(&["sub"]);
    (validation.validate_nbf, validation.leeway) = (true, 0);
    let key = DecodingKey::from_ed_der(&key.0);
    let Claims { sub, roles } = jsonwebtoken::decode(token, &key, &validation).ok()?.claims;
    let has = |role: &str| roles.iter().any(|own| own == role);
    let role = match () {
        () if has("admin") => Role::Admin,
        () if has("api") && is_writing_samples => Role::Node,
        () if has("support") => Role::Support,
        // The token does not say which projects a manager has.
        () if has("manager") || has("user") => Role::User,
        () if has("api") => Role::Scheduler,
        () => return None,
    };
    (!sub.is_empty()).then_some(Principal { name: sub, role, projects: Vec::new(), host: None })
}

/// The password of HTTP's Basic scheme; the user name does not count.
pub fn basic_password(headers: &HeaderMap) -> Option<String> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair =
        STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(str::from_utf8(&pair).ok()?.split_once(':')?.1.into())
}
