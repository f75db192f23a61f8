//! The keys that main mode leaves, and the later exchanges that they protect (RFC 2409, 5.5 and appendix B).

use crate::cipher::{self, Block, HASH_LEN, Prf, Secret};
use crate::isakmp::{
    Chain, Cookies, Header, Message, PAYLOAD_HEADER_LEN, Payloads, exchange, notify_body, payload,
};
use crate::{Error, Notification, Result};

/// Where the payloads begin that a leading HASH payload covers.
const AFTER_HASH: usize = PAYLOAD_HEADER_LEN + HASH_LEN;

/// An ISAKMP security association.
pub(crate) struct Association {
    pub(crate) cookies: Cookies,
    /// Under SKEYID_a.
    pub(crate) authentication: Prf,
    pub(crate) cipher_key: Secret,
    /// The IV for main mode's next message. Once that is over, every exchange's IV derives from it.
    pub(crate) last_block: Block,
}

/// One exchange under an association.
#[derive(Clone, Copy)]
pub(crate) struct Exchange {
    kind: u8,
    pub(crate) message_id: u32,
    /// For its next message.
    iv: Block,
}

/// A message that has been decrypted, and whose hash is right.
pub(crate) struct Opened {
    octets: Secret,
    /// Its exchange, as it stands after this message.
    pub(crate) exchange: Exchange,
}

impl Opened {
    pub(crate) fn payloads(&self) -> Result<Payloads<'_>> {
        Payloads::decode(payload::HASH, &self.octets)
    }
}

/// The start of a protected message's payloads. [`Association::seal`] fills in the hash.
pub(crate) fn blank_hash() -> Chain {
    Chain::of(payload::HASH, &[0; HASH_LEN])
}

impl Association {
    /// Begins an exchange of our own.
    pub(crate) fn begin(&self, kind: u8) -> Result<Exchange> {
        Ok(self.exchange(kind, u32::from_be_bytes(cipher::random()?).max(1)))
    }

    /// The exchange that the other side begins with this message.
    pub(crate) fn begun_by(&self, message: Message<'_>) -> Exchange {
        self.exchange(message.header.exchange, message.header.message_id)
    }

    fn exchange(&self, kind: u8, message_id: u32) -> Exchange {
        let iv = cipher::derive_iv(&[&self.last_block, &message_id.to_be_bytes()]);
        Exchange { kind, message_id, iv }
    }

    /// The exchange's next message. Its hash covers the message ID, `nonces` and the other payloads.
    pub(crate) fn seal(
        &self,
        exchange: &mut Exchange,
        nonces: &[u8],
        mut payloads: Chain,
    ) -> Result<Vec<u8>> {
        let message_id = exchange.message_id;
        let covered = [&message_id.to_be_bytes(), nonces, &payloads.octets[AFTER_HASH..]];
        let hash = self.authentication.of(&covered)?;
        payloads.octets[PAYLOAD_HEADER_LEN..AFTER_HASH].copy_from_slice(&hash);
        let header = Header {
            cookies: self.cookies,
            first_payload: payload::HASH,
            exchange: exchange.kind,
            is_encrypted: true,
            message_id,
        };
        let datagram = cipher::encrypt(header, &payloads, &self.cipher_key, &exchange.iv)?;
        exchange.iv = cipher::last_block(&datagram);
        Ok(datagram)
    }

    /// Decrypts the exchange's next message, and checks its hash.
    pub(crate) fn open(
        &self,
        exchange: Exchange,
        nonces: &[u8],
        Message { header, body }: Message<'_>,
    ) -> Result<Opened> {
        let is_of_exchange = header.cookies == self.cookies
            && header.exchange == exchange.kind
            && header.message_id == exchange.message_id;
        if !is_of_exchange || !header.is_encrypted || header.first_payload != payload::HASH {
            return Err(Error::Unexpected);
        }
        let octets = cipher::decrypt(body, &self.cipher_key, &exchange.iv)?;
        let payloads = Payloads::decode(payload::HASH, &octets)?;
        let rest = payloads.octets.get(AFTER_HASH..).unwrap_or_default();
        let covered = [&header.message_id.to_be_bytes(), nonces, rest];
        self.authentication.verify(
            &covered,
            payloads.required(payload::HASH)?,
            "a message's hash",
        )?;
        Ok(Opened { octets, exchange: Exchange { iv: cipher::last_block(body), ..exchange } })
    }

    /// An informational message that refuses the other side.
    pub(crate) fn refusal(&self, notification: Notification) -> Result<Vec<u8>> {
        let payloads = blank_hash().and(payload::NOTIFY, &notify_body(notification));
        self.seal(&mut self.begin(exchange::INFORMATIONAL)?, &[], payloads)
    }

    /// The error that an informational message notifies.
    pub(crate) fn read_refusal(&self, message: Message<'_>) -> Result<Notification> {
        let opened = self.open(self.begun_by(message), &[], message)?;
        opened.payloads()?.notified_error().ok_or(Error::Unexpected)
    }
}
