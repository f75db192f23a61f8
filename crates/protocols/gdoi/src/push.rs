//! GROUPKEY-PUSH (RFC 6407, 4) and its acknowledgement (RFC 8263).
//!
//! ```text
//! member                          server
//!                            <-   SEQ, SA, KD, SIG     encrypted under the push key
//! HASH, SEQ, ID              ->                        in the clear
//! ```

use std::net::IpAddr;

use openssl::pkey::{PKey, Public};
use triptime_time::Instant;

use crate::association::blank_hash;
use crate::cipher::{self, HASH_LEN, Prf};
use crate::credentials::{Peer, Signed, verifies};
use crate::isakmp::{
    Chain, Header, Message, PAYLOAD_HEADER_LEN, Payloads, address_identity, exchange, payload,
};
use crate::policy::{Policy, PushKey, PushOffer, encode_download, encode_policy};
use crate::{Algorithm, Credentials, Error, Result, Stream, TrafficKey};

/// Precedes what a push's signature covers, so that it is of no use elsewhere.
const SIGNATURE_PREFIX: &[u8] = b"rekey";
const AFTER_HASH: usize = PAYLOAD_HEADER_LEN + HASH_LEN;

impl PushKey {
    fn header(&self) -> Header {
        Header {
            cookies: self.spi,
            first_payload: payload::SEQUENCE,
            exchange: exchange::PUSH,
            is_encrypted: true,
            message_id: 0,
        }
    }

    /// What is signed of a push whose payloads are these, and whose signature is so long. The length in
    /// its header counts the signature, and not the filling.
    fn covered(&self, payloads: &[u8], signature_len: usize) -> Vec<u8> {
        let before_signature = &payloads[..payloads.len() - PAYLOAD_HEADER_LEN - signature_len];
        [SIGNATURE_PREFIX, &self.header().encode(payloads.len()), before_signature].concat()
    }

    /// A push of these keys.
    pub(crate) fn push(
        &self,
        sequence: u32,
        (stream, keys): (&Stream, &[TrafficKey]),
        signer: &Credentials,
        now: Instant,
    ) -> Result<Vec<u8>> {
        let signature_len = signer.signature_len();
        let mut payloads = Chain::of(payload::SEQUENCE, &sequence.to_be_bytes())
            .and(payload::SA, &encode_policy(stream, keys, None, now))
            .and(payload::KEY_DOWNLOAD, &encode_download(keys, None))
            .and(payload::SIGNATURE, &vec![0; signature_len]);
        let covered = cipher::Secret::new(self.covered(&payloads.octets, signature_len));
        let signature_at = payloads.octets.len() - signature_len;
        payloads.octets[signature_at..].copy_from_slice(&signer.sign(Signed::Push(&covered))?);
        cipher::encrypt(self.header(), &payloads, &self.key, &self.iv)
    }

    /// What authenticates the acknowledgements of its pushes.
    pub(crate) fn acknowledgement_key(&self) -> Result<Prf> {
        // RFC 8263 puts 512 for the length of the key, although SHA-256 gives 256 bits.
        const KEY_BITS: [u8; 2] = 512u16.to_be_bytes();
        Ok(Prf::new(&Prf::new(&self.key).of(&[
            b"GROUPKEY-PUSH ACK\0",
            &self.spi.octets(),
            &KEY_BITS,
        ])?))
    }
}

fn identity_of(address: IpAddr) -> Vec<u8> {
    let (kind, octets) = address_identity(address);
    [&[kind, 0, 0, 0], &octets[..]].concat()
}

/// The sequence number that the member at `source` acknowledges with this message.
pub(crate) fn read_acknowledgement(key: &Prf, message: Message<'_>, source: IpAddr) -> Result<u32> {
    let payloads = message.clear_payloads()?;
    let covered = payloads.octets.get(AFTER_HASH..).unwrap_or_default();
    key.verify(&[covered], payloads.required(payload::HASH)?, "an acknowledgement's hash")?;
    if message.header.first_payload != payload::HASH
        || payloads.required(payload::IDENTITY)? != identity_of(source)
    {
        return Err(Error::NotAuthentic("an acknowledgement's address"));
    }
    payloads.sequence()
}

/// A member's side of a group's pushes.
pub(crate) struct PushReceiver {
    pub(crate) key: PushKey,
    signer: PKey<Public>,
    acknowledgement_key: Option<Prf>,
    /// No push with this number or a lower one is taken.
    pub(crate) last_sequence: u32,
}

impl PushReceiver {
    /// If the offer's public key is the one in the server's certificate, it is not decoded again.
    pub(crate) fn new(offer: PushOffer, last_sequence: u32, server: &Peer) -> Result<Self> {
        let PushOffer { key, signer, is_acknowledged } = offer;
        let is_in_certificate = !signer.is_empty()
            && server.certificate.windows(signer.len()).any(|part| part == signer);
        let signer = match is_in_certificate {
            true => server.key.clone(),
            false => PKey::public_key_from_der(&signer)
                .map_err(|_| Error::Malformed("the key that verifies pushes"))?,
        };
        let acknowledgement_key = is_acknowledged.then(|| key.acknowledgement_key()).transpose()?;
        Ok(Self { key, signer, acknowledgement_key, last_sequence })
    }

    /// The keys in a push. The costly check of the signature comes after that of the sequence number.
    pub(crate) fn open(
        &mut self,
        message: Message<'_>,
        (stream, algorithm): (&Stream, Algorithm),
        now: Instant,
    ) -> Result<Vec<TrafficKey>> {
        if message.header != self.key.header() {
            return Err(Error::Unexpected);
        }
        let octets = cipher::decrypt(message.body, &self.key.key, &self.key.iv)?;
        let payloads = Payloads::decode(payload::SEQUENCE, &octets)?;
        let sequence = payloads.sequence()?;
        if sequence <= self.last_sequence {
            return Err(Error::Replayed);
        }
        let Some(&(payload::SIGNATURE, signature)) = payloads.list.last() else {
            return Err(Error::NotAuthentic("a push without a signature"));
        };
        let covered = cipher::Secret::new(self.key.covered(payloads.octets, signature.len()));
        if !verifies(&self.signer, Signed::Push(&covered), signature)? {
            return Err(Error::NotAuthentic("a push's signature"));
        }
        let policy = Policy::decode(payloads.required(payload::SA)?, stream, algorithm, now)?;
        let download = policy.complete(payloads.required(payload::KEY_DOWNLOAD)?)?;
        self.last_sequence = sequence;
        Ok(download.keys)
    }

    /// The acknowledgement of the last push, if the server has asked for those.
    pub(crate) fn acknowledgement(&self, own_address: IpAddr) -> Result<Option<Vec<u8>>> {
        let Some(key) = &self.acknowledgement_key else { return Ok(None) };
        let mut payloads = blank_hash()
            .and(payload::SEQUENCE, &self.last_sequence.to_be_bytes())
            .and(payload::IDENTITY, &identity_of(own_address));
        let hash = key.of(&[&payloads.octets[AFTER_HASH..]])?;
        payloads.octets[PAYLOAD_HEADER_LEN..AFTER_HASH].copy_from_slice(&hash);
        Ok(Some(payloads.in_clear(self.key.spi, exchange::PUSH_ACKNOWLEDGEMENT)))
    }
}
