//! An event's PDU, encoded once. From one event to the next but one, only its time and stNum differ.

use std::ops::Range;

use triptime_wire::ber::Reader;
use triptime_wire::goose::{Counter, ST_NUM, T};
use triptime_wire::time::UtcTime;

use crate::keys::packet_buffer;

pub(super) struct Template {
    pdu: Vec<u8>,
    /// Where the time's octets begin, and where stNum's lie. Empty until it is first made.
    t: usize,
    st_num: Range<usize>,
}

impl Template {
    pub(super) fn new() -> Self {
        Self { pdu: packet_buffer(), t: 0, st_num: 0..0 }
    }

    /// Whether stNum has as many octets here as its shortest form needs.
    pub(super) fn fits(&self, st_num: Counter) -> bool {
        self.st_num.len() == (40 - st_num.0.leading_zeros() as usize) / 8
    }

    pub(super) fn make(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        self.pdu.clear();
        encode(&mut self.pdu);
        let mut members =
            Reader::new(Reader::new(&self.pdu).any().map_or(&[], |(_, content)| content));
        while let Ok((tag, content)) = members.any() {
            let end = self.pdu.len() - members.rest().len();
            match tag {
                T => self.t = end - content.len(),
                ST_NUM => self.st_num = end - content.len()..end,
                _ => {}
            }
        }
    }

    /// Appends the PDU for a stNum that [fits](Self::fits).
    pub(super) fn append(&self, out: &mut Vec<u8>, t: UtcTime, st_num: Counter) {
        let start = out.len();
        out.extend_from_slice(&self.pdu);
        out[start + self.t..][..8].copy_from_slice(&t.octets());
        let digits = out[start..][self.st_num.clone()].iter_mut().rev();
        digits.zip(u64::from(st_num.0).to_le_bytes()).for_each(|(place, digit)| *place = digit);
    }
}
