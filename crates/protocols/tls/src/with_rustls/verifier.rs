//! rustls's own chain validation, without a host name, and with refusals that name the certificate.

use std::sync::Arc;
use std::time::Duration;

use openssl::x509::X509;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, RootCertStore,
    SignatureScheme,
};
use triptime_pki::{Trust, describe};

use crate::Result;

#[derive(Debug)]
pub(super) struct Verifier {
    trust: Arc<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
    /// `None` if the pin alone decides, which the session then does.
    chains: Option<(Arc<RootCertStore>, Arc<dyn ClientCertVerifier>)>,
}

impl Verifier {
    pub(super) fn new(trust: Arc<Trust>, provider: &Arc<CryptoProvider>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        for authority in &trust.authorities {
            roots.add(authority.to_der()?.into())?;
        }
        let roots = Arc::new(roots);
        let of_clients =
            || WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build();
        let chains =
            (!roots.is_empty()).then(of_clients).transpose()?.map(|verifier| (roots, verifier));
        Ok(Self { trust, algorithms: provider.signature_verification_algorithms, chains })
    }

    fn time(&self, now: UnixTime) -> UnixTime {
        if self.trust.check_dates {
            now
        } else {
            UnixTime::since_unix_epoch(Duration::from_secs(self.trust.time_of_validity()))
        }
    }
}

fn name_in(certificate: &CertificateDer<'_>, error: &Error) -> Error {
    let name = X509::from_der(certificate)
        .map_or_else(|_| "a certificate".into(), |certificate| describe(&certificate));
    let why = match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "its issuer is unknown".into()
        }
        Error::InvalidCertificate(why) => why.to_string(),
        other => other.to_string(),
    };
    CertificateError::Other(OtherError(Arc::new(std::io::Error::other(format!(
        "{name} is refused: {why}"
    )))))
    .into()
}

/// The part that both roles' traits have in common.
macro_rules! handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            by: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls12_signature(message, by, signature, &self.algorithms)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            by: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature(message, by, signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        links: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some((roots, _)) = &self.chains {
            let validate = |own| {
                verify_server_cert_signed_by_trust_anchor(
                    &own,
                    roots,
                    links,
                    self.time(now),
                    self.algorithms.all,
                )
            };
            ParsedCertificate::try_from(own)
                .and_then(validate)
                .map_err(|error| name_in(own, &error))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    handshake_signatures!();
}

impl ClientCertVerifier for Verifier {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        links: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let Some((_, of_clients)) = &self.chains else {
            return Ok(ClientCertVerified::assertion());
        };
        of_clients
            .verify_client_cert(own, links, self.time(now))
            .map_err(|error| name_in(own, &error))
    }

    handshake_signatures!();
}
