//! The size fields of HSR's tag and PRP's trailer (IEC 62439-3), which must follow a frame's length.
//! A node takes a PRP frame whose size is wrong for one without a trailer, and so passes on both copies.

use triptime_framing::ethernet::tag_len;

const ADDRESSES: usize = 12;
const HSR_ETHERTYPE: [u8; 2] = [0x89, 0x2f];
const PRP_SUFFIX: [u8; 2] = [0x88, 0xfb];
/// A sequence number, the LAN with the size, and the suffix.
const PRP_TRAILER: usize = 6;
const SIZE_BITS: u16 = 0x0fff;

/// Adjusts the fields of a frame that has grown by `change` octets, and ends with `trailer_len`
/// octets that are not part of its PDU or its extension.
pub(super) fn resize(frame: &mut [u8], trailer_len: usize, change: isize) {
    let mut at = ADDRESSES;
    while let Some(length) = tag_len(&frame[at..]) {
        if frame[at..].starts_with(&HSR_ETHERTYPE) {
            add_to_size(&mut frame[at + 2..], change);
        }
        at += length;
    }
    if trailer_len >= PRP_TRAILER && frame.ends_with(&PRP_SUFFIX) {
        let size_at = frame.len() - 4;
        add_to_size(&mut frame[size_at..], change);
    }
}

/// The size is the low 12 bits of the word that `field` begins with.
fn add_to_size(field: &mut [u8], change: isize) {
    let word = u16::from_be_bytes([field[0], field[1]]);
    let size = word.wrapping_add_signed(change as i16) & SIZE_BITS;
    field[..2].copy_from_slice(&(word & !SIZE_BITS | size).to_be_bytes());
}
