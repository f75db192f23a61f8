//! The SA payload of main mode, in which the two sides agree on their algorithms (RFC 2409, appendix A).

use triptime_time::Nanos;

use crate::credentials::Signing;
use crate::isakmp::{Attributes, Chain, DOI, Payloads, Reader, payload, short_attribute};
use crate::{DhGroup, Error, Result};

/// For how long an association is used, unless a member asks for less.
pub(crate) const LIFETIME: Nanos = Nanos::seconds(120);

const CIPHER: u16 = 1;
const HASH: u16 = 2;
const AUTHENTICATION: u16 = 3;
const GROUP: u16 = 4;
const LIFE_TYPE: u16 = 11;
const LIFE_DURATION: u16 = 12;
const KEY_BITS: u16 = 14;

const AES_CBC: u16 = 7;
const SHA_256: u16 = 4;
const SECONDS: u16 = 1;
const PROTOCOL_ISAKMP: u8 = 1;
const KEY_IKE: u8 = 1;

/// What is agreed. The cipher is always AES in CBC mode, and the hash SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Suite {
    pub(crate) cipher_key_len: usize,
    pub(crate) signing: Signing,
    pub(crate) dh_group: DhGroup,
}

fn method_of(signing: Signing) -> u16 {
    match signing {
        Signing::Rsa => 3,
        Signing::EcdsaP256 => 9,
    }
}

impl Suite {
    /// The body of an SA payload that proposes it and nothing else.
    pub(crate) fn propose(self) -> Vec<u8> {
        let mut transform = vec![1, KEY_IKE, 0, 0];
        for (kind, value) in [
            (CIPHER, AES_CBC),
            (KEY_BITS, 8 * self.cipher_key_len as u16),
            (HASH, SHA_256),
            (AUTHENTICATION, method_of(self.signing)),
            (GROUP, self.dh_group as u16),
            (LIFE_TYPE, SECONDS),
            (LIFE_DURATION, (LIFETIME.0 / Nanos::seconds(1).0) as u16),
        ] {
            short_attribute(&mut transform, kind, value);
        }
        sa_body(1, &transform)
    }

    /// The first suite in the body of an SA payload that is acceptable, and the body that accepts it.
    ///
    /// The domain of interpretation is not checked: strongSwan answers GDOI's with IPsec's.
    pub(crate) fn choose(
        sa: &[u8],
        is_acceptable: impl Fn(Self) -> bool,
    ) -> Result<(Self, Vec<u8>)> {
        let mut reader = Reader(sa);
        let _doi_and_situation = reader.take(8)?;
        for proposal in Payloads::decode(payload::PROPOSAL, reader.0)?.all(payload::PROPOSAL) {
            let mut reader = Reader(proposal);
            let [number, protocol, spi_len, _transform_count] = reader.array()?;
            reader.take(spi_len.into())?;
            let transforms = Payloads::decode(payload::TRANSFORM, reader.0)?;
            for transform in transforms.all(payload::TRANSFORM) {
                let suite = Self::read(transform)?.filter(|_| protocol == PROTOCOL_ISAKMP);
                if let Some(suite) = suite.filter(|&suite| is_acceptable(suite)) {
                    return Ok((suite, sa_body(number, transform)));
                }
            }
        }
        Err(Error::NoAgreement("the two sides have no suite of algorithms in common"))
    }

    /// Returns `None` for a transform with an algorithm that is not implemented.
    fn read(transform: &[u8]) -> Result<Option<Self>> {
        let mut reader = Reader(transform);
        let [_number, id, _, _] = reader.array()?;
        let attributes = Attributes::decode(reader.0)?;
        let has = |kind: u16, value: u16| attributes.number(kind) == Some(value.into());
        let suite = || {
            let mut signings = [Signing::Rsa, Signing::EcdsaP256].into_iter();
            Some(Self {
                cipher_key_len: [16, 32].into_iter().find(|&len| has(KEY_BITS, 8 * len as u16))?,
                signing: signings.find(|&signing| has(AUTHENTICATION, method_of(signing)))?,
                dh_group: DhGroup::ALL.into_iter().find(|&group| has(GROUP, group as u16))?,
            })
        };
        Ok(suite().filter(|_| id == KEY_IKE && has(CIPHER, AES_CBC) && has(HASH, SHA_256)))
    }
}

fn sa_body(proposal_number: u8, transform: &[u8]) -> Vec<u8> {
    const SITUATION: [u8; 4] = [0; 4];
    let transforms = Chain::of(payload::TRANSFORM, transform);
    let proposal = [&[proposal_number, PROTOCOL_ISAKMP, 0, 1], &transforms.octets[..]].concat();
    [&DOI.to_be_bytes(), &SITUATION, &Chain::of(payload::PROPOSAL, &proposal).octets[..]].concat()
}
