//! Whose certificates are believed, and the secrets by which we are.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::Fault;

/// The file's first line or, without a file, the variable. `key` is the file's, in `[login]`.
pub fn secret(key: &str, file: Option<&Path>, variable: &str) -> Result<Option<String>, Fault> {
    let found = jobgauge_model::find_secret(file, variable);
    found.map_err(|cause| Fault(format!("login.{key}: {cause}")))
}

pub fn certificates(key: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>, Fault> {
    let text = read(key, file)?;
    let all = CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    let all = all.collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    all.ok_or_else(|| fault(key, file, "it holds no certificate in PEM format"))
}

/// Believes the certificates in the file alone or, without one, the system's.
pub fn tls(key: &str, file: Option<&Path>) -> Result<Arc<ClientConfig>, Fault> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let broken = |cause: Error| Fault(format!("cannot set TLS up: {cause}; see login.{key}"));
    let verifier: Arc<dyn ServerCertVerifier> = match file {
        None => {
            Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(broken)?)
        }
        Some(file) => {
            let (own, mut roots) = (certificates(key, file)?, RootCertStore::empty());
            roots.add_parsable_certificates(own.iter().cloned());
            let signed =
                WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
            Arc::new(SiteVerifier {
                signed: signed.build().map_err(|it| fault(key, file, it))?,
                own,
            })
        }
    };
    let builder = ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().map_err(broken)?;
    Ok(Arc::new(
        builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth(),
    ))
}

fn read(key: &str, file: &Path) -> Result<String, Fault> {
    let text = File::open(file).and_then(jobgauge_model::read_settings);
    text.map_err(|cause| fault(key, file, cause))
}

fn fault(key: &str, file: &Path, cause: impl std::fmt::Display) -> Fault {
    Fault(format!("login.{key}: {}: {cause}", file.display()))
}

/// Many directories sign their own certificate, which the usual check refuses even if it is trusted.
#[derive(Debug)]
struct SiteVerifier {
    own: Vec<CertificateDer<'static>>,
    signed: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for SiteVerifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.own.iter().any(|own| own[..] == shown[..]) {
            return Ok(ServerCertVerified::assertion());
        }
        self.signed.verify_server_cert(shown, chain, host, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signed.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signed.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.signed.supported_verify_schemes()
    }
}
