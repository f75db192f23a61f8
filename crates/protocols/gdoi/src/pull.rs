//! GROUPKEY-PULL (RFC 6407, 3.2). All four messages are encrypted.
//!
//! ```text
//! member                          server
//! 1  HASH, nonce, ID         ->
//!                            <-   2  HASH, nonce, SA
//! 3  HASH                    ->
//!                            <-   4  HASH, [SEQ,] KD
//! ```

use triptime_time::Instant;

use crate::association::{Association, Exchange, blank_hash};
use crate::cipher::{self, Secret};
use crate::isakmp::{Message, exchange, payload};
use crate::main_mode::Nonce;
use crate::policy::{Download, Policy};
use crate::{Algorithm, Error, Result, Stream};

/// A member has sent message 1.
#[derive(Clone, Copy)]
pub(crate) struct Asked {
    pub(crate) exchange: Exchange,
    nonce: Nonce,
}

/// A member has sent message 3.
pub(crate) struct Confirmed {
    exchange: Exchange,
    nonces: Vec<u8>,
    policy: Policy,
}

impl Asked {
    /// Makes message 1.
    pub(crate) fn begin(association: &Association, stream: &Stream) -> Result<(Self, Vec<u8>)> {
        let mut exchange = association.begin(exchange::PULL)?;
        let nonce = cipher::random()?;
        let payloads =
            blank_hash().and(payload::NONCE, &nonce).and(payload::IDENTITY, &stream.identity());
        let datagram = association.seal(&mut exchange, &[], payloads)?;
        Ok((Self { exchange, nonce }, datagram))
    }

    /// Takes message 2, and makes message 3.
    pub(crate) fn confirm(
        self,
        association: &Association,
        message: Message<'_>,
        (stream, algorithm): (&Stream, Algorithm),
        now: Instant,
    ) -> Result<(Confirmed, Vec<u8>)> {
        let opened = association.open(self.exchange, &self.nonce, message)?;
        let payloads = opened.payloads()?;
        let policy = Policy::decode(payloads.required(payload::SA)?, stream, algorithm, now)?;
        let nonces = [&self.nonce, payloads.nonce()?].concat();
        let mut exchange = opened.exchange;
        let datagram = association.seal(&mut exchange, &nonces, blank_hash())?;
        Ok((Confirmed { exchange, nonces, policy }, datagram))
    }
}

impl Confirmed {
    /// Takes message 4. Returns the keys, and the sequence number of the last push.
    pub(crate) fn finish(
        &self,
        association: &Association,
        message: Message<'_>,
    ) -> Result<(Download, u32)> {
        let opened = association.open(self.exchange, &self.nonces, message)?;
        let payloads = opened.payloads()?;
        let download = self.policy.complete(payloads.required(payload::KEY_DOWNLOAD)?)?;
        let sequence = if download.pushes.is_some() { payloads.sequence()? } else { 0 };
        Ok((download, sequence))
    }
}

/// A server has taken message 1.
pub(crate) struct Request {
    exchange: Exchange,
    nonce: Vec<u8>,
    pub(crate) stream: Stream,
}

/// What a server has for a member: the bodies of the SA payload and of the KD payload.
pub(crate) struct Grant {
    pub(crate) policy: Vec<u8>,
    pub(crate) download: Secret,
    /// For a group with pushes: the sequence number of the last.
    pub(crate) sequence: Option<u32>,
}

/// A server has sent message 2. It gives no key until the member has shown that it is live.
pub(crate) struct Answered {
    exchange: Exchange,
    nonces: Vec<u8>,
    grant: Grant,
}

impl Request {
    pub(crate) fn open(association: &Association, message: Message<'_>) -> Result<Self> {
        let opened = association.open(association.begun_by(message), &[], message)?;
        let payloads = opened.payloads()?;
        let stream = Stream::from_identity(payloads.required(payload::IDENTITY)?)?;
        let stream =
            stream.ok_or_else(|| Error::NoRight("a group was not asked for by its OID".into()))?;
        Ok(Self { exchange: opened.exchange, nonce: payloads.nonce()?.into(), stream })
    }

    /// Makes message 2.
    pub(crate) fn answer(
        mut self,
        association: &Association,
        grant: Grant,
    ) -> Result<(Answered, Vec<u8>)> {
        let nonce: Nonce = cipher::random()?;
        let payloads = blank_hash().and(payload::NONCE, &nonce).and(payload::SA, &grant.policy);
        let datagram = association.seal(&mut self.exchange, &self.nonce, payloads)?;
        let nonces = [&self.nonce[..], &nonce].concat();
        Ok((Answered { exchange: self.exchange, nonces, grant }, datagram))
    }
}

impl Answered {
    /// Takes message 3, and makes message 4.
    pub(crate) fn finish(
        &self,
        association: &Association,
        message: Message<'_>,
    ) -> Result<Vec<u8>> {
        let mut exchange = association.open(self.exchange, &self.nonces, message)?.exchange;
        let mut payloads = blank_hash();
        if let Some(sequence) = self.grant.sequence {
            payloads = payloads.and(payload::SEQUENCE, &sequence.to_be_bytes());
        }
        association.seal(
            &mut exchange,
            &self.nonces,
            payloads.and(payload::KEY_DOWNLOAD, &self.grant.download),
        )
    }
}
