//! The layout of a secured frame (IEEE 802.1AE, clause 9).
//!
//! ```text
//! addresses | VLAN tag, if in the clear | security tag | data | integrity check value
//! ```

use triptime_crypto::packet::Combined;
use triptime_measure::Refusal;

pub(crate) const ADDRESSES: usize = 12;
pub(crate) const VLAN_TAG: usize = 4;
/// With its Ethertype and the channel's identifier, which is always sent.
pub(crate) const SECURITY_TAG: usize = 16;
pub(crate) const CHECK_VALUE: usize = Combined::TAG;
pub(crate) const OVERHEAD: usize = SECURITY_TAG + CHECK_VALUE;

const ETHERTYPE: [u8; 2] = [0x88, 0xe5];
const HAS_CHANNEL_ID: u8 = 0x20;
/// The bits for "encrypted" and for "changed text".
const ENCRYPTED: u8 = 0x0c;
const ASSOCIATION_NUMBER: u8 = 0x03;
/// Data shorter than this has its length in the tag, since Ethernet may pad its frame.
const SHORT_DATA: usize = 48;

/// A secure channel's identifier (SCI): a MAC address and a port number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChannelId(pub [u8; 8]);

/// The SecTAG.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SecurityTag {
    pub(crate) is_encrypted: bool,
    /// From 0 to 3.
    pub(crate) association_number: u8,
    /// The low half, with extended numbers.
    pub(crate) packet_number: u32,
    pub(crate) channel: ChannelId,
    /// The octets between it and the check value.
    pub(crate) data_len: usize,
}

impl SecurityTag {
    pub(crate) fn encode(&self) -> [u8; SECURITY_TAG] {
        let mut tag = [0; SECURITY_TAG];
        tag[..2].copy_from_slice(&ETHERTYPE);
        tag[2] = HAS_CHANNEL_ID
            | if self.is_encrypted { ENCRYPTED } else { 0 }
            | self.association_number;
        tag[3] = if self.data_len < SHORT_DATA { self.data_len as u8 } else { 0 };
        tag[4..8].copy_from_slice(&self.packet_number.to_be_bytes());
        tag[8..].copy_from_slice(&self.channel.0);
        tag
    }

    /// Reads the tag that `octets` begin with. They run to the frame's end.
    pub(crate) fn decode(octets: &[u8]) -> Result<Self, Refusal> {
        if !octets.starts_with(&ETHERTYPE) {
            return Err(Refusal::Unsigned);
        }
        let (tag, rest) = octets.split_first_chunk::<SECURITY_TAG>().ok_or(Refusal::Malformed)?;
        let [_, _, control, short_length, a, b, c, d, channel @ ..] = *tag;
        let is_encrypted = match control & !ASSOCIATION_NUMBER {
            HAS_CHANNEL_ID => false,
            flags if flags == HAS_CHANNEL_ID | ENCRYPTED => true,
            _ => return Err(Refusal::Malformed),
        };
        let room = rest.len().checked_sub(CHECK_VALUE).ok_or(Refusal::Malformed)?;
        let data_len = match usize::from(short_length) {
            0 if room >= SHORT_DATA => room,
            length @ 1..SHORT_DATA if length <= room => length,
            _ => return Err(Refusal::Malformed),
        };
        Ok(Self {
            is_encrypted,
            association_number: control & ASSOCIATION_NUMBER,
            packet_number: u32::from_be_bytes([a, b, c, d]),
            channel: ChannelId(channel),
            data_len,
        })
    }
}

/// Runs `work` on a frame without its VLAN tag, if that is to stay in the clear, and then puts the tag back.
pub(crate) fn past_clear_tag<T>(
    frame: &mut Vec<u8>,
    vlan_in_clear: bool,
    work: impl FnOnce(&mut Vec<u8>) -> T,
) -> T {
    let tag = frame.get(ADDRESSES..).and_then(<[_]>::first_chunk::<VLAN_TAG>).copied();
    let Some(tag) = tag.filter(|tag| vlan_in_clear && tag.starts_with(&[0x81, 0x00])) else {
        return work(frame);
    };
    frame.drain(ADDRESSES..ADDRESSES + VLAN_TAG);
    let result = work(frame);
    frame.splice(ADDRESSES..ADDRESSES, tag);
    result
}

/// The association number of a secured frame.
pub(crate) fn association_number(frame: &[u8], vlan_in_clear: bool) -> Result<u8, Refusal> {
    let body = frame.get(ADDRESSES..).ok_or(Refusal::Malformed)?;
    let past_tag =
        body.get(VLAN_TAG..).filter(|_| vlan_in_clear && body.starts_with(&[0x81, 0x00]));
    Ok(SecurityTag::decode(past_tag.unwrap_or(body))?.association_number)
}
