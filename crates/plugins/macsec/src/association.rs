//! A secure association: one key, in one direction.

use triptime_crypto::packet::Aead;
use triptime_measure::Refusal;
use zeroize::Zeroizing;

use crate::frame::{ADDRESSES, CHECK_VALUE, ChannelId, SECURITY_TAG, SecurityTag, past_clear_tag};
use crate::settings::Settings;

const HEADER: usize = ADDRESSES + SECURITY_TAG;

/// What a key server would hand to both ends.
pub struct AssociationKey {
    /// From 0 to 3.
    pub number: u8,
    /// The secure association key (SAK).
    pub key: Zeroizing<Vec<u8>>,
    /// Only extended packet numbers use it.
    pub salt: [u8; 12],
}

/// Why a frame could not be protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProtectError {
    /// Another frame would repeat a nonce.
    #[error(
        "MACsec has used up its packet numbers; choose a cipher suite with -xpn, or add `rekey_every`"
    )]
    NumbersUsedUp,
    /// The frame has no data after its addresses.
    #[error("the frame has no Ethertype")]
    TooShort,
    /// The key's length does not fit the cipher suite, or the library has failed.
    #[error("the cipher refused the key or the frame")]
    Cipher,
}

/// The sending or the receiving side of a secure association.
pub struct Association {
    settings: Settings,
    cipher: Aead,
    number: u8,
    salt: [u8; 12],
    channel: ChannelId,
    /// With extended packet numbers, it stands for the channel in the nonce.
    short_channel: u32,
    /// The number to send next, or the one after the highest that has been accepted.
    next_packet_number: u64,
}

impl Association {
    /// An association on a channel that has these two identifiers. Its first frame has the number 1.
    pub fn new(
        settings: Settings,
        key: &AssociationKey,
        channel: ChannelId,
        short_channel: u32,
    ) -> Result<Self, ProtectError> {
        let cipher =
            Aead::new(settings.suite.cipher(), &key.key).map_err(|_| ProtectError::Cipher)?;
        Ok(Self {
            settings,
            cipher,
            number: key.number,
            salt: key.salt,
            channel,
            short_channel,
            next_packet_number: 1,
        })
    }

    /// Makes this the number of its next frame.
    #[must_use]
    pub fn continuing_at(self, next_packet_number: u64) -> Self {
        Self { next_packet_number, ..self }
    }

    /// Turns a plain frame into a secured one.
    pub fn protect(&mut self, frame: &mut Vec<u8>) -> Result<(), ProtectError> {
        let last =
            if self.settings.suite.has_extended_numbers { u64::MAX - 1 } else { u32::MAX.into() };
        let packet_number = self.next_packet_number;
        if packet_number > last {
            return Err(ProtectError::NumbersUsedUp);
        }
        self.next_packet_number += 1;
        past_clear_tag(frame, self.settings.vlan_in_clear, |frame| {
            let data_len = frame
                .len()
                .checked_sub(ADDRESSES)
                .filter(|&length| length > 0)
                .ok_or(ProtectError::TooShort)?;
            let tag = SecurityTag {
                is_encrypted: self.settings.encrypts,
                association_number: self.number,
                packet_number: packet_number as u32,
                channel: self.channel,
                data_len,
            };
            frame.splice(ADDRESSES..ADDRESSES, tag.encode());
            let mut check_value = [0; CHECK_VALUE];
            let (associated, secret) =
                frame.split_at_mut(if tag.is_encrypted { HEADER } else { HEADER + data_len });
            self.cipher
                .seal(self.nonce(packet_number), associated, secret, &mut check_value)
                .map_err(|_| ProtectError::Cipher)?;
            frame.extend(check_value);
            Ok(())
        })
    }

    /// Turns a secured frame into the plain one. After a refusal, the frame's octets mean nothing.
    pub fn verify(&mut self, frame: &mut Vec<u8>) -> Result<(), Refusal> {
        past_clear_tag(frame, self.settings.vlan_in_clear, |frame| {
            let tag = SecurityTag::decode(frame.get(ADDRESSES..).ok_or(Refusal::Malformed)?)?;
            if (tag.channel, tag.association_number) != (self.channel, self.number) {
                return Err(Refusal::UnknownKey);
            }
            let lowest = self.next_packet_number.saturating_sub(self.settings.replay_window).max(1);
            let packet_number = self.whole_number(tag.packet_number, lowest);
            if packet_number < lowest {
                return Err(Refusal::Stale);
            }
            let data_end = HEADER + tag.data_len;
            frame.truncate(data_end + CHECK_VALUE);
            let (associated, secret_and_check) =
                frame.split_at_mut(if tag.is_encrypted { HEADER } else { data_end });
            if !self.cipher.open(self.nonce(packet_number), associated, secret_and_check) {
                return Err(Refusal::BadTag);
            }
            self.next_packet_number = self.next_packet_number.max(packet_number.saturating_add(1));
            frame.truncate(data_end);
            frame.drain(ADDRESSES..HEADER);
            Ok(())
        })
    }

    /// With extended numbers, the high half is not sent. It is that of the lowest acceptable number,
    /// or one more if the low half has wrapped since (clause 10.6.2).
    fn whole_number(&self, low_half: u32, lowest: u64) -> u64 {
        const TOP_BIT: u32 = 1 << 31;
        if !self.settings.suite.has_extended_numbers {
            return low_half.into();
        }
        let has_wrapped = lowest as u32 & TOP_BIT != 0 && low_half & TOP_BIT == 0;
        ((lowest >> 32) + u64::from(has_wrapped)) << 32 | u64::from(low_half)
    }

    fn nonce(&self, packet_number: u64) -> [u8; 12] {
        let mut nonce = [0; 12];
        if self.settings.suite.has_extended_numbers {
            nonce[..4].copy_from_slice(&self.short_channel.to_be_bytes());
            nonce[4..].copy_from_slice(&packet_number.to_be_bytes());
            nonce.iter_mut().zip(self.salt).for_each(|(octet, salt)| *octet ^= salt);
        } else {
            nonce[..8].copy_from_slice(&self.channel.0);
            nonce[8..].copy_from_slice(&(packet_number as u32).to_be_bytes());
        }
        nonce
    }
}
