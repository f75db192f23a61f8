//! The Sampled Values PDU of IEC 61850-9-2.

use crate::ber::{self, Reader, Writer};
use crate::time::UtcTime;
use crate::{Error, Result};

/// Sampled Values' Ethertype.
pub const ETHERTYPE: u16 = 0x88ba;

const PDU: u8 = 0x60;
const NO_ASDU: u8 = 0x80;
const SECURITY: u8 = 0x81;
const ASDUS: u8 = 0xa2;
const ASDU: u8 = 0x30;

const SV_ID: u8 = 0x80;
const DAT_SET: u8 = 0x81;
const SMP_CNT: u8 = 0x82;
const CONF_REV: u8 = 0x83;
const REFR_TM: u8 = 0x84;
const SMP_SYNCH: u8 = 0x85;
const SMP_RATE: u8 = 0x86;
const SAMPLES: u8 = 0x87;
/// The tag of smpMod.
pub const SMP_MOD: u8 = 0x88;
/// The tag of the grandmaster's identity.
pub const GM_IDENTITY: u8 = 0x89;

/// One set of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asdu<'a> {
    /// The stream's label.
    pub sv_id: &'a [u8],
    /// The data set's reference.
    pub dat_set: Option<&'a [u8]>,
    /// Counts samples, and starts again every second.
    pub smp_cnt: u16,
    /// The configuration's revision.
    pub conf_rev: u32,
    /// When the samples were taken.
    pub refr_tm: Option<UtcTime>,
    /// 0 for no synchronisation, 1 for a local clock, 2 for a global one.
    pub smp_synch: u8,
    /// Samples for each cycle, or each second.
    pub smp_rate: Option<u16>,
    /// The values, in a fixed layout that only the configuration describes.
    pub samples: &'a [u8],
    /// What follows them, still encoded: smpMod, and the grandmaster's identity.
    pub trailer: &'a [u8],
}

impl<'a> Asdu<'a> {
    /// One captured publisher writes the counters an octet too wide, so any width is read.
    fn decode(content: &'a [u8]) -> Result<Self> {
        let mut members = Reader::new(content);
        Ok(Self {
            sv_id: members.required(SV_ID)?,
            dat_set: members.optional(DAT_SET)?,
            smp_cnt: ber::unsigned(members.required(SMP_CNT)?)?,
            conf_rev: ber::unsigned(members.required(CONF_REV)?)?,
            refr_tm: members.optional(REFR_TM)?.map(UtcTime::decode).transpose()?,
            smp_synch: ber::unsigned(members.required(SMP_SYNCH)?)?,
            smp_rate: members.optional(SMP_RATE)?.map(ber::unsigned).transpose()?,
            samples: members.required(SAMPLES)?,
            trailer: members.rest(),
        })
    }

    /// The members before the samples. Unlike GOOSE's, they have fixed widths.
    fn encode_members(&self, out: &mut Vec<u8>) {
        out.element(SV_ID, self.sv_id);
        self.dat_set.into_iter().for_each(|name| out.element(DAT_SET, name));
        out.element(SMP_CNT, &self.smp_cnt.to_be_bytes());
        out.element(CONF_REV, &self.conf_rev.to_be_bytes());
        self.refr_tm.into_iter().for_each(|time| out.element(REFR_TM, &time.octets()));
        out.element(SMP_SYNCH, &[self.smp_synch]);
        self.smp_rate.into_iter().for_each(|rate| out.element(SMP_RATE, &rate.to_be_bytes()));
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.nested(ASDU, |out| {
            self.encode_members(out);
            out.element(SAMPLES, self.samples);
            out.extend_from_slice(self.trailer);
        });
    }
}

/// Appends a PDU.
pub fn encode<'a>(out: &mut Vec<u8>, asdus: impl ExactSizeIterator<Item = Asdu<'a>>) {
    out.nested(PDU, |out| {
        out.integer(NO_ASDU, asdus.len() as u32);
        out.nested(ASDUS, |out| asdus.for_each(|asdu| asdu.encode(out)));
    });
}

/// Appends a PDU of exactly `size` octets, by adding zeros to the last ASDU's samples. `size` must
/// leave room for them all, with lengths as wide as it calls for.
pub fn encode_padded<'a>(
    out: &mut Vec<u8>,
    size: usize,
    mut asdus: impl ExactSizeIterator<Item = Asdu<'a>>,
) {
    let end = out.len() + size;
    out.header_of_total(PDU, size);
    out.integer(NO_ASDU, asdus.len() as u32);
    out.header_of_total(ASDUS, end - out.len());
    while let Some(asdu) = asdus.next() {
        if asdus.len() > 0 {
            asdu.encode(out);
            continue;
        }
        out.header_of_total(ASDU, end - out.len());
        asdu.encode_members(out);
        let samples_end = end - asdu.trailer.len();
        out.header_of_total(SAMPLES, samples_end - out.len());
        out.extend_from_slice(asdu.samples);
        out.resize(samples_end, 0);
        out.extend_from_slice(asdu.trailer);
    }
}

/// A received PDU, which yields its ASDUs. It ends with an error if noASDU miscounts them.
#[derive(Clone, Copy, Debug)]
pub struct Pdu<'a> {
    announced: u32,
    asdus: &'a [u8],
}

impl<'a> Pdu<'a> {
    /// Reads the PDU at the start of `octets`.
    pub fn decode(octets: &'a [u8]) -> Result<Self> {
        let mut members = Reader::new(Reader::new(octets).required(PDU)?);
        let announced = ber::unsigned(members.required(NO_ASDU)?)?;
        members.optional(SECURITY)?;
        Ok(Self { announced, asdus: members.required(ASDUS)? })
    }

    fn take(&mut self) -> Result<Asdu<'a>> {
        if self.announced == 0 || self.asdus.is_empty() {
            return Err(Error::Invalid("noASDU"));
        }
        let mut reader = Reader::new(self.asdus);
        let asdu = Asdu::decode(reader.required(ASDU)?)?;
        (self.announced, self.asdus) = (self.announced - 1, reader.rest());
        Ok(asdu)
    }
}

impl<'a> Iterator for Pdu<'a> {
    type Item = Result<Asdu<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_over = self.announced == 0 && self.asdus.is_empty();
        (!is_over).then(|| self.take().inspect_err(|_| (self.announced, self.asdus) = (0, &[])))
    }
}
