//! A data frame with one PMU's phasors, as 16-bit integers. No I/O.

use crc::{CRC_16_IBM_3740, Crc};

/// A data frame of version 2.
const SYNC: [u8; 2] = [0xaa, 0x02];
/// The standard's CRC-CCITT.
static CHK: Crc<u16> = Crc::<u16>::new(&CRC_16_IBM_3740);

/// What tells one frame from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) idcode: u16,
    pub(crate) soc: u32,
    pub(crate) fracsec: u32,
}

/// The header takes 14 octets, and STAT, FREQ, DFREQ and CHK two each.
pub(crate) fn len(phasors: usize) -> usize {
    22 + 4 * phasors
}

pub(crate) fn encode(out: &mut Vec<u8>, header: Header, phasors: usize) {
    let (start, len) = (out.len(), len(phasors));
    out.extend(SYNC);
    out.extend((len as u16).to_be_bytes());
    out.extend(header.idcode.to_be_bytes());
    out.extend(header.soc.to_be_bytes());
    out.extend(header.fracsec.to_be_bytes());
    out.resize(start + len - 2, 0);
    out.extend(CHK.checksum(&out[start..]).to_be_bytes());
}

pub(crate) fn decode(frame: &[u8]) -> Option<Header> {
    let (covered, chk) = frame.split_last_chunk()?;
    let (size, rest) = covered.strip_prefix(&SYNC)?.split_first_chunk()?;
    let (idcode, rest) = rest.split_first_chunk()?;
    let (soc, rest) = rest.split_first_chunk()?;
    let is_whole = usize::from(u16::from_be_bytes(*size)) == frame.len()
        && u16::from_be_bytes(*chk) == CHK.checksum(covered);
    is_whole.then_some(Header {
        idcode: u16::from_be_bytes(*idcode),
        soc: u32::from_be_bytes(*soc),
        fracsec: u32::from_be_bytes(*rest.first_chunk()?),
    })
}
