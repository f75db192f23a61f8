//! Mutual TLS 1.3 for the control API on TCP.
//!
//! A lab has an authority of its own. What a certificate may do is a name in it, under `.invalid` so
//! that it can be nothing else's: a test endpoint's has none, even if the same authority issued it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::version::TLS13;
use rustls::{CertificateError, ClientConfig, RootCertStore, ServerConfig};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use triptime_pki::lab::{DAEMONS, RUNNERS, daemon_name};
use triptime_pki::load;

use crate::{Channel, Error, Result};

/// A caller that has vanished, as a closed laptop does, holds its daemon for twice this long.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// Who is at the other end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// It may ask for anything that the daemon's configuration allows.
    Runner,
    /// It may only visit a job whose id it has been told.
    Daemon,
}

/// A folder with `ca.pem`, `crl.pem`, `NAME.pem` and `NAME.key`. They are read for each connection,
/// so that a new CRL or certificate needs no restart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "see above")]
pub struct TlsIdentity {
    pub folder: PathBuf,
    pub name: String,
}

struct Loaded {
    roots: Arc<RootCertStore>,
    crls: Vec<CertificateRevocationListDer<'static>>,
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

impl TlsIdentity {
    /// Fails unless a daemon could serve with it.
    pub fn check(&self) -> Result<()> {
        let is_its_own = has_name(&self.load()?.chain[0], &daemon_name(&self.name));
        if !is_its_own {
            return Err(Error::BadCertificate(format!(
                "{0}.pem is not that of a daemon named {0}; `triptime certs lab {0}` issues one",
                self.name
            )));
        }
        self.acceptor().map(drop)
    }

    /// Takes a new connection.
    pub async fn accept(&self, stream: TcpStream) -> Result<(Channel, Caller)> {
        tune(&stream)?;
        let stream = self.acceptor()?.accept(stream).await?;
        let presented = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let caller = match presented
            .map(|certificate| [RUNNERS, DAEMONS].map(|name| has_name(certificate, name)))
        {
            Some([true, _]) => Caller::Runner,
            Some([_, true]) => Caller::Daemon,
            _ => {
                return Err(Error::BadCertificate(
                    "its certificate is neither a runner's nor a daemon's".into(),
                ));
            }
        };
        Ok((Channel::greet(stream).await?, caller))
    }

    /// Connects to the daemon whose certificate is for `host`.
    pub(crate) async fn connect(&self, host: &str, address: SocketAddr) -> Result<Channel> {
        let (Loaded { roots, crls, chain, key }, provider) = (self.load()?, provider());
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots, provider.clone()).with_crls(crls);
        let config = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .with_webpki_verifier(verifier.build()?)
            .with_client_auth_cert(chain, key)?;
        let stream = TcpStream::connect(address)
            .await
            .map_err(Error::during("is it running, with this address as its `listen`?"))?;
        tune(&stream)?;
        let stream = TlsConnector::from(Arc::new(config))
            .connect(daemon_name(host).try_into()?, stream)
            .await
            .map_err(|why| self.explain(host, why))?;
        Channel::greet(stream)
            .await
            .map_err(Error::during("it did not accept us; its log says why"))
    }

    fn explain(&self, host: &str, why: std::io::Error) -> Error {
        use CertificateError::{BadSignature, NotValidForNameContext, UnknownIssuer};
        match why.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(NotValidForNameContext { .. })) => {
                Error::BadCertificate(format!(
                    "its certificate is not for {host}; check the name and address in [hosts]"
                ))
            }
            Some(rustls::Error::InvalidCertificate(BadSignature | UnknownIssuer)) => {
                Error::BadCertificate(format!(
                    "its certificate is from another authority than {}",
                    self.folder.join("ca.pem").display()
                ))
            }
            _ => why.into(),
        }
    }

    fn acceptor(&self) -> Result<TlsAcceptor> {
        let (Loaded { roots, crls, chain, key }, provider) = (self.load()?, provider());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots, provider.clone()).with_crls(crls);
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(chain, key)?;
        // A resumed session would skip the CRL.
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config).into())
    }

    fn load(&self) -> Result<Loaded> {
        let certificates = |file: &str| -> Result<Vec<CertificateDer<'static>>> {
            self.read(file, load::certificates)?
                .iter()
                .map(|certificate| {
                    Ok(certificate.to_der().map_err(triptime_pki::Error::from)?.into())
                })
                .collect()
        };
        let mut roots = RootCertStore::empty();
        certificates("ca.pem")?.into_iter().try_for_each(|authority| roots.add(authority))?;
        let crls = self.read("crl.pem", load::crls)?;
        let key = self
            .read(&format!("{}.key", self.name), load::key)?
            .private_key_to_pkcs8()
            .map_err(triptime_pki::Error::from)?;
        Ok(Loaded {
            roots: roots.into(),
            crls: crls
                .iter()
                .map(|crl| Ok(crl.to_der().map_err(triptime_pki::Error::from)?.into()))
                .collect::<Result<_>>()?,
            chain: certificates(&format!("{}.pem", self.name))?,
            key: PrivateKeyDer::Pkcs8(key.into()),
        })
    }

    fn read<T>(&self, file: &str, parse: fn(&[u8]) -> triptime_pki::Result<T>) -> Result<T> {
        let path = self.folder.join(file);
        let read =
            triptime_files::read(&path).map_err(Into::into).and_then(|octets| parse(&octets));
        read.map_err(Error::during(format!(
            "cannot read {}, which `triptime certs lab` writes and this user must be able to read",
            path.display()
        )))
    }
}

fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring lacks post-quantum groups, and is in the build already")]
    rustls::crypto::ring::default_provider().into()
}

fn has_name(certificate: &CertificateDer<'_>, name: &str) -> bool {
    let both = ParsedCertificate::try_from(certificate).ok().zip(ServerName::try_from(name).ok());
    both.is_some_and(|(certificate, name)| verify_server_name(&certificate, &name).is_ok())
}

fn tune(stream: &TcpStream) -> Result<()> {
    let socket = SockRef::from(stream);
    socket.set_tcp_nodelay(true)?;
    socket
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE).with_interval(KEEP_ALIVE))?;
    Ok(socket.set_tcp_user_timeout(Some(2 * KEEP_ALIVE))?)
}
