//! AH after an outer header: next header, length, two zeros, SPI, sequence number, ICV.

use triptime_crypto::packet::{Hash, Mac};
use triptime_measure::Refusal;
use triptime_plugin::Result;

use super::ip::HEADER as IP;
use super::sequence::Sequence;
use crate::association::Association;

const FIXED: usize = 12;

/// All of AH. Each ICV here keeps it a multiple of four octets.
pub(super) fn size(hash: Hash) -> usize {
    FIXED + hash.icv_len()
}

/// One direction.
pub(super) struct AhAssociation {
    spi: u32,
    mac: Mac,
    pub(super) sequence: Sequence,
}

impl AhAssociation {
    pub(super) fn new(hash: Hash, keys: &Association, esn: bool) -> Result<Self> {
        Ok(Self { spi: keys.spi, mac: Mac::new(hash, &keys.ah)?, sequence: Sequence::new(esn) })
    }

    pub(super) fn size(&self) -> usize {
        FIXED + self.mac.icv_len()
    }

    /// Fills in AH in a packet that is otherwise complete.
    pub(super) fn seal(&mut self, packet: &mut [u8], next_header: u8) -> Result<()> {
        let (number, size) = (self.sequence.next()?.to_be_bytes(), self.size());
        packet[IP..][..4].copy_from_slice(&[next_header, (size / 4 - 2) as u8, 0, 0]);
        packet[IP + 4..][..4].copy_from_slice(&self.spi.to_be_bytes());
        packet[IP + 8..][..4].copy_from_slice(&number[4..]);
        let full = self.mac.compute(&[
            &immutable(packet)[..IP + size],
            &packet[IP + size..],
            self.sequence.unsent(&number),
        ])?;
        packet[IP + FIXED..IP + size].copy_from_slice(&full[..size - FIXED]);
        Ok(())
    }

    /// Checks a whole packet, and returns its next header.
    pub(super) fn open(&mut self, packet: &[u8]) -> Result<u8, Refusal> {
        let (size, Some(&[next_header, words, _, _, _, _, _, _, a, b, c, d])) =
            (self.size(), packet.get(IP..IP + FIXED))
        else {
            return Err(Refusal::Malformed);
        };
        let payload = packet
            .get(IP + size..)
            .filter(|_| usize::from(words) == size / 4 - 2)
            .ok_or(Refusal::Malformed)?;
        let number = self.sequence.admit(u32::from_be_bytes([a, b, c, d])).ok_or(Refusal::Stale)?;
        if !self.mac.verify(
            &[
                &immutable(packet)[..IP + size],
                payload,
                self.sequence.unsent(&number.to_be_bytes()),
            ],
            &packet[IP + FIXED..IP + size],
        ) {
            return Err(Refusal::BadTag);
        }
        self.sequence.accept(number);
        Ok(next_header)
    }
}

/// The headers with zeros for the ICV, and for what a router may change: DSCP and ECN, the flags
/// and the offset, the TTL, and the checksum (RFC 4302, 3.3.3.1.1).
fn immutable(packet: &[u8]) -> [u8; IP + FIXED + 16] {
    let mut headers = [0; IP + FIXED + 16];
    headers[..IP + FIXED].copy_from_slice(&packet[..IP + FIXED]);
    [1, 6, 7, 8, 10, 11].into_iter().for_each(|at| headers[at] = 0);
    headers
}
