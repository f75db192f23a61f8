use std::sync::Arc;

use openssl::x509::X509;
use triptime_pki::{KeyKind, Trust};
use triptime_time::Work;

use crate::{Cause, Role, SessionError};

const RECORD_HEADER: usize = 5;

/// What a handshake settled on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Negotiated {
    /// The suite's IANA name.
    pub suite: String,
    /// Such as `1.2`.
    pub version: String,
    /// The key exchange group, if there was an exchange.
    pub group: Option<String>,
    /// The kind of key in the peer's certificate.
    pub certificate: Option<KeyKind>,
    /// Whether an earlier session was resumed.
    pub resumed: bool,
}

/// One library's connection. Whatever it wants to send, alerts too, it appends to `out`.
pub(crate) trait Backend {
    /// Takes octets from the wire, and appends what they decrypt to. Returns whether a handshake
    /// ended during the call.
    fn receive(
        &mut self,
        wire: &[u8],
        plain: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<bool, SessionError>;
    fn send(&mut self, plain: &[u8], out: &mut Vec<u8>) -> Result<(), SessionError>;
    fn rekey(&mut self, out: &mut Vec<u8>) -> Result<(), SessionError>;
    fn close(&mut self, out: &mut Vec<u8>);
    fn is_handshaking(&self) -> bool;
    /// In DER, the peer's own first.
    fn peer_certificates(&self) -> Vec<Vec<u8>>;
    /// Without the certificate.
    fn negotiated(&self) -> Option<Negotiated>;
}

/// One connection's TLS.
pub struct Session {
    backend: Box<dyn Backend>,
    role: Role,
    trust: Arc<Trust>,
    /// The revision of the trust under which the peer was admitted.
    admitted: Option<u64>,
    /// What was sent during a renegotiation. OpenSSL must not be written to then: it would read
    /// too, and take the peer's data in flight for a protocol error.
    held: Vec<u8>,
    records: Records,
    rekeys: u64,
}

impl Session {
    pub(crate) fn new(backend: Box<dyn Backend>, role: Role, trust: Arc<Trust>) -> Self {
        Self {
            backend,
            role,
            trust,
            admitted: None,
            held: Vec::new(),
            records: Records::default(),
            rekeys: 0,
        }
    }

    /// Takes octets from the wire; a client starts by taking none. Nothing reaches `plain` from a
    /// peer that has not been admitted.
    pub fn receive(
        &mut self,
        wire: &[u8],
        plain: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<(), SessionError> {
        let before = plain.len();
        self.records.pass(wire);
        let received = self.backend.receive(wire, plain, out).and_then(|ended| {
            self.rekeys += u64::from(ended && self.admitted.is_some());
            // A renegotiation can begin before the first handshake's end has been seen.
            if ended || (self.admitted.is_none() && plain.len() > before) {
                self.admit()
            } else {
                Ok(())
            }
        });
        received.inspect_err(|_| plain.truncate(before))?;
        if !self.held.is_empty() {
            let held = std::mem::take(&mut self.held);
            self.send(&held, out)?;
        }
        Ok(())
    }

    /// Protects `plain`, as soon as no handshake is in the way.
    pub fn send(&mut self, plain: &[u8], out: &mut Vec<u8>) -> Result<(), SessionError> {
        if self.is_ready() {
            return self.backend.send(plain, out);
        }
        self.held.extend_from_slice(plain);
        Ok(())
    }

    /// Renegotiates in full, or in TLS 1.3 updates the keys of both directions.
    pub fn rekey(&mut self, out: &mut Vec<u8>) -> Result<(), SessionError> {
        self.backend.rekey(out)?;
        self.rekeys += u64::from(!self.backend.is_handshaking());
        Ok(())
    }

    /// Says that nothing more will come.
    pub fn close(&mut self, out: &mut Vec<u8>) {
        self.backend.close(out);
    }

    /// Whether the CRLs have changed since the peer was admitted.
    pub fn needs_admitting(&self) -> bool {
        self.admitted.is_some_and(|revision| revision != self.trust.revision())
    }

    /// Judges the peer's certificates.
    pub fn admit(&mut self) -> Result<(), SessionError> {
        let revision = self.trust.revision();
        self.trust
            .admit(&self.backend.peer_certificates())
            .map_err(|why| SessionError::new(Cause::Untrusted, why))?;
        self.admitted = Some(revision);
        Ok(())
    }

    /// Whether the peer is admitted and no handshake is under way.
    pub fn is_ready(&self) -> bool {
        self.admitted.is_some() && !self.backend.is_handshaking()
    }

    /// Whether the peer owes the rest of a handshake or of a record.
    pub fn is_owed(&self) -> bool {
        !self.is_ready() || self.records.is_within()
    }

    /// This end's part in a handshake.
    pub fn handshake_work(&self) -> Work {
        match self.role {
            Role::Client => Work::Client,
            Role::Server => Work::Server,
        }
    }

    /// How many whole records have been received.
    pub fn records_received(&self) -> usize {
        self.records.whole
    }

    /// The octets that wait for a handshake to end.
    pub fn held(&self) -> usize {
        self.held.len()
    }

    /// Renegotiations that have ended, and key updates that this end has begun.
    pub fn rekeys(&self) -> u64 {
        self.rekeys
    }

    /// What the last handshake settled on. Too slow for the measured path.
    pub fn negotiated(&self) -> Option<Negotiated> {
        let key =
            X509::from_der(self.backend.peer_certificates().first()?).ok()?.public_key().ok()?;
        Some(Negotiated { certificate: KeyKind::of(&key), ..self.backend.negotiated()? })
    }
}

/// Follows the record boundaries, which neither library reveals.
#[derive(Default)]
struct Records {
    header_seen: usize,
    /// The last two octets of the header so far, and then the octets still to come.
    length: u16,
    /// How many have ended. It may wrap.
    whole: usize,
}

impl Records {
    fn pass(&mut self, mut wire: &[u8]) {
        while let Some((&octet, rest)) = wire.split_first() {
            if self.header_seen < RECORD_HEADER {
                (self.length, self.header_seen, wire) =
                    (self.length << 8 | u16::from(octet), self.header_seen + 1, rest);
            } else {
                let taken = wire.len().min(self.length.into());
                (self.length, wire) = (self.length - taken as u16, &wire[taken..]);
            }
            if self.header_seen == RECORD_HEADER && self.length == 0 {
                self.header_seen = 0;
                self.whole = self.whole.wrapping_add(1);
            }
        }
    }

    fn is_within(&self) -> bool {
        self.header_seen > 0
    }
}
