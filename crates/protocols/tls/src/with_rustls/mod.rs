//! The rustls backend, on ring.

mod verifier;

use std::io::{BufRead, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{NoServerSessionStorage, ServerSessionMemoryCache};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, Connection, Error, HandshakeKind,
    ProtocolVersion, ServerConfig, ServerConnection, SupportedCipherSuite, version,
};
use triptime_pki::KeyKind;

use self::verifier::Verifier;
use crate::credentials::Material;
use crate::factory::{Factory, KeyLog, SESSIONS_KEPT};
use crate::session::Backend;
use crate::{Cause, Negotiated, Policy, Result, Role, SessionError};

/// What rustls cannot do of `policy`.
pub(crate) fn obstacle(policy: &Policy, has_version_1: bool) -> Option<String> {
    let CryptoProvider { cipher_suites, kx_groups, .. } = provider(policy);
    let signs = policy.kinds().iter().all(|kind| {
        matches!(
            kind,
            KeyKind::Rsa(2048 | 3072 | 4096)
                | KeyKind::EcdsaP256
                | KeyKind::EcdsaP384
                | KeyKind::Ed25519
        )
    });
    let lack = if cipher_suites.is_empty() {
        "has only the ECDHE and TLS 1.3 suites with GCM or ChaCha20"
    } else if kx_groups.is_empty() {
        "on ring has only the groups secp256r1, secp384r1 and x25519"
    } else if !signs {
        "on ring signs only with RSA-2048, -3072 and -4096, ECDSA and Ed25519"
    } else if policy.rekey_every.is_some() && policy.version != "1.3" {
        "does not renegotiate"
    } else if has_version_1 {
        "refuses version 1 certificates"
    } else {
        return None;
    };
    Some(format!("rustls {lack}"))
}

fn provider(policy: &Policy) -> CryptoProvider {
    #[expect(deprecated, reason = "it lacks only post-quantum algorithms, which OpenSSL covers")]
    let mut provider = ring::default_provider();
    let wanted = policy.group.as_deref().unwrap_or_default();
    provider.cipher_suites.retain(|&suite| iana_name(suite) == policy.suite.0);
    provider.kx_groups.retain(|group| {
        group.name().as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
    });
    provider
}

fn iana_name(suite: SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

pub(crate) fn factory(
    policy: &Policy,
    role: Role,
    material: &Material,
    key_log: Option<Arc<KeyLog>>,
) -> Result<Box<dyn Factory>> {
    let provider = Arc::new(provider(policy));
    let versions = [if policy.version == "1.3" { &version::TLS13 } else { &version::TLS12 }];
    let verifier = Arc::new(Verifier::new(material.trust.clone(), &provider)?);
    let chain = material
        .chain
        .iter()
        .map(|link| link.to_der().map(CertificateDer::from))
        .collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::Pkcs8(material.key.private_key_to_pkcs8()?.into());
    let key_log = key_log.map_or(Arc::new(rustls::NoKeyLog) as Arc<dyn rustls::KeyLog>, |log| log);

    if role == Role::Client {
        let builder =
            ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions)?;
        let mut config = builder
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_client_auth_cert(chain, key)?;
        // It takes each client for another server, and counts eight sessions for each of those.
        config.resumption = match policy.resumption {
            true => Resumption::in_memory_sessions(8 * SESSIONS_KEPT),
            false => Resumption::disabled(),
        };
        config.key_log = key_log;
        return Ok(Box::new(Arc::new(config)));
    }
    let builder =
        ServerConfig::builder_with_provider(provider).with_protocol_versions(&versions)?;
    let mut config = builder.with_client_cert_verifier(verifier).with_single_cert(chain, key)?;
    config.session_storage = match policy.resumption {
        true => ServerSessionMemoryCache::new(SESSIONS_KEPT),
        false => Arc::new(NoServerSessionStorage {}),
    };
    (config.send_tls13_tickets, config.key_log) = (policy.resumption.into(), key_log);
    Ok(Box::new(Arc::new(config)))
}

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        self.add(&format!("{label} {} {}", hex::encode(client_random), hex::encode(secret)));
    }
}

impl Factory for Arc<ClientConfig> {
    fn session(&self, number: u32) -> Result<Box<dyn Backend>, SessionError> {
        // An address is sent in no extension and checked against nothing. It only files the session.
        let name = ServerName::from(std::net::IpAddr::from(Ipv4Addr::from_bits(number)));
        Ok(unlimited(ClientConnection::new(self.clone(), name).map_err(explain)?.into()))
    }
}

impl Factory for Arc<ServerConfig> {
    fn session(&self, _: u32) -> Result<Box<dyn Backend>, SessionError> {
        Ok(unlimited(ServerConnection::new(self.clone()).map_err(explain)?.into()))
    }
}

/// The caller bounds what waits to be sent.
fn unlimited(mut connection: Connection) -> Box<dyn Backend> {
    connection.set_buffer_limit(None);
    Box::new(connection)
}

fn explain(error: Error) -> SessionError {
    match error {
        Error::DecryptError => SessionError::new(Cause::BadTag, "TLS: bad record MAC"),
        Error::InvalidCertificate(CertificateError::Other(why)) => {
            SessionError::new(Cause::Untrusted, why.0.to_string())
        }
        other => SessionError::new(Cause::Broken, format!("TLS: {other}")),
    }
}

fn drain(connection: &mut Connection, out: &mut Vec<u8>) {
    while connection.wants_write() && connection.write_tls(out).is_ok() {}
}

impl Backend for Connection {
    fn receive(
        &mut self,
        mut wire: &[u8],
        plain: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<bool, SessionError> {
        let was_handshaking = Backend::is_handshaking(self);
        let mut take_all = || {
            // It takes nothing once the peer has sent close_notify.
            while !wire.is_empty()
                && self.read_tls(&mut wire).map_err(|why| Error::General(why.to_string()))? > 0
            {
                self.process_new_packets()?;
                let mut reader = self.reader();
                while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
                    let count = chunk.len();
                    plain.extend_from_slice(chunk);
                    reader.consume(count);
                }
            }
            Ok(())
        };
        let taken = take_all();
        drain(self, out);
        taken.map(|()| was_handshaking && !Backend::is_handshaking(self)).map_err(explain)
    }

    fn send(&mut self, plain: &[u8], out: &mut Vec<u8>) -> Result<(), SessionError> {
        self.writer()
            .write_all(plain)
            .map_err(|why| SessionError::new(Cause::Broken, format!("TLS: {why}")))?;
        drain(self, out);
        Ok(())
    }

    fn rekey(&mut self, out: &mut Vec<u8>) -> Result<(), SessionError> {
        self.refresh_traffic_keys().map_err(explain)?;
        drain(self, out);
        Ok(())
    }

    fn close(&mut self, out: &mut Vec<u8>) {
        self.send_close_notify();
        drain(self, out);
    }

    fn is_handshaking(&self) -> bool {
        rustls::CommonState::is_handshaking(self)
    }

    fn peer_certificates(&self) -> Vec<Vec<u8>> {
        rustls::CommonState::peer_certificates(self)
            .unwrap_or_default()
            .iter()
            .map(|der| der.to_vec())
            .collect()
    }

    fn negotiated(&self) -> Option<Negotiated> {
        Some(Negotiated {
            suite: iana_name(self.negotiated_cipher_suite()?),
            version: if self.protocol_version()? == ProtocolVersion::TLSv1_3 {
                "1.3"
            } else {
                "1.2"
            }
            .into(),
            group: self
                .negotiated_key_exchange_group()
                .and_then(|group| group.name().as_str())
                .map(str::to_lowercase),
            certificate: None,
            resumed: self.handshake_kind()? == HandshakeKind::Resumed,
        })
    }
}
