//! The OpenSSL backend.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::{Arc, LazyLock, Mutex};

use openssl::ex_data::Index;
use openssl::pkey::Id;
use openssl::ssl::{
    self, ErrorCode, ShutdownState, Ssl, SslContext, SslContextBuilder, SslMethod, SslOptions,
    SslSession, SslSessionCacheMode, SslStream, SslVerifyMode, SslVersion,
};
use openssl::x509::X509StoreContext;
use openssl::x509::verify::X509VerifyFlags;
use triptime_pki::{KeyKind, describe};

use crate::credentials::Material;
use crate::factory::{Factory, KeyLog, SESSIONS_KEPT};
use crate::session::Backend;
use crate::suite::Exchange;
use crate::{Cause, Negotiated, Policy, Result, Role, SessionError, ffi};

const ALLOW_CLIENT_RENEGOTIATION: SslOptions = SslOptions::from_bits_retain(0x100);
/// `SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC`.
const BAD_RECORD_MAC: i32 = 281;
/// A session is kept for as long as TLS 1.3 allows.
const SESSION_SECONDS: i32 = 7 * 86_400;

/// Where a connection's verify callback leaves the reason for a refusal.
static REFUSAL: LazyLock<Index<Ssl, Mutex<Option<String>>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one index"));

/// Where a connection has the number of its client.
static CLIENT: LazyLock<Index<Ssl, u32>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one index"));

/// Each client's last session, by its number.
type LastSessions = Arc<Mutex<HashMap<u32, SslSession>>>;

struct OpenSsl {
    context: SslContext,
    role: Role,
    /// Empty unless it is a client that resumes.
    last: LastSessions,
}

pub(crate) fn factory(
    policy: &Policy,
    role: Role,
    material: &Material,
    key_log: Option<Arc<KeyLog>>,
) -> Result<Box<dyn Factory>> {
    let mut context = SslContext::builder(SslMethod::tls())?;
    offer(&mut context, policy)?;
    authenticate(&mut context, material)?;
    let last = Arc::default();
    resume(&mut context, policy.resumption, role, &last)?;
    if policy.rekey_every.is_some() {
        context.set_options(ALLOW_CLIENT_RENEGOTIATION);
    }
    if let Some(log) = key_log {
        context.set_keylog_callback(move |_, line| log.add(line));
    }
    Ok(Box::new(OpenSsl { context: context.build(), role, last }))
}

fn offer(context: &mut SslContextBuilder, policy: &Policy) -> Result<()> {
    context.set_security_level(if policy.weakness().is_some() { 0 } else { 2 });
    let version = match policy.version.as_str() {
        "1.0" => SslVersion::TLS1,
        "1.1" => SslVersion::TLS1_1,
        "1.2" => SslVersion::TLS1_2,
        _ => SslVersion::TLS1_3,
    };
    context.set_min_proto_version(Some(version))?;
    context.set_max_proto_version(Some(version))?;
    context.set_options(SslOptions::CIPHER_SERVER_PREFERENCE);

    let (name, group) = (policy.suite.0, policy.group.as_deref().unwrap_or_default());
    match policy.suite.exchange() {
        Exchange::Any => context.set_ciphersuites(name)?,
        _ => context.set_cipher_list(ssl::cipher_name(name))?,
    }
    // Before TLS 1.3, a certificate's curve must be among the groups too.
    let mut groups = Vec::from_iter(policy.group.as_deref());
    for (kind, curve) in [(KeyKind::EcdsaP256, "secp256r1"), (KeyKind::EcdsaP384, "secp384r1")] {
        if version != SslVersion::TLS1_3 && policy.kinds().contains(&kind) && curve != group {
            groups.push(curve);
        }
    }
    if !groups.is_empty() {
        context.set_groups_list(&groups.join(":"))?;
    }
    // OpenSSL's default list lacks the smallest of these.
    if policy.kinds().contains(&KeyKind::MlDsa44) {
        context.set_sigalgs_list(
            "mldsa44:mldsa65:mldsa87:ed25519:ECDSA+SHA256:ECDSA+SHA384:rsa_pss_rsae_sha256",
        )?;
    }
    if policy.suite.exchange() == Exchange::Dhe {
        context.set_tmp_dh(&*ffi::named_dh(group)?)?;
    }
    Ok(())
}

fn authenticate(context: &mut SslContextBuilder, material: &Material) -> Result<()> {
    let Material { chain, key, trust } = material;
    context.set_certificate(&chain[0])?;
    context.set_private_key(key)?;
    chain[1..].iter().try_for_each(|link| context.add_extra_chain_cert(link.clone()))?;
    // Otherwise OpenSSL builds its own chain in every handshake, and sends the authority along.
    context.set_mode(ssl::SslMode::NO_AUTO_CHAIN);

    trust
        .authorities
        .iter()
        .try_for_each(|authority| context.cert_store_mut().add_cert(authority.clone()))?;
    let dates =
        if trust.check_dates { X509VerifyFlags::empty() } else { X509VerifyFlags::NO_CHECK_TIME };
    context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN | dates)?;
    let pin_decides = trust.authorities.is_empty();
    context.set_verify_callback(
        SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT,
        move |valid, store| {
            if valid || pin_decides {
                return true;
            }
            let ssl = X509StoreContext::ssl_idx().ok().and_then(|index| store.ex_data(index));
            if let Some((place, certificate)) =
                ssl.and_then(|ssl| ssl.ex_data(*REFUSAL)).zip(store.current_cert())
            {
                let why = format!(
                    "{} is refused: {}",
                    describe(certificate),
                    store.error().error_string()
                );
                *place.lock().expect("no holder panics") = Some(why);
            }
            false
        },
    );
    Ok(())
}

/// The server keeps the sessions, as rustls's does, so that the two send alike.
fn resume(
    context: &mut SslContextBuilder,
    wanted: bool,
    role: Role,
    last: &LastSessions,
) -> Result<()> {
    context.set_options(SslOptions::NO_TICKET);
    context.set_session_id_context(b"triptime")?;
    context.set_num_tickets(wanted.into())?;
    context.set_session_cache_size(SESSIONS_KEPT as i32);
    ffi::set_session_lifetime(context, SESSION_SECONDS.into());
    context.set_session_cache_mode(match role {
        _ if !wanted => SslSessionCacheMode::OFF,
        Role::Server => SslSessionCacheMode::SERVER,
        Role::Client => SslSessionCacheMode::CLIENT | SslSessionCacheMode::NO_INTERNAL,
    });
    if wanted && role == Role::Client {
        let last = last.clone();
        context.set_new_session_callback(move |ssl, session| {
            let client = ssl.ex_data(*CLIENT).copied().unwrap_or_default();
            last.lock().expect("no holder panics").insert(client, session);
        });
    }
    Ok(())
}

impl Factory for OpenSsl {
    fn session(&self, number: u32) -> Result<Box<dyn Backend>, SessionError> {
        let open = || {
            let mut ssl = Ssl::new(&self.context)?;
            ssl.set_ex_data(*REFUSAL, Mutex::default());
            ssl.set_ex_data(*CLIENT, number);
            if self.role == Role::Client {
                ssl.set_connect_state()
            } else {
                ssl.set_accept_state()
            }
            if let Some(session) = self.last.lock().expect("no holder panics").get(&number) {
                ffi::offer(&mut ssl, session)?;
            }
            SslStream::new(ssl, Pipe::default())
        };
        let stream = open().map_err(|why| SessionError::new(Cause::Broken, why.to_string()))?;
        Ok(Box::new(Connection { stream, scratch: vec![0; 1 << 14], finished: [0; 12] }))
    }
}

/// Stands in for the socket.
#[derive(Default)]
struct Pipe {
    incoming: io::Cursor<Vec<u8>>,
    outgoing: Vec<u8>,
}

impl Pipe {
    fn is_drained(&self) -> bool {
        self.incoming.position() == self.incoming.get_ref().len() as u64
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_drained() {
            Err(io::ErrorKind::WouldBlock.into())
        } else {
            self.incoming.read(buffer)
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, octets: &[u8]) -> io::Result<usize> {
        self.outgoing.write(octets)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Connection {
    stream: SslStream<Pipe>,
    scratch: Vec<u8>,
    /// Of the last handshake that was reported as ended.
    finished: [u8; 12],
}

impl Connection {
    /// Lends `out` to the pipe during `call`. `None` means that the call needs more input.
    fn with<T>(
        &mut self,
        out: &mut Vec<u8>,
        call: impl FnOnce(&mut Self) -> Result<T, ssl::Error>,
    ) -> Result<Option<T>, SessionError> {
        std::mem::swap(&mut self.stream.get_mut().outgoing, out);
        let result = call(self);
        std::mem::swap(&mut self.stream.get_mut().outgoing, out);
        match result {
            Ok(value) => Ok(Some(value)),
            // After close_notify the peer closes the socket, and that is what ends the connection.
            Err(error)
                if [ErrorCode::WANT_READ, ErrorCode::ZERO_RETURN].contains(&error.code()) =>
            {
                Ok(None)
            }
            Err(error) => Err(self.explain(&error)),
        }
    }

    fn explain(&self, error: &ssl::Error) -> SessionError {
        if let Some(why) =
            self.stream.ssl().ex_data(*REFUSAL).and_then(|place| place.lock().ok()?.take())
        {
            return SessionError::new(Cause::Untrusted, why);
        }
        let stack = error.ssl_error().map_or(&[][..], |stack| stack.errors());
        let bad_tag = stack.iter().any(|error| error.reason_code() == BAD_RECORD_MAC);
        let reason = stack
            .first()
            .and_then(|error| error.reason())
            .map_or_else(|| error.to_string(), Into::into);
        SessionError::new(
            if bad_tag { Cause::BadTag } else { Cause::Broken },
            format!("TLS: {reason}"),
        )
    }

    /// Changes with every handshake.
    fn last_finished(&self) -> [u8; 12] {
        let mut finished = [0; 12];
        self.stream.ssl().peer_finished(&mut finished);
        finished
    }
}

impl Backend for Connection {
    fn receive(
        &mut self,
        wire: &[u8],
        plain: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<bool, SessionError> {
        let incoming = &mut self.stream.get_mut().incoming;
        wire.clone_into(incoming.get_mut());
        incoming.set_position(0);
        // Reading drives any handshake, and unlike a handshake call it allows data in between.
        while let Some(count) =
            self.with(out, |session| session.stream.ssl_read(&mut session.scratch))?
        {
            plain.extend_from_slice(&self.scratch[..count]);
            if self.stream.get_ref().is_drained() && self.stream.ssl().pending() == 0 {
                break;
            }
        }
        if self.is_handshaking() {
            return Ok(false);
        }
        let finished = self.last_finished();
        Ok(std::mem::replace(&mut self.finished, finished) != finished)
    }

    fn send(&mut self, plain: &[u8], out: &mut Vec<u8>) -> Result<(), SessionError> {
        let written = self.with(out, |session| session.stream.ssl_write(plain))?;
        written
            .map(drop)
            .ok_or_else(|| SessionError::new(Cause::Broken, "TLS: the peer has closed"))
    }

    fn rekey(&mut self, out: &mut Vec<u8>) -> Result<(), SessionError> {
        self.with(out, |session| {
            let ssl = session.stream.ssl();
            ffi::schedule_rekey(ssl, ssl.version2() == Some(SslVersion::TLS1_3))?;
            session.stream.do_handshake()
        })
        .map(drop)
    }

    fn close(&mut self, out: &mut Vec<u8>) {
        self.with(out, |session| session.stream.shutdown()).ok();
    }

    fn is_handshaking(&self) -> bool {
        !self.stream.ssl().is_init_finished()
    }

    fn peer_certificates(&self) -> Vec<Vec<u8>> {
        let ssl = self.stream.ssl();
        // A client's copy of the chain begins with the peer's own certificate; a server's does not.
        let links = ssl.peer_cert_chain().into_iter().flatten().skip(usize::from(!ssl.is_server()));
        let own = ssl.peer_certificate();
        own.as_deref()
            .into_iter()
            .chain(links)
            .map(|certificate| certificate.to_der().unwrap_or_default())
            .collect()
    }

    fn negotiated(&self) -> Option<Negotiated> {
        let ssl = self.stream.ssl();
        let finite_field = ssl.peer_tmp_key().ok().filter(|key| key.id() == Id::DH);
        Some(Negotiated {
            suite: ssl.current_cipher()?.standard_name()?.into(),
            version: if ssl.version2()? == SslVersion::TLS1 {
                "1.0"
            } else {
                ssl.version_str().trim_start_matches("TLSv")
            }
            .into(),
            group: finite_field
                .map(|key| format!("ffdhe{}", key.bits()))
                .or_else(|| ffi::group_name(ssl)),
            certificate: None,
            resumed: ssl.session_reused(),
        })
    }
}

impl Drop for Connection {
    /// OpenSSL forgets the session of a connection that ends without close_notify, as ours do when
    /// their cell is parked. It still forgets one that ended in an error.
    fn drop(&mut self) {
        self.stream.set_shutdown(ShutdownState::SENT | ShutdownState::RECEIVED);
    }
}
