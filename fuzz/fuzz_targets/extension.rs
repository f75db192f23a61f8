//! The IEC 62351-6 extension, in a frame from its Ethertype on.
#![no_main]

use crc::{CRC_16_IBM_SDLC, Crc};
use triptime_wire::envelope::Envelope;
use triptime_wire::extension::{self, Extension};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

fn check(input: &[u8]) {
    // Mended, or the fuzzer would spend its time on the CRC.
    let mut body = input.to_vec();
    let Some((covered, [high, low, ..])) = body.split_at_mut_checked(8) else { return };
    [*high, *low] = Crc::<u16>::new(&CRC_16_IBM_SDLC).checksum(covered).to_be_bytes();

    let Some((pdu_end, found)) = decode(&body) else { return };
    assert!(found.covered.starts_with(&body[..pdu_end]), "the tag must cover the PDU");
    let mut again = body[..pdu_end].to_vec();
    extension::unannounce(&mut again);
    extension::append(&mut again, 0, &found.layout, found.tag.len()).1.copy_from_slice(found.tag);
    // Reserved1 has twelve bits for the size.
    if again.len() - pdu_end < 1 << 12 {
        assert_eq!(
            decode(&again).map(|(_, extension)| (extension.layout, extension.tag)),
            Some((found.layout, found.tag))
        );
    }
}

fn decode(body: &[u8]) -> Option<(usize, Extension<'_>)> {
    let envelope = Envelope::decode(body).ok()?;
    Some((envelope.pdu_end(), Extension::decode(&envelope).ok()??))
}
