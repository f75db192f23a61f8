//! The GOOSE PDU of IEC 61850-8-1.

use crate::ber::{self, Reader, Writer};
use crate::data::{Items, OCTET_STRING};
use crate::time::UtcTime;
use crate::{Error, Result};

/// GOOSE's Ethertype.
pub const ETHERTYPE: u16 = 0x88b8;

const PDU: u8 = 0x61;
const GOCB_REF: u8 = 0x80;
const TIME_ALLOWED_TO_LIVE: u8 = 0x81;
const DAT_SET: u8 = 0x82;
const GO_ID: u8 = 0x83;
/// The tag of the time in a PDU.
pub const T: u8 = 0x84;
/// The tag of stNum.
pub const ST_NUM: u8 = 0x85;
const SQ_NUM: u8 = 0x86;
const SIMULATION: u8 = 0x87;
const CONF_REV: u8 = 0x88;
const NDS_COM: u8 = 0x89;
const NUM_DAT_SET_ENTRIES: u8 = 0x8a;
const ALL_DATA: u8 = 0xab;

/// stNum or sqNum. Both go from 2^32 - 1 to 1, never to 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter(pub u32);

impl Counter {
    /// The value that follows.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.checked_add(1).unwrap_or(1))
    }

    /// Whether `self` was counted after `other`, by the shorter way round. Nothing leads to 0.
    pub fn is_after(self, other: Self) -> bool {
        self.0 != 0 && self.0.wrapping_sub(other.0).cast_signed() > 0
    }
}

/// Every member of a PDU but the values. Strings are octets, as devices do not keep to ASCII.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields<'a> {
    /// The control block's reference.
    pub gocb_ref: &'a [u8],
    /// Milliseconds within which the next frame is promised.
    pub time_allowed_to_live: u32,
    /// The data set's reference.
    pub dat_set: &'a [u8],
    /// The stream's label.
    pub go_id: Option<&'a [u8]>,
    /// When the state last changed.
    pub t: UtcTime,
    /// Counts state changes.
    pub st_num: Counter,
    /// Counts retransmissions of this state.
    pub sq_num: Counter,
    /// The values come from a test set ("test" in Edition 1).
    pub simulation: bool,
    /// The configuration's revision.
    pub conf_rev: u32,
    /// The control block needs commissioning.
    pub nds_com: bool,
    /// How many values follow, as the publisher states it.
    pub num_dat_set_entries: u32,
}

impl Fields<'_> {
    /// Appends a PDU around the encoded values that `values` appends.
    pub fn encode(&self, out: &mut Vec<u8>, values: impl FnOnce(&mut Vec<u8>)) {
        out.nested(PDU, |out| {
            self.encode_members(out);
            out.nested(ALL_DATA, values);
        });
    }

    /// Appends a PDU of exactly `size` octets, whatever the counters' widths, by adding an octet
    /// string after `values`. `num_dat_set_entries` must count that string.
    ///
    /// # Panics
    /// If `size` is less than the PDU takes with an empty string.
    pub fn encode_padded(&self, out: &mut Vec<u8>, size: usize, values: impl FnOnce(&mut Vec<u8>)) {
        let end = out.len() + size;
        out.header_of_total(PDU, size);
        self.encode_members(out);
        out.header_of_total(ALL_DATA, end - out.len());
        values(out);
        out.header_of_total(OCTET_STRING, end - out.len());
        out.resize(end, 0);
    }

    fn encode_members(&self, out: &mut Vec<u8>) {
        out.element(GOCB_REF, self.gocb_ref);
        out.integer(TIME_ALLOWED_TO_LIVE, self.time_allowed_to_live);
        out.element(DAT_SET, self.dat_set);
        if let Some(go_id) = self.go_id {
            out.element(GO_ID, go_id);
        }
        out.element(T, &self.t.octets());
        out.integer(ST_NUM, self.st_num.0);
        out.integer(SQ_NUM, self.sq_num.0);
        out.boolean(SIMULATION, self.simulation);
        out.integer(CONF_REV, self.conf_rev);
        out.boolean(NDS_COM, self.nds_com);
        out.integer(NUM_DAT_SET_ENTRIES, self.num_dat_set_entries);
    }
}

/// A received PDU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pdu<'a> {
    /// Its members.
    pub fields: Fields<'a>,
    /// Its values, still encoded.
    pub all_data: &'a [u8],
}

impl<'a> Pdu<'a> {
    /// Decodes the members of the PDU at the start of `octets`. What follows allData is ignored:
    /// Edition 1 allows a security member there.
    #[inline]
    pub fn decode(octets: &'a [u8]) -> Result<Self> {
        let mut members = Reader::new(Reader::new(octets).required(PDU)?);
        let flag = |content: Option<&[u8]>| content.map_or(Ok(false), ber::boolean);
        let fields = Fields {
            gocb_ref: members.required(GOCB_REF)?,
            time_allowed_to_live: ber::unsigned(members.required(TIME_ALLOWED_TO_LIVE)?)?,
            dat_set: members.required(DAT_SET)?,
            go_id: members.optional(GO_ID)?,
            t: UtcTime::decode(members.required(T)?)?,
            st_num: Counter(ber::unsigned(members.required(ST_NUM)?)?),
            sq_num: Counter(ber::unsigned(members.required(SQ_NUM)?)?),
            simulation: flag(members.optional(SIMULATION)?)?,
            conf_rev: ber::unsigned(members.required(CONF_REV)?)?,
            nds_com: flag(members.optional(NDS_COM)?)?,
            num_dat_set_entries: ber::unsigned(members.required(NUM_DAT_SET_ENTRIES)?)?,
        };
        Ok(Self { fields, all_data: members.required(ALL_DATA)? })
    }

    /// The values.
    pub fn values(&self) -> Items<'a> {
        Items::new(self.all_data)
    }

    /// Decodes every value, and checks their number against numDatSetEntries.
    #[inline]
    pub fn decode_values(&self) -> Result<()> {
        if self.values().decode_all()? != self.fields.num_dat_set_entries {
            return Err(Error::Invalid("numDatSetEntries"));
        }
        Ok(())
    }
}
