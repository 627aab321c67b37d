//! Checks an ID token, as section 3.1.3.7 of OpenID Connect Core asks.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;

use crate::Fault;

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
            match jsonwebtoken::decode::<Value>(token, &key, &validation) {
                Ok(found) => return meant_for_us(found.claims, expected).map_err(refused),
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
    use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
    use serde_json::json;

    use super::*;

    /// An Ed25519 key in PKCS #8 is this and any 32 bytes.
    const PKCS8: [u8; 16] = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32];
    const EXPECTED: Expected = Expected { issuer: "https://id.example", client: "us", nonce: "n" };

    fn key(seed: u8) -> EncodingKey {
        EncodingKey::from_ed_der(&[&PKCS8[..], &[seed; 32]].concat())
    }

    fn verify(algorithm: Algorithm, signer: &EncodingKey, changes: Value) -> Result<Value, Fault> {
        let mut claims = json!({
            "iss": EXPECTED.issuer, "aud": "us", "sub": "1", "nonce": "n",
            "exp": get_current_timestamp() + 600,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let public = |seed| json!(Jwk::from_encoding_key(&key(seed), Algorithm::EdDSA).unwrap());
        let shared = json!({ "kty": "oct", "k": URL_SAFE_NO_PAD.encode([7; 32]) });
        let keys = Keys { keys: vec![json!({ "kty": "new" }), shared, public(1), public(2)] };
        let token = jsonwebtoken::encode(&Header::new(algorithm), &claims, signer).unwrap();
        keys.verify(&token, &EXPECTED)
    }

    #[test]
    fn each_claim_must_fit() {
        let verify = |changes| verify(Algorithm::EdDSA, &key(2), changes);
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
        assert!(verify(Algorithm::EdDSA, &key(3), json!({})).is_err());
        let shared = EncodingKey::from_secret(&[7; 32]).unwrap();
        assert!(verify(Algorithm::HS256, &shared, json!({})).is_err());
        let unsigned = format!("{}.e30.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#));
        assert!(Keys { keys: vec![] }.verify(&unsigned, &EXPECTED).is_err());
    }
}
