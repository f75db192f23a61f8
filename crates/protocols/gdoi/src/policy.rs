//! What a server says of a group's keys, and the keys themselves: the SA payload with its SA KEK and SA
//! TEKs, and the KD payload (RFC 6407, 5; RFC 8052, 2.2 and 2.3).

use std::net::SocketAddr;

use triptime_time::{Instant, Nanos};
use zeroize::Zeroizing;

use crate::cipher::{BLOCK_LEN, Block, Secret};
use crate::credentials::Signing;
use crate::isakmp::{
    Attributes, Chain, Cookies, DOI, Payloads, Reader, address_identity, long_attribute, payload,
    short_attribute,
};
use crate::{Credentials, Error, Result, Stream};

const PROTOCOL_IEC_61850: u8 = 3;
const PROTOCOL_UDP: u8 = 17;

const ACTIVATION_DELAY: u16 = 1;
const KEY_DELIVERY_ASSURANCE: u16 = 2;

const KEK_CIPHER: u16 = 2;
const KEK_BITS: u16 = 3;
const KEK_LIFETIME: u16 = 4;
const SIGNATURE_HASH: u16 = 5;
const SIGNATURE_ALGORITHM: u16 = 6;
const SIGNATURE_BITS: u16 = 7;
const ACKNOWLEDGEMENT: u16 = 9;
const KEK_AES: u16 = 3;
const SIGNATURE_SHA_256: u16 = 3;
const ACKNOWLEDGE_WITH_SHA_256: u16 = 1;

const TEK_PACKET: u8 = 1;
const KEK_PACKET: u8 = 2;
const CIPHER_KEY: u16 = 1;
const INTEGRITY_KEY: u16 = 2;
const SIGNATURE_KEY: u16 = 2;

/// What follows an AES key in a key packet. Frames carry a whole IV, so nothing uses it.
const SALT_LEN: usize = 4;

/// How a group's messages are protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// HMAC-SHA256, cut to 128 bits.
    HmacSha256_128,
    /// HMAC-SHA256.
    HmacSha256,
    /// AES-GMAC with a 128-bit key.
    AesGmac128,
    /// AES-GMAC with a 256-bit key.
    AesGmac256,
    /// AES-GCM with a 128-bit key.
    AesGcm128,
    /// AES-GCM with a 256-bit key.
    AesGcm256,
}

impl Algorithm {
    /// The octets in its key.
    pub fn key_len(self) -> usize {
        if matches!(self, Self::AesGmac128 | Self::AesGcm128) { 16 } else { 32 }
    }

    /// The octets of key and salt in a key packet.
    pub(crate) fn material_len(self) -> usize {
        let has_salt = !matches!(self, Self::HmacSha256_128 | Self::HmacSha256);
        self.key_len() + if has_salt { SALT_LEN } else { 0 }
    }

    /// Its codes for authentication and for encryption. 1 stands for none.
    fn codes(self) -> [u16; 2] {
        match self {
            Self::HmacSha256_128 => [2, 1],
            Self::HmacSha256 => [3, 1],
            Self::AesGmac128 => [4, 1],
            Self::AesGmac256 => [5, 1],
            Self::AesGcm128 => [1, 4],
            Self::AesGcm256 => [1, 5],
        }
    }

    fn key_attribute(self) -> u16 {
        if matches!(self, Self::AesGcm128 | Self::AesGcm256) { CIPHER_KEY } else { INTEGRITY_KEY }
    }
}

/// A key for a group's messages, which GDOI calls a TEK.
#[derive(Clone)]
pub struct TrafficKey {
    /// Its SPI, which is the KeyID in frames.
    pub id: u32,
    /// When it comes into use, by its holder's clock.
    pub from: Instant,
    /// When it expires.
    pub until: Instant,
    pub(crate) algorithm: Algorithm,
    /// The key and any salt. It is empty until a member has read the KD payload.
    pub(crate) material: Secret,
}

impl TrafficKey {
    /// The key's octets.
    pub fn expose(&self) -> &[u8] {
        &self.material[..self.algorithm.key_len().min(self.material.len())]
    }
}

/// The key that protects a group's pushes, which GDOI calls the KEK.
#[derive(Clone)]
pub(crate) struct PushKey {
    pub(crate) spi: Cookies,
    pub(crate) iv: Block,
    pub(crate) key: Secret,
}

/// What a server tells a member of its pushes.
pub(crate) struct PushTerms<'a> {
    pub(crate) key: &'a PushKey,
    pub(crate) until: Instant,
    pub(crate) source: SocketAddr,
    pub(crate) destination: SocketAddr,
    pub(crate) signer: &'a Credentials,
}

/// The seconds from `now` until `time`. They are rounded up, so that no member acts before the server.
fn seconds_until(now: Instant, time: Instant) -> [u8; 4] {
    let seconds = now.until(time).0.div_ceil(Nanos::seconds(1).0);
    u32::try_from(seconds).unwrap_or(u32::MAX).to_be_bytes()
}

/// The body of the SA payload for these keys.
pub(crate) fn encode_policy(
    stream: &Stream,
    keys: &[TrafficKey],
    pushes: Option<&PushTerms<'_>>,
    now: Instant,
) -> Vec<u8> {
    let mut inner = Chain::default();
    if let Some(pushes) = pushes {
        inner = inner.and(payload::SA_KEK, &encode_sa_kek(pushes, now));
    }
    for key in keys {
        let mut body = vec![PROTOCOL_IEC_61850];
        stream.encode(&mut body);
        body.extend(key.id.to_be_bytes());
        body.extend(key.algorithm.codes().into_iter().flat_map(u16::to_be_bytes));
        body.extend(seconds_until(now, key.until));
        long_attribute(&mut body, ACTIVATION_DELAY, &seconds_until(now, key.from));
        // A server that does not report how many members have a key says 100 %.
        short_attribute(&mut body, KEY_DELIVERY_ASSURANCE, 100);
        inner = inner.and(payload::SA_TEK, &body);
    }
    const SITUATION: [u8; 4] = [0; 4];
    [&DOI.to_be_bytes(), &SITUATION, &[0, inner.first, 0, 0], &inner.octets[..]].concat()
}

fn encode_sa_kek(pushes: &PushTerms<'_>, now: Instant) -> Vec<u8> {
    let mut body = vec![PROTOCOL_UDP];
    for address in [pushes.source, pushes.destination] {
        let (kind, octets) = address_identity(address.ip());
        body.push(kind);
        body.extend(address.port().to_be_bytes());
        body.push(octets.len() as u8);
        body.extend(octets);
    }
    body.extend(pushes.key.spi.octets());
    body.extend([0; 4]);
    short_attribute(&mut body, KEK_CIPHER, KEK_AES);
    short_attribute(&mut body, KEK_BITS, 8 * pushes.key.key.len() as u16);
    long_attribute(&mut body, KEK_LIFETIME, &seconds_until(now, pushes.until));
    short_attribute(&mut body, SIGNATURE_HASH, SIGNATURE_SHA_256);
    let algorithm = if pushes.signer.signing == Signing::Rsa { 1 } else { 4 };
    short_attribute(&mut body, SIGNATURE_ALGORITHM, algorithm);
    short_attribute(&mut body, SIGNATURE_BITS, pushes.signer.key_bits() as u16);
    short_attribute(&mut body, ACKNOWLEDGEMENT, ACKNOWLEDGE_WITH_SHA_256);
    body
}

/// The body of the KD payload. With a push key goes the public key that verifies pushes.
pub(crate) fn encode_download(keys: &[TrafficKey], pushes: Option<&PushTerms<'_>>) -> Secret {
    let count = keys.len() + usize::from(pushes.is_some());
    let mut body = Zeroizing::new(Vec::with_capacity(2048));
    body.extend([&(count as u16).to_be_bytes()[..], &[0, 0]].concat());
    let mut packet = |kind: u8, spi: &[u8], attributes: &[(u16, &[u8])]| {
        let start = body.len();
        body.extend([kind, 0, 0, 0, spi.len() as u8]);
        body.extend(spi);
        attributes.iter().for_each(|(kind, value)| long_attribute(&mut body, *kind, value));
        let size = (body.len() - start) as u16;
        body[start + 2..start + 4].copy_from_slice(&size.to_be_bytes());
    };
    if let Some(PushTerms { key, signer, .. }) = pushes {
        let iv_and_key = Zeroizing::new([&key.iv, &key.key[..]].concat());
        let attributes = [(CIPHER_KEY, &iv_and_key[..]), (SIGNATURE_KEY, &signer.public_key[..])];
        packet(KEK_PACKET, &key.spi.octets(), &attributes);
    }
    for key in keys {
        packet(
            TEK_PACKET,
            &key.id.to_be_bytes(),
            &[(key.algorithm.key_attribute(), &key.material)],
        );
    }
    body
}

/// What a member reads in an SA payload.
#[derive(Clone)]
pub(crate) struct Policy {
    /// Without their octets, in the order of their use.
    keys: Vec<TrafficKey>,
    /// The SPI of the push key, and whether pushes are to be acknowledged.
    pushes: Option<(Cookies, bool)>,
}

/// What a member has once the KD payload has completed a policy.
pub(crate) struct Download {
    pub(crate) keys: Vec<TrafficKey>,
    pub(crate) pushes: Option<PushOffer>,
}

/// What a member needs to take pushes.
pub(crate) struct PushOffer {
    pub(crate) key: PushKey,
    /// The server's public key, in DER.
    pub(crate) signer: Vec<u8>,
    pub(crate) is_acknowledged: bool,
}

impl Policy {
    /// Reads the policy for `stream`, which arrived at `now`. It must name `algorithm`.
    pub(crate) fn decode(
        sa: &[u8],
        stream: &Stream,
        algorithm: Algorithm,
        now: Instant,
    ) -> Result<Self> {
        let mut reader = Reader(sa);
        let _doi_and_situation = reader.take(8)?;
        let [_, first, _, _] = reader.array()?;
        let inner = Payloads::decode(first, reader.0)?;
        let mut keys = Vec::new();
        for body in inner.all(payload::SA_TEK) {
            let mut reader = Reader(body);
            if reader.u8()? != PROTOCOL_IEC_61850 || Stream::read(&mut reader)? != *stream {
                continue;
            }
            let id = reader.u32()?;
            if [reader.u16()?, reader.u16()?] != algorithm.codes() {
                return Err(Error::NoAgreement("the key server's group has another algorithm"));
            }
            let after = |seconds: u32| now + Nanos::seconds(seconds.into());
            let until = Some(reader.u32()?).filter(|&left| left > 0).map_or(Instant::NEVER, after);
            let from = after(Attributes::decode(reader.0)?.number(ACTIVATION_DELAY).unwrap_or(0));
            keys.push(TrafficKey { id, from, until, algorithm, material: Secret::default() });
        }
        if keys.is_empty() {
            return Err(Error::NoAgreement("the key server's policy has no key for this stream"));
        }
        keys.sort_by_key(|key| key.from);
        let pushes = inner.all(payload::SA_KEK).next().map(decode_sa_kek).transpose()?;
        Ok(Self { keys, pushes })
    }

    /// Reads the body of the KD payload.
    pub(crate) fn complete(&self, download: &[u8]) -> Result<Download> {
        let mut reader = Reader(download);
        let count = reader.u16()?;
        let _reserved = reader.u16()?;
        let mut packets = Vec::new();
        for _ in 0..count {
            let [kind, _reserved] = reader.array()?;
            let size = usize::from(reader.u16()?).saturating_sub(4);
            let mut packet = Reader(reader.take(size)?);
            packets.push((kind, packet.counted()?, Attributes::decode(packet.0)?));
        }
        let find = |wanted: u8, wanted_spi: &[u8], attribute: u16| {
            let packet =
                packets.iter().find(|(kind, spi, _)| *kind == wanted && *spi == wanted_spi);
            packet
                .and_then(|(.., attributes)| attributes.octets(attribute))
                .ok_or(Error::Malformed("a key that the policy names is missing"))
        };
        let mut keys = self.keys.clone();
        for key in &mut keys {
            let material = find(TEK_PACKET, &key.id.to_be_bytes(), key.algorithm.key_attribute())?;
            if material.len() != key.algorithm.material_len() {
                return Err(Error::Malformed("a key has the wrong length"));
            }
            key.material = Zeroizing::new(material.into());
        }
        let offer = |(spi, is_acknowledged): (Cookies, bool)| {
            let mut iv_and_key = Reader(find(KEK_PACKET, &spi.octets(), CIPHER_KEY)?);
            let iv = iv_and_key.array::<BLOCK_LEN>()?;
            let key = PushKey { spi, iv, key: Zeroizing::new(iv_and_key.0.into()) };
            let signer = find(KEK_PACKET, &spi.octets(), SIGNATURE_KEY)?.into();
            Ok::<_, Error>(PushOffer { key, signer, is_acknowledged })
        };
        Ok(Download { keys, pushes: self.pushes.map(offer).transpose()? })
    }
}

fn decode_sa_kek(body: &[u8]) -> Result<(Cookies, bool)> {
    let mut reader = Reader(body);
    let _protocol = reader.u8()?;
    for _source_and_destination in 0..2 {
        let _kind_and_port = reader.take(3)?;
        reader.counted()?;
    }
    let spi = Cookies::read(&mut reader)?;
    let _reserved = reader.u32()?;
    let attributes = Attributes::decode(reader.0)?;
    let has = |kind: u16, value: u16| attributes.number(kind) == Some(value.into());
    if !has(KEK_CIPHER, KEK_AES) || !has(SIGNATURE_HASH, SIGNATURE_SHA_256) {
        return Err(Error::NoAgreement("the key server's pushes are not under AES and SHA-256"));
    }
    Ok((spi, has(ACKNOWLEDGEMENT, ACKNOWLEDGE_WITH_SHA_256)))
}
