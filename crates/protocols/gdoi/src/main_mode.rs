//! IKEv1's main mode with signatures (RFC 2409, 5.1).
//!
//! ```text
//! member                          server
//! 1  SA                      ->
//!                            <-   2  SA
//! 3  KE, nonce               ->
//!                            <-   4  KE, nonce
//! 5  ID, CERT, SIG           ->                        encrypted
//!                            <-   6  ID, CERT, SIG     encrypted
//! ```
//!
//! Each state makes the next from a message, and is itself left as it was if that fails.

use crate::association::Association;
use crate::cipher::{self, Prf, Secret};
use crate::credentials::{Peer, Signed, verifies};
use crate::isakmp::{Chain, Cookies, Header, Message, Payloads, exchange, payload};
use crate::key_exchange::KeyExchange;
use crate::proposal::Suite;
use crate::{Credentials, Error, Result};

/// The type of an identity that is a certificate's subject, and three octets that are unused.
const DISTINGUISHED_NAME: [u8; 4] = [9, 0, 0, 0];
/// The encoding of a CERT payload that holds an X.509 certificate for signatures.
const X509_SIGNATURE: u8 = 4;

pub(crate) type Nonce = [u8; 32];

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Member,
    Server,
}

/// What the first two messages settle. The responder's cookie is zero until the second.
#[derive(Clone)]
pub(crate) struct Proposed {
    pub(crate) cookies: Cookies,
    suite: Suite,
    /// The body of the first message's SA, which both signatures cover.
    sa: Vec<u8>,
}

impl Proposed {
    /// A member's beginning, and message 1.
    pub(crate) fn begin(suite: Suite) -> Result<(Self, Vec<u8>)> {
        let cookies = Cookies { initiator: cipher::random()?, responder: [0; 8] };
        let sa = suite.propose();
        let datagram = Chain::of(payload::SA, &sa).in_clear(cookies, exchange::MAIN_MODE);
        Ok((Self { cookies, suite, sa }, datagram))
    }

    /// A server takes message 1, and makes message 2.
    pub(crate) fn accept(
        message: Message<'_>,
        is_acceptable: impl Fn(Suite) -> bool,
    ) -> Result<(Self, Vec<u8>)> {
        let sa = message.clear_payloads()?.required(payload::SA)?;
        let (suite, chosen) = Suite::choose(sa, is_acceptable)?;
        let cookies = Cookies { responder: cipher::random()?, ..message.header.cookies };
        let datagram = Chain::of(payload::SA, &chosen).in_clear(cookies, exchange::MAIN_MODE);
        Ok((Self { cookies, suite, sa: sa.into() }, datagram))
    }

    /// A member takes message 2, and makes message 3.
    pub(crate) fn offer_key(&self, message: Message<'_>) -> Result<(Offered, Vec<u8>)> {
        let sa = message.clear_payloads()?.required(payload::SA)?;
        Suite::choose(sa, |chosen| chosen == self.suite)?;
        Offered::new(Self { cookies: message.header.cookies, ..self.clone() })
    }

    /// A server takes message 3, and makes message 4.
    pub(crate) fn answer_key(&self, message: Message<'_>) -> Result<(Keyed, Vec<u8>)> {
        let payloads = message.clear_payloads()?;
        if payloads.required(payload::KEY_EXCHANGE)?.len() != self.suite.dh_group.public_len() {
            return Err(Error::Malformed("its public value has the wrong length"));
        }
        let (offered, datagram) = Offered::new(self.clone())?;
        Ok((offered.derive(Side::Server, message)?, datagram))
    }
}

/// One side has sent its public value and its nonce.
pub(crate) struct Offered {
    pub(crate) proposed: Proposed,
    key_exchange: KeyExchange,
    nonce: Nonce,
}

impl Offered {
    fn new(proposed: Proposed) -> Result<(Self, Vec<u8>)> {
        let key_exchange = KeyExchange::new(proposed.suite.dh_group)?;
        let nonce = cipher::random()?;
        let payloads =
            Chain::of(payload::KEY_EXCHANGE, &key_exchange.public).and(payload::NONCE, &nonce);
        let datagram = payloads.in_clear(proposed.cookies, exchange::MAIN_MODE);
        Ok((Self { proposed, key_exchange, nonce }, datagram))
    }

    /// Takes the other side's public value and nonce, and derives the keys.
    pub(crate) fn derive(&self, side: Side, message: Message<'_>) -> Result<Keyed> {
        let Proposed { cookies, suite, sa } = self.proposed.clone();
        if message.header.cookies != cookies {
            return Err(Error::Unexpected);
        }
        let payloads = message.clear_payloads()?;
        let mut publics =
            [&self.key_exchange.public[..], payloads.required(payload::KEY_EXCHANGE)?];
        let mut nonces = [&self.nonce[..], payloads.nonce()?];
        let shared = self.key_exchange.shared_secret(publics[1])?;
        if let Side::Server = side {
            publics.reverse();
            nonces.reverse();
        }
        let skeyid = Prf::new(&Prf::new(&nonces.concat()).of(&[&shared])?);
        let next = |earlier: &[u8], number: u8| {
            skeyid.of(&[earlier, &shared, &cookies.octets(), &[number]])
        };
        let for_authentication = next(&next(&[], 0)?, 1)?;
        let mut cipher_key = next(&for_authentication, 2)?;
        cipher_key.truncate(suite.cipher_key_len);
        let association = Association {
            cookies,
            authentication: Prf::new(&for_authentication),
            cipher_key,
            last_block: cipher::derive_iv(&publics),
        };
        Ok(Keyed { association, skeyid, publics: publics.map(Into::into), sa })
    }
}

/// Both sides have the keys, and have yet to show who they are.
pub(crate) struct Keyed {
    pub(crate) association: Association,
    skeyid: Prf,
    /// The member's public value, and then the server's.
    publics: [Vec<u8>; 2],
    sa: Vec<u8>,
}

impl Keyed {
    /// Message 5 or 6.
    pub(crate) fn prove(&mut self, side: Side, credentials: &Credentials) -> Result<Vec<u8>> {
        let identity = [&DISTINGUISHED_NAME, &credentials.subject[..]].concat();
        let signature = credentials.sign(Signed::Proof(&self.proof(side, &identity)?))?;
        let certificate = [&[X509_SIGNATURE], &credentials.certificate[..]].concat();
        self.seal(
            &Chain::of(payload::IDENTITY, &identity)
                .and(payload::CERTIFICATE, &certificate)
                .and(payload::SIGNATURE, &signature),
        )
    }

    pub(crate) fn seal(&mut self, payloads: &Chain) -> Result<Vec<u8>> {
        let Association { cookies, cipher_key, last_block, .. } = &mut self.association;
        let header = Header {
            cookies: *cookies,
            first_payload: payloads.first,
            exchange: exchange::MAIN_MODE,
            is_encrypted: true,
            message_id: 0,
        };
        let datagram = cipher::encrypt(header, payloads, cipher_key, last_block)?;
        *last_block = cipher::last_block(&datagram);
        Ok(datagram)
    }

    /// Takes message 5 or 6, which `side` has sent.
    ///
    /// With [`Error::Untrusted`], the sender has the keys and main mode is over. The association can then
    /// carry the refusal.
    pub(crate) fn check(
        &mut self,
        side: Side,
        message: Message<'_>,
        credentials: &Credentials,
    ) -> Result<Peer> {
        let Association { cookies, cipher_key, last_block, .. } = &self.association;
        if message.header.cookies != *cookies || !message.header.is_encrypted {
            return Err(Error::Unexpected);
        }
        let octets = cipher::decrypt(message.body, cipher_key, last_block)?;
        let payloads = Payloads::decode(message.header.first_payload, &octets)?;
        let proof = self.proof(side, payloads.required(payload::IDENTITY)?)?;
        let signature = payloads.required(payload::SIGNATURE)?;
        self.association.last_block = cipher::last_block(message.body);

        let mut certificates = payloads.all(payload::CERTIFICATE);
        let der = certificates.find_map(|body| body.strip_prefix(&[X509_SIGNATURE]));
        let der =
            der.ok_or_else(|| Error::Untrusted("the other side sent no certificate".into()))?;
        let peer = credentials.validate(der)?;
        if !verifies(&peer.key, Signed::Proof(&proof), signature)? {
            let why = format!("the signature of {:?} does not verify", peer.common_name);
            return Err(Error::Untrusted(why));
        }
        Ok(peer)
    }

    /// HASH_I or HASH_R, for the body of that side's ID payload.
    fn proof(&self, side: Side, identity: &[u8]) -> Result<Secret> {
        let Cookies { initiator, responder } = &self.association.cookies;
        let [of_member, of_server] = &self.publics;
        self.skeyid.of(&match side {
            Side::Member => [of_member, of_server, initiator, responder, &self.sa, identity],
            Side::Server => [of_server, of_member, responder, initiator, &self.sa, identity],
        })
    }
}
