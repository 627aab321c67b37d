//! Checks an ID token, as section 3.1.3.7 of OpenID Connect Core asks.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;

use crate::{Fault, verified_claims};

/// Each is read by itself, so that one of a kind that we do not know costs no other.
#[derive(Deserialize)]
pub struct Keys {
    keys: Vec<Value>,
}

pub struct Expected<'a> {
    pub issuer: &'a str,
    pub client: &'a str,
    pub nonce: &'a str,
}

impl Keys {
    /// Gives its claims.
    pub fn verify(&self, token: &str, expected: &Expected) -> Result<Value, Fault> {
        let refused = |cause: &str| Fault(format!("the ID token is refused: {cause}"));
        let header = jsonwebtoken::decode_header(token).map_err(|_| refused("it is not signed"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        validation.set_issuer(&[expected.issuer]);
        validation.set_audience(&[expected.client]);
        validation.validate_nbf = true;
        let mut cause = "none of the provider's public keys has signed it".to_owned();
        for (id, key) in self.usable() {
            if key.family() != header.alg.family() || (header.kid.is_some() && id != header.kid) {
                continue;
            }
            match verified_claims(token, &key, &validation) {
                Ok(claims) => return meant_for_us(claims, expected).map_err(refused),
                Err(error) if *error.kind() == ErrorKind::InvalidSignature => {}
                Err(error) => cause = error.to_string(),
            }
        }
        Err(refused(&cause))
    }

    /// With their ids. A shared secret that is published proves nothing.
    pub fn usable(&self) -> impl Iterator<Item = (Option<String>, DecodingKey)> {
        self.keys.iter().filter_map(|key| {
            let jwk: Jwk = serde_json::from_value(key.clone()).ok()?;
            let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            (signs && key.family() != AlgorithmFamily::Hmac).then_some((jwk.common.key_id, key))
        })
    }
}

fn meant_for_us(claims: Value, expected: &Expected) -> Result<Value, &'static str> {
    if claims["nonce"] != expected.nonce {
        return Err("it belongs to another login");
    }
    let is_shared = claims["aud"].as_array().is_some_and(|audience| audience.len() > 1);
    if (is_shared || !claims["azp"].is_null()) && claims["azp"] != expected.client {
        return Err("it was given to another client");
    }
    Ok(claims)
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::URL_SAFE_NO_PAD;
    use jsonwebtoken::get_current_timestamp;
    use ring::hmac;
    use ring::signature::{Ed25519KeyPair, KeyPair};
    use serde_json::json;

    use super::*;

    const EXPECTED: Expected = Expected { issuer: "https://id.example", client: "us", nonce: "n" };

    fn key(seed: u8) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
    }

    /// Signed with the key of that seed or, without one, with the secret that the provider has published.
    fn verify(seed: Option<u8>, changes: Value) -> Result<Value, Fault> {
        let encode = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        let mut claims = json!({
            "iss": EXPECTED.issuer, "aud": "us", "sub": "1", "nonce": "n",
            "exp": get_current_timestamp() + 600,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let public = |seed| json!({ "kty": "OKP", "crv": "Ed25519", "x": encode(key(seed).public_key().as_ref()) });
        let shared = json!({ "kty": "oct", "k": encode(&[7; 32]) });
        let keys = Keys { keys: vec![json!({ "kty": "new" }), shared, public(1), public(2)] };
        let header = json!({ "alg": if seed.is_some() { "EdDSA" } else { "HS256" } });
        let message = [header, claims].map(|part| encode(part.to_string().as_bytes())).join(".");
        let signature = match seed {
            Some(seed) => encode(key(seed).sign(message.as_bytes()).as_ref()),
            None => encode(
                hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &[7; 32]), message.as_bytes())
                    .as_ref(),
            ),
        };
        keys.verify(&format!("{message}.{signature}"), &EXPECTED)
    }

    #[test]
    fn each_claim_must_fit() {
        let verify = |changes| verify(Some(2), changes);
        assert_eq!(verify(json!({})).unwrap()["sub"], "1");
        assert!(verify(json!({ "aud": ["us", "them"], "azp": "us" })).is_ok());
        for changes in [
            json!({ "iss": "https://other.example" }),
            json!({ "iss": null }),
            json!({ "aud": "them" }),
            json!({ "aud": ["us", "them"] }),
            json!({ "azp": "them" }),
            json!({ "exp": get_current_timestamp() - 600 }),
            json!({ "exp": null }),
            json!({ "nonce": "m" }),
            json!({ "nonce": null }),
            json!({ "sub": null }),
        ] {
            assert!(verify(changes.clone()).is_err(), "{changes}");
        }
    }

    #[test]
    fn only_a_public_key_of_the_provider_counts() {
        assert!(verify(Some(3), json!({})).is_err());
        assert!(verify(None, json!({})).is_err());
        let unsigned = format!("{}.e30.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#));
        assert!(Keys { keys: vec![] }.verify(&unsigned, &EXPECTED).is_err());
    }
}
