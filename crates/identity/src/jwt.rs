//! Checks the signatures of JSON web tokens with ring, which TLS needs anyway. `jsonwebtoken`'s own
//! providers would each add a second library of cryptography, and minutes to the build.

use jsonwebtoken::crypto::{CryptoProvider, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::{ErrorKind, Result};
use jsonwebtoken::signature::{Error, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind, Validation};
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};
use serde::de::DeserializeOwned;

/// Only public keys count: no token is taken on a shared secret.
pub fn verified_claims<Claims: DeserializeOwned>(
    token: &str,
    key: &DecodingKey,
    validation: &Validation,
) -> Result<Claims> {
    // It fails once it is installed.
    let _ = RING.install_default();
    Ok(jsonwebtoken::decode(token, key, validation)?.claims)
}

static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |algorithm, key| Ok(Box::new(Check(*algorithm, key.kind().clone()))),
    key_utils: KeyUtils::new_unimplemented(),
};

struct Check(Algorithm, DecodingKeyKind);

impl JwtVerifier for Check {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl Verifier<Vec<u8>> for Check {
    fn verify(&self, message: &[u8], signed: &Vec<u8>) -> std::result::Result<(), Error> {
        let outcome = match &self.1 {
            DecodingKeyKind::SecretOrDer(point) => {
                let scheme: &dyn signature::VerificationAlgorithm = match self.0 {
                    Algorithm::ES256 => &signature::ECDSA_P256_SHA256_FIXED,
                    Algorithm::ES384 => &signature::ECDSA_P384_SHA384_FIXED,
                    Algorithm::EdDSA => &signature::ED25519,
                    _ => return Err(Error::new()),
                };
                UnparsedPublicKey::new(scheme, point).verify(message, signed)
            }
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                let scheme = match self.0 {
                    Algorithm::RS256 => &signature::RSA_PKCS1_2048_8192_SHA256,
                    Algorithm::RS384 => &signature::RSA_PKCS1_2048_8192_SHA384,
                    Algorithm::RS512 => &signature::RSA_PKCS1_2048_8192_SHA512,
                    Algorithm::PS256 => &signature::RSA_PSS_2048_8192_SHA256,
                    Algorithm::PS384 => &signature::RSA_PSS_2048_8192_SHA384,
                    Algorithm::PS512 => &signature::RSA_PSS_2048_8192_SHA512,
                    _ => return Err(Error::new()),
                };
                // Some providers publish the modulus with a sign byte, which ring refuses.
                let n = n.strip_prefix(&[0]).unwrap_or(n);
                RsaPublicKeyComponents { n, e }.verify(scheme, message, signed)
            }
        };
        outcome.map_err(|_| Error::new())
    }
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::jwk::Jwk;
    use serde_json::Value;

    use super::*;

    #[test]
    fn each_algorithm_takes_what_node_signed_and_nothing_else() {
        let signed: Vec<(Algorithm, Jwk, String)> =
            serde_json::from_str(include_str!("../../../tests/fixtures/tokens.json")).unwrap();
        assert_eq!(signed.len(), 9);
        for (algorithm, key, token) in signed {
            let (key, mut validation) =
                (DecodingKey::from_jwk(&key).unwrap(), Validation::new(algorithm));
            validation.set_required_spec_claims(&["sub"]);
            let claims = |token: &str| verified_claims::<Value>(token, &key, &validation);
            assert_eq!(claims(&token).unwrap()["sub"], "a", "{algorithm:?}");
            // {"sub":"a"} becomes {"sub":"b"}.
            let forged = token.replace("eyJzdWIiOiJhIn0", "eyJzdWIiOiJiIn0");
            assert_eq!(*claims(&forged).unwrap_err().kind(), ErrorKind::InvalidSignature);
        }
    }
}
