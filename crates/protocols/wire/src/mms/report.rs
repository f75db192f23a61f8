//! An IEC 61850 report, as the values of an MMS InformationReport.

use std::time::Duration;

use super::response::Results;
use super::{Access, Name};
use crate::ber::Writer;
use crate::data::{BIT_STRING, Data, UNSIGNED, VISIBLE_STRING, Value};
use crate::{Error, Result};

/// What every report is "about".
pub const RPT: Access<'_> = Access::List(Name { domain: "", item: "RPT" });

/// The bits of OptFlds, the first in the top place.
#[expect(missing_docs, reason = "the standard's names")]
pub mod option {
    pub const SEQUENCE_NUMBER: u16 = 0x4000;
    pub const TIME_STAMP: u16 = 0x2000;
    pub const REASON: u16 = 0x1000;
    pub const DATA_SET: u16 = 0x0800;
    pub const DATA_REFERENCE: u16 = 0x0400;
    pub const BUFFER_OVERFLOW: u16 = 0x0200;
    pub const ENTRY_ID: u16 = 0x0100;
    pub const CONF_REV: u16 = 0x0080;
    pub const SEGMENTATION: u16 = 0x0040;
}

/// The bits of TrgOps, and of a reason for inclusion.
#[expect(missing_docs, reason = "the standard's names")]
pub mod trigger {
    pub const DATA_CHANGE: u8 = 0x40;
    pub const INTEGRITY: u8 = 0x08;
    pub const INTERROGATION: u8 = 0x04;
}

/// OptFlds as a value.
pub fn options_value(options: u16) -> Value {
    Value::BitString { unused: 6, octets: options.to_be_bytes().into() }
}

/// TrgOps as a value.
pub fn triggers_value(triggers: u8) -> Value {
    Value::BitString { unused: 2, octets: vec![triggers] }
}

/// The first sixteen bits of a bit string.
pub fn leading_bits(octets: &[u8]) -> u16 {
    u16::from_be_bytes([0, 1].map(|index| octets.get(index).copied().unwrap_or(0)))
}

/// One member of the data set in a report being sent.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// Its reference.
    pub name: Name<'a>,
    /// Its value.
    pub value: &'a Value,
    /// Why it is included; 0 leaves it out.
    pub reason: u8,
}

/// An unbuffered report to send.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    /// RptID.
    pub id: &'a [u8],
    /// Which optional fields to send.
    pub options: u16,
    /// SqNum.
    pub sequence: u8,
    /// The time since 1970.
    pub time: Duration,
    /// The data set's reference.
    pub data_set: &'a [u8],
    /// ConfRev.
    pub conf_rev: u32,
    /// The whole data set.
    pub members: &'a [Member<'a>],
}

impl Outgoing<'_> {
    /// Appends a whole PDU.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.nested(super::tags::UNCONFIRMED, |out| {
            out.nested(0xa0, |out| {
                RPT.encode(out);
                out.nested(0xa0, |out| {
                    // These three are for buffered or segmented reports.
                    let absent = option::BUFFER_OVERFLOW | option::ENTRY_ID | option::SEGMENTATION;
                    self.encode_heading(out, self.options & !absent);
                    self.encode_members(out);
                });
            });
        });
    }

    fn encode_heading(&self, out: &mut Vec<u8>, options: u16) {
        const DAY: u64 = 86_400;
        const DAYS_FROM_1970_TO_1984: u64 = 5113;
        out.element(VISIBLE_STRING, self.id);
        let [high, low] = options.to_be_bytes();
        out.element(BIT_STRING, &[6, high, low]);
        if options & option::SEQUENCE_NUMBER != 0 {
            out.integer(UNSIGNED, self.sequence);
        }
        if options & option::TIME_STAMP != 0 {
            let millis_of_day =
                (self.time.as_secs() % DAY) as u32 * 1000 + self.time.subsec_millis();
            let days = (self.time.as_secs() / DAY).saturating_sub(DAYS_FROM_1970_TO_1984) as u16;
            Value::BinaryTime { millis_of_day, days_since_1984: Some(days) }.encode(out);
        }
        if options & option::DATA_SET != 0 {
            out.element(VISIBLE_STRING, self.data_set);
        }
        if options & option::CONF_REV != 0 {
            out.integer(UNSIGNED, self.conf_rev);
        }
    }

    fn encode_members(&self, out: &mut Vec<u8>) {
        out.nested(BIT_STRING, |out| {
            out.push((self.members.len().wrapping_neg() % 8) as u8);
            out.extend(self.members.chunks(8).map(|eight| {
                (0..)
                    .zip(eight)
                    .fold(0, |octet, (place, bit)| octet | u8::from(bit.reason != 0) << (7 - place))
            }));
        });
        let included = || self.members.iter().filter(|member| member.reason != 0);
        for Member { name, .. } in included().filter(|_| self.options & option::DATA_REFERENCE != 0)
        {
            out.nested(VISIBLE_STRING, |out| {
                out.extend([name.domain, "/", name.item].into_iter().flat_map(str::bytes))
            });
        }
        included().for_each(|member| member.value.encode(out));
        for member in included().filter(|_| self.options & option::REASON != 0) {
            out.element(BIT_STRING, &[2, member.reason]);
        }
    }
}

/// A received report, buffered or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Report<'a> {
    /// RptID.
    pub id: &'a [u8],
    /// SqNum, if it was sent.
    pub sequence: Option<u64>,
    /// How many members are included.
    pub included: usize,
    /// Their values, and then their reasons if those were sent.
    pub values: Results<'a>,
    /// The first member's reason, if reasons were sent.
    pub reason: Option<u8>,
    /// Whether it is a segment that others follow.
    pub has_more: bool,
}

impl<'a> Report<'a> {
    /// Decodes every value of a [`Pdu::Report`](super::Pdu) that is about [`RPT`].
    pub fn decode(mut results: Results<'a>) -> Result<Self> {
        const INVALID: Error = Error::Invalid("report");
        let mut next = || results.next().ok_or(Error::Truncated)??.map_err(|_| INVALID);
        let (Data::VisibleString(id), Data::BitString { octets, .. }) = (next()?, next()?) else {
            return Err(INVALID);
        };
        let options = leading_bits(octets);
        let sequence = match (options & option::SEQUENCE_NUMBER != 0).then(&mut next).transpose()? {
            Some(Data::Unsigned(number)) => Some(number),
            Some(_) => return Err(INVALID),
            None => None,
        };
        let single = option::TIME_STAMP
            | option::DATA_SET
            | option::BUFFER_OVERFLOW
            | option::ENTRY_ID
            | option::CONF_REV;
        for _ in 0..(options & (single | option::SEGMENTATION)).count_ones() {
            next()?;
        }
        let has_more = options & option::SEGMENTATION != 0 && next()? == Data::Boolean(true);
        let Data::BitString { octets: inclusion, .. } = next()? else { return Err(INVALID) };
        let included = inclusion.iter().map(|octet| octet.count_ones() as usize).sum();
        for _ in (0..included).filter(|_| options & option::DATA_REFERENCE != 0) {
            next()?;
        }
        let values = results;
        for _ in 0..included {
            if let Ok(Data::Array(items) | Data::Structure(items)) =
                results.next().ok_or(Error::Truncated)??
            {
                items.decode_all()?;
            }
        }
        let mut reason = None;
        for _ in (0..included).filter(|_| options & option::REASON != 0) {
            let Some(Ok(Ok(Data::BitString { octets, .. }))) = results.next() else {
                return Err(INVALID);
            };
            reason = reason.or(octets.first().copied());
        }
        Ok(Self { id, sequence, included, values, reason, has_more })
    }
}
